VENV ?= .venv
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := $(VENV)/Scripts
else
PYTHON ?= python3
BIN := $(VENV)/bin
endif

.PHONY: demo test lint

demo: $(VENV)/requirements.done
	$(BIN)/dishlens demo --open $(ARGS)

test: $(VENV)/requirements-dev.done
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/requirements-dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/%.done: %.txt requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
# TORCH names a build of PyTorch, such as cpu or cu126. uv knows where each is published.
ifdef TORCH
	$(BIN)/pip install uv
	$(BIN)/uv pip install --python $(VENV) --torch-backend $(TORCH) -r $< -e .
else
	$(BIN)/pip install -r $< -e .
endif
	touch $@
