"""What a kernel's cache is keyed on, and that no fault in it changes a result."""

import errno
import os
from pathlib import Path

import numba
import pytest

from fastvec.kernels import jit


def fresh_kernel():
    @jit.kernel
    def double(number):
        return 2 * number

    return double


def compiles(number):
    """Whether a new process would compile the kernel. Either way its answer must be right."""
    double = fresh_kernel()
    assert double(number) == 2 * number
    return not double.stats.cache_hits


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbc", lambda _: b""), ("nbc", flip_a_bit), ("nbi", lambda content: content[:40])],
)
def test_a_damaged_file_is_replaced(folder, suffix, damage):
    assert compiles(3)
    (path,) = folder.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(3), compiles(3)] == [True, False]


def test_a_full_disk_only_costs_time(folder, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", fail)
    assert [compiles(3), compiles(3)] == [True, True]


def test_code_for_another_signature_is_not_run(folder):
    assert [compiles(3), compiles(0.25)] == [True, True]
    for_integers, for_floats = sorted(folder.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert compiles(0.25)


def test_the_key_covers_every_form_of_import_and_no_other_module(monkeypatch):
    sources = {
        "top.py": b"from fastvec.kernels.near import (\n    x,\n)\nunused = 1\n",
        "near.py": b"from fastvec.kernels import (\n    far,\n)\nimport fastvec.kernels.top\n",
        "far.py": b"def f():\n    from .last import y\n",
        "last.py": b"y = 1\n",
        "unused.py": b"from fastvec.kernels.far import f\n",
    }
    monkeypatch.setattr(jit, "_SOURCES", {Path(name): text for name, text in sources.items()})
    with_imports = jit._with_imports.__wrapped__
    assert with_imports(Path("top.py")) == b"".join(list(sources.values())[:4])
    assert with_imports(Path("elsewhere.py")) == b"".join(sources.values())
