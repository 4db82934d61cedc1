# The makefile of an unpacked bundle, where everything is already built.
.DEFAULT_GOAL := check
.SUFFIXES:

include conf/config.mk
override PETSC_DIR := $(CURDIR)/petsc
override PETSC_ARCH :=
BUILD := build
SALVO_LIB := $(BUILD)/libsalvo.so
BENCHMARKS := $(wildcard $(BUILD)/tests/bench/*)
.PHONY: $(BUILD)/tests/bench/programs

CUDA_HOME ?= /usr/local/cuda
export LD_LIBRARY_PATH := $(CURDIR)/$(BUILD):$(PETSC_DIR)/lib:$(LD_LIBRARY_PATH:%=%:)$(CUDA_HOME)/lib64
SALVO_ENVIRONMENT := LD_LIBRARY_PATH

# An Open MPI that came with PETSc must be told where it has moved to.
ifneq ($(wildcard $(PETSC_DIR)/bin/mpiexec),)
MPI_PREFIXES := OPAL_PREFIX PMIX_PREFIX PRTE_PREFIX
$(foreach name,$(MPI_PREFIXES),$(eval export $(name) := $(PETSC_DIR)))
SALVO_ENVIRONMENT += $(MPI_PREFIXES)
endif

include conf/run.mk
