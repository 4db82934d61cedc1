# Compiles src/ into libsalvo.so. Without nvcc the .cu files are left out and the host back end remains.
SALVO_LIB := $(BUILD)/libsalvo.so
SALVO_SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
SALVO_CPPFLAGS := -Iinclude -Isrc -MMD -MP
# Compensated sums need each product rounded, so the C compiler may not fuse it into an addition.
SALVO_CFLAGS := -std=gnu23 -O3 -g -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -fcx-fortran-rules -fopenmp
SALVO_CFLAGS += -Wall -Wextra -Wno-unused-parameter
# In a debug PETSc, MPIU_Allreduce() shadows a variable of the macro that checks its result.
SALVO_CFLAGS += $(if $(shell grep 'define PETSC_USE_DEBUG ' $(PETSC_ROOT)/include/petscconf.h),,-Wshadow)
SALVO_LIBS := -fopenmp -lamd -lmetis $(PETSC_WITH_EXTERNAL_LIB)

ifneq ($(NVCC),)
CUDA_ROOT := $(abspath $(dir $(realpath $(NVCC)))..)
SALVO_SOURCES += $(wildcard src/*/*.cu src/*/*/*.cu)
SALVO_CPPFLAGS += -DSALVO_HAVE_CUDA -I$(CUDA_ROOT)/include
SALVO_LIBS += -L$(CUDA_ROOT)/lib64 -Wl,-rpath,$(CUDA_ROOT)/lib64 -lcudart -lstdc++
endif

CUDA_GENCODE ?= -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]
# C++20 is the newest that the nvcc of CUDA 13.0 knows.
SALVO_NVCCFLAGS := -std=c++20 -O3 -lineinfo $(CUDA_GENCODE) -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra,-Wno-unused-parameter
SALVO_OBJECTS := $(SALVO_SOURCES:%=$(BUILD)/obj/%.o)

# The dissection must round as it does on the host.
$(BUILD)/obj/src/order/%: SALVO_NVCCFLAGS += --fmad=false

$(BUILD)/obj/%.c.o: %.c | $(BUILD)/.packages
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(SALVO_CFLAGS) $(SALVO_CPPFLAGS) $(PETSC_CC_INCLUDES) $(CFLAGS) -c $< -o $@

$(BUILD)/obj/%.cu.o: %.cu | $(BUILD)/.packages
	@mkdir -p $(@D)
	@echo "  NVCC  $<"
	@$(NVCC) $(SALVO_NVCCFLAGS) $(SALVO_CPPFLAGS) -I$(PETSC_ROOT)/include $(NVCCFLAGS) -c $< -o $@

# PetscFinalize() closes a plugin. Without nodelete that would unmap OpenMP's library too, under threads that still spin in it.
$(SALVO_LIB): $(SALVO_OBJECTS) conf/library.mk
	@echo "  LINK  $@"
	@$(CC) -shared -Wl,-soname,$(@F),--no-undefined,--as-needed,--enable-new-dtags,-z,nodelete $(LDFLAGS) $(SALVO_OBJECTS) $(SALVO_LIBS) -o $@

# build/libsalvo.so names the library that was asked for last, whichever PETSc it is for.
all: $(SALVO_LIB)
	@mkdir -p build && ln -sfr $< build/libsalvo.so

-include $(SALVO_OBJECTS:.o=.d)
