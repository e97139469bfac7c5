"""One column of a CSV or TSV file."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator

SEPARATORS = ",", ";", "\t", "|"
_NO_SEPARATOR = "\x1f"
_HEADING_LINES = 50
_LONGEST_CELL = 1 << 28


def missing_column(name: str, column: str, columns: Iterable[str]) -> ValueError:
    """The error for a table that has `columns`, and not `column`."""
    listed = ", ".join(f"{each!r:.60}" for each in itertools.islice(columns, 100))
    return ValueError(f"{name} has no column {column!r}: its columns are {listed or 'unnamed'}")


def split_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The cells of a file's first rows, however they are quoted and wherever `lines` end."""
    # The limit is the process's, and another thread may be reading, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    return [[cell.strip() for cell in row] for row in _reader(lines, separator, strict=False)]


def delimited_texts(
    lines: Iterator[str], name: str, column: str, keep_blank: bool
) -> Iterator[str]:
    """The cells under the heading `column`. The separator is the one that gives that heading."""
    start = list(itertools.islice(lines, _HEADING_LINES))
    if not any(map(str.strip, start)):
        return
    separator, skipped, heading = _find_heading(start, name, column)
    if heading.count(column.strip()) > 1:
        raise ValueError(f"{name} has more than one column {column!r}")
    index, width = heading.index(column.strip()), len(heading)
    rows = _rows(itertools.chain(start, lines), separator, name)
    for line, row in itertools.islice(rows, skipped + 1, None):
        if len(row) > width and any(map(str.strip, row[width:])):
            raise ValueError(
                f"{name}, line {line}: the row has {len(row)} cells and the heading has {width}. "
                f"A text that holds {separator!r} must be in double quotes"
            )
        # With one column, a blank line is how an empty cell is written.
        if keep_blank or width == 1 or len(row) > 1 or "".join(row).strip():
            yield row[index] if index < len(row) else ""


def _find_heading(lines: list[str], name: str, column: str) -> tuple[str, int, list[str]]:
    """The separator, the number of rows above the heading, and the heading."""
    first, titled = [], []
    for separator in SEPARATORS:
        rows = split_rows(lines, separator)
        filled = [(at, row) for at, row in enumerate(rows) if any(row)]
        first += [(separator, *each) for each in filled[:1]]
        # A title above the heading fills one cell, where most rows fill more.
        wide = [(at, row) for at, row in filled if sum(map(bool, row)) > 1]
        if 2 * len(wide) > len(filled):
            titled.append((separator, *wide[0]))
    for headings in first, titled:
        headings.sort(key=lambda each: (each[1], -len(each[2])))
    for separator, skipped, heading in first + titled:
        if column.strip() in heading:
            return separator if len(heading) > 1 else _NO_SEPARATOR, skipped, heading
    names = [[cell for cell in heading if cell] for _, _, heading in first + titled]
    raise missing_column(name, column, max(names, key=lambda each: len(each) > 1, default=[]))


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: Iterator[str], separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of its first line."""
    taken: list[str] = []
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line

    number = 1
    while True:
        try:
            for row in _reader(feed(), separator, strict=True):
                yield number, row
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if separator != "\t":
                raise ValueError(
                    f"{name}, line {number}: {error}. A cell that starts with a double quote "
                    "must end with one, and have those inside it doubled"
                ) from None
            # Spreadsheets quote a TSV's cells. Other programs write a quote as any character.
            yield number, taken[0].rstrip("\r\n").split("\t")
            number += 1
            returned.extendleft(reversed(taken[1:]))
            taken.clear()
