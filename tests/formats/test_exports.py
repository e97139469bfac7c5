"""Parquet, .npz and the projector's pair of files."""

import gzip
import io
import sys

import numpy as np
import pytest

from fastvec import KeyedVectors
from fastvec.formats.files import check_savable
from fastvec.vectors.formats import save_vectors

VALUES = [[1.0, -0.5], [0.25, 3.0], [-2.0, 0.0]]


def vectors(keys):
    return KeyedVectors.from_arrays(keys, np.float32(VALUES), [9, 5, 5])


@pytest.fixture
def arrow():
    pytest.importorskip("pyarrow.parquet")
    return sys.modules["pyarrow"]


@pytest.mark.parametrize("name", ["v.npz", "v.npz.gz", "v.parquet", "v.parquet.xz"])
@pytest.mark.parametrize("keys", [["007", "", "月\n"], [7, -1, 0], [7, "7", 2**70]])
def test_keys_keep_their_types_and_counts(tmp_path, name, keys):
    if "parquet" in name:
        pytest.importorskip("pyarrow")
    save_vectors(vectors(keys), tmp_path / name)
    loaded = KeyedVectors.load(tmp_path / name)
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (keys, VALUES)
    assert loaded.expandos["count"].tolist() == [9, 5, 5]
    assert loaded.vectors.dtype == np.float32 and loaded.vectors.flags.writeable


def test_numpy_opens_ours_and_we_open_its(tmp_path):
    save_vectors(vectors(["a", "bb", "月"]), tmp_path / "v.npz")
    with np.load(tmp_path / "v.npz") as arrays:
        assert (arrays["keys"].tolist(), arrays["vectors"].tolist()) == (["a", "bb", "月"], VALUES)
    theirs = np.asfortranarray(VALUES, ">f8")
    np.savez_compressed(tmp_path / "v.npz", keys=["x", "y", "z"], vectors=theirs)
    assert KeyedVectors.load(tmp_path / "v.npz")["y"].tolist() == VALUES[1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"words": ["a"], "matrix": [[1.0]]}, "no array named 'vectors'; it has 'words', 'matrix'"),
        ({"keys": np.array(["a"], object), "vectors": [[1.0]]}, "plain numbers or text"),
        ({"keys": ["a", "b"], "vectors": [[1.0]]}, "do not fit"),
        ({"keys": ["a", "b"], "vectors": [[1.0], [np.nan]]}, "row 2"),
    ],
)
def test_another_npz_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "v.npz", **arrays)
    with pytest.raises(ValueError, match=f"v.npz.*{message}"):
        KeyedVectors.load(tmp_path / "v.npz")


def test_arrow_opens_ours_and_we_open_its(tmp_path, arrow):
    save_vectors(vectors(["a", "b", "c"]), path := tmp_path / "v.parquet")
    expected = {"key": ["a", "b", "c"], "vector": VALUES, "count": [9, 5, 5]}
    assert arrow.parquet.read_table(path).to_pydict() == expected
    table = arrow.table({"id": [1, 2, 3], "word": ["x", "y", "z"], "embedding": VALUES})
    arrow.parquet.write_table(table, path, row_group_size=2)
    loaded = KeyedVectors.load(path)
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (["x", "y", "z"], VALUES)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": ["x"], "b": ["y"], "vector": [[1.0]]}, r"has a \(string\), b .*, vector"),
        ({"key": ["x", None], "vector": [[1.0], [2.0]]}, "without a key"),
        ({"key": ["x", "y"], "vector": [[1.0, 2.0, 3.0], [2.0]]}, "one length"),
        ({"key": ["x", "y"], "vector": [[1.0], [None]]}, "row 2"),
    ],
)
def test_another_table_is_refused(tmp_path, arrow, columns, message):
    arrow.parquet.write_table(arrow.table(columns), tmp_path / "v")
    with pytest.raises(ValueError, match=f"v.*{message}"):
        KeyedVectors.load(tmp_path / "v")


def test_a_missing_extra_is_found_before_the_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match=r"\[parquet\]"):
        check_savable("v.parquet")


def test_the_projector_gets_a_line_in_each_file_for_each_key(tmp_path):
    save_vectors(vectors(["new york", 7, "月"]), tmp_path / "v.tsv.gz")
    files = {path.name: gzip.decompress(path.read_bytes()).decode() for path in tmp_path.iterdir()}
    assert files == {
        "v.tsv.gz": "1.0\t-0.5\n0.25\t3.0\n-2.0\t0.0\n",
        "v.metadata.tsv.gz": "new york\n7\n月\n",
    }
    with pytest.raises(ValueError, match="no keys"):
        KeyedVectors.load(tmp_path / "v.tsv.gz")
    with pytest.raises(ValueError, match="two files"):
        save_vectors(vectors("abc"), io.BytesIO(), "projector")


def test_labels_stay_text_in_a_spreadsheet(tmp_path):
    quoted = ["=1+1", "+1", "-ing", "@me", " =A1", '"', "007", "1e5", "3/4", "1" * 16, "", " "]
    labels = {key: f"'{key}" for key in quoted} | {key: key for key in ["a=b", "2024", "e", "."]}
    labels |= {"a\t=1": r"a\t=1", "\r\n=1": r"\r\n=1", "\x1b[2J": r"\x1b[2J"}
    wv = KeyedVectors.from_arrays(list(labels), np.ones((len(labels), 2)))
    save_vectors(wv, tmp_path / "v.tsv")
    assert (tmp_path / "v.metadata.tsv").read_text("utf-8").splitlines() == list(labels.values())


@pytest.mark.parametrize("name", ["v.npz", "v.tsv"])
def test_nan_is_not_exported(tmp_path, name):
    wv = vectors("abc")
    wv.vectors[1, 1] = np.inf
    with pytest.raises(ValueError, match="'b'"):
        save_vectors(wv, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_counts_that_only_keep_the_order_are_not_exported(tmp_path):
    wv = KeyedVectors.load(io.BytesIO(b"".join(b"w%d 0.5 1.5\n" % row for row in range(20))))
    save_vectors(wv, tmp_path / "v.npz")
    with np.load(tmp_path / "v.npz") as arrays:
        assert sorted(arrays) == ["keys", "vectors"]
    again = KeyedVectors.load(tmp_path / "v.npz")
    assert again.expandos["count"].tolist() == wv.expandos["count"].tolist()
    wv.expandos["count"] += 1000
    save_vectors(wv, tmp_path / "v.npz")
    assert KeyedVectors.load(tmp_path / "v.npz").get_vecattr("w0", "count") == 1020
