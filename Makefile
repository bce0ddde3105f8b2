PYTHON ?= python3
VENV = .venv
BIN = $(VENV)/bin
PIP_INSTALL = -m pip install --quiet --constraint constraints.txt
CHECK_PYTHON = @$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	"Python 3.11 or newer is needed, and $(PYTHON) is %d.%d. Name another: make PYTHON=python3.12" \
	% sys.version_info[:2] or 0)'

.PHONY: train test test-slow test-integrations test-floors lint docs notebooks setup

train: setup
	$(BIN)/slide-puzzle train $(ARGS)

test: setup
	$(BIN)/pytest -q -n 2 --dist worksteal $(ARGS)

# The notebooks, the browser, torchrun, and installs into new environments.
test-slow: setup
	$(BIN)/pytest -q -n 2 --dist loadgroup -m slow $(ARGS)

test-integrations: .venv-integrations/installed
	.venv-integrations/bin/pytest -q -m integration tests/integrations $(ARGS)

# The oldest release of each dependency that pyproject.toml allows. Its torch is a large download.
test-floors: setup
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-floors
	$(BIN)/uv pip install --quiet --python .venv-floors --resolution lowest-direct --editable ".[dev]"
	.venv-floors/bin/pytest -q -n 2 --dist worksteal $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Warnings are errors. Every page is read anew, so that none of them is missed.
docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site
	@echo "The manual is in site/index.html."

# JupyterLab serves the whole project, so that the notebooks' links reach the manual.
notebooks: setup
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks $(ARGS)

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(CHECK_PYTHON)
	@echo "Installing into $(VENV); the first time takes a few minutes." >&2
	@# An install that failed may have been for another Python, and venv keeps the old links.
	@test -e $@ || rm -f $(BIN)/python*
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(PIP_INSTALL) --editable ".[dev]"
	touch $@

# Only `make docs` needs these, so the first `make train` does not wait for them.
$(VENV)/installed-docs: $(VENV)/installed
	$(BIN)/python $(PIP_INSTALL) --editable ".[docs]"
	touch $@

# The other trainers choose their own versions, so only torch is pinned.
.venv-integrations/installed: pyproject.toml tests/integrations/requirements.txt
	$(CHECK_PYTHON)
	$(PYTHON) -m venv .venv-integrations
	.venv-integrations/bin/python $(PIP_INSTALL) torch
	.venv-integrations/bin/python -m pip install --quiet --editable . pytest hypothesis \
		--requirement tests/integrations/requirements.txt
	touch $@
