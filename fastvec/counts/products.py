"""Matrix products on threads, in pieces that do not depend on how many threads there are."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fastvec._support.ragged import spans
from fastvec.kernels.layout import aligned_zeros
from fastvec.kernels.panels import PANEL, add_combination, add_overlaps, multiply_rows, scatter_rows

Map = Callable[[Callable[[slice], Any], Sequence[slice]], list[Any]]

_PIECE_CELLS = 1 << 19
_CELLS_PER_ROW = 128  # The dense work for one row costs as much as this many cells.


class Operator:
    """A CSR matrix or an array of floats, cut into runs of rows for threads.

    `map` calls a function with each run, and returns the results in order.
    """

    def __init__(self, matrix: Any, map: Map) -> None:
        self.shape, self.dtype = matrix.shape, matrix.dtype
        self._matrix, self._map = matrix, map
        rows = np.arange(matrix.shape[0] + 1, dtype=np.int64)
        is_sparse = sparse.issparse(matrix)
        cost = _CELLS_PER_ROW * rows + (matrix.indptr if is_sparse else rows * matrix.shape[1])
        pieces = 2 * -(-cost[-1] // (2 * _PIECE_CELLS))  # Two threads share an even number evenly.
        self._runs = spans(cost, cost[-1] / pieces)
        self._has_kernel = is_sparse and matrix.dtype == np.float32
        if self._has_kernel:
            self._indptr = matrix.indptr.astype(np.int64)
            self._columns = np.require(matrix.indices, np.int32, ["C", "W"])

    def transposed(self) -> "Operator":
        matrix = self._matrix
        if not self._has_kernel:
            return Operator(matrix.T.tocsr() if sparse.issparse(matrix) else matrix.T, self._map)
        # SciPy's transpose is one call, which Ctrl-C would have to wait for.
        indptr, step = np.zeros(self.shape[1] + 1, np.int64), max(_PIECE_CELLS, self.shape[1])
        for first in range(0, matrix.nnz, step):
            indptr[1:] += np.bincount(self._columns[first : first + step], minlength=self.shape[1])
        indptr = indptr.cumsum(dtype=matrix.indptr.dtype)
        cursors, cells = indptr.astype(np.int64), (self._columns, matrix.data)
        columns, values = map(np.empty_like, cells)
        for run in self._runs:
            ends = self._indptr[run.start : run.stop + 1]
            scatter_rows(ends, *cells, run.start, cursors, columns, values)
        return Operator(sparse.csr_array((values, columns, indptr), self.shape[::-1]), self._map)

    def each(self, work: Callable[[slice], Any]) -> Any:
        """Call `work` with every run of rows, and add up its results in order."""
        return sum(part for part in self._map(work, self._runs) if part is not None)

    def empty(self, width: int) -> np.ndarray:
        """Allocate a product of `width` columns. Each row of a panel fills one cache line."""
        if self._has_kernel and width == PANEL:
            return aligned_zeros(self.shape[0], width)
        return np.empty((self.shape[0], width), self.dtype)

    def multiply(self, run: slice, dense: np.ndarray, out: np.ndarray) -> None:
        """Compute `out = matrix[run] @ dense`. Both arrays must be in C order."""
        if self._has_kernel and dense.shape[1] == PANEL:
            indptr = self._indptr[run.start : run.stop + 1]
            multiply_rows(indptr, self._columns, self._matrix.data, dense, out)
        else:
            out[:] = self._matrix[run] @ dense

    def combine(self, tall: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Compute `tall @ factors` on this matrix's threads. `tall` has as many rows as it."""
        factors, out = np.ascontiguousarray(factors, self.dtype), self.empty(factors.shape[1])

        def multiply(run: slice) -> None:
            np.matmul(tall[run], factors, out=out[run])

        self.each(multiply)
        return out

    def times(self, dense: np.ndarray) -> np.ndarray:
        """Compute `matrix @ dense`, a few columns at a time."""
        out = np.empty((self.shape[0], dense.shape[1]), self.dtype)
        if self._has_kernel:
            panel = aligned_zeros(len(dense), PANEL)
        else:
            panel = np.zeros((len(dense), min(dense.shape[1], 4 * PANEL)), self.dtype)
        product = self.empty(width := panel.shape[1])

        def fill(columns: np.ndarray, run: slice) -> None:
            self.multiply(run, panel, product[run])
            columns[run] = product[run, : columns.shape[1]]

        for first in range(0, dense.shape[1], width):
            used = min(width, dense.shape[1] - first)
            panel[:, :used] = dense[:, first : first + used]
            self.each(partial(fill, out[:, first : first + used]))
        return out


def _are_panels(blocks: np.ndarray) -> bool:
    return blocks.dtype == np.float32 and blocks.shape[2] == PANEL and len(blocks) > 0


def overlaps(blocks: np.ndarray, run: slice, rows: np.ndarray) -> np.ndarray:
    """Compute `hstack(blocks)[run].T @ rows`. `rows` is in C order, and as wide as a block."""
    if not _are_panels(blocks):
        return (blocks[:, run].transpose(0, 2, 1) @ rows).reshape(-1, rows.shape[1])
    out = np.zeros((len(blocks) * PANEL, PANEL), np.float32)
    add_overlaps(blocks.reshape(len(blocks), -1), run.start, rows, out)
    return out


def accumulate(blocks: np.ndarray, run: slice, factors: np.ndarray, out: np.ndarray) -> None:
    """Compute `out += hstack(blocks)[run] @ factors`. `out` is in C order, and one block wide."""
    factors = np.ascontiguousarray(factors, blocks.dtype)
    if _are_panels(blocks):
        add_combination(blocks.reshape(len(blocks), -1), run.start, factors, out)
    else:
        for k, block in enumerate(blocks):
            out += block[run] @ factors[k * block.shape[1] : (k + 1) * block.shape[1]]


def gram(rows: np.ndarray) -> np.ndarray:
    """Compute `rows.T @ rows` in float64."""
    exact = rows.astype(np.float64, copy=False)
    return exact.T @ exact
