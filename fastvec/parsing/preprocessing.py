"""The text helpers of `gensim.parsing.preprocessing`, with the same results.

Stop words need the `[sklearn]` extra, and stems the `[wordnet]` extra.
"""

import re
import string
from collections.abc import Callable, Container, Iterable
from functools import cache, reduce

from fastvec._support.extras import needing_extra
from fastvec.utils import to_unicode

Text = str | bytes

# Both libraries start from the list of Glasgow's Information Retrieval Group. gensim adds these.
_FURTHER_STOPWORDS = """
    computer did didn does doesn doing don just kg km make quite really regarding say unless
    used using various
"""


def strip_tags(s: Text) -> str:
    """Remove HTML's tags, and all else between angle brackets.

    Args:
        s: A text, or UTF-8.

    Returns:
        The new text.
    """
    # No tag ends after the last bracket, and looking there from each `<` would take quadratic time.
    tagged, bracket, rest = to_unicode(s).rpartition(">")
    return re.sub("<[^>]+>", "", tagged + bracket) + rest


def strip_punctuation(s: Text) -> str:
    """Replace each run of ASCII punctuation by a space.

    Args:
        s: A text, or UTF-8.

    Returns:
        The new text.
    """
    return re.sub(f"[{re.escape(string.punctuation)}]+", " ", to_unicode(s))


def strip_numeric(s: Text) -> str:
    """Remove the digits 0 to 9.

    Args:
        s: A text, or UTF-8.

    Returns:
        The new text.
    """
    return re.sub("[0-9]", "", to_unicode(s))


def strip_non_alphanum(s: Text) -> str:
    """Replace each character that is no letter, digit or underscore by a space.

    Args:
        s: A text, or UTF-8.

    Returns:
        The new text.
    """
    return re.sub(r"\W", " ", to_unicode(s))


def strip_multiple_whitespaces(s: Text) -> str:
    """Replace each run of white space by one space.

    Args:
        s: A text, or UTF-8.

    Returns:
        The new text.
    """
    return re.sub(r"\s+", " ", to_unicode(s))


def split_alphanum(s: Text) -> str:
    """Put a space wherever a letter from a to z meets a digit.

    Args:
        s: A text, or UTF-8.

    Returns:
        The new text.
    """
    return re.sub("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])", " ", to_unicode(s))


def strip_short(s: Text, minsize: int = 3) -> str:
    """Remove short words.

    Args:
        s: A text, or UTF-8.
        minsize: The fewest characters of a word that stays.

    Returns:
        The new text.
    """
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Remove short words from a list.

    Args:
        tokens: Words.
        minsize: The fewest characters of a word that stays.

    Returns:
        Those that stay.
    """
    return [each for each in tokens if len(each) >= minsize]


def remove_stopwords(s: Text, stopwords: Container[str] | None = None) -> str:
    """Remove stop words. Case matters.

    Args:
        s: A text, or UTF-8.
        stopwords: The words to remove, by default the English `STOPWORDS`.

    Returns:
        The new text.
    """
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Container[str] | None = None
) -> list[str]:
    """Remove stop words from a list. Case matters.

    Args:
        tokens: Words.
        stopwords: The words to remove, by default the English `STOPWORDS`.

    Returns:
        Those that stay.
    """
    if stopwords is None:  # Programs assign their own list to the module.
        stopwords = globals()["STOPWORDS"] if "STOPWORDS" in globals() else _stopwords()
    return [each for each in tokens if each not in stopwords]


def stem_text(text: Text) -> str:
    """Put each word in lower case, and cut it to its stem by Porter's rules (1980).

    Args:
        text: A text, or UTF-8.

    Returns:
        The new text.
    """
    return " ".join(map(_stemmer(), to_unicode(text).split()))


stem = stem_text

DEFAULT_FILTERS: list[Callable[[str], str]] = [
    *(str.lower, strip_tags, strip_punctuation, strip_multiple_whitespaces),
    *(strip_numeric, remove_stopwords, strip_short, stem_text),
]


def preprocess_string(
    s: Text, filters: Iterable[Callable[[str], str]] = DEFAULT_FILTERS
) -> list[str]:
    """Pass a text through each of the `filters` in turn, and split it at white space.

    Args:
        s: A text, or UTF-8.
        filters: Functions from a text to a text.

    Returns:
        The tokens.
    """
    return reduce(lambda text, each: each(text), filters, to_unicode(s)).split()


def preprocess_documents(docs: Iterable[Text]) -> list[list[str]]:
    """`preprocess_string` for each of some texts.

    Args:
        docs: Texts, or UTF-8.

    Returns:
        Each text's tokens.
    """
    return list(map(preprocess_string, docs))


@cache
def _stopwords() -> frozenset[str]:
    with needing_extra("sklearn", "the list of stop words"):
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    return ENGLISH_STOP_WORDS.union(_FURTHER_STOPWORDS.split())


@cache
def _stemmer() -> Callable[[str], str]:
    with needing_extra("wordnet", "stemming"):
        from nltk.stem import PorterStemmer
    return PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem


def __getattr__(name: str) -> frozenset[str]:
    if name != "STOPWORDS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _stopwords()
