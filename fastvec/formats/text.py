"""word2vec text: a header, then a key and its numbers on each line. GloVe's text has no header."""

import codecs
import re
from collections.abc import Iterator, Sequence

import numpy as np

from fastvec.contents import Contents, Key
from fastvec.formats.decimals import format_rows
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.formats.word2vec import (
    HEADER,
    Rows,
    SaveOptions,
    encode_keys,
    is_number,
    split_header,
    write_rows,
)
from fastvec.storage.bounded import OpenFile
from fastvec.storage.lines import chunks_of, line_blocks
from fastvec.storage.streams import Source

Blocks = Iterator[tuple[int, list[str]]]  # The number of each block's first line, and its lines.

_BLANK_KEY = re.compile(r"(?:[ \t]* | +\t)(?=[^ \t])")
_UNREADABLE = re.compile(r"[\0\t\n\r\ud800-\udfff]|^ .|. $|  |^$")


def recognizes(start: bytes) -> bool:
    """Text has no signature, so any file may be text."""
    return True


def read(file: OpenFile, options: ReadOptions) -> Contents:
    rows = Rows(file.name, np.dtype(np.float32), options.limit)
    read_rows(rows, file, options)
    return rows.contents()


def describe(file: OpenFile, encoding: str) -> Facts:
    rows = Rows(file.name, np.dtype(np.float32), limit=1)
    unread = read_rows(rows, file, ReadOptions(encoding=encoding, errors="replace"))
    if rows.promised is not None:
        return {"keys": rows.promised, "vector_size": rows.width}
    further = sum(bool(line.strip(" \t\r")) for _, lines in unread for line in lines)
    return {"format": "glove", "keys": rows.seen + further, "vector_size": rows.width}


def check(target: Source, keys: list[Key], prefix: str = "") -> list[bytes]:
    return encode_keys(keys, prefix, _UNREADABLE, "text")


def write(target: Source, contents: Contents, options: SaveOptions | None = None) -> None:
    options = options or SaveOptions()
    write_rows(target, contents, check(target, contents.keys, options.prefix), options, format_rows)


def read_rows(rows: Rows, file: OpenFile, options: ReadOptions, no_header: bool = False) -> Blocks:
    """Fill `rows` from a file, and return the blocks that their limit left unread.

    With `no_header`, the first line is a row whatever it looks like.
    """
    chunks = chunks_of(file.stream, file.start)
    blocks = line_blocks(chunks, file.name, options.encoding, options.errors)
    try:
        _read_lines(rows, blocks, no_header)
    except ValueError:
        refuse_binary_data(file)
        raise
    return blocks


def refuse_binary_data(file: OpenFile) -> None:
    """Say what a file with no header seems to be, unless it could be text in some encoding."""
    sample = file.start[:4096]
    marks = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE
    if split_header(file.start)[0] or sample.startswith(marks):
        return
    # UTF-16 and UTF-32 are full of control bytes too, but their other bytes mostly spell numbers.
    controls = len(re.findall(rb"[\0-\x08\x0e-\x1f]", sample))
    numerals = len(re.findall(rb"[-0-9.\s]", sample))
    if 50 * controls <= len(sample) or 3 * numerals > len(sample) - sample.count(0):
        return
    sizes = np.abs(np.frombuffer(sample[: len(sample) // 8 * 8], "<f8"))
    with np.errstate(invalid="ignore"):
        are_doubles = sizes.any() and ((sizes == 0) | ((sizes > 1e-15) & (sizes < 1e3))).all()
    if are_doubles:
        raise ValueError(
            f"{file.name} is raw numbers without keys, as Stanford GloVe's .bin is; "
            "load the .txt that GloVe writes with -binary 0 or 2"
        ) from None
    raise ValueError(
        f"{file.name} is binary data, and not in any format of vectors that fastvec reads"
    ) from None


def fields_of(line: str) -> list[str]:
    """The parts of `line` between spaces and tabs."""
    # Not str.split(): to that, a no-break space or an ideographic space ends a key.
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _read_lines(rows: Rows, blocks: Blocks, no_header: bool) -> None:
    for first, block in blocks:
        lines = [line.rstrip(" \t\r") for line in block]
        numbers = [number for number, line in enumerate(lines, first) if line]
        lines = [line for line in lines if line]
        if lines and not rows.width:
            if not no_header and (header := HEADER.fullmatch(lines[0])):
                rows.take_header(header)
                del lines[0], numbers[0]
            elif not no_header and (width := _numbered_columns(lines)):
                rows.width = width
                del lines[0], numbers[0]
            else:
                # A line that begins with a space may have that space for its key.
                at = next((at for at, line in enumerate(lines) if line[0] != " "), 0)
                rows.width = _width_of(lines[at], f"{rows.name}, line {numbers[at]}")
        rows.seen += len(lines)
        if lines := lines[: rows.room]:
            rows.add(*(_read_plain(rows, lines) or _read_with_care(rows, numbers, lines)))
        if rows.room == 0:
            return
    if not rows.width:
        raise ValueError(f"{rows.name} is empty")


def _numbered_columns(lines: list[str]) -> int:
    """How many columns a data frame's heading numbers, or 0 if the first line is no heading.

    The numbers count from 0 or 1, and the values below them have decimal points.
    """
    corner, *names = lines[0].split("\t" if "\t" in lines[0] else " ")
    is_count = any(names == [str(first + k) for k in range(len(names))] for first in (0, 1))
    # After a key, a few such numbers could be a toy vector, unless they are as pandas writes them.
    is_sure = len(names) > 4 or not corner or lines[0].startswith(f"{corner}\t0\t")
    is_heading = is_count and is_sure and len(names) > 1
    return len(names) if is_heading and len(lines) > 1 and lines[1].count(".") >= len(names) else 0


def _width_of(line: str, place: str) -> int:
    key, tab, rest = line.lstrip(" \t").partition("\t")
    fields = [key, *fields_of(rest)] if tab else fields_of(line)
    width = 0
    while width < len(fields) - 1 and is_number(fields[-1 - width]):
        width += 1
    if width:
        return width
    if re.match(r"\s*<(!doctype|html|head|\?xml)", line, re.IGNORECASE):
        raise ValueError(f"{place}: this is an HTML page, not vectors; download the file again")
    if line.startswith("version https://git-lfs"):
        raise ValueError(f"{place}: this is a Git LFS pointer, not vectors; run git lfs pull")
    if "\0" in line:
        raise ValueError(f"{place}: zero bytes, so either not text or UTF-16; give its encoding")
    raise ValueError(f"{place}: expected a key and numbers between spaces, found {line[:60]!r}")


def _read_plain(rows: Rows, lines: list[str]) -> tuple[list[str], np.ndarray] | None:
    """The usual case, in which each key is the first field."""
    separator = "\t" if "\t" in lines[0].partition(" ")[0] else " "
    keys, _, texts = zip(*[line.partition(separator) for line in lines], strict=True)
    joined = "".join(keys)
    if not all(keys) or "\t" in joined or " " in joined:
        return None
    vectors = _parse(texts, rows)
    return None if vectors is None else (list(keys), vectors)


def _read_with_care(
    rows: Rows, numbers: list[int], lines: list[str]
) -> tuple[list[str], np.ndarray]:
    """The other cases: keys with spaces, blank keys, indented rows, and faults."""
    # Where rows are indented, one that is a field short has lost a number and not its key.
    indented = any(line[0] == " " and len(fields_of(line)) > rows.width for line in lines)
    keys, texts = zip(*[_split_line(line, rows.width, indented) for line in lines], strict=True)
    if None not in keys and (vectors := _parse(texts, rows)) is not None:
        return list(keys), vectors
    for number, line, key, text in zip(numbers, lines, keys, texts, strict=False):
        place = f"{rows.name}, line {number}"
        if key is None:
            found = sum(map(is_number, fields_of(line)[1:]))
            raise ValueError(f"{place}: expected {rows.width} numbers after the key, found {found}")
        if _parse([text], rows) is None:
            raise ValueError(f"{place}: {_fault_in(text, rows)}")
    raise ValueError(f"{rows.name}, line {numbers[0]}: cannot read the numbers")


def _split_line(line: str, width: int, indented: bool) -> tuple[str | None, str]:
    """The key, or None if there is no clear one, and the text of the last `width` fields."""
    fields = fields_of(line)
    parts, text = fields[:-width], " ".join(fields[-width:])
    if len(fields) == width and not indented and (blank := _BLANK_KEY.match(line)):
        # gensim and spaCy write the empty token, spaces and tabs like any other key.
        return blank[0][:-1], text
    # Before a tab there is no doubt where a key such as "route 66" ends.
    if not parts or (len(parts) > 1 and is_number(parts[-1]) and not _ends_at_tab(line, parts)):
        return None, text
    end = 0
    for part in parts:
        end = line.index(part, end) + len(part)
    return line[:end].lstrip(" \t"), text


def _ends_at_tab(line: str, parts: list[str]) -> bool:
    cells = line.split("\t")
    return cells[0] == " ".join(parts) and len(cells) > 1


def _parse(texts: Sequence[str], rows: Rows) -> np.ndarray | None:
    if not all(map(str.strip, texts)):
        return None
    try:
        with np.errstate(over="ignore"):
            vectors = np.loadtxt(texts, rows.dtype, comments=None, ndmin=2)
    except ValueError:
        return None
    sound = vectors.shape == (len(texts), rows.width) and np.isfinite(vectors).all()
    return vectors if sound else None


def _fault_in(text: str, rows: Rows) -> str:
    for value in text.split(" "):
        shown = repr(value[:40])
        if not is_number(value):
            return f"expected {rows.width} numbers after the key, but {shown} is not a number"
        if "," in value:
            return f"{shown} has a comma; numbers need a decimal point"
        if not abs(float(value)) <= float(np.finfo(rows.dtype).max):
            return f"{shown} is not a finite {rows.dtype}"
    return f"expected {rows.width} numbers after the key, found {text[:60]!r}"
