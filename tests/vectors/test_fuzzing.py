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

from fastvec.vectors.facebook import FacebookModel, read_facebook, write_facebook
from fastvec.vectors.gensim_files import read_gensim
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


def check(read, path):
    with memory_cap(), warnings.catch_warnings(action="ignore"):
        try:
            wv = read(path).wv
        except ValueError as error:
            assert path.name in str(error)
            return
    if wv is not None:
        assert wv.vectors.shape == (len(wv), wv.vector_size) and wv.vectors.dtype.kind == "f"
        assert all(len(column) == len(wv) for column in wv.expandos.values())


def damaged(data, draw):
    data = bytearray(data)
    for place, noise in draw(st.lists(st.tuples(st.floats(0, 1), NOISE), min_size=1, max_size=3)):
        start = int(place * len(data))
        data[start : start + len(noise)] = noise
    return data[: draw(st.none() | st.integers(0, len(data)))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(shutil.copytree(DATA, tmp_path_factory.mktemp("fuzzing") / "gensim"))


@pytest.mark.parametrize("name", ["m.bin", "m.bin.gz"])
@given(data=st.data())
def test_fasttext(folder, name, data):
    wv = FastTextKeyedVectors.from_arrays(["sun", "月"], np.ones((2, 2), np.float32))
    wv.min_n, wv.max_n, wv.bucket = 2, 3, 5
    wv.resize_vectors()
    write_facebook(stream := io.BytesIO(), FacebookModel(wv))
    content = damaged(stream.getvalue(), data.draw)
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    check(lambda path: read_facebook(path, with_outputs=True), folder / name)


MODELS = ["word2vec.model", "fasttext.model", "doc2vec.model", "phrases.model", "frozen.model"]


@pytest.mark.parametrize("version", ["3.8.3", "4.4.0"])
@given(name=st.sampled_from(MODELS), data=st.data())
def test_pickles(folder, version, name, data):
    content = (DATA / version / name).read_bytes()
    (folder / version / name).write_bytes(damaged(content, data.draw))
    check(read_gensim, folder / version / name)

    steps = list(pickletools.genops(content))
    pushes = [n for n, (op, _, _) in enumerate(steps) if op.stack_after and not op.stack_before]
    step = data.draw(st.sampled_from(pushes))
    value = data.draw(st.sampled_from(VALUES))
    changed = content[: steps[step][2]] + value + content[steps[step + 1][2] :]
    (folder / version / name).write_bytes(changed)
    check(read_gensim, folder / version / name)


@pytest.mark.parametrize(
    ("name", "side"), [("vectors.kv", "vectors.npy"), ("callback.model.gz", "wv.vectors.npz")]
)
@given(data=st.data())
def test_side_files(folder, name, side, data):
    content = (DATA / "4.4.0" / f"{name}.{side}").read_bytes()
    huge = content.replace(b"(11, 4), }" + b" " * 9, b"(11, 4000000000), }")
    changed = damaged(data.draw(st.sampled_from([content, huge])), data.draw)
    (folder / "4.4.0" / f"{name}.{side}").write_bytes(changed)
    check(read_gensim, folder / "4.4.0" / name)
