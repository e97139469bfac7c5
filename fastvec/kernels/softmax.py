"""Full softmax around its three matrix products.

A batch has one row per prediction. Row `b` is made of the words `members[starts[b]:starts[b + 1]]`.
"""

import math

import numpy as np

from fastvec.kernels.addresses import address
from fastvec.kernels.functions import exp
from fastvec.kernels.jit import kernel
from fastvec.kernels.simd import OCTET, add_to_doubles, load, maximum, store, zeros

COLUMN_MULTIPLE = 4 * OCTET
"""Rows of scores are padded to a multiple of this."""


@kernel
def gather_rows(
    vectors: np.ndarray, members: np.ndarray, starts: np.ndarray, average: bool, out: np.ndarray
) -> None:
    """Each row of `out` becomes the sum or the mean of its members' vectors."""
    for b in range(len(out)):
        share = np.float32(1 / (starts[b + 1] - starts[b]) if average else 1)
        for column in range(out.shape[1]):
            out[b, column] = 0
        for k in range(starts[b], starts[b + 1]):
            row = vectors[members[k]]
            for column in range(out.shape[1]):
                out[b, column] += share * row[column]


@kernel
def spread_steps(
    vectors: np.ndarray,
    locks: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    average: bool,
    steps: np.ndarray,
) -> None:
    """Add each step to its members: whole after a mean and divided after a sum, as gensim does."""
    for b in range(len(steps)):
        share = np.float32(1 if average else 1 / (starts[b + 1] - starts[b]))
        for k in range(starts[b], starts[b + 1]):
            row, scale = vectors[members[k]], share * locks[min(members[k], len(locks) - 1)]
            for column in range(steps.shape[1]):
                row[column] += scale * steps[b, column]


@kernel
def softmax_steps(
    scores: np.ndarray,
    words: int,
    members: np.ndarray,
    starts: np.ndarray,
    rate: float,
    lanes: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Turn scores into steps up the members' log-likelihood; return the loss.

    `lanes` is room for `COLUMN_MULTIPLE` float32, and `sums` for an octet of float64.
    """
    span, octet, loss = zeros(OCTET, COLUMN_MULTIPLE), zeros(OCTET, OCTET), 0.0
    for b in range(len(scores)):
        first, row_bytes = address(scores, b), scores.strides[0]
        for column in range(words, scores.shape[1]):
            scores[b, column] = -np.inf
        highest = load(first, span)
        for offset in range(0, row_bytes, 4 * COLUMN_MULTIPLE):
            highest = maximum(load(first + offset, span), highest)
        store(address(lanes, 0), highest)
        top = lanes[0]
        for lane in range(COLUMN_MULTIPLE):
            top = max(top, lanes[lane])
        for k in range(starts[b], starts[b + 1]):
            loss += np.float64(top) - scores[b, members[k]]
        for lane in range(OCTET):
            sums[lane] = 0
        for offset in range(0, row_bytes, 4 * OCTET):
            # The floor keeps subnormal numbers, which are very slow, out of the products.
            weights = exp(maximum(load(first + offset, octet) - top, -40))
            store(first + offset, weights)
            add_to_doubles(address(sums, 0), weights)
        total, targets = 0.0, starts[b + 1] - starts[b]
        for lane in range(OCTET):
            total += sums[lane]
        loss += targets * math.log(total)
        for offset in range(0, row_bytes, 4 * COLUMN_MULTIPLE):
            store(first + offset, load(first + offset, span) * (-rate * targets / total))
        for k in range(starts[b], starts[b + 1]):
            scores[b, members[k]] += rate
    return loss
