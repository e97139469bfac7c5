import bz2
import gzip
import importlib.util
import io
import pickle
import sys
import tarfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from fastvec import KeyedVectors
from fastvec.formats import WRITABLE, decimals
from fastvec.formats.decimals import format_rows
from fastvec.formats.files import check_savable
from fastvec.storage import bounded, lines
from fastvec.vectors.formats import save_vectors

KEYS = ["sun", "naïve", "月"]
VALUES = [[1.0, -0.5], [0.25, 3.0], [-2.0, 0.0]]
CLEAN = "3 2\nsun 1.0 -0.5\nnaïve 0.25 3.0\n月 -2.0 0.0\n"

HAS_ARROW = importlib.util.find_spec("pyarrow") is not None
READABLE = [name for name in WRITABLE if name != "projector" and (HAS_ARROW or name != "parquet")]


@pytest.fixture
def wv():
    return KeyedVectors.from_arrays(KEYS, np.array(VALUES, np.float32), [1, 5, 5])


def load(content, **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return KeyedVectors.load(stream, **options)


def saved(wv, format):
    save_vectors(wv, stream := io.BytesIO(), format)
    return stream.getvalue()


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "\r\r\n"),
        ("\n", " \n"),
        ("\n", "\n \n"),
        ("\n", "\n  "),
        (" ", "\t"),
        (" ", "   "),
        (" ", " \t"),
        ("naïve ", "naïve\t"),
        ("0.25", "+2.5E-01"),
        ("0.0\n", "0"),
    ],
)
def test_ordinary_variants(old, new, header):
    text = (CLEAN if header else CLEAN[4:]).replace(old, new)
    for loaded in (
        load(text),
        load("\ufeff" + text),
        load(text.encode("utf-16"), encoding="utf-16"),
    ):
        assert (loaded.index_to_key, loaded.vectors.tolist()) == (KEYS, VALUES)


@pytest.mark.parametrize(
    "key", ["a\xa0b", "\u3000", "\x85", ". . .", "('1', '2')", "#", '"', "7", " "]
)
def test_unusual_keys(key):
    for text in (CLEAN, CLEAN[4:]):
        assert load(text.replace("sun", key)).index_to_key == [key, *KEYS[1:]]


def test_a_limit_holds_where_a_key_has_a_space():
    assert load(CLEAN.replace("sun", "new york"), limit=2).index_to_key == ["new york", "naïve"]


def test_a_tab_ends_a_key_whose_last_part_is_a_number():
    assert load("node 1\t5\t6\nnode 2\t7\t8").index_to_key == ["node 1", "node 2"]
    assert load(CLEAN.replace(" ", "\t").replace("月", "route 66")).index_to_key[2] == "route 66"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(" 3.0", ""), "line 3: expected 2 numbers.*found 1"),
        (CLEAN.replace("3.0", "3.0 4.0"), "line 3: expected 2 numbers.*found 3"),
        (CLEAN.replace(" 0.25 3.0", ""), "line 3"),
        (CLEAN.replace("3.0", "1e39"), "line 3.*finite"),
        (CLEAN.replace("3.0", "NaN"), "line 3.*finite"),
        (CLEAN.replace("3.0", "x"), "line 3.*not a number"),
        (CLEAN.replace(".", ","), "line 2.*comma"),
        ("1 2\nsun 1,0 0,5\n", "line 2.*comma"),
        (CLEAN.replace("3 2", "2 2"), "too many rows"),
        (CLEAN.replace("3 2", "99999999999 2"), "truncated.*99999999999"),
        (CLEAN.replace("3 2", "3 99999999999"), "vector size"),
        (CLEAN.encode("cp1252", "replace"), "line 3.*encoding"),
        (CLEAN.encode("utf-16"), "encoding"),
        (" \n", "empty"),
        ("<!doctype html>\n<p>Log in", "HTML"),
        ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (gzip.compress(CLEAN.encode(), mtime=0), r"\.gz"),
        (b"2 1\na \0\0\0\0b \0\0", "truncated"),
        (b"1 1\na \0\0\xc0\x7f", "row 1.*finite"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    (tmp_path / "mine").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError, match=f"mine.*{message}"):
        KeyedVectors.load(tmp_path / "mine")


def test_errors_have_gensims_types_too():
    with pytest.raises(EOFError):
        load(CLEAN.replace("3 2", "4 2"))
    with pytest.raises(UnicodeDecodeError) as caught:
        load(b"\xe9 1 2")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_the_wrong_binary_flag_is_an_error(wv):
    for format in ("text", "binary"):
        with pytest.raises(ValueError, match=f"binary={format == 'binary'}"):
            KeyedVectors.load_word2vec_format(
                io.BytesIO(saved(wv, format)), binary=format == "text"
            )


def test_the_first_of_a_repeated_key_is_kept():
    with pytest.warns(match="repeats 'sun'"):
        assert load(CLEAN.replace("naïve", "sun")).vectors.tolist() == VALUES[::2]


@pytest.mark.parametrize("format", ["text", "glove", "binary"])
def test_rows_across_chunks_and_limits(monkeypatch, format):
    vectors = np.random.default_rng(0).standard_normal((60, 3), np.float32)
    wv = KeyedVectors.from_arrays([f"月{n}" for n in range(60)], vectors)
    monkeypatch.setattr(lines, "CHUNK_BYTES", 7)
    monkeypatch.setattr(bounded, "CHUNK_BYTES", 64)
    for limit in (None, 1, 41, 99):
        stream = io.BytesIO(saved(wv, format))
        loaded = KeyedVectors.load_word2vec_format(stream, binary=format == "binary", limit=limit)
        assert loaded.index_to_key == wv.index_to_key[:limit]
        assert_array_equal(loaded.vectors, vectors[:limit])


@st.composite
def tables(draw):
    key = st.text(min_size=1) | st.text("a1. \t\r\n\ufeff", max_size=4)
    keys = draw(st.lists(key, min_size=1, max_size=4, unique=True))
    floats = st.floats(allow_nan=False, allow_infinity=False, width=32)
    shape = (len(keys), draw(st.integers(1, 5)))
    return KeyedVectors.from_arrays(keys, draw(arrays(np.float32, shape, elements=floats)))


@pytest.mark.parametrize("format", READABLE)
@given(table=tables())
def test_whatever_is_saved_reads_back(format, table):
    try:
        content = saved(table, format)
    except ValueError:
        assert format != "fastvec" and not all(map(str.isalnum, table.index_to_key))
        return
    loaded = load(content)
    assert loaded.index_to_key == table.index_to_key
    # fastText's vectors are sums that start from 0, and 0 + -0 is 0.
    expected = table.vectors + 0 if format == "fasttext" else table.vectors
    assert loaded.vectors.tobytes() == expected.tobytes()


def test_decimals_are_exact_and_short():
    rng = np.random.default_rng(0)
    values = rng.integers(2**32, size=200_000, dtype=np.uint32).view(np.float32)
    tens = np.float32(10) ** np.arange(-9, 4, dtype=np.float32)
    values = np.hstack([values[np.isfinite(values)], tens, np.nextafter(tens, np.float32(0))])
    assert_array_equal(np.array(format_rows(values[None])[0].split(), np.float32), values)
    assert format_rows(np.float32([[0.1, -12, 0, 0.00205]])) == [b" 0.1 -12.0 0.0 0.00205"]
    assert format_rows(np.array([[1 / 3]])) == [b" 0.3333333333333333"]


@pytest.mark.parametrize("format", READABLE)
@given(place=st.floats(0, 1), length=st.integers(0, 999), noise=st.binary(max_size=6))
def test_damage_gives_an_error_or_a_sound_table(format, place, length, noise):
    content = saved(KeyedVectors.from_arrays(KEYS, np.float32(VALUES)), format)
    start = int(place * len(content))
    with warnings.catch_warnings(action="ignore"):
        try:
            loaded = load(content[:start] + noise + content[start + length :])
        except ValueError as error:
            assert "the stream" in str(error)
            return
    assert loaded.vectors.shape == (len(loaded), loaded.vector_size)
    assert np.isfinite(loaded.vectors).all()


@pytest.mark.parametrize("key", ["", "a\nb", "a  b", " a", "a\tb", "route 66", "\ud800", "1", 1.5])
def test_a_key_that_would_not_read_back_is_refused(tmp_path, key):
    with pytest.raises(ValueError, match="cannot save"):
        save_vectors(KeyedVectors.from_arrays([1, key], np.ones((2, 2))), tmp_path / "v")
    assert not list(tmp_path.iterdir())


def test_nan_is_not_written(wv, tmp_path):
    wv.vectors[2, 0] = np.nan
    with pytest.raises(ValueError, match=r"'月'.*NaN"):
        wv.save_word2vec_format(tmp_path / "v", tmp_path / "counts")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.fastvec"])
def test_formats_by_suffix(wv, tmp_path, name, compression):
    save_vectors(wv, path := tmp_path / (name + compression))
    assert KeyedVectors.load(path).vectors.tolist() == VALUES
    if compression == ".gz":
        format = {"v.vec": "text", "v.bin": "binary", "v.fastvec": "fastvec"}[name]
        assert gzip.decompress(path.read_bytes()) == saved(wv, format)
        with gzip.open(path) as opened:
            assert KeyedVectors.load(opened).index_to_key == KEYS
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=name):
        KeyedVectors.load(path)


def test_appending_with_a_prefix(wv, tmp_path):
    wv.save_word2vec_format(tmp_path / "v", total_vec=6)
    wv.save_word2vec_format(tmp_path / "v", write_header=False, prefix="*", append=True)
    expected = ["naïve", "月", "sun", "*naïve", "*月", "*sun"]
    assert KeyedVectors.load(tmp_path / "v").index_to_key == expected


def test_intersecting_takes_and_locks_shared_keys(wv):
    wv.intersect_word2vec_format(io.BytesIO("2 2\nstar 7 7\n月 8 9\n".encode()))
    assert wv.vectors.tolist() == [*VALUES[:2], [8, 9]]
    assert wv.vectors_lockf.tolist() == [1, 1, 0]


def test_a_mapped_file_survives_being_saved_over(wv, tmp_path):
    wv.save(path := tmp_path / "v")
    mapped = KeyedVectors.load(path, mmap="r")
    if sys.platform == "win32":  # Where nothing may replace a mapped file.
        with pytest.raises(OSError, match=r"memory-mapped.* is in ") as raised:
            mapped.save(path)
        assert Path(str(raised.value).rpartition(" is in ")[2]).read_bytes() == path.read_bytes()
    else:
        mapped.save(path)
    assert isinstance(mapped.vectors, np.memmap) and not mapped.vectors.flags.writeable
    assert mapped.most_similar("sun") == KeyedVectors.load(path).most_similar("sun")


def test_a_file_of_version_1_still_opens():
    wv = KeyedVectors.load(Path(__file__).parents[1] / "data" / "vectors-v1.fastvec")
    assert (wv.index_to_key, wv.vectors.tolist()) == (["sun", "two\nlines", 7], VALUES)
    assert wv.expandos["count"].tolist() == [9, 5, 1]
    assert wv.get_vecattr("sun", "part") == "noun"


@pytest.mark.parametrize("corner", ["", "word"])
@pytest.mark.parametrize("numbers", ["0 1 2 3 4", "1 2 3 4 5"])
@pytest.mark.parametrize("gap", "\t ")
def test_a_data_frames_heading_is_no_vector(tmp_path, corner, numbers, gap):
    (tmp_path / "v").write_text(f"{corner} {numbers}\nsun{' 0.5' * 5}\n".replace(" ", gap))
    wv = KeyedVectors.load(tmp_path / "v")
    assert (wv.wv.index_to_key, wv.vectors.tolist()) == (["sun"], [[0.5] * 5])


@pytest.mark.parametrize(
    ("line", "is_heading"),
    [("sun 0 1 2", False), ("sun\t1\t2\t3", False), ("word\t0\t1\t2", True), (" 0 1 2", True)],
)
def test_a_toy_vector_of_whole_numbers_is_no_heading(tmp_path, line, is_heading):
    (tmp_path / "v").write_text(f"{line}\nmoon 0.5 1.5 2.5\n")
    assert len(KeyedVectors.load(tmp_path / "v")) == 2 - is_heading
    assert len(KeyedVectors.load_word2vec_format(tmp_path / "v", no_header=True)) == 2


def test_a_matrix_without_keys_is_named_as_one(tmp_path):
    np.savetxt(tmp_path / "v", np.arange(6).reshape(2, 3))
    with pytest.raises(ValueError, match=r"no keys.*no_header=True"):
        KeyedVectors.load(tmp_path / "v")
    assert KeyedVectors.load_word2vec_format(tmp_path / "v", no_header=True).vector_size == 2


def test_a_save_that_would_not_come_back_whole_is_refused(tmp_path):
    wv, path = KeyedVectors.from_arrays("ab", np.eye(2), [2, 1]), tmp_path / "v"
    with pytest.raises(ValueError, match="without its header"):
        wv.save_word2vec_format(path, binary=True, write_header=False)
    with pytest.raises(ValueError, match="another file"):
        wv.save_word2vec_format(path, fvocab=path)
    wv.key_to_index["alias"] = 0
    with pytest.raises(ValueError, match="disagrees"):
        wv.save(path)
    assert not path.exists()


def test_decimals_need_no_64_bit_default_integer(narrow_integers):
    specification = importlib.util.spec_from_file_location("narrow", decimals.__file__)
    specification.loader.exec_module(narrow := importlib.util.module_from_spec(specification))
    assert narrow.format_rows(np.float32([[0.1, -12.5, 2.5e-6]])) == [b" 0.1 -12.5 0.0000025"]


def test_only_gloves_unknown_word_may_go_uncounted():
    text = CLEAN.replace("3 2", "2 2")
    assert load(text.replace("月", "<unk>")).index_to_key == ["sun", "naïve", "<unk>"]
    for wrong in text.replace("sun", "<unk>"), text + "<unk> 1 2\n":
        with pytest.raises(ValueError, match="too many rows"):
            load(wrong)


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("key", [" ", "   "])
def test_spaces_can_be_a_key(separator, key):
    loaded = load(CLEAN.replace(" ", separator).replace("naïve", key))
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (["sun", key, "月"], VALUES)


def test_an_indented_row_that_lacks_a_number_is_not_given_a_blank_key():
    with pytest.raises(ValueError, match="line 3: expected 2 numbers"):
        load("2 2\n  1 0.5 0.5\n  2 0.5\n")


def archive(kind):
    stream = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(stream, "w") as opened:
            opened.writestr("v.txt", CLEAN)
    elif kind == "tar":
        with tarfile.open(fileobj=stream, mode="w") as opened:
            opened.addfile(tarfile.TarInfo("v.txt"))
    else:
        np.save(stream, np.ones((2, 2)))
    return stream.getvalue()


NORMAL = np.random.default_rng(0).normal(size=400)
OTHER_FILES = {
    "GloVe's .bin": NORMAL.tobytes(),
    "binary data, and not": NORMAL.astype("f4").tobytes(),
    "binary data": bytes(5000),
    "zip archive": archive("zip"),
    "tar archive": archive("tar"),
    ".npy": archive("npy"),
    "must end in .bz2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("message", OTHER_FILES)
def test_binary_data_is_not_blamed_on_its_encoding(message):
    for opening in (
        KeyedVectors.load,
        lambda stream: KeyedVectors.load(stream, encoding="latin-1"),
        KeyedVectors.load_word2vec_format,
        lambda stream: KeyedVectors.load_word2vec_format(stream, binary=True),
    ):
        with pytest.raises(ValueError, match=message) as caught:
            opening(io.BytesIO(OTHER_FILES[message]))
        assert "encoding" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "cp1251", "shift_jis"])
def test_text_in_another_encoding_is_not_called_binary(encoding):
    with pytest.raises(ValueError, match="encoding"):
        load(("солнце 1.0 -0.5\nлуна 0.25 3.0\n").encode(encoding))


@pytest.mark.parametrize("format", sorted({*READABLE} - {"text", "glove", "binary"}))
def test_the_reader_of_word2vecs_format_names_other_formats(wv, format):
    for binary in False, True:
        with pytest.raises(ValueError, match=f"(?i){format}.*KeyedVectors.load"):
            KeyedVectors.load_word2vec_format(io.BytesIO(saved(wv, format)), binary=binary)


@pytest.mark.parametrize("format", READABLE)
def test_a_limit_holds_in_every_format(wv, format):
    for limit in 1, 2, 9:
        stream = io.BytesIO(saved(wv, format))
        loaded = KeyedVectors.load(stream, limit=limit)
        assert (loaded.index_to_key, loaded.vectors.tolist()) == (KEYS[:limit], VALUES[:limit])
        assert len(loaded.expandos["count"]) == len(loaded.key_to_index) == len(loaded)


@pytest.mark.parametrize("name", ["v.npy", "v.csv", "v.CSV.gz", "v.kv", "v.model", "v.json"])
def test_a_suffix_of_another_format_is_refused(wv, tmp_path, name):
    for saving in check_savable, lambda path: save_vectors(wv, path):
        with pytest.raises(ValueError, match=f"{name}.*--format"):
            saving(tmp_path / name)
    assert not list(tmp_path.iterdir())
    save_vectors(wv, tmp_path / name, "text")
    assert KeyedVectors.load(tmp_path / name).index_to_key == KEYS


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize("key", ["a b", "a\n", "a\0", "\ud800", "1.5", " "])
def test_keys_are_checked_beforehand_as_a_save_checks_them(format, key):
    try:
        check_savable("v", format, [key])
    except ValueError:
        with pytest.raises(ValueError):
            saved(KeyedVectors.from_arrays([key], np.ones((1, 2))), format)
    else:
        content = saved(KeyedVectors.from_arrays([key], np.ones((1, 2))), format)
        assert load(content).index_to_key == [key]
