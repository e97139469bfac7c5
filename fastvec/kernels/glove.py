"""GloVe's step: weighted least squares on one cell of the co-occurrence matrix, with AdaGrad."""

from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import Address, address
from fastvec.kernels.functions import inverse_root
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.phases import DIVERGED_SCORE
from fastvec.kernels.simd import fma, load, prefetch, store, sum_lanes, zeros
from fastvec.kernels.strips import by_narrow_strips, by_wide_strips
from fastvec.kernels.tile import Rows

_AHEAD = 3


@inline
def _row(table: Rows, row: int) -> Address:
    return address(table.shared, row * table.stride)


@inline
def _dot(rows: Any, offset: int, strip: Any) -> float:
    return sum_lanes(load(rows[0] + offset, strip) * load(rows[2] + offset, strip))


@inline
def _descend(at: Address, squares_at: Address, values: Any, gradient: Any) -> None:
    squares = load(squares_at, gradient)
    store(at, fma(gradient, inverse_root(squares), values))
    store(squares_at, fma(gradient, gradient, squares))


@inline
def _descend_both(rows: Any, step: float, offset: int, strip: Any) -> None:
    x, y = load(rows[0] + offset, strip), load(rows[2] + offset, strip)
    _descend(rows[0] + offset, rows[1] + offset, x, step * y)
    _descend(rows[2] + offset, rows[3] + offset, y, step * x)


@cache
def glove_kernel(layout: Layout) -> Any:
    """A row of `words` or `contexts` is a vector and its bias. Each has its sums of squared steps.

    Each row of `cells` is a word and a context; that of `targets` is the value for their dot
    product plus their biases, and its weight. Returns half the weighted sum of squared errors, or
    -1 if it stopped at divergence.
    """
    size, lanes = layout
    bias_at, fetched = 4 * size, layout.fetched

    def glove(
        words: Rows,
        word_squares: Rows,
        contexts: Rows,
        context_squares: Rows,
        cells: np.ndarray,
        targets: np.ndarray,
        rate: float,
    ) -> float:
        def rows_of(k: int) -> Any:
            word, context = cells[np.uint64(k), 0], cells[np.uint64(k), 1]
            first = _row(words, word), _row(word_squares, word)
            return (*first, _row(contexts, context), _row(context_squares, context))

        single, loss = zeros(4, 1), 0.0
        for k in range(len(cells)):
            for at in rows_of(min(k + _AHEAD, len(cells) - 1)):
                prefetch(at, zeros(lanes, fetched), True)
            rows = rows_of(k)
            biases = load(rows[0] + bias_at, single), load(rows[2] + bias_at, single)
            fitted = by_wide_strips(_dot, (rows,), size, lanes) + sum_lanes(biases[0] + biases[1])
            error = targets[k, 0] - fitted
            if not abs(error) < DIVERGED_SCORE:
                return -1.0
            weighted = targets[k, 1] * error
            loss += weighted * error
            # The squares are those of the gradient times the rate.
            step = np.float32(rate) * weighted
            by_narrow_strips(_descend_both, (rows, step), size, lanes)
            _descend(rows[0] + bias_at, rows[1] + bias_at, biases[0], single + step)
            _descend(rows[2] + bias_at, rows[3] + bias_at, biases[1], single + step)
        return loss / 2

    return kernel(glove)
