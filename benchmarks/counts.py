"""Counts, PPMI and SVD against SciPy and dense NumPy: `python -m benchmarks.counts CORPUS`."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

from fastvec import Corpus, cooccurrence, ppmi, truncated_svd
from fastvec.corpus.vocabulary import by_frequency, retained
from fastvec.machine import usable_memory
from fastvec.reference import counts as twin

DIMENSIONS = 100
MIN_COUNT = 5
_DENSE_BYTES_PER_CELL = 24
_MOST_DENSE_WORDS = 15_000
_MOST_ROUNDS = 5
_SECONDS_PER_JOB = 8


def load(corpus_path: str) -> Corpus:
    """The corpus without its rare words, most frequent first, so that all sides get equal input."""
    corpus = Corpus.from_file(corpus_path)
    words = by_frequency(retained(corpus.index_to_key, corpus.counts, MIN_COUNT), corpus.counts)
    rows = np.full(len(corpus.counts), -1, np.int32)
    rows[words] = np.arange(len(words))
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


def _race(
    job: str, name: str, baseline: Callable[[], Any], ours: Callable[[], Any], target: float
) -> tuple[dict[str, Any], Any, Any]:
    """Median times of alternating runs, and each side's result."""
    ours()  # Compiles the kernels.
    times: list[list[float]] = [[], []]
    results = [None, None]
    while len(times[0]) < _MOST_ROUNDS and sum(times[0]) < _SECONDS_PER_JOB:
        for side, run in enumerate((baseline, ours)):
            results[side] = None
            start = time.perf_counter()
            results[side] = run()
            times[side].append(time.perf_counter() - start)
    theirs, mine = map(statistics.median, times)
    row = {"job": job, "baseline": name, "baseline_seconds": theirs, "seconds": mine}
    return {**row, "target": target}, *results


def measure(corpus_path: str) -> list[dict[str, Any]]:
    """A vocabulary that fits a dense matrix gets the textbook's window of 2, and others 5."""
    corpus = load(corpus_path)
    size = len(corpus.counts)
    is_small = size <= _MOST_DENSE_WORDS
    window = 2 if is_small else 5
    job = f"counts + PPMI, window {window}"

    def ours() -> Any:
        return ppmi(cooccurrence(corpus, window))

    row, expected, matrix = _race(
        job, "SciPy sparse", lambda: twin.sparse_ppmi(scipy_counts(corpus, window)), ours, 4
    )
    rows = [{**row, "note": f"cells differ by at most {abs(expected - matrix).max():.1g}"}]
    if is_small and _DENSE_BYTES_PER_CELL * size**2 < usable_memory() / 2:
        row, expected, _ = _race(job, "dense NumPy", lambda: dense_ppmi(corpus, window), ours, 50)
        error = np.abs(expected - matrix.toarray()).max()
        rows.append({**row, "note": f"cells differ by at most {error:.1g}"})
    k = min(DIMENSIONS, size - 1)
    start = np.random.default_rng(1).standard_normal(size).astype(np.float32)
    row, expected, found = _race(
        f"SVD, {k} dimensions",
        "SciPy svds",
        lambda: svds(matrix, k, v0=start)[1],
        lambda: truncated_svd(matrix, k)[1],
        4,
    )
    error = np.abs(found / np.sort(expected)[::-1] - 1).max()
    return [*rows, {**row, "note": f"singular values within {error:.3%} (target 1%)"}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    for row in measure(parser.parse_args().corpus):
        print(
            f"{row['job']}: {row['seconds']:.3f} s, {row['baseline']} "
            f"{row['baseline_seconds']:.3f} s, {row['baseline_seconds'] / row['seconds']:.1f}x "
            f"(target {row['target']}x); {row['note']}"
        )


if __name__ == "__main__":
    main()
