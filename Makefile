PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint

run: .venv/installed  ## Serve on http://127.0.0.1:8000
	$(BIN)/angerline serve

demo: .venv/installed  ## Serve, and play sample calls into the service
	$(BIN)/angerline demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
