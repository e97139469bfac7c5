"""A fixed set of phrases, which corpora and vectors carry so that later text is treated alike."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastvec.storage.keys import pack_keys, unpack_keys

Endings = Callable[[str], Container[str] | None]
"""For the start of a phrase, the tokens that would end it."""

_INDEX_GROWTH, _SMALL_INDEX = 32, 10_000_000


class LookedUpEndings:
    """Endings with no index: each is looked up among the whole phrases.

    Args:
        phrases: Each as its tokens joined by `delimiter`.
        delimiter: What stands between the tokens of a phrase.
        start: The tokens before the ending, joined.
    """

    def __init__(self, phrases: Container[str], delimiter: str, start: str) -> None:
        self._phrases, self._prefix = phrases, start + delimiter

    def __contains__(self, token: Any) -> bool:
        return self._prefix + token in self._phrases


def index_endings(phrases: Collection[str], delimiter: str) -> Endings:
    """Cut each phrase in two at each of its delimiters, so that no search has to build a string.

    Args:
        phrases: Each as its tokens joined by `delimiter`.
        delimiter: What stands between the tokens of a phrase.

    Returns:
        The argument of `join_phrases`.
    """
    characters = sum(len(phrase) * phrase.count(delimiter[:1]) for phrase in phrases)
    # The index grows with the square of a phrase's length.
    if characters > _SMALL_INDEX + _INDEX_GROWTH * sum(map(len, phrases)):
        return partial(LookedUpEndings, phrases, delimiter)
    index: dict[str, set[str]] = {}
    for phrase in phrases:
        cut = 0
        while (cut := phrase.find(delimiter, cut + 1)) > 0:
            index.setdefault(phrase[:cut], set()).add(phrase[cut + len(delimiter) :])
    return index.get


def join_phrases(
    tokens: Iterable[str],
    endings: Endings,
    delimiter: str,
    connector_words: Container[str],
    judge: Callable[[str, str, str], Any] | None = None,
) -> list[Any]:
    """Replace phrases from left to right. A phrase is a word, any connector words, and a word.

    Args:
        tokens: One sentence. An empty token that ends no phrase is dropped, as in gensim.
        endings: The candidate phrases, from `index_endings`.
        delimiter: What stands between the tokens of a phrase.
        connector_words: Tokens that may stand inside a phrase, but at neither end.
        judge: Gets a candidate and its first and last words, and returns what replaces its tokens,
            or None to leave them. Without it, each candidate replaces its tokens.

    Returns:
        The new sentence.
    """
    result: list[Any] = []
    first, between, ends = "", 0, None
    for token in tokens:
        if token in connector_words:
            between += 1
            result.append(token)
            continue
        if between and first:
            ends = endings(delimiter.join(result[-between - 1 :]))
        if ends and token in ends and first:
            phrase = delimiter.join([*result[-between - 1 :], token])
            if (joined := judge(phrase, first, token) if judge else phrase) is not None:
                result[-between - 1 :] = (joined,)
                first = ""
                continue
        first, between, ends = token, 0, endings(token)
        if token != "":
            result.append(token)
    return result


@dataclass(frozen=True)
class PhraseTable:
    """The phrases of one pass over a text.

    Args:
        scores: Each phrase, such as "new_york", with its score. It must not change later.
        delimiter: What stands between the tokens of a phrase.
        connector_words: Tokens that may stand inside a phrase, but at neither end.
    """

    scores: dict[str, float] = field(hash=False)
    delimiter: str = "_"
    connector_words: frozenset[str] = frozenset()

    @cached_property
    def words(self) -> frozenset[str]:
        """All that stand in some phrase."""
        return frozenset(self.delimiter.join(self.scores).split(self.delimiter or None))

    def apply(self, tokens: Iterable[str]) -> list[str]:
        """Join the phrases in one sentence.

        Args:
            tokens: The sentence.

        Returns:
            Its tokens, with each phrase as one.
        """
        return join_phrases(tokens, self._endings, self.delimiter, self.connector_words)

    @cached_property
    def _endings(self) -> Endings:
        return index_endings(self.scores, self.delimiter)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scores, self.delimiter, self.connector_words)

    def __repr__(self) -> str:
        return f"PhraseTable({len(self.scores):,} phrases)"


def apply_tables(tables: Iterable[PhraseTable], tokens: Iterable[str]) -> list[str]:
    """Join phrases by one table after another.

    Args:
        tables: The tables, in the order in which the training text met them.
        tokens: One sentence.

    Returns:
        Its tokens, with each phrase as one.
    """
    for table in tables:
        tokens = table.apply(tokens)
    return list(tokens)


def pack_tables(tables: Sequence[PhraseTable], prefix: str = "phrases") -> dict[str, np.ndarray]:
    """Turn tables into arrays for a saved file.

    Args:
        tables: Any number of tables. None gives no arrays.
        prefix: How the names of the arrays start.

    Returns:
        Named arrays for `unpack_tables`.
    """
    arrays = {}
    for number, table in enumerate(tables):
        name = f"{prefix}.{number}"
        arrays[f"{name}.scores"] = np.array(list(table.scores.values()), np.float64)
        arrays |= pack_keys(table.scores, f"{name}.keys")
        arrays |= pack_keys([table.delimiter, *sorted(table.connector_words)], f"{name}.joiners")
    return arrays


def unpack_tables(
    arrays: Mapping[str, np.ndarray], prefix: str = "phrases"
) -> tuple[PhraseTable, ...]:
    """Read the tables that `pack_tables` wrote.

    Args:
        arrays: A file's arrays, among which there may be no table.
        prefix: How the names of the tables' arrays start.

    Returns:
        The tables, in order.
    """
    tables: list[PhraseTable] = []
    while f"{(name := f'{prefix}.{len(tables)}')}.scores" in arrays:
        keys, scores = unpack_keys(arrays, f"{name}.keys"), arrays[f"{name}.scores"].tolist()
        delimiter, *connector_words = unpack_keys(arrays, f"{name}.joiners")
        table = dict(zip(keys, map(float, scores), strict=True))
        tables.append(PhraseTable(table, delimiter, frozenset(connector_words)))
    return tuple(tables)
