"""The input side of fastText."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from fastvec._support.machine import worker_count
from fastvec._support.ragged import members_of
from fastvec.models import matrices
from fastvec.models.word_rows import WordRows
from fastvec.settings import FastTextSettings
from fastvec.subwords.ngrams import ngram_buckets
from fastvec.training.inputs import SubwordInput, WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.tables import Tables
from fastvec.training.tree import Tree


class SubwordRows(WordRows):
    """A row for each word, and one for each bucket that the words' n-grams use."""

    def __init__(self) -> None:
        self._made_for: tuple[Any, Any] = None, None
        self._rows = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def allocate(self, model: Any, update: bool, seed: int, workers: int) -> None:
        wv, size = model.wv, model.vector_size
        if not update:
            set_ngram_sizes(model)
            wv.used_buckets, wv.bucket_vectors = (
                np.zeros(0, np.int32),
                np.zeros((0, size), np.float32),
            )
            wv.bucket_locks = matrices.extended_locks(wv.bucket_locks, None, 0)
        matrices.draw_rows(wv, "vectors_vocab", "vectors_vocab_lockf", size, update, seed, workers)
        self._hash(wv, seed + 1, workers)
        wv.vectors = wv.composed_vectors(self._ngram_rows(wv), workers)

    def new_tree(self, counts: np.ndarray) -> Tree:
        """For sorted words it is fastText's, so that a `.bin` file can hold what it learns."""
        return Tree.joined(counts, np.argsort(-counts, kind="stable")[::-1], leaves_first=False)

    def key_lists(self, model: Any) -> list[Any]:
        return [*super().key_lists(model), model.wv.used_buckets]

    def tables(self, model: Any, settings: Any) -> Tables:
        wv, size = model.wv, settings.vector_size
        self._ngram_rows(wv)
        words, ngrams = (len(wv), size), (len(wv.used_buckets), size)
        return {
            "vectors": matrices.table_of(wv, "vectors_vocab", words, "vectors_vocab_lockf"),
            "ngrams": matrices.table_of(wv, "bucket_vectors", ngrams, "bucket_locks"),
        }

    def inputs(self, model: Any, settings: Any, corpus: Any, sampling: Sampling) -> list[WordInput]:
        return [
            SubwordInput(
                settings.sg,
                *self._ngram_rows(model.wv),
                len(model.wv.used_buckets),
                sampling.centres,
            )
        ]

    def while_training(self, model: Any) -> AbstractContextManager[None]:
        wv, workers = model.wv, worker_count(model.settings.workers)

        def composed() -> np.ndarray:
            # Any thread may read the vectors, so this must not change the model.
            return wv.composed_vectors(self._rows if self._is_current(wv) else None, workers)

        return wv.derived_from(composed)

    def freeze(self, model: Any, rows: list[int]) -> None:
        """A word's vector stays only if those of its n-grams do."""
        super().freeze(model, rows)
        wv = model.wv
        ngrams = members_of(*self._ngram_rows(wv), np.array(rows, np.intp))
        wv.bucket_locks = matrices.with_frozen(wv.bucket_locks, len(wv.used_buckets), ngrams)

    def _ngram_rows(self, wv: Any) -> tuple[np.ndarray, np.ndarray]:
        """Word w has the rows `rows[starts[w] : starts[w + 1]]`."""
        if not self._is_current(wv):
            self._hash(wv, None, 1)
        return self._rows

    def _is_current(self, wv: Any) -> bool:
        keys, buckets = self._made_for
        return (
            keys is wv.index_to_key
            and buckets is wv.used_buckets
            and len(self._rows[0]) == len(wv) + 1
        )

    def _hash(self, wv: Any, seed: int | None, workers: int) -> None:
        """Find the words' n-gram rows. A bucket with none gets one: at random, or else zeros."""
        starts, buckets = ngram_buckets(wv.index_to_key, wv.min_n, wv.max_n, wv.bucket)
        rows, old = wv.ngram_table.rows_of_buckets(buckets), len(wv.used_buckets)
        if len(missing := np.flatnonzero(rows < 0)):
            new, rows[missing] = _numbered_as_first_seen(buckets[missing])
            rows[missing] += old
            count = old + len(new)
            wv.bucket_vectors = matrices.extended(wv.bucket_vectors, count, wv.vector_size)
            if seed is not None:
                matrices.randomize(wv.bucket_vectors, old, seed, workers)
            wv.bucket_locks = matrices.extended_locks(wv.bucket_locks, old, count)
            wv.used_buckets = np.concatenate([wv.used_buckets, new])
        self._rows, self._made_for = (starts, rows), (wv.index_to_key, wv.used_buckets)


def set_ngram_sizes(model: Any) -> None:
    """The vectors hold these settings too, since they are used without the model."""
    sizes = FastTextSettings(min_n=model.min_n, max_n=model.max_n, bucket=model.bucket)
    model.wv.min_n, model.wv.max_n = sizes.min_n, sizes.max_n
    model.wv.bucket = sizes.bucket if sizes.max_n >= sizes.min_n else 0


def _numbered_as_first_seen(buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct buckets, and each one's number. Frequent words' rows then lie together."""
    # Sorting each bucket above its place is several times as quick as a stable `argsort`.
    pairs = np.sort(buckets.astype(np.int64) << 32 | np.arange(len(buckets), dtype=np.int64))
    places, is_new = pairs & 0xFFFFFFFF, np.diff(pairs >> 32, prepend=-1) > 0
    is_first, numbers = np.zeros(len(buckets), bool), np.empty(len(buckets), np.int32)
    is_first[places[is_new]] = True
    numbers[places] = (np.cumsum(is_first) - 1)[places[is_new]][np.cumsum(is_new) - 1]
    return buckets[is_first], numbers
