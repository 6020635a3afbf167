# Each target sets up .venv first, if it has to. OPTIONS go to `lossbook build`: make book OPTIONS=--recorded
PYTHON ?= python3
READY := .venv/.installed

.PHONY: book pdf test lint install constraints

book: $(READY)
	.venv/bin/lossbook build $(OPTIONS)

pdf: $(READY)
	.venv/bin/lossbook build --pdf $(OPTIONS)

test: $(READY)
	.venv/bin/pytest

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

install: $(READY)

# Lock the versions that are installed in .venv, without build tags such as +cpu.
constraints:
	.venv/bin/python -m pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools \
		| sed 's/+.*//' > constraints.txt

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "lossbook needs Python 3.11 or newer. Name one like this: make PYTHON=python3.11"; exit 1; }
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --constraint constraints.txt --editable '.[dask,peers,dev]'
	touch $@
