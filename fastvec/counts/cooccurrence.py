"""How often each word stands near each other word."""

import math
import threading
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from fastvec._support.checks import one_of, whole_number
from fastvec._support.machine import require_memory, worker_count
from fastvec._support.progress import progress_bar
from fastvec._support.ragged import spans
from fastvec._support.threads import thread_map
from fastvec.corpus import Corpus
from fastvec.counts.blocks import BYTES_PER_CELL, stack, trimmed
from fastvec.kernels.cooccurrence import (
    BREAK,
    RowSums,
    Segment,
    count_rows,
    index_stream,
    pack_stream,
)

WEIGHTINGS = "flat", "distance"
SIDES = "both", "left", "right"
DISTANCE_UNIT = math.lcm(*range(1, 23))
"""The integer that stands for a weight of 1. Distances up to 22 divide it exactly."""

# A corpus is indexed a segment at a time, which bounds both the memory and the longest kernel call.
_SEGMENT_TOKENS = 1 << 23
_SEGMENT_PAIRS = 1 << 27
_BLOCK_PAIRS = 1 << 19


def pair_weights(window: int, weighting: str) -> np.ndarray:
    """The integer that a pair adds at each distance from 1 to `window`."""
    if weighting == "flat":
        return np.ones(window, np.int64)
    distances = np.arange(1, window + 1, dtype=np.int64)
    return np.maximum(1, (DISTANCE_UNIT + distances // 2) // distances)


def count_pairs(
    corpus: Corpus,
    rows: np.ndarray,
    size: int,
    window: int,
    weighting: str = "flat",
    side: str = "both",
    workers: int | None = None,
    progress: bool = False,
) -> sparse.csr_array:
    """Count as `fastvec.cooccurrence` does, into a square int64 matrix of `size` rows.

    `rows` gives each of the corpus's ids a row, or -1 to drop the word before windows are formed.
    The weights are the integers of `pair_weights`, so that the matrices of shards add up exactly.
    """
    window, workers = check_settings(window, weighting, side), worker_count(workers)
    rows = _checked_rows(rows, len(corpus.lazy_keys), size)
    reach = max(1, min(window, corpus.longest_sentence - 1))
    weights = pair_weights(reach, weighting)
    left = weights[: 0 if side == "right" else reach]
    right = weights[: 0 if side == "left" else reach]
    neighbours = len(left) + len(right)
    occurrences = np.bincount(rows + 1, corpus.counts, size + 1)[1:]
    if occurrences.max(initial=0) * float(left.sum() + right.sum()) >= 2**63:
        raise ValueError(f"the counts could pass 64 bits: use a window below {window}")
    if not occurrences.any():
        return sparse.csr_array((size, size), dtype=np.int64)

    step = max(1, min(_SEGMENT_TOKENS, _SEGMENT_PAIRS // reach, corpus.total_words))
    # This estimates the pairs that one segment has in the rows up to each one.
    load = np.r_[0, np.cumsum(occurrences)] * (neighbours * step / corpus.total_words)
    counter = _Counter(spans(load, _BLOCK_PAIRS), size, left, right, workers)
    with progress_bar(corpus.total_words, "counting", "words", progress) as bar:
        segments = _segments(corpus, rows, size, reach, step)
        for _ in range(step, corpus.total_words, step):
            counter.add(next(segments))
            bar.update(step)
        return counter.finish(next(segments))


class _Counter:
    """Adds up the counts of segments. It holds one block of the matrix for each run of rows."""

    def __init__(
        self, runs: list[slice], size: int, left: np.ndarray, right: np.ndarray, workers: int
    ) -> None:
        self._runs, self._size, self._sides, self._workers = runs, size, (left, right), workers
        self._blocks: dict[int, sparse.csr_array] = {}
        self._local = threading.local()

    def add(self, segment: Segment) -> None:
        self._blocks = dict(enumerate(self._count(segment)))
        require_memory(
            2 * self._cells() * BYTES_PER_CELL,  # The blocks and the joined matrix exist together.
            "the co-occurrence matrix",
            "use a smaller window or a higher min_count",
        )

    def finish(self, segment: Segment) -> sparse.csr_array:
        most = self._cells() + self._most_cells(segment, slice(0, self._size))
        return stack(self._count(segment), (self._size, self._size), most, np.int64, self._workers)

    def _cells(self) -> int:
        return sum(block.nnz for block in self._blocks.values())

    def _most_cells(self, segment: Segment, run: slice) -> int:
        pairs = np.diff(segment.starts[run.start : run.stop + 1]) * sum(map(len, self._sides))
        return int(np.minimum(pairs, self._size).sum())

    def _count(self, segment: Segment) -> Iterator[sparse.csr_array]:
        return thread_map(partial(self._block, segment), range(len(self._runs)), self._workers)

    def _block(self, segment: Segment, k: int) -> sparse.csr_array:
        if not hasattr(self._local, "row_sums"):
            self._local.row_sums = RowSums.of(self._size)
        run = self._runs[k]
        room = self._most_cells(segment, run) + 1
        indptr = np.empty(run.stop - run.start + 1, np.int32)
        columns, values = np.empty(room, np.int32), np.empty(room, np.int64)
        count_rows(segment, run.start, *self._sides, self._local.row_sums, indptr, columns, values)
        block = trimmed(indptr, columns, values, self._size)
        return block + self._blocks.pop(k) if k in self._blocks else block


def check_settings(window: int, weighting: str, side: str) -> int:
    """Check the settings of `fastvec.cooccurrence`, and return the window as an integer."""
    one_of("weighting", weighting, WEIGHTINGS)
    one_of("side", side, SIDES)
    return whole_number("window", window, 1)


def _checked_rows(rows: np.ndarray, words: int, size: int) -> np.ndarray:
    if rows.shape != (words,) or rows.dtype.kind not in "iu":
        raise ValueError(f"rows must hold one integer for each of the corpus's {words} words")
    if words and not -1 <= rows.min() <= rows.max() < size:
        raise ValueError(f"rows must be from -1 to {size - 1}")
    return rows.astype(np.int32)


def _segments(
    corpus: Corpus, rows: np.ndarray, size: int, reach: int, step: int
) -> Iterator[Segment]:
    """Index `step` tokens at a time. A sentence that is cut repeats `reach` tokens as context."""
    carried = np.empty(0, np.int32)
    for begin in range(0, corpus.total_words, step):
        ids = corpus.ids[begin : begin + step]
        first, last = np.searchsorted(corpus.offsets, [begin, begin + len(ids)], "right")
        ends = corpus.offsets[first:last] - begin
        fresh = 1 + len(carried)
        stream = np.empty(fresh + len(ids) + len(ends) + 1, np.int32)
        stream[0], stream[1:fresh] = BREAK, carried
        stream = stream[: pack_stream(ids, ends, rows, stream, fresh)]
        places, starts = np.empty(len(stream), np.int32), np.zeros(size + 2, np.int64)
        index_stream(stream, places, starts)
        tail = stream[-reach - 1 : -1]
        carried = tail[np.flatnonzero(tail == BREAK).max(initial=-1) + 1 :]
        yield Segment(stream, places, starts, fresh)
