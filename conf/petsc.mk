# Chooses the PETSc to build against: PETSC_DIR's, else pkg-config's, else the pinned one, which is built on first use.
# PETSC_VARIANT asks for the pinned one in another configuration.
NVCC ?= $(shell command -v nvcc)
NVCC := $(shell command -v '$(NVCC)')
PETSC_PINNED := $(SALVO_CACHE)/petsc-$(shell sed 's/.*==\([^ ]*\).*/\1/' conf/petsc-requirements.txt)-$(if $(NVCC),cuda,host)
PETSC_PINNED := $(PETSC_PINNED)$(PETSC_VARIANT:%=-%)

PETSC_ROOT := $(if $(PETSC_VARIANT),$(PETSC_PINNED),$(shell conf/find-petsc.sh '$(PETSC_PINNED)' '$(PETSC_DIR)' '$(PETSC_ARCH)'))
ifeq ($(PETSC_ROOT),)
$(error No usable PETSc)
endif

ifeq ($(PETSC_ROOT),$(PETSC_PINNED))
PETSC_PACKAGES := g++ gfortran python3 python3-pip python3-venv libopenmpi-dev openmpi-bin libopenblas-dev libmetis-dev \
  libmumps-dev libscalapack-openmpi-dev libsuitesparse-dev zlib1g-dev
PETSC_READY := $(wildcard $(PETSC_PINNED)/.complete)

# Make reads its makefiles again once it has made an included one, and finds PETSc on that second pass.
-include $(PETSC_PINNED)/.complete
$(PETSC_PINNED)/.complete:
	@conf/packages.sh $(PETSC_PACKAGES)
	@conf/require-gcc.sh mpicc
	@conf/build-petsc.sh $(PETSC_PINNED) '$(PETSC_VARIANT)' $(NVCC)
else
PETSC_READY := yes
endif

ifdef PETSC_READY
# An installed PETSc is all in one folder. One built in place keeps its sources a level above the configured files.
override PETSC_DIR := $(if $(wildcard $(PETSC_ROOT)/include/petscversion.h),$(PETSC_ROOT),$(abspath $(PETSC_ROOT)/..))
override PETSC_ARCH := $(if $(filter $(PETSC_DIR),$(PETSC_ROOT)),,$(notdir $(PETSC_ROOT)))
include $(PETSC_ROOT)/lib/petsc/conf/petscvariables

# conda's PETSc names its own MPI wrapper and archiver without a path, and may come without the compiler that they belong to.
AR := ar
CC := $(or $(wildcard $(PETSC_ROOT)/bin/$(notdir $(CC))),$(CC))
ifeq ($(shell $(CC) -dumpversion 2>/dev/null),)
export MPICH_CC := gcc
export OMPI_CC := gcc
endif

# Each PETSc and each nvcc gets its own objects.
PETSC_HEADERS := $(PETSC_ROOT)/include/petscconf.h $(PETSC_DIR)/include/petscversion.h
BUILD := build/$(notdir $(PETSC_ROOT))-$(shell echo $(PETSC_ROOT) $(NVCC) | cat - $(PETSC_HEADERS) | sha256sum | cut -c 1-8)

$(BUILD)/.packages: conf/petsc.mk
	@conf/require-gcc.sh $(CC)
	@conf/packages.sh $(or $(PETSC_PACKAGES),$$(conf/missing-packages.sh $(CC) $(PETSC_CC_INCLUDES) $(CFLAGS)))
	@mkdir -p $(@D) && touch $@
else
.PHONY: petsc-missing
$(or $(filter-out $(PLAIN_GOALS),$(MAKECMDGOALS)),all): petsc-missing
petsc-missing:
	@echo "PETSc is not set up; see the messages above." >&2; false
endif
