"""The rows of the buckets in use, and the vectors of words that are composed from them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.checks import whole_number
from fastvec._support.machine import require_memory
from fastvec._support.ragged import group_sums
from fastvec._support.threads import for_each
from fastvec._support.warmth import wants_kernels
from fastvec.subwords.ngrams import MOST_BUCKETS, ft_hash_bytes, ngram_buckets, ngrams_in

END_OF_SENTENCE = "</s>"

NgramRows = tuple[np.ndarray, np.ndarray]
"""`starts` and `rows`: word i has the rows `rows[starts[i]:starts[i + 1]]`, with -1 for no row."""

_BLOCK_WORDS = 1 << 12


class BucketIndex:
    """The bucket of each row of a table, in any order, and the means to search them."""

    def __init__(self, used: np.ndarray) -> None:
        self.used = used

    @cached_property
    def ascending(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The buckets in use, sorted, and their rows, or None if they were in that order."""
        buckets = np.asarray(self.used, np.int32)
        if not (np.diff(buckets) < 0).any():
            return buckets, None
        order = np.argsort(buckets, kind="stable").astype(np.int32)
        return buckets[order], order


class NgramTable(NamedTuple):
    """Row i of `vectors` belongs to bucket `used[i]`. A bucket with no row counts as zeros."""

    min_n: int
    max_n: int
    bucket: int
    buckets: BucketIndex
    vectors: np.ndarray
    locks: np.ndarray  # What scales the training of each row, or of all.
    is_pruned: bool = False  # If so, a bucket with no row is left out of a mean.

    @classmethod
    def of(
        cls, min_n: int, max_n: int, bucket: int, used: np.ndarray, vectors: np.ndarray
    ) -> "NgramTable":
        """A table whose rows all train at the full rate."""
        min_n, max_n = whole_number("min_n", min_n, 0), whole_number("max_n", max_n, 0)
        bucket = whole_number("bucket", bucket, 0, MOST_BUCKETS)
        return cls(min_n, max_n, bucket, BucketIndex(used), vectors, np.ones(1, np.float32))

    @classmethod
    def empty(cls, width: int, min_n: int = 0, max_n: int = 0, bucket: int = 0) -> "NgramTable":
        return cls.of(min_n, max_n, bucket, np.zeros(0, np.int32), np.zeros((0, width), np.float32))

    @property
    def used(self) -> np.ndarray:
        return self.buckets.used

    @property
    def sizes(self) -> dict[str, int]:
        return {"min_n": self.min_n, "max_n": self.max_n, "bucket": self.bucket}

    def rows_of_buckets(self, buckets: np.ndarray) -> np.ndarray:
        """Each bucket's row, as int32, or -1 if it has none."""
        if len(self.used) != self.vectors.shape[0]:
            raise ValueError(
                f"bucket_vectors has {len(self.vectors)} rows, and used_buckets gives the "
                f"bucket of {len(self.used)}: assign them together"
            )
        ascending, order = self.buckets.ascending
        if len(ascending) == self.bucket:
            return buckets if order is None else order[buckets]
        if len(buckets) > self.bucket // 64:  # For so many, a table is quicker than searching.
            table = np.full(self.bucket, -1, np.int32)
            table[self.used] = np.arange(len(ascending), dtype=np.int32)
            return table[buckets]
        if not len(ascending):
            return np.full_like(buckets, -1)
        places = ascending[:-1].searchsorted(buckets)
        rows = places.astype(np.int32) if order is None else order[places]
        rows[ascending[places] != buckets] = -1
        return rows

    def rows_of_words(self, words: Sequence[Any]) -> NgramRows:
        starts, buckets = ngram_buckets(words, self.min_n, self.max_n, self.bucket)
        return starts, self.rows_of_buckets(buckets)

    def for_every_bucket(self) -> np.ndarray:
        """The table in which row b is bucket b. It is `vectors` if that is already so."""
        if len(self.used) == self.bucket and self.buckets.ascending[1] is None:
            return self.vectors
        return self.spread(self.vectors, 0)

    def spread(self, values: np.ndarray, default: int) -> np.ndarray:
        """Turn an entry for each bucket in use into an entry for every bucket."""
        shape = max(self.bucket, self.used.max(initial=-1) + 1), *values.shape[1:]
        require_memory(np.prod(shape) * 4.0, "a row for every bucket", "use bucket_vectors")
        spread = np.full(shape, default, values.dtype) if default else np.zeros(shape, values.dtype)
        spread[self.used] = values
        return spread

    def sums(self, ngram_rows: NgramRows) -> tuple[np.ndarray, np.ndarray]:
        """The sum of each word's n-grams, and a column with their number."""
        starts, rows = ngram_rows
        table, counts = self.vectors, (starts[1:] - starts[:-1]).astype(np.float32)[:, None]
        if self.is_pruned:
            counts[:, 0] = np.diff(np.flatnonzero(rows >= 0).searchsorted(starts))
        is_array = isinstance(table, np.ndarray)
        if is_array and table.dtype == np.float32 and wants_kernels(len(counts)):
            import fastvec.kernels.ngrams as kernels

            sums = np.zeros((len(counts), table.shape[1]), np.float32)
            kernels.sum_rows(np.asarray(table), starts, rows, sums)
            return sums, counts
        present = np.flatnonzero(rows >= 0)
        sizes, rows = np.diff(np.searchsorted(present, starts)), rows[present]
        if not is_array:  # A compressed table gives only one row at a time.
            listed = np.array([table[row] for row in rows.tolist()], np.float32)
            table, rows = listed.reshape(len(rows), table.shape[1]), np.arange(len(rows))
        return group_sums(table, sizes, rows), counts

    def means(
        self,
        words: Sequence[Any],
        word_rows: np.ndarray | None,
        ngram_rows: NgramRows | None = None,
        workers: int = 1,
    ) -> np.ndarray:
        """The mean of each word's n-grams, and of its own row if `word_rows` are given.

        `ngram_rows` are those of all the words, and save hashing them again.
        """
        shape = len(words), self.vectors.shape[1]
        means = np.empty(shape, self.vectors.dtype) if word_rows is None else np.array(word_rows)

        def compose(first: int) -> None:
            stop = min(first + _BLOCK_WORDS, len(words))
            if ngram_rows is None:
                sums, sizes = self.sums(self.rows_of_words(words[first:stop]))
            else:
                starts, rows = ngram_rows[0][first : stop + 1], ngram_rows[1]
                sums, sizes = self.sums((starts - starts[0], rows[starts[0] : starts[-1]]))
            if word_rows is None:
                means[first:stop] = sums / np.maximum(sizes, 1)
            else:
                means[first:stop] = (sums + means[first:stop]) / (sizes + 1)

        for_each(compose, range(0, len(words), _BLOCK_WORDS), workers)
        return means

    def word_rows_for(self, words: Sequence[Any], vectors: np.ndarray) -> np.ndarray:
        """The words' own rows, with which their `means` come out as these `vectors`."""
        sums, sizes = self.sums(self.rows_of_words(words))
        return vectors * (sizes + 1) - sums

    def fold_in_end_of_sentence(self, word_rows: np.ndarray, row: int | None) -> np.ndarray:
        """`word_rows`, in which the `row` of `</s>` now holds its mean with its n-grams.

        gensim and the first fastText give that word n-grams. We, like fastText today, give it none.
        """
        if row is None or not self.bucket:
            return word_rows
        ngrams = ngrams_in(f"<{END_OF_SENTENCE}>".encode(), self.min_n, self.max_n)
        total = np.array(word_rows[row])
        for ngram in ngrams:
            total += self.vectors[self.used == ft_hash_bytes(ngram) % self.bucket].sum(0)
        word_rows = np.require(word_rows, requirements="W")
        word_rows[row] = total / (len(ngrams) + 1)
        return word_rows
