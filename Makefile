# Needs only Python 3.11+ and make. The first target that you run creates .venv with the tested versions.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
LOWEST := .venv-lowest/$(SCRIPTS)

.PHONY: demo test test-lowest lint install

demo: install
	"$(BIN)/viewfuse" demo --overwrite

test: install
	"$(BIN)/pytest" -n auto --maxprocesses 4 -q

# The tests with each dependency at the lowest version that pyproject.toml allows. Use Python 3.11, for which
# those versions have wheels.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) -c "import re; print(*map('=='.join, re.findall(r'([\w-]+)>=([\d.]+)', open('pyproject.toml').read().split('[project]')[1])), sep='\n')" > .venv-lowest/pins.txt
	"$(LOWEST)/python" -m pip install --quiet --constraint .venv-lowest/pins.txt --editable ".[dev]"
	"$(LOWEST)/pytest" -n auto --maxprocesses 4 -q

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(PYTHON) -c "open('$@', 'w')"
