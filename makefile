# Salvo's one makefile; the fragments in conf/ each hold one job.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

# Make 4.4 expands command-line variables for each $(shell), and a file's name must never be expanded; see conf/run.mk.
unexport MATRIX

SALVO_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/salvo

# Cleaning and formatting must not set off a build of PETSc.
ifneq ($(filter-out clean format,$(or $(MAKECMDGOALS),all)),)
include conf/petsc.mk
ifdef PETSC_READY
include conf/library.mk
include conf/programs.mk
include conf/run.mk
include conf/bundle.mk
include conf/install.mk
endif
endif
include conf/lint.mk

.PHONY: all clean
clean:
	rm -rf build
