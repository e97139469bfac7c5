"""Vectors as NumPy's .npz: the arrays `keys`, `vectors` and, where there are any, `counts`."""

import zipfile
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from fastvec.storage.bounded import CHUNK_BYTES, UnsupportedFileError
from fastvec.storage.npy import Archive, open_npz, read_values
from fastvec.storage.streams import Source, writing
from fastvec.vectors.columns import Columns, join_keys, split_keys


def write_npz(target: Source, columns: Columns) -> None:
    """Save `columns` to `target`, so that `np.load` opens them without pickles."""
    keys, is_integer = split_keys(columns.keys)
    arrays = {"vectors": columns.vectors, "counts": columns.counts, "is_integer": is_integer}
    with writing(target) as stream, zipfile.ZipFile(_without_seek(stream), "w") as archive:
        with _new_member(archive, "keys", zipfile.ZIP_DEFLATED) as member:
            _write_keys(member, keys)
        for name, array in arrays.items():
            if array is not None:
                with _new_member(archive, name, zipfile.ZIP_STORED) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def read_npz(source: Source, stream: IO[bytes], start: bytes, limit: int | None) -> Columns:
    """Read `limit` rows, or all, from the `stream` of `source`, of which `start` was read."""
    with open_npz(source, stream, start) as archive:
        with archive.opened("vectors") as (reader, (dtype, shape, order)):
            if len(shape) != 2 or dtype.kind not in "fiu" or not shape[1]:
                raise UnsupportedFileError("has `vectors` that are no matrix of numbers")
            kept = min(limit or shape[0], shape[0])
            rows = kept if order == "C" else shape[0]
            vectors = reader.array(dtype, (rows, shape[1]), order)[:kept]
        keys = _read_column(archive, "keys", "Uiu", shape[0], kept)
        if "is_integer" in archive.names:
            keys = join_keys(keys, _read_column(archive, "is_integer", "b", shape[0], kept))
        counts = None
        if "counts" in archive.names:
            counts = np.array(_read_column(archive, "counts", "iuf", shape[0], kept), np.int64)
    return Columns(keys, np.ascontiguousarray(vectors, dtype.newbyteorder("=")), counts)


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
    entry = zipfile.ZipInfo(
        f"{name}.npy"
    )  # It has no date, so the same content gives the same bytes.
    entry.compress_type = compression
    return archive.open(entry, "w", force_zip64=True)


def _without_seek(stream: IO[bytes]) -> Any:
    """zipfile goes back to patch its headers if it can, which spoils an appended or gzip stream."""
    return SimpleNamespace(write=stream.write, flush=stream.flush)
