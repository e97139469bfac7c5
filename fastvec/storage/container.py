"""Our own file format: named arrays and JSON in one safetensors file. See docs/files.md."""

import errno
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from fastvec.storage.atomic import atomic_path, is_stream
from fastvec.storage.streams import Source, is_compressed, name_of, plain_file, reading, writing

VERSION = 2
SIGNATURE_BYTES = 64
_DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}


@dataclass(frozen=True)
class Container:
    kind: str
    arrays: dict[str, np.ndarray]
    metadata: dict[str, Any]
    name: str = "the file"
    version: int = VERSION

    def checked(self) -> Any:
        """A context in which a missing or ill-fitting part is reported as damage to this file."""
        return _reporting_damage(self.name)


def save_container(
    path: Source, kind: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]
) -> None:
    """Write atomically. The same content gives the same bytes."""
    tensors = {name: _storable(name, array) for name, array in arrays.items()}
    description = {
        "version": VERSION,
        "kind": kind,
        "metadata": dict(metadata),
        "checksums": {name: _checksum(array) for name, array in tensors.items()},
    }
    # One entry, because safetensors writes several in no fixed order.
    header = {"fastvec": json.dumps(description, sort_keys=True, default=_plain_number)}
    if not isinstance(path, str | os.PathLike) or is_compressed(path) or is_stream(path):
        with writing(path) as stream:
            stream.write(safetensors.numpy.save(tensors, header))
        return
    with atomic_path(path) as temporary:
        try:
            safetensors.numpy.save_file(tensors, temporary, header)
        except SafetensorError as error:
            code = re.search(r"(?:os error|code:) (\d+)", str(error))
            raise OSError(int(code[1]) if code else errno.EIO, str(error)) from None


def load_container(path: Source, kinds: tuple[str, ...], mmap: str | None = None) -> Container:
    """Read a file of one of `kinds`. `mmap` is "r" (read-only) or "c" (copy on write)."""
    with reading(path) as stream:
        return read_container(path, stream, stream.read(SIGNATURE_BYTES), kinds, mmap)


def read_container(
    path: Source, stream: IO[bytes], start: bytes, kinds: tuple[str, ...], mmap: str | None
) -> Container:
    """`load_container` for a stream from which `start` has been read, since a pipe opens once."""
    name, local = name_of(path), plain_file(path)
    if mmap not in (None, "r", "c"):
        raise ValueError(f'mmap must be None, "r" or "c", not {mmap!r}')
    refuse_pickle(name, start)
    if not is_container(start):
        raise ValueError(f"{name} is {'not a file saved by fastvec' if start else 'empty'}")
    if mmap and not local:
        raise OSError(f"cannot memory-map {name}: that needs a local, uncompressed file")

    header_end = 8 + int.from_bytes(start[:8], "little")
    content = b"" if local else start + stream.read()
    with _reporting_damage(name):
        if local:
            # The library checks sizes and offsets, but does not tell them to us for mapping.
            with safe_open(local, "np"):
                stream.seek(0)
                content = stream.read(header_end)
        layout = json.loads(content[8:header_end])
        text = (layout.pop("__metadata__", None) or {}).get("fastvec")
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
        if local:
            arrays = {key: _read(stream, header_end, at, mmap) for key, at in layout.items()}
        else:
            loaded = safetensors.numpy.load(content)
            arrays = {key: np.require(array, requirements="W") for key, array in loaded.items()}
        if arrays.keys() != description["checksums"].keys():
            raise ValueError("its arrays are not those that were saved")
        # Checking a map would read the whole file, which is what mapping avoids.
        for key in () if mmap else arrays:
            if _checksum(arrays[key]) != description["checksums"][key]:
                raise ValueError(f"the checksum of {key!r} is wrong")
        return Container(kind, arrays, dict(description["metadata"]), name, description["version"])


def is_container(start: bytes) -> bool:
    """Whether a file's first bytes are a header's length and then JSON."""
    return start[4:10] == b'\0\0\0\0{"'


def refuse_pickle(name: str, start: bytes) -> None:
    # The length of a header can begin with the same two bytes as a pickle.
    if not is_container(start) and re.match(
        rb"\x80[\x02-\x05]|c(copy_reg|gensim\.[\w.]+)\n", start
    ):
        raise ValueError(
            f"{name} is a pickle, as gensim saves, and loading one can run any code. If you trust "
            f"it, convert it with gensim: m = gensim.utils.SaveLoad.load({name!r}); "
            "fastvec.KeyedVectors.from_gensim(m).save('vectors.fastvec')"
        )


def _read(stream: IO[bytes], data_start: int, entry: dict, mmap: Any) -> np.ndarray:
    dtype, shape = _DTYPES[entry["dtype"]], tuple(entry["shape"])
    offset = data_start + entry["data_offsets"][0]
    if mmap and 0 not in shape:
        return np.memmap(stream, dtype, mmap, offset, shape)
    array = np.empty(shape, dtype)
    stream.seek(offset)
    if stream.readinto(array.reshape(-1).view(np.uint8)) != array.nbytes:  # type: ignore[attr-defined]
        raise ValueError("it ends early")
    array.flags.writeable = mmap != "r"
    return array


def _storable(name: str, array: np.ndarray) -> np.ndarray:
    dtype = array.dtype.newbyteorder("<")
    if dtype not in _DTYPES.values():
        raise ValueError(f"cannot save {name!r}: it holds {array.dtype}, not plain numbers")
    # safetensors copies memory as it lies, whatever the strides.
    return np.asarray(array, dtype, order="C")


def _checksum(array: np.ndarray) -> int:
    """The sum of the 64-bit words, and of the bytes left over. A CRC would double the load time."""
    data = array.reshape(-1).view(np.uint8)
    whole = len(data) // 8 * 8
    return (int(data[:whole].view("<u8").sum()) + int(data[whole:].sum())) % 2**64


def _plain_number(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise ValueError(f"cannot save {value!r}: metadata must be plain numbers, strings and lists")


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{name} is damaged: {error} is missing") from None
    except (AttributeError, IndexError, SafetensorError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is truncated or damaged: {error}") from None
