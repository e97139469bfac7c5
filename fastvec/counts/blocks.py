"""CSR matrices as blocks of rows, so that threads can work on one block each."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fastvec._support.machine import require_memory
from fastvec._support.threads import thread_map

_DENSE_CELLS = 1 << 20
BYTES_PER_CELL = 12


def trimmed(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
) -> sparse.csr_array:
    """Wrap CSR buffers as a matrix, and free their spare ends. A row's columns must ascend."""
    columns.resize(indptr[-1], refcheck=False)
    values.resize(indptr[-1], refcheck=False)
    matrix = sparse.csr_array((values, columns, indptr), (len(indptr) - 1, width))
    matrix.has_canonical_format = True
    return matrix


def stack(
    blocks: Iterable[sparse.csr_array],
    shape: tuple[int, int],
    most_cells: int,
    dtype: type,
    workers: int,
) -> sparse.csr_array:
    """Join blocks of rows from top to bottom, as they come.

    `most_cells` bounds the stored cells. Room that no cell fills is never touched, so a loose bound
    costs no memory.
    """
    indptr = np.zeros(shape[0] + 1, np.int32 if most_cells < 2**31 else np.int64)
    columns = np.empty(most_cells, indptr.dtype)
    values: np.ndarray = np.empty(most_cells, dtype)

    def with_places() -> Iterator[tuple[sparse.csr_array, slice]]:
        row = 0
        for block in blocks:
            cells = slice(indptr[row], indptr[row] + block.nnz)
            indptr[row : row + len(block.indptr)] = block.indptr.astype(np.int64) + cells.start
            row += block.shape[0]
            yield block, cells

    def copy(placed: tuple[sparse.csr_array, slice]) -> None:
        block, cells = placed
        columns[cells], values[cells] = block.indices, block.data

    for _ in thread_map(copy, with_places(), workers):
        pass
    return trimmed(indptr, columns, values, shape[1])


def as_matrix(matrix: Any) -> Any:
    """Check a user's matrix. Return a 2-D array, or a valid CSR matrix with no cell twice."""
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"the matrix must have rows and columns, not the shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"the matrix must hold real numbers, not {matrix.dtype}")
    if not sparse.issparse(matrix):
        return matrix
    if matrix.format == "coo" and not matrix.has_canonical_format:
        matrix = matrix.astype(np.float64)  # Repeated cells could overflow a narrow type.
    if matrix.format == "csc":
        matrix.check_format()
    matrix = sparse.csr_array(matrix)
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.astype(np.float64)
        matrix.sum_duplicates()
    return matrix


def sparsify(matrix: np.ndarray, workers: int) -> sparse.csr_array:
    """Convert an array to a float64 CSR matrix, several times faster than SciPy does."""
    height, width = matrix.shape
    step = -(-_DENSE_CELLS // width)

    def gather(first: int) -> sparse.csr_array:
        rows = matrix[first : first + step]
        flat = rows.ravel()
        cells = np.flatnonzero(flat != 0)
        indptr = np.searchsorted(cells, np.arange(len(rows) + 1) * width).astype(np.int32)
        parts = flat[cells].astype(np.float64), (cells % width).astype(np.int32), indptr
        return sparse.csr_array(parts, rows.shape)

    filled = int(np.count_nonzero(matrix))
    require_memory(matrix.nbytes + filled * BYTES_PER_CELL, "this matrix", "use fewer words")
    blocks = thread_map(gather, range(0, height, step), workers)
    return stack(blocks, (height, width), filled, np.float64, workers)
