"""How a matrix's rows lie in memory and in vector registers."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import config
from numba.core.codegen import get_host_cpu_features

LINE_BYTES = 64
LINE_FLOATS = 16


@cache
def native_lanes() -> int:
    """Floats per vector register on the CPU that Numba compiles for."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return 16 if "+avx512f" in features.split(",") else 8


class Strips(NamedTuple):
    """A row as strips of `size` floats, and then, from byte `last_at` on, one of `last` floats."""

    size: int
    last: int
    last_at: int


class Layout(NamedTuple):
    """Rows of `size` floats, on a CPU with 32 registers of 16 `lanes`, or 16 registers of 8."""

    size: int
    lanes: int

    @classmethod
    def of(cls, size: int) -> "Layout":
        return cls(size, native_lanes())

    @property
    def narrow(self) -> Strips:
        """Strips of which eight fit in the registers."""
        return self._strips(2, 3) if self.lanes == 16 else self._strips(1, 1)

    @property
    def wide(self) -> Strips:
        """Strips of which two fit in the registers."""
        return self._strips(10, 13) if self.lanes == 16 else self._strips(6, 7)

    @property
    def fetched(self) -> int:
        """Floats to prefetch of a row that may start inside a line. Hardware follows the rest."""
        return min(self.size + LINE_FLOATS - 1, 512)

    def _strips(self, registers: int, most_in_last: int) -> Strips:
        size = registers * self.lanes
        before = size * max(0, -(-(self.size - most_in_last * self.lanes) // size))
        last = self.size - before
        return Strips(size if before else last, last, 4 * before)


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line."""
    return _aligned_bytes(4 * rows * columns).view(np.float32).reshape(rows, columns)


def padded_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix whose every row starts on a cache line, which is quickest to train."""
    return aligned_zeros(rows, whole_lines(columns))[:, :columns]


def whole_lines(floats: int) -> int:
    return -(-floats // LINE_FLOATS) * LINE_FLOATS


def record_type(**fields: np.dtype | type | tuple) -> np.dtype:
    """A structure whose every field starts on a cache line."""
    formats = [np.dtype(field) for field in fields.values()]
    sizes = [-(-each.itemsize // LINE_BYTES) * LINE_BYTES for each in formats]
    *offsets, size = np.cumsum([0, *sizes], dtype=np.int64).tolist()
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    )


def aligned_records(count: int, dtype: np.dtype) -> np.ndarray:
    return _aligned_bytes(count * dtype.itemsize).view(dtype)


def _aligned_bytes(count: int) -> np.ndarray:
    raw = np.zeros(count + LINE_BYTES, np.uint8)
    skip = -raw.ctypes.data % LINE_BYTES
    return raw[skip : skip + count]
