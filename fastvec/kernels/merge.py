"""Private copies of rows: lending them to lanes, and merging what the lanes changed."""

from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import address
from fastvec.kernels.block import Block, input_step, score_one
from fastvec.kernels.functions import exp
from fastvec.kernels.jit import kernel
from fastvec.kernels.layout import LINE_FLOATS, Layout
from fastvec.kernels.simd import OCTET, load, maximum, minimum, prefetch, store, zeros

_AHEAD = 6
NEGLIGIBLE_PULL = 0.05
"""A direction in which all lanes together close less of the error than this is left undamped."""


@kernel
def borrow_rows(
    rows: np.ndarray, held: np.ndarray, shared: np.ndarray, copy: np.ndarray, fresh: np.ndarray
) -> int:
    """Copy the `rows` that are not yet `held`. They are listed in `fresh`; returns how many."""
    line, size = zeros(LINE_FLOATS, 1), 0
    for row in rows:
        fresh[size] = row
        size += 1 - held[np.uint64(row)]
        held[np.uint64(row)] = 1
    for k in range(size):
        row, coming = fresh[k], fresh[min(k + _AHEAD, size - 1)]
        for offset in range(0, shared.strides[0], 4 * LINE_FLOATS):
            prefetch(address(shared, coming) + offset, line, False)
            prefetch(address(copy, coming) + offset, line, True)
            store(address(copy, row) + offset, load(address(shared, row) + offset, line))
    return size


@kernel
def collect_changes(
    shared: np.ndarray,
    copies: np.ndarray,
    held: np.ndarray,
    first: int,
    step: int,
    rows: np.ndarray,
    changes: np.ndarray,
) -> int:
    """Sum the lanes' changes, in order, to every `step`th row from `first`, while `rows` has room.

    Lane `l` has its row `r` at `copies[l * len(shared) + r]`, and gives it back by clearing `held`
    there. Rows that no lane held are left out. Returns the number of the others.
    """
    line, size = zeros(LINE_FLOATS, 1), 0
    for row in range(first, min(first + len(rows) * step, len(shared)), step):
        found = False
        for copy in range(row, len(held), len(shared)):
            coming = min(copy + _AHEAD * step, len(held) - 1)
            if held[coming]:
                for offset in range(0, shared.strides[0], 4 * LINE_FLOATS):
                    prefetch(address(copies, coming) + offset, line, False)
            if held[copy]:
                for offset in range(0, shared.strides[0], 4 * LINE_FLOATS):
                    change = load(address(copies, copy) + offset, line)
                    change = change - load(address(shared, row) + offset, line)
                    at = address(changes, size) + offset
                    store(at, change + load(at, line) if found else change)
                held[copy], found = 0, True
        rows[size] = row
        size += found
    return size


@kernel
def add_changes(matrix: np.ndarray, rows: np.ndarray, changes: np.ndarray) -> None:
    line = zeros(LINE_FLOATS, 1)
    for k in range(len(rows)):
        for offset in range(0, matrix.strides[0], 4 * LINE_FLOATS):
            at = address(matrix, rows[k]) + offset
            store(at, load(at, line) + load(address(changes, k) + offset, line))


@cache
def damping_kernel(layout: Layout) -> Any:
    """Scale each summed change to what the lanes would have done one after another.

    Along direction `j`, one lane closes `1 - exp(-pull)` of a row's error, where the pull is
    `visits[row] * stiffness[j]`. In series they would close `1 - exp(-lanes * pull)` of it.
    `block.outputs[0]` points at the directions, stiffest first. All others share `stiffness[0]`,
    and the directions' own follow it, padded to whole octets.
    """
    lanes_per_register, registers, strips = layout
    strip_bytes = 4 * lanes_per_register * registers
    row_bytes = strips * strip_bytes

    def damp(
        changes: np.ndarray,
        rows: np.ndarray,
        visits: np.ndarray,
        stiffness: np.ndarray,
        directions: int,
        lanes: int,
        block: Block,
    ) -> None:
        strip, octet = zeros(lanes_per_register, registers), zeros(OCTET, 1)
        scales = block.signs[0]
        for k in range(len(rows)):
            at, weight, needed = address(changes, k), visits[rows[k]], 0
            while needed < directions and weight * stiffness[needed + 1] * lanes > NEGLIGIBLE_PULL:
                needed += 1
            for j in range(0, needed + 1, OCTET):
                pull = maximum(load(address(stiffness, j), octet) * weight, 1e-4)
                in_series = 1 - exp(0 - minimum(pull * lanes, 80))
                store(address(scales, j), in_series / ((1 - exp(0 - minimum(pull, 80))) * lanes))
            block.sizes[0] = needed
            score_one(block, 0, 0, at, row_bytes, strip)
            for j in range(needed):
                block.steps[0, j] *= scales[j + 1] - scales[0]
            for offset in range(0, row_bytes, strip_bytes):
                rest = load(at + offset, strip) * scales[0]
                store(at + offset, input_step(block, 0, offset, rest))

    return kernel(damp)
