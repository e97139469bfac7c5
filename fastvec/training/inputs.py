"""Inputs: which rows make up the hidden vector of an example."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fastvec.kernels.draws import Text
from fastvec.kernels.examples import Tags, Words
from fastvec.kernels.layout import aligned_zeros, padded_zeros, whole_lines
from fastvec.kernels.sgd import GROUP_TILES, Variant
from fastvec.kernels.subwords import Subwords
from fastvec.kernels.tile import EXAMPLES, new_places
from fastvec.ragged import members_of, sum_by_member
from fastvec.training.tables import UNLOCKED, Table

Borrow = Callable[[str, np.ndarray], np.ndarray]
"""Told a table's name and some of its rows before they are used. Returns those not told before."""


class WordInput:
    """Word2vec: one word's row in skip-gram, and the mean of its contexts' rows in CBOW."""

    null_word = 0
    sampled_table = "vectors"
    """The table whose rows `typical_vectors` takes."""
    output_curvature = 1.0
    """The share of their estimated curvature by which the outputs' copies merge."""

    def __init__(self, skipgram: bool) -> None:
        self.variant = Variant(skipgram=skipgram, contexts=not skipgram)

    def most_rows(self, reach: int) -> int:
        """In a tile."""
        return EXAMPLES + 2 * reach * self.variant.contexts

    def visits(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """How often each row is in an example, if each word is so often."""
        return {"vectors": kept}

    def typical_vectors(self, tables: Mapping[str, Any], rows: np.ndarray) -> np.ndarray:
        return tables[self.sampled_table].read(rows)

    def borrow(self, borrow: Borrow, text: Text, new_words: np.ndarray) -> None:
        """Ask for the rows that `text` needs, beside those of its words."""

    def arguments(self, tables: Mapping[str, Any], text: Text, reach: int) -> tuple[Words, Any]:
        return Words(tables["vectors"].rows, text.words, UNLOCKED), None


class SubwordInput(WordInput):
    """fastText: word w is its own row and the n-gram rows `ids[starts[w]:starts[w + 1]]`."""

    # Measured: damped in full, the outputs fall behind the n-grams, which many words move at once.
    output_curvature = 0.3

    def __init__(self, skipgram: bool, starts: np.ndarray, ids: np.ndarray, ngrams: int) -> None:
        self.variant = Variant(skipgram=skipgram, contexts=not skipgram, subwords=True)
        self.starts, self.ids, self._ngrams = starts, ids, ngrams

    def visits(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """An n-gram counts by its share of a word's mean."""
        shares = kept / (np.diff(self.starts) + 1)
        ngrams = sum_by_member(self.starts, self.ids, shares, self._ngrams)
        return {"vectors": kept, "ngrams": ngrams}

    def typical_vectors(self, tables: Mapping[str, Any], rows: np.ndarray) -> np.ndarray:
        sizes = self.starts[rows + 1] - self.starts[rows]
        parts = tables["ngrams"].read(members_of(self.starts, self.ids, rows))
        totals = tables["vectors"].read(rows)
        if len(parts):
            totals[sizes > 0] += np.add.reduceat(parts, (np.cumsum(sizes) - sizes)[sizes > 0])
        return totals / (sizes + 1)[:, None]

    def borrow(self, borrow: Borrow, text: Text, new_words: np.ndarray) -> None:
        borrow("ngrams", members_of(self.starts, self.ids, new_words))

    def arguments(self, tables: Mapping[str, Any], text: Text, reach: int) -> tuple[Words, Any]:
        words, ngrams = tables["vectors"].rows, tables["ngrams"].rows
        room = min(EXAMPLES * GROUP_TILES + 2 * reach, len(text.words)) + 1
        sizes = self.starts[text.words + 1] - self.starts[text.words] + 1
        parts = int(min(room * sizes.max(), sizes.sum()))
        size = tables["vectors"].size
        means = Words(
            Table(padded_zeros(room, size)).rows,
            np.empty(len(text.words), np.int32),
            np.ones(room, np.float32),
        )
        lists = new_places(), np.zeros(room, np.int32), np.zeros(room + 1, np.int64)
        space = (
            np.zeros(parts, np.intp),
            np.empty(parts, np.float32),
            aligned_zeros(room, whole_lines(size)),
        )
        return means, Subwords(words, ngrams, self.starts, self.ids, *lists, *space)


class DocumentInput(WordInput):
    """Doc2Vec: document d has the rows `ids[starts[d]:starts[d + 1]]`, with contexts or alone."""

    def __init__(
        self,
        starts: np.ndarray,
        ids: np.ndarray,
        shares: np.ndarray,
        contexts: bool,
        parts: int,
        null_word: int,
    ) -> None:
        """`shares` is each row's share of the corpus. `parts` rows are concatenated, unless 0."""
        self.variant = Variant(contexts=contexts, tags=True, parts=parts)
        self.starts, self.ids, self._shares, self.null_word = starts, ids, shares, null_word
        self.sampled_table = "vectors" if contexts else "documents"
        self._most_tags = int(np.diff(starts).max(initial=0)) if contexts else 1

    def most_rows(self, reach: int) -> int:
        return (
            EXAMPLES * self.variant.parts or super().most_rows(reach) + EXAMPLES * self._most_tags
        )

    def visits(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        words = kept * self.variant.contexts
        if self.variant.parts:
            words[self.null_word] = kept.max()
        return {"vectors": words, "documents": self._shares * kept.sum()}

    def borrow(self, borrow: Borrow, text: Text, new_words: np.ndarray) -> None:
        first, last = text.documents[text.sentences[[0, len(text.words) - 1]]]
        borrow("documents", self.ids[self.starts[first] : self.starts[last + 1]])
        if self.variant.parts:  # Otherwise that row is a word, whose first use must stay new.
            borrow("vectors", np.full(1, self.null_word, np.int32))

    def arguments(self, tables: Mapping[str, Any], text: Text, reach: int) -> tuple[Words, Any]:
        words, _ = super().arguments(tables, text, reach)
        return words, Tags(tables["documents"].rows, self.starts, self.ids)
