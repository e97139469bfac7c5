"""Read sets of rated word pairs and of analogy questions."""

import csv
import math
import re
import warnings
from itertools import filterfalse, islice, pairwise, takewhile, zip_longest

from fastvec.formats.word2vec import is_number

Lines = list[tuple[int, str]]
Table = list[list[str]]
Pair = tuple[str, str, float]
Sections = list[tuple[str, list[tuple[str, ...]]]]

_DELIMITERS = ("\t", ";", ",", "|", " ")
_ANALOGY_HEADING = re.compile(
    r"\W*(a[,;]b[,;]c[,;]d|,0,1,2,3|word_?1\W+word_?2\W+word_?3\W+word_?4)\W*", re.IGNORECASE
)
_DECIMAL_COMMA = re.compile(r"[^,;\t]+,[^,;\t]+,-?\d+,\d+\s*")
# A heading names the rating if it has one of the first words, and none but these. So neither
# "rating 1" nor "mean frequency" does.
_RATING_WORDS = {"mean", "average", "avg", "score", "similarity", "sim", "rating", "relatedness"}
_RATING_WORDS |= {"simlex", "simlex999"}
_OTHER_WORDS = {"human", "gold", "semantic", "999"}
_WORD_HEADING = re.compile(r"(word|term|node|item)[\W_]*[12ab]", re.IGNORECASE)
_FRACTION = re.compile(r"\d[.,]\d")
_NO_RATING = re.compile(r"|n/?a|nan|null|none|-?inf(inity)?|#.*|\W+|[^\w\s]*\d.*", re.IGNORECASE)


def is_analogy_set(lines: Lines) -> bool:
    """Whether some line is a section's name, or more lines are four words than hold a number."""
    lines = _without_comments(lines)[:200]
    if any(line.startswith(": ") for _, line in lines):
        return True
    delimiter = _delimiter(lines, "\t")
    table = [_cells(line, delimiter) for _, line in lines]
    # Integers before four words are row numbers, unless a heading calls them ratings.
    if any(_names_rating(cell) for cells in table[:3] if len(cells) == 5 for cell in cells[:1]):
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
    layout = _RatedTable(table, _cells("".join(comments[-1:]).replace("#", "", 1), delimiter))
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
        rating = _number_in(cells, rated)
        if rating is not None and len(cells) > second and cells[first] and cells[second]:
            pairs.append((cells[first], cells[second], rating))
        elif pairs or (layout.start and len(cells) > 2) or _lacks_rating(cells, rated):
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


class _RatedTable:
    """A table's heading, and its columns of text and of numbers."""

    def __init__(self, table: Table, comment: list[str]) -> None:
        """`comment` has the cells of a comment above the first row, which may be the heading."""
        self._numbers, self._texts = _kinds_of_column(table)
        self.heading: list[str] = []
        self.start = 0  # The first row under the heading.
        for place, cells in enumerate(table):
            if self._is_heading(cells, place):
                self.heading, self.start = cells, place + 1
                if any(map(_names_rating, cells)):
                    break
            elif len(cells) > 2 and any(_number_in(cells, n) is not None for n in self._numbers):
                break
        if self.heading:
            self._numbers, self._texts = _kinds_of_column(table[self.start :])
        self._rows = [cells for cells in table[self.start :] if len(cells) > 2]
        width = max(map(len, self._rows), default=0)
        if not self.heading and len(comment) == width:
            self.heading = comment
        # R writes no heading for its column of row names.
        if len(self.heading) == width - 1 and self._texts[:2] == [1, 2]:
            self.heading = ["", *self.heading]

    def word_columns(self) -> list[int]:
        """The two that the heading calls words, or else the first two of text."""
        named = [place for place, cell in enumerate(self.heading) if _WORD_HEADING.fullmatch(cell)]
        if len(named) == 2:
            return named
        if len(self._texts) >= 2:
            return self._texts[:2]
        # Where words are integers too, only a blank heading or an unbroken count shows row numbers.
        labels = [cells[0] for cells in self._rows if len(cells) > 3]
        counts = [[str(first + n) for n in range(len(self._rows))] for first in (0, 1)]
        has_labels = self.heading[:1] == [""] or labels in [*counts, [""] * len(self._rows)]
        return [1, 2] if has_labels else [0, 1]

    def rating_column(self, name: str, chosen: str | int | None) -> int | None:
        """The column of ratings, or None if there are no numbers. Raises where it is in doubt."""
        words = self.word_columns()
        numbers = [column for column in self._numbers if column not in words]
        if not numbers:
            return None
        if chosen is not None:
            found = self._find(chosen)
            if len(found) == 1 and found[0] in numbers:
                return found[0]
            problem = f"has no one column {chosen!r} of numbers"
        else:
            named = [column for column in numbers if _names_rating(self._title(column))]
            rest = [n for n in numbers if n > words[0] or not self._has_row_numbers(n)]
            if len(named) == 1:
                return named[0]
            if len(rest) == 1 and rest[0] > words[1]:
                return rest[0]
            problem = "does not say which column is the rating"
        listed = ", ".join(repr(self._title(n)[:40] or n + 1) for n in numbers[:30])
        raise ValueError(
            f"{name} {problem}. Its columns of numbers are {listed}: "
            "choose by heading, or by number from 1, with column= or --column"
        )

    def _title(self, column: int) -> str:
        return self.heading[column] if column < len(self.heading) else ""

    def _find(self, chosen: str | int) -> list[int]:
        if isinstance(chosen, str):
            for fold in str, str.lower:
                found = [n for n, cell in enumerate(self.heading) if fold(cell) == fold(chosen)]
                if found:
                    return found
        return [int(chosen) - 1] if str(chosen).isdecimal() else []

    def _is_heading(self, cells: list[str], place: int) -> bool:
        if len(cells) < 3:
            return False
        # A data frame with no names numbers its columns.
        if place == 0 and cells == ["", *map(str, range(len(cells) - 1))]:
            return True
        titles = [cells[column] for column in self._numbers if column < len(cells)]
        if any(map(_FRACTION.search, titles)):
            return False
        names_words = sum(bool(_WORD_HEADING.fullmatch(cell)) for cell in cells) == 2
        return names_words or not all(is_number(t) or _NO_RATING.fullmatch(t) for t in titles)

    def _has_row_numbers(self, column: int) -> bool:
        """Distinct integers, unless they only fall, as the ratings of a sorted set do."""
        labels = [cells[column] for cells in self._rows if column < len(cells) and cells[column]]
        if not all(map(str.isdecimal, labels)) or len(set(labels)) < len(labels):
            return False
        falls = len(labels) > 1 and all(float(a) > float(b) for a, b in pairwise(labels))
        return not falls or bool(self.heading)


def _names_rating(title: str) -> bool:
    """Whether a heading says that its column is the set's rating."""
    words = set(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z][a-z]{3})", " ", title).lower()))
    return bool(words & _RATING_WORDS) and words <= _RATING_WORDS | _OTHER_WORDS


def _number_in(cells: list[str], column: int) -> float | None:
    """The finite number in a row's cell, if there is one."""
    if column >= len(cells) or not is_number(cells[column]):
        return None
    number = float(cells[column].replace(",", "."))
    return number if math.isfinite(number) else None


def _lacks_rating(cells: list[str], column: int) -> bool:
    """Whether a row is a pair with no usable rating, and not a title."""
    rating = "".join(cells[column : column + 1])
    return len(cells) > 1 and bool(_NO_RATING.fullmatch(rating) or _FRACTION.search(rating))


def _kinds_of_column(table: Table) -> tuple[list[int], list[int]]:
    """The columns that mostly hold numbers, and those that mostly hold text."""
    rated = filter(_is_rated, table)
    numbers, texts = [], []
    for column, cells in enumerate(zip_longest(*islice(rated, 1000), fillvalue="")):
        rest = list(filterfalse(is_number, cells))
        numeric, other = len(cells) - len(rest), len(rest) - rest.count("")
        words = len(list(filterfalse(_NO_RATING.fullmatch, rest))) if numeric else 0
        if numeric and numeric >= words:
            numbers.append(column)
        elif 2 * other >= len(cells):
            texts.append(column)
    return numbers, texts
