PYTHON ?= python3
BIN := .venv/bin
REFERENCE := .venv-reference
TPU_SET := .venv-tpu-set

# Packages are compiled as they are first imported, which is quicker than compiling them all.
unexport PYTHONDONTWRITEBYTECODE

PYTEST := TF_NUM_INTRAOP_THREADS=1 $(BIN)/python -m pytest --numprocesses=2 --dist=loadfile \
	--no-loadscope-reorder

.PHONY: demo quick test test-tpu-set lint reference wheel-check lock

# The default recipe, as on your own files, but with a small backbone.
demo: .venv/installed
	$(BIN)/after-tf train --task=demo --auxiliary=none --output_dir=runs/demo
	$(BIN)/after-tf predict --run_dir=runs/demo --top_k=0 \
		--text="I was charged twice" --text="The parcel never came"

# The tests that need no download, no real data and no PyTorch, and take moments each.
quick: .venv/installed
	$(PYTEST) -m "not slow" $(ARGS)

# Every test. Those on real data sets run where AFTER_TF_DATA_DIR is set, and skip elsewhere.
test: .venv/installed $(REFERENCE)/installed
	AFTER_TF_REFERENCE_PYTHON=$(CURDIR)/$(REFERENCE)/bin/python $(PYTEST) $(ARGS)

# The package's quick tests on the release of TensorFlow that the tpu extra has, in its CPU build.
test-tpu-set: .venv/installed
	$(BIN)/uv venv --quiet --clear --python=$(BIN)/python $(TPU_SET)
	$(BIN)/uv pip install --quiet --python=$(TPU_SET)/bin/python --editable '.[dev]' \
		'tensorflow==2.20.*'
	$(subst $(BIN),$(TPU_SET)/bin,$(PYTEST)) -m "not slow" tests/after_tf $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/options.md from the options' declarations.
reference: .venv/installed
	$(BIN)/python -m tools.write_reference

# Installs the wheel outside the checkout, without the lock file, and runs the demo from it.
wheel-check: .venv/installed
	PYTHON=$(PYTHON) UV=$(CURDIR)/$(BIN)/uv bash .ci/wheel-check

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
