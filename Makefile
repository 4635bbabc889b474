PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --requirement requirements.txt

# Tests start many processes, each of which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test requirements

install: $(VENV)/installed

demo: install
	$(BIN)/jaxsod train --config demo
	$(BIN)/jaxsod evaluate --model runs/demo
	$(BIN)/jaxsod predict docs/photos --out runs/demo/cutouts --output cutout --overwrite

test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# Needs uv.
requirements:
	echo '-e .' | uv pip compile - --quiet --upgrade --universal --no-annotate \
		--python-version $(shell cat .python-version) --output-file requirements.txt \
		--custom-compile-command 'make requirements'

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL)
	touch $@

# PySODMetrics, the tests' reference, would hold back NumPy and OpenCV. `dev` has what it imports.
$(VENV)/installed-dev: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[dev]'
	$(BIN)/python -m pip install --quiet --no-deps pysodmetrics==1.6.2
	touch $@
