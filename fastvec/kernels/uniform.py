"""First weights: the uniform numbers of NumPy's default generator, from any point of its stream."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastvec.kernels.addresses import ADDRESS, address
from fastvec.kernels.jit import kernel
from fastvec.kernels.simd import store, zeros
from fastvec.kernels.structs import Matrix, Struct, UInt64s

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


class Uniform(Struct):
    generator: UInt64s  # The state and the increment of PCG64, each with its low half first.
    rows: Matrix
    size: int
    divisor: float


@intrinsic
def _next_bits(_: Any, generator: Any) -> Any:
    """A step of PCG64 with the output XSL RR (O'Neill, 2014), which needs 128-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        at = builder.bitcast(args[0], wide.as_pointer())
        increment = builder.load(builder.gep(at, [word(1)]), align=8)
        state = builder.add(builder.mul(builder.load(at, align=8), wide(_MULTIPLIER)), increment)
        builder.store(state, at, align=8)
        high = builder.trunc(builder.lshr(state, wide(64)), word)
        bits, turn = builder.xor(high, builder.trunc(state, word)), builder.lshr(high, word(58))
        back = builder.and_(builder.neg(turn), word(63))
        return builder.or_(builder.lshr(bits, turn), builder.shl(bits, back))

    return types.uint64(ADDRESS), emit


@kernel
def fill_uniform(uniform: Uniform) -> None:
    """Each value becomes (u - 0.5) / divisor, for the next float32 u of `Generator.random`."""
    bits, count, divisor = np.uint64(0), 0, uniform.divisor
    for row in range(len(uniform.rows)):
        for offset in range(0, 4 * uniform.size, 4):
            # Each half of a draw gives 24 bits to one float.
            bits = bits >> 32 if count & 1 else _next_bits(address(uniform.generator, 0))
            u = zeros(1, 1) + np.int32(np.int64(bits) >> 8 & 0xFFFFFF)
            store(address(uniform.rows, row) + offset, (u * (1 / 0x1000000) - 0.5) / divisor)
            count += 1
