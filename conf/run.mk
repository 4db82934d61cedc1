# The targets that run programs. A checkout and an unpacked bundle share them.
.PHONY: run check check-petsc bench env

SALVO_MATRICES ?= ../shared/matrices
override SALVO_MATRICES := $(abspath $(SALVO_MATRICES))
SALVO_ENVIRONMENT += PETSC_DIR PETSC_ARCH SALVO_LIB SALVO_BUILD SALVO_MATRICES CUDSS_DIR
SALVO_BUILD := $(abspath $(BUILD))
export PETSC_DIR PETSC_ARCH SALVO_BUILD SALVO_MATRICES CUDSS_DIR
run check check-petsc bench env: export SALVO_LIB := $(abspath $(SALVO_LIB))

# PETSc aborts when it starts a GPU under an MPI that is not GPU-aware, as Debian's is, even on one rank. A setting of the user's stands.
# Programs of the user's get this only with the pinned PETSc, or in a bundle, where neither name is set.
PLAIN_MPI := $(if $(findstring use_gpu_aware_mpi,$(value PETSC_OPTIONS)),,-use_gpu_aware_mpi 0 )
run bench env: export PETSC_OPTIONS := $(PLAIN_MPI)$(value PETSC_OPTIONS)
ifeq ($(PETSC_ROOT),$(PETSC_PINNED))
SALVO_ENVIRONMENT += PETSC_OPTIONS
endif

# A file's name reaches the shell through the environment, so no character in it means anything to make or to the shell.
override MATRIX := $(value MATRIX)
export MATRIX

run: $(BUILD)/tutorials/solve
	@case $$MATRIX in -*) MATRIX=./$$MATRIX;; esac; $< $${MATRIX:+-f "$$MATRIX"} $(ARGS)

HARNESS = python3 tests/harness.py --features '$(FEATURES)' --mpiexec '$(MPIEXEC)' $(if $(JOBS),--jobs $(JOBS)) \
  $(if $(SANITIZE),--sanitize $(SANITIZE)) $(if $(REPLACE),--replace) --options '$(ARGS)' $(foreach word,$(TESTS),'$(word)')

check: $(TEST_PROGRAMS)
	@$(HARNESS)

check-petsc: $(UPSTREAM_PROGRAMS)
	@$(if $(filter examples,$(FEATURES)),,echo "$(PETSC_DIR) has no sources of its tests" >&2; exit 1)
	@$(HARNESS) --folders 'tests/upstream tests/upstream/solver'

# A benchmark with a script of the same name is started through that script.
BENCH ?= $(sort programs $(notdir $(BENCHMARKS)))
bench: export SALVO_FEATURES := $(FEATURES)
bench: export SALVO_MPIEXEC := $(MPIEXEC)
bench: $(BENCH:%=$(BUILD)/tests/bench/%)
	@status=0; $(foreach name,$(BENCH), \
	  $(addprefix python3 ,$(wildcard tests/bench/$(name).py)) $(BUILD)/tests/bench/$(name) $(ARGS) || status=1;) exit $$status

# Only the exports go to standard output, since the caller evaluates it.
env:
	@$(if $(SALVO_OBJECTS),$(MAKE) --no-print-directory all >&2)
	@bash -c 'for name; do printf "export %s=%q\n" $$name "$${!name}"; done' env $(SALVO_ENVIRONMENT)
