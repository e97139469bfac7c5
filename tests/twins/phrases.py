"""Counting and joining phrases, for tokens that are not empty and hold no delimiter."""

from collections import Counter

import numpy as np


def runs(ids: np.ndarray, offsets: np.ndarray, is_connector: np.ndarray) -> np.ndarray:
    """The first and last position of each word, any connector words and the next word."""
    words = np.flatnonzero(~is_connector[ids])
    sentence = np.searchsorted(offsets, words, "right")
    return np.stack([words[:-1], words[1:]], axis=1)[sentence[:-1] == sentence[1:]]


def count(
    ids: np.ndarray, offsets: np.ndarray, is_connector: np.ndarray
) -> Counter[tuple[int, ...]]:
    """How often each word and each run occurs, by its ids."""
    words = np.flatnonzero(~is_connector[ids])
    first, last = np.concatenate([runs(ids, offsets, is_connector), np.c_[words, words]]).T
    counts: Counter[tuple[int, ...]] = Counter()
    for length in np.unique(last - first + 1):
        rows = ids[first[last - first + 1 == length, None] + np.arange(length)]
        distinct, times = np.unique(rows, axis=0, return_counts=True)
        counts.update(dict(zip(map(tuple, distinct.tolist()), times.tolist(), strict=True)))
    return counts


def join(
    ids: np.ndarray,
    offsets: np.ndarray,
    is_connector: np.ndarray,
    phrases: dict[tuple[int, ...], int],
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and offsets once each run in `phrases` has become its id there, from the left."""
    joined, keep, free, tokens = ids.copy(), np.ones(len(ids), bool), 0, ids.tolist()
    for first, last in runs(ids, offsets, is_connector).tolist():
        if first >= free and (run := tuple(tokens[first : last + 1])) in phrases:
            joined[first], keep[first + 1 : last + 1], free = phrases[run], False, last + 1
    return joined[keep], np.r_[0, keep.cumsum(dtype=np.int64)][offsets]
