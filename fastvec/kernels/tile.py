"""The tile: four neighbouring examples, which take one step of SGD together.

An example is a hidden vector h, made from input rows, and some targets to predict from it. An
objective turns the targets into output rows y. Each pair of h and y is a logistic regression with
`total` weight, of which `positive` has the label 1.
"""

from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastvec.kernels.addresses import Address, address, choose
from fastvec.kernels.jit import inline
from fastvec.kernels.layout import LINE_FLOATS, aligned_records, record_type, whole_lines
from fastvec.kernels.simd import maximum, minimum

EXAMPLES = 4
"""In a tile. Weights come as a quad: a register with one lane for each example."""

TOP_LEVELS = 4
"""Of a tree, where a tile merges the nodes that its paths share."""

_PLACES = 4096
_USUAL_ROOM = 1024

Tile: TypeAlias = Any
"""A record of `_tile_type`: what to train. One is filled while the one before it trains."""

Work: TypeAlias = Any
"""A record of `_work_type`: one thread's intermediate values."""


class Rows(NamedTuple):
    """A table as kernels take it. Some rows may have a private copy that stands in for them."""

    shared: np.ndarray  # float32, flat: row r starts at r * stride.
    stride: int
    locks: np.ndarray  # float32: a row's step is scaled by its lock. Later rows share the last.
    slots: np.ndarray  # int32: a row's place in `private`, or -1. Later rows share the last.
    private: np.ndarray


@inline
def row_address(rows: Rows, row: int) -> Address:
    slot = rows.slots[np.uint64(minimum(row, len(rows.slots) - 1))]
    shared = address(rows.shared, row * rows.stride)
    return choose(slot < 0, shared, address(rows.private, maximum(slot, 0)))


@inline
def row_lock(rows: Rows, row: int) -> float:
    return rows.locks[np.uint64(minimum(row, len(rows.locks) - 1))]


@inline
def find_place(places: np.ndarray, listed: np.ndarray, count: int, number: int) -> int:
    """Where `number` is in `listed[:count]`. A new one is written at `count`, which is returned.

    `places` is a hash table without probing, so a number is now and then listed twice.
    """
    key = np.uint64(number & _PLACES - 1)
    place = places[key]
    is_listed = (place < count) & (listed[np.uint64(place)] == number)
    place = choose(is_listed, place, count)
    places[key], listed[np.uint64(place)] = place, number
    return place


def new_places() -> np.ndarray:
    return np.zeros(_PLACES, np.int32)


def new_records(size: int, inputs: int, outputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Two tiles and a `Work`, for hidden vectors of `size` and at most so many rows."""
    # Each record type compiles anew, so the room comes in few sizes.
    room = max(_USUAL_ROOM, 1 << (max(inputs, outputs) + 2 * LINE_FLOATS).bit_length())
    work = aligned_records(1, _work_type(size, room))
    work["top_nodes"] = -1
    return aligned_records(2, _tile_type(size, room)), work


@cache
def _tile_type(size: int, room: int) -> np.dtype:
    addresses, quads = (np.intp, room), (np.float32, (room, EXAMPLES))
    return record_type(
        rate=np.float32,
        input_count=np.intp,
        inputs=addresses,
        moved=addresses,  # Where their steps go: to the same rows, but for the frozen ones.
        forward=quads,  # An input row's weight in each hidden vector,
        backward=quads,  # and its share of each one's step.
        output_count=np.intp,
        outputs=addresses,
        # Shared outputs meet every example, so each has a quad of pairs. Otherwise each has one
        # pair, and example i owns the outputs `ends[i]:ends[i + 1]`.
        positive=(np.float32, room * EXAMPLES),
        total=(np.float32, room * EXAMPLES),
        ends=(np.intp, EXAMPLES + 1),
        spare=(np.float32, whole_lines(size)),  # Zeros, in place of a row that takes no part.
    )


@cache
def _work_type(size: int, room: int) -> np.dtype:
    vectors = np.float32, (EXAMPLES, whole_lines(size))
    return record_type(
        hidden=vectors,
        gradients=vectors,
        steps=(np.float32, room * EXAMPLES),  # For each pair: its score, and then its step.
        target_count=np.intp,
        targets=(np.int32, room),
        target_weights=(np.float32, (room, EXAMPLES)),
        draw=np.intp,  # The next noise word.
        places=(np.int32, _PLACES),
        top_nodes=(np.int32, 1 << TOP_LEVELS),
        arrivals=(np.float32, (2 << TOP_LEVELS, EXAMPLES)),
        predictions=(np.float64, EXAMPLES),
        loss=(np.float64, LINE_FLOATS),
    )
