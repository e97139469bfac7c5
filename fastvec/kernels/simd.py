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
        self.lanes, self.registers = lanes, registers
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
        return cgutils.unpack_tuple(builder, value, kind.registers)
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


@intrinsic
def shift_into_exponent(_: Any, x: Any) -> Any:
    """Each lane's lowest bits as the exponent field of a float."""

    def shift(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(_I32, x.type.count)
        by = ir.Constant(integers, [23] * x.type.count)
        return builder.bitcast(builder.shl(builder.bitcast(x, integers), by), x.type)

    return x(x), _lanewise(shift)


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
def address(_: Any, array: Any, index: Any) -> Any:
    """Where `array[index]` starts: an element of a vector, or a row of a C-ordered matrix."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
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
def prefetch(_: Any, at: Any, like: Any) -> Any:
    """Ask for the cache lines of a `load` to come. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for offset in range(0, 4 * like.lanes * like.registers, 64):
            line = builder.inttoptr(builder.add(args[0], args[0].type(offset)), cgutils.voidptr_t)
            for_writing, keep_close, is_data = _I32(1), _I32(3), _I32(1)
            _call(
                builder, "llvm.prefetch.p0", ir.VoidType(), [line, for_writing, keep_close, is_data]
            )

    return types.void(types.intp, like), emit


@intrinsic
def partial_dot(_: Any, x: Any, y: Any) -> Any:
    """An octet of lanes that sum to the dot product of x and y."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        xs, ys = (cgutils.unpack_tuple(builder, arg, x.registers) for arg in args)
        chains = min(2, x.registers)  # Independent sums hide the latency of a multiply-add.
        sums = [builder.fmul(xs[k], ys[k]) for k in range(chains)]
        for k in range(chains, x.registers):
            sums[k % chains] = _fma(builder, xs[k], ys[k], sums[k % chains])
        total = builder.fadd(*sums) if chains == 2 else sums[0]
        if x.lanes > OCTET:
            halves = range(OCTET), range(OCTET, 2 * OCTET)
            total = builder.fadd(*(_shuffle(builder, total, total, half) for half in halves))
        return cgutils.pack_array(builder, [total])

    return Floats(OCTET, 1)(x, y), emit


@intrinsic
def totals(_: Any, at: Any) -> Any:
    """Eight consecutive octets in memory, each summed into one lane of the result."""
    # Shuffles that stay inside 128 bits are the cheap ones, so only the last level crosses.
    inside = [0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15]
    across = [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _pointers(builder, args[0], Floats(OCTET, OCTET))
        level = [builder.load(each, align=4) for each in pointers]
        for masks in inside, inside, across:
            level = [
                builder.fadd(*(_shuffle(builder, x, y, mask) for mask in masks))
                for x, y in zip(level[::2], level[1::2], strict=True)
            ]
        return cgutils.pack_array(builder, level)

    return Floats(OCTET, 1)(types.intp), emit
