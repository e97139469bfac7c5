"""Score vectors against people's similarity ratings and against analogy questions."""

import contextlib
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from fastvec.storage.lines import read_lines
from fastvec.storage.streams import Source, name_of, plain_name
from fastvec.vectors.evaluation_sets import (
    Pair,
    Sections,
    is_analogy_set,
    parse_analogies,
    parse_pairs,
)
from fastvec.vectors.norms import unit
from fastvec.vectors.queries import SearchableVectors
from fastvec.vectors.search import nearest

RESTRICT_VOCAB = 300_000
_GUESSES = 5


@dataclass(frozen=True)
class Evaluation:
    """How vectors did on one set.

    Attributes:
        name: The file's name, without its suffix.
        kind: "similarity" or "analogy".
        score: Spearman's rho, or accuracy. None where too little is covered.
        coverage: `covered / total`.
        covered: The items whose words are all known.
        total: All the items.
    """

    name: str
    kind: str
    score: float | None
    coverage: float
    covered: int
    total: int


class Lookup:
    """Finds a set's words among the first keys: as spelled, or else in the first other case."""

    def __init__(self, wv: SearchableVectors, count: int | None, case_insensitive: bool) -> None:
        self.wv, self._case_insensitive = wv, case_insensitive
        self.vectors = np.asarray(wv.vectors)[: wv.next_index][:count]
        self._found: dict[str, int] = {}

    @cached_property
    def names(self) -> list[str]:
        """The keys, folded."""
        keys = list(map(str, self.wv.index_to_key[: len(self.vectors)]))
        names = self._fold("\n".join(keys)).split("\n")  # This is quicker than one at a time.
        return names if len(names) == len(keys) else list(map(self._fold, keys))

    @cached_property
    def _rows(self) -> dict[str, int]:
        """The first row of each folded key. Usually folding changes none, which is quick to see."""
        with contextlib.suppress(TypeError):  # A key is no string.
            if self._fold(text := "\n".join(self.wv.index_to_key[: len(self.vectors)])) == text:
                return self.wv.key_to_index
        return dict(zip(self.names[::-1], range(len(self.names))[::-1], strict=True))

    def find(self, *words: str) -> list[int] | None:
        """The rows of the words, if all are known."""
        for word in words:
            if word not in self._found:
                self._found[word] = self._row(word)
        rows = [self._found[word] for word in words]
        return None if -1 in rows else rows

    def reported(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """A question as gensim reports it."""
        return tuple(map(str.upper, words)) if self._case_insensitive else words

    def _row(self, word: str) -> int:
        # An accent is the same whether it is part of its letter or follows it.
        for spelling in word, normalize("NFC", word), normalize("NFD", word):
            if 0 <= (row := self.wv.key_to_index.get(spelling, -1)) < len(self.vectors):
                return row
        row = self._rows.get(self._fold(word), -1)
        return row if row < len(self.vectors) else -1

    def _fold(self, word: str) -> str:
        # Not upper() or casefold(), which make "buße" and "busse" one word.
        return normalize("NFC", word.lower() if self._case_insensitive else word)


def evaluate(
    wv: SearchableVectors,
    path: Source,
    restrict_vocab: int | None = RESTRICT_VOCAB,
    case_insensitive: bool = True,
    encoding: str = "utf-8",
    *,
    column: str | int | None = None,
) -> Evaluation:
    """Score vectors on a set of either kind, over the items whose words are all keys.

    Args:
        wv: The vectors.
        path: A file of rated pairs, or of analogy questions.
        restrict_vocab: Use only this many keys from the top.
        case_insensitive: Let a word that is no key match one in another case.
        encoding: Of the file.
        column: The heading of the ratings, or their column's number from 1. It is needed only
            where the file has several columns of numbers, and no heading that says which.

    Returns:
        The score, and how much of the set it covers.
    """
    lines, lookup = read_lines(path, encoding), Lookup(wv, restrict_vocab, case_insensitive)
    score = None
    if is_analogy_set(lines):
        kind, sections = "analogy", parse_analogies(lines, name_of(path))
        accuracy, results = score_analogies(lookup, sections)
        covered = len(results[-1]["correct"]) + len(results[-1]["incorrect"])
        total = sum(len(questions) for _, questions in sections)
        score = accuracy if covered else None
    else:
        kind, pairs = "similarity", parse_pairs(lines, name_of(path), column=column)
        ratings, cosines = score_pairs(lookup, pairs)
        covered, total = len(ratings), len(pairs)
        if len(set(ratings)) > 1 and len(set(cosines)) > 1:
            from scipy.stats import spearmanr

            score = float(spearmanr(ratings, cosines)[0])
    name = os.path.splitext(os.path.basename(plain_name(path)))[0]
    return Evaluation(name, kind, score, covered / total, covered, total)


def score_pairs(
    lookup: Lookup, pairs: list[Pair], unknown_as_zero: bool = False
) -> tuple[list[float], list[float]]:
    """The ratings, and the cosines that go with them."""
    found = [lookup.find(first, second) for first, second, _ in pairs]
    ratings = [pair[2] for pair, rows in zip(pairs, found, strict=True) if rows or unknown_as_zero]
    known = np.array([rows for rows in found if rows], np.intp).reshape(-1, 2)
    # The sums are in float64, so that every vector's cosine with itself rounds to exactly 1.
    first, second = (unit(lookup.vectors[rows].astype(np.float64)) for rows in known.T)
    kind = np.promote_types(lookup.vectors.dtype, np.float32)
    cosines = iter(np.einsum("ij,ij->i", first, second).astype(kind).tolist())
    return ratings, [next(cosines) if rows else 0.0 for rows in found if rows or unknown_as_zero]


def score_analogies(
    lookup: Lookup, sections: Sections, unknown_as_wrong: bool = False, multiply: bool = False
) -> tuple[float, list[dict[str, Any]]]:
    """The accuracy, and the right and wrong questions of each section and then of all."""
    known = {q: rows for _, questions in sections for q in questions if (rows := lookup.find(*q))}
    guesses = _guesses(lookup, np.array(list(known.values())), multiply) if known else []
    right = {}
    for (question, rows), guessed in zip(known.items(), guesses, strict=True):
        *given, expected = (lookup.names[row] for row in rows)
        answers = (lookup.names[row] for row in guessed if lookup.names[row] not in given)
        right[question] = next(answers, None) == expected

    results: list[dict[str, Any]] = []
    total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
    for title, questions in sections:
        results.append({"section": title, "correct": [], "incorrect": []})
        for question in questions:
            if question in right or unknown_as_wrong:
                outcome = "correct" if right.get(question) else "incorrect"
                results[-1][outcome].append(lookup.reported(question))
                total[outcome].append(results[-1][outcome][-1])
    asked = len(total["correct"]) + len(total["incorrect"])
    return len(total["correct"]) / asked if asked else 0.0, [*results, total]


def _guesses(lookup: Lookup, questions: np.ndarray, multiply: bool) -> list[list[int]]:
    """Rows for each question, best first: enough to get past the given words in other cases."""
    wv, count = lookup.wv, len(lookup.names)
    if multiply:
        keys = ([wv.index_to_key[row] for row in rows] for rows in questions.tolist())
        found = (wv.most_similar_cosmul([b, c], [a], _GUESSES, count) for a, b, c, _ in keys)
        return [[wv.key_to_index[key] for key, _ in neighbours] for neighbours in found]
    a, b, c = (unit(lookup.vectors[questions[:, place]]) for place in range(3))
    return nearest(lookup.vectors, b - a + c, _GUESSES + 3)[0].tolist()
