"""Which columns of a table of rated pairs hold the two words, and which holds the rating."""

import math
import re
from itertools import filterfalse, islice, pairwise, zip_longest

from fastvec.formats.word2vec import is_number

Table = list[list[str]]

# A heading names the rating if it has one of the first words, and none but these. So neither
# "rating 1" nor "mean frequency" does.
_RATING_WORDS = {"mean", "average", "avg", "score", "similarity", "sim", "rating", "relatedness"}
_RATING_WORDS |= {"simlex", "simlex999"}
_OTHER_WORDS = {"human", "gold", "semantic", "999"}
_WORD_HEADING = re.compile(r"(word|term|node|item)[\W_]*[12ab]", re.IGNORECASE)
_FRACTION = re.compile(r"\d[.,]\d")
_NO_RATING = re.compile(r"|n/?a|nan|null|none|-?inf(inity)?|#.*|\W+|[^\w\s]*\d.*", re.IGNORECASE)


class RatedTable:
    """A table's heading, and its columns of text and of numbers."""

    def __init__(self, table: Table, comment: list[str]) -> None:
        """`comment` has the cells of a comment above the first row, which may be the heading."""
        self._numbers, self._texts = _kinds_of_column(table)
        self.heading: list[str] = []
        self.start = 0  # The first row under the heading.
        for place, cells in enumerate(table):
            if self._is_heading(cells, place):
                self.heading, self.start = cells, place + 1
                if any(map(names_rating, cells)):
                    break
            elif len(cells) > 2 and any(number_in(cells, n) is not None for n in self._numbers):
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
            named = [column for column in numbers if names_rating(self._title(column))]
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


def names_rating(title: str) -> bool:
    """Whether a heading says that its column is the set's rating."""
    words = set(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z][a-z]{3})", " ", title).lower()))
    return bool(words & _RATING_WORDS) and words <= _RATING_WORDS | _OTHER_WORDS


def number_in(cells: list[str], column: int) -> float | None:
    """The finite number in a row's cell, if there is one."""
    if column >= len(cells) or not is_number(cells[column]):
        return None
    number = float(cells[column].replace(",", "."))
    return number if math.isfinite(number) else None


def lacks_rating(cells: list[str], column: int) -> bool:
    """Whether a row is a pair with no usable rating, and not a title."""
    rating = "".join(cells[column : column + 1])
    return len(cells) > 1 and bool(_NO_RATING.fullmatch(rating) or _FRACTION.search(rating))


def _kinds_of_column(table: Table) -> tuple[list[int], list[int]]:
    """The columns that mostly hold numbers, and those that mostly hold text."""
    rated = (cells for cells in table if len(cells) > 2 and any(map(is_number, reversed(cells))))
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
