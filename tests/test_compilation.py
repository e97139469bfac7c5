"""The kernels under other compiler settings, and their cache."""

import platform
import shutil
from pathlib import Path

import pytest

import fastvec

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


def test_kernels_pass_with_bounds_checks(python):
    assert "passed" in python(
        KERNEL_TESTS, TESTS / "kernels", TESTS / "corpus", NUMBA_BOUNDSCHECK="1"
    )


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
def test_kernels_pass_on_a_cpu_without_avx(python):
    assert "passed" in python(
        KERNEL_TESTS, TESTS / "kernels", NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES=""
    )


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
