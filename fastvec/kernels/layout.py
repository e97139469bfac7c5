"""How a matrix's rows lie in memory and in vector registers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import config
from numba.core.codegen import get_host_cpu_features

LINE_BYTES = 64
LINE_FLOATS = 16


def native_lanes() -> int:
    """Floats per vector register on the CPU that Numba compiles for."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return 16 if "+avx512f" in features.split(",") else 8


class Layout(NamedTuple):
    """A row is `strips` strips, each held whole in `registers` registers of `lanes` floats."""

    lanes: int
    registers: int
    strips: int

    @classmethod
    def of(cls, vector_size: int, lanes: int | None = None) -> "Layout":
        lanes = lanes or native_lanes()
        # AVX2 has 16 registers and AVX-512 has 32. A few stay free for sums and factors.
        most = 13 if lanes == 8 else 26
        needed = -(-vector_size // lanes)
        strips = -(-needed // most)
        return cls(lanes, -(-needed // strips), strips)

    @property
    def stride(self) -> int:
        """Floats from one row to the next: whole cache lines, so that rows never share one."""
        return -(-self.lanes * self.registers * self.strips // LINE_FLOATS) * LINE_FLOATS

    @property
    def prefetched(self) -> int:
        """Registers of a row that are worth prefetching. The hardware follows a longer one."""
        return min(self.registers * self.strips, 512 // self.lanes)

    def zeros(self, rows: int) -> np.ndarray:
        return aligned_zeros(rows, self.stride)

    def empty(self, rows: int) -> np.ndarray:
        return _aligned(np.empty, rows, self.stride)

    def pad(self, matrix: np.ndarray) -> np.ndarray:
        """A copy as kernels take it. The padding is zero, and training keeps it zero."""
        padded = self.zeros(len(matrix))
        padded[:, : matrix.shape[1]] = matrix
        return padded


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    return _aligned(np.zeros, rows, columns)


def _aligned(allocate: Callable[..., np.ndarray], rows: int, columns: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line."""
    raw = allocate(rows * columns + LINE_FLOATS, np.float32)
    skip = -raw.ctypes.data % LINE_BYTES // raw.itemsize
    return raw[skip : skip + rows * columns].reshape(rows, columns)
