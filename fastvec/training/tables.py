"""What training derives from the word counts: who is kept, who is noise, and the tree."""

import math
from typing import NamedTuple

import numpy as np

from fastvec.kernels.huffman import join_lightest, trace_paths

CERTAIN = 2**31
"""Kernels take probabilities as whole numbers out of this."""


def keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """gensim's subsampling. From 1 up, `sample` is the count above which words are thinned."""
    if not sample:
        return np.ones(len(counts))
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + math.sqrt(5)) / 2)
    rarity = threshold / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(rarity) + rarity)


def noise_probabilities(counts: np.ndarray, exponent: float) -> np.ndarray:
    logs = exponent * np.log(np.maximum(counts, 1))
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def alias_table(probabilities: np.ndarray) -> np.ndarray:
    """Walker's table: slot `i` gives word `i` below its threshold, and otherwise its alias.

    Lay the light words' gaps end to end, and the heavy words' surpluses beside them. A gap is
    filled by the heavy word beside its start, whose own gap the next heavy word then fills.
    """
    size = len(probabilities)
    mass = (probabilities * (size * CERTAIN)).astype(np.int64)
    mass[mass.argmax()] += size * CERTAIN - mass.sum()
    light, heavy = np.flatnonzero(mass < CERTAIN), np.flatnonzero(mass >= CERTAIN)
    gaps = np.concatenate([[0], np.cumsum(CERTAIN - mass[light])])
    surpluses = np.cumsum(mass[heavy] - CERTAIN)
    table = np.empty((size, 2), np.uint32)
    table[light, 0] = mass[light]
    table[light, 1] = heavy[np.searchsorted(surpluses, gaps[:-1], "right")]
    table[heavy, 0] = CERTAIN - (gaps[np.searchsorted(gaps, surpluses)] - surpluses)
    table[heavy, 1] = np.roll(heavy, -1)
    return table


def ragged_range(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The ranges from each start to its stop, end to end."""
    sizes = (stops - starts).astype(np.int64)
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


class Paths(NamedTuple):
    """Word `w` is reached by `links[starts[w] : starts[w + 1]]`, each `2 * node + branch`.

    Node 0 is the root. Branch 0 has the probability `sigmoid(score)`.
    """

    starts: np.ndarray
    links: np.ndarray

    def nodes_above(self, words: np.ndarray) -> np.ndarray:
        return self.links[ragged_range(self.starts[words], self.starts[words + 1])] >> 1

    def per_node(self, per_word: np.ndarray) -> np.ndarray:
        """For each node, the sum over the words below it."""
        weights = np.repeat(per_word, np.diff(self.starts))
        return np.bincount(self.links >> 1, weights, len(per_word))


def huffman_paths(counts: np.ndarray) -> Paths:
    size = len(counts)
    order = np.argsort(counts, kind="stable")
    weights, leaf_of = np.zeros(2 * size - 1, np.int64), np.empty(size, np.int64)
    # Words with no count would form a chain as long as their number.
    weights[:size], leaf_of[order] = np.maximum(counts[order], 1), np.arange(size)
    links, depths = np.zeros((2, len(weights)), np.int32)
    join_lightest(weights, links, depths)
    starts = np.concatenate([[0], np.cumsum(depths[leaf_of], dtype=np.int64)])
    paths = Paths(starts, np.empty(starts[-1], np.int32))
    trace_paths(links, leaf_of, *paths)
    return paths
