"""`Floats`: a Numba value that lives in vector registers, and its operations.

LLVM lowers it to AVX-512, AVX2, SSE or NEON. `+ - * /`, `fma`, `minimum` and `maximum` work lane
by lane, and take a plain number for any operand. Its size need not fill its last register: `load`
leaves the spare lanes zero and `store` skips them, so rows in memory need no padding.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastvec.kernels.addresses import ADDRESS

Vector: TypeAlias = Any
"""In a kernel's annotations, this stands for a value of the Numba type `Floats`."""

OCTET = 8
"""Dot products are finished this many at a time."""

I32, F32 = ir.IntType(32), ir.FloatType()


class Floats(types.Type):
    def __init__(self, lanes: int, size: int) -> None:
        self.lanes, self.size, self.registers = lanes, size, -(-size // lanes)
        super().__init__(f"Floats({size} in {lanes})")

    @property
    def register(self) -> Any:
        return ir.VectorType(F32, self.lanes)


@register_model(Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Floats) -> None:
        # LLVM would split one long vector into scalars, unless its length were a power of 2.
        super().__init__(manager, kind, ir.ArrayType(kind.register, kind.registers))


def emit_shuffle(builder: Any, x: Any, y: Any, lanes: Iterable[int]) -> Any:
    mask = list(lanes)
    return builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(I32, len(mask)), mask))


def _call(builder: Any, name: str, result: Any, args: Sequence[Any]) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def emit_fma(builder: Any, x: Any, y: Any, z: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{x.type.count}f32", x.type, [x, y, z])


def emit_registers(context: Any, builder: Any, value: Any, given: Any, kind: Floats) -> list[Any]:
    """The registers of a `Floats`, or those of a number repeated in every lane."""
    if isinstance(given, Floats):
        return cgutils.unpack_tuple(builder, value)
    number = context.cast(builder, value, given, types.float32)
    first = builder.insert_element(ir.Constant(kind.register, None), number, I32(0))
    return [emit_shuffle(builder, first, first, [0] * kind.lanes)] * kind.registers


def _pointer(builder: Any, at: Any, kind: Floats, k: int) -> Any:
    """A pointer to the floats of register `k`, and to none beyond them."""
    part = ir.VectorType(F32, min(kind.lanes, kind.size - k * kind.lanes))
    return builder.bitcast(builder.gep(at, [I32(4 * kind.lanes * k)]), part.as_pointer())


def emit_load(builder: Any, at: Any, kind: Floats, k: int) -> Any:
    part = builder.load(_pointer(builder, at, kind, k), align=4)
    lanes = (min(lane, part.type.count) for lane in range(kind.lanes))
    return emit_shuffle(builder, part, ir.Constant(part.type, None), lanes)


def _emit_store(builder: Any, value: Any, at: Any, kind: Floats, k: int) -> None:
    size = min(kind.lanes, kind.size - k * kind.lanes)
    part = emit_shuffle(builder, value, value, range(size))
    builder.store(part, _pointer(builder, at, kind, k), align=4)


def _common_kind(*operands: Any) -> Floats | None:
    kinds = {operand for operand in operands if not isinstance(operand, types.Number)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, Floats) else None


def _lanewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [
            emit_registers(context, builder, value, given, signature.return_type)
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
    return _signature(x, y, z), _lanewise(emit_fma)


def _extreme(comparison: str) -> Any:
    def of_integers(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed(comparison, args[1], args[0]), args[1], args[0])

    def define(_: Any, x: Any, limit: Any) -> Any:
        if isinstance(x, types.Integer) and isinstance(limit, types.Integer):
            return types.intp(types.intp, types.intp), of_integers
        emit = _lanewise(lambda b, x, y: b.select(b.fcmp_ordered(comparison, y, x), y, x))
        return _signature(x, limit), emit

    return intrinsic(define)


minimum, maximum = _extreme("<"), _extreme(">")
"""A NaN in the first operand stays. On two integers, they compile quicker than `min` and `max`."""


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return x(x), _lanewise(lambda b, x: _call(b, f"llvm.fabs.v{x.type.count}f32", x.type, [x]))


@intrinsic
def repeated(_: Any, x: Any) -> Any:
    """A single register sixteen times over."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one = builder.extract_value(args[0], 0)
        four = emit_shuffle(builder, one, one, [*range(x.lanes)] * 4)
        return cgutils.pack_array(builder, [four] * 4)

    return Floats(4 * x.lanes, 16 * x.lanes)(x), emit


@intrinsic
def spread(_: Any, x: Any) -> Any:
    """Each float of a single register four times over."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one = builder.extract_value(args[0], 0)
        masks = ([(k * x.lanes + lane) // 4 for lane in range(x.lanes)] for k in range(4))
        return cgutils.pack_array(builder, [emit_shuffle(builder, one, one, at) for at in masks])

    return Floats(x.lanes, 4 * x.lanes)(x), emit


@intrinsic
def folded(_: Any, x: Any) -> Any:
    """The sum of all registers, as a single one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = functools.reduce(builder.fadd, cgutils.unpack_tuple(builder, args[0]))
        return cgutils.pack_array(builder, [total])

    return Floats(x.lanes, x.lanes)(x), emit


@intrinsic
def sum_lanes(_: Any, x: Any) -> Any:
    """The sum of all lanes of all registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = functools.reduce(builder.fadd, cgutils.unpack_tuple(builder, args[0]))
        while (half := total.type.count // 2) > 0:
            halves = range(half), range(half, 2 * half)
            total = builder.fadd(*(emit_shuffle(builder, total, total, each) for each in halves))
        return builder.extract_element(total, I32(0))

    return types.float32(x), emit


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2 and so on, in a single register."""
    numbers = ir.Constant(like.register, [float(lane) for lane in range(like.lanes)])
    return like(like), lambda context, builder, *_: cgutils.pack_array(builder, [numbers])


@intrinsic
def matches(_: Any, at: Any, number: Any, like: Any) -> Any:
    """A single register with 1 for each int32 from `at` on that equals `number`, and else 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(I32, like.lanes)
        stored = builder.load(builder.bitcast(args[0], integers.as_pointer()), align=4)
        first = builder.insert_element(ir.Constant(integers, None), args[1], I32(0))
        wanted = emit_shuffle(builder, first, first, [0] * like.lanes)
        equal = builder.icmp_signed("==", stored, wanted)
        return cgutils.pack_array(builder, [builder.uitofp(equal, like.register)])

    return like(ADDRESS, types.int32, like), emit


def _on_bits(operation: Callable[[Any, Any, Callable[[int], Any]], Any]) -> Any:
    """A function of one `Floats`, from an operation on each register's bits."""

    def apply(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(I32, x.type.count)
        bits = builder.bitcast(x, integers)
        result = operation(builder, bits, lambda n: ir.Constant(integers, [n] * integers.count))
        return builder.bitcast(result, x.type)

    return intrinsic(lambda _, x: (x(x), _lanewise(apply)))


shift_into_exponent = _on_bits(lambda b, bits, each: b.shl(bits, each(23)))
"""Each lane's lowest bits as the exponent field of a float."""

is_even = _on_bits(
    lambda b, bits, each: b.and_(b.sub(b.and_(bits, each(1)), each(1)), each(127 << 23))
)
"""For int32 that were loaded as floats: 1 for each even one, and else 0."""

mantissa = _on_bits(lambda b, bits, each: b.or_(b.and_(bits, each(2**23 - 1)), each(127 << 23)))
exponent = _on_bits(
    lambda b, bits, each: b.sitofp(
        b.sub(b.lshr(bits, each(23)), each(127)), ir.VectorType(F32, bits.type.count)
    )
)
"""A positive x is `mantissa(x) * 2 ** exponent(x)`, with the mantissa from 1 to 2."""

rough_inverse_root = _on_bits(lambda b, bits, each: b.sub(each(0x5F3759DF), b.lshr(bits, each(1))))
"""1 / sqrt(x) within 4%: a float's bits are close to its logarithm."""


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any, size: Any) -> Any:
    """`size` zeros. Both numbers are constants; the result also tells `load` what to fetch."""
    if not (isinstance(lanes, types.IntegerLiteral) and isinstance(size, types.IntegerLiteral)):
        return None
    kind = Floats(lanes.literal_value, size.literal_value)
    return kind(lanes, size), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def one_register(_: Any, rows_of: Any) -> Any:
    """Zeros that fill one register of a `Layout`'s CPU."""
    kind = Floats(rows_of.layout.lanes, rows_of.layout.lanes)
    return kind(rows_of), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def size_of(_: Any, x: Any) -> Any:
    """The size of a `Floats` in bytes."""
    return types.intp(x), lambda context, *_: context.get_constant(types.intp, 4 * x.size)


@intrinsic
def load(_: Any, at: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        registers = [emit_load(builder, args[0], like, k) for k in range(like.registers)]
        return cgutils.pack_array(builder, registers)

    return like(ADDRESS, like), emit


@intrinsic
def store(_: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for k in range(value.registers):
            _emit_store(builder, builder.extract_value(args[1], k), args[0], value, k)

    return types.void(ADDRESS, value), emit


@intrinsic
def exchange(_: Any, at: Any, step: Any, x: Any, total: Any) -> Any:
    """Returns total + step * y, for the y stored at `at`, and then moves y by step * x.

    It handles one register at a time, so that `x` and `total` can stay in registers.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scale, totals = emit_registers(context, builder, args[1], types.float32, x)[0], []
        for k in range(x.registers):
            old = emit_load(builder, args[0], x, k)
            totals.append(emit_fma(builder, scale, old, builder.extract_value(args[3], k)))
            new = emit_fma(builder, scale, builder.extract_value(args[2], k), old)
            _emit_store(builder, new, args[0], x, k)
        return cgutils.pack_array(builder, totals)

    return x(ADDRESS, types.float32, x, x), emit


@intrinsic(prefer_literal=True)
def store_difference(_: Any, at: Any, adds: Any, scale: Any, x: Any, weight: Any, y: Any) -> Any:
    """Store scale * (x - weight * the row at `y`), or add that to what is stored if it `adds`.

    It handles one register at a time, so that `x` can fill nearly all of them.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        outer, inner = (
            emit_registers(context, builder, args[k], types.float32, x)[0] for k in (2, 4)
        )
        for k, register in enumerate(cgutils.unpack_tuple(builder, args[3])):
            value = emit_fma(
                builder, builder.fneg(inner), emit_load(builder, args[5], x, k), register
            )
            if adds.literal_value:
                value = emit_fma(builder, outer, value, emit_load(builder, args[0], x, k))
            else:
                value = builder.fmul(outer, value)
            _emit_store(builder, value, args[0], x, k)

    return types.void(ADDRESS, adds, types.float32, x, types.float32, ADDRESS), emit


@intrinsic
def add_to_doubles(_: Any, at: Any, value: Any) -> Any:
    """Add a single register to as many float64 in memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), value.lanes)
        pointer = builder.bitcast(args[0], doubles.as_pointer())
        terms = builder.fpext(builder.extract_value(args[1], 0), doubles)
        builder.store(builder.fadd(builder.load(pointer, align=8), terms), pointer, align=8)

    return types.void(ADDRESS, value), emit


@intrinsic
def prefetch(_: Any, at: Any, like: Any, to_write: Any) -> Any:
    """Ask for the cache lines of a `load` to come, or of a row of a `Layout`. Any address is safe.

    `to_write` takes the line away from other cores, so it is wrong for rows that are only read.
    """
    # A row may start inside a line. Past a row's first lines, the hardware follows by itself.
    size = 4 * (like.size if isinstance(like, Floats) else min(like.layout.size + 12, 512))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        with builder.if_else(args[2]) as branches:
            for branch, for_writing in zip(branches, (1, 0), strict=True):
                with branch:
                    # The branches ask for different bytes of each line. If they had the same
                    # addresses, LLVM would work all of those out first and spill them.
                    for offset in range(for_writing, size, 64):
                        line, keep_close, is_data = builder.gep(args[0], [I32(offset)]), 3, 1
                        how = map(I32, (for_writing, keep_close, is_data))
                        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, *how])

    return types.void(ADDRESS, like, types.boolean), emit


@intrinsic
def lane(_: Any, x: Any, number: Any) -> Any:
    """One float of `x`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = builder.bitcast(cgutils.alloca_once_value(builder, args[0]), F32.as_pointer())
        return builder.load(builder.gep(floats, [args[1]]))

    return types.float32(x, types.intp), emit
