"""The helpers of `gensim.utils` that programs use with word vectors, with the same results."""

import re
import unicodedata
from collections.abc import Iterator

from fastvec.settings import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "any2unicode",
    "any2utf8",
    "deaccent",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]

_LETTERS = re.compile(r"[^\W\d]+")


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Split a text into lower-case words, without digits or punctuation.

    Args:
        doc: A text, or UTF-8 whose bad bytes are skipped.
        deacc: Whether to remove accents.
        min_len: Shorter words are dropped.
        max_len: Longer words are dropped.

    Returns:
        The words, except those that start with an underscore.
    """
    words = tokenize(doc, lowercase=True, deacc=deacc, errors="ignore")
    return [word for word in words if word[0] != "_" and min_len <= len(word) <= max_len]


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Split a text into runs of letters and underscores.

    A combining mark ends a run, which cuts words in scripts such as Devanagari.
    `fastvec.tokenize` keeps those whole, and keeps numbers and punctuation too.

    Args:
        text: A text, or its bytes.
        lowercase: Whether to put it in lower case.
        deacc: Whether to remove accents.
        encoding: That of the bytes.
        errors: What to do with bad bytes, as in `bytes.decode`.
        to_lower: Another name for `lowercase`.
        lower: Another name for `lowercase`.

    Returns:
        The tokens, one by one.
    """
    decoded = to_unicode(text, encoding, errors)
    cased = decoded.lower() if lowercase or to_lower or lower else decoded
    return simple_tokenize(deaccent(cased) if deacc else cased)


def simple_tokenize(text: str) -> Iterator[str]:
    """Split a text into runs of letters and underscores, and change nothing in them.

    Args:
        text: The text.

    Returns:
        The tokens, one by one.
    """
    return iter(_LETTERS.findall(text))


def deaccent(text: str | bytes) -> str:
    """Remove accents, and all other marks that take no space of their own.

    Args:
        text: A text, or UTF-8.

    Returns:
        The text without them, in Unicode's composed form.
    """
    parts = unicodedata.normalize("NFD", to_unicode(text))
    marks = {ord(each): None for each in set(parts) if unicodedata.category(each) == "Mn"}
    return unicodedata.normalize("NFC", parts.translate(marks))


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode bytes, and leave a string as it is.

    Args:
        text: A text, or its bytes.
        encoding: That of the bytes.
        errors: What to do with bad bytes, as in `bytes.decode`.

    Returns:
        The text.
    """
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Encode a text as UTF-8.

    Args:
        text: A text, or its bytes.
        errors: What to do with bad bytes, as in `bytes.decode`.
        encoding: That of the bytes.

    Returns:
        Valid UTF-8.
    """
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8
