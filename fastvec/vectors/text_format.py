"""Read word2vec text and GloVe text: a key and its numbers on each line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

HEADER = re.compile(r"[ \t]*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t\r]*")
_BLANK_KEY = re.compile(r"(?:[ \t]* | +\t)(?=[^ \t])")


@dataclass
class Rows:
    """What has been read so far. It grows with the file, whatever its header claims."""

    name: str
    dtype: np.dtype
    limit: int | None
    promised: int | None = None
    width: int = 0
    has_heading: bool = False
    keys: list[str] = field(default_factory=list)
    data: bytearray = field(default_factory=bytearray)

    @property
    def room(self) -> int | None:
        """How many more rows are wanted, or None for all."""
        return None if self.limit is None else self.limit - len(self.keys)

    def take_header(self, header: re.Match[str]) -> None:
        """Note the count and the size in a match of `HEADER`."""
        self.promised, self.width = int(header[1]), int(header[2])
        if not 0 < self.width < 2**31:
            raise ValueError(f"{self.name}: the header gives a vector size of {self.width}")

    def add(self, keys: list[str], vectors: np.ndarray) -> None:
        """Append `keys` and their `vectors`."""
        self.keys += keys
        self.data += vectors.data


def read_text(rows: Rows, blocks: Iterable[tuple[int, list[str]]], no_header: bool) -> None:
    """Fill `rows` from `blocks` of numbered lines. With `no_header` the first line is a row."""
    for first, block in blocks:
        lines = [line.rstrip(" \t\r") for line in block]
        numbers = [number for number, line in enumerate(lines, first) if line]
        lines = [line for line in lines if line]
        if lines and not rows.width:
            if not no_header and (header := HEADER.fullmatch(lines[0])):
                rows.take_header(header)
                del lines[0], numbers[0]
            elif _is_heading(lines):
                rows.width, rows.has_heading = lines[0].count("\t"), True
                del lines[0], numbers[0]
            else:
                # A line that begins with a space may have that space for its key.
                at = next((at for at, line in enumerate(lines) if line[0] != " "), 0)
                rows.width = _width_of(lines[at], f"{rows.name}, line {numbers[at]}")
        if lines := lines[: rows.room]:
            rows.add(*(_read_plain(rows, lines) or _read_with_care(rows, numbers, lines)))
        if rows.room == 0:
            return
    if not rows.width:
        raise ValueError(f"{rows.name} is empty")


def is_number(text: str) -> bool:
    """Whether the text could be meant as a number, if only with a decimal comma."""
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return "_" not in text and text.isascii()


def are_values(keys: list[str]) -> bool:
    """Whether the first fields of a file's lines are a column of its matrix, and not keys."""
    return bool(keys) and all("." in key and is_number(key) for key in keys)


def fields_of(line: str) -> list[str]:
    """The parts of `line` between spaces and tabs."""
    # Not str.split(): to that, a no-break space or an ideographic space ends a key.
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _is_heading(lines: list[str]) -> bool:
    """A data frame numbers its columns from 0, above values that have decimal points."""
    names = lines[0].split("\t")[1:]
    is_count = len(names) > 1 and names == [str(column) for column in range(len(names))]
    return is_count and len(lines) > 1 and lines[1].count(".") >= len(names)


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
    places = [f"{rows.name}, line {number}" for number in numbers]
    keys, texts = [], []
    problem = None
    try:
        for key, text in _split_lines(places, lines, rows.width):
            keys.append(key)
            texts.append(text)
    except ValueError as error:
        problem = error  # An earlier line may have a fault in its numbers.
    vectors = _parse(texts, rows) if texts else None
    if vectors is None:
        for place, text in zip(places, texts, strict=False):
            if _parse([text], rows) is None:
                raise ValueError(f"{place}: {_fault_in(text, rows)}")
    if problem or vectors is None:
        raise problem or ValueError(f"{places[0]}: cannot read the numbers")
    return keys, vectors


def _split_lines(places: list[str], lines: list[str], width: int) -> Iterator[tuple[str, str]]:
    """Keys and the text of their numbers. The numbers are the last fields; the key is the rest."""
    # Where rows are indented, one that is a field short has lost a number and not its key.
    indented = any(line[0] == " " and len(fields_of(line)) > width for line in lines)
    for place, line in zip(places, lines, strict=True):
        fields = fields_of(line)
        parts, text = fields[:-width], " ".join(fields[-width:])
        if len(fields) == width and not indented and (blank := _BLANK_KEY.match(line)):
            # gensim and spaCy write the empty token, spaces and tabs like any other key.
            yield blank[0][:-1], text
        # Before a tab there is no doubt where a key such as "route 66" ends.
        elif parts and (len(parts) == 1 or not is_number(parts[-1]) or _ends_at_tab(line, parts)):
            end = 0
            for part in parts:
                end = line.index(part, end) + len(part)
            yield line[:end].lstrip(" \t"), text
        else:
            found = sum(map(is_number, fields[1:]))
            raise ValueError(f"{place}: expected {width} numbers after the key, found {found}")


def _ends_at_tab(line: str, parts: list[str]) -> bool:
    cells = line.split("\t")
    return cells[0] == " ".join(parts) and len(cells) > 1


def _parse(texts: Iterable[str], rows: Rows) -> np.ndarray | None:
    texts = list(texts)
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
