"""One column of a CSV or TSV file."""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_SEPARATORS = ",", ";", "\t", "|"
_NO_SEPARATOR = "\x1f"
_QUOTED_LINE = re.compile(r'^"(?:[^"]|"")*+"[ \t]*$', re.MULTILINE)
_HEADING_LINES = 50
_QUOTED_ROWS = 20  # In a TSV, a quote that spans this many whole rows is a stray one.
_LONGEST_CELL = 1 << 28


def matching_names(column: str, names: Iterable[Any]) -> list[Any]:
    """The names that are spelled as `column`, or else those that differ from it only in case."""
    wanted = str(column).strip().casefold()
    alike = [name for name in names if str(name).strip().casefold() == wanted]
    return [name for name in alike if name == column] or alike


def column_name(table: str, column: str, names: Iterable[Any]) -> Any:
    """Find the one name that `column` means, among those of the named `table`."""
    found = matching_names(column, names := list(names))
    if len(found) > 1:
        raise ValueError(f"{table} has more than one column {column!r}")
    if not found:
        listed = ", ".join(f"{each!r:.60}" for each in names[:100] if each != "")
        raise ValueError(f"{table} has no column {column!r}: its columns are {listed or 'unnamed'}")
    return found[0]


def has_cells(lines: list[str], separator: str) -> bool:
    """Whether these lines are surely a table: over three quarters of them show both its signs."""
    rows, even, tight = _signs_of_cells(lines, separator)
    return rows > 1 and 4 * min(even, tight) > 3 * rows


def may_have_cells(lines: list[str]) -> bool:
    """Whether these lines may be a table: over half show one of its signs, or one is in quotes."""
    for separator in _SEPARATORS:
        rows, even, tight = _signs_of_cells(lines, separator)
        if 2 * even > rows or 2 * tight > len(lines):
            return True
    return bool(_QUOTED_LINE.search("".join(lines)))


def _signs_of_cells(lines: list[str], separator: str) -> tuple[int, int, int]:
    """Count all rows, and then each of a table's two signs.

    One sign is a row with the commonest number of cells above one. The other is a tight line.
    """
    widths = Counter(len(cells) for _, cells in _first_rows(lines, separator))
    even = max((count for width, count in widths.items() if width > 1), default=0)
    return widths.total(), even, sum(_is_tight(line, separator) for line in lines)


def _first_rows(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Split a file's first lines leniently, into each row's line number and its cells."""
    reader, number = _reader(lines, separator, strict=False), 1
    for row in reader:
        yield number, [cell.strip() for cell in row]
        number = reader.line_num + 1


def _is_tight(line: str, separator: str) -> bool:
    """Whether a separator has no space after it, which is common in tables and rare in prose."""
    return bool(re.search(re.escape(separator) + r"[^ \n]", line))


def delimited_cells(
    lines: Iterator[str], name: str, column: str, keep_blank: bool, is_tsv: bool
) -> Iterator[tuple[int, str]]:
    """The cells under the heading `column`, each with the number of its line."""
    start = list(itertools.islice(lines, _HEADING_LINES))
    if not any(map(str.strip, start)):
        return
    separator, number, heading, _ = _find_heading(start, column, "\t" if is_tsv else ",")
    index = heading.index(column_name(name, column, heading))
    named = max(at for at, cell in enumerate(heading, 1) if cell)
    width = None  # Some programs end every row, or only the heading, with further separators.
    rows = _rows(itertools.chain(start, lines), separator, name, len(heading), is_tsv)
    for line, row in rows:
        if line <= number:
            continue
        if len(row) < 2 and not "".join(row).strip():
            # With one column, a blank line is how an empty cell is written.
            if keep_blank or len(heading) == 1:
                yield line, ""
        elif len(row) == len(heading) == width:
            yield line, row[index]
        elif not "".join(row).strip():
            yield line, ""
        else:
            width = width or max(len(row), named)
            if len(row) != width or any(map(str.strip, row[len(heading) :])):
                raise ValueError(
                    f"{name}, line {line}: the row has {len(row)} cells and the heading has "
                    f"{named}, so its column is in doubt. Every row needs the same cells, and a "
                    f"text that holds {separator!r} or a line break must be in double quotes"
                )
            yield line, row[index]


class _Heading(NamedTuple):
    """A row that may be the table's heading."""

    separator: str
    line: int  # Lines are numbered from 1.
    cells: list[str]
    fits: bool = False  # This is true if most rows below it are as wide.

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def _find_heading(lines: list[str], column: str, usual: str) -> _Heading:
    """Choose the separator and the heading, preferring one that names `column`.

    `usual` is the separator that the file's name suggests.
    """
    found = [_below_titles(lines, separator, column) for separator in _SEPARATORS]
    tables = [each for each in found if len(each.cells) > 1]
    named = [each for each in tables if matching_names(column, each.cells)]
    body = [line for line in lines if line.strip()][1:]
    regular = [each for each in tables if has_cells(body, each.separator)]
    alone = _below_titles(lines, _NO_SEPARATOR, column)
    # The cells of a table with one column may hold any separator but the usual one, unquoted.
    rivals = [each for each in named if column in each.cells or each.separator == usual]
    rivals += [each for each in regular if each.separator == usual]
    if alone.cells == [column] and not rivals:
        return alone
    if named or regular:
        return max(named or regular, key=lambda each: (each.fits, -each.line, len(each.cells)))
    if matching_names(column, alone.cells):
        return alone
    return min([*tables, alone], key=lambda each: each.line)


def _below_titles(lines: list[str], separator: str, column: str) -> _Heading:
    """Choose the heading for one separator, among the rows that have only titles above them.

    A title, such as "Reviews, March", has fewer cells than the heading or is spaced as prose is.
    The first row that names the column and fits the rows below it is preferred.
    """
    rows = [_Heading(separator, *row) for row in _first_rows(lines, separator)]
    rows = [row for row in rows if row.filled] or [_Heading(separator, 1, [])]

    def is_title(row: _Heading, heading: _Heading) -> bool:
        # A data frame leaves its first column unnamed, which does not make its heading a title.
        is_short = row.filled + (not row.cells[0]) < heading.filled
        own, other = (_is_tight(lines[each.line - 1], separator) for each in (row, heading))
        return is_short or (other and not own)

    def fits(heading: _Heading, below: list[_Heading]) -> bool:
        is_lone = heading.filled == 1 and bool(heading.cells[0])
        if is_lone and 2 * sum(row.filled > 1 for row in below) > len(below):
            return False
        fitting = sum(heading.filled <= len(row.cells) <= len(heading.cells) + 1 for row in below)
        return 2 * fitting >= len(below)

    def rank(row: _Heading) -> tuple[bool, bool]:
        return bool(matching_names(column, row.cells)) and (row.fits or row.filled > 1), row.fits

    possible = [
        row._replace(fits=fits(row, rows[at + 1 :]))
        for at, row in enumerate(rows)
        if all(is_title(above, row) for above in rows[:at])
    ]
    return max(possible, key=rank)


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    # The limit holds for the whole process and another thread may be reading, so it only rises.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(
    lines: Iterator[str], separator: str, name: str, width: int, is_tsv: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its first line. A TSV's stray quotes are plain text."""
    taken: list[str] = []
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            # Otherwise a quote that never ends would have each row read the rest of the file.
            if is_tabbed and len(taken) == _QUOTED_ROWS and _are_rows(taken, width, place()):
                raise csv.Error
            yield line

    def place() -> str:
        return f"{name}, line {number}"

    number, is_tabbed = 1, separator == "\t"
    while True:
        try:
            for row in _reader(feed(), separator, strict=True):
                may_hide_cells = is_tabbed and (len(taken) > 1 or len(row) < width)
                if may_hide_cells and _are_rows(taken, width, place()):
                    break
                yield number, row
                number += len(taken)
                taken.clear()
            else:
                return
        except csv.Error as error:
            if not (is_tabbed or (is_tsv and separator == _NO_SEPARATOR)):
                cause = str(error).replace(f"'{_NO_SEPARATOR}'", "the line's end")
                raise ValueError(
                    f"{place()}: {cause}. A cell that starts with a double quote "
                    "must end with one, and have those inside it doubled"
                ) from None
        # Spreadsheets quote a TSV's cells. Other programs write a quote as any character.
        yield number, taken[0].rstrip("\n").split(separator)
        number += 1
        returned.extendleft(reversed(taken[1:]))
        taken.clear()


def _are_rows(lines: list[str], width: int, place: str) -> bool:
    """Whether a TSV's lines, which quotes would join into one row, are each a whole row."""
    filled = [line for line in lines if line.strip()]
    whole = [line.count("\t") + 1 == width for line in filled]
    if not whole or not whole[0]:
        return False
    # A line that starts with a tab is more likely a text's indented line.
    later = [is_whole and line[0] != "\t" for is_whole, line in zip(whole, filled, strict=True)][1:]
    if any(later) and not all(later):
        raise ValueError(
            f"{place}: a double quote either starts a text of several lines, or is part of a text "
            "with rows after it. Save the table as CSV or Parquet"
        )
    return all(later)
