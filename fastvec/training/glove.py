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
    places: np.ndarray  # int32: row and column.
    targets: np.ndarray  # float32: the count's logarithm, and its weight.


class Grid:
    """Block (p, q) holds, shuffled, the cells whose row is p and column q modulo the grid's size.

    That size depends on the matrix alone, so the result does not depend on the threads.
    """

    def __init__(
        self, counts: Any, unit: float, x_max: float, exponent: float, seed: int, threads: int
    ) -> None:
        """`counts` is a CSR matrix of positive multiples of `unit`."""
        self.cells, self._threads = counts.nnz, threads
        size = self.size = max(1, min(_WIDEST_GRID, math.isqrt(counts.nnz // _CELLS_PER_BLOCK)))

        def cut_band(band: int) -> list[Cells]:
            cells = counts[band::size].tocoo()
            order = np.random.default_rng((seed, band)).permutation(cells.nnz)
            columns = (cells.col % size).astype(np.uint8)
            order = order[np.argsort(columns[order], kind="stable")]
            places, targets = (
                np.empty((cells.nnz, 2), np.int32),
                np.empty((cells.nnz, 2), np.float32),
            )
            places[:, 0], places[:, 1] = cells.row[order] * size + band, cells.col[order]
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
