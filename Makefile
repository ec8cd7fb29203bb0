PYTHON ?= python3
CORPORA ?= ../shared/corpora
BIN := .venv/bin

.PHONY: run demo test lint bench drills accuracy model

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

bench: .venv/installed-bench  ## Measure everything, or some PARTS, into docs/performance.md
	$(BIN)/python -m load_tests $(CORPORA) $(PARTS)

drills: .venv/installed-dev
	$(BIN)/python -m load_tests $(CORPORA) drills memory

accuracy: .venv/installed-dev  ## Measure it into docs/model-card.md
	$(BIN)/python -m load_tests.accuracy $(CORPORA)

model: .venv/installed  ## Rebuild the shipped model
	$(BIN)/angerline train $(addprefix $(CORPORA)/,crema-d emodb banglaser) \
		--sounds $(CORPORA)/noise --output models/pretrained/default.json

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m pip install --quiet --no-deps 'silero-vad>=6,<7'
	touch $@ .venv/installed-dev .venv/installed
