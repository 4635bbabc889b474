PYTHON ?= python3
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

# Needs uv. Two limits are PySODMetrics', so that the tests run on the versions pinned here.
# ml-dtypes 0.7 takes half a second to import, in every command. Only newer JAX needs it.
requirements:
	printf '%s\n' '-e .' 'numpy<2.3.5' 'opencv-python-headless<5' \
		'ml-dtypes<0.6; python_version < "3.12"' \
		| uv pip compile - --quiet --universal --python-version 3.11 --no-annotate --output-file requirements.txt \
		--custom-compile-command 'make requirements'

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL)
	touch $@

$(VENV)/installed-dev: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[dev]'
	touch $@
