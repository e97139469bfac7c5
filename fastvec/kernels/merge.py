"""Private copies of rows: making them, and merging their changes into the shared table.

The row size is a plain number here, so that these are compiled once.
"""

from fastvec.kernels.addresses import Address, address, load_quad
from fastvec.kernels.functions import exp
from fastvec.kernels.jit import inline, kernel, routine
from fastvec.kernels.layout import LINE_BYTES, LINE_FLOATS, native_registers
from fastvec.kernels.simd import fma, lane, load, maximum, minimum, prefetch, store, zeros
from fastvec.kernels.structs import Float32s, Int32s, Int64s, Matrix, Struct

DIRECTIONS = LINE_FLOATS - 1

NEGLIGIBLE = 0.05
"""A row is not damped if all its copies together remove less than this share of its error."""

ROWS_TOGETHER = 64
"""A part takes this many neighbouring rows, so two threads seldom write to one cache line."""

_LANES = native_registers()[0]
_AHEAD, _FETCHED = 4, 128  # The first 128 floats of a row are prefetched, 4 rows ahead.


class Damping(Struct):
    """One copy removes 1 - exp(-visits * exposure * curvature) of a row's error along a direction.

    The exposure is the sum of the rate over the tokens that the copy has trained on.
    """

    visits: Float32s  # Each row's visits per token of the corpus.
    directions: Matrix  # `DIRECTIONS` unit rows and a zero row, padded with zeros.
    columns: Matrix  # The transpose of `directions`.
    curvatures: Float32s  # One for each direction, largest first, and one for all others.


class Copies(Struct):
    """Row k of `private` is a copy of row `held[k]` of `shared`. Its padding is zeros.

    The rows are dealt out to parts, which threads can merge side by side. Part p has the slots from
    `p * room` on, and has filled `counts[p]` of them.
    """

    size: int
    shared: Matrix
    private: Matrix
    held: Int32s
    detours: Int64s  # As in `Rows`.
    room: int
    counts: Int64s
    damping: Damping


@inline
def combine(target: Address, keep: bool, source: Address, weight: float, size: int) -> None:
    """target = keep * target + weight * source, for rows of `size` floats."""
    line, single, whole = zeros(_LANES, LINE_FLOATS), zeros(1, 1), 4 * (size & -LINE_FLOATS)
    for offset in range(0, whole, LINE_BYTES):
        old = load(target + offset, line) if keep else line
        store(target + offset, fma(weight, load(source + offset, line), old))
    for offset in range(whole, 4 * size, 4):
        old_one = load(target + offset, single) if keep else single
        store(target + offset, fma(weight, load(source + offset, single), old_one))


@inline
def _damp(change: Address, size: int, damping: Damping, decay: float, copies: float) -> None:
    """Scale a change, along each direction, to its share of what the copies would do in series.

    Copies that start from the same row all correct the same error, so their plain sum overshoots.
    """
    line = zeros(_LANES, LINE_FLOATS)
    decays = maximum(load(address(damping.curvatures, 0), line) * decay, 1e-4)
    alone, in_series = 1 - exp(0 - minimum(decays, 80)), 1 - exp(0 - minimum(decays * copies, 80))
    shares, columns = in_series / (alone * copies), damping.columns
    a = b = c = d = line  # Four sums hide the latency of a multiply-add.
    for k in range(0, size, 4):
        x0, x1, x2, x3 = load_quad(change + 4 * k)
        a = fma(x0, load(address(columns, k), line), a)
        b = fma(x1, load(address(columns, k + 1), line), b)
        c = fma(x2, load(address(columns, k + 2), line), c)
        d = fma(x3, load(address(columns, k + 3), line), d)
    elsewhere = lane(shares, DIRECTIONS)
    along = ((a + b) + (c + d)) * (shares - elsewhere)
    for offset in range(0, 4 * size, LINE_BYTES):
        a, b = load(change + offset, line) * elsewhere, line
        for j in range(0, DIRECTIONS, 2):
            a = fma(lane(along, j), load(address(damping.directions, j) + offset, line), a)
            b = fma(lane(along, j + 1), load(address(damping.directions, j + 1) + offset, line), b)
        store(change + offset, a + b)


@inline
def add_changes(copies: Copies, first: int, stop: int, exposure: float, overlap: float) -> None:
    """Damp the changes in the slots `first:stop`, and add them to their shared rows.

    `overlap` is the number of copies that trained at the same time.
    """
    damping, size, like = copies.damping, copies.size, zeros(LINE_FLOATS, _FETCHED)
    for slot in range(first, stop):
        prefetch(address(copies.shared, copies.held[minimum(slot + _AHEAD, stop - 1)]), like, True)
        row, change = copies.held[slot], address(copies.private, slot)
        decay = damping.visits[row] * exposure
        if decay * damping.curvatures[0] * overlap > NEGLIGIBLE:
            _damp(change, size, damping, decay, overlap)
        combine(address(copies.shared, row), True, change, 1, size)


@inline
def take_copy(copies: Copies, slot: int) -> None:
    row, copy = address(copies.shared, copies.held[slot]), address(copies.private, slot)
    combine(copy, False, row, 1, copies.size)
    copies.detours[copies.held[slot]] = copy - row


@routine
def borrow_row(copies: Copies, row: int) -> None:
    """Copy a row into the next slot of its part."""
    part = row // ROWS_TOGETHER % len(copies.counts)
    slot = part * copies.room + copies.counts[part]
    copies.counts[part] += 1
    copies.held[slot] = row
    take_copy(copies, slot)


class CopyList(Struct):
    """The `Copies` of several tables or replicas, in the order in which they merge."""

    copies: list[Copies]


@kernel
def copies_to_changes(listed: CopyList) -> None:
    """Subtract its shared row from each copy. The shared rows must not have moved meanwhile."""
    like = zeros(LINE_FLOATS, _FETCHED)
    for number in range(len(listed.copies)):
        copies = listed.copies[number]
        for part in range(len(copies.counts)):
            first = part * copies.room
            stop = first + copies.counts[part]
            for slot in range(first, stop):
                coming = copies.held[minimum(slot + _AHEAD, stop - 1)]
                prefetch(address(copies.shared, coming), like, False)
                row = address(copies.shared, copies.held[slot])
                combine(address(copies.private, slot), True, row, -1, copies.size)


@kernel
def merge_part(listed: CopyList, part: int, exposure: float, replicas: float) -> None:
    """Add one part of every replica's changes to the table, in order, and free their slots."""
    for number in range(len(listed.copies)):
        copies = listed.copies[number]
        first = part * copies.room
        stop = first + copies.counts[part]
        add_changes(copies, first, stop, exposure, replicas)
        for slot in range(first, stop):
            copies.detours[copies.held[slot]] = 0
        copies.counts[part] = 0
