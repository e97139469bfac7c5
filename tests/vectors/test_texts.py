import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors
from fastvec._support.ragged import group_sums
from fastvec.phrases.table import PhraseTable
from fastvec.vectors import FastTextKeyedVectors
from fastvec.vectors.formats import save_vectors

KEYS = ["the", "war", "peace", "new_york_times", "U.S."]


@pytest.fixture
def wv():
    return KeyedVectors.from_arrays(KEYS, np.eye(5, dtype=np.float32), [990, 7, 1, 1, 1])


@pytest.mark.parametrize(
    ("tokenizer", "tokens"),
    [
        ("whitespace", "the U.S. war , new york"),
        ("words", "the u . s . war , new york"),
        (None, "the U.S. war , new york"),
    ],
)
def test_text_is_split_as_the_training_text_was(wv, tokenizer, tokens):
    wv.tokenizer = tokenizer
    assert wv.tokenize("The U.S. war, new york") == tokens.split()


def test_files_and_copies_remember_how_text_was_treated(wv, tmp_path):
    wv.tokenizer, wv.recipe = "words", {"epochs": np.int64(3), "start": "svd"}
    wv.phrases = [PhraseTable({"new_york": 20.0}), PhraseTable({"new_york_times": 11.0})]
    wv.save(tmp_path / "v")
    for other in (
        KeyedVectors.load(tmp_path / "v"),
        copy.deepcopy(wv),
        pickle.loads(pickle.dumps(wv)),
        wv.vectors_for_all(KEYS),
        wv.align(wv),
    ):
        assert (other.tokenizer, other.phrases, other.recipe) == ("words", wv.phrases, wv.recipe)
        assert other.recipe is not wv.recipe and other.phrases is not wv.phrases
        assert other.tokenize("New York Times!") == ["new_york_times", "!"]
        assert_allclose(other.embed(["New York Times", ["new", "york", "times"]])[:, 3], 1)


@pytest.mark.filterwarnings("error")
def test_each_text_gets_the_mean_of_its_known_words(wv):
    texts = ["war war gnu peace the", ["peace"], "gnu", "", None, np.nan, []]
    rows = wv.embed(iter(texts * 300))
    assert rows.dtype == np.float32 and rows.shape == (2100, 5)
    assert_array_equal(rows[-7:], [[0.25, 0.5, 0.25, 0, 0], [0, 0, 1, 0, 0], *[[0] * 5] * 5])
    assert_array_equal(wv.embed("war"), wv[["war"]])
    assert wv.embed([]).shape == (0, 5)
    for wrong in [b"war"], [3], [{"text": "war"}], {"text": ["war"]}:
        with pytest.raises(TypeError):
            wv.embed(wrong)


@pytest.mark.parametrize("library", ["pandas.Series", "polars.Series", "pyarrow.array"])
@pytest.mark.parametrize("cells", [["the war", None], [["the", "war"], None]])
def test_a_column_is_a_list_of_texts(wv, library, cells):
    module, name = library.split(".")
    column = getattr(pytest.importorskip(module), name)(cells)
    assert_array_equal(wv.embed(column), [[0.5, 0.5, 0, 0, 0], [0] * 5])


def test_walks_are_embedded_without_their_padding():
    wv = KeyedVectors.from_arrays([7, 3, 0], np.eye(3))
    for walks in np.ma.masked_equal([[3, 7], [3, 0]], 0), np.array([[3, 7], [3, np.nan]]):
        assert wv.embed(walks).tolist() == [[0.5, 0.5, 0], [0, 1, 0]]


def test_frequent_words_weigh_less(wv):
    zipf = np.array([1, 1 / 2]) / (137 / 60)
    for weighting, shares in ("sif", np.array([0.99, 0.007])), ("zipf", zipf):
        weights = 0.001 / (0.001 + shares)
        assert_allclose(wv.embed("the gnu war", weighting)[0, :2], weights / weights.sum(), 1e-6)


def test_the_stand_in_counts_of_a_text_file_are_not_taken_for_frequencies(tmp_path):
    KeyedVectors.from_arrays([f"w{n}" for n in range(20)], np.eye(20)).save_word2vec_format(
        tmp_path / "v"
    )
    with pytest.raises(ValueError, match="zipf"):
        KeyedVectors.load(tmp_path / "v").embed("w1", "sif")


def test_unseen_words_count_where_there_are_subwords():
    ngrams = np.random.default_rng(0).random((50, 5), np.float32)
    wv = FastTextKeyedVectors.from_subwords(KEYS, np.eye(5, dtype=np.float32), ngrams, 3, 4, 50)
    assert_allclose(wv.embed("war gnu")[0], wv[["war", "gnu"]].mean(axis=0), 1e-6)


@given(st.lists(st.integers(0, 40), max_size=30), st.sampled_from([3, 9000]))
def test_group_sums_equal_plain_sums(sizes, width):
    rng = np.random.default_rng(0)
    matrix, rows = rng.integers(9, size=(4, width)), rng.integers(4, size=sum(sizes))
    sums = group_sums(matrix.astype(np.float32), np.array(sizes, np.int64), rows)
    for found, end, size in zip(sums, np.cumsum(sizes), sizes, strict=True):
        assert (found == np.bincount(rows[end - size : end], minlength=4) @ matrix).all()


@pytest.mark.parametrize("tokenizer", [None, "whitespace"])
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Paris, Apple, apple. APPLE!", "Paris , Apple , apple . apple !"),
        ('"US" (us) U.S., (C++)', '" US " ( us ) U.S. , ( C++ )'),
        ("E-mail... «Paris»", "e-mail . . . « Paris »"),
        ("New York, new", "New_York , new"),
    ],
)
def test_a_piece_loses_its_punctuation_before_its_case(tokenizer, text, tokens):
    keys = ["Paris", "Apple", "apple", "US", "us", "U.S.", "C", "C++", "e-mail", "New_York", "new"]
    wv = KeyedVectors.from_arrays(keys, np.eye(len(keys)))
    wv.tokenizer, wv.phrases = tokenizer, [PhraseTable({"New_York": 1.0})]
    assert wv.tokenize(text) == tokens.split()


def test_one_column_of_a_matrix_or_a_table_is_texts(wv):
    texts = ["the war", "Peace!"]
    frames = pytest.importorskip("pandas").DataFrame, pytest.importorskip("pyarrow").table
    columns = [np.array(texts, kind)[:, None] for kind in (object, str)]
    for column in *columns, *(frame({"text": texts}) for frame in frames):
        np.testing.assert_array_equal(wv.embed(column), wv.embed(texts))


@pytest.mark.parametrize("format", ["text", "binary", "npz", "projector", "fasttext"])
def test_an_export_says_that_it_leaves_phrases_behind(wv, tmp_path, format):
    wv.phrases = [PhraseTable({"new_york": 1.0})]
    with pytest.warns(UserWarning, match="rules that join") as caught:
        save_vectors(wv, tmp_path / "v.tsv", format)
    assert len(caught) == 1
