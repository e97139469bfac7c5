"""A fixed set of phrases, which corpora and vectors carry so that later text is treated alike."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastvec.storage.keys import pack_keys, unpack_keys

Endings = Callable[[str], Container[str] | None]
"""Maps the start of a phrase, such as "bank_of", to the tokens that would end it."""
Rater = Callable[[str, str, str], float | None]
"""Scores a candidate, given with its first and last words. It returns None if that fails."""

_INDEX_GROWTH, _SMALL_INDEX = 32, 10_000_000


class LookedUpEndings:
    """The endings of `start` without an index: each is looked up among the whole phrases."""

    def __init__(self, phrases: Container[str], delimiter: str, start: str) -> None:
        self._phrases, self._prefix = phrases, start + delimiter

    def __contains__(self, token: Any) -> bool:
        return self._prefix + token in self._phrases


def _index_endings(phrases: Collection[str], delimiter: str) -> dict[str, set[str]] | None:
    """Cut each phrase in two at each delimiter, so that no search has to build a string."""
    # The index grows with the square of a phrase's length, so very long phrases go without.
    characters = sum(len(phrase) * phrase.count(delimiter[:1]) for phrase in phrases)
    if characters > _SMALL_INDEX + _INDEX_GROWTH * sum(map(len, phrases)):
        return None
    index: dict[str, set[str]] = {}
    for phrase in phrases:
        _add_endings(index, phrase, delimiter)
    return index


def _add_endings(index: dict[str, set[str]], phrase: str, delimiter: str) -> None:
    cut = 0
    while (cut := phrase.find(delimiter, cut + 1)) > 0:
        index.setdefault(phrase[:cut], set()).add(phrase[cut + len(delimiter) :])


def _dropping_index(method: Callable[..., Any]) -> Any:
    """Wrap a method of `dict` that can add a key, which makes the index out of date."""

    def call(self: "PhraseScores", /, *args: Any, **keywords: Any) -> Any:
        self._index = None
        return method(self, *args, **keywords)

    return call


class PhraseScores(dict[str, float]):
    """Phrases such as "new_york" with their scores, and an index of their endings.

    The index is built on first use, and again after several phrases are added at once. A deleted
    phrase stays in it, so whoever deletes one must check each match against the scores.
    """

    _index: tuple[str, dict[str, set[str]] | None] | None
    __init__ = _dropping_index(dict.__init__)
    __ior__ = _dropping_index(dict.__ior__)
    setdefault = _dropping_index(dict.setdefault)
    update = _dropping_index(dict.update)

    def __setitem__(self, phrase: str, score: float) -> None:
        super().__setitem__(phrase, score)
        delimiter, index = self._index or ("", None)
        if index is not None and phrase.count(delimiter[:1]) <= _INDEX_GROWTH:
            _add_endings(index, phrase, delimiter)
        else:
            self._index = None

    def endings(self, delimiter: str) -> Endings:
        if (built := self._index) is None or built[0] != delimiter:
            built = self._index = delimiter, _index_endings(self, delimiter)
        return partial(LookedUpEndings, self, delimiter) if built[1] is None else built[1].get

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def join_phrases(
    tokens: Iterable[str],
    endings: Endings,
    delimiter: str,
    connector_words: Container[str],
    rate: Rater | None = None,
    with_scores: bool = False,
) -> list[Any]:
    """Join a sentence's phrases from the left. A phrase is a word, any connectors, and a word.

    `rate` may refuse a candidate. `with_scores` makes each phrase a pair of it and its score.
    An empty token that ends no phrase is dropped, as in gensim.
    """
    result: list[Any] = []
    first, between, ends = "", 0, None
    for token in tokens:
        # Without endings no phrase starts with the last word, whatever connectors follow it.
        if ends:
            if token in connector_words:
                between += 1
                result.append(token)
                continue
            if between:
                ends = endings(delimiter.join(result[-between - 1 :]))
            if ends and token in ends:
                phrase = delimiter.join([*result[-between - 1 :], token])
                if (score := rate(phrase, first, token) if rate else 0.0) is not None:
                    result[-between - 1 :] = ((phrase, score) if with_scores else phrase,)
                    ends = None
                    continue
        if ends := endings(token):
            first, between = token, 0
            if not token or token in connector_words:
                ends = None
        if token != "" or token in connector_words:
            result.append(token)
    return result


@dataclass(frozen=True)
class PhraseTable:
    """The phrases of one pass over a text, with the rules that join them.

    `scores` must not change later. The other fields are those of `Phrases`.
    """

    scores: dict[str, float] = field(hash=False)
    delimiter: str = "_"
    connector_words: frozenset[str] = frozenset()

    @cached_property
    def words(self) -> frozenset[str]:
        """The words that occur in some phrase."""
        return frozenset(self.delimiter.join(self.scores).split(self.delimiter or None))

    def apply(self, tokens: Iterable[str]) -> list[str]:
        """Join the phrases in one sentence."""
        return join_phrases(tokens, self._endings, self.delimiter, self.connector_words)

    @cached_property
    def _endings(self) -> Endings:
        return PhraseScores(self.scores).endings(self.delimiter)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scores, self.delimiter, self.connector_words)

    def __repr__(self) -> str:
        return f"PhraseTable({len(self.scores):,} phrases)"


def apply_tables(tables: Iterable[PhraseTable], tokens: Iterable[str]) -> list[str]:
    """Join a sentence's phrases by one table after another, as the training text's were."""
    for table in tables:
        tokens = table.apply(tokens)
    return list(tokens)


def pack_tables(tables: Sequence[PhraseTable]) -> dict[str, np.ndarray]:
    """Turn tables into named arrays for a saved file."""
    arrays = {}
    for number, table in enumerate(tables):
        name = f"phrases.{number}"
        arrays[f"{name}.scores"] = np.array(list(table.scores.values()), np.float64)
        arrays |= pack_keys(table.scores, f"{name}.keys")
        arrays |= pack_keys([table.delimiter, *sorted(table.connector_words)], f"{name}.joiners")
    return arrays


def unpack_tables(arrays: Mapping[str, np.ndarray]) -> tuple[PhraseTable, ...]:
    """Read the tables that `pack_tables` wrote, of which there may be none."""
    tables: list[PhraseTable] = []
    while f"{(name := f'phrases.{len(tables)}')}.scores" in arrays:
        keys, scores = unpack_keys(arrays, f"{name}.keys"), arrays[f"{name}.scores"].tolist()
        delimiter, *connector_words = unpack_keys(arrays, f"{name}.joiners")
        table = dict(zip(keys, map(float, scores), strict=True))
        tables.append(PhraseTable(table, delimiter, frozenset(connector_words)))
    return tuple(tables)
