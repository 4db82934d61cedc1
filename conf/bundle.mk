# Packs the built programs with what they need, for a node that has CUDA, Open MPI and OpenBLAS but no PETSc.
.PHONY: bundle
BUNDLE ?= build/salvo-bundle.tar.xz
BUNDLED := $(sort $(TEST_PROGRAMS) $(UPSTREAM_PROGRAMS) $(BENCHMARKS) $(TIMED_PROGRAMS))

bundle: all $(BUNDLED)
	@FEATURES='$(FEATURES)' MPIEXEC='$(MPIEXEC)' conf/bundle.sh '$(BUNDLE)' '$(SALVO_CACHE)' $(BUNDLED:$(BUILD)/%=%)
