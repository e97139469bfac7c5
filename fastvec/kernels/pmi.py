"""Pointwise mutual information on a block of CSR rows."""

import numpy as np

from fastvec.kernels.functions import log2
from fastvec.kernels.jit import kernel


@kernel
def add_margins(
    indptr: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    row_sums: np.ndarray,
    column_sums: np.ndarray,
) -> None:
    for row in range(len(row_sums)):
        total = 0.0
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += counts[cell]
            column_sums[np.uint32(columns[cell])] += counts[cell]
        row_sums[row] = total


@kernel
def score_rows(
    indptr: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    row_sums: np.ndarray,
    rarities: np.ndarray,
    eps: float,
    shift: float,
    floor: float,
    ends: np.ndarray,
    new_columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write log2 of each cell's odds where they exceed `floor`, and each row's end to `ends`.

    `rarities` is one over each context's probability. `counts` is overwritten.
    """
    kept = 0
    for row in range(len(row_sums)):
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            count, column = counts[cell], columns[cell]
            odds = (count / row_sums[row] * rarities[np.uint32(column)] + eps) / shift
            counts[np.uint64(kept)], new_columns[np.uint64(kept)] = odds, column
            kept += (count > 0) & (odds > floor)
        ends[row] = kept
    for cell in range(kept):
        scores[cell] = log2(counts[cell])
