"""Columns, and strings that are numbered by their bytes, give what a dictionary gives."""

import enum
from unittest import mock

import numpy as np
import pandas
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus
from fastvec.corpus import columns, sentences
from fastvec.corpus.any_source import read_any
from fastvec.corpus.pruning import count_words
from fastvec.models.phrases import Phrases

polars = pytest.importorskip("polars")

WORDS = st.sampled_from(["a", "b", "c", "", " ", "a b", "\n", "é", "x" * 300, "x" * 299 + "y"])
STRINGS = WORDS | WORDS | st.sampled_from([None, "\0", "a\0b"])
LISTS = pyarrow.list_(pyarrow.string())
COLUMNS = [
    lambda rows: polars.Series(rows, dtype=polars.List(polars.String)),
    lambda rows: polars.Series([["z"], *rows], dtype=polars.List(polars.Categorical))[1:],
    lambda rows: pyarrow.array([["z"], *rows], LISTS)[1:],
    lambda rows: pyarrow.array(rows, pyarrow.large_list(pyarrow.large_string())),
    lambda rows: pyarrow.array(rows, pyarrow.list_(pyarrow.dictionary("int32", "string"))),
    lambda rows: pyarrow.chunked_array([rows[:1], [], rows[1:]], LISTS),
    lambda rows: pandas.Series(rows, range(len(rows), 0, -1), pandas.ArrowDtype(LISTS)),
]


class Colour(enum.StrEnum):
    RED = "red"


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with (
        mock.patch.multiple(sentences, BATCH_TOKENS=32, _FEWEST_SPELLED=2),
        mock.patch.multiple(columns, _CELLS=2, _MEASURED_ROWS=5),
    ):
        yield


def assert_holds(corpus, rows):
    rows = [[token for token in row or () if token is not None] for row in rows]
    tokens = [token for row in rows for token in row]
    assert list(corpus) == rows
    assert corpus.index_to_key == list(dict.fromkeys(tokens))
    assert corpus.counts.tolist() == list(map(tokens.count, corpus.index_to_key))


@given(st.lists(st.lists(WORDS | STRINGS | st.sampled_from([5, "\ud800", np.str_("a")]))))
def test_strings_keep_their_ids_when_other_tokens_follow(rows):
    rows = [["a", "", "b", "a b", "a"], *rows]
    assert_holds(Corpus.from_sentences(rows), rows)


def test_a_table_that_grows_keeps_words_with_spaces():
    rows = [[f"{n % 700} {n % 7}", "", " " * (n % 700)] for n in range(1400)]
    assert_holds(Corpus.from_sentences(rows), rows)


def test_a_subclass_of_str_is_kept_and_numpys_is_not():
    keys = Corpus.from_sentences([[*"abcde"], [Colour.RED, np.str_("f"), "a"]]).index_to_key
    assert list(map(type, keys[5:])) == [Colour, str]


@pytest.mark.parametrize("column", COLUMNS)
@given(rows=st.lists(st.none() | st.lists(STRINGS, max_size=5), max_size=12))
def test_a_column_of_lists_is_read_as_its_lists(column, rows):
    assert_holds(Corpus.from_sentences(column(rows)), rows)
    ours, expected = (count_words(each, None, 3) for each in (column(rows), rows))
    assert (ours.keys, ours.counts.tolist()) == (expected.keys, expected.counts.tolist())


@pytest.mark.parametrize("rows", [[[1, 2], None, [None, 1]], [["a", "b"], None, [None, "a"]]])
def test_columns_may_hold_integers_and_lists_of_one_length(rows):
    arrow, series = pyarrow.array(rows), polars.Series(rows)
    fixed = pyarrow.array(rows, pyarrow.list_(arrow.type.value_type, 2))
    for column in arrow, fixed, series, series.list.to_array(2):
        assert_holds(Corpus.from_sentences(column), rows)


@pytest.mark.parametrize("column", COLUMNS)
def test_every_way_in_reads_a_column_in_batches(column, monkeypatch):
    rows = [None, ["new", "york"], [], ["in", "new", "york"], ["new", "york"]]
    monkeypatch.delattr(sentences, "_token_batches")
    assert_holds(read_any(column(rows), None, "utf-8", None, 1, False), rows)
    phrases = Phrases(column(rows), min_count=1, threshold=0.1)
    assert list(phrases[column(rows[1:])]) == [["new_york"], [], ["in", "new_york"], ["new_york"]]
    assert list(phrases.find_phrases(column(rows[1:]))) == ["new_york"]


@pytest.mark.parametrize("column", [polars.Series, pyarrow.array, pandas.Series])
def test_a_column_of_strings_is_texts(column):
    texts = column([None, "a b", "", "b\nc", "a"])
    assert_holds(read_any(texts, None, "utf-8", None, 1, False), [[], "ab", [], "bc", "a"])
    with pytest.raises(TypeError, match="each sentence must be a list"):
        Corpus.from_sentences(texts)


@pytest.mark.parametrize("column", [list, *COLUMNS])
def test_phrases_take_a_missing_sentence_for_an_empty_one(column):
    rows = [None, ["new", "york"], [], ["in", "new", "york"]]
    phrases = Phrases(column(rows), min_count=1, threshold=0.1)
    assert list(phrases.find_phrases(column(rows))) == ["new_york"]
    assert list(phrases[column(rows)]) == [[], ["new_york"], [], ["in", "new_york"]]


@pytest.mark.parametrize("column", [list, polars.Series, pyarrow.array, pandas.Series])
def test_phrases_join_one_sentence_of_a_column(column):
    rows = [["new", "york"], None, ["in", "new", "york"]]
    phrases = Phrases(rows, min_count=1, threshold=0.1)
    assert [phrases[column(rows)][at] for at in range(3)] == list(phrases[rows])
    assert phrases[column(rows[2])] == ["in", "new_york"]
