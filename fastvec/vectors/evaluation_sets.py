"""Read sets of rated word pairs and of analogy questions."""

import csv
import math
import re
import warnings
from collections import Counter

from fastvec.vectors.text_format import is_number

Lines = list[tuple[int, str]]
Pair = tuple[str, str, float]
Sections = list[tuple[str, list[tuple[str, ...]]]]

_DELIMITERS = ("\t", ";", ",", "|", " ")
_ANALOGY_HEADING = re.compile(
    r"\W*(a[,;]b[,;]c[,;]d|,0,1,2,3|word_?1\W+word_?2\W+word_?3\W+word_?4)\W*", re.IGNORECASE
)
_NO_RATING = re.compile(r"|n/?a|nan|null|none|-?inf(inity)?|#.*|\W+|(.*\W)?\d.*", re.IGNORECASE)


def is_analogy_set(lines: Lines) -> bool:
    """Whether more lines are a section's name or four words than are rated pairs."""
    lines = _without_comments(lines)[:200]
    if any(line.startswith(": ") for _, line in lines):
        return True
    questions = [words for _, line in lines if (words := _question(line))]
    pairs = _rated(_table(lines, "\t"))[1]
    return sum(not any(map(is_number, words[2:])) for words in questions) > len(pairs)


def parse_pairs(lines: Lines, name: str, delimiter: str | None = "\t") -> list[Pair]:
    """Two words and the first column of numbers after them. Headings above them are skipped."""
    lines = _without_comments(lines)
    table = _table(lines, delimiter)
    column, rated = _rated(table)
    rated = {place: rating for place, rating in rated.items() if all(table[place][:2])}
    if not rated:
        if re.match(r"\s*<", lines[0][1] if lines else ""):
            raise ValueError(f"{name} is an HTML page, not an evaluation set")
        raise ValueError(f"{name} has no line with two words and then a rating")
    first = min(rated)
    for place in rated:
        number, line = lines[place]
        # Under a heading that names every column, there is no doubt.
        named = first > 0 and lines[first - 1][1].count(",") >= line.count(",")
        if not named and re.fullmatch(r"[^,;\t]+,[^,;\t]+,-?\d+,\d+\s*", line):
            raise ValueError(f"{name}, line {number}: is that a decimal comma? Use a point")
    skipped = [
        lines[place][0]
        for place, cells in enumerate(table)
        if place not in rated and any(cells) and (place > first or _is_faulty_pair(cells, column))
    ]
    _warn_of_skipped(name, skipped, "two words and a rating")
    return [(table[place][0], table[place][1], rating) for place, rating in rated.items()]


def parse_analogies(lines: Lines, name: str) -> Sections:
    """Questions of four words, in sections that each start with `: name`."""
    sections: Sections = []
    skipped = []
    sectioned = any(line.lstrip().startswith(": ") for _, line in lines)
    for number, line in lines:
        words = _question(line)
        is_comment = line.startswith("#") and (not words or words[0] == "#")
        if line.lstrip(' \t"').startswith(": ") or (line.startswith(":") and not words):
            sections.append((line.strip(' \t:,;"'), []))
        elif is_comment or (not sections and _ANALOGY_HEADING.fullmatch(line)):
            continue
        elif words and (sections or not sectioned):
            sections = sections or [("questions", [])]
            sections[-1][1].append(words)
        elif line.strip(" \t,;"):
            skipped.append(number)
    if not any(questions for _, questions in sections):
        raise ValueError(f"{name} has no line with the four words of an analogy")
    _warn_of_skipped(name, skipped, "four words in a section")
    return sections


def _is_faulty_pair(cells: list[str], column: int) -> bool:
    """Whether a row above the first pair is a pair with no usable rating, and not a heading."""
    rating = cells[column] if len(cells) > column else ""
    return len(cells) > 1 and bool(_NO_RATING.fullmatch(rating))


def _without_comments(lines: Lines) -> Lines:
    return [(number, line) for number, line in lines if not line.lstrip(' "').startswith("#")]


def _question(line: str) -> tuple[str, ...] | None:
    for delimiter in (" ", *_DELIMITERS[:-1]):
        words = _cells(line, delimiter)
        if len(words) == 5 and _is_row_label(words[0]):
            del words[0]
        if len(words) == 4 and all(words) and not all(word[-1] in ",;" for word in words[:3]):
            return tuple(words)
    return None


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter in (None, " "):
        cells = line.split()
    elif delimiter in (",", ";") and '"' in line and len(line) < csv.field_size_limit():
        cells = next(
            csv.reader([line.replace("\r", " ")], delimiter=delimiter, skipinitialspace=True)
        )
    else:
        cells = line.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return [cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _table(lines: Lines, delimiter: str | None) -> list[list[str]]:
    """The lines as cells, by the delimiter that rates the most pairs. The given one wins ties."""

    def rated_by(candidate: str | None) -> int:
        return len(_rated([_cells(line, candidate) for _, line in lines[:200]])[1])

    chosen = max((delimiter, *_DELIMITERS), key=rated_by)
    table = [_cells(line, chosen) for _, line in lines]
    return [cells[1:] for cells in table] if _has_row_labels(table) else table


def _has_row_labels(table: list[list[str]]) -> bool:
    """Spreadsheets and data frames often put row numbers, or nothing, in the first column."""
    column, rated = _rated(table)
    labels = [table[place][0] for place in rated if len(table[place]) > 3]
    if len(labels) < len(rated) or not all(map(_is_row_label, labels)):
        return False
    # Where words are integers too, only a blank heading or an unbroken count tells them apart.
    counts = [[str(first + n) for n in range(len(rated))] for first in (0, 1)]
    return column > 2 or labels in counts or any(cells[:1] == [""] for cells in table[:1])


def _is_row_label(cell: str) -> bool:
    return not cell or cell.isdecimal()


def _rated(table: list[list[str]]) -> tuple[int, dict[int, float]]:
    """The column of ratings, and the rating in each row that has one."""
    firsts = (
        next((n for n in range(2, len(cells)) if is_number(cells[n])), None) for cells in table
    )
    columns = Counter(column for column in firsts if column is not None)
    column = max(columns, key=columns.__getitem__, default=2)
    ratings = {
        place: float(cells[column].replace(",", "."))
        for place, cells in enumerate(table)
        if len(cells) > column and is_number(cells[column])
    }
    return column, {place: rating for place, rating in ratings.items() if math.isfinite(rating)}


def _warn_of_skipped(name: str, numbers: list[int], expected: str) -> None:
    if numbers:
        more = f" and {len(numbers) - 1} more" if len(numbers) > 1 else ""
        warnings.warn(f"{name}: skipped line {numbers[0]}{more}: not {expected}", stacklevel=4)
