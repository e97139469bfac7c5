"""The architectures: which input rows predict a centre word.

Each function compiles the one variant that is asked for, with the row size as a constant.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import address, store_address
from fastvec.kernels.block import (
    Block,
    find_steps,
    input_step,
    move_in_turn,
    move_one,
    move_own_outputs,
    move_shared_outputs,
    score_one,
    score_two,
    typical_square,
)
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.outputs import (
    pad_outputs,
    pick_negatives,
    pick_path,
    prefetch_noise,
    prefetch_path,
)
from fastvec.kernels.simd import OCTET, add_scaled, any_above, fma, load, prefetch, store, zeros

NOISE_TILE, TREE_TILE = 7, 6
"""Outputs that skip-gram moves at once. Seven are the usual five negatives and two centres."""


class Text(NamedTuple):
    """Words with their windows, from `draw_windows`. Those in `first:last` are the centres."""

    words: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    first: int
    last: int


class Inputs(NamedTuple):
    vectors: np.ndarray
    locks: np.ndarray  # float32: each row's change is scaled by its lock, or all by a single one.


class Pace(NamedTuple):
    rate: float  # At the first centre.
    decay: float  # From one centre to the next.
    centres: int  # The most centres in a block.
    contexts: int  # The most inputs in a skip-gram block.
    pull: float  # A skip-gram block ends once its steps could move a score by more.
    average: bool  # CBOW takes the mean of the contexts, not their sum.
    with_loss: bool


@inline
def _word(text: Text, at: int) -> int:
    return text.words[np.uint64(at)]


@inline
def _ahead(text: Text, centre: int, distance: int) -> int:
    return _word(text, min(centre + distance, text.last - 1))


@inline
def _lock(inputs: Inputs, word: int) -> float:
    return inputs.locks[np.uint64(min(word, len(inputs.locks) - 1))]


@cache
def skipgram_kernel(layout: Layout, hierarchical: bool) -> Any:
    """Each context word predicts the centre.

    A block is a few neighbouring centres, and up to `pace.contexts` of the words in any of their
    windows. A word in several windows meets the shared noise once, with as many times the weight.
    Where the inputs are alike, their steps add up and would overshoot, so the block ends early.
    It ends after the input that passes the limit, since a choice to leave one out would be biased.
    """
    lanes, registers, strips = layout
    prefetched, row_bytes = layout.prefetched, 4 * lanes * registers * strips
    tile_size = TREE_TILE if hierarchical else NOISE_TILE

    def skipgram(text: Text, inputs: Inputs, loss: Any, pace: Pace, block: Block) -> None:
        strip, row = zeros(lanes, registers), zeros(lanes, prefetched)
        octet, register, tile = zeros(OCTET, 1), zeros(lanes, 1), zeros(lanes, tile_size)
        draw = 0
        for first in range(text.first, text.last, pace.centres):
            centres = min(pace.centres, text.last - first)
            rate = pace.rate - pace.decay * (first - text.first)
            start, stop = first, first
            for centre in range(first, first + centres):
                start = min(start, text.starts[np.uint64(centre)])
                stop = max(stop, text.stops[np.uint64(centre)])
                prefetch(address(inputs.vectors, _ahead(text, centre, 10)), row, True)
                if hierarchical:
                    prefetch_path(loss, _ahead(text, centre, 2), row)
                else:
                    prefetch(address(loss.vectors, _ahead(text, centre, 3)), row, True)
            # A single centre is in no window, so the inputs are counted as if it were not there.
            skipped = first if centres == 1 else stop
            stop -= centres == 1
            while start < stop:
                size = min(pace.contexts, stop - start)
                if hierarchical:
                    pick_path(block, 0, loss, _word(text, first))
                else:
                    for c in range(centres):
                        pick_negatives(block, 0, c, c, loss, _word(text, first + c), draw)
                    draw = draw + 1 if draw + 1 < len(loss.noise) else 0
                    prefetch_noise(loss, draw, row)
                at = before = address(block.inputs, 0)
                for i in range(size):
                    word = _word(text, start + i + (start + i >= skipped))
                    before, at = at, address(inputs.vectors, word)
                    store_address(address(block.rows, i), at)
                    block.locks[np.uint64(i)] = _lock(inputs, word)
                    if i % 2:
                        score_two(block, i - 1, (before, at), row_bytes, strip)
                if size % 2:
                    score_one(block, size - 1, 0, at, row_bytes, strip)
                pulls = octet
                square = typical_square(block, at, row_bytes, strip) if size > 1 else np.float32(0)
                for i in range(size):
                    place = start + i + (start + i >= skipped)
                    for j in range(0, -(-block.sizes[0] // tile_size) * tile_size, OCTET):
                        weights = octet
                        for c in range(1 if hierarchical else centres):
                            own = np.uint64(first + c)
                            inside = (text.starts[own] <= place) & (place < text.stops[own])
                            signs = load(address(block.signs, c) + 4 * j, octet)
                            weights = fma(np.int32(inside & (place != first + c)), signs, weights)
                        pulls = pulls + find_steps(block, i, j, weights, rate, pace.with_loss)
                    if any_above(pulls * square, pace.pull):
                        size = i + 1
                        break
                if size == 1:
                    move_one(block, row_bytes, strip)
                else:
                    pad_outputs(block, tile_size)
                    move_in_turn(block, size, row_bytes, register, tile)
                start += size

    return kernel(skipgram)


@cache
def cbow_kernel(layout: Layout, hierarchical: bool) -> Any:
    """The contexts together predict the centre. A block is a few neighbouring centres."""
    lanes, registers, strips = layout
    prefetched, strip_bytes = layout.prefetched, 4 * lanes * registers
    row_bytes = strips * strip_bytes

    def cbow(text: Text, inputs: Inputs, loss: Any, pace: Pace, block: Block) -> None:
        strip, row = zeros(lanes, registers), zeros(lanes, prefetched)
        octet = zeros(OCTET, 1)
        shared = 0 if hierarchical else loss.noise.shape[1]
        for draw, first in enumerate(range(text.first, text.last, pace.centres)):
            size = min(pace.centres, text.last - first)
            rate = pace.rate - pace.decay * (first - text.first)
            if not hierarchical:
                prefetch_noise(loss, draw + 1, row)
            for i in range(size):
                centre = first + i
                prefetch(address(inputs.vectors, _ahead(text, centre, 12)), row, True)
                if hierarchical:
                    prefetch_path(loss, _ahead(text, centre, 4), row)
                    pick_path(block, i, loss, _word(text, centre))
                else:
                    prefetch(address(loss.vectors, _ahead(text, centre, 4)), row, True)
                    pick_negatives(block, i, i, 0, loss, _word(text, centre), draw)
                # The contexts are counted as if the centre were not there.
                start, stop = text.starts[np.uint64(centre)], text.stops[np.uint64(centre)] - 1
                share = np.float32(1) / np.float32(stop - start if pace.average else 1)
                for offset in range(0, row_bytes, strip_bytes):
                    total = strip
                    for place in range(start, stop):
                        at = address(inputs.vectors, _word(text, place + (place >= centre)))
                        total = fma(share, load(at + offset, strip), total)
                    store(address(block.inputs, i) + offset, total)
            for i in range(size):
                score_one(block, i, i, address(block.inputs, i), row_bytes, strip)
            for i in range(size):
                centre = first + i
                has_context = text.stops[np.uint64(centre)] - text.starts[np.uint64(centre)] > 1
                for j in range(0, block.sizes[np.uint64(i)], OCTET):
                    weights = load(address(block.signs, i) + 4 * j, octet) * np.int32(has_context)
                    find_steps(block, i, j, weights, rate, pace.with_loss)
            for offset in range(0, row_bytes, strip_bytes):
                for i in range(size):
                    centre = first + i
                    start, stop = text.starts[np.uint64(centre)], text.stops[np.uint64(centre)] - 1
                    # As in gensim, each context gets a mean's step whole, and a sum's divided.
                    share = np.float32(1) / np.float32(1 if pace.average else stop - start)
                    step = input_step(block, i, offset, strip)
                    for place in range(start, stop):
                        word = _word(text, place + (place >= centre))
                        at = address(inputs.vectors, word) + offset
                        add_scaled(at, _lock(inputs, word) * share, step)
                move_shared_outputs(block, size, shared, offset, strip)
                for i in range(size):
                    move_own_outputs(block, i, shared, offset, strip)

    return kernel(cbow)
