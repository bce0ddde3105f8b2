PYTHON ?= python3
VENV = .venv
BIN = $(VENV)/bin
PIP_INSTALL = -m pip install --quiet --constraint constraints.txt

.PHONY: train test test-slow test-integrations lint notebooks setup

train: setup
	$(BIN)/slide-puzzle train $(ARGS)

test: setup
	$(BIN)/pytest -q -n 2 --dist worksteal $(ARGS)

# The notebooks, the browser, and installs into new environments.
test-slow: setup
	$(BIN)/pytest -q -n 2 --dist loadgroup -m slow $(ARGS)

test-integrations: .venv-integrations/installed
	.venv-integrations/bin/pytest -q -m integration tests/integrations $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: setup
	$(BIN)/jupyter lab notebooks $(ARGS)

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@echo "Installing into $(VENV); the first time takes a few minutes." >&2
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(PIP_INSTALL) --editable ".[dev]"
	touch $@

# The other trainers choose their own versions, so only torch is pinned.
.venv-integrations/installed: pyproject.toml tests/integrations/requirements.txt
	$(PYTHON) -m venv .venv-integrations
	.venv-integrations/bin/python $(PIP_INSTALL) torch
	.venv-integrations/bin/python -m pip install --quiet --editable . pytest hypothesis \
		--requirement tests/integrations/requirements.txt
	touch $@
