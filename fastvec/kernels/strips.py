"""A row that is too long for the registers is handled a strip at a time."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastvec.kernels.simd import Floats


@intrinsic(prefer_literal=True)
def by_strips(typing: Any, phase: Any, arguments: Any, rows_of: Any, held: Any) -> Any:
    """Call `phase(*arguments, offset, strip)` along a row of the `Layout` `rows_of`.

    `held` is a constant: how many strips the phase keeps in registers. `offset` is in bytes, and
    `strip` is zeros of the strip's size. A phase may return a single register. Those are added.
    """
    if not isinstance(held, types.IntegerLiteral):
        return None
    count, size, last = rows_of.layout.strips(held.literal_value)
    given = [*map(types.unliteral, arguments), types.intp]
    calls = {
        floats: phase.get_call_type(typing, (*given, Floats(rows_of.layout.lanes, floats)), {})
        for floats in ({size, last} if count else {last})
    }
    result = calls[last].return_type

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.add("optsize")  # As `address` does, and for that reason.
        intp, values = context.get_value_type(types.intp), cgutils.unpack_tuple(builder, args[1])
        total = cgutils.alloca_once_value(builder, context.get_constant_null(result))

        def call(floats: int, offset: Any) -> None:
            strip = context.get_constant_null(calls[floats].args[-1])
            value = context.get_function(phase, calls[floats])(builder, [*values, offset, strip])
            if result != types.void:
                terms = (builder.extract_value(each, 0) for each in (builder.load(total), value))
                builder.store(cgutils.pack_array(builder, [builder.fadd(*terms)]), total)

        if count:
            with cgutils.for_range(builder, intp(count + (size == last))) as loop:
                call(size, builder.mul(loop.index, intp(4 * size)))
        if size != last or not count:
            call(last, intp(4 * size * count))
        return builder.load(total)

    return result(phase, types.Tuple(given[:-1]), rows_of, held), emit
