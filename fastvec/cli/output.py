"""What commands print. Users' text never reaches the terminal with its control characters."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence


def printable(text: object) -> str:
    """Escape the control characters in `text`, and those that the terminal cannot encode."""
    # The two joiners are part of the spelling in Persian, in Indic scripts and in emoji.
    shown = "".join(
        c if c.isprintable() or c in "\u200c\u200d" else repr(c)[1:-1] for c in str(text)
    )
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, the first to the left. Floats get four decimals, and None a dash."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        print("  ".join([row[0] + gaps[0], *rest]).rstrip())


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if isinstance(value, float) else printable(value)


def _width(text: str) -> int:
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)
