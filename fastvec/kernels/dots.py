"""Eight dot products at once.

One intrinsic fixes the order of the loads. Otherwise LLVM makes them all first, and runs out of
registers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastvec.kernels.simd import OCTET, Floats, emit_fma, emit_load, emit_shuffle

_UNROLLED_REGISTERS = 20


@intrinsic
def dot_all(_: Any, xs: Any, ys: Any, rows_of: Any) -> Any:
    """The dot product of each row of `ys` in turn with each of `xs`, padded to an octet.

    `rows_of` is their `Layout`.
    """
    pairs = [(x, len(xs) + y) for y in range(len(ys)) for x in range(len(xs))]
    return _dots(xs, ys, rows_of, pairs)


@intrinsic
def dot_own(_: Any, xs: Any, ys: Any, rows_of: Any) -> Any:
    """The dot products of four `xs` with their own rows of `ys`, and then with the fifth row."""
    return _dots(xs, ys, rows_of, [(x % 4, len(xs) + min(x, 4)) for x in range(8)])


def _dots(xs: Any, ys: Any, rows_of: Any, pairs: list[tuple[int, int]]) -> Any:
    """Each pair names the two rows of one dot product, by their indices in `xs + ys`."""
    size, lanes, _ = rows_of.layout
    strip = Floats(lanes, lanes * _UNROLLED_REGISTERS)
    strips, rest = divmod(size, strip.size)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = [*cgutils.unpack_tuple(builder, args[0]), *cgutils.unpack_tuple(builder, args[1])]
        zero, intp = ir.Constant(strip.register, None), context.get_value_type(types.intp)
        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(OCTET)]

        def add_products(number: Any, kind: Floats) -> None:
            starts = [builder.gep(row, [builder.mul(number, intp(4 * strip.size))]) for row in rows]
            for k in range(kind.registers):
                loaded: dict[int, Any] = {}
                for total, pair in zip(sums, pairs, strict=False):
                    for row in pair:
                        if row not in loaded:
                            loaded[row] = emit_load(builder, starts[row], kind, k)
                    x, y = (loaded[row] for row in pair)
                    builder.store(emit_fma(builder, x, y, builder.load(total)), total)

        if strips:
            with cgutils.for_range(builder, intp(strips)) as loop:
                add_products(loop.index, strip)
        add_products(intp(strips), Floats(strip.lanes, rest))
        return cgutils.pack_array(builder, [_totals(builder, list(map(builder.load, sums)))])

    return Floats(OCTET, OCTET)(xs, ys, rows_of), emit


def _totals(builder: Any, registers: list[Any]) -> Any:
    """An octet whose lane k is the sum of register k."""
    lanes = registers[0].type.count

    def fold(x: Any, y: Any, masks: Any) -> Any:
        return builder.fadd(*(emit_shuffle(builder, x, y, mask) for mask in masks))

    def in_each_quad(mask: list[int]) -> list[int]:
        return [quad + lane for quad in range(0, lanes, 4) for lane in mask]

    # Shuffles that stay inside 128 bits are the cheap ones, so only the last levels cross.
    singles = [0, lanes, 1, lanes + 1], [2, lanes + 2, 3, lanes + 3]
    doubles = [0, 1, lanes, lanes + 1], [2, 3, lanes + 2, lanes + 3]
    for masks in singles, doubles:
        pairs = zip(registers[::2], registers[1::2], strict=True)
        registers = [fold(x, y, map(in_each_quad, masks)) for x, y in pairs]
    if lanes == 4:
        return emit_shuffle(builder, registers[0], registers[1], range(OCTET))
    quads = [[*range(at, at + 4), *range(lanes + at, lanes + at + 4)] for at in range(0, lanes, 4)]
    if lanes == OCTET:
        return fold(registers[0], registers[1], quads)
    halves = fold(registers[0], registers[1], (quads[0] + quads[1], quads[2] + quads[3]))
    return fold(halves, halves, (range(OCTET), range(OCTET, 2 * OCTET)))
