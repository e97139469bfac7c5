"""Vectors for any string, from the vectors of its character n-grams."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec._support.checks import whole_number
from fastvec.contents import Contents, Key, Subwords
from fastvec.formats.fasttext import read_model
from fastvec.storage.streams import Source
from fastvec.subwords.ngrams import MOST_BUCKETS, ngram_buckets
from fastvec.subwords.table import BucketIndex, NgramRows, NgramTable
from fastvec.vectors.keyed_vectors import KeyedVectors
from fastvec.vectors.table import resized

# The pickles of release 0.2 have the rows in use under these names.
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
        is_pruned: Whether a bucket with no row is left out of a mean, as in a pruned `.ftz`.
    """

    __slots__ = ("_bucket_index",)
    _bucket_index: BucketIndex | None
    compatible_hash = True
    is_pruned = False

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
        contents = cls.from_arrays(keys, vectors_vocab, counts).to_contents()
        used = np.array(range(len(vectors_ngrams)) if buckets is None else buckets, np.int32)
        ngrams = NgramTable.of(min_n, max_n, bucket, used, vectors_ngrams)
        contents.subwords = Subwords(contents.vectors, ngrams)
        wv = cls.from_contents(contents.checked())
        wv.adjust_vectors()
        return wv

    def to_contents(self) -> Contents:
        contents, word_rows = super().to_contents(), np.asarray(self.vectors_vocab)
        contents.subwords = Subwords(word_rows[: self.next_index], self.ngram_table)
        return contents

    @property
    def ngram_table(self) -> NgramTable:
        """The settings and the rows of the n-grams, as they are now. Its arrays are not copies."""
        index = self._bucket_index
        if index is None or index.used is not self.used_buckets:
            index = self._bucket_index = BucketIndex(self.used_buckets)
        sizes = self.min_n, self.max_n, self.bucket
        return NgramTable(*sizes, index, self.bucket_vectors, self.bucket_locks, self.is_pruned)

    @property
    def vectors_ngrams(self) -> np.ndarray:
        """gensim's table, in which row b is bucket b. Asking for it gives every bucket a row.

        That cannot happen during a run, or in a pruned model. Those give a read-only copy.
        """
        if (table := self.ngram_table.for_every_bucket()) is not self.bucket_vectors:
            if self._derive is None and not self.is_pruned:
                self.vectors_ngrams = table
            else:
                table.flags.writeable = False
        return table

    @vectors_ngrams.setter
    def vectors_ngrams(self, table: np.ndarray) -> None:
        if len(self.bucket_locks) == len(self.used_buckets) > 1:
            self.bucket_locks = self.ngram_table.spread(self.bucket_locks, 1)
        self.bucket_vectors, self.used_buckets = table, np.arange(table.shape[0], dtype=np.int32)

    @property
    def vectors_ngrams_lockf(self) -> np.ndarray:
        """What scales the training of each row of `vectors_ngrams`, or of all."""
        # Outside a run, asking for the table gives every bucket its lock too.
        if len(self.bucket_locks) == 1 or self.vectors_ngrams is self.bucket_vectors:
            return self.bucket_locks
        locks = self.ngram_table.spread(self.bucket_locks, 1)
        locks.flags.writeable = False
        return locks

    @vectors_ngrams_lockf.setter
    def vectors_ngrams_lockf(self, locks: np.ndarray) -> None:
        if np.size(locks) > 1:
            self.vectors_ngrams = self.ngram_table.for_every_bucket()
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

    def composed_vectors(self, ngram_rows: NgramRows | None = None, workers: int = 1) -> np.ndarray:
        """A new matrix of the seen words' vectors. Their `ngram_rows` save hashing them again."""
        words = self.index_to_key[: self.next_index]
        return self.ngram_table.means(words, self.vectors_vocab, ngram_rows, workers)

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
            self.bucket_locks = np.pad(self.bucket_locks, (0, len(new)), constant_values=1)
        self.used_buckets = np.concatenate([self.used_buckets, new])
        count, width = len(self.used_buckets), self.vector_size
        self.vectors_vocab = resized(self.vectors_vocab, (len(self), width), seed)
        self.bucket_vectors = resized(self.bucket_vectors, (count, width), seed + 1)
        self.allocate_vecattrs()
        self.adjust_vectors()

    # What the table leaves to subword vectors

    @classmethod
    def _wrapping(cls, vectors: np.ndarray) -> Self:
        wv = cls(vectors.shape[1], 0, 0, 0, dtype=vectors.dtype)
        wv.vectors = wv.vectors_vocab = vectors
        return wv

    def _take(self, contents: Contents) -> None:
        super()._take(contents)
        if contents.subwords:
            self.vectors_vocab, ngrams = contents.subwords
            self.min_n, self.max_n, self.bucket = ngrams.min_n, ngrams.max_n, ngrams.bucket
            self.used_buckets, self.bucket_vectors = ngrams.used, ngrams.vectors
            self.bucket_locks = ngrams.locks
            if ngrams.is_pruned:
                self.is_pruned = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = _STORED_AS if "buckets" in state else {}
        super().__setstate__({names.get(name, name): value for name, value in state.items()})

    def _clear_transient(self) -> None:
        super()._clear_transient()
        self._bucket_index = None

    def _can_compose(self, key: Key) -> bool:
        # A classifier with no subwords still has buckets, for its pairs of words.
        return isinstance(key, str) and self.bucket > 0 and self.max_n >= max(self.min_n, 1)

    def _compose(self, words: list[str]) -> np.ndarray:
        return self.ngram_table.means(words, None)

    def _read(self, rows: list[int]) -> np.ndarray:
        if self._derive is None:
            return super()._read(rows)
        # The same values, without composing every word for each look-up during training.
        words = [self.index_to_key[row] for row in rows]
        return self.ngram_table.means(words, self.vectors_vocab[rows])

    def _write(self, rows: list[int] | slice, vectors: np.ndarray) -> None:
        """Choose the words' own rows so that their means are `vectors`, and stay so."""
        keys = self.index_to_key
        words = keys[rows] if isinstance(rows, slice) else [keys[row] for row in rows]
        word_rows = self.ngram_table.word_rows_for(words, vectors)
        if len(self.vectors_vocab) < len(self):
            self.vectors_vocab = self._grown("vectors_vocab", self.vectors_vocab, len(self))
        self.vectors_vocab[rows] = word_rows
        super()._write(rows, vectors)

    def _reorder(self, order: np.ndarray) -> None:
        if len(self.vectors_vocab):
            self.vectors_vocab = self.vectors_vocab[order]
        super()._reorder(order)


KeyedVectors._with_subwords = FastTextKeyedVectors


def load_facebook_vectors(path: Source, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Open the vectors of a model that fastText saved (Bojanowski et al., 2017).

    Args:
        path: The .bin or .ftz file, compressed or not.
        encoding: That of the text that the model was trained on.

    Returns:
        Vectors for any word, seen or not.
    """
    model = read_model(path, with_outputs=False, encoding=encoding)
    return FastTextKeyedVectors.from_contents(model.contents)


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
