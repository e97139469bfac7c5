"""Elementary functions that run in vector lanes. All but one take `Floats`."""

import math

import numpy as np

from fastvec.kernels.jit import inline
from fastvec.kernels.simd import (
    Vector,
    exponent,
    fma,
    mantissa,
    rough_inverse_root,
    shift_into_exponent,
)

_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
_TWO_OVER_LN2 = 2 / math.log(2)
_LOG2_E = 1 / math.log(2)
# Adding this rounds to a whole number, and leaves that plus the exponent's bias in the low bits.
_ROUNDER = 1.5 * 2**23 + 127


@inline
def exp(x: Vector) -> Vector:
    """e**x as a power of two times a short series, to 4 parts in a million, for |x| < 87."""
    rounded = fma(x, _LOG2_E, _ROUNDER)
    rest = fma(rounded - _ROUNDER, -1 / _LOG2_E, x)
    square = rest * rest
    high = fma(fma(rest, 1 / 120, 1 / 24), square, fma(rest, 1 / 6, 1 / 2))
    return fma(high, square, rest + 1) * shift_into_exponent(rounded)


@inline
def log(x: Vector) -> Vector:
    """The natural logarithm, from the exponent and a series, to 1 part in 100,000."""
    ratio = (mantissa(x) - 1) / (mantissa(x) + 1)
    square = ratio * ratio
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2)
    return fma(exponent(x), 1 / _LOG2_E, series * ratio)


@inline
def inverse_root(x: Vector) -> Vector:
    """1 / sqrt(x) by one step of Newton's method, to 1 part in 1,000, with no division."""
    guess = rough_inverse_root(x)
    # Newton's constants 1.5 and 0.5 always give too little. These centre the error on zero.
    return guess * fma(x * guess * guess, -0.50044, 1.50132)


@inline
def log2(x: float) -> float:
    """log2 of one float64, to ten digits. Unlike C's, it lets LLVM vectorize a loop."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # From √½ to √2.
    z = (mantissa - 1) / (mantissa + 1)
    q = z * z
    atanh = z * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * (1 / 11))))))
    return np.int32(exponent) + _TWO_OVER_LN2 * atanh
