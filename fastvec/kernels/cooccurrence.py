"""Counting neighbours a matrix row at a time, from an index of where each word occurs."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fastvec.kernels.addresses import address
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import LINE_FLOATS
from fastvec.kernels.simd import prefetch, zeros

BREAK = -1
"""This marker stands between the sentences of a stream, and at both of its ends."""

_AHEAD = 12  # The stream is prefetched this many occurrences ahead.


class Segment(NamedTuple):
    """Row `r` occurs in `stream` at `places[starts[r] : starts[r + 1]]`.

    The tokens before `fresh` repeat the end of the last segment, which counted their own pairs.
    """

    stream: np.ndarray
    places: np.ndarray
    starts: np.ndarray
    fresh: int


class RowSums(NamedTuple):
    """One thread's sums for one row, with three levels of bits that find them in column order."""

    sums: np.ndarray
    touched: np.ndarray
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, size: int) -> "RowSums":
        bits = (np.zeros((size >> shift) + 1, np.int64) for shift in (6, 12, 18))
        return cls(np.zeros(size, np.int64), np.empty(size + 1, np.uint32), *bits)


@kernel
def pack_stream(
    ids: np.ndarray, ends: np.ndarray, rows: np.ndarray, stream: np.ndarray, length: int
) -> int:
    """Append the kept tokens' rows to `stream[:length]`, with a break at each sentence's end."""
    begin = 0
    for sentence in range(len(ends) + 1):
        end = ends[sentence] if sentence < len(ends) else len(ids)
        for token in range(begin, end):
            row = rows[np.uint32(ids[np.uint64(token)])]
            stream[np.uint64(length)] = row
            length += row >= 0
        stream[length] = BREAK
        length += 1
        begin = end
    return length


@kernel
def index_stream(stream: np.ndarray, places: np.ndarray, starts: np.ndarray) -> None:
    """Sort the places by row, breaks first. `starts` comes as zeros, two more than the rows."""
    for row in stream:
        starts[np.uint32(row + 2)] += 1
    for row in range(1, len(starts)):
        starts[row] += starts[row - 1]
    for place in range(len(stream)):
        slot = np.uint32(stream[place] + 1)
        places[np.uint64(starts[slot])] = place
        starts[slot] += 1


@inline
def _add_side(
    stream: np.ndarray,
    place: int,
    step: int,
    nearest: int,
    weights: np.ndarray,
    row_sums: RowSums,
    found: int,
) -> int:
    """Add the neighbours on one side of `place` to the sums, and return the new `found`.

    `found` counts the columns in `row_sums.touched`, or is -1 where that list is not kept.
    """
    sums, touched = row_sums.sums, row_sums.touched
    for distance in range(nearest, len(weights) + 1):
        neighbour = stream[np.uint64(place + step * distance)]
        if neighbour == BREAK:
            break
        column = np.uint32(neighbour)
        old = sums[column]
        sums[column] = old + weights[np.uint64(distance - 1)]
        if found >= 0:
            touched[np.uint64(found)] = column
            found += old == 0
    return found


@inline
def _sweep(sums: np.ndarray, columns: np.ndarray, values: np.ndarray, cells: int) -> int:
    """Do what `_drain` does, by scanning every column. It may write one cell past the row's end."""
    for column in range(len(sums)):
        total, sums[column] = sums[column], 0
        columns[np.uint64(cells)], values[np.uint64(cells)] = column, total
        cells += total != 0
    return cells


@inline
def _drain(
    row_sums: RowSums, found: int, columns: np.ndarray, values: np.ndarray, cells: int
) -> int:
    """Write the row out in column order, and leave the sums empty."""
    sums, touched, low, middle, high = row_sums
    for k in range(found):
        column = np.int64(touched[k])
        low[column >> 6] |= 1 << (column & 63)
        middle[column >> 12] |= 1 << (column >> 6 & 63)
        high[column >> 18] |= 1 << (column >> 12 & 63)
    for h in range(len(high)):
        while high[h]:
            m = np.uint64(h << 6 | trailing_zeros(high[h]))
            high[h] &= high[h] - 1
            while middle[m]:
                at = np.uint64(np.int64(m) << 6 | trailing_zeros(middle[m]))
                middle[m] &= middle[m] - 1
                bits, low[at] = low[at], 0
                while bits:
                    slot = np.uint64(np.int64(at) << 6 | trailing_zeros(bits))
                    bits &= bits - 1
                    columns[np.uint64(cells)], values[np.uint64(cells)] = slot, sums[slot]
                    sums[slot] = 0
                    cells += 1
    return cells


@kernel
def count_rows(
    segment: Segment,
    first: int,
    left: np.ndarray,
    right: np.ndarray,
    row_sums: RowSums,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write CSR rows from row `first` on. `left` and `right` weigh the distances from 1 up."""
    stream, places, starts, fresh = segment
    cells = indptr[0] = 0
    for row in range(len(indptr) - 1):
        begin, end = starts[first + row], starts[first + row + 1]
        is_crowded = 3 * (end - begin) * (len(left) + len(right)) > len(row_sums.sums)
        found = -1 if is_crowded else 0
        for k in range(begin, end):
            soon = address(stream, places[min(k + _AHEAD, len(places) - 1)])
            prefetch(soon + -32, zeros(LINE_FLOATS, 32), False)
            place = np.int64(places[k])
            if place >= fresh:
                found = _add_side(stream, place, -1, 1, left, row_sums, found)
            found = _add_side(stream, place, 1, max(1, fresh - place), right, row_sums, found)
        if is_crowded:
            cells = _sweep(row_sums.sums, columns, values, cells)
        elif found:
            cells = _drain(row_sums, found, columns, values, cells)
        indptr[row + 1] = cells
