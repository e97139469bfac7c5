"""Read word2vec binary: a header line, then each key, a space and its little-endian floats."""

import codecs
import re
from collections.abc import Iterable

import numpy as np

from fastvec.storage.streams import TruncatedFileError
from fastvec.vectors.lines import LONGEST_LINE, EncodingError
from fastvec.vectors.text_format import HEADER, Rows, fields_of, is_number

_TINY = 1000  # bytes


def split_header(start: bytes) -> tuple[re.Match[str] | None, bytes]:
    """The header in a file's `start`, if its first line is one, and the bytes after that line."""
    line, _, rest = start.partition(b"\n")
    return HEADER.fullmatch(line.decode("latin-1")), rest


def looks_binary(start: bytes) -> bool:
    """Whether a file that begins so is binary. Text with a faulty first row is still text."""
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
    if not 0 < 4 * width * int(header[1]) <= len(rest) < _TINY:
        return False
    row = rb"(?s:[^ ]++ (.{%d}))" % (4 * width)
    fits = re.fullmatch(row + rb"{%d}\n?" % int(header[1]), rest)
    values = b"".join(re.findall(row, rest)) if fits else b""
    return bool(re.search(rb"[^-+\d.,eE \n]", values))


def read_binary(
    rows: Rows, start: bytes, chunks: Iterable[bytes], encoding: str, errors: str
) -> None:
    """Fill `rows` from a file's `start` and later `chunks`, with keys in this `encoding`."""
    header, pending = split_header(start)
    if not header:
        raise ValueError(f"{rows.name} lacks the header of a binary file: a count and a size")
    rows.take_header(header)
    size = 4 * rows.width
    pending = _take_rows(rows, pending, encoding, errors)
    for chunk in chunks:
        if rows.room == 0:
            break
        if len(pending) > LONGEST_LINE:
            raise ValueError(f"{rows.name} is damaged: row {len(rows.keys) + 1} has no end")
        pending = _take_rows(rows, pending + chunk, encoding, errors)
    if pending.strip() and rows.room != 0:
        raise TruncatedFileError(
            f"{rows.name} is truncated or damaged: its header promises {rows.promised} rows of "
            f"{size} bytes, and it ends inside row {len(rows.keys) + 1}"
        )


def _take_rows(rows: Rows, data: bytes, encoding: str, errors: str) -> bytes:
    """Add the whole rows in `data`, and return what is left."""
    size, room, position = 4 * rows.width, rows.room, 0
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
