"""A row that is too long for the registers is handled a strip at a time."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastvec.kernels.layout import Layout
from fastvec.kernels.simd import Floats


def _by_strips(width: str) -> Any:
    def define(typing: Any, phase: Any, arguments: Any, size: Any, lanes: Any) -> Any:
        if not (isinstance(size, types.IntegerLiteral) and isinstance(lanes, types.IntegerLiteral)):
            return None
        strips = getattr(Layout(size.literal_value, lanes.literal_value), width)
        given = [*map(types.unliteral, arguments), types.intp]
        calls = {
            floats: phase.get_call_type(typing, (*given, Floats(lanes.literal_value, floats)), {})
            for floats in (strips.size, strips.last)
        }
        result = calls[strips.last].return_type

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            builder.function.attributes.add("optsize")  # As `address` does, and for that reason.
            intp, values = (
                context.get_value_type(types.intp),
                cgutils.unpack_tuple(builder, args[1]),
            )
            total = cgutils.alloca_once_value(builder, context.get_constant_null(result))

            def call(floats: int, offset: Any) -> None:
                strip = context.get_constant_null(calls[floats].args[-1])
                value = context.get_function(phase, calls[floats])(
                    builder, [*values, offset, strip]
                )
                if result != types.void:
                    builder.store(builder.fadd(builder.load(total), value), total)

            with cgutils.for_range(builder, intp(strips.last_at // (4 * strips.size))) as loop:
                call(strips.size, builder.mul(loop.index, intp(4 * strips.size)))
            call(strips.last, intp(strips.last_at))
            return builder.load(total)

        return result(phase, types.Tuple(given[:-1]), size, lanes), emit

    return intrinsic(prefer_literal=True)(define)


by_narrow_strips = _by_strips("narrow")
"""`(phase, arguments, size, lanes)`: call `phase(*arguments, offset, strip)` along a row.

The row has `size` floats. `offset` is in bytes, and `strip` is zeros of the strip's size. Returns
the sum of the results, if the phase has any. See `Layout.narrow`.
"""

by_wide_strips = _by_strips("wide")
"""The same, by `Layout.wide`."""
