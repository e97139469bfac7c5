PYTHON ?= python3
BIN = .venv/bin
# For `make bench`: a corpus in place of PTB, and sets to score its vectors on.
CORPUS ?=
SETS ?=
# For `make bench`: the folder of Stanford's built GloVe programs, to time beside ours.
GLOVE ?=
# For `make test-floors` and `make test-arm`: test files in place of all.
TESTS ?=

.PHONY: demo test test-floors test-arm docs bench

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

# The kernels as compiled for NEON, under emulation. It needs Debian, with its package qemu-user.
ARM = $(CURDIR)/.venv/arm
test-arm: .venv/arm.stamp
	PYTHONPATH=$(ARM)/site NUMBA_CACHE_DIR=$(ARM)/numba NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES=+neon \
		qemu-aarch64 -cpu neoverse-n1 -L $(ARM)/root $(ARM)/root/usr/bin/python3 -m pytest -q \
		$(or $(TESTS),tests/kernels tests/training/test_plan.py)

# Any warning fails it, such as one for a broken link or anchor. Open build/docs/docs/index.html.
docs: .venv/docs.stamp
	$(BIN)/sphinx-build -q -E -W --keep-going -c docs . build/docs

# These two variables, where set, hold NumPy to an older CPU's kernels.
UNTUNED = env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

bench: .venv/dev.stamp
	$(UNTUNED) $(BIN)/pytest -q benchmarks --benchmark-columns=median,iqr --benchmark-json=.venv/kernels.json
	$(UNTUNED) $(BIN)/python -m benchmarks.report $(CORPUS) --kernels .venv/kernels.json $(if $(GLOVE),--glove $(GLOVE)) $(if $(SETS),--sets $(SETS))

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
	@# The oldest Matplotlib calls names that pyparsing 3.3 warns of.
	$(BIN)/uv pip install -q --python .venv/floors "pyparsing<3.3"
	touch $@

# Debian's Python for Arm is only unpacked, from package lists of its own, so the system is untouched.
ARM_APT = apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
	-o Dir::State=$(ARM)/apt -o Dir::State::status=/dev/null -o Dir::Cache=$(ARM)/apt

.venv/arm.stamp: pyproject.toml | $(BIN)/python
	rm -rf $(ARM) && mkdir -p $(ARM)/apt/lists/partial $(ARM)/apt/archives/partial
	$(ARM_APT) update
	$(ARM_APT) install --download-only --no-install-recommends python3 libstdc++6
	for package in $(ARM)/apt/archives/*.deb; do dpkg-deb -x $$package $(ARM)/root; done
	$(BIN)/python -m pip install -q --target $(ARM)/site --only-binary :all: \
		--platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
		--python-version $$(readlink $(ARM)/root/usr/bin/python3 | tr -d a-z) ".[ptb]" pytest hypothesis
	touch $@
