# Salvo's one makefile; the fragments in conf/ each hold one job.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include conf/petsc.mk
include conf/library.mk

.PHONY: all clean
all: $(SALVO_LIB)

clean:
	rm -rf build
