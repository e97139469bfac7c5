"""Products with panels: tall float32 matrices whose rows are one cache line each."""

import numpy as np

from fastvec.kernels.addresses import address
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import LINE_FLOATS
from fastvec.kernels.simd import fma, load, store, zeros

PANEL = LINE_FLOATS
_LANES = 8
_BLOCK_ROWS = 128


@kernel
def multiply_rows(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, panel: np.ndarray, out: np.ndarray
) -> None:
    """`out = matrix @ panel` for the CSR rows that `indptr` spans, in float32."""
    zero = zeros(_LANES, PANEL)
    for row in range(len(out)):
        cell, end = indptr[row], indptr[row + 1]
        even = odd = zero  # Two sums hide the latency of a multiply-add.
        while cell + 1 < end:
            one, two = np.uint64(cell), np.uint64(cell + 1)
            even = fma(load(address(panel, columns[one]), zero), values[one], even)
            odd = fma(load(address(panel, columns[two]), zero), values[two], odd)
            cell += 2
        if cell < end:
            even = fma(load(address(panel, columns[cell]), zero), values[cell], even)
        store(address(out, row), even + odd)


@kernel
def scatter_rows(
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    first: int,
    cursors: np.ndarray,
    new_columns: np.ndarray,
    new_values: np.ndarray,
) -> None:
    """Move CSR rows from row `first` on into the transpose, whose rows fill from `cursors`."""
    for row in range(len(indptr) - 1):
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = np.uint32(columns[cell])
            slot = np.uint64(cursors[column])
            new_columns[slot], new_values[slot] = first + row, values[cell]
            cursors[column] += 1


@inline
def _add_four(
    out: np.ndarray,
    row: int,
    factors: np.ndarray,
    at: int,
    across: int,
    down: int,
    rows: np.ndarray,
) -> None:
    """`out[row + i] += factors[at + i * across + j * down] * rows[j]`, for i below 4 and all j."""
    like = zeros(_LANES, PANEL)
    a, b = load(address(out, row), like), load(address(out, row + 1), like)
    c, d = load(address(out, row + 2), like), load(address(out, row + 3), like)
    for j in range(len(rows)):
        term, first = load(address(rows, j), like), at + j * down
        a = fma(term, factors[np.uint64(first)], a)
        b = fma(term, factors[np.uint64(first + across)], b)
        c = fma(term, factors[np.uint64(first + 2 * across)], c)
        d = fma(term, factors[np.uint64(first + 3 * across)], d)
    store(address(out, row), a)
    store(address(out, row + 1), b)
    store(address(out, row + 2), c)
    store(address(out, row + 3), d)


@kernel
def add_overlaps(panels: np.ndarray, first: int, rows: np.ndarray, out: np.ndarray) -> None:
    """`out += basis[first : first + len(rows)].T @ rows`.

    The basis is `panels` side by side, each of them flattened.
    """
    for k in range(len(panels)):
        for block in range(0, len(rows), _BLOCK_ROWS):
            some, at = rows[block : block + _BLOCK_ROWS], (first + block) * PANEL
            for column in range(0, PANEL, 4):
                _add_four(out, k * PANEL + column, panels[k], at + column, 1, PANEL, some)


@kernel
def add_combination(panels: np.ndarray, first: int, factors: np.ndarray, out: np.ndarray) -> None:
    """`out += basis[first : first + len(out)] @ factors`, for a basis as in `add_overlaps`."""
    whole = len(out) & -4
    for k in range(len(panels)):
        panel, some = panels[k], factors[k * PANEL : (k + 1) * PANEL]
        for row in range(0, whole, 4):
            _add_four(out, row, panel, (first + row) * PANEL, PANEL, 1, some)
        for row in range(whole, len(out)):
            total = load(address(out, row), zeros(_LANES, PANEL))
            for j in range(PANEL):
                total = fma(load(address(some, j), total), panel[(first + row) * PANEL + j], total)
            store(address(out, row), total)
