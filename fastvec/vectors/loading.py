"""Open a file of vectors, telling its format from its content."""

import warnings
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from fastvec.storage.container import is_container, read_container, refuse_pickle
from fastvec.storage.streams import Source, TruncatedFileError, name_of, reading
from fastvec.vectors import native
from fastvec.vectors.binary_format import looks_binary, read_binary, split_header
from fastvec.vectors.lines import CHUNK_BYTES, EncodingError, chunks_of, line_blocks, read_lines
from fastvec.vectors.native import Table
from fastvec.vectors.text_format import Rows, is_number, read_text

_OTHER_FILES = {
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"\x1f\x8b\x08": "compressed with gzip; its name must end in .gz",
    b"\xfd7zXZ\x00": "compressed with xz; its name must end in .xz",
    b"\xba\x16\x4f\x2f": "a fastText model; load its .vec file instead",
    b"\x93NUMPY": "a NumPy array, which has no keys; use KeyedVectors.from_arrays",
}


def load(
    cls: type[Table],
    source: Source,
    mmap: str | None,
    encoding: str,
    errors: str,
    limit: int | None = None,
) -> Table:
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        if is_container(start):
            container = read_container(source, stream, start, native.KINDS, mmap)
            return _keep_first(native.from_container(cls, container), limit)
        rows = Rows(name_of(source), np.dtype(np.float32), limit or None)
        _refuse_other_files(rows.name, start)
        if mmap:
            raise ValueError(f"cannot memory-map {rows.name}: convert it to .fastvec first")
        _read(rows, stream, start, looks_binary(start), False, encoding, errors)
    return _to_table(cls, rows)


def load_word2vec(
    cls: type[Table],
    source: Source,
    binary: bool,
    encoding: str,
    errors: str,
    limit: int | None = None,
    datatype: DTypeLike = np.float32,
    no_header: bool = False,
) -> Table:
    rows = Rows(name_of(source), np.dtype(datatype), limit or None)
    if binary and no_header:
        raise NotImplementedError("a binary file cannot be read without its header")
    if rows.dtype.kind != "f" or (limit or 0) < 0:
        raise ValueError("datatype must be a type of float, and limit must not be negative")
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        _refuse_other_files(rows.name, start)
        if is_container(start):
            raise ValueError(f"{rows.name} is in fastvec's own format; use KeyedVectors.load")
        if binary and split_header(start)[1].strip() and not looks_binary(start):
            raise ValueError(f"{rows.name} is text, not binary; pass binary=False")
        try:
            _read(rows, stream, start, binary, no_header, encoding, errors)
        except ValueError as error:
            if binary or not looks_binary(start):
                raise
            place = f"{rows.name} looks binary, so pass binary=True"
            if isinstance(error, UnicodeDecodeError):
                raise EncodingError(error, f"{place}. As text") from None
            raise ValueError(place) from None
    return _to_table(cls, rows)


def read_counts(source: Source, keys: list[str], encoding: str, errors: str) -> np.ndarray:
    """The count of each key, from a vocabulary file of keys and counts."""
    counts = {}
    for number, line in read_lines(source, encoding, errors):
        key, _, count = line.replace("\t", " ").strip(" ").rpartition(" ")
        if not count.isdecimal() or len(count) > 18:
            raise ValueError(f"{name_of(source)}, line {number}: expected a key and a count")
        counts[key.rstrip(" ")] = int(count)
    if missing := [key for key in keys if key not in counts]:
        warnings.warn(f"{name_of(source)} has no count for {_some(missing)}; using 0", stacklevel=3)
    return np.array([counts.get(key, 0) for key in keys], np.int64)


def _refuse_other_files(name: str, start: bytes) -> None:
    if isinstance(start, str):
        raise TypeError(f'{name} is open as text: open it with "rb"')
    if not start:
        raise ValueError(f"{name} is empty")
    refuse_pickle(name, start)
    for signature, description in _OTHER_FILES.items():
        if start.startswith(signature):
            raise ValueError(f"{name} is {description}")


def _read(
    rows: Rows,
    stream: IO[bytes],
    start: bytes,
    binary: bool,
    no_header: bool,
    encoding: str,
    errors: str,
) -> None:
    if binary:
        read_binary(rows, start, chunks_of(stream), encoding, errors)
    else:
        blocks = line_blocks(chunks_of(stream, start), rows.name, encoding, errors)
        read_text(rows, blocks, no_header)


def _to_table(cls: type[Table], rows: Rows) -> Table:
    keys, found, distinct = rows.keys, len(rows.keys), len(set(rows.keys))
    if rows.promised is not None:
        message = f"its header promises {rows.promised} rows, and it has {found}"
        if found < rows.promised and rows.room != 0:
            raise TruncatedFileError(f"{rows.name} is truncated: {message}")
        # gensim writes some integer keys twice and counts them once, and Stanford's GloVe does
        # not count the row that it adds for unknown words.
        if (
            rows.promised not in (distinct, found - (keys[-1:] == ["<unk>"]))
            and found > rows.promised
        ):
            raise ValueError(f"{rows.name} has too many rows: {message}")
    elif found > 1 and all("." in key and is_number(key) for key in keys):
        warnings.warn(
            f"{rows.name} seems to have no keys: its first column is taken for them", stacklevel=4
        )
    vectors = np.frombuffer(rows.data, rows.dtype).reshape(found, rows.width)
    if distinct < found:
        first_rows: dict[str, int] = {}
        again = [key for row, key in enumerate(keys) if first_rows.setdefault(key, row) != row]
        warnings.warn(f"{rows.name} repeats {_some(again)}; the first vector is kept", stacklevel=4)
        keys, vectors = list(first_rows), vectors[list(first_rows.values())]
    # These files have no counts. Like gensim, give counts that keep the rows in order.
    return cls.from_arrays(keys, vectors, found - np.arange(distinct))


def _keep_first(table: Table, limit: int | None) -> Table:
    if not limit or limit >= len(table):
        return table
    for name in ("vectors", "vectors_vocab", "vectors_lockf"):
        if len(array := getattr(table, name, ())) == len(table):
            setattr(
                table,
                name,
                array[:limit] if isinstance(array, np.memmap) else np.array(array[:limit]),
            )
    table.expandos = {name: column[:limit] for name, column in table.expandos.items()}
    table.index_to_key = table.index_to_key[:limit]
    table.key_to_index = {key: row for key, row in table.key_to_index.items() if row < limit}
    return table


def _some(keys: list[str]) -> str:
    more = f" and {len(keys) - 5} more keys" if len(keys) > 5 else ""
    return ", ".join(repr(key[:60]) for key in keys[:5]) + more
