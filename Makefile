PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
NPM_TOOLS := tests/tools/node_modules/.package-lock.json

.PHONY: demo test lint install docs templates

demo: install
	$(BIN)/pawl demo $(ARGS)

test: .venv/.dev $(NPM_TOOLS)
	$(BIN)/python -m compileall -q bot cards clients domain handlers pipelines store
	$(BIN)/python -m pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

# Needs the Bicep CLI.
templates:
	for name in main pawl; do bicep build --no-restore --stdout deploy/$$name.bicep >/dev/null || exit; done

install: .venv/.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Pawl into .venv (about a minute)"
	@$(PIP) --editable .
	@$(PIP) --only-binary drasi-lib --editable ".[drasi]" || echo "No drasi-lib here: the demo posts risk rows itself"
	@touch $@

.venv/.dev: pyproject.toml sdk/pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]" --editable "./sdk[openai-agents,langgraph,agent-framework,mcp]"
	@touch $@

# Without Node.js, the tests that need these tools skip and say so.
$(NPM_TOOLS): tests/tools/package-lock.json
	if command -v npm >/dev/null; then cd tests/tools && npm ci --ignore-scripts --legacy-peer-deps; fi
