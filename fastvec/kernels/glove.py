"""GloVe's step: weighted least squares on one cell of the co-occurrence matrix, with AdaGrad."""

from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import Address, address
from fastvec.kernels.functions import inverse_root
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.simd import fma, load, prefetch, store, zeros
from fastvec.kernels.tiles import dot

_AHEAD = 3


@inline
def _descend(at: Address, squares_at: Address, values: Any, gradient: Any) -> None:
    squares = load(squares_at, gradient)
    store(at, fma(gradient, inverse_root(squares), values))
    store(squares_at, fma(gradient, gradient, squares))


@cache
def glove_kernel(layout: Layout) -> Any:
    """A row of `words` or `contexts` is a padded vector, and then its sums of squared steps.

    Each row of `cells` is a word and a context; that of `targets` is the value for their dot
    product, and its weight. Returns half the weighted sum of squared errors.
    """
    lanes, registers, strips = layout
    strip_bytes, squares = 4 * lanes * registers, 4 * layout.stride
    row_bytes, register_bytes, prefetched = strips * strip_bytes, 4 * lanes, layout.prefetched

    def glove(
        words: np.ndarray, contexts: np.ndarray, cells: np.ndarray, targets: np.ndarray, rate: float
    ) -> float:
        register, strip, row = zeros(lanes, 1), zeros(lanes, registers), zeros(lanes, prefetched)
        loss = 0.0
        for k in range(len(cells)):
            coming = np.uint64(min(k + _AHEAD, len(cells) - 1))
            for at in address(words, cells[coming, 0]), address(contexts, cells[coming, 1]):
                prefetch(at, row, True)
                prefetch(at + squares, row, True)
            word, context = address(words, cells[k, 0]), address(contexts, cells[k, 1])
            error = targets[k, 0]
            for offset in range(0, row_bytes, strip_bytes):
                error -= dot(word + offset, context + offset, strip)
            weighted = targets[k, 1] * error
            loss += weighted * error
            # The squares are those of the gradient times the rate.
            step = np.float32(rate) * weighted
            for offset in range(0, row_bytes, register_bytes):
                x, y = load(word + offset, register), load(context + offset, register)
                _descend(word + offset, word + squares + offset, x, step * y)
                _descend(context + offset, context + squares + offset, y, step * x)
        return loss / 2

    return kernel(glove)
