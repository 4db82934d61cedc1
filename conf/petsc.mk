# Chooses the PETSc to build against.
NVCC ?= $(shell command -v nvcc)
PETSC_DIR ?= $(HOME)/.cache/salvo/petsc-3.26.1-cuda
include $(PETSC_DIR)/$(PETSC_ARCH)/lib/petsc/conf/petscvariables
BUILD := build
