PYTHON ?= python3
BIN := .venv/bin

.PHONY: sweep test lint results

sweep: .venv/product
	$(BIN)/leakset sweep
	$(BIN)/leakset compare

test: .venv/dev
	$(BIN)/pytest -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

results: .venv/product
	$(BIN)/leakset sweep
	$(BIN)/leakset record --out results

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "leakset needs Python 3.11+")'
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/product
