"""Arrays that nothing can change: in memory, or in a temporary file once they are large."""

import io
import mmap
import tempfile
from typing import IO

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

SPILL_BYTES = 96 << 20
_BATCH = 1 << 18


class _PrivateMap(mmap.mmap):
    """A read-only map of a file that no one else can open."""


class Spool:
    """An array that grows."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._length = 0
        self._file: IO[bytes] = io.BytesIO()

    def __len__(self) -> int:
        return self._length

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, values: ArrayLike) -> None:
        """Add values at the end."""
        array = np.ascontiguousarray(values, self._dtype)
        self._length += array.size
        if isinstance(held := self._file, io.BytesIO) and held.tell() + array.nbytes > SPILL_BYTES:
            # The file has no name, so it goes with the process however that ends.
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(held.getvalue())
        self._file.write(array.data)

    def array(self) -> np.ndarray:
        """Everything appended, read-only. It outlives the spool."""
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getvalue(), self._dtype)  # That makes no copy.
        self._file.flush()
        return np.frombuffer(
            _PrivateMap(self._file.fileno(), 0, access=mmap.ACCESS_READ), self._dtype
        )


def spooled(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A read-only copy of a 1-D array."""
    with Spool(dtype) as spool:
        for start in range(0, len(values), _BATCH):
            spool.append(values[start : start + _BATCH])
        return spool.array()


def immutable(values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A contiguous, aligned 1-D array that nothing can change. It is copied unless it is one."""
    array = owner = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"the array must be 1-D, not {array.ndim}-D")
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj  # type: ignore[assignment]
    flags = array.flags
    is_fit = array.dtype == dtype and flags.c_contiguous and flags.aligned and not flags.writeable
    return array if is_fit and isinstance(owner, bytes | _PrivateMap) else spooled(array, dtype)
