"""How a matrix's rows lie in memory and in vector registers."""

import platform
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.core.imputils import lower_constant
from numba.extending import models, register_model, typeof_impl

LINE_BYTES = 64
LINE_FLOATS = 16
_SPARE_REGISTERS = 3


@cache
def native_registers() -> tuple[int, int]:
    """The floats in a vector register, and the registers, of the CPU that Numba compiles for."""
    if "+neon" in (features := _features()):
        return 4, 32
    if "+avx512f" in features:
        return 16, 32
    return 8 if {"+avx", "+avx2"} & features else 4, 16


def converts_halves() -> bool:
    """Whether that CPU has an instruction that turns float16 into float32."""
    return bool({"+neon", "+f16c"} & _features())


def _features() -> set[str]:
    if platform.machine().lower() in ("aarch64", "arm64"):
        return {"+neon"}
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return set(features.split(","))


class Strips(NamedTuple):
    """A row as `count` strips of `size` floats, and then one of `last` floats."""

    count: int  # type: ignore[assignment]
    size: int
    last: int


class Layout(NamedTuple):
    """Rows of `size` floats, on a CPU that has `registers` vector registers of `lanes` floats.

    In a kernel it is a constant, which tells the functions that take it how to compile.
    """

    size: int
    lanes: int
    registers: int

    @classmethod
    def of(cls, size: int) -> "Layout":
        return cls(size, *native_registers())

    def strips(self, held: int) -> Strips:
        """The fewest strips of which `held` fit in the registers, beside a few spare ones."""
        most = max(1, (self.registers - _SPARE_REGISTERS) // held)
        total = -(-self.size // self.lanes)
        count = -(-total // most) - 1
        size = -(-total // (count + 1)) * self.lanes
        return Strips(count, size, self.size - count * size)


class LayoutType(types.Dummy):
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(repr(layout))


typeof_impl.register(Layout)(lambda layout, _: LayoutType(layout))
register_model(LayoutType)(models.OpaqueModel)
lower_constant(LayoutType)(lambda context, *_: context.get_dummy_value())


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line."""
    raw = np.zeros(rows * columns + LINE_FLOATS, np.float32)
    return raw[-raw.ctypes.data % LINE_BYTES // 4 :][: rows * columns].reshape(rows, columns)


def padded_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix whose every row starts on a cache line, which is quickest to train."""
    return aligned_zeros(rows, whole_lines(columns))[:, :columns]


def whole_lines(floats: int) -> int:
    return -(-floats // LINE_FLOATS) * LINE_FLOATS
