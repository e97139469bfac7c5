"""Damaged binary files give a `ValueError` that names them, or sound vectors, in little memory."""

import contextlib
import gzip
import io
import pickletools
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import KeyedVectors
from fastvec.formats.fasttext import FastTextModel, read_model, write_model
from fastvec.gensim_compat.saved_files import read_saved
from fastvec.storage.bounded import open_file
from fastvec.vectors.subwords import FastTextKeyedVectors

DATA = Path(__file__).parents[1] / "data" / "gensim"
SIZES = [0, 1, -1, 2, 255, 2**16, 2**30, 2**31 - 1, -(2**31), 2**40, 2**62]
NOISE = st.binary(min_size=1, max_size=4) | st.sampled_from(
    [size.to_bytes(8, "little", signed=True)[:length] for size in SIZES for length in (4, 8)]
)
# Whole values, since random bytes seldom leave a pickle that can be read to its end.
VALUES = [b"N", b"]", b"}", b")", b"K\0", b"J\xff\xff\xff\x7f", b"J\xff\xff\xff\xff", b"\x8c\x01a"]
VALUES += [b"G\x7f\xf8\0\0\0\0\0\0", b"C\x01a", b"\x88", b"\x8a\x09" + b"\x7f" * 9]
VALUES += [b"h%c" % index for index in range(0, 120, 7)]


@contextlib.contextmanager
def memory_cap(extra=256 << 20):
    if sys.platform != "linux":  # Only Linux enforces the limit.
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + extra, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def read_gensim(path):
    with open_file(path) as file:
        return read_saved(file).wv


def read_fasttext(path):
    return read_model(path, with_outputs=True).contents


def opens(read, path):
    """False if the file is refused by its name. If it opens, its vectors must be sound."""
    with memory_cap(), warnings.catch_warnings(action="ignore"):
        try:
            contents = read(path)
        except ValueError as error:
            assert path.name in str(error)
            return False
    if contents is not None:
        wv = KeyedVectors.from_contents(contents)
        assert wv.vectors.shape == (len(wv), wv.vector_size) and wv.vectors.dtype.kind == "f"
        assert all(len(column) == len(wv) for column in wv.expandos.values())
    return True


def fuzz(attempt):
    """A reader that refused every file, or none, would pass each attempt."""
    outcomes = set()
    given(data=st.data())(lambda data: outcomes.add(attempt(data.draw)))()
    assert outcomes == {True, False}


def damaged(data, draw):
    data = bytearray(data)
    for place, noise in draw(st.lists(st.tuples(st.floats(0, 1), NOISE), max_size=3)):
        start = int(place * len(data))
        data[start : start + len(noise)] = noise
    return data[: draw(st.none() | st.integers(0, len(data)))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(shutil.copytree(DATA, tmp_path_factory.mktemp("fuzzing") / "gensim"))


@pytest.mark.parametrize("name", ["m.bin", "m.bin.gz"])
def test_fasttext(folder, name):
    wv = FastTextKeyedVectors.from_arrays(["sun", "月"], np.ones((2, 2), np.float32))
    wv.min_n, wv.max_n, wv.bucket = 2, 3, 5
    wv.resize_vectors()
    write_model(stream := io.BytesIO(), FastTextModel(wv.to_contents()))

    def attempt(draw):
        content = damaged(stream.getvalue(), draw)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return opens(read_fasttext, folder / name)

    fuzz(attempt)


def with_another_value(content, draw):
    steps = list(pickletools.genops(content))
    pushes = [n for n, (op, _, _) in enumerate(steps) if op.stack_after and not op.stack_before]
    step, value = draw(st.sampled_from(pushes)), draw(st.sampled_from(VALUES))
    return content[: steps[step][2]] + value + content[steps[step + 1][2] :]


MODELS = ["word2vec.model", "fasttext.model", "doc2vec.model", "phrases.model", "frozen.model"]


@pytest.mark.parametrize("version", ["3.8.3", "4.4.0"])
@pytest.mark.parametrize("change", [damaged, with_another_value])
def test_pickles(folder, version, change):
    def attempt(draw):
        name = draw(st.sampled_from(MODELS))
        (folder / version / name).write_bytes(change((DATA / version / name).read_bytes(), draw))
        return opens(read_gensim, folder / version / name)

    fuzz(attempt)


@pytest.mark.parametrize(
    ("name", "side"), [("vectors.kv", "vectors.npy"), ("callback.model.gz", "wv.vectors.npz")]
)
def test_side_files(folder, name, side):
    content = (DATA / "4.4.0" / f"{name}.{side}").read_bytes()
    huge = content.replace(b"(11, 4), }" + b" " * 9, b"(11, 4000000000), }")

    def attempt(draw):
        changed = damaged(draw(st.sampled_from([content, huge])), draw)
        (folder / "4.4.0" / f"{name}.{side}").write_bytes(changed)
        return opens(read_gensim, folder / "4.4.0" / name)

    fuzz(attempt)
