PYTHON ?= python3
CORPORA ?= ../shared/corpora
TRAINING := crema-d emodb banglaser resd speechocean an4 arabic-words
BIN := .venv/bin

.PHONY: run demo test lint bench drills accuracy model net

run: .venv/installed  ## Serve on http://127.0.0.1:8000
	$(BIN)/angerline serve

demo: .venv/installed  ## Serve, and play sample calls into the service
	$(BIN)/angerline demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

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

model: .venv/installed  ## Rebuild the shipped model around its net, or around a new NET
	$(BIN)/angerline train $(addprefix $(CORPORA)/,$(TRAINING)) --sounds $(CORPORA)/noise \
		$(if $(NET),--net $(NET)) --folds 5 --output models/pretrained/default.json

net: .venv/installed-net  ## Train the net anew, and then the model
	mkdir -p build
	$(BIN)/python -m angerline.models.distillation $(CORPORA) build/net.json
	$(MAKE) model NET=build/net.json

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-net: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[net]'
	touch $@ .venv/installed

.venv/installed-bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m pip install --quiet --no-deps 'silero-vad>=6,<7'
	touch $@ .venv/installed-dev .venv/installed
