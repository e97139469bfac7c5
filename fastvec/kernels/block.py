"""One step of logistic regression between a few input rows and a few output rows.

Every variant of word2vec is made of these. All scores in a block are taken before any row moves.
A row is handled a strip at a time. `strip` is a strip of zeros, whose type carries its size.
"""

from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import Address, address, load_address
from fastvec.kernels.functions import exp, log
from fastvec.kernels.jit import inline
from fastvec.kernels.layout import Layout, aligned_zeros
from fastvec.kernels.simd import (
    OCTET,
    add_scaled,
    add_to_doubles,
    fma,
    load,
    maximum,
    minimum,
    size_of,
    store,
    zeros,
)
from fastvec.kernels.tiles import add_column, dot, dot_tile, exchange, load_column, store_halves

SCORE_LIMIT = 30.0
"""Scores are clipped here, where the sigmoid is within 1e-13 of its limit."""


class Block(NamedTuple):
    """One thread's working space. All but `loss` have a row for each input or each centre."""

    inputs: np.ndarray  # CBOW's input. In skip-gram, the first row is spare room.
    rows: np.ndarray  # The address of skip-gram's input.
    locks: np.ndarray  # And its lock.
    outputs: np.ndarray  # Addresses of output rows. Those past the end are stale but safe to read.
    sizes: np.ndarray  # The number of outputs.
    signs: np.ndarray  # Per output: 1 if the centre raises its score, -1 if it lowers it, or 0.
    steps: np.ndarray  # Per output: the score, and then the rate times the gradient there.
    loss: np.ndarray  # float64: eight partial sums.


def new_block(layout: Layout, rows: int, outputs: int) -> Block:
    inputs, width = layout.zeros(rows), (outputs // OCTET + 3) * OCTET
    addresses = np.full((rows, width), inputs.ctypes.data, np.intp)
    signs, steps = aligned_zeros(rows, width), aligned_zeros(rows, width)
    return Block(
        inputs,
        np.zeros(rows, np.intp),
        np.zeros(rows, np.float32),
        addresses,
        np.zeros(rows, np.intp),
        signs,
        steps,
        np.zeros(OCTET),
    )


@inline
def score_one(block: Block, i: int, own: int, at: Address, row_bytes: int, strip: Any) -> None:
    """Put in `steps[i]` the scores of the row at address `at` with `outputs[own]`."""
    for first in range(0, block.sizes[np.uint64(own)], 6):
        outputs, scores = address(block.outputs, own) + 8 * first, zeros(OCTET, 1)
        for offset in range(0, row_bytes, size_of(strip)):
            scores = scores + dot_tile((at,), outputs, 6, offset, strip)
        store(address(block.steps, i) + 4 * first, scores)


@inline
def score_two(
    block: Block, i: int, rows: tuple[Address, Address], row_bytes: int, strip: Any
) -> None:
    """Put in `steps[i]` and the next row the scores of two rows with `outputs[0]`."""
    for first in range(0, block.sizes[0], 4):
        outputs, scores = address(block.outputs, 0) + 8 * first, zeros(OCTET, 1)
        for offset in range(0, row_bytes, size_of(strip)):
            scores = scores + dot_tile(rows, outputs, 4, offset, strip)
        low, high = address(block.steps, i), address(block.steps, i + 1)
        store_halves(low + 4 * first, high + 4 * first, scores)


@inline
def typical_square(block: Block, at: Address, row_bytes: int, strip: Any) -> np.float32:
    """How far a step of 1 moves a score: the squares of one input and of the last output."""
    output, total = load_address(address(block.outputs[0], block.sizes[0] - 1)), np.float32(0)
    for offset in range(0, row_bytes, size_of(strip)):
        total += dot(at + offset, at + offset, strip) + dot(output + offset, output + offset, strip)
    return total


@inline
def find_steps(block: Block, i: int, first: int, weights: Any, rate: float, with_loss: bool) -> Any:
    """Turn an octet of scores into steps, and return their sizes.

    A weight is a sign times how often the pair occurs.
    """
    at = address(block.steps, i) + 4 * first
    signs = minimum(maximum(weights, -1), 1)
    odds = exp(minimum(maximum(load(at, signs) * signs, -SCORE_LIMIT), SCORE_LIMIT))
    steps = weights * rate / (odds + 1)
    store(at, steps)
    if with_loss:
        add_to_doubles(address(block.loss, 0), weights * signs * log(1 / odds + 1))
    return steps * signs


@inline
def input_step(block: Block, i: int, offset: int, total: Any) -> Any:
    """`total` plus one strip of the change to input `i`. Take it before the outputs move."""
    steps, outputs = block.steps[np.uint64(i)], block.outputs[np.uint64(i)]
    for j in range(block.sizes[np.uint64(i)]):
        row = load(load_address(address(outputs, j)) + offset, total)
        total = fma(steps[np.uint64(j)], row, total)
    return total


@inline
def move_in_turn(block: Block, inputs: int, row_bytes: int, register: Any, tile: Any) -> None:
    """Move each input and the outputs `outputs[0]` together, one input after another.

    A later input so meets outputs that earlier ones have moved, as in word2vec's own loop. That
    draws a word's contexts together, which matters: without it, walks on a graph train worse.
    The outputs go by tiles, whose columns stay in registers while the inputs pass.
    """
    for first in range(0, block.sizes[0], size_of(tile) // size_of(register)):
        outputs = address(block.outputs, 0) + 8 * first
        for offset in range(0, row_bytes, size_of(register)):
            column = load_column(outputs, offset, tile)
            for i in range(inputs):
                at = load_address(address(block.rows, i)) + offset
                x = load(at, register)
                step, column = exchange(address(block.steps, i) + 4 * first, x, column)
                store(at, fma(block.locks[np.uint64(i)], step, x))
            add_column(outputs, offset, column - load_column(outputs, offset, tile))


@inline
def move_one(block: Block, row_bytes: int, strip: Any) -> None:
    """`move_in_turn` for a single input, which is quicker by strips."""
    at = load_address(address(block.rows, 0))
    for offset in range(0, row_bytes, size_of(strip)):
        store(address(block.inputs, 0) + offset, load(at + offset, strip))
        add_scaled(at + offset, block.locks[0], input_step(block, 0, offset, strip))
        move_own_outputs(block, 0, 0, offset, strip)


@inline
def move_shared_outputs(block: Block, inputs: int, shared: int, offset: int, strip: Any) -> None:
    """Move one strip of the first `shared` outputs, which all inputs have in common."""
    for j in range(shared):
        at = load_address(address(block.outputs[0], j)) + offset
        total = load(at, strip)
        for i in range(inputs):
            step = block.steps[np.uint64(i), np.uint64(j)]
            total = fma(step, load(address(block.inputs, i) + offset, strip), total)
        store(at, total)


@inline
def move_own_outputs(block: Block, i: int, shared: int, offset: int, strip: Any) -> None:
    """Move one strip of the rest of the outputs of input `i`."""
    steps, outputs = block.steps[np.uint64(i)], block.outputs[np.uint64(i)]
    values = load(address(block.inputs, i) + offset, strip)
    for j in range(shared, block.sizes[i]):
        add_scaled(load_address(address(outputs, j)) + offset, steps[np.uint64(j)], values)
