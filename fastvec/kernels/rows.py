"""A table as kernels take it: shared rows, of which some have a private copy that stands in."""

from collections.abc import Callable

from fastvec.kernels.addresses import Address, address, unlikely
from fastvec.kernels.jit import inline
from fastvec.kernels.simd import minimum
from fastvec.kernels.structs import Addresses, Float32s, Int32s, Int64s, Matrix, Struct


class Rows(Struct):
    """`locks` and `detours` may be shorter than the table. Later rows share their last entry."""

    shared: Matrix
    locks: Float32s  # A row's step is scaled by its lock.
    detours: Int64s  # The bytes from a row to its private copy, or 0 if it has none.
    borrows: bool  # Whether a row gets a private copy when it is first used.
    borrow: Callable[[int], None]  # This routine makes that copy.


@inline
def row_address(rows: Rows, row: int) -> Address:
    if unlikely(rows.borrows) and not rows.detours[row]:
        rows.borrow(row)
    return _current_address(rows.shared, rows.detours, row)


@inline
def _current_address(shared: Matrix, detours: Int64s, row: int) -> Address:
    return address(shared, row) + detours[minimum(row, len(detours) - 1)]


@inline
def locate_rows(
    rows: Rows, numbers: Int32s, shift: int, addresses: Addresses, first: int, stop: int
) -> None:
    """Set `addresses[k]` to the address of row `numbers[k] >> shift`, for k in `first:stop`."""
    for k in range(first, stop if unlikely(rows.borrows) else 0):
        row_address(rows, numbers[k] >> shift)
    # Without a call in it, this loop keeps all that it needs in registers.
    shared, detours = rows.shared, rows.detours
    for k in range(first, stop):
        addresses[k] = _current_address(shared, detours, numbers[k] >> shift)


@inline
def row_lock(rows: Rows, row: int) -> float:
    return rows.locks[minimum(row, len(rows.locks) - 1)]
