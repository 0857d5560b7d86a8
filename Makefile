PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tested versions. `make CONSTRAINTS=` takes the newest that pyproject.toml allows.
CONSTRAINTS ?= -c constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(CONSTRAINTS)
TESTS := prep_assets_tests

.PHONY: run ui test lint test-browser test-trainers test-cluster

run: $(VENV)/.with-prep $(VENV)/.kernels  ## Build a training set from the sample project
	@$(BIN)/prep run -p data

ui: $(VENV)/.with-prep $(VENV)/.kernels  ## Open Dagster's web UI on the sample project
	@$(BIN)/prep ui -p data

test: $(VENV)/.with-dev $(VENV)/.kernels
	$(BIN)/pytest -n 2 --dist loadfile $(addprefix --ignore=$(TESTS)/,browser trainers cluster)

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-browser: $(VENV)/.with-dev $(VENV)/.with-browser  ## Needs `chromium` on the PATH
	$(BIN)/pytest $(TESTS)/browser

test-trainers: $(VENV)/.with-dev $(VENV)/.with-evaluate  ## Real trainers, in an environment of their own
	bash $(TESTS)/trainers/setup.sh .venv-trainers
	PREP_TRAINERS_VENV=$(CURDIR)/.venv-trainers $(BIN)/pytest $(TESTS)/trainers

test-cluster: $(VENV)/.with-dev $(VENV)/.with-ray $(VENV)/.with-s3  ## Ray and S3 on loopback; needs micromamba
	bash $(TESTS)/cluster/setup.sh .venv-cluster
	PREP_CLUSTER_TOOLS=$(CURDIR)/.venv-cluster $(BIN)/pytest $(TESTS)/cluster

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "prep needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

# numba's cache misses a change in what a kernel takes from another file, as after `git pull`.
$(VENV)/.kernels: $(shell find prep_assets/text prep_assets/stages -name '*.py') | $(BIN)/python
	@find prep_assets -name '*.nb[ic]' -delete
	@touch $@

$(VENV)/.with-prep: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@$(BIN)/python -m compileall -q prep_assets
	@touch $@

$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[$*]'
	@touch $@ $(VENV)/.with-prep
