"""GloVe's epochs: threads take blocks of the matrix that share no row or column."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.glove import glove_kernel
from fastvec.kernels.layout import Layout
from fastvec.machine import thread_map
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Tables

BYTES_PER_CELL = 16
_WIDEST_GRID = 32
_CELLS_PER_BLOCK = 4096
_SHORT_TASK = 1 << 16


class Cells(NamedTuple):
    places: np.ndarray  # int32: the word and the context.
    targets: np.ndarray  # float32: the count's logarithm, and its weight.


class Grid:
    """Block (p, q) holds the cells whose row is in band p and whose column is in band q.

    Each run of `size` words is dealt out to the bands at random, so that they are equally heavy
    and spread evenly over a core's cache. A block goes row by row, in a shuffled order. Nothing
    here depends on the number of threads.
    """

    def __init__(
        self, counts: Any, unit: float, x_max: float, exponent: float, seed: int, threads: int
    ) -> None:
        """`counts` is a CSR matrix of positive multiples of `unit`."""
        self.cells, self._threads = counts.nnz, threads
        size = self.size = max(1, min(_WIDEST_GRID, math.isqrt(counts.nnz // _CELLS_PER_BLOCK)))

        random, count = np.random.default_rng(seed), counts.shape[0]
        hands = np.tile(np.arange(size, dtype=np.uint8), (-(-count // size), 1))
        self.bands = random.permuted(hands, axis=1).ravel()[:count]
        words = random.permutation(count)

        def cut_band(band: int) -> list[Cells]:
            own = words[self.bands[words] == band]
            cells = counts[own]
            columns = self.bands[cells.indices]
            order = np.argsort(columns, kind="stable")
            places, targets = (
                np.empty((cells.nnz, 2), np.int32),
                np.empty((cells.nnz, 2), np.float32),
            )
            places[:, 0] = np.repeat(own, np.diff(cells.indptr))[order]
            places[:, 1] = cells.indices[order]
            logs = np.log(cells.data[order] * unit)
            targets[:, 0] = logs
            targets[:, 1] = np.exp(
                np.minimum(0, exponent * (logs - math.log(x_max))).astype(np.float32)
            )
            cuts = np.cumsum(np.bincount(columns, minlength=size))[:-1]
            return list(map(Cells, np.split(places, cuts), np.split(targets, cuts)))

        self.blocks = list(thread_map(cut_band, range(size), threads))

    def renumber(self, rows: np.ndarray) -> None:
        """Word w has moved to `rows[w]`."""
        for band in self.blocks:
            for block in band:
                block.places[:] = rows[block.places]

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        """Each row of the tables ends in a bias."""
        names = "inputs", "input_squares", "outputs", "output_squares"
        rows = [tables[name].rows for name in names]
        kernel, loss = glove_kernel(Layout.of(tables["inputs"].size - 1)), 0.0

        def train(block: Cells) -> float:
            if (block_loss := kernel(*rows, *block, run.start_alpha)) < 0:
                raise DivergenceError
            return block_loss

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
