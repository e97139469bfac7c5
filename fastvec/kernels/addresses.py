"""`Address`: a Numba pointer into an array. Adding an integer moves it by that many bytes.

Never hold an address as an integer. LLVM's code generator may then take the offset for the base,
and once Numba has inlined that code, an offset of 0 is a null pointer and the code is deleted.
"""

import operator
from typing import Any, TypeAlias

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
    return lambda at, offset: (
        ADDRESS if at == ADDRESS and isinstance(offset, types.Integer) else None
    )


@lower_builtin(operator.add, _AddressType, types.Integer)
def _sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [context.cast(builder, args[1], signature.args[1], types.intp)])


@intrinsic
def address(_: Any, array: Any, index: Any) -> Any:
    """Where `array[index]` starts: an element of a vector, or a row of a C-ordered matrix.

    This is where `NUMBA_BOUNDSCHECK=1` checks the index.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Loops over rows are short. Unrolling them, which this attribute stops in the calling
        # function, adds only mispredicted branches and compile time.
        builder.function.attributes.add("optsize")
        parts = context.make_array(array)(context, builder, args[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, args[1], builder.extract_value(parts.shape, 0))
        step = builder.extract_value(parts.strides, 0)
        if array.ndim == 1 and array.layout == "C":
            step = step.type(array.dtype.bitwidth // 8)
        first = builder.bitcast(parts.data, cgutils.voidptr_t)
        return builder.gep(first, [builder.mul(args[1], step)])

    return ADDRESS(array, types.intp), emit


@intrinsic
def load_address(_: Any, at: Any) -> Any:
    """The address that is stored at `at`, in an array of `np.intp`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], cgutils.voidptr_t.as_pointer()))

    return ADDRESS(ADDRESS), emit


def _tuple_loader(result: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], context.get_value_type(result).as_pointer()))

    return intrinsic(lambda _, at: (result(ADDRESS), emit))


load_addresses = _tuple_loader(types.UniTuple(ADDRESS, 8))
"""The eight addresses that are stored from an address on."""

load_quad = _tuple_loader(types.UniTuple(types.float32, 4))
"""The four floats that are stored from an address on."""


@intrinsic
def store_address(_: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.bitcast(args[0], cgutils.voidptr_t.as_pointer()))

    return types.void(ADDRESS, ADDRESS), emit


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two addresses or integers, without a branch, for a choice that follows no pattern."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = ADDRESS if if_true == ADDRESS else types.intp
    return kind(types.boolean, kind, kind), emit
