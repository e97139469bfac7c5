"""The input side of fastText."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from fastvec.models import matrices
from fastvec.models.word_rows import WordRows
from fastvec.ragged import members_of
from fastvec.settings import FastTextSettings
from fastvec.training.inputs import SubwordInput, WordInput
from fastvec.training.tables import Tables
from fastvec.training.tree import Tree
from fastvec.vectors.ngrams import ngram_buckets


class SubwordRows(WordRows):
    """A row for each word, and one for each bucket that the words' n-grams use."""

    def __init__(self) -> None:
        self._made_for: tuple[Any, Any] = None, None
        self._starts, self._rows = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def allocate(self, model: Any, update: bool, seed: int) -> None:
        wv, size = model.wv, model.vector_size
        if not update:
            set_ngram_sizes(model)
            wv.buckets, wv.vectors_ngrams = np.zeros(0, np.int32), np.zeros((0, size), np.float32)
            wv.vectors_ngrams_lockf = matrices.extended_locks(wv.vectors_ngrams_lockf, None, 0)
        matrices.draw_rows(wv, "vectors_vocab", "vectors_vocab_lockf", size, update, seed)
        _add_ngrams(wv, seed + 1)
        wv.adjust_vectors()

    def new_tree(self, counts: np.ndarray) -> Tree:
        """For sorted words it is fastText's, so that a `.bin` file can hold what it learns."""
        return Tree.joined(counts, np.argsort(-counts, kind="stable")[::-1], leaves_first=False)

    def tables(self, model: Any, settings: Any) -> Tables:
        wv, size = model.wv, settings.vector_size
        self._ngram_rows(wv)
        words, ngrams = (len(wv), size), (len(wv.buckets), size)
        return {
            "vectors": matrices.table_of(wv, "vectors_vocab", words, "vectors_vocab_lockf"),
            "ngrams": matrices.table_of(wv, "vectors_ngrams", ngrams, "vectors_ngrams_lockf"),
        }

    def inputs(self, model: Any, settings: Any, corpus: Any) -> list[WordInput]:
        return [SubwordInput(settings.sg, *self._ngram_rows(model.wv), len(model.wv.buckets))]

    def while_training(self, model: Any) -> AbstractContextManager[None]:
        return model.wv.derived_from(model.wv.composed_vectors)

    def freeze(self, model: Any, rows: list[int]) -> None:
        """A word's vector stays only if those of its n-grams do."""
        super().freeze(model, rows)
        wv = model.wv
        ngrams = members_of(*self._ngram_rows(wv), np.array(rows, np.intp))
        wv.vectors_ngrams_lockf = matrices.with_frozen(
            wv.vectors_ngrams_lockf, len(wv.buckets), ngrams
        )

    def _ngram_rows(self, wv: Any) -> tuple[np.ndarray, np.ndarray]:
        """Word w has the rows `rows[starts[w] : starts[w + 1]]`."""
        keys, buckets = self._made_for
        if (
            keys is not wv.index_to_key
            or buckets is not wv.buckets
            or len(self._starts) != len(wv) + 1
        ):
            self._starts, self._rows = wv.ngram_rows(wv.index_to_key)
            if (self._rows < 0).any():  # Keys were added, or a file left out rows of zeros.
                _add_ngrams(wv, None)
                self._starts, self._rows = wv.ngram_rows(wv.index_to_key)
            self._made_for = wv.index_to_key, wv.buckets
        return self._starts, self._rows


def set_ngram_sizes(model: Any) -> None:
    """The vectors hold these settings too, since they are used without the model."""
    sizes = FastTextSettings(min_n=model.min_n, max_n=model.max_n, bucket=model.bucket)
    model.wv.min_n, model.wv.max_n = sizes.min_n, sizes.max_n
    model.wv.bucket = sizes.bucket if sizes.max_n >= sizes.min_n else 0


def _add_ngrams(wv: Any, seed: int | None) -> None:
    """Give a row to each bucket in use that has none: at random, or without a seed zeros."""
    used = ngram_buckets(wv.index_to_key, wv.min_n, wv.max_n, wv.bucket)[1]
    buckets, first = np.unique(used, return_index=True)
    buckets = buckets[np.argsort(first)]  # Frequent words come first, so their rows lie together.
    if len(new := buckets[~np.isin(buckets, wv.buckets)]):
        old, rows = len(wv.buckets), len(wv.buckets) + len(new)
        wv.vectors_ngrams = matrices.extended(wv.vectors_ngrams, rows, wv.vector_size)
        if seed is not None:
            matrices.randomize(wv.vectors_ngrams, old, seed)
        wv.vectors_ngrams_lockf = matrices.extended_locks(wv.vectors_ngrams_lockf, old, rows)
        wv.buckets = np.concatenate([wv.buckets, new])
