# Builds the tests, tutorials and benchmarks. Each source file is a program, except in folders named support, which all
# programs share.
sources = $(wildcard $(1:%=%/*.c) $(if $(NVCC),$(1:%=%/*.cu)))
programs = $(addprefix $(BUILD)/,$(basename $1))

PETSC_EXAMPLES := $(firstword $(wildcard $(PETSC_DIR)/share/petsc/examples/src/snes $(PETSC_DIR)/src/snes))
PETSC_IS_LATEST := $(shell grep 'define PETSC_VERSION_MINOR  *26' $(PETSC_DIR)/include/petscversion.h)
SLEPC_ROOT := $(or $(SLEPC_DIR),$(PETSC_ROOT))
FEATURES := $(if $(NVCC),nvcc $(and $(CUDA_LIB),$(PETSC_IS_LATEST),cuda)) $(if $(wildcard $(SLEPC_ROOT)/lib/libslepc.so),slepc)
FEATURES += $(if $(wildcard $(PETSC_EXAMPLES)/tutorials/ex19.c),examples)

# A program is left out if the "build: requires:" of its TEST block names a feature that this build lacks.
LACKING := $(filter-out $(FEATURES),nvcc cuda examples slepc) $(if $(filter complex,$(PETSC_SCALAR)),!complex)
buildable = $(filter-out $(foreach feature,$(LACKING),$(shell grep -lPz 'build:\s+requires:.*(?<= )$(feature)\b' $1 </dev/null)),$1)

SUPPORT_SOURCES := $(call sources,tutorials/support tests/support tests/*/support)
PROGRAM_SOURCES := $(call buildable,$(filter-out $(SUPPORT_SOURCES),$(call sources,tutorials tests/*)))
BENCHMARKS := $(call programs,$(filter tests/bench/%,$(PROGRAM_SOURCES)))
TEST_PROGRAMS := $(filter-out $(BENCHMARKS),$(call programs,$(PROGRAM_SOURCES)))

# In place of a program, the benchmark named programs has a folder of PETSc's tutorials.
TIMED_SOURCES := $(if $(filter examples,$(FEATURES)),$(call sources,tests/bench/programs))
TIMED_PROGRAMS := $(call programs,$(TIMED_SOURCES))
PROGRAM_SOURCES += $(TIMED_SOURCES)

.PHONY: benchmarks $(BUILD)/tests/bench/programs
benchmarks: $(BENCHMARKS) $(BUILD)/tests/bench/programs
$(BUILD)/tests/bench/programs: $(SALVO_LIB) $(TIMED_PROGRAMS)

# Only "make check-petsc" and "make bundle" build the programs that try the solver in PETSc's own tests.
UPSTREAM_SOURCES := $(if $(filter examples,$(FEATURES)),$(call buildable,$(call sources,tests/upstream/solver)))
UPSTREAM_PROGRAMS := $(call programs,$(UPSTREAM_SOURCES)) $(filter $(BUILD)/tests/upstream/%,$(TEST_PROGRAMS))
PROGRAM_SOURCES += $(if $(filter check-petsc bundle,$(MAKECMDGOALS)),$(UPSTREAM_SOURCES))
SUPPORT_LIB := $(BUILD)/libsupport.a

PROGRAM_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(PROGRAM_SOURCES) $(SUPPORT_SOURCES))
$(PROGRAM_OBJECTS): SALVO_CPPFLAGS += -Itests/support -Itutorials/support -isystem $(PETSC_EXAMPLES)/.. -isystem $(CUDSS_DIR)/include
$(PROGRAM_OBJECTS): SALVO_CFLAGS += -O2
$(PROGRAM_OBJECTS): SALVO_NVCCFLAGS += $(PETSC_CC_INCLUDES) $(MPICXX_INCLUDES)
$(BUILD)/obj/tutorials/slicing.c.o: SALVO_CPPFLAGS += -I$(SLEPC_ROOT)/include
# These stand in for cudaMalloc(): see tests/numeric/support/ledger.c.
$(BUILD)/tests/numeric/%: private SALVO_LIBS += -rdynamic
$(BUILD)/tutorials/slicing: private SALVO_LIBS += -L$(SLEPC_ROOT)/lib -Wl,-rpath,$(SLEPC_ROOT)/lib -lslepc

$(SUPPORT_LIB): $(SUPPORT_SOURCES:%=$(BUILD)/obj/%.o)
	@$(RM) $@
	@$(AR) rcs $@ $^

# --as-needed keeps Salvo out of the programs that do not call it, so that they test -dll_append.
define link-program
@mkdir -p $(@D)
@echo "  LINK  $@"
@$(CC) -Wl,--as-needed,--enable-new-dtags,-rpath,$(abspath $(BUILD)) $(LDFLAGS) $^ $(SALVO_LIBS) $(if $(NVCC),-lcublas -lcusparse) -lz -ldl -lm -o $@
endef
$(call programs,$(filter %.c,$(PROGRAM_SOURCES))): $(BUILD)/%: $(BUILD)/obj/%.c.o $(SUPPORT_LIB) $(SALVO_LIB)
	$(link-program)
$(call programs,$(filter %.cu,$(PROGRAM_SOURCES))): $(BUILD)/%: $(BUILD)/obj/%.cu.o $(SUPPORT_LIB) $(SALVO_LIB)
	$(link-program)

# cuDSS is a peer of the benchmark only, which needs its header to compile and opens the library at run time.
CUDSS_PINNED := $(SALVO_CACHE)/cudss-$(shell sed 's/.*==//' conf/cudss-requirements.txt)
CUDSS_DIR ?= $(CUDSS_PINNED)/nvidia/cu13
CUDSS_HEADER := $(wildcard $(CUDSS_DIR)/include/cudss.h)
ifneq ($(and $(NVCC),$(filter bench benchmarks bundle,$(MAKECMDGOALS)),$(filter $(CUDSS_PINNED)/%,$(CUDSS_DIR))),)
CUDSS_HEADER := $(CUDSS_DIR)/include/cudss.h
$(CUDSS_HEADER):
	@echo "Fetching cuDSS, a peer for the benchmark, into $(CUDSS_PINNED)"
	@-python3 -m pip install -q --no-deps --target $(CUDSS_PINNED) -r conf/cudss-requirements.txt
endif
$(BUILD)/obj/tests/bench/support/cudss.c.o: $(CUDSS_HEADER)

-include $(PROGRAM_OBJECTS:.o=.d)
