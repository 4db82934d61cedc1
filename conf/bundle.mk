# Packs the built programs with what they need, for a node that has CUDA, Open MPI and OpenBLAS but no PETSc.
.PHONY: bundle
BUNDLE ?= build/salvo-bundle.tar.xz

bundle: all $(TEST_PROGRAMS) $(BENCHMARKS)
	@FEATURES='$(FEATURES)' MPIEXEC='$(MPIEXEC)' conf/bundle.sh '$(BUNDLE)' '$(SALVO_CACHE)' $(TEST_PROGRAMS:$(BUILD)/%=%) $(BENCHMARKS:$(BUILD)/%=%)
