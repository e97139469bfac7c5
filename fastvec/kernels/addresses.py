"""`Address`: a Numba pointer into an array. Adding an integer moves it by that many bytes.

Never hold an address as an integer. LLVM's code generator may then take the offset for the base,
and once Numba has inlined that code, an offset of 0 is a null pointer and the code is deleted.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Address: TypeAlias = Any


class _AddressType(types.Type):
    pass


ADDRESS = _AddressType("Address")
register_model(_AddressType)(models.OpaqueModel)


@type_callable(operator.add)
def _type_sum(_: Any) -> Any:
    return lambda at, by: ADDRESS if at == ADDRESS and isinstance(by, types.Integer) else None


@lower_builtin(operator.add, _AddressType, types.Integer)
def _sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [context.cast(builder, args[1], signature.args[1], types.intp)])


@type_callable(operator.sub)
def _type_distance(_: Any) -> Any:
    return lambda at, other: types.intp if at == other == ADDRESS else None


@lower_builtin(operator.sub, _AddressType, _AddressType)
def _distance(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.sub(*(builder.ptrtoint(each, cgutils.intp_t) for each in args))


class Span(types.Type):
    """An array in a `Struct`: a vector of `item`, or a matrix of float32 if `item` is None.

    It takes no negative index, so indexing costs less than in Numba's own arrays.
    """

    def __init__(self, item: Any) -> None:
        self.item = item
        is_number = isinstance(item, types.Number)
        self.numpy_type = np.dtype(item.name if is_number else np.intp if item else np.float32)
        self.item_bytes = self.numpy_type.itemsize if item else 0
        super().__init__(f"Span({item})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: Span) -> None:
        members = [("first", ADDRESS), ("length", types.intp), ("step", types.intp)]
        super().__init__(manager, kind, members)


def _emit_address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    # Loops over rows are short. Unrolling them, which this attribute stops in the calling
    # function, adds only mispredicted branches and compile time.
    builder.function.attributes.add("optsize")
    if isinstance(kind, Span):
        first, length, step = cgutils.unpack_tuple(builder, array, 3)
        item_bytes = kind.item_bytes
    else:
        parts = context.make_array(kind)(context, builder, array)
        first = builder.bitcast(parts.data, cgutils.voidptr_t)
        length, step = (builder.extract_value(each, 0) for each in (parts.shape, parts.strides))
        item_bytes = kind.dtype.bitwidth // 8 if (kind.ndim, kind.layout) == (1, "C") else 0
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, length)
    return builder.gep(first, [builder.mul(index, step.type(item_bytes) if item_bytes else step)])


@intrinsic
def address(_: Any, array: Any, index: Any) -> Any:
    """Where `array[index]` starts: an element of a vector, or a row of a C-ordered matrix.

    This is where `NUMBA_BOUNDSCHECK=1` checks the index.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _emit_address(context, builder, array, *args)

    return ADDRESS(array, types.intp), emit


def _item_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    span, index = signature.args[0], context.cast(builder, args[1], signature.args[1], types.intp)
    at = _emit_address(context, builder, span, args[0], index)
    return builder.bitcast(at, context.get_value_type(span.item).as_pointer())


@type_callable(operator.getitem)
def _type_item(_: Any) -> Any:
    return lambda span, index: span.item if isinstance(span, Span) else None


@lower_builtin(operator.getitem, Span, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_item_pointer(context, builder, signature, args))


@type_callable(operator.setitem)
def _type_assignment(_: Any) -> Any:
    return lambda span, index, value: types.none if isinstance(span, Span) else None


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    value = context.cast(builder, args[2], signature.args[2], signature.args[0].item)
    builder.store(value, _item_pointer(context, builder, signature, args))


@type_callable(len)
def _type_length(_: Any) -> Any:
    return lambda span: types.intp if isinstance(span, Span) else None


lower_builtin(len, Span)(lambda _, builder, __, args: builder.extract_value(args[0], 1))


@intrinsic
def load_bytes(_: Any, text: Any, begin: Any, end: Any) -> Any:
    """`text[begin:end]`, or its first eight bytes, as a number. All eight must be there to read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        span, first, stop = args
        word, size = ir.IntType(64), builder.sub(stop, first)
        # This checks the bounds.
        _emit_address(context, builder, text, span, builder.add(first, word(7)))
        at = builder.bitcast(_emit_address(context, builder, text, span, first), word.as_pointer())
        size = builder.select(builder.icmp_signed("<", size, word(0)), word(0), size)
        bits = builder.and_(builder.mul(size, word(8)), word(63))
        some = builder.not_(builder.shl(word(-1), bits))
        mask = builder.select(builder.icmp_signed("<", size, word(8)), some, word(-1))
        return builder.and_(builder.load(at, align=1), mask)

    return types.uint64(text, types.int64, types.int64), emit


@intrinsic
def fetch_and_add(_: Any, at: Any, number: Any) -> Any:
    """Atomically add to the int64 at an address, and return its old value."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(args[0], args[1].type.as_pointer())
        return builder.atomic_rmw("add", pointer, args[1], "acq_rel")

    return types.int64(ADDRESS, types.int64), emit


def _tuple_loader(result: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], context.get_value_type(result).as_pointer()))

    return intrinsic(lambda _, at: (result(ADDRESS), emit))


ROWS_AT_ONCE = 6
"""One vector is scored against this many rows at once. That is half of a usual path in the tree."""

load_addresses = _tuple_loader(types.UniTuple(ADDRESS, ROWS_AT_ONCE))
"""The `ROWS_AT_ONCE` addresses that are stored from an address on."""

load_quad = _tuple_loader(types.UniTuple(types.float32, 4))
"""The four floats that are stored from an address on."""


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two addresses or integers, without a branch, for a choice that follows no pattern."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = ADDRESS if if_true == ADDRESS else types.intp
    return kind(types.boolean, kind, kind), emit


@intrinsic
def unlikely(_: Any, condition: Any) -> Any:
    """The condition, with a hint to compile the branch that it guards out of the usual path."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = args[0].type
        kind = ir.FunctionType(flag, [flag, flag])
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [args[0], flag(0)])

    return types.boolean(types.boolean), emit
