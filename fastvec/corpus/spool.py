"""An array that grows, and moves to a temporary file once it is large."""

import mmap
import tempfile

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

SPILL_BYTES = 96 << 20


class Spool:
    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._length = 0
        # The file has no name, so it goes with the process however that ends.
        self._file = tempfile.SpooledTemporaryFile(SPILL_BYTES)  # noqa: SIM115

    def __len__(self) -> int:
        return self._length

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, values: ArrayLike) -> None:
        array = np.ascontiguousarray(values, self._dtype)
        self._file.write(array.data)
        self._length += array.size

    def array(self) -> np.ndarray:
        """Everything appended, read-only. It outlives the spool."""
        self._file.seek(0)
        if self._length * self._dtype.itemsize <= SPILL_BYTES:
            return np.frombuffer(self._file.read(), self._dtype)
        return np.frombuffer(
            mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), self._dtype
        )
