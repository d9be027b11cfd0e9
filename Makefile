# Needs only Python 3.11+ and make. uv goes in .tools, and installs the locked versions in .venv.
PYTHON ?= python3
NEWER_PYTHON ?= $(shell .ci/newer-python)
UV := .tools/bin/uv
SYNC := $(UV) sync --quiet --frozen --inexact --python .tools/bin/python

# Without cached bytecode, every process would spend seconds on its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all test-newest test-oldest test-wheel lint bench gpu reference

demo: $(UV)
	$(SYNC)
	.venv/bin/jaxai tour

test: $(UV)
	$(SYNC) --group test
	.venv/bin/pytest -q -n 2 --dist worksteal -m "not slow"

test-slow: $(UV)
	$(SYNC) --group test
	.venv/bin/pytest -q -n 2 --dist worksteal -m "slow and not (optimised or exhaustive)"
	XLA_FLAGS= .venv/bin/pytest -q -n 2 --dist worksteal -m optimised

test-all: $(UV)
	$(SYNC) --group test
	XLA_FLAGS= .venv/bin/pytest -q -n 2 --dist worksteal

# The newest JAX needs a newer Python than 3.11, and the tests' peers follow it.
test-newest: $(UV)
	$(UV) venv --quiet --clear --python "$(NEWER_PYTHON)" .tools/newest
	$(UV) pip install --quiet --python .tools/newest --editable . --group test
	$(UV) pip install --quiet --python .tools/newest --no-deps --upgrade jax jaxlib
	.tools/newest/bin/pytest -q -n 2 --dist worksteal -m "not slow" --ignore-glob "tests/*/formats"

# The lowest version that pyproject.toml allows of each dependency. Installing the tests' peers
# afterwards leaves those as they are.
test-oldest: $(UV)
	$(UV) venv --quiet --clear --python .tools/bin/python .tools/oldest
	$(UV) pip install --quiet --python .tools/oldest --resolution lowest-direct --editable ".[slurm]"
	$(UV) pip install --quiet --python .tools/oldest --group test
	.tools/oldest/bin/pytest -q -n 2 --dist worksteal -m "not slow"

test-wheel: $(UV)
	.ci/wheel

lint: $(UV)
	$(SYNC) --group lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: $(UV)
ifeq ($(firstword $(ONLY)),gpu_counts)
# XLA's GPU compiler takes 4 GB and a newer Python, so it gets an environment of its own.
	$(UV) venv --quiet --allow-existing --python "$(NEWER_PYTHON)" .tools/h100
	$(UV) pip install --quiet --python .tools/h100 --editable ".[cuda]" gymnax mctx pgx six
	.tools/h100/bin/python -m experiments.benchmarks.$(ONLY)
else
	$(SYNC) --group bench
	.venv/bin/python -m experiments.benchmarks $(ONLY)
endif

gpu: $(UV)
	$(SYNC) --group bench --extra cuda
	.venv/bin/python -m experiments.gpu $(or $(ONLY),all)

reference: $(UV)
	$(SYNC)
	.venv/bin/python -m tests.interface

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check "uv>=0.8"
