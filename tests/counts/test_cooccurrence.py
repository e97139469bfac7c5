import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus, cooccurrence
from fastvec.counts import cooccurrence as module
from fastvec.counts.cooccurrence import DISTANCE_UNIT, SIDES, WEIGHTINGS, count_pairs, pair_weights
from fastvec.reference import counts as twin


def corpus_of(sentences, size):
    ids = np.array([word for sentence in sentences for word in sentence], np.int32)
    offsets = np.cumsum([0, *map(len, sentences)])
    return Corpus(list(range(size)), np.bincount(ids, minlength=size), ids, offsets)


def assert_same(found, expected):
    expected.sort_indices()
    assert found.shape == expected.shape
    for part in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


@pytest.mark.parametrize("size", [8, 300])
@given(
    sentences=st.lists(st.lists(st.integers(0, 11), max_size=25), max_size=6),
    rows=st.lists(st.integers(-1, 7), min_size=12, max_size=12),
    window=st.integers(1, 30),
    weighting=st.sampled_from(WEIGHTINGS),
    side=st.sampled_from(SIDES),
    workers=st.sampled_from([1, 2, 5]),
    segment=st.sampled_from([1, 3, 7, 1000]),
)
def test_equals_the_twin(size, sentences, rows, window, weighting, side, workers, segment):
    corpus, rows = corpus_of(sentences, 12), np.array(rows, np.int32)
    with mock.patch.multiple(module, _SEGMENT_TOKENS=segment, _BLOCK_PAIRS=20):
        found = count_pairs(corpus, rows, size, window, weighting, side, workers)
    weights = pair_weights(window, weighting)
    assert found.dtype == np.int64
    assert_same(found, twin.count_pairs(corpus.ids, corpus.offsets, rows, size, weights, side))


def test_a_vocabulary_that_spans_every_level_of_bits():
    size = 600_000
    ids = np.random.default_rng(0).integers(0, size, 30_000)
    ids[::3] = size - 1
    corpus = Corpus.from_ids(ids.reshape(-1, 30))
    weights = pair_weights(4, "flat")
    expected = twin.count_pairs(corpus.ids, corpus.offsets, np.arange(size), size, weights)
    assert_same(cooccurrence(corpus, 4), expected)


def test_sides_weights_and_sentence_ends():
    sentences = [["a", "b", "c"], ["c", "a"]]
    right = np.array([[0, 1, 0.5], [0, 0, 1], [1, 0, 0]])
    for side, expected in ("right", right), ("left", right.T), ("both", right + right.T):
        found = cooccurrence(sentences, 2, weighting="distance", side=side)
        assert found.format == "csr"
        np.testing.assert_array_equal(found.toarray(), expected)


def test_an_array_of_ids_keeps_its_numbering():
    assert cooccurrence(np.array([2, 0]), 1).toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


def test_shards_add_up_exactly():
    random = np.random.default_rng(1)
    sentences = [random.integers(0, 20, length) for length in (3, 5, 90, 40)]
    whole, first, second = (
        count_pairs(corpus_of(part, 20), np.arange(20), 20, 50, "distance")
        for part in (sentences, sentences[:2], sentences[2:])
    )
    assert_same(whole, first + second)


def test_a_huge_window_costs_only_the_sentence():
    found = cooccurrence(np.arange(600), 10**15, weighting="distance")
    np.testing.assert_allclose(found.toarray()[0, 1:], 1 / np.arange(1, 600), rtol=2e-6)


def test_counts_that_could_overflow_are_refused():
    corpus = Corpus(["a"], np.array([2**63 // DISTANCE_UNIT]), np.zeros(3), np.array([0, 3]))
    with pytest.raises(ValueError, match="64 bits"):
        cooccurrence(corpus, weighting="distance")


def test_memory_follows_the_cells(monkeypatch):
    monkeypatch.setattr(module, "_SEGMENT_TOKENS", 20_000)
    corpus = Corpus.from_ids(np.random.default_rng(0).integers(0, 30, 1_000_000))
    cooccurrence(np.arange(3))
    tracemalloc.start()
    total = cooccurrence(corpus, 10).sum()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert total == 20 * 1_000_000 - 110
    assert peak < corpus.ids.nbytes / 2


@pytest.mark.parametrize(
    "setting", [{"window": 0}, {"window": 1.5}, {"weighting": "x"}, {"side": "up"}, {"workers": 0}]
)
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        cooccurrence([["a", "b"]], **setting)


@pytest.mark.parametrize("rows", [[0], [0, 2], [0, -2], [0.0, 1.0]])
def test_bad_rows(rows):
    with pytest.raises(ValueError, match="rows must"):
        count_pairs(corpus_of([[0, 1]], 2), np.array(rows), 2, 1)
