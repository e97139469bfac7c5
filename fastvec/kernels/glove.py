"""GloVe's step: weighted least squares on one cell of the co-occurrence matrix, with AdaGrad."""

import math
from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import Address, address, fetch_and_add
from fastvec.kernels.functions import exp, inverse_root, log2
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.phases import DIVERGED_SCORE
from fastvec.kernels.simd import (
    Vector,
    fma,
    folded,
    load,
    maximum,
    minimum,
    prefetch,
    store,
    sum_lanes,
    zeros,
)
from fastvec.kernels.strips import by_strips
from fastvec.kernels.structs import Float32s, Float64, Float64s, Int32s, Int64s, Matrix, Struct

_AHEAD = 3  # Rows are prefetched this many cells ahead.
_LN_2 = math.log(2)

_CellRows = tuple[Address, Address, Address, Address]
"""A word's row and its sums of squares, and then the same for a context."""


class Cells(Struct):
    """Cell k is a word and a context, `places[2k : 2k + 2]`.

    `targets[2k : 2k + 2]` is the value for their dot product plus their biases, and its weight.
    """

    places: Int32s
    targets: Float32s
    log_unit: Float64  # The logarithm of the count that 1 in the matrix stands for.
    log_x_max: Float64  # The logarithm of the count from which a cell weighs 1.
    exponent: Float64


@kernel
def cut_band(
    cells: Cells,
    indptr: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    words: np.ndarray,
    bands: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Write the cells of some `words` of a CSR matrix, grouped by the `bands` of their columns.

    `ends` has two more entries than there are bands. On entry, its first two hold the first cell
    to write, and the rest are zero. On return, band q has the cells `ends[q] : ends[q + 1]`.
    """
    for word in words:
        for cell in range(indptr[word], indptr[word + 1]):
            ends[bands[np.uint32(columns[np.uint64(cell)])] + 2] += 1
    for band in range(2, len(ends)):
        ends[band] += ends[band - 1]
    for word in words:
        for cell in range(indptr[word], indptr[word + 1]):
            column, count = columns[np.uint64(cell)], np.float64(counts[np.uint64(cell)])
            cursor = np.uint64(bands[np.uint32(column)] + 1)
            at, log = 2 * ends[cursor], log2(count) * _LN_2 + cells.log_unit
            ends[cursor] += 1
            log_weight = zeros(4, 1) + cells.exponent * (log - cells.log_x_max)
            cells.places[at], cells.places[at + 1], cells.targets[at] = word, column, log
            store(address(cells.targets, at + 1), exp(maximum(minimum(log_weight, 0), -80)))


class Blocks(Struct):
    """Blocks of cells that share no row, for threads to claim. A row is a vector and its bias."""

    cells: Cells
    words: Matrix
    word_squares: Matrix  # Each value's sum of squared steps.
    contexts: Matrix
    context_squares: Matrix
    rate: float

    claimed: Int64s  # The number of blocks that threads have taken.
    begins: Int64s
    ends: Int64s
    losses: Float64s  # Half of each block's weighted squared error, or -1 at divergence.


@inline
def _rows_of(blocks: Blocks, cell: int) -> _CellRows:
    word, context = blocks.cells.places[2 * cell], blocks.cells.places[2 * cell + 1]
    first = address(blocks.words, word), address(blocks.word_squares, word)
    return (*first, address(blocks.contexts, context), address(blocks.context_squares, context))


@inline
def _dot(rows: _CellRows, offset: int, strip: Vector) -> Vector:
    return folded(load(rows[0] + offset, strip) * load(rows[2] + offset, strip))


@inline
def _descend(at: Address, squares_at: Address, values: Vector, gradient: Vector) -> None:
    squares = load(squares_at, gradient)
    store(at, fma(gradient, inverse_root(squares), values))
    store(squares_at, fma(gradient, gradient, squares))


@inline
def _descend_both(rows: _CellRows, step: float, offset: int, strip: Vector) -> None:
    x, y = load(rows[0] + offset, strip), load(rows[2] + offset, strip)
    _descend(rows[0] + offset, rows[1] + offset, x, step * y)
    _descend(rows[2] + offset, rows[3] + offset, y, step * x)


@inline
def _train_cells(blocks: Blocks, begin: int, end: int, layout: Layout, bias_at: int) -> float:
    single, loss, targets = zeros(4, 1), 0.0, blocks.cells.targets
    for k in range(begin, end):
        for at in _rows_of(blocks, minimum(k + _AHEAD, end - 1)):
            prefetch(at, layout, True)
        rows = _rows_of(blocks, k)
        biases = load(rows[0] + bias_at, single), load(rows[2] + bias_at, single)
        fitted = sum_lanes(by_strips(_dot, (rows,), layout, 2)) + sum_lanes(biases[0] + biases[1])
        error = targets[2 * k] - fitted
        if not abs(error) < DIVERGED_SCORE:
            return -1.0
        weighted = targets[2 * k + 1] * error
        loss += weighted * error
        step = blocks.rate * weighted  # The squares are those of the gradient times the rate.
        by_strips(_descend_both, (rows, step), layout, 9)
        _descend(rows[0] + bias_at, rows[1] + bias_at, biases[0], single + step)
        _descend(rows[2] + bias_at, rows[3] + bias_at, biases[1], single + step)
    return loss / 2


@cache
def glove_kernel(layout: Layout) -> Any:
    """Claim blocks of cells and train them, until none is left."""
    bias_at = 4 * layout.size

    def glove(blocks: Blocks) -> None:
        while True:
            block = fetch_and_add(address(blocks.claimed, 0), 1)
            if block >= len(blocks.begins):
                return
            begin, end = blocks.begins[block], blocks.ends[block]
            blocks.losses[block] = _train_cells(blocks, begin, end, layout, bias_at)

    return kernel(glove)
