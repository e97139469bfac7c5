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


def _nameless_file() -> IO[bytes]:
    """Open a temporary file that disappears with the process, however that ends."""
    return tempfile.TemporaryFile()


class Spool:
    """An array that grows, and moves to a temporary file once it is large.

    `length` is the number of values that it will hold, if that is known.
    """

    def __init__(self, dtype: DTypeLike, length: int = 0) -> None:
        self._dtype = np.dtype(dtype)
        self._length = 0
        size = length * self._dtype.itemsize
        self._file: IO[bytes] = _nameless_file() if size > SPILL_BYTES else io.BytesIO(bytes(size))

    def __len__(self) -> int:
        return self._length

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, values: ArrayLike) -> None:
        array = np.ascontiguousarray(values, self._dtype)
        self._length += array.size
        if isinstance(held := self._file, io.BytesIO) and held.tell() + array.nbytes > SPILL_BYTES:
            self._file = _nameless_file()
            self._file.write(held.getvalue())
        self._file.write(array.data)

    def array(self) -> np.ndarray:
        """Return all that was appended, as a read-only array that outlives the spool."""
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getvalue(), self._dtype)  # This makes no copy.
        self._file.flush()
        mapped = _PrivateMap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, self._dtype)


def spooled(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A read-only copy of a 1-D array."""
    if len(values) <= _BATCH:
        return np.frombuffer(values.astype(dtype, copy=False).tobytes(), dtype)
    with Spool(dtype, len(values)) as spool:
        for start in range(0, len(values), _BATCH):
            spool.append(values[start : start + _BATCH])
        return spool.array()


def can_change(array: np.ndarray) -> bool:
    """Whether anyone could write to the array's memory, in this process or in another."""
    if array.flags.writeable:
        return True
    owner: object = array.base
    while isinstance(owner, (np.ndarray, memoryview)):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return not isinstance(owner, (bytes, _PrivateMap))


def immutable(values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """Return a contiguous, aligned 1-D array that nothing can change, copying only if needed."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"the array must be 1-D, not {array.ndim}-D")
    is_fit = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
    return array if is_fit and not can_change(array) else spooled(array, dtype)
