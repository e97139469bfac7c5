"""Which words a model keeps, and in which order."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastvec.corpus.spellings import keys_at
from fastvec.settings import RULE_DISCARD, RULE_KEEP

TrimRule = Callable[[Any, int, int], int]


class _Placeholder(enum.Enum):
    OTHER_WORDS = enum.auto()


OTHER_WORDS = _Placeholder.OTHER_WORDS
"""The one key of all the words that a model does not know. It equals no word."""


def effective_min_count(counts: np.ndarray, min_count: float, most_words: int | None) -> float:
    """Raise `min_count` until at most `most_words` remain. Words that tie stay or go together."""
    if most_words is None or most_words >= len(counts):
        return min_count
    return max(min_count, int(np.sort(counts)[-most_words - 1]) + 1)


def retained(
    keys: Sequence[Any], counts: np.ndarray, min_count: float, trim_rule: TrimRule | None = None
) -> np.ndarray:
    """The ids of the words to keep, in the order given."""
    keep = (counts >= min_count) & (counts > 0)
    if trim_rule is not None:
        seen = np.flatnonzero(counts)
        for word, key in zip(seen.tolist(), keys_at(keys, seen), strict=True):
            verdict = trim_rule(key, int(counts[word]), min_count)  # type: ignore[arg-type]
            if verdict in (RULE_KEEP, RULE_DISCARD):
                keep[word] = verdict == RULE_KEEP
    return np.flatnonzero(keep)


def by_frequency(words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sort ids by falling count. As in gensim, ties come in reverse order of first sight."""
    return words[np.argsort(counts[words], kind="stable")[::-1]]


def frequent_words(keys: Sequence[Any], counts: np.ndarray, min_count: float) -> np.ndarray:
    """The ids of the words that occur at least `min_count` times, sorted by `by_frequency`."""
    words = retained(keys, counts, min_count)
    require_words(words, counts, min_count)
    return by_frequency(words, counts)


def rows_of(words: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` ids, its place among `words`, or -1."""
    rows = np.full(size, -1, np.int32)
    rows[words] = np.arange(len(words))
    return rows


def require_words(words: np.ndarray, counts: np.ndarray, min_count: float) -> None:
    """Raise an error that names the cause, if no word was kept."""
    if not counts.any():
        raise EmptyVocabularyError("the corpus has no words")
    if not len(words):
        cause = "trim_rule" if counts.max() >= min_count else f"min_count={min_count:g}"
        raise EmptyVocabularyError(
            f"{cause} removes every word: the most frequent one occurs {counts.max()} times"
        )


class EmptyVocabularyError(ValueError, RuntimeError):
    """There is nothing to train on. Programs written for gensim catch this as a RuntimeError."""
