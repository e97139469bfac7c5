"""Operations on several rows at once. Each is one intrinsic, which fixes the order of its loads:
left to itself, LLVM makes them all first and runs out of registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastvec.kernels.addresses import ADDRESS
from fastvec.kernels.simd import (
    I32,
    OCTET,
    Floats,
    emit_fma,
    emit_pointers,
    emit_registers,
    emit_shuffle,
)


def _columns(builder: Any, rows: Any, offset: Any, kind: Floats) -> list[Any]:
    """For each register of `kind`, a pointer `offset` into one of the rows listed at `rows`."""
    listed = builder.bitcast(rows, ir.ArrayType(rows.type, kind.registers).as_pointer())
    each = cgutils.unpack_tuple(builder, builder.load(listed))
    return [emit_pointers(builder, builder.gep(row, [offset]), kind)[0] for row in each]


@intrinsic
def load_column(_: Any, rows: Any, offset: Any, like: Any) -> Any:
    """One register from each of the rows whose addresses are stored from `rows` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _columns(builder, args[0], args[1], like)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return like(ADDRESS, types.intp, like), emit


@intrinsic
def add_column(_: Any, rows: Any, offset: Any, column: Any) -> Any:
    """Add each register to its row, in turn, so that a row listed twice gets both."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for k, place in enumerate(_columns(builder, args[0], args[1], column)):
            total = builder.fadd(builder.load(place, align=4), builder.extract_value(args[2], k))
            builder.store(total, place, align=4)

    return types.void(ADDRESS, types.intp, column), emit


@intrinsic
def exchange(_: Any, steps: Any, x: Any, column: Any) -> Any:
    """With a step in memory for each register y: the sum of step * y, and each y + step * x."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = builder.bitcast(args[0], ir.FloatType().as_pointer())
        value, moved, sums = builder.extract_value(args[1], 0), [], []
        for k, old in enumerate(cgutils.unpack_tuple(builder, args[2])):
            number = builder.load(builder.gep(numbers, [I32(k)]))
            (step,) = emit_registers(context, builder, number, types.float32, x)
            if k < 2:  # Two sums, so that neither waits long.
                sums.append(builder.fmul(step, old))
            else:
                sums[k % 2] = emit_fma(builder, step, old, sums[k % 2])
            moved.append(emit_fma(builder, step, value, old))
        parts = [cgutils.pack_array(builder, each) for each in ([builder.fadd(*sums)], moved)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple((x, column))(ADDRESS, x, column), emit


def _totals(builder: Any, registers: list[Any]) -> Any:
    """An octet whose lane k is the sum of register k. The lanes left over are zero."""

    def fold(x: Any, y: Any, masks: Any) -> Any:
        return builder.fadd(*(emit_shuffle(builder, x, y, mask) for mask in masks))

    if registers[0].type.count > OCTET:
        halves = range(OCTET), range(OCTET, 2 * OCTET)
        registers = [fold(register, register, halves) for register in registers]
    level = registers + [ir.Constant(registers[0].type, None)] * (OCTET - len(registers))
    # Shuffles that stay inside 128 bits are the cheap ones, so only the last level crosses.
    singles = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]
    doubles = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
    across = [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]
    for masks in singles, doubles, across:
        level = [fold(x, y, masks) for x, y in zip(level[::2], level[1::2], strict=True)]
    return cgutils.pack_array(builder, level)


@intrinsic(prefer_literal=True)
def dot_tile(_: Any, rows: Any, others: Any, count: Any, offset: Any, like: Any) -> Any:
    """An octet of dot products: each of a tuple of `rows`, in turn, with `count` other rows.

    The other rows' addresses are stored from `others` on. Only the part of each row that starts
    at `offset` and is as long as `like` takes part.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def registers_of(addresses: Any) -> list[list[Any]]:
            each = cgutils.unpack_tuple(builder, addresses)
            return [emit_pointers(builder, builder.gep(at, [args[3]]), like) for at in each]

        stored = ir.ArrayType(args[1].type, count.literal_value).as_pointer()
        xs, ys = (
            registers_of(args[0]),
            registers_of(builder.load(builder.bitcast(args[1], stored))),
        )
        sums = [[ir.Constant(like.register, None)] * len(ys) for _ in xs]
        for column in range(like.registers):
            values = [builder.load(x[column], align=4) for x in xs]
            for k, y in enumerate(ys):
                other = builder.load(y[column], align=4)
                for i, value in enumerate(values):
                    sums[i][k] = emit_fma(builder, value, other, sums[i][k])
        return _totals(builder, [total for row in sums for total in row])

    return Floats(OCTET, 1)(rows, ADDRESS, count, types.intp, like), emit


@intrinsic
def dot(_: Any, at: Any, other: Any, like: Any) -> Any:
    """The dot product of the values at two addresses, each as long as `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = [ir.Constant(like.register, None)] * 4  # Separate, so that none waits for another.
        for k, places in enumerate(
            zip(*(emit_pointers(builder, at, like) for at in args[:2]), strict=True)
        ):
            x, y = (builder.load(place, align=4) for place in places)
            sums[k % 4] = emit_fma(builder, x, y, sums[k % 4])
        total = builder.fadd(builder.fadd(*sums[:2]), builder.fadd(*sums[2:]))
        while (half := total.type.count // 2) > 0:
            halves = range(half), range(half, 2 * half)
            total = builder.fadd(*(emit_shuffle(builder, total, total, each) for each in halves))
        return builder.extract_element(total, I32(0))

    return types.float32(ADDRESS, ADDRESS, like), emit


@intrinsic
def store_halves(_: Any, low: Any, high: Any, octet: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes, half = builder.extract_value(args[2], 0), OCTET // 2
        for at, first in (args[0], 0), (args[1], half):
            part = emit_shuffle(builder, lanes, lanes, range(first, first + half))
            builder.store(part, builder.bitcast(at, part.type.as_pointer()), align=4)

    return types.void(ADDRESS, ADDRESS, octet), emit
