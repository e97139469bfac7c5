"""Our own file format: named arrays and JSON in one safetensors file. See docs/files.md."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from fastvec.storage.streams import Source, name_of, plain_file, reading, writing
from fastvec.storage.tensors import DTYPES, Tensor, TensorReader, read_at, write_array, write_header

VERSION = 2
SIGNATURE_BYTES = 64
# The checksums are the last array, since each is known only once its array is written, and a pipe
# cannot seek back.
_CHECKSUMS = "fastvec.checksums"


@dataclass(frozen=True)
class Container:
    """What a file holds, with its name and the version of the format that it was saved in."""

    kind: str
    arrays: dict[str, np.ndarray]
    metadata: dict[str, Any]
    name: str = "the file"
    version: int = VERSION

    def checked(self) -> AbstractContextManager[None]:
        """A context in which a missing or ill-fitting part is reported as damage to this file."""
        return _reporting_damage(self.name)


def save_container(
    path: Source, kind: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]
) -> None:
    """Write atomically, without copying the arrays. The same content gives the same bytes.

    The arrays may have any layout, and another thread may be writing to them. `metadata` is
    anything that JSON holds.
    """
    views = {name: np.asarray(array) for name, array in arrays.items()}
    # The widest types come first, which keeps every array aligned for mapping.
    order = sorted(views, key=lambda name: (-views[name].itemsize, name))
    tensors = {name: _tensor(name, views[name]) for name in order}
    description = {"version": VERSION, "kind": kind, "metadata": dict(metadata)}
    text = {"fastvec": json.dumps(description, sort_keys=True, default=plain_number)}
    with writing(path) as stream:
        write_header(stream, tensors | {_CHECKSUMS: Tensor(DTYPES["U8"], (len(order), 8))}, text)
        sums = {name: write_array(stream, views[name], tensors[name].dtype) for name in order}
        stream.write(b"".join(sums[name].to_bytes(8, "little") for name in sorted(sums)))


def load_container(
    path: Source, kinds: tuple[str, ...], mmap: str | None = None, spool: bool = False
) -> Container:
    """Read a file of one of the `kinds`, and check its sums unless it is mapped.

    `mmap` is "r" to map the arrays read-only, or "c" for copy on write. With `spool`, the arrays
    are read-only copies, of which the large ones are in temporary files.
    """
    with reading(path) as stream:
        return read_container(path, stream, stream.read(SIGNATURE_BYTES), kinds, mmap, spool)


def read_container(
    path: Source,
    stream: IO[bytes],
    start: bytes,
    kinds: tuple[str, ...],
    mmap: str | None,
    spool: bool = False,
) -> Container:
    """Do what `load_container` does, for a stream from which `start` has already been read."""
    name, local = name_of(path), plain_file(path)
    if mmap not in (None, "r", "c"):
        raise ValueError(f'mmap must be None, "r" or "c", not {mmap!r}')
    if not is_container(start):
        raise ValueError(f"{name} is {'not a file saved by fastvec' if start else 'empty'}")
    if mmap and not local:
        raise OSError(f"cannot memory-map {name}: that needs a local, uncompressed file")

    with _reporting_damage(name):
        reader = TensorReader(stream, start)
        text = reader.text.get("fastvec")
        description = json.loads(text or "{}")
        newer = text and description["version"] > VERSION
    if not text:
        raise ValueError(f"{name} is a safetensors file, but not one saved by fastvec")
    if newer:
        raise ValueError(
            f"{name} has format version {description['version']}, newer than this release "
            f"reads ({VERSION}): upgrade fastvec"
        )
    if (kind := description.get("kind")) not in kinds:
        raise ValueError(f"{name} is a {kind} file, where {' or '.join(kinds)} is needed")

    with _reporting_damage(name):
        tensors = reader.tensors()
        size = reader.data_start + sum(tensor.nbytes for tensor in tensors.values())
        if local and (found := os.fstat(stream.fileno()).st_size) != size:
            raise ValueError(f"it has {found:,} bytes, and its header says {size:,}")
        sums: dict[str, int] = {}
        if mmap:
            # Checking a map would read the whole file, which is what mapping avoids.
            arrays = _map_arrays(stream, reader.data_start, tensors, mmap)
        elif local and not spool and hasattr(os, "preadv"):  # Windows has no `preadv`.
            arrays, at = {}, reader.data_start
            for key, tensor in tensors.items():
                arrays[key], sums[key] = read_at(stream.fileno(), at, tensor)
                at += tensor.nbytes
        else:
            arrays = {}
            for key, tensor in tensors.items():
                arrays[key], sums[key] = reader.spool(tensor) if spool else reader.read(tensor)
            reader.require_end()
        _check_sums(arrays, sums, description)
        return Container(kind, arrays, dict(description["metadata"]), name, description["version"])


def is_container(start: bytes) -> bool:
    """Whether a file's first bytes are a header's length and then JSON."""
    return start[4:10] == b'\0\0\0\0{"'


def _map_arrays(
    stream: IO[bytes], at: int, tensors: dict[str, Tensor], mode: Any
) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, tensor in tensors.items():
        if tensor.nbytes:
            arrays[name] = np.memmap(stream, tensor.dtype, mode, at, tensor.shape)
        else:
            arrays[name] = np.empty(tensor.shape, tensor.dtype)
            arrays[name].flags.writeable = mode != "r"
        at += tensor.nbytes
    return arrays


def _check_sums(arrays: dict[str, np.ndarray], sums: dict[str, int], description: dict) -> None:
    """Take the saved sums out of `arrays`, or out of version 1's description, and compare."""
    if (saved := description.get("checksums")) is None:
        numbers = np.frombuffer(arrays.pop(_CHECKSUMS).tobytes(), "<u8").tolist()
        saved = dict(zip(sorted(arrays), numbers, strict=True))
    if arrays.keys() != saved.keys():
        raise ValueError("its arrays are not those that were saved")
    for name in arrays if sums else ():
        if sums[name] != saved[name]:
            raise ValueError(f"the checksum of {name!r} is wrong")


def _tensor(name: str, array: np.ndarray) -> Tensor:
    dtype = array.dtype.newbyteorder("<")
    if dtype not in DTYPES.values():
        raise ValueError(f"cannot save {name!r}: it holds {array.dtype}, not plain numbers")
    return Tensor(dtype, array.shape)


def plain_number(value: object) -> object:
    """As the `default` of `json.dumps`, this converts NumPy's scalars and refuses all else."""
    if isinstance(value, np.generic):
        return value.item()
    raise ValueError(f"cannot save {value!r}: a file holds only plain numbers, strings and lists")


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{name} is damaged: {error} is missing") from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is truncated or damaged: {error}") from None
