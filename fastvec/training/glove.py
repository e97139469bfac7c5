"""GloVe's epochs: threads take blocks of the matrix that share no row or column."""

import math

import numpy as np
from scipy import sparse

from fastvec._support.threads import Crew
from fastvec.kernels.glove import Blocks, Cells, cut_band, glove_kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.structs import Room
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Tables

BYTES_PER_CELL = 16
_WIDEST_GRID = 32
_CELLS_PER_BLOCK = 4096
_SHORT_TASK = 1 << 16


class Grid:
    """Block (p, q) holds the cells whose row is in band p and whose column is in band q.

    Every `size` consecutive words are dealt out to the bands at random, so that the bands are
    equally heavy and spread evenly over a core's cache. A block trains row by row, in a shuffled
    order. Nothing here depends on the number of threads.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        unit: float,
        x_max: float,
        exponent: float,
        seed: int,
        threads: int,
    ) -> None:
        """`counts` is a CSR matrix of positive multiples of `unit`."""
        self.cells = counts.nnz
        size = self.size = max(1, min(_WIDEST_GRID, math.isqrt(counts.nnz // _CELLS_PER_BLOCK)))

        random, count = np.random.default_rng(seed), counts.shape[0]
        hands = np.tile(np.arange(size, dtype=np.uint8), (-(-count // size), 1))
        self.bands = random.permuted(hands, axis=1).ravel()[:count]
        words, self._crew = random.permutation(count), Crew(min(threads, size))
        self.places = np.empty((self.cells, 2), np.int32)
        self.targets = np.empty((self.cells, 2), np.float32)
        self._cells = Cells(
            places=self.places,
            targets=self.targets,
            log_unit=math.log(unit),
            log_x_max=math.log(x_max),
            exponent=exponent,
        )
        ends, band_of_word = np.zeros((size, size + 2), np.int64), self.bands[words]
        # `cut_band` takes the first cell of a band in the first two entries of its row.
        ends[1:, :2] = np.bincount(self.bands, np.diff(counts.indptr), size).cumsum()[:-1, None]
        self.ends = ends[:, :-1]
        """Block (p, q) has the cells `ends[p, q] : ends[p, q + 1]`."""

        def cut(band: int) -> None:
            matrix, own = (counts.indptr, counts.indices, counts.data), words[band_of_word == band]
            cut_band(self._cells, *matrix, own, self.bands, ends[band])

        self._crew.map(cut, range(size))

    def renumber(self, rows: np.ndarray) -> None:
        """Follow a reordering of the vocabulary, in which word w has moved to `rows[w]`."""
        for band in np.split(self.places, self.ends[1:, 0]):
            band[:] = rows[band]

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        """Train the blocks one diagonal at a time. The last float of a table's row is its bias."""
        blocks = Blocks(
            cells=self._cells,
            words=tables["inputs"].matrix,
            word_squares=tables["input_squares"].matrix,
            contexts=tables["outputs"].matrix,
            context_squares=tables["output_squares"].matrix,
            rate=run.start_alpha,
            claimed=Room(1),
            **dict.fromkeys(["begins", "ends", "losses"], Room(self.size)),
        )
        claimed, begins, ends, losses = blocks.claimed, blocks.begins, blocks.ends, blocks.losses
        kernel, loss = glove_kernel(Layout.of(tables["inputs"].size - 1)), 0.0
        rows = np.arange(self.size)
        for shift in np.random.default_rng(run.key()).permutation(self.size):
            columns = (rows + shift) % self.size
            firsts, stops = self.ends[rows, columns], self.ends[rows, columns + 1]
            # Large blocks go a slice at a time, so that Ctrl-C never waits long.
            for at in range(0, (stops - firsts).max(), _SHORT_TASK):
                claimed[0], begins[:] = 0, np.minimum(firsts + at, stops)
                ends[:] = np.minimum(begins + _SHORT_TASK, stops)
                self._crew.run(lambda _: kernel(blocks))
                if losses.min() < 0:
                    raise DivergenceError
                loss += float(losses.sum())
                report(int((ends - begins).sum()))
        return Tally(self.cells, self.cells, loss)
