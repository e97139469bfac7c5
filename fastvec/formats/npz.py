"""Vectors as NumPy's .npz: the arrays `keys`, `vectors` and, where there are any, `counts`."""

import re
import zipfile
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from fastvec.contents import Contents, Key
from fastvec.formats.columns import (
    check_keys,
    check_values,
    finite_rows,
    from_columns,
    join_keys,
    split_keys,
)
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.storage.bounded import CHUNK_BYTES, OpenFile, UnsupportedFileError
from fastvec.storage.npy import Archive, open_npz, read_values
from fastvec.storage.streams import Source, writing


def recognizes(start: bytes) -> bool:
    return bool(re.match(rb"PK\x03\x04.{26}[^\0/]{1,200}\.npy", start, re.DOTALL))


def read(file: OpenFile, options: ReadOptions) -> Contents:
    with open_npz(*file) as archive:
        with archive.opened("vectors") as (reader, (dtype, shape, order)):
            if len(shape) != 2 or dtype.kind not in "fiu" or not shape[1]:
                raise UnsupportedFileError("has `vectors` that are no matrix of numbers")
            kept = min(options.limit or shape[0], shape[0])
            rows = kept if order == "C" else shape[0]
            vectors = reader.array(dtype, (rows, shape[1]), order)[:kept]
        keys = _read_column(archive, "keys", "Uiu", shape[0], kept)
        if "is_integer" in archive.names:
            keys = join_keys(keys, _read_column(archive, "is_integer", "b", shape[0], kept))
        counts = None
        if "counts" in archive.names:
            counts = np.array(_read_column(archive, "counts", "iuf", shape[0], kept), np.int64)
    vectors = np.ascontiguousarray(vectors, dtype.newbyteorder("="))
    return from_columns(file.name, keys, finite_rows(file.name, vectors), counts)


def describe(file: OpenFile, encoding: str) -> Facts:
    with open_npz(*file) as archive, archive.opened("vectors") as (_, header):
        return dict(zip(("keys", "vector_size"), header.shape, strict=False))


def check(target: Source, keys: list[Key]) -> None:
    check_keys(keys, "npz", r"\0\Z")  # NumPy drops the zeros at the end of a string.


def write(target: Source, contents: Contents) -> None:
    """`np.load` opens the file without pickles."""
    check(target, contents.keys)
    check_values(contents)
    keys, is_integer = split_keys(contents.keys)
    arrays = {"vectors": contents.vectors, "counts": contents.counts, "is_integer": is_integer}
    with writing(target) as stream, zipfile.ZipFile(_without_seek(stream), "w") as archive:
        with _new_member(archive, "keys", zipfile.ZIP_DEFLATED) as member:
            _write_keys(member, keys)
        for name, array in arrays.items():
            if array is not None:
                with _new_member(archive, name, zipfile.ZIP_STORED) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _read_column(archive: Archive, name: str, kinds: str, rows: int, kept: int) -> list[Any]:
    with archive.opened(name) as (reader, header):
        if header.shape != (rows,) or header.dtype.kind not in kinds:
            raise UnsupportedFileError(
                f"has `{name}` of type {header.dtype} and shape {header.shape}, "
                f"which do not fit its {rows:,} vectors"
            )
        return read_values(reader, header.dtype, kept)


def _write_keys(member: IO[bytes], keys: list[Any]) -> None:
    """An array pads each string to the longest, so it is made a block at a time."""
    are_integers = keys and not isinstance(keys[0], str)
    dtype = np.dtype("<i8" if are_integers else f"<U{max(map(len, keys), default=1) or 1}")
    header = {"descr": dtype.str, "fortran_order": False, "shape": (len(keys),)}
    np.lib.format.write_array_header_1_0(member, header)
    step = max(1, CHUNK_BYTES // dtype.itemsize)
    for first in range(0, len(keys), step):
        member.write(np.array(keys[first : first + step], dtype).tobytes())


def _new_member(archive: zipfile.ZipFile, name: str, compression: int) -> IO[bytes]:
    # The entry has no date, so the same content gives the same bytes.
    entry = zipfile.ZipInfo(f"{name}.npy")
    entry.compress_type = compression
    return archive.open(entry, "w", force_zip64=True)


def _without_seek(stream: IO[bytes]) -> Any:
    """zipfile goes back to patch its headers if it can, which spoils an appended or gzip stream."""
    return SimpleNamespace(write=stream.write, flush=stream.flush)
