"""Read NumPy's .npy and .npz files: plain numbers and text only, and sizes checked first.

`np.load` allocates whatever a header claims.
"""

import io
import lzma
import math
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, NamedTuple

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0

from fastvec.storage.bounded import CHUNK_BYTES, BoundedReader, UnsupportedFileError, naming_faults
from fastvec.storage.streams import Source, name_of, plain_file, reading

_PLAIN_TYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248]|[US][1-9][0-9]{0,6})")
_LONGEST_HEADER = 10_000
# zipfile raises RuntimeError for a password or an unknown method, and OSError for a bad offset.
_ZIP_FAULTS = zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, OSError


class Header(NamedTuple):
    """What a .npy file says of its array."""

    dtype: np.dtype
    shape: tuple[int, ...]
    order: Literal["C", "F"]


def plain_dtype(code: str) -> np.dtype | None:
    """The type that a `code` such as `<f4` names, or None unless it is numbers or text."""
    return np.dtype(code) if _PLAIN_TYPE.fullmatch(code) else None


def read_header(reader: BoundedReader) -> Header:
    """Read the header of a .npy file from `reader`, and leave that at the array's first byte."""
    fault = UnsupportedFileError("holds something other than an array of plain numbers or text")
    magic, major, _ = reader.unpack("<6sBB")
    code = "<H" if major == 1 else "<I"
    (length,) = reader.unpack(code)
    if magic != b"\x93NUMPY" or length > _LONGEST_HEADER:
        raise fault
    header = io.BytesIO(struct.pack(code, length) + reader.take(length))
    read = read_array_header_1_0 if major == 1 else read_array_header_2_0
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns about files from Python 2.
            shape, is_fortran, dtype = read(header)
    except Exception:  # A header is a Python literal, whose parser has many kinds of error.
        raise fault from None
    if plain_dtype(dtype.str) is None or min(shape, default=0) < 0 or len(shape) > 32:
        raise fault
    reader.expect(math.prod(shape) * dtype.itemsize)
    return Header(dtype, shape, "F" if is_fortran else "C")


def read_values(reader: BoundedReader, dtype: np.dtype, count: int) -> list[Any]:
    """Read `count` items of `dtype` from `reader` as a list.

    An array pads each string to the longest, so it is never held whole.
    """
    step = max(1, CHUNK_BYTES // dtype.itemsize) * dtype.itemsize
    chunks = reader.chunks(count * dtype.itemsize, step)
    arrays = (checked_text(np.frombuffer(chunk, dtype)) for chunk in chunks)
    return [value for array in arrays for value in array.tolist()]


def checked_text(array: np.ndarray) -> np.ndarray:
    """Return `array`, unless it is text with code points that no Python string can hold."""
    if array.dtype.kind == "U":
        codes = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
        if codes.max(initial=0) > 0x10FFFF:
            raise ValueError("it holds text that is not Unicode")
    return array


def load_npy(source: Source, mmap: Any = None) -> np.ndarray:
    """Read a .npy file, or map it if `mmap` is a mode of `np.memmap`."""
    with reading(source) as stream, naming_faults(name_of(source)):
        reader = BoundedReader(stream, source=source)
        dtype, shape, order = read_header(reader)
        if mmap and (path := plain_file(source)) and math.prod(shape):
            return np.memmap(path, dtype, mmap, reader.tell(), shape, order)
        return reader.array(dtype, shape, order)


def seekable(source: Source, stream: IO[bytes], start: bytes) -> IO[bytes]:
    """Make `stream`, of which `start` was read, seekable. Only a plain file stays out of memory."""
    return stream if plain_file(source) else io.BytesIO(start + stream.read())


class Archive:
    """The arrays of a .npz file."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]

    @contextmanager
    def opened(self, name: str) -> Iterator[tuple[BoundedReader, Header]]:
        """Yield a reader at the first byte of the array of this `name`, and its header."""
        if name not in self.names:
            held = ", ".join(repr(name[:40]) for name in self.names[:9]) or "none"
            raise UnsupportedFileError(f"has no array named {name!r}; it has {held}")
        with self._archive.open(f"{name}.npy") as member:
            reader = BoundedReader(member)
            yield reader, read_header(reader)

    def array(self, name: str) -> np.ndarray:
        with self.opened(name) as (reader, header):
            return reader.array(*header)


@contextmanager
def open_npz(source: Source, stream: IO[bytes], start: bytes = b"") -> Iterator[Archive]:
    """Open a .npz file. A `ValueError` within the block is reported as damage to it.

    `start` is what was already read from `stream`.
    """
    content = seekable(source, stream, start)
    with naming_faults(name_of(source), *_ZIP_FAULTS), zipfile.ZipFile(content) as archive:
        yield Archive(archive)
