import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastvec import Corpus, Word2Vec
from fastvec.kernels.draws import draw_noise
from fastvec.reference import draws as twin
from fastvec.training.reading import Reading
from fastvec.training.tables import CERTAIN, alias_table, keep_probabilities, noise_probabilities


def reading_of(corpus, keep, rows=None, **settings):
    rows = np.arange(len(keep)) if rows is None else rows
    return Reading(corpus, rows, keep, Word2Vec(**settings)._settings())


def windows(words, starts, stops, centres):
    return [
        (words[starts[c] : c].tolist(), words[c], words[c + 1 : stops[c]].tolist()) for c in centres
    ]


@given(
    sentences=st.lists(st.lists(st.integers(0, 5), max_size=40), min_size=1).filter(any),
    window=st.integers(1, 50),
    shrink=st.booleans(),
    step=st.integers(1, 60),
    key=st.integers(0, 2**64 - 1),
)
def test_windows_match_the_twin_wherever_the_corpus_is_cut(sentences, window, shrink, step, key):
    corpus = Corpus.from_sentences(sentences)
    rows, keep = (
        np.int32([3, -1, 0, 1, 2, 4])[: len(corpus.counts)],
        np.array([1, 0.5, 0.1, 0.9, 1]),
    )
    reading, found = reading_of(corpus, keep, rows, window=window, shrink_windows=shrink), []
    for begin in range(0, len(reading), step):
        text = reading.text(begin, min(begin + step, len(reading)), key)
        found += windows(*text[:3], range(text.first, text.last))
    chances = np.where(rows >= 0, keep[rows] * CERTAIN, 0).astype(np.int64)
    expected = twin.draw_windows(corpus.ids, corpus.offsets, rows, chances, window, shrink, key)
    assert found == windows(*expected, range(len(expected[0])))


def test_subsampling_keeps_each_word_at_its_rate():
    counts = np.array([200_000, 50_000, 10_000, 2_000, 100])
    share = 1e-2 * counts.sum() / counts
    keep = keep_probabilities(counts, 1e-2)
    np.testing.assert_allclose(keep, np.minimum(1, (np.sqrt(1 / share) + 1) * share))
    corpus = Corpus.from_ids(np.repeat(np.arange(5), counts))
    kept = np.bincount(reading_of(corpus, keep).text(0, counts.sum(), 11).words)
    for found, count, chance in zip(kept, counts, keep, strict=True):
        assert stats.binomtest(found, count, chance).pvalue > 1e-3


def test_window_sizes_are_uniform():
    text = reading_of(Corpus.from_ids(np.zeros(70_000, int)), np.ones(1), window=7).text(
        0, 70_000, 3
    )
    sizes = np.bincount((text.stops - np.arange(70_000) - 1)[:-7])
    assert len(sizes) == 8 and sizes[0] == 0
    assert stats.chisquare(sizes[1:]).pvalue > 1e-3


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5])
def test_noise_matches_the_twin_and_the_powered_counts(exponent):
    counts = 100_000 // np.arange(1, 301)
    table, found = alias_table(noise_probabilities(counts, exponent)), np.empty(500_000, np.int32)
    draw_noise(table, np.uint64(2**63 + 5), found)
    np.testing.assert_array_equal(found, twin.draw_noise(table, 2**63 + 5, len(found)))
    weights = counts.astype(float) ** exponent
    assert stats.chisquare(np.bincount(found), weights / weights.sum() * len(found)).pvalue > 1e-3


@given(st.lists(st.integers(1, 10**12) | st.just(5), min_size=1, max_size=60))
def test_alias_table_holds_exactly_the_probabilities(counts):
    probabilities = noise_probabilities(np.array(counts), 0.75)
    own, aliases = alias_table(probabilities).T.astype(np.int64)
    assert (own <= CERTAIN).all()
    mass = own + np.bincount(aliases, CERTAIN - own, len(counts))
    np.testing.assert_allclose(mass / CERTAIN / len(counts), probabilities, atol=1e-9)
