"""Raw text as tokens. A corpus and a query go through the same code."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from fastvec._support.checks import one_of
from fastvec.unspaced import separate_unspaced

TOKENIZERS = "whitespace", "words", "icu"

FASTTEXT_RULES = "fasttext"
"""The tokenizer of fastText's own models, which splits only at ASCII white space and NUL."""

Tokenizer = str | Callable[[str], Iterable[str]]
"""One of `TOKENIZERS`, or a user's function from a text to its tokens."""

# A file cannot hold a function, so it has this prefix and the function's name.
_FUNCTION = "the function "


def tokenize(text: str | None, method: Tokenizer = "words") -> list[str]:
    """Split a text into the tokens that a `Corpus` would hold for it.

    Args:
        text: The text. A missing value (None, NaN, pandas' NA, an Arrow null) has no tokens.
        method: "words" lower-cases, composes accents (NFC), and makes each punctuation mark and
            symbol a token, except inside `don't` and `3.50`. "icu" also finds the words of Chinese,
            Japanese, Thai, Khmer, Lao and Burmese, and needs the `[icu]` extra. "whitespace" is
            `str.split`. Of the tokens that a function returns, blank ones are dropped.

    Returns:
        The tokens, in order.
    """
    method, text = checked_tokenizer(method), as_text(text)
    if isinstance(method, str):
        return (text if method == "whitespace" else separate_words(text, method)).split()
    found = method(text) if text else ()
    if isinstance(found, str) or not isinstance(found, Iterable):
        raise TypeError(f"tokenize must return a list of strings, not {found!r:.40}")
    tokens = list(found)
    try:
        return list(filter(str.strip, tokens))
    except TypeError:
        raise TypeError(f"tokenize must return a list of strings, not {tokens!r:.60}") from None


def checked_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """Raise unless this can split a text."""
    if callable(tokenizer):
        return tokenizer
    if is_lost_function(tokenizer):
        raise ValueError(
            f"the text was split by {tokenizer}, which a file cannot hold: "
            "set `wv.tokenizer` to it again, or pass lists of tokens"
        )
    return one_of("tokenize", tokenizer, TOKENIZERS)


def tokenizer_name(tokenizer: Tokenizer | None) -> str | None:
    """What a file holds for a tokenizer."""
    if not callable(tokenizer):
        return tokenizer
    named = tokenizer if hasattr(tokenizer, "__qualname__") else type(tokenizer)
    return f"{_FUNCTION}{named.__module__ or 'builtins'}.{named.__qualname__}"


def is_lost_function(tokenizer: object) -> bool:
    """Whether this is only the name of a function, as a file gives it back."""
    return isinstance(tokenizer, str) and tokenizer.startswith(_FUNCTION)


def separate_words(text: str, method: str) -> str:
    """Lower-case the text, and put spaces around its tokens, for "words" or "icu".

    No rule looks across white space, so the parts of a text give the same tokens as the whole.
    """
    spaced = " ".join(_punctuation().split(folded(text)))
    return separate_unspaced(spaced) if method == "icu" else spaced


def folded(text: str) -> str:
    """The text in lower case, with its accents composed and one kind of apostrophe."""
    return unicodedata.normalize("NFC", text.lower().replace("’", "'"))


def outer_marks(piece: str) -> tuple[list[str], str, list[str]]:
    """Split a piece into its leading marks, its middle, and its trailing marks.

    A mark is a punctuation character or a symbol.
    """
    parts = _punctuation().split(piece)  # The parts at odd positions are the marks.
    filled = [at for at in range(0, len(parts), 2) if parts[at]]
    if not filled:
        return [], piece, []
    first, last = filled[0], filled[-1]
    return parts[1:first:2], "".join(parts[first : last + 1]), parts[last + 1 :: 2]


def is_table(source: object) -> bool:
    """Whether this is a data frame or a dict. A pandas column's labels pass for its attributes."""
    return hasattr(type(source), "columns") or isinstance(source, Mapping)


def one_column(texts: Any) -> Any:
    """Unwrap a table or a matrix of texts that has one column. Anything else is left as it is."""
    if isinstance(texts, Mapping) or getattr(texts, "shape", ())[1:] != (1,):
        return texts
    if is_table(texts):
        return texts[column_names(texts)[0]]
    is_matrix = getattr(getattr(texts, "dtype", None), "kind", "") in ("O", "U", "T")
    return [row[0] for row in texts.tolist()] if is_matrix else texts


def column_names(table: Any) -> list[Any]:
    """The column names of a data frame, a dict, or an Arrow table, whose `columns` are arrays."""
    if hasattr(type(table), "column_names"):
        return list(table.column_names)
    return list(getattr(table, "columns", table))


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
    # A flag is two regional indicators. For those, \X would count back to the start of their run.
    flag = r"\p{RI}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*"
    return regex.compile(rf"((?=[\p{{P}}\p{{S}}])(?!.(?:{inside}))(?:{flag}|\X))")
