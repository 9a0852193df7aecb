PYTHON ?= python3
BIN := .venv/bin
REFERENCE := .venv-reference

# Packages are compiled as they are first imported, which is quicker than compiling them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint wheel-check lock

demo: .venv/installed
	$(BIN)/python -m after_tf.train --task=demo

# Tests on real data sets run where AFTER_TF_DATA_DIR is set, and skip elsewhere.
test: .venv/installed $(REFERENCE)/installed
	TF_NUM_INTRAOP_THREADS=1 AFTER_TF_REFERENCE_PYTHON=$(CURDIR)/$(REFERENCE)/bin/python \
		$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the wheel outside the checkout, without the lock file, and runs the demo from it.
wheel-check:
	PYTHON=$(PYTHON) bash .ci/wheel-check

lock: .venv/installed
	$(BIN)/uv pip compile setup.py --extra=dev --python-version=3.11 --no-header --no-annotate \
		--quiet --output-file=requirements.lock

.venv/installed: requirements.lock setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python=$(BIN)/python --constraint=requirements.lock \
		--editable '.[dev]'
	touch $@

# PyTorch and Transformers, which the parity tests compare against, have an environment of their own.
$(REFERENCE)/installed: tests/reference/requirements.txt
	$(PYTHON) -m venv $(REFERENCE)
	$(REFERENCE)/bin/pip install --quiet --no-compile --requirement=$<
	touch $@
