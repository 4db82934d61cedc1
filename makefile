# Salvo's one makefile; the fragments in conf/ each hold one job.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

# Make 4.4 expands command-line variables for each $(shell), and a file's name must never be expanded; see conf/run.mk.
unexport MATRIX

SALVO_VERSION := 0.1
PREFIX ?= /usr/local
SALVO_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/salvo

# These must not set off a build of PETSc.
PLAIN_GOALS := clean format dist uninstall
ifneq ($(filter-out $(PLAIN_GOALS),$(or $(MAKECMDGOALS),all)),)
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

.PHONY: all $(PLAIN_GOALS)
clean:
	rm -rf build

dist:
	@mkdir -p build
	git archive --prefix=salvo-$(SALVO_VERSION)/ -o build/salvo-$(SALVO_VERSION).tar.gz HEAD

uninstall:
	rm -f $(foreach file,lib/libsalvo.so include/salvo.h lib/pkgconfig/salvo.pc,'$(DESTDIR)$(PREFIX)/$(file)')
