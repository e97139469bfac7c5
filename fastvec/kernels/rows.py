"""A table as kernels take it: shared rows, of which some have a private copy that stands in."""

from collections.abc import Callable

from fastvec.kernels.addresses import Address, address, unlikely
from fastvec.kernels.jit import inline
from fastvec.kernels.simd import minimum
from fastvec.kernels.structs import Float32s, Int64s, Matrix, Struct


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
    return current_address(rows, row)


@inline
def current_address(rows: Rows, row: int) -> Address:
    """`row_address` for a row that needs no borrowing."""
    return address(rows.shared, row) + rows.detours[minimum(row, len(rows.detours) - 1)]


@inline
def row_lock(rows: Rows, row: int) -> float:
    return rows.locks[minimum(row, len(rows.locks) - 1)]
