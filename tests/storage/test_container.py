import io
import os
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from fastvec.storage import container, tensors
from fastvec.storage.container import load_container, save_container
from fastvec.storage.keys import pack_keys, unpack_keys

ARRAYS = {
    "strided": np.arange(24, dtype=np.float32).reshape(4, 6)[:, 1:4],
    "transposed": np.arange(6).reshape(2, 3).T,
    "big_endian": np.arange(3, dtype=">i4"),
    "empty": np.zeros((0, 5), np.float32),
    "scalar": np.array(7, np.uint64),
    "flags": np.array([True, False, True]),
}


@pytest.mark.parametrize(("name", "mmap"), [("m", None), ("m", "r"), ("m", "c"), ("m.gz", None)])
def test_round_trip(tmp_path, name, mmap):
    save_container(tmp_path / name, "glove", ARRAYS, {"seed": np.int64(3), "é": [None]})
    loaded = load_container(tmp_path / name, ("vectors", "glove"), mmap)
    assert (loaded.kind, loaded.metadata) == ("glove", {"seed": 3, "é": [None]})
    assert {key: array.tolist() for key, array in loaded.arrays.items()} == {
        key: array.tolist() for key, array in ARRAYS.items()
    }
    assert {array.flags.writeable for array in loaded.arrays.values()} == {mmap != "r"}
    assert isinstance(loaded.arrays["strided"], np.memmap) == bool(mmap)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_the_same_content_gives_the_same_bytes(tmp_path, suffix):
    save_container(a := tmp_path / f"a{suffix}", "corpus", ARRAYS, {"x": 1, "y": 2})
    backwards = dict(reversed(ARRAYS.items()))
    save_container(b := tmp_path / f"b{suffix}", "corpus", backwards, {"y": 2, "x": 1})
    assert a.read_bytes() == b.read_bytes()


def test_no_length_of_header_is_taken_for_a_pickle(tmp_path):
    for length in range(400, 700, 8):
        save_container(tmp_path / "m", "corpus", {"a": np.ones(1)}, {"note": "x" * length})
        assert len(load_container(tmp_path / "m", ("corpus",)).metadata["note"]) == length


def test_other_files_are_explained(tmp_path, monkeypatch):
    path = tmp_path / "m"
    save_container(path, "corpus", ARRAYS, {})
    with pytest.raises(ValueError, match="m is a corpus file"):
        load_container(path, ("vectors",))
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", container.VERSION + 1)
        save_container(path, "vectors", ARRAYS, {})
    with pytest.raises(ValueError, match="upgrade"):
        load_container(path, ("vectors",))
    for content, message in [
        (pickle.dumps({}), "not a file saved by fastvec"),
        (safetensors.numpy.save({"x": np.zeros(2)}), "not one saved by fastvec"),
        (b"", "empty"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load_container(path, ("vectors",))


@pytest.mark.parametrize("name", ["model", "model.gz"])
def test_every_cut_and_every_changed_value_is_noticed(tmp_path, name):
    save_container(path := tmp_path / name, "vectors", {"a": ARRAYS["strided"]}, {})
    content = path.read_bytes()
    damaged = [content[:end] for end in range(len(content))]
    damaged += [content[:n] + bytes([content[n] ^ 4]) + content[n + 1 :] for n in range(-48, -1)]
    for version in damaged:
        path.write_bytes(version)
        with pytest.raises(ValueError, match=name):
            load_container(path, ("vectors",))


@given(st.lists(st.text(st.characters()) | st.sampled_from(["\n", "\0", "\ud800"]) | st.integers()))
def test_keys_round_trip(keys):
    assert unpack_keys(pack_keys(keys)) == keys


@pytest.mark.parametrize("key", [None, 1.5, b"x", ("a",), True])
def test_other_keys_are_refused(key):
    with pytest.raises(ValueError, match="strings or integers"):
        pack_keys(["a", key])


def test_safetensors_reads_what_is_written_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(tensors, "_CHUNK_BYTES", 11)
    save_container(tmp_path / "m", "corpus", ARRAYS, {})
    theirs = safetensors.numpy.load_file(tmp_path / "m")
    ours = load_container(tmp_path / "m", ("corpus",), spool=True)
    assert ours.version == 2
    for row, name in enumerate(sorted(ARRAYS)):
        assert theirs[name].tolist() == ours.arrays[name].tolist() == ARRAYS[name].tolist()
        data = theirs[name].tobytes()
        whole = len(data) // 8 * 8
        total = sum(np.frombuffer(data[:whole], "<u8").tolist()) + sum(data[whole:])
        assert theirs["fastvec.checksums"][row].tobytes() == (total % 2**64).to_bytes(8, "little")


def test_version_1_opens_and_is_checked(tmp_path):
    content = (Path(__file__).parents[1] / "data" / "vectors-v1.fastvec").read_bytes()
    assert load_container(io.BytesIO(content), ("vectors",)).version == 1
    with pytest.raises(ValueError, match="checksum"):
        load_container(io.BytesIO(content[:-1] + bytes([content[-1] ^ 2])), ("vectors",))


def test_a_save_of_arrays_that_are_being_trained_loads():
    weights = np.zeros((1000, 300), np.float32)

    class Training(io.BytesIO):
        def write(self, data):
            weights[:] += 1
            return super().write(data)

    save_container(file := Training(), "vectors", {"weights": weights}, {})
    saved = load_container(io.BytesIO(file.getvalue()), ("vectors",)).arrays["weights"]
    assert saved[0, 0] < saved[-1, -1]


@pytest.mark.parametrize("name", ["m", "m.gz"])
def test_no_second_copy_is_held(tmp_path, name):
    strided = np.zeros((20_000, 112), np.float32)[:, :100]
    tracemalloc.start()
    try:
        save_container(tmp_path / name, "vectors", {"a": strided, "b": strided.T[None]}, {})
        saving = tracemalloc.get_traced_memory()[1]
        load_container(tmp_path / name, ("vectors",))
        loading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < strided.nbytes / 2 and loading < 2.5 * strided.nbytes


def test_a_read_that_returns_fewer_bytes_than_asked_is_continued(tmp_path, monkeypatch):
    values, preadv = np.random.default_rng(0).integers(0, 256, 1001, np.uint8), os.preadv
    save_container(tmp_path / "m", "glove", {"x": values}, {})
    monkeypatch.setattr(tensors, "_PART_BYTES", 64)
    monkeypatch.setattr(os, "preadv", lambda file, parts, at: preadv(file, [parts[0][:13]], at))
    assert load_container(tmp_path / "m", ("glove",)).arrays["x"].tolist() == values.tolist()


@pytest.mark.parametrize("name", ["m", "m.gz"])
def test_an_array_of_many_parts_is_read_whole_and_checked(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tensors, "_PART_BYTES", 64)
    monkeypatch.setattr(tensors, "_CHUNK_BYTES", 21)
    values = np.random.default_rng(0).integers(0, 256, 1001, np.uint8)
    save_container(tmp_path / name, "glove", {"x": values}, {})
    assert load_container(tmp_path / name, ("glove",)).arrays["x"].tolist() == values.tolist()
    save_container(tmp_path / "m", "glove", {"x": values}, {})
    content = bytearray((tmp_path / "m").read_bytes())
    content[-20] ^= 1
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ValueError, match="checksum"):
        load_container(tmp_path / "m", ("glove",))
