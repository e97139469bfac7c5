"""The loops of a search: cosines in one pass over the rows, and each query's best so far.

`vectors/plain_search.py` is their NumPy twin, with the same four functions.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastvec.kernels.addresses import ADDRESS, Address, address, unlikely
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import converts_halves
from fastvec.kernels.simd import (
    Floats,
    emit_registers,
    emit_shuffle,
    fma,
    lane,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    sum_lanes,
    zeros,
)

ROW_TYPES = (np.float32, np.float16) if converts_halves() else (np.float32,)

_LANES = 8  # A scan waits for memory, so wider registers gain nothing.
_COMPARED = 32  # This many scores are compared with their floors at once.
# Outside this range, float32 may have lost a row's squares, so the row is summed again in float64.
_LEAST_SQUARES, _MOST_SQUARES = 1e-30, 1e30


@intrinsic
def _load_halves(_: Any, at: Any, like: Any) -> Any:
    """One register, from as many float16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = ir.VectorType(ir.HalfType(), like.lanes)
        stored = builder.load(builder.bitcast(args[0], halves.as_pointer()), align=1)
        return cgutils.pack_array(builder, [builder.fpext(stored, like.register)])

    return like(ADDRESS, like), emit


@intrinsic
def _four_sums(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each of four registers of eight lanes, side by side."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def added(x: Any, y: Any, left: list[int], right: list[int]) -> Any:
            return builder.fadd(*(emit_shuffle(builder, x, y, each) for each in (left, right)))

        w, x, y, z = (builder.extract_value(each, 0) for each in args)
        # These shuffles are cheaper than x86's horizontal add, which LLVM would make of others.
        singles = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]
        pairs = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
        halves = added(added(w, x, *singles), added(y, z, *singles), *pairs)
        return cgutils.pack_array(builder, [added(halves, halves, [0, 1, 2, 3], [4, 5, 6, 7])])

    return Floats(4, 4)(a, b, c, d), emit


@intrinsic
def _root(_: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(x.register, [x.register])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{x.lanes}f32")
        roots = builder.call(root, [builder.extract_value(args[0], 0)])
        return cgutils.pack_array(builder, [roots])

    return x(x), emit


@intrinsic
def _reaching(_: Any, scores: Any, floors: Any) -> Any:
    """An integer in which bit k is set if score k is at least its floor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits, limits = cgutils.intp_t(0), emit_registers(context, builder, args[1], floors, scores)
        for k, register in enumerate(cgutils.unpack_tuple(builder, args[0])):
            flags = builder.fcmp_ordered(">=", register, limits[k])
            wide = builder.zext(builder.bitcast(flags, ir.IntType(scores.lanes)), bits.type)
            bits = builder.or_(bits, builder.shl(wide, bits.type(k * scores.lanes)))
        return bits

    return types.intp(scores, floors), emit


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@inline
def _read(row: Address, column: int, like: Any, is_half: bool) -> Any:
    return _load_halves(row + 2 * column, like) if is_half else load(row + 4 * column, like)


@inline
def _wide(row: Address, column: int, is_half: bool) -> float:
    return np.float64(lane(_read(row, column, zeros(1, 1), is_half), 0))


@inline
def _wide_length(row: Address, size: int, is_half: bool) -> float:
    """A row's length, summed in float64. A zero row gets 1, so that it stays zero when divided."""
    squares = 0.0
    for column in range(size):
        squares += _wide(row, column, is_half) * _wide(row, column, is_half)
    return np.sqrt(squares) if squares != 0 else 1.0


@inline
def _tail_mask(size: int) -> Any:
    """A row's last register overlaps the one before. This is 0 in the lanes that they share."""
    return minimum(maximum(lane_numbers(zeros(_LANES, _LANES)) + (1 - -size % _LANES), 0), 1)


@inline
def _wide_cosine(row: Address, direction: np.ndarray, is_half: bool) -> float:
    dot = 0.0
    for column in range(len(direction)):
        dot += _wide(row, column, is_half) * direction[column]
    return dot / _wide_length(row, len(direction), is_half)


@inline
def _sums(a: Address, gaps: tuple[int, int, int], at: Address, size: int, is_half: bool) -> Any:
    """Four rows' dot products with the query `at`, and their squared lengths.

    The first row is at `a`, and the others are `gaps` bytes after it.
    """
    like, last = zeros(_LANES, _LANES), size - _LANES
    b, c, d = a + gaps[0], a + gaps[1], a + gaps[2]
    if last < 0:  # The caller takes zero squares as a sign to sum the rows in float64.
        return zeros(4, 4), zeros(4, 4)
    qa = qb = qc = qd = aa = bb = cc = dd = like
    column = 0
    while column < last:
        q = load(at + 4 * column, like)
        w, x = _read(a, column, like, is_half), _read(b, column, like, is_half)
        y, z = _read(c, column, like, is_half), _read(d, column, like, is_half)
        qa, qb, qc, qd = fma(q, w, qa), fma(q, x, qb), fma(q, y, qc), fma(q, z, qd)
        aa, bb, cc, dd = fma(w, w, aa), fma(x, x, bb), fma(y, y, cc), fma(z, z, dd)
        column += _LANES
    # The tail comes last, since a read out of order upsets the CPU's fetching ahead.
    q, mask = load(at + 4 * last, like), _tail_mask(size)
    w, x = _read(a, last, like, is_half) * mask, _read(b, last, like, is_half) * mask
    y, z = _read(c, last, like, is_half) * mask, _read(d, last, like, is_half) * mask
    qa, qb, qc, qd = fma(q, w, qa), fma(q, x, qb), fma(q, y, qc), fma(q, z, qd)
    aa, bb, cc, dd = fma(w, w, aa), fma(x, x, bb), fma(y, y, cc), fma(z, z, dd)
    return _four_sums(qa, qb, qc, qd), _four_sums(aa, bb, cc, dd)


@inline
def _store_apart(at: Address, j: int, k: int, m: int, four: Any) -> None:
    """Store the first of four floats at `at`, and the others j, k and m floats after it."""
    one = zeros(1, 1)
    store(at, one + lane(four, 0))
    store(at + 4 * j, one + lane(four, 1))
    store(at + 4 * k, one + lane(four, 2))
    store(at + 4 * m, one + lane(four, 3))


@cache
def _scanner(is_half: bool) -> Callable[..., bool]:
    def scan_rows(
        rows: np.ndarray, directions: np.ndarray, scores: np.ndarray, start: int, stop: int
    ) -> bool:
        # Four rows at a time hide the latency of their sums. They come from the four quarters of
        # the span, which may overlap, since a CPU fetches ahead best along streams read in order.
        quarter, step, is_finite = (stop - start + 3) // 4, rows.strides[0], True
        # The second, third and fourth quarters start j, k and m rows after the first.
        m = stop - start - quarter
        j, k = minimum(quarter, m), minimum(2 * quarter, m)
        gaps, size, first = (j * step, k * step, m * step), rows.shape[1], address(directions, 0)
        if not (quarter and len(directions)):
            return True
        dots, squares = _sums(address(rows, start), gaps, first, size, is_half)
        for i in range(start, start + quarter):
            lengths = _root(squares)
            found = dots / lengths
            usual = _reaching(squares, _LEAST_SQUARES) & _reaching(0 - squares, -_MOST_SQUARES)
            # The next rows are summed while the CPU is still busy with this root and division.
            coming = address(rows, minimum(i + 1, start + quarter - 1))
            dots, squares = _sums(coming, gaps, first, size, is_half)
            _store_apart(address(scores, 0) + 4 * i, j, k, m, found)
            if unlikely((usual != 0b1111) | (len(directions) > 1)):
                for query in range(1, len(directions)):
                    # The compiler leaves out the squares here, since nothing uses them.
                    found, _ = _sums(
                        address(rows, i), gaps, address(directions, query), size, is_half
                    )
                    _store_apart(address(scores, query) + 4 * i, j, k, m, found / lengths)
                for part in range(0 if usual == 0b1111 else 4):
                    row = i + minimum(part * quarter, m)
                    for query in range(0 if usual >> part & 1 else len(directions)):
                        cosine = _wide_cosine(address(rows, row), directions[query], is_half)
                        scores[query, row] = cosine
                        is_finite &= cosine < np.inf
        return is_finite

    return kernel(scan_rows)


@cache
def _scaler(is_half: bool) -> Callable[..., bool]:
    def scale_rows(rows: np.ndarray, units: np.ndarray) -> bool:
        size, like = rows.shape[1], zeros(_LANES, _LANES)
        mask, last, is_finite = _tail_mask(size), size - _LANES, True
        for number in range(len(rows)):
            row, unit, squares = address(rows, number), address(units, number), like
            if last >= 0:
                for column in range(0, last, _LANES):
                    x = _read(row, column, like, is_half)
                    squares = fma(x, x, squares)
                x = _read(row, last, like, is_half) * mask
                squares = fma(x, x, squares)
            total = sum_lanes(squares)
            if _LEAST_SQUARES < total < _MOST_SQUARES:
                factor = np.float32(1) / np.sqrt(total)
                for column in range(0, last, _LANES):
                    store(unit + 4 * column, _read(row, column, like, is_half) * factor)
                store(unit + 4 * last, _read(row, last, like, is_half) * factor)
            else:
                length = _wide_length(row, size, is_half)
                is_finite &= length < np.inf
                for column in range(size):
                    units[number, column] = _wide(row, column, is_half) / length
        return is_finite

    return kernel(scale_rows)


def scan(
    rows: np.ndarray, directions: np.ndarray, scores: np.ndarray, start: int, stop: int
) -> bool:
    if rows.itemsize == 2:  # Numba has no float16.
        return _scanner(True)(rows.view(np.uint16), directions, scores, start, stop)
    return _scanner(False)(rows, directions, scores, start, stop)


def scale(rows: np.ndarray, units: np.ndarray) -> bool:
    is_half = rows.itemsize == 2
    return _scaler(is_half)(rows.view(np.uint16) if is_half else rows, units)


@inline
def _is_worse(score: float, row: int, other_score: float, other_row: int) -> bool:
    return (score < other_score) | ((score == other_score) & (row > other_row))


@inline
def _replace_worst(scores: np.ndarray, rows: np.ndarray, size: int, score: float, row: int) -> None:
    """The first `size` entries are a binary heap, with the worst at its root."""
    place, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _is_worse(scores[child + 1], rows[child + 1], scores[child], rows[child])
        if not _is_worse(scores[child], rows[child], score, row):
            break
        scores[place], rows[place] = scores[child], rows[child]
        place, child = child, 2 * child + 1
    scores[place], rows[place] = score, row


@inline
def _is_barred(barred: np.ndarray, low: int, high: int, row: int) -> bool:
    stop = high
    while low < high:
        middle = low + high >> 1
        if barred[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low < stop and barred[low] == row


@kernel
def offer(
    tile: np.ndarray,
    first_query: int,
    first_row: int,
    is_mirrored: bool,
    scores: np.ndarray,
    rows: np.ndarray,
    floors: np.ndarray,
    starts: np.ndarray,
    barred: np.ndarray,
) -> None:
    width, like = tile.shape[1], zeros(_LANES, _COMPARED)
    for line in range(len(tile)):
        for first in range(0, width, _COMPARED):
            # Nearly all scores are below their query's worst, and are passed over together.
            if first + _COMPARED > width:
                bits = (1 << width - first) - 1
            elif is_mirrored:
                limits = load(address(floors, first_query + first), like)
                bits = _reaching(load(address(tile, line) + 4 * first, like), limits)
            else:
                floor = floors[first_query + line]
                bits = _reaching(load(address(tile, line) + 4 * first, like), floor)
            while bits:
                column, bits = first + _lowest_bit(bits), bits & bits - 1
                query = first_query + (column if is_mirrored else line)
                score, row = tile[line, column], first_row + (line if is_mirrored else column)
                if _is_worse(scores[query, 0], rows[query, 0], score, row) and not _is_barred(
                    barred, starts[query], starts[query + 1], row
                ):
                    _replace_worst(scores[query], rows[query], scores.shape[1], score, row)
                    floors[query] = scores[query, 0]


@kernel
def order(scores: np.ndarray, rows: np.ndarray) -> None:
    for query in range(len(scores)):
        heap, places = scores[query], rows[query]
        for size in range(len(heap) - 1, 0, -1):
            worst, its_row = heap[0], places[0]
            _replace_worst(heap, places, size, heap[size], places[size])
            heap[size], places[size] = worst, its_row
