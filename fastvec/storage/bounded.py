"""Read binary files that state their own sizes, without trusting those sizes."""

import io
import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from fastvec.storage.container import SIGNATURE_BYTES, is_container
from fastvec.storage.streams import Source, TruncatedFileError, name_of, plain_file, reading
from fastvec.storage.whole import Rewound

CHUNK_BYTES = 1 << 20


class BoundedReader(io.BufferedReader):
    """A stream that allocates memory only for bytes that the file really has.

    Its own methods raise `EOFError` if fewer bytes are left than were asked for. `start` is what
    was already read from `stream`, which is left open. If `source` is a plain file, its size is
    known in advance.
    """

    def __init__(self, stream: IO[bytes], start: bytes = b"", source: Source | None = None) -> None:
        super().__init__(Rewound(stream, start), 1 << 16)
        path = None if source is None else plain_file(source)
        self.size = None if path is None else os.path.getsize(path)

    def expect(self, count: int) -> None:
        """Raise now if the file is known to have fewer than `count` bytes left."""
        if count < 0:
            raise ValueError("it states a negative size")
        if self.size is not None and count > (left := self.size - self.tell()):
            raise EOFError(f"{count:,} more bytes should follow, and {left:,} do")

    def chunks(self, count: int, step: int = CHUNK_BYTES) -> Iterator[bytes | bytearray]:
        """Yield the next `count` bytes, `step` at a time."""
        self.expect(count)
        for done in range(0, count, step):
            yield self.take(min(step, count - done))

    def take(self, count: int) -> bytes | bytearray:
        """Return the next `count` bytes."""
        if not 0 <= count <= CHUNK_BYTES:
            whole = bytearray()
            for chunk in self.chunks(count):
                whole += chunk
            return whole
        data = self.read(count)
        if len(data) < count:
            raise EOFError("it ends early")
        return data

    def skip(self, count: int) -> None:
        for _ in self.chunks(count):
            pass

    def unpack(self, layout: str) -> tuple[Any, ...]:
        """Return the next values, given their `layout` in the notation of `struct`."""
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def array(self, dtype: np.dtype, shape: tuple[int, ...], order: Any = "C") -> np.ndarray:
        """Return the next bytes as a writable array of this `dtype`, `shape` and `order`."""
        data = self.take(math.prod(shape) * dtype.itemsize)
        writable = data if isinstance(data, bytearray) else bytearray(data)
        return np.frombuffer(writable, dtype).reshape(shape, order=order)


class OpenFile(NamedTuple):
    """A file whose first bytes, `start`, were read to tell its format. A pipe opens only once."""

    source: Source
    stream: IO[bytes]
    start: bytes

    @property
    def name(self) -> str:
        return name_of(self.source)

    def reader(self) -> BoundedReader:
        """A reader of the whole file, from its first byte."""
        return BoundedReader(self.stream, self.start, self.source)


@contextmanager
def open_file(source: Source) -> Iterator[OpenFile]:
    with reading(source) as stream:
        if isinstance(start := stream.read(SIGNATURE_BYTES), str):
            raise TypeError(f'{name_of(source)} is open as text: open it with "rb"')
        # Other formats are told apart by much more of the file.
        rest = b"" if is_container(start) else stream.read(CHUNK_BYTES - len(start))
        yield OpenFile(source, stream, start + rest)


class UnsupportedFileError(ValueError):
    """A file is intact, but cannot be opened. The message is put after the file's name."""


@contextmanager
def naming_faults(name: str, *others: type[Exception]) -> Iterator[None]:
    """Report what goes wrong in parsing a file as a `ValueError` that names it.

    `others` are further exceptions by which a library reports damage.
    """
    damage: tuple[type[Exception], ...] = (ValueError, OverflowError, *others)
    try:
        yield
    except UnsupportedFileError as error:
        raise ValueError(f"{name} {error}") from None
    except EOFError as error:
        raise TruncatedFileError(f"{name} is truncated: {error}") from None
    except damage as error:
        raise ValueError(f"{name} is damaged: {error}") from None
