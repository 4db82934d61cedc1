# Formatting and static checks. The formatters are pinned and kept in the cache, since each version formats a little differently.
.PHONY: lint format objects

LINT_TOOLS := $(SALVO_CACHE)/lint-$(shell sha256sum conf/lint-requirements.txt | cut -c 1-8)
# Debian 12's cppcheck cannot read C23.
CPPCHECK_VERSION := 2.20.1
CPPCHECK := $(SALVO_CACHE)/cppcheck-$(CPPCHECK_VERSION)/bin/cppcheck
C_FILES = $(shell find include src tests tutorials -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
PYTHON_FILES = $(shell find tests tutorials -name '*.py')
SHELL_FILES = $(shell find conf tests -name '*.sh') .ci/run
RUFF = $(LINT_TOOLS)/bin/ruff -q --config conf/ruff.toml

$(LINT_TOOLS)/.complete:
	@conf/packages.sh python3 python3-venv
	@echo "Installing the formatters into $(@D)"
	@python3 -m venv --clear $(@D)
	@$(@D)/bin/pip install -q -r conf/lint-requirements.txt
	@touch $@

$(CPPCHECK):
	@micromamba create -q -y -p $(dir $(@D)) -c conda-forge cppcheck=$(CPPCHECK_VERSION)

format: $(LINT_TOOLS)/.complete
	@$(LINT_TOOLS)/bin/clang-format -i $(C_FILES)
	@$(RUFF) format $(PYTHON_FILES)

ifdef PETSC_READY
objects: $(SALVO_OBJECTS) $(PROGRAM_OBJECTS)

# Kernels are compiled to PTX alone here, which finds every warning in a fraction of the time.
lint: $(LINT_TOOLS)/.complete $(CPPCHECK)
	@conf/packages.sh shellcheck
	@echo "  clang-format"; $(LINT_TOOLS)/bin/clang-format --dry-run -Werror $(C_FILES)
	@echo "  ruff, mypy"; $(RUFF) format --diff $(PYTHON_FILES) && $(RUFF) check $(PYTHON_FILES)
	@$(LINT_TOOLS)/bin/mypy --strict --ignore-missing-imports --no-error-summary --cache-dir build/mypy $(PYTHON_FILES)
	@echo "  shellcheck"; shellcheck $(SHELL_FILES)
	@echo "  cppcheck"; $(CPPCHECK) -q --error-exitcode=1 --enable=warning,portability --inline-suppr --std=c23 -DSALVO_HAVE_CUDA \
	  --suppress=normalCheckLevelMaxBranches --include=conf/cppcheck.h \
	  -Iinclude -Isrc -Itests/support -Itutorials/support $(filter %.c,$(C_FILES))
	@echo "  compilers"; $(MAKE) -s objects BUILD=$(BUILD)/lint CFLAGS='$(CFLAGS) -Werror' CUDA_GENCODE=-arch=compute_90 \
	  NVCCFLAGS='$(NVCCFLAGS) -Werror all-warnings -Xcompiler -Werror' >/dev/null
endif
