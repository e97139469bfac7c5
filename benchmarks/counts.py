"""Counts, PPMI and SVD against SciPy and dense NumPy."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

from benchmarks.shared import Setup
from benchmarks.timing import RACE_HEADINGS, THREADS, Table, race
from fastvec import Corpus, cooccurrence, ppmi, truncated_svd
from fastvec._support.machine import usable_memory
from fastvec.corpus.vocabulary import frequent_words, rows_of
from fastvec.reference import counts as twin

DIMENSIONS = 100
MIN_COUNT = 5
_DENSE_BYTES_PER_CELL = 24
_MOST_DENSE_WORDS = 15_000


def load(corpus_path: str) -> Corpus:
    """The corpus without its rare words, most frequent first, so that all sides get equal input."""
    corpus = Corpus.from_file(corpus_path)
    words = frequent_words(corpus.index_to_key, corpus.counts, MIN_COUNT)
    rows = rows_of(words, len(corpus.counts))
    ids = rows[corpus.ids]
    offsets = np.r_[0, np.cumsum(ids >= 0)][corpus.offsets]
    keys = [corpus.index_to_key[word] for word in words]
    return Corpus(keys, corpus.counts[words], ids[ids >= 0], offsets)


def scipy_counts(corpus: Corpus, window: int) -> Any:
    """One side from int32 coordinates, plus its transpose."""
    size = len(corpus.counts)
    rows, weights = np.arange(size, dtype=np.int32), np.ones(window, np.int32)
    return twin.count_pairs(corpus.ids, corpus.offsets, rows, size, weights)


def dense_ppmi(corpus: Corpus, window: int) -> np.ndarray:
    """Whole-array NumPy: no Python loop over tokens or cells."""
    size, ids = len(corpus.counts), corpus.ids
    sentence = np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets))
    counts = np.zeros((size, size), np.int32)
    for distance in range(1, window + 1):
        together = sentence[:-distance] == sentence[distance:]
        before, after = ids[:-distance][together], ids[distance:][together]
        np.add.at(counts, (before, after), 1)
        np.add.at(counts, (after, before), 1)
    sums = counts.sum(axis=0).clip(1)
    odds = counts * counts.sum().astype(np.float64) / np.outer(sums, sums)
    return np.maximum(0, np.log2(odds + 1e-8)).astype(np.float32)


def measure(setup: Setup) -> Table:
    """A vocabulary that fits a dense matrix gets the textbook's window of 2, and others 5."""
    corpus = load(setup.corpus)
    size = len(corpus.counts)
    is_small = size <= _MOST_DENSE_WORDS
    window, rounds = (2, 5) if is_small else (5, 2)
    job, k = f"counts + PPMI, window {window}", min(DIMENSIONS, size - 1)

    def ours() -> Any:
        return ppmi(cooccurrence(corpus, window, workers=THREADS), workers=THREADS)

    def cells(expected: Any, found: Any) -> str:
        return f"cells differ by at most {abs(expected - found).max():.1g}"

    def values(expected: np.ndarray, found: np.ndarray) -> str:
        return f"singular values within {np.abs(found / np.sort(expected)[::-1] - 1).max():.2%}"

    matrix, start = ours(), np.random.default_rng(1).standard_normal(size).astype(np.float32)
    truncated_svd(matrix, k)  # Like the line above, this loads the kernels.
    table: Table = [
        RACE_HEADINGS,
        race(
            job,
            "SciPy sparse",
            lambda: twin.sparse_ppmi(scipy_counts(corpus, window)),
            ours,
            2 * rounds,
            cells,
        ),
    ]
    if is_small and _DENSE_BYTES_PER_CELL * size**2 < usable_memory() / 2:
        table.append(race(job, "dense NumPy", lambda: dense_ppmi(corpus, window), ours, 3, cells))
    factorings = (
        lambda: svds(matrix, k, v0=start)[1],
        lambda: truncated_svd(matrix, k, workers=THREADS)[1],
    )
    return [*table, race(f"SVD, {k} dimensions", "SciPy svds", *factorings, rounds, values)]
