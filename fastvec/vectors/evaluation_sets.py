"""Read sets of rated word pairs and of analogy questions."""

import csv
import re
import warnings
from itertools import takewhile

from fastvec.formats.word2vec import is_number
from fastvec.vectors.rating_columns import RatedTable, lacks_rating, names_rating, number_in

Lines = list[tuple[int, str]]
Pair = tuple[str, str, float]
Sections = list[tuple[str, list[tuple[str, ...]]]]

_DELIMITERS = ("\t", ";", ",", "|", " ")
_ANALOGY_HEADING = re.compile(
    r"\W*(a[,;]b[,;]c[,;]d|,0,1,2,3|word_?1\W+word_?2\W+word_?3\W+word_?4)\W*", re.IGNORECASE
)
_DECIMAL_COMMA = re.compile(r"[^,;\t]+,[^,;\t]+,-?\d+,\d+\s*")


def is_analogy_set(lines: Lines) -> bool:
    """Whether some line is a section's name, or more lines are four words than hold a number."""
    lines = _without_comments(lines)[:200]
    if any(line.startswith(": ") for _, line in lines):
        return True
    delimiter = _delimiter(lines, "\t")
    table = [_cells(line, delimiter) for _, line in lines]
    # Integers before four words are row numbers, unless a heading calls them ratings.
    if any(names_rating(cell) for cells in table[:3] if len(cells) == 5 for cell in cells[:1]):
        return False
    questions = [_question(line) for _, line in lines]
    asks = [words is not None and not any(map(is_number, words)) for words in questions]
    rated = sum(_is_rated(cells) and not ask for cells, ask in zip(table, asks, strict=True))
    return sum(asks) > rated


def parse_pairs(
    lines: Lines, name: str, delimiter: str | None = "\t", column: str | int | None = None
) -> list[Pair]:
    """Two words and a rating from each row. `column` is the rating's heading, or number from 1."""
    comments = [line for _, line in takewhile(lambda numbered: _is_comment(numbered[1]), lines)]
    lines = _without_comments(lines)
    if re.match(r"\s*<(!|html|\?xml)", lines[0][1] if lines else "", re.IGNORECASE):
        raise ValueError(f"{name} is an HTML page, not an evaluation set")
    delimiter = _delimiter(lines, delimiter)
    table = [_cells(line, delimiter) for _, line in lines]
    layout = RatedTable(table, _cells("".join(comments[-1:]).replace("#", "", 1), delimiter))
    # Under a heading that names every column, there is no doubt.
    if len(layout.heading) < 4 and (layout.heading or column is None):
        for number, line in lines[layout.start :]:
            if _DECIMAL_COMMA.fullmatch(line):
                raise ValueError(
                    f"{name}, line {number}: is that a decimal comma? Use a point. If those are "
                    "two columns, give each a heading"
                )
    (first, second), rated = layout.word_columns(), layout.rating_column(name, column)
    pairs, skipped = [], []
    for (number, _), cells in zip(lines[layout.start :], table[layout.start :], strict=True):
        if rated is None or not cells:
            continue
        rating = number_in(cells, rated)
        if rating is not None and len(cells) > second and cells[first] and cells[second]:
            pairs.append((cells[first], cells[second], rating))
        elif pairs or (layout.start and len(cells) > 2) or lacks_rating(cells, rated):
            skipped.append(number)
    if not pairs:
        raise ValueError(f"{name} has no line with two words and a rating")
    _warn_of_skipped(name, skipped, "two words and a rating")
    return pairs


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


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith("#")


def _without_comments(lines: Lines) -> Lines:
    return [(number, line) for number, line in lines if not _is_comment(line)]


def _question(line: str) -> tuple[str, ...] | None:
    for delimiter in (" ", *_DELIMITERS[:-1]):
        words = _cells(line, delimiter)
        if len(words) == 5 and (not words[0] or words[0].isdecimal()):
            del words[0]
        if len(words) == 4 and all(words) and not all(word[-1] in ",;" for word in words[:3]):
            return tuple(words)
    return None


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter in (None, " "):
        cells = line.split()
    elif delimiter in (",", ";") and '"' in line and len(line) < csv.field_size_limit():
        rows = csv.reader([line.replace("\r", " ")], delimiter=delimiter, skipinitialspace=True)
        cells = next(rows)
    else:
        cells = line.split(delimiter)
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    if '"' not in line:
        return cells
    return [cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _delimiter(lines: Lines, given: str | None) -> str | None:
    """The delimiter that rates the most lines below any title. The given one wins ties."""
    sample = lines[min(5, len(lines) // 2) :][:200]
    rated: dict[str | None, int] = {}
    for delimiter in given, *_DELIMITERS:
        if len(sample) not in rated.values():
            rated[delimiter] = sum(_is_rated(_cells(line, delimiter)) for _, line in sample)
    return max(rated, key=rated.__getitem__, default=given)


def _is_rated(cells: list[str]) -> bool:
    return len(cells) > 2 and any(map(is_number, reversed(cells)))


def _warn_of_skipped(name: str, numbers: list[int], expected: str) -> None:
    if numbers:
        more = f" and {len(numbers) - 1} more" if len(numbers) > 1 else ""
        warnings.warn(f"{name}: skipped line {numbers[0]}{more}: not {expected}", stacklevel=4)
