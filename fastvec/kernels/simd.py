"""`Floats`: a Numba value that lives in vector registers, and its operations.

LLVM lowers it to AVX-512, AVX2, SSE or NEON. `+ - * /`, `fma`, `minimum` and `maximum` work lane
by lane, and take a plain number for any operand. Memory is reached through byte addresses from
`address`, the one place where `NUMBA_BOUNDSCHECK=1` can check an index.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

OCTET = 8
"""Dot products are finished, and go through the sigmoid, this many at a time."""

_I32 = ir.IntType(32)


class Floats(types.Type):
    def __init__(self, lanes: int, registers: int) -> None:
        self.lanes, self.registers, self.bytes = lanes, registers, 4 * lanes * registers
        super().__init__(f"Floats({lanes}x{registers})")

    @property
    def register(self) -> Any:
        return ir.VectorType(ir.FloatType(), self.lanes)


@register_model(Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Floats) -> None:
        # Not one long vector: LLVM splits those into scalars unless their length is a power of 2.
        super().__init__(manager, kind, ir.ArrayType(kind.register, kind.registers))


def _shuffle(builder: Any, x: Any, y: Any, lanes: Iterable[int]) -> Any:
    mask = list(lanes)
    return builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(_I32, len(mask)), mask))


def _call(builder: Any, name: str, result: Any, args: Sequence[Any]) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _fma(builder: Any, x: Any, y: Any, z: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{x.type.count}f32", x.type, [x, y, z])


def _registers(context: Any, builder: Any, value: Any, given: Any, kind: Floats) -> list[Any]:
    """The registers of a `Floats`, or those of a number repeated in every lane."""
    if isinstance(given, Floats):
        return cgutils.unpack_tuple(builder, value)
    number = context.cast(builder, value, given, types.float32)
    first = builder.insert_element(ir.Constant(kind.register, None), number, _I32(0))
    return [_shuffle(builder, first, first, [0] * kind.lanes)] * kind.registers


def _pointers(builder: Any, at: Any, kind: Floats) -> list[Any]:
    first = builder.inttoptr(at, kind.register.as_pointer())
    return [builder.gep(first, [_I32(k)]) for k in range(kind.registers)]


def _common_kind(*operands: Any) -> Floats | None:
    kinds = {operand for operand in operands if not isinstance(operand, types.Number)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, Floats) else None


def _lanewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [
            _registers(context, builder, value, given, signature.return_type)
            for value, given in zip(args, signature.args, strict=True)
        ]
        results = [operation(builder, *each) for each in zip(*operands, strict=True)]
        return cgutils.pack_array(builder, results)

    return emit


def _define(function: Callable[..., Any], operation: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda x, y: _common_kind(x, y))
    for operands in (Floats, Floats), (Floats, types.Number), (types.Number, Floats):
        lower_builtin(function, *operands)(_lanewise(operation))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def _signature(*operands: Any) -> Any:
    kind = _common_kind(*operands)
    assert kind is not None, f"{operands} are not Floats of one kind"
    return kind(*map(types.unliteral, operands))


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z."""
    return _signature(x, y, z), _lanewise(_fma)


@intrinsic
def minimum(_: Any, x: Any, limit: Any) -> Any:
    """A NaN in x stays NaN, here and in `maximum`."""
    emit = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", y, x), y, x))
    return _signature(x, limit), emit


@intrinsic
def maximum(_: Any, x: Any, limit: Any) -> Any:
    emit = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", y, x), y, x))
    return _signature(x, limit), emit


def _on_bits(operation: Callable[[Any, Any, Callable[[int], Any]], Any]) -> Any:
    """A function of one `Floats`, from an operation on each register's bits."""

    def apply(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(_I32, x.type.count)
        bits = builder.bitcast(x, integers)
        result = operation(builder, bits, lambda n: ir.Constant(integers, [n] * integers.count))
        return builder.bitcast(result, x.type)

    return intrinsic(lambda _, x: (x(x), _lanewise(apply)))


shift_into_exponent = _on_bits(lambda b, bits, each: b.shl(bits, each(23)))
"""Each lane's lowest bits as the exponent field of a float."""

mantissa = _on_bits(lambda b, bits, each: b.or_(b.and_(bits, each(2**23 - 1)), each(127 << 23)))
exponent = _on_bits(
    lambda b, bits, each: b.sitofp(
        b.sub(b.lshr(bits, each(23)), each(127)), ir.VectorType(ir.FloatType(), bits.type.count)
    )
)
"""A positive x is `mantissa(x) * 2 ** exponent(x)`, with the mantissa from 1 to 2."""


rough_inverse_root = _on_bits(lambda b, bits, each: b.sub(each(0x5F3759DF), b.lshr(bits, each(1))))
"""1 / sqrt(x) within 4%: a float's bits are close to its logarithm."""


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any, registers: Any) -> Any:
    """All zeros. Both sizes are constants; the result also tells `load` what to fetch."""
    if not (
        isinstance(lanes, types.IntegerLiteral) and isinstance(registers, types.IntegerLiteral)
    ):
        return None
    kind = Floats(lanes.literal_value, registers.literal_value)
    return kind(lanes, registers), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def size_of(_: Any, x: Any) -> Any:
    """In bytes."""
    return types.intp(x), lambda context, *_: context.get_constant(types.intp, x.bytes)


@intrinsic
def address(_: Any, array: Any, index: Any) -> Any:
    """Where `array[index]` starts: an element of a vector, or a row of a C-ordered matrix."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Loops over rows are short and of random length. Unrolling them, which this attribute
        # stops in the calling function, adds only mispredicted branches and compile time.
        builder.function.attributes.add("optsize")
        parts = context.make_array(array)(context, builder, args[0])
        if context.enable_boundscheck:
            length = builder.extract_value(parts.shape, 0)
            cgutils.do_boundscheck(context, builder, args[1], length)
        step = builder.extract_value(parts.strides, 0)
        if array.ndim == 1 and array.layout == "C":
            step = step.type(array.dtype.bitwidth // 8)
        return builder.add(builder.ptrtoint(parts.data, step.type), builder.mul(args[1], step))

    return types.intp(array, types.intp), emit


@intrinsic
def load(_: Any, at: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _pointers(builder, args[0], like)
        return cgutils.pack_array(builder, [builder.load(each, align=4) for each in pointers])

    return like(types.intp, like), emit


@intrinsic
def store(_: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for k, pointer in enumerate(_pointers(builder, args[0], value)):
            builder.store(builder.extract_value(args[1], k), pointer, align=4)

    return types.void(types.intp, value), emit


@intrinsic
def add_scaled(_: Any, at: Any, factor: Any, value: Any) -> Any:
    """memory += factor * value, a register at a time, so that `value` need not leave its own."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        scale = _registers(context, builder, args[1], types.float32, value)[0]
        for k, pointer in enumerate(_pointers(builder, args[0], value)):
            old = builder.load(pointer, align=4)
            new = _fma(builder, scale, builder.extract_value(args[2], k), old)
            builder.store(new, pointer, align=4)

    return types.void(types.intp, types.float32, value), emit


@intrinsic
def add_to_doubles(_: Any, at: Any, octet: Any) -> Any:
    """Add an octet to eight float64 in memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), OCTET)
        pointer = builder.inttoptr(args[0], doubles.as_pointer())
        terms = builder.fpext(builder.extract_value(args[1], 0), doubles)
        builder.store(builder.fadd(builder.load(pointer, align=8), terms), pointer, align=8)

    return types.void(types.intp, octet), emit


@intrinsic(prefer_literal=True)
def prefetch(_: Any, at: Any, like: Any, to_write: Any) -> Any:
    """Ask for the cache lines of a `load` to come. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for offset in range(0, like.bytes, 64):
            line = builder.inttoptr(builder.add(args[0], args[0].type(offset)), cgutils.voidptr_t)
            for_writing, keep_close, is_data = _I32(int(to_write.literal_value)), _I32(3), _I32(1)
            _call(
                builder, "llvm.prefetch.p0", ir.VoidType(), [line, for_writing, keep_close, is_data]
            )

    return types.void(types.intp, like, to_write), emit


def _totals(builder: Any, registers: list[Any]) -> Any:
    """An octet whose lane k is the sum of register k. The lanes left over are zero."""

    def fold(x: Any, y: Any, masks: Any) -> Any:
        return builder.fadd(*(_shuffle(builder, x, y, mask) for mask in masks))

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
            return [_pointers(builder, builder.add(at, args[3]), like) for at in each]

        stored = ir.ArrayType(args[1].type, count.literal_value).as_pointer()
        xs, ys = (
            registers_of(args[0]),
            registers_of(builder.load(builder.inttoptr(args[1], stored))),
        )
        sums = [[ir.Constant(like.register, None)] * len(ys) for _ in xs]
        for column in range(like.registers):
            values = [builder.load(x[column], align=4) for x in xs]
            for k, y in enumerate(ys):
                other = builder.load(y[column], align=4)
                for i, value in enumerate(values):
                    sums[i][k] = _fma(builder, value, other, sums[i][k])
        return _totals(builder, [total for row in sums for total in row])

    return Floats(OCTET, 1)(rows, types.intp, count, types.intp, like), emit


@intrinsic
def dot(_: Any, at: Any, other: Any, like: Any) -> Any:
    """The dot product of the values at two addresses, each as long as `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = [ir.Constant(like.register, None)] * 4  # Separate, so that none waits for another.
        for k, places in enumerate(
            zip(*(_pointers(builder, at, like) for at in args[:2]), strict=True)
        ):
            x, y = (builder.load(place, align=4) for place in places)
            sums[k % 4] = _fma(builder, x, y, sums[k % 4])
        total = builder.fadd(builder.fadd(*sums[:2]), builder.fadd(*sums[2:]))
        while (half := total.type.count // 2) > 0:
            halves = range(half), range(half, 2 * half)
            total = builder.fadd(*(_shuffle(builder, total, total, each) for each in halves))
        return builder.extract_element(total, _I32(0))

    return types.float32(types.intp, types.intp, like), emit


@intrinsic
def store_halves(_: Any, low: Any, high: Any, octet: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes, half = builder.extract_value(args[2], 0), OCTET // 2
        for at, first in (args[0], 0), (args[1], half):
            part = _shuffle(builder, lanes, lanes, range(first, first + half))
            builder.store(part, builder.inttoptr(at, part.type.as_pointer()), align=4)

    return types.void(types.intp, types.intp, octet), emit
