PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --no-compile

# Modules are compiled when first imported, which spares compiling the many that never are. Each must then be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint types pytest

demo: .venv/.base
	$(BIN)/spanwise demo bridge -o demo

test: lint types pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

types: .venv/.dev
	$(BIN)/mypy

# A file's tests stay in one process, so that its fixtures are made once.
pytest: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@
