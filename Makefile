# Each target sets up .venv first, if it has to. OPTIONS go to `lossbook build`: make book OPTIONS=--recorded
PYTHON ?= python3
READY := .venv/.installed

.PHONY: book pdf test lint install constraints python

book: $(READY)
	.venv/bin/lossbook build $(OPTIONS)

pdf: $(READY)
	.venv/bin/lossbook build --pdf $(OPTIONS)

test: $(READY)
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

install: $(READY)

# Lock one version of each package for every Python and system, keeping those locked already. This needs uv.
# The CUDA libraries are left to whichever build of torch is installed.
constraints:
	uv pip compile pyproject.toml --quiet --all-extras --universal --fork-strategy fewest --python-version 3.14.0 \
		--no-annotate --no-header --output-file constraints.txt
	sed -E -i.bak '/^(cuda-|nvidia-|triton=)/d; s/ ;.*//' constraints.txt && rm constraints.txt.bak

# An existing .venv is judged by its own Python. 3.14.1 has a fault that breaks networkx, which torch imports.
python:
	@$(or $(wildcard .venv/bin/python),$(PYTHON)) -c \
		'import sys; v = sys.version_info[:3]; sys.exit(not (3, 14) <= v < (3, 16) or v == (3, 14, 1))' || \
		{ echo "The locked packages need Python 3.14 or 3.15, but not 3.14.1. Delete any .venv, and name one:"; \
		  echo "    make PYTHON=python3.14"; exit 1; }

$(READY): pyproject.toml constraints.txt | python
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --constraint constraints.txt --editable '.[dask,peers,dev]'
	touch $@
