PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# pip would compile every module that it installs. Python compiles the few that are used, if it may keep them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs

demo: $(READY)
	$(BIN)/hf-fewshot classify examples/inbox.csv --examples examples/examples.csv

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/mkdocs build

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
