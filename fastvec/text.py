"""Raw text as tokens. A corpus and a query go through the same code."""

import sys
import unicodedata
from functools import cache
from typing import Any

from fastvec.checks import one_of

TOKENIZERS = "whitespace", "words"


def tokenize(text: str | None, method: str = "words") -> list[str]:
    """Split a text into the tokens that a `Corpus` would hold for it.

    Args:
        text: The text. A missing value (None, NaN, pandas' NA, an Arrow null) has no tokens.
        method: "words" lower-cases, composes accents (NFC), and makes each punctuation mark and
            symbol a token, except inside `don't` and `3.50`. "whitespace" is `str.split`.

    Returns:
        The tokens, in order.
    """
    is_prose = one_of("tokenize", method, TOKENIZERS) == "words"
    return (separate_words(as_text(text)) if is_prose else as_text(text)).split()


def separate_words(text: str) -> str:
    """Lower-case the text, and put spaces around punctuation and symbols in any script.

    No rule looks across white space, so the parts of a text give the same tokens as the whole.
    """
    composed = unicodedata.normalize("NFC", text.lower().replace("’", "'"))
    return " ".join(_punctuation().split(composed))


def as_text(value: Any) -> str:
    """A cell of a column of texts as a string, which is empty if the cell is missing."""
    if hasattr(value, "as_py"):
        value = value.as_py()
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    raise TypeError(f"a text must be a string, not the {type(value).__name__} {value!r:.40}")


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, pandas' NA or NumPy's `masked`."""
    # A library that was never imported cannot have made the value.
    markers = (
        getattr(sys.modules.get("pandas"), "NA", None),
        getattr(sys.modules.get("numpy.ma"), "masked", None),
    )
    if value is None or any(value is marker for marker in markers):
        return True
    return not hasattr(value, "__len__") and bool(value != value)


@cache
def _punctuation() -> Any:
    import regex

    # An apostrophe inside a word, and a point or comma inside a number, belong to it.
    inside = r"(?<=[\p{L}\p{M}]')\p{L}|(?<=\p{N}[.,])\p{N}"
    return regex.compile(rf"((?=[\p{{P}}\p{{S}}])(?!.(?:{inside}))\X)")
