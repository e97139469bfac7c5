"""What follows from the word counts: which words survive subsampling, and which are noise."""

import math
from functools import cached_property

import numpy as np

CERTAIN = 2**31
"""Kernels take probabilities as whole numbers out of this."""


class Sampling:
    """Tables made from counts. They are slow to build for many words, so a model keeps them."""

    def __init__(self, counts: np.ndarray, sample: float, ns_exponent: float) -> None:
        self.counts, self._exponent = counts, ns_exponent
        self.keep = keep_probabilities(counts, sample)
        self.kept = self.keep * np.maximum(counts, 1) / np.maximum(counts, 1).sum()
        """How often each word is a centre, per token of the corpus."""
        self.kept_share = float(self.kept.sum())

    @cached_property
    def centres(self) -> np.ndarray:
        """Each word's share of the words that survive."""
        return self.kept / self.kept_share

    @cached_property
    def overlap(self) -> float:
        """The chance that two of the words that survive are the same."""
        return float(np.square(self.centres).sum())

    @cached_property
    def noise(self) -> np.ndarray:
        return noise_probabilities(self.counts, self._exponent)

    @cached_property
    def likeliest_noise(self) -> float:
        return float(self.noise.max())

    @cached_property
    def noise_overlap(self) -> float:
        """The chance that two noise words are the same."""
        return float(np.square(self.noise).sum())

    @cached_property
    def alias(self) -> np.ndarray:
        return alias_table(self.noise)

    @cached_property
    def own_choices(self) -> np.ndarray:
        """The result of `choices` for a corpus whose ids are the model's rows."""
        return self.choices(np.arange(len(self.counts)))

    def choices(self, rows: np.ndarray) -> np.ndarray:
        """Each corpus word's row and its chance to survive subsampling, which is 0 for row -1."""
        choices = np.empty((len(rows), 2), np.uint32)
        choices[:, 0], choices[:, 1] = np.maximum(rows, 0), self.keep[rows] * CERTAIN * (rows >= 0)
        return choices


def keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """Each word's chance to survive subsampling, as in gensim.

    A `sample` of 1 or more is the count above which words are thinned. A word that occurs once or
    twice is never thinned, or a toy corpus would lose nearly all its words.
    """
    if not sample:
        return np.ones(len(counts))
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + math.sqrt(5)) / 2)
    rarity = max(threshold, 1) / np.maximum(counts, 1)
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
