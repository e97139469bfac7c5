"""word2vec binary: a header line, then each key, a space and its little-endian floats."""

import codecs
import os
import re

import numpy as np

from fastvec.contents import Contents, Key
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.formats.text import fields_of
from fastvec.formats.word2vec import (
    Rows,
    SaveOptions,
    encode_keys,
    is_number,
    split_header,
    write_rows,
)
from fastvec.storage.bounded import OpenFile
from fastvec.storage.lines import LONGEST_LINE, EncodingError, chunks_of
from fastvec.storage.streams import Source, TruncatedFileError

_TINY_BYTES = 1000
_UNREADABLE = re.compile(r"[ \n\ud800-\udfff]|^$")


def recognizes(start: bytes) -> bool:
    """Text with a faulty first row is still text."""
    header, rest = split_header(start)
    if not header:
        return False
    width = int(header[2])
    fields = fields_of(rest.lstrip().partition(b"\n")[0].rstrip().decode("latin-1"))
    if len(fields) > width and all(map(is_number, fields[-width:])):
        return False
    try:
        codecs.getincrementaldecoder("utf-8")().decode(rest)
    except UnicodeDecodeError:
        return True
    if re.search(rb"[\x00-\x08\x0e-\x1f]", rest):
        return True
    # A few floats can be readable by chance. Then the rows have exactly their length, and they
    # hold bytes that no way of writing numbers has.
    if not 0 < 4 * width * int(header[1]) <= len(rest) < _TINY_BYTES:
        return False
    row = rb"(?s:[^ ]++ (.{%d}))" % (4 * width)
    fits = re.fullmatch(row + rb"{%d}\n?" % int(header[1]), rest)
    values = b"".join(re.findall(row, rest)) if fits else b""
    return bool(re.search(rb"[^-+\d.,eE \n]", values))


def read(file: OpenFile, options: ReadOptions) -> Contents:
    rows = Rows(file.name, np.dtype(np.float32), options.limit)
    read_rows(rows, file, options)
    return rows.contents()


def describe(file: OpenFile, encoding: str) -> Facts:
    rows = Rows(file.name, np.dtype(np.float32), limit=1)
    read_rows(rows, file, ReadOptions(encoding=encoding, errors="replace"))
    return {"keys": rows.promised, "vector_size": rows.width}


def check(target: Source, keys: list[Key], prefix: str = "") -> list[bytes]:
    return encode_keys(keys, prefix, _UNREADABLE, "word2vec binary")


def write(target: Source, contents: Contents, options: SaveOptions | None = None) -> None:
    options = options or SaveOptions()
    labels = check(target, contents.keys, options.prefix)
    if isinstance(target, str | os.PathLike) and not (options.write_header or options.append):
        raise ValueError("a binary file cannot be read without its header")
    write_rows(target, contents, labels, options, _encode_rows, "<f4")


def read_rows(rows: Rows, file: OpenFile, options: ReadOptions) -> None:
    header, pending = split_header(file.start)
    if not header:
        raise ValueError(f"{rows.name} lacks the header of a binary file: a count and a size")
    rows.take_header(header)
    size = 4 * rows.width
    pending = _take_rows(rows, pending, options)
    for chunk in chunks_of(file.stream):
        if rows.room == 0:
            break
        if len(pending) > LONGEST_LINE:
            raise ValueError(f"{rows.name} is damaged: row {len(rows.keys) + 1} has no end")
        pending = _take_rows(rows, pending + chunk, options)
    if pending.strip() and rows.room != 0:
        raise TruncatedFileError(
            f"{rows.name} is truncated or damaged: its header promises {rows.promised} rows of "
            f"{size} bytes, and it ends inside row {len(rows.keys) + 1}"
        )


def _take_rows(rows: Rows, data: bytes, options: ReadOptions) -> bytes:
    """Add the whole rows in `data`, and return what is left."""
    size, room, position = 4 * rows.width, rows.room, 0
    encoding, errors = options.encoding, options.errors
    keys: list[str] = []
    values = []
    while len(keys) != room and 0 <= (space := data.find(b" ", position)) < len(data) - size:
        try:
            keys.append(data[position:space].lstrip(b"\n").decode(encoding, errors))
        except UnicodeDecodeError as error:
            place = f"{rows.name}, row {len(rows.keys) + len(keys) + 1} (or the file is damaged)"
            raise EncodingError(error, place) from None
        position = space + 1 + size
        values.append(data[space + 1 : position])
    if keys:
        with np.errstate(all="ignore"):
            vectors = np.frombuffer(b"".join(values), "<f4").astype(rows.dtype, copy=False)
        if not (finite := np.isfinite(vectors)).all():
            row = len(rows.keys) + int(finite.argmin()) // rows.width + 1
            raise ValueError(f"{rows.name}, row {row}: a value is not a finite {rows.dtype}")
        rows.add(keys, vectors)
    return data[position:]


def _encode_rows(block: np.ndarray) -> list[bytes]:
    rows = np.full((len(block), 1 + 4 * block.shape[1]), ord(" "), np.uint8)
    rows[:, 1:] = np.ascontiguousarray(block).view(np.uint8)
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()
