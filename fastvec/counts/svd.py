"""The truncated singular value decomposition."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from fastvec._support.checks import whole_number
from fastvec._support.machine import blas_threads, require_memory, worker_count
from fastvec._support.threads import Crew
from fastvec.counts.blocks import as_matrix, sparsify
from fastvec.counts.lanczos import leading_vectors
from fastvec.counts.products import Map, Operator, gram
from fastvec.kernels.panels import PANEL

Factors = tuple[np.ndarray, np.ndarray, np.ndarray]

_SMALL_CELLS = 1000 * 1000
_FLOAT32_SPREAD = 120
"""AᵀA squares the ratio of first to last value. Above this ratio, float32 loses the last."""


def truncated_svd(matrix: Any, k: int, *, seed: int = 1, workers: int | None = None) -> Factors:
    """The k largest singular values of a matrix, with their vectors.

    Small matrices are factored exactly, and others by block Lanczos (Golub and Underwood, 1977)
    until each value is well within 1%.

    Args:
        matrix: A dense or sparse matrix of real numbers.
        k: The number of values, at most the shorter side.
        seed: Chooses the iteration's start.
        workers: The number of threads. None means every core. It does not change the result.

    Returns:
        `U, S, Vt`, largest value first, as float32 for float32 and else float64. The largest entry
        of each column of U is positive.
    """
    dtype = np.float32 if getattr(matrix, "dtype", None) == np.float32 else np.float64
    matrix = as_matrix(matrix)
    k = whole_number(f"k, for a matrix of the shape {matrix.shape},", k, 1, min(matrix.shape))
    seed, workers = whole_number("seed", seed, 0), worker_count(workers)
    values = matrix.data if sparse.issparse(matrix) else matrix
    largest = np.abs([float(values.min(initial=0)), float(values.max(initial=0))]).max()
    if not np.isfinite(largest):
        raise ValueError(f"the matrix must be finite, but it holds {largest}")
    # BLAS's own threads would change the rounding, and spin while ours need the cores.
    with blas_threads(1):
        factors = None
        if math.prod(matrix.shape) > _SMALL_CELLS and min(matrix.shape) > 4 * (k + PANEL):
            if not sparse.issparse(matrix) and np.count_nonzero(matrix) < matrix.size / 10:
                matrix = sparsify(matrix, workers)
            factors = _iterate(matrix, largest or 1.0, k, seed, Crew(workers).map)
        u, s, vt = factors or _exact(matrix, k)
    u, s, vt = (np.require(factor, dtype, ["C", "O"]) for factor in (u, s, vt))
    signs = np.where(u.max(axis=0) < -u.min(axis=0), -1, 1).astype(dtype)
    u *= signs
    vt *= signs[:, None]
    return u, s, vt


def _exact(matrix: Any, k: int) -> Factors:
    rows, columns = matrix.shape
    what = f"an SVD with k={k:,} of {rows:,} rows and {columns:,} columns"
    require_memory(64 * rows * columns, what, "ask for fewer dimensions")
    dense = matrix.toarray() if sparse.issparse(matrix) else matrix
    u, s, vt = np.linalg.svd(dense.astype(np.float64), full_matrices=False)
    return u[:, :k], s[:k], vt[:k]


def _iterate(matrix: Any, scale: float, k: int, seed: int, map: Map) -> Factors | None:
    is_wide = matrix.shape[0] < matrix.shape[1]
    # A second try, with wide float64 blocks, is for the rare spectrum that the first gets wrong.
    for dtype, width in (np.float32, PANEL), (np.float64, max(k, PANEL)):
        given = Operator(_scaled(matrix, scale, dtype), map)
        forward, backward = (given.transposed(), given) if is_wide else (given, given.transposed())
        found = leading_vectors(forward, backward, k, width, seed)
        if found is None:
            return None
        values, v = found
        if dtype is np.float64 or (_is_narrow(values) and not _is_crowded(values)):
            break
    image = forward.times(v)
    if _is_narrow(values):
        squares, rotation = np.linalg.eigh(forward.each(lambda run: gram(image[run])))
        s, rotation = np.sqrt(squares[::-1]), rotation[:, ::-1]
        u = forward.combine(image, rotation / s)
    else:
        u, s, turn = np.linalg.svd(image, full_matrices=False)
        rotation = turn.T
    v = backward.combine(v, rotation)
    return (v, s * scale, u.T) if is_wide else (u, s * scale, v.T)


def _scaled(matrix: Any, scale: float, dtype: type) -> Any:
    """Divide by the largest entry, so that no product can overflow."""
    if sparse.issparse(matrix):
        parts = _scaled(matrix.data, scale, dtype), matrix.indices, matrix.indptr
        return sparse.csr_array(parts, matrix.shape)
    return np.divide(matrix, scale, out=np.empty(matrix.shape, dtype), dtype=np.float64)


def _is_narrow(values: np.ndarray) -> bool:
    """Whether the values are close enough in size for float32 to resolve the smallest."""
    return max(1, values[0]) < _FLOAT32_SPREAD * values[-1]


def _is_crowded(values: np.ndarray) -> bool:
    """Whether a value repeats as often as a block is wide, so that more copies may be missing."""
    first, last = values[: 1 - PANEL], values[PANEL - 1 :]
    return bool(((last > 0.995 * first) & (last > 1.002 * values[-1])).any())
