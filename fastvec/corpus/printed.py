"""Lists of tokens in a table's cells, also as the text that a data frame writes into a CSV."""

import ast
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from fastvec.text import is_missing

Row = TypeVar("Row")

_PADDING = "nan", "None", "<NA>"
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_VALUE = "|".join([_STRING, r"-?\d++(?:\.\d*+)?(?:e[-+]\d++)?", *_PADDING])
# NumPy 2 prints a scalar with its type, and an array without commas.
_ITEM = rf"(?:np\.\w++\((?:{_VALUE})\)|{_VALUE}|\.\.\.)"
_ITEMS = rf"\s*+((?:{_ITEM}(?:,\s*+|\s++|(?=[\])}}])))*+)"
_FORMS = (
    # An array of pandas' has its class above it, and its length or its categories below.
    rf"(?:<\w++>\n)?\[{_ITEMS}\](?:\n(?:Length:|Categories )(?s:.*))?",
    rf"\{{{_ITEMS}\}}",
    rf"\((?=[^,]*+,|\)){_ITEMS}\)",
    r"set\(()\)",
)
_PRINTED = re.compile("|".join(_FORMS))
_VALUES = re.compile(rf"np\.\w++\(|({_VALUE}|\.\.\.)")
# This could be a list, or a text: a citation such as [1], an omission, or a number such as (1,000).
_DOUBTFUL = re.compile(r"""[\[{][\w.]*+[\]}]|\([^'"()]*+\)""")


def is_list(cell: Any) -> bool:
    """Whether a cell holds a list of tokens, or a text that is one as Python prints it."""
    if type(cell) is str:
        return bool(_PRINTED.fullmatch(cell)) and cell != "[...]"
    return isinstance(cell, list)


def is_surely_list(cell: Any) -> bool:
    return is_list(cell) and not _is_doubtful(cell)


def holds_lists(rows: Iterable[Row], cell_of: Callable[[Row], Any]) -> tuple[bool, Iterator[Row]]:
    """Judge a column by its first cell that leaves no doubt. Return all its rows too."""
    rows, seen, has_lists = iter(rows), [], False
    for row in rows:
        seen.append(row)
        cell = cell_of(row)
        if not (is_missing(cell) or (isinstance(cell, str) and not cell)):
            has_lists = is_list(cell)
            if not (has_lists and _is_doubtful(cell)):
                break
    return has_lists, itertools.chain(seen, rows)


def printed_tokens(cell: str) -> list[Any] | None:
    """The tokens of a printed list, set, tuple or array, or None if the text is none of those."""
    if not (match := _PRINTED.fullmatch(cell)):
        return None
    values = _VALUES.findall(match[match.lastindex or 0])
    if "..." in values:
        raise TypeError("this list was cut short with ... when the table was saved")
    return [_token(value) for value in values if value and value not in _PADDING]


def _is_doubtful(cell: Any) -> bool:
    return type(cell) is str and bool(_DOUBTFUL.fullmatch(cell))


def _token(value: str) -> str | int | float:
    if value[0] not in "'\"":
        if "e" in value:
            raise TypeError(f"a number was rounded to {value} when the table was saved")
        whole, _, fraction = value.partition(".")
        return float(value) if fraction.strip("0") else int(whole)
    if "\\" not in value:
        return value[1:-1]
    # JSON writes a character above U+FFFF as two escapes, which UTF-16 joins again.
    halves = ast.literal_eval(value.replace("\\/", "/") if value[0] == '"' else value)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
