"""Vectors for any string, from the vectors of its character n-grams."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec.checks import whole_number
from fastvec.machine import for_each, require_memory
from fastvec.vectors.editing import resized
from fastvec.vectors.keyed_vectors import KeyedVectors
from fastvec.vectors.keys import Key
from fastvec.vectors.ngrams import MOST_BUCKETS, ngram_buckets
from fastvec.vectors.search import group_sums

_BLOCK_WORDS = 1 << 12
# Files, and the pickles of release 0.2, have the rows in use under these names.
_STORED_AS = {
    "buckets": "used_buckets",
    "vectors_ngrams": "bucket_vectors",
    "vectors_ngrams_lockf": "bucket_locks",
}


class FastTextKeyedVectors(KeyedVectors):
    """Subword vectors (Bojanowski et al., 2017), on which every query takes any string.

    A seen word's vector is the mean of its own row and its n-grams' rows, and an unseen word's the
    mean of its n-grams' rows. Only buckets in use have a row; the others count as zeros.

    Args:
        vector_size: The length of each vector.
        min_n: The fewest characters in an n-gram.
        max_n: The most.
        bucket: How many buckets the n-grams are hashed into. With 0 there are no n-grams.
        count: Rows to reserve for keys that are added later.
        dtype: The type of the vectors' values.

    Attributes:
        vectors: Each seen word's vector, as of the last training or `adjust_vectors()`.
        vectors_vocab: Each seen word's own row.
        bucket_vectors: A row for each bucket in use.
        used_buckets: The bucket of each of those rows, as int32, in any order. Assign a new array
            to change it.
        bucket_locks: What scales the training of each of those rows, or of all.
    """

    __slots__ = ("_bucket_index",)
    _bucket_index: tuple[Any, Any, Any]
    compatible_hash = True

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n = whole_number("min_n", min_n, 0)
        self.max_n = whole_number("max_n", max_n, 0)
        self.bucket = whole_number("bucket", bucket, 0, MOST_BUCKETS)
        self.vectors_vocab: np.ndarray = np.zeros((count, vector_size), dtype)
        self.bucket_vectors: np.ndarray = np.zeros((0, vector_size), dtype)
        self.used_buckets: np.ndarray = np.zeros(0, np.int32)
        self.bucket_locks: np.ndarray = np.ones(1, np.float32)

    @classmethod
    def from_subwords(
        cls,
        keys: Iterable[Key],
        vectors_vocab: np.ndarray,
        vectors_ngrams: np.ndarray,
        min_n: int,
        max_n: int,
        bucket: int,
        buckets: ArrayLike | None = None,
        counts: ArrayLike | None = None,
    ) -> Self:
        """Wrap a model's two matrices without copying them, and compose the words' vectors.

        Args:
            keys: The seen words.
            vectors_vocab: Each word's own row.
            vectors_ngrams: A row for each bucket in use.
            min_n: The fewest characters in an n-gram.
            max_n: The most.
            bucket: How many buckets the n-grams are hashed into.
            buckets: The bucket of each row of `vectors_ngrams`. By default 0, 1, 2 and so on.
            counts: How often each word occurred.

        Returns:
            The vectors.
        """
        wv = cls.from_arrays(keys, vectors_vocab, counts)
        wv._take_subword_arrays(
            {
                "ngram_settings": np.array([min_n, max_n, bucket], np.int64),
                "vectors_vocab": wv.vectors,
                "vectors_ngrams": vectors_ngrams,
                "vectors_ngrams_lockf": wv.bucket_locks,
                "buckets": np.arange(len(vectors_ngrams)) if buckets is None else np.array(buckets),
            }
        )
        wv.adjust_vectors()
        return wv

    @property
    def vectors_ngrams(self) -> np.ndarray:
        """gensim's table, in which row b is bucket b. Asking for it gives every bucket a row.

        That cannot happen during a run, which then gives a read-only copy.
        """
        if (table := self._all_rows()) is not self.bucket_vectors:
            if self._derive is None:
                self.vectors_ngrams = table
            else:
                table.flags.writeable = False
        return table

    @vectors_ngrams.setter
    def vectors_ngrams(self, table: np.ndarray) -> None:
        if len(self.bucket_locks) == len(self.used_buckets) > 1:
            self.bucket_locks = self._by_bucket(self.bucket_locks, 1)
        self.bucket_vectors, self.used_buckets = table, np.arange(table.shape[0], dtype=np.int32)

    @property
    def vectors_ngrams_lockf(self) -> np.ndarray:
        """What scales the training of each row of `vectors_ngrams`, or of all."""
        # Outside a run, asking for the table gives every bucket its lock too.
        if len(self.bucket_locks) == 1 or self.vectors_ngrams is self.bucket_vectors:
            return self.bucket_locks
        locks = self._by_bucket(self.bucket_locks, 1)
        locks.flags.writeable = False
        return locks

    @vectors_ngrams_lockf.setter
    def vectors_ngrams_lockf(self, locks: np.ndarray) -> None:
        if np.size(locks) > 1:
            self.vectors_ngrams = self._all_rows()
        self.bucket_locks = locks

    @property
    def buckets(self) -> np.ndarray:
        """The bucket of each row of `vectors_ngrams`, which is its number."""
        return np.arange(self.bucket, dtype=np.int32)

    @property
    def vectors_vocab_lockf(self) -> np.ndarray:
        """What scales the training of each word's own row, or of all. It is `vectors_lockf`."""
        return self.vectors_lockf

    @vectors_vocab_lockf.setter
    def vectors_vocab_lockf(self, locks: np.ndarray) -> None:
        self.vectors_lockf = locks

    @property
    def buckets_word(self) -> Sequence[np.ndarray]:
        """The buckets of each seen word's n-grams."""
        return _WordBuckets(self)

    def ngram_rows(self, words: Iterable[Key]) -> tuple[np.ndarray, np.ndarray]:
        """Find the rows of `vectors_ngrams` that make up words.

        Args:
            words: The words, seen or not.

        Returns:
            `starts` (int64) and `rows` (int32). Word i has `rows[starts[i]:starts[i + 1]]`.
        """
        return ngram_buckets(self._listed(words), self.min_n, self.max_n, self.bucket)

    def _rows_of(self, words: Iterable[Key]) -> tuple[np.ndarray, np.ndarray]:
        """`ngram_rows`, for the rows of `bucket_vectors`."""
        starts, buckets = self.ngram_rows(words)
        return starts, self._bucket_rows(buckets)

    def _all_rows(self) -> np.ndarray:
        """The table with a row for every bucket, which is `bucket_vectors` if that has them."""
        is_whole = len(self.used_buckets) == self.bucket
        if is_whole and self._ascending_buckets()[1] is None:
            return self.bucket_vectors
        return self._by_bucket(self.bucket_vectors, 0)

    def _by_bucket(self, values: np.ndarray, default: int) -> np.ndarray:
        """From an entry for each bucket in use, one for every bucket."""
        shape = max(self.bucket, self.used_buckets.max(initial=-1) + 1), *values.shape[1:]
        require_memory(np.prod(shape) * 4.0, "a row for every bucket", "use bucket_vectors")
        spread = np.full(shape, default, values.dtype) if default else np.zeros(shape, values.dtype)
        spread[self.used_buckets] = values
        return spread

    def _ascending_buckets(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The buckets in use, sorted, and their rows, or None if they were in that order."""
        if self._bucket_index[0] is not (used := self.used_buckets):
            buckets, order = np.asarray(used, np.int32), None
            if (np.diff(buckets) < 0).any():
                order = np.argsort(buckets, kind="stable").astype(np.int32)
            self._bucket_index = used, buckets if order is None else buckets[order], order
        return self._bucket_index[1:]

    def _bucket_rows(self, buckets: np.ndarray) -> np.ndarray:
        """Each bucket's row of `bucket_vectors`, as int32, or -1 if it has none."""
        if len(self.used_buckets) != self.bucket_vectors.shape[0]:
            raise ValueError(
                f"bucket_vectors has {len(self.bucket_vectors)} rows, and used_buckets gives the "
                f"bucket of {len(self.used_buckets)}: assign them together"
            )
        ascending, order = self._ascending_buckets()
        if len(ascending) == self.bucket:
            places = buckets
        elif len(buckets) > self.bucket // 64:
            table = np.full(self.bucket, -1, np.int32)  # For so many, quicker than searching.
            table[self.used_buckets] = np.arange(len(ascending), dtype=np.int32)
            return table[buckets]
        elif len(ascending):
            places = np.searchsorted(ascending[:-1], buckets).astype(np.int32)
        else:
            return np.full_like(buckets, -1)
        return np.where(
            ascending[places] == buckets, places if order is None else order[places], np.int32(-1)
        )

    def composed_vectors(
        self, ngram_rows: tuple[np.ndarray, np.ndarray] | None = None, workers: int = 1
    ) -> np.ndarray:
        """Work out the seen words' vectors from `vectors_vocab` and `vectors_ngrams`.

        Args:
            ngram_rows: For all seen words, their `starts` and their rows of `bucket_vectors`, to
                save hashing them again.
            workers: The number of threads.

        Returns:
            A new matrix, with a row for each seen word.
        """
        return self._means(
            self.index_to_key[: self.next_index], self.vectors_vocab, ngram_rows, workers
        )

    def adjust_vectors(self) -> None:
        """Bring `vectors` up to date after an edit to `vectors_vocab` or `vectors_ngrams`."""
        self.vectors = self.composed_vectors()

    def recalc_char_ngram_buckets(self) -> None:
        """Does nothing, since `buckets_word` is worked out at each use."""

    def get_sentence_vector(self, sentence: Iterable[Key]) -> np.ndarray:
        """Average a sentence's words, each scaled to length 1.

        Args:
            sentence: A list of words.

        Returns:
            The mean.
        """
        return self.get_mean_vector(sentence)

    def resize_vectors(self, seed: int = 0) -> None:
        """Give keys appended to `index_to_key`, and their new buckets, small random rows.

        Args:
            seed: Of those rows.
        """
        used = ngram_buckets(self.index_to_key, self.min_n, self.max_n, self.bucket)[1]
        new = np.setdiff1d(used, self.used_buckets)
        if len(self.bucket_locks) == len(self.used_buckets) > 1:
            locks = np.pad(self.bucket_locks, (0, len(new)), constant_values=1)
            self.bucket_locks = locks
        self.used_buckets, width = np.concatenate([self.used_buckets, new]), self.vector_size
        self.vectors_vocab = resized(self.vectors_vocab, (len(self), width), seed)
        self.bucket_vectors = resized(
            self.bucket_vectors, (len(self.used_buckets), width), seed + 1
        )
        self.allocate_vecattrs()
        self.adjust_vectors()

    def _means(
        self,
        words: list[Key],
        own: np.ndarray | None,
        ngram_rows: tuple[np.ndarray, np.ndarray] | None = None,
        workers: int = 1,
    ) -> np.ndarray:
        """The mean of each word's n-grams' rows, and of its row in `own` if that is given."""
        shape = len(words), self.bucket_vectors.shape[1]
        means = np.empty(shape, self.bucket_vectors.dtype) if own is None else np.array(own)

        def compose(first: int) -> None:
            stop = min(first + _BLOCK_WORDS, len(words))
            if ngram_rows is None:
                sums, sizes = self._ngram_sums(*self._rows_of(words[first:stop]))
            else:
                starts, rows = ngram_rows[0][first : stop + 1], ngram_rows[1]
                sums, sizes = self._ngram_sums(starts - starts[0], rows[starts[0] : starts[-1]])
            block = means[first:stop]
            block[:] = sums / np.maximum(sizes, 1) if own is None else (sums + block) / (sizes + 1)

        for_each(compose, range(0, len(words), _BLOCK_WORDS), workers)
        return means

    def _ngram_sums(self, starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From `_rows_of`: each word's sum of them, and a column with their number."""
        present = np.flatnonzero(rows >= 0)
        sizes = np.diff(np.searchsorted(present, starts))
        table, rows = self.bucket_vectors, rows[present]
        if not isinstance(table, np.ndarray):  # A compressed table gives only one row at a time.
            listed = np.array([table[row] for row in rows.tolist()], np.float32)
            table, rows = listed.reshape(len(rows), self.vector_size), np.arange(len(rows))
        sums = group_sums(table, sizes, rows)
        return sums, np.diff(starts).astype(np.float32)[:, None]

    # The core's hooks

    @classmethod
    def _wrapping(cls, vectors: np.ndarray) -> Self:
        wv = cls(vectors.shape[1], 0, 0, 0, dtype=vectors.dtype)
        wv.vectors = wv.vectors_vocab = vectors
        return wv

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = _STORED_AS if "buckets" in state else {}
        super().__setstate__({names.get(name, name): value for name, value in state.items()})

    def _clear_transient(self) -> None:
        super()._clear_transient()
        self._bucket_index = None, None, None

    def _can_compose(self, key: Key) -> bool:
        # A classifier with no subwords still has buckets, for its pairs of words.
        return isinstance(key, str) and self.bucket > 0 and self.max_n >= max(self.min_n, 1)

    def _compose(self, words: list[str]) -> np.ndarray:
        return self._means(words, None)

    def _read(self, rows: list[int]) -> np.ndarray:
        if self._derive is None:
            return super()._read(rows)
        # The same values, without composing every word for each look-up during training.
        return self._means([self.index_to_key[row] for row in rows], self.vectors_vocab[rows])

    def _write(self, rows: list[int], vectors: np.ndarray) -> None:
        """Choose the words' own rows so that their means are `vectors`, and stay so."""
        sums, sizes = self._ngram_sums(*self._rows_of([self.index_to_key[row] for row in rows]))
        if len(self.vectors_vocab) < len(self):
            self.vectors_vocab = self._grown("vectors_vocab", self.vectors_vocab, len(self))
        self.vectors_vocab[rows] = vectors * (sizes + 1) - sums
        super()._write(rows, vectors)

    def _reorder(self, order: np.ndarray) -> None:
        if len(self.vectors_vocab):
            self.vectors_vocab = self.vectors_vocab[order]
        super()._reorder(order)

    # Our own format

    def _subword_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "ngram_settings": np.array([self.min_n, self.max_n, self.bucket], np.int64),
            "vectors_vocab": np.asarray(self.vectors_vocab)[: self.next_index],
            "vectors_ngrams": np.asarray(self.bucket_vectors),
            "vectors_ngrams_lockf": np.asarray(self.bucket_locks),
            "buckets": np.asarray(self.used_buckets, np.int32),
        }
        self._check_subwords(arrays)
        if len(self.used_buckets) == self.bucket:  # A row of zeros is the same as none.
            is_used = np.any(self.bucket_vectors, axis=1)
            if has_locks := len(self.bucket_locks) == len(is_used) > 1:
                is_used |= self.bucket_locks != 1
            if not np.all(is_used):
                names = ["buckets", "vectors_ngrams"] + ["vectors_ngrams_lockf"] * has_locks
                arrays |= {name: arrays[name][is_used] for name in names}
        return arrays

    def _take_subword_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._check_subwords(arrays)
        self.min_n, self.max_n, self.bucket = arrays["ngram_settings"].tolist()
        self.vectors_vocab, self.bucket_vectors = arrays["vectors_vocab"], arrays["vectors_ngrams"]
        self.bucket_locks = np.array(arrays["vectors_ngrams_lockf"])
        self.used_buckets = np.array(arrays["buckets"], np.int32)

    def _check_subwords(self, arrays: Mapping[str, np.ndarray]) -> None:
        buckets, bucket = np.sort(arrays["buckets"]), arrays["ngram_settings"][2]
        for name, rows in ("vectors_vocab", self.next_index), ("vectors_ngrams", len(buckets)):
            if arrays[name].shape != (rows, self.vector_size) or arrays[name].dtype.kind != "f":
                raise ValueError(f"{name} must be floats in the shape {(rows, self.vector_size)}")
        if (np.diff(buckets, prepend=-1, append=bucket) <= 0).any():
            raise ValueError(f"buckets must be distinct, and from 0 to {bucket - 1}")


class _WordBuckets(Sequence[np.ndarray]):
    """Hashes a word when it is asked for, so that nothing is stored and nothing goes stale."""

    def __init__(self, wv: FastTextKeyedVectors) -> None:
        self._wv = wv

    def __len__(self) -> int:
        return len(self._wv)

    def __getitem__(self, row: Any) -> Any:
        wv = self._wv
        if isinstance(row, slice):
            return [self[each] for each in range(len(wv))[row]]
        return ngram_buckets([wv.index_to_key[row]], wv.min_n, wv.max_n, wv.bucket)[1]
