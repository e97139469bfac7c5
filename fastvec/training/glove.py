"""GloVe's epochs: threads take blocks of the matrix that share no row or column."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.glove import glove_kernel
from fastvec.kernels.layout import Layout
from fastvec.machine import thread_map
from fastvec.training.schedule import Run, Tally
from fastvec.training.threads import Report

BYTES_PER_CELL = 16
_WIDEST_GRID = 32
_CELLS_PER_BLOCK = 4096
_SHORT_TASK = 1 << 16


class Cells(NamedTuple):
    places: np.ndarray  # int32: those of the word and of the context.
    targets: np.ndarray  # float32: the count's logarithm, and its weight.


class Grid:
    """Block (p, q) holds the cells whose row is in band p and whose column is in band q.

    Words are dealt to the bands in turn, and each band lies together in memory, shuffled: word `w`
    is at `places[w]`. A block goes row by row. Nothing here depends on the number of threads.
    """

    def __init__(
        self, counts: Any, unit: float, x_max: float, exponent: float, seed: int, threads: int
    ) -> None:
        """`counts` is a CSR matrix of positive multiples of `unit`."""
        self.cells, self._threads = counts.nnz, threads
        size = self.size = max(1, min(_WIDEST_GRID, math.isqrt(counts.nnz // _CELLS_PER_BLOCK)))

        shuffled = np.random.default_rng(seed).permutation(counts.shape[0])
        words = shuffled[np.argsort(shuffled % size, kind="stable")]
        self.places = np.argsort(words).astype(np.int32)

        def cut_band(band: int) -> list[Cells]:
            own = words[words % size == band]
            cells = counts[own]
            columns = (cells.indices % size).astype(np.uint8)
            order = np.argsort(columns, kind="stable")
            places, targets = (
                np.empty((cells.nnz, 2), np.int32),
                np.empty((cells.nnz, 2), np.float32),
            )
            places[:, 0] = np.repeat(self.places[own], np.diff(cells.indptr))[order]
            places[:, 1] = self.places[cells.indices[order]]
            logs = np.log(cells.data[order] * unit)
            targets[:, 0] = logs
            targets[:, 1] = np.exp(
                np.minimum(0, exponent * (logs - math.log(x_max))).astype(np.float32)
            )
            cuts = np.cumsum(np.bincount(columns, minlength=size))[:-1]
            return list(map(Cells, np.split(places, cuts), np.split(targets, cuts)))

        self.blocks = list(thread_map(cut_band, range(size), threads))

    def epoch(
        self, layout: Layout, words: np.ndarray, contexts: np.ndarray, run: Run, report: Report
    ) -> Tally:
        kernel, loss = glove_kernel(layout), 0.0

        def train(block: Cells) -> float:
            return kernel(words, contexts, *block, run.start_alpha)

        for shift in np.random.default_rng(run.key()).permutation(self.size):
            diagonal = [band[(p + shift) % self.size] for p, band in enumerate(self.blocks)]
            # Large blocks go a slice at a time, so that Ctrl-C never waits long.
            for at in range(0, max(len(block.places) for block in diagonal), _SHORT_TASK):
                parts = [
                    Cells(*(array[at : at + _SHORT_TASK] for array in block)) for block in diagonal
                ]
                loss += sum(thread_map(train, parts, min(self._threads, self.size)))
                report(sum(len(part.places) for part in parts))
        return Tally(self.cells, self.cells, loss)
