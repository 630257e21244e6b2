PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Modules are compiled once, on first use. The tests start hundreds of processes.
unexport PYTHONDONTWRITEBYTECODE
PIP := .venv/bin/python -m pip install --quiet --no-compile --constraint constraints.txt

.PHONY: study test bench
study: .venv/core
	.venv/bin/dvc repro
	@echo "The report is $(CURDIR)/reports/index.html"

test: .venv/all
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -q

bench: .venv/all
	.venv/bin/python -m benchmarks.run

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) --editable .
	touch $@

.venv/all: pyproject.toml constraints.txt | .venv/bin/python
	$(PIP) --editable ".[local,anthropic,pdf,ray,dev]"
	touch $@ .venv/core
