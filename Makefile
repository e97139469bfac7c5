PYTHON ?= python3
BIN = .venv/bin
# For `make bench`: a corpus in place of PTB, and sets to score its vectors on.
CORPUS ?=
SETS ?=
# For `make test-floors`: test files in place of all.
TESTS ?=

.PHONY: demo test test-floors docs bench

demo: .venv/demo.stamp
	$(BIN)/python examples/ptb_demo.py

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

# On the lowest versions that pyproject.toml allows. They need PYTHON to be 3.11.
test-floors: .venv/floors.stamp
	NUMBA_CACHE_DIR=$(CURDIR)/.venv/floors/numba .venv/floors/bin/pytest -q -n 2 --dist loadfile $(TESTS)

# Any warning fails it, such as one for a broken link or anchor. Open build/docs/docs/index.html.
docs: .venv/docs.stamp
	$(BIN)/sphinx-build -q -E -W --keep-going -c docs . build/docs

# These two variables, where set, hold NumPy to an older CPU's kernels.
UNTUNED = env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

bench: .venv/dev.stamp
	$(UNTUNED) $(BIN)/pytest -q benchmarks --benchmark-columns=median,iqr --benchmark-json=.venv/kernels.json
	$(UNTUNED) $(BIN)/python -m benchmarks.report $(CORPUS) --kernels .venv/kernels.json $(if $(SETS),--sets $(SETS))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[ptb]"
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

.venv/docs.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[docs]"
	touch $@

.venv/floors.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q "uv>=0.8"
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv/floors
	$(BIN)/uv pip install -q --python .venv/floors --resolution lowest-direct -e ".[test]" "gensim>=4.4"
	touch $@
