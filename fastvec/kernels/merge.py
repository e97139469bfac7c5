"""Private copies of rows: making them, and merging their changes into the shared table."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import address, load_address, load_addresses
from fastvec.kernels.dots import dot_table
from fastvec.kernels.functions import exp
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import LINE_FLOATS, Layout
from fastvec.kernels.simd import OCTET, fma, load, maximum, minimum, prefetch, size_of, store, zeros
from fastvec.kernels.strips import by_wide_strips
from fastvec.kernels.tile import Rows

DIRECTIONS = 2 * OCTET - 1

NEGLIGIBLE = 0.05
"""A row of whose error all copies together remove less than this share is left undamped."""

_AHEAD = 4


class Damping(NamedTuple):
    """One copy removes 1 - exp(-visits * curvature) of a row's error along each direction."""

    directions: np.ndarray  # intp: the addresses of `DIRECTIONS` unit rows, and of a zero row.
    curvatures: np.ndarray  # float32: along each, largest first, and then along all others.
    copies: int


@kernel
def claim_slots(rows: np.ndarray, slots: np.ndarray, held: np.ndarray, count: int) -> int:
    """Append to `held[:count]` the `rows` that have no slot yet. Returns the new count."""
    for row in rows:
        if slots[np.uint64(row)] < 0:
            slots[np.uint64(row)], held[count] = count, row
            count += 1
    return count


@kernel
def copy_rows(table: Rows, rows: np.ndarray, copies: np.ndarray, size: int, subtract: bool) -> None:
    """Set `copies[k]` to row `rows[k]` of the table, or subtract that row from it."""
    line, single, whole = zeros(LINE_FLOATS, LINE_FLOATS), zeros(1, 1), 4 * (size & -LINE_FLOATS)
    for k in range(len(rows)):
        row, copy = address(table.shared, rows[k] * table.stride), address(copies, k)
        coming = address(table.shared, rows[min(k + _AHEAD, len(rows) - 1)] * table.stride)
        for offset in range(0, whole, size_of(line)):
            prefetch(coming + (offset + 60), line, False)
            values = load(row + offset, line)
            store(copy + offset, load(copy + offset, line) - values if subtract else values)
        for offset in range(whole, 4 * size, 4):
            value = load(row + offset, single)
            store(copy + offset, load(copy + offset, single) - value if subtract else value)


@inline
def _in_series(decay: Any, copies: int) -> Any:
    """What the copies remove of an error one after another, over what they remove side by side."""
    decay = maximum(decay, 1e-4)
    return (1 - exp(0 - minimum(decay * copies, 80))) / ((1 - exp(0 - minimum(decay, 80))) * copies)


@inline
def _add_change(
    row: Any, copy: Any, damping: Damping, along: np.ndarray, count: int, offset: int, strip: Any
) -> None:
    """row += along[-1] * change + Σ along[j] * direction[j], over `count` directions."""
    total = fma(load(copy + offset, strip), along[DIRECTIONS], load(row + offset, strip))
    for j in range(count):
        direction = load(load_address(address(damping.directions, j)) + offset, strip)
        total = fma(along[np.uint64(j)], direction, total)
    store(row + offset, total)
    store(copy + offset, total)


@cache
def merge_kernel(layout: Layout) -> Any:
    """Add `changes[slots[k]]` to row `rows[k]`, damped by `visits[k]`, and leave the new row there.

    Copies that start from the same row all correct the same error, so their plain sum overshoots.
    Each change is scaled to its share of what they would have done one after another.
    `along` is room for two octets.
    """
    size, lanes = layout
    fetched = layout.fetched

    def merge(
        table: Rows,
        rows: np.ndarray,
        slots: np.ndarray,
        changes: np.ndarray,
        visits: np.ndarray,
        damping: Damping,
        along: np.ndarray,
    ) -> None:
        octet = zeros(OCTET, OCTET)
        for k in range(len(rows)):
            soon = minimum(k + _AHEAD, len(rows) - 1)
            prefetch(address(table.shared, rows[soon] * table.stride), zeros(lanes, fetched), True)
            prefetch(address(changes, slots[soon]), zeros(lanes, fetched), True)
            row, change = address(table.shared, rows[k] * table.stride), address(changes, slots[k])
            along[DIRECTIONS], count = 1, 0
            if visits[k] * damping.curvatures[0] * damping.copies > NEGLIGIBLE:
                curvatures = load(address(damping.curvatures, 0), zeros(OCTET, LINE_FLOATS))
                store(address(along, 0), _in_series(curvatures * visits[k], damping.copies))
                elsewhere, count = along[DIRECTIONS], DIRECTIONS
                for j in range(0, DIRECTIONS, OCTET):
                    directions = load_addresses(address(damping.directions, j))
                    parts = dot_table((change,), directions, lanes, size)
                    store(address(along, j), (load(address(along, j), octet) - elsewhere) * parts)
                along[DIRECTIONS] = elsewhere
            by_wide_strips(_add_change, (row, change, damping, along, count), size, lanes)

    return kernel(merge)
