"""A prefetch for memory that threads share. The one in `simd` claims its lines for writing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def read_ahead(_: Any, at: Any) -> Any:
    """Ask for the cache line at a byte address. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # To read, kept close, data.
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), *flags])

    return types.void(types.intp), emit
