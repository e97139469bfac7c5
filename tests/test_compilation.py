"""The kernels under other compiler settings, and their cache."""

import platform
import shutil
from pathlib import Path

import pytest

import fastvec
from tests.problems import INFERENCE, TRAINING

KERNEL_TESTS = """
    import sys, pytest
    sys.exit(pytest.main(["-q", "-x", "-p", "no:cacheprovider", *sys.argv[1:]]))
"""
TESTS = Path(__file__).parent
READ = """
    import os, sys
    sys.path.insert(0, sys.argv[1])
    from fastvec import Corpus
    from fastvec.kernels import tokenizer
    assert tokenizer.__file__.startswith(sys.argv[1])
    print(Corpus.from_file(sys.argv[2]).total_words, sum(tokenizer.scan.stats.cache_hits.values()))
"""


def with_few_variants(*names):
    """pytest's arguments for the kernel tests, less the training kernel's other variants."""
    known = [str(case) for case in TRAINING + INFERENCE]
    cases = [next(case for case in known if case.startswith(name)) for name in names]
    chosen = " or ".join(["not test_sgd.py", *cases])
    return "-k", f"({chosen}) and not test_cache.py", TESTS / "kernels"


def test_kernels_pass_with_bounds_checks(python):
    """Between them, these cases have every kind of input and of objective."""
    cases = "skipgram-tree", "cbow_subwords-own", "concatenated-own", "cbow-shared", "dm-tree"
    arguments = *with_few_variants(*cases), TESTS / "corpus"
    assert "passed" in python(KERNEL_TESTS, *arguments, NUMBA_BOUNDSCHECK="1")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
def test_kernels_pass_on_a_cpu_without_avx(python):
    cpu = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": ""}
    assert "passed" in python(KERNEL_TESTS, *with_few_variants("skipgram-tree", "dm-tree"), **cpu)


@pytest.fixture
def install(tmp_path):
    source = Path(fastvec.__file__).parent
    return shutil.copytree(
        source, tmp_path / "fastvec", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_cache_is_used_until_an_imported_kernel_file_changes(python, install, topics_file):
    def read():
        return python(READ, install.parent, topics_file, NUMBA_CACHE_DIR="")

    assert read() == "72000 0"
    for name, hits in ("huffman.py", 1), ("jit.py", 0):
        with open(install / "kernels" / name, "a") as file:
            file.write("# Changed.\n")
        assert read() == f"72000 {hits}"


def test_it_runs_where_no_cache_can_be_written(python, install, topics_file):
    # A file where the folder should go stops even root.
    blocker = install / "kernels" / "__pycache__"
    blocker.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocker))
    assert python(READ, install.parent, topics_file, **homes) == "72000 0"
