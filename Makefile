PYTHON ?= python3
BIN := .venv/bin

.PHONY: figures theory all test lint bench wheel-check

figures: .venv/installed
	$(BIN)/python -m reproduce

theory: .venv/installed
	$(BIN)/python -m theory

all: figures theory

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadgroup -p no:benchmark

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -o addopts= tests/benchmarks \
		--benchmark-columns=min,median,rounds --benchmark-sort=name --benchmark-max-time=0.5 \
		--benchmark-min-rounds=3

wheel-check: .venv/installed
	bash tests/check_wheel.sh

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@
