"""Readers that go on to the real end of their input, where Python's own can stop early."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

_PACKED_BYTES = 1 << 16
_PAUSE_SECONDS = 0.001


class AllStreams(io.RawIOBase):
    """Decompresses a file of concatenated streams, with a new `decompressor()` for each.

    Python's own readers take a damaged later stream for trailing junk, and stop without an error.
    `padding` is a byte that the format allows after a stream.
    """

    def __init__(self, packed: IO[bytes], decompressor: Callable[[], Any], padding: bytes) -> None:
        self._packed, self._new, self._padding = packed, decompressor, padding
        self._current = decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._current.eof:
                block = self._current.unused_data
                while not (block := block.lstrip(self._padding)):
                    if not (block := self._packed.read(_PACKED_BYTES)):
                        return 0
                self._current = self._new()
            elif not self._current.needs_input:
                block = b""
            elif not (block := self._packed.read(_PACKED_BYTES)):
                raise EOFError("a compressed stream has no end")
            data = self._current.decompress(block, len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek. It waits out a pause."""

    closed = False  # Each read checks this, and the inherited property is slower than a short read.

    def __init__(self, stream: IO[bytes], start: bytes = b"") -> None:
        self._stream, self._start, self._position = stream, start, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = len(buffer)
        held = self._start[self._position : self._position + size]
        while (data := held or self._stream.read(size)) is None:
            time.sleep(_PAUSE_SECONDS)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def waiting(stream: Any) -> Iterator[Any]:
    """Wrap a stream, so that a pause in a non-blocking pipe is not taken for its end."""
    if isinstance(stream, io.RawIOBase | io.BufferedReader) and not stream.seekable():
        yield io.BufferedReader(Rewound(stream))  # type: ignore[arg-type]
    elif (descriptor := _non_blocking_descriptor(stream)) is None:
        yield stream
    else:
        # A text or gzip layer does not tell a pause from the end, so the pipe has to block.
        os.set_blocking(descriptor, True)
        try:
            yield stream
        finally:
            os.set_blocking(descriptor, False)


def _non_blocking_descriptor(stream: Any) -> int | None:
    for layer in "buffer", "fileobj", "raw":
        stream = getattr(stream, layer, stream)
    if os.name == "posix" and isinstance(stream, io.FileIO):
        return None if os.get_blocking(stream.fileno()) else stream.fileno()
    return None
