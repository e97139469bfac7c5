"""The safetensors layout, written and read a chunk at a time.

A file is the length of a JSON header, that header, and the arrays' bytes. The safetensors library
is not used, since it holds a second copy of what it writes to or reads from a stream, and cannot
checksum the bytes as they pass.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from fastvec._support.machine import threads_for_brief_job
from fastvec._support.threads import for_each
from fastvec.storage.spool import Spool, can_change

DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}
_CHUNK_BYTES = 1 << 19  # A chunk stays in the cache between its copy and its checksum.
_PART_BYTES = 1 << 23  # It is a whole number of words, so the checksums of parts add up.
_MOST_READERS = 8  # So many use all the bandwidth of a disk or of the memory.
_LONGEST_HEADER = 100_000_000  # This is the format's own limit.


class Tensor(NamedTuple):
    """An array's entry in the header."""

    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Checksum:
    """The sum of the 64-bit words, and of the bytes left over. A CRC would double the load time."""

    def __init__(self) -> None:
        self._sum, self._rest = 0, np.empty(0, np.uint8)

    def add(self, data: np.ndarray) -> None:
        data = np.concatenate([self._rest, data]) if len(self._rest) else data
        whole = len(data) // 8 * 8
        self._sum += int(data[:whole].view("<u8").sum(dtype=np.uint64))
        self._rest = data[whole:].copy()

    def __int__(self) -> int:
        return (self._sum + sum(self._rest.tolist())) % 2**64


def write_header(stream: IO[bytes], tensors: Mapping[str, Tensor], text: dict[str, str]) -> None:
    """Start a file whose arrays follow in the order of `tensors`."""
    names = {dtype: name for name, dtype in DTYPES.items()}
    layout: dict[str, Any] = {"__metadata__": text}
    at = 0
    for name, tensor in tensors.items():
        span = [at, at := at + tensor.nbytes]
        layout[name] = {"dtype": names[tensor.dtype], "shape": tensor.shape, "data_offsets": span}
    header = json.dumps(layout, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    if len(header) > _LONGEST_HEADER:
        raise ValueError(f"cannot save metadata of over {_LONGEST_HEADER:,} bytes")
    stream.write(len(header).to_bytes(8, "little") + header)


def write_array(stream: IO[bytes], array: np.ndarray, dtype: np.dtype) -> int:
    """Write an array, and return the checksum of what was written, even if it changes meanwhile."""
    checksum, snapshot = Checksum(), np.array if can_change(array) else np.asarray
    for chunk in _chunks(array):
        data = snapshot(chunk, dtype, order="C").reshape(-1).view(np.uint8)
        checksum.add(data)
        stream.write(data.data)
    return int(checksum)


def _chunks(array: np.ndarray) -> Iterator[np.ndarray]:
    if array.nbytes <= _CHUNK_BYTES:
        yield array
    elif rows := _CHUNK_BYTES * len(array) // array.nbytes:
        yield from (array[at : at + rows] for at in range(0, len(array), rows))
    else:
        for row in array:
            yield from _chunks(row)


def read_at(descriptor: int, start: int, tensor: Tensor) -> tuple[np.ndarray, int]:
    """Read the array at byte `start` of a file on several threads. Return it with its checksum."""
    array = np.empty(tensor.shape, tensor.dtype)
    data, sums = array.reshape(-1).view(np.uint8), list[int]()

    def read_part(at: int) -> None:
        # A part is read in one call, since threads that read small chunks wait for the GIL.
        checksum, part, done = Checksum(), data[at : at + _PART_BYTES], 0
        while done < len(part):
            if not (count := os.preadv(descriptor, [part.data[done:]], start + at + done)):
                raise ValueError("it ends early")
            done += count
        checksum.add(part)
        sums.append(int(checksum))

    parts = range(0, len(data), _PART_BYTES)
    for_each(read_part, parts, threads_for_brief_job(min(len(parts), _MOST_READERS)))
    return array, sum(sums) % 2**64


class TensorReader:
    """Reads the header at once, and then the arrays in the order of `tensors`.

    `start` is what was already read from `stream`.
    """

    def __init__(self, stream: IO[bytes], start: bytes) -> None:
        self._stream, self._start = stream, np.frombuffer(start, np.uint8)
        length = int.from_bytes(self._fill(np.empty(8, np.uint8)).tobytes(), "little")
        if length > _LONGEST_HEADER:
            raise ValueError("its header is too long")
        self._layout = json.loads(self._fill(np.empty(length, np.uint8)).tobytes())
        self.text: dict[str, str] = self._layout.pop("__metadata__", None) or {}
        self.data_start = 8 + length

    def tensors(self) -> dict[str, Tensor]:
        """List the header's arrays, and check that they follow one another without a gap."""
        tensors, at = {}, 0
        for name, entry in sorted(self._layout.items(), key=lambda item: item[1]["data_offsets"]):
            tensor = tensors[name] = Tensor(DTYPES[entry["dtype"]], tuple(entry["shape"]))
            is_shape = all(type(size) is int and size >= 0 for size in tensor.shape)
            if not is_shape or entry["data_offsets"] != [at, at := at + tensor.nbytes]:
                raise ValueError(f"the shape of {name!r} does not fit its place")
        return tensors

    def read(self, tensor: Tensor) -> tuple[np.ndarray, int]:
        """Read the next array, and return it with its checksum."""
        array, checksum = np.empty(tensor.shape, tensor.dtype), Checksum()
        for chunk in _chunks(array.reshape(-1).view(np.uint8)):
            checksum.add(self._fill(chunk))
        return array, int(checksum)

    def spool(self, tensor: Tensor) -> tuple[np.ndarray, int]:
        """Do what `read` does, into a read-only array that is kept in a file if it is large."""
        buffer, checksum = np.empty(_CHUNK_BYTES, np.uint8), Checksum()
        with Spool(np.uint8, tensor.nbytes) as spool:
            while left := tensor.nbytes - len(spool):
                checksum.add(chunk := self._fill(buffer[:left]))
                spool.append(chunk)
            return spool.array().view(tensor.dtype).reshape(tensor.shape), int(checksum)

    def require_end(self) -> None:
        """Raise unless all was read. A decompressor checks its own sum only at the end."""
        if len(self._start) or self._stream.read(1):
            raise ValueError("more follows its last array")

    def _fill(self, buffer: np.ndarray) -> np.ndarray:
        at = min(len(buffer), len(self._start))
        buffer[:at], self._start = self._start[:at], self._start[at:]
        while at < len(buffer):
            if hasattr(self._stream, "readinto"):
                count = self._stream.readinto(buffer[at:].data)
            else:
                count = len(data := self._stream.read(len(buffer) - at))
                buffer[at : at + count] = np.frombuffer(data, np.uint8)
            if not count:
                raise ValueError("it ends early")
            at += count
        return buffer
