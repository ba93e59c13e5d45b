PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install

demo: install
	$(BIN)/medkin demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	PATH="$(abspath $(BIN)):$$PATH" .ci/lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q api kg numeric ontology queries reasoning services
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
