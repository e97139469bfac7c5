import itertools
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastvec import Corpus
from fastvec.kernels import draws
from fastvec.kernels.jit import kernel
from fastvec.kernels.structs import Int32s, Struct, UInt32s
from fastvec.reference.word2vec import contexts
from fastvec.settings import WIDEST_WINDOW, SgdSettings
from fastvec.training.examples import Examples
from fastvec.training.sampling import CERTAIN, Sampling, alias_table, noise_probabilities
from tests.problems import bits
from tests.twins import draws as twin

KEYS = st.integers(0, 2**64 - 1)
SENTENCES = st.lists(st.lists(st.integers(0, 5), max_size=40), min_size=1).filter(any)
# Each corpus word's row, and its chance to survive.
CHOICES = np.uint32([[3, 0, 0, 1, 2, 4], CERTAIN * np.array([0.9, 0, 1, 0.5, 0.1, 1])]).T.copy()
KEEP_ALL = np.uint32([[row, CERTAIN] for row in range(6)])


def corpus_of(sentences):
    offsets = np.cumsum([0, *map(len, sentences)])
    return Corpus(list(range(6)), None, np.int32(np.concatenate(sentences)), offsets)


def texts(examples, step, key):
    cuts = itertools.pairwise([*range(0, len(examples), step), len(examples)])
    return [examples.windows(begin, end, key) for begin, end in cuts]


def windows(words, sentences, bounds, documents, centres, reach):
    """Each centre's document, word and contexts."""
    for place, sentence in zip(centres, sentences[centres], strict=True):
        begin, end = bounds[sentence : sentence + 2].tolist()
        around = contexts(words[begin:end].tolist(), int(place) - begin, reach)
        yield documents[sentence], words[place], around


def test_the_random_bits_are_splitmix64s():
    """The published generator's first outputs, from the state 1234567."""
    found = twin.random_bits(1234567, np.arange(1, 3)).tolist()
    assert found == [6457827717110365317, 3203168211198807973]


@given(SENTENCES, st.integers(1, 50) | st.just(WIDEST_WINDOW), st.integers(1, 60), KEYS)
def test_survivors_and_their_contexts_do_not_depend_on_the_cut(sentences, window, step, key):
    corpus, found = corpus_of(sentences), []
    for text in texts(Examples.of(corpus, CHOICES, SgdSettings(window=window)), step, key):
        found += windows(*text[:4], text.centres, window)
        assert ((text.reaches >= 1) & (text.reaches <= window)).all()
    whole = twin.draw_text(corpus.ids, corpus.offsets, CHOICES, key)
    assert found == list(windows(*whole, np.arange(len(whole[0])), window))


def test_a_long_run_of_dropped_words_costs_linear_work(monkeypatch):
    """The kernel's source runs as Python here, so that its draws can be counted."""
    drawn = []

    def survives(text, key, at):
        drawn.append(at)
        return int(text.choices.flat[2 * text.ids[at] + 1] > 0)

    def draw(text, *arguments):
        text.choices = text.choices.ravel()
        counted(text, *arguments)

    plain = dict.fromkeys(["address", "prefetch", "zeros"], lambda *_: None)
    plain |= {"_survives": survives, "minimum": min, "random_bits": lambda *_: 0}
    plain["_first_after"] = lambda offsets, token: offsets.searchsorted(token, "right")
    counted = types.FunctionType(draws.draw_text.__code__, vars(draws) | plain)
    monkeypatch.setattr("fastvec.training.examples.draw_chunk", draw)
    examples = Examples.of(corpus_of([[2, *[1] * 3000, 5]]), CHOICES, SgdSettings())
    found = [text.words.tolist() for text in texts(examples, 30, 0)]
    assert found == [[0, 4], *[[]] * 99, [0, 4]]
    assert len(examples) < len(drawn) < 5 * len(examples)


def test_subsampling_keeps_each_word_at_its_rate():
    counts = np.array([200_000, 50_000, 10_000, 2_000, 100])
    sampling, corpus = Sampling(counts, 1e-2, 0.75), Corpus.from_ids(np.repeat(range(5), counts))
    examples = Examples.of(corpus, sampling.choices(np.arange(5)), SgdSettings())
    kept = np.bincount(examples.windows(0, len(examples), 11).words)
    for found, count, chance in zip(kept, counts, sampling.keep, strict=True):
        assert stats.binomtest(found, count, chance).pvalue > 1e-3


def test_window_sizes_are_uniform_in_a_text_and_at_each_tile():
    """The kernel's are held to these in its own tests."""
    keys = twin.random_bits(0, np.arange(700)).tolist()
    reaches = np.array([twin.window_sizes(key, 700, 1, 7) for key in keys])
    assert all(np.abs(np.bincount(each)[1:] - 100).max() <= 3 for each in reaches)
    assert stats.chisquare(np.bincount(reaches[:, 0])[1:]).pvalue > 1e-3


def test_fixed_windows():
    settings = SgdSettings(window=3, shrink_windows=False)
    (text,) = texts(Examples.of(corpus_of([[0] * 20]), KEEP_ALL, settings), 99, 1)
    assert text.reaches.tolist() == [3] * 20


def test_the_widest_window_with_32_bit_default_integers(narrow_integers):
    examples = Examples.of(corpus_of([[0, 1, 2] * 4]), KEEP_ALL, SgdSettings(window=WIDEST_WINDOW))
    for text in texts(examples, 6, 2**64 - 1):
        assert text.reaches.min() > 12 and len(text.pairs()[0]) == 6 * 11


@given(SENTENCES, st.integers(1, 60), KEYS)
def test_context_pairs_are_each_centres_window(sentences, step, key):
    for text in texts(Examples.of(corpus_of(sentences), CHOICES, SgdSettings()), step, key):
        centres, places = text.pairs()
        for centre, reach in zip(text.centres, text.reaches.tolist(), strict=True):
            ((*_, around),) = windows(*text[:4], [centre], reach)
            assert text.words[places[centres == centre]].tolist() == around


@given(SENTENCES, st.integers(1, 60), KEYS)
def test_a_set_goes_whole_with_one_chunk(sentences, step, key):
    def sets(words, bounds, count):
        return [sorted(words[bounds[k] : bounds[k + 1]]) for k in range(count)]

    corpus, found = corpus_of(sentences), []
    for text in texts(Examples.of(corpus, CHOICES, SgdSettings(window=None)), step, key):
        assert text.centres.tolist() == list(range(len(text.words)))
        found += sets(text.words, text.bounds, len(set(text.sentences[: len(text.words)])))
    words, _, bounds, documents = twin.draw_text(corpus.ids, corpus.offsets, CHOICES, key)
    assert found == sets(words, bounds, len(documents))


def test_every_order_of_a_set_is_equally_likely():
    examples = Examples.of(corpus_of([[0, 1, 2, 3]] * 6000), KEEP_ALL, SgdSettings(window=None))
    orders = np.concatenate([text.words for text in texts(examples, 400, 5)]).reshape(-1, 4)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24 and stats.chisquare(counts).pvalue > 1e-3


@given(SENTENCES, KEYS)
def test_shuffles_match_the_twin(sentences, key):
    corpus = corpus_of(sentences)
    (text,) = texts(Examples.of(corpus, KEEP_ALL, SgdSettings(window=None)), 10**6, key)
    expected = twin.shuffle_sentences(corpus.ids, np.unique(corpus.offsets), bits(bits(key, 0), 0))
    np.testing.assert_array_equal(text.words, expected)


class Drawn(Struct):
    table: UInt32s
    words: Int32s


@kernel
def _draw_noise(drawn, start):
    for n in range(len(drawn.words)):
        drawn.words[n] = draws.noise_word(drawn.table, start + np.uint64(n) * draws.GOLDEN)


def draw_noise(table, start, found):
    _draw_noise(Drawn(table=table, words=found), start)


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5])
def test_noise_matches_the_twin_and_follows_the_powered_counts_closely(exponent):
    counts = 100_000 // np.arange(1, 301)
    table, found = alias_table(noise_probabilities(counts, exponent)), np.empty(500_000, np.int32)
    draw_noise(table, np.uint64(2**63 + 5), found)
    points = np.uint64(2**63 + 5) + np.arange(len(found), dtype=np.uint64) * draws.GOLDEN
    np.testing.assert_array_equal(found, twin.noise_at(table, points))
    expected = counts ** float(exponent) / (counts ** float(exponent)).sum() * len(found)
    # These points are spread evenly. Independent ones would miss a count by its root, on average.
    assert ((np.bincount(found) - expected) ** 2 / expected).mean() < 0.02


def test_noise_reaches_both_ends_of_a_large_table():
    table, found = np.full((3_000_001, 2), CERTAIN, np.uint32), np.empty(1, np.int32)
    for point in 0, 2**64 // 3, 2**63 + 2**32 - 1, 2**64 - 1:
        draw_noise(table, np.uint64(point), found)
        assert found[0] == point * len(table) >> 64
