"""What a file of vectors holds, as plain data. Formats read and write it, and know no more."""

import dataclasses
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fastvec.phrases.table import PhraseTable
from fastvec.storage.attributes import attribute_names
from fastvec.subwords.table import NgramTable
from fastvec.text import Tokenizer

Key = Any
"""A string or an integer. gensim also allows any other value that can be hashed."""

KEY_TYPES = (str, int, np.integer)

STATE_NAMES = attribute_names(
    """vector_size index_to_key key_to_index vectors expandos vectors_lockf mapfile_path tokenizer
    phrases recipe min_n max_n bucket vectors_vocab used_buckets bucket_vectors bucket_locks
    is_pruned norms lifecycle_events"""
)
"""The attributes of vectors that are fastvec's or gensim's, and so not a program's own."""


class Subwords(NamedTuple):
    """A word's vector is the mean of its row in `word_rows` and its n-grams' rows in `ngrams`."""

    word_rows: np.ndarray
    ngrams: NgramTable


@dataclass
class Contents:
    """Row i of `vectors`, and of each column in `attributes`, belongs to `keys[i]`."""

    keys: list[Key]
    vectors: np.ndarray
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    # Each key's row, with any other names that a program gave to a row. `indexed` fills it in.
    index: dict[Key, int] = field(default_factory=dict)
    locks: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    subwords: Subwords | None = None
    tokenizer: Tokenizer | None = None
    phrases: Sequence[PhraseTable] = ()
    recipe: dict[str, Any] | None = None
    own: dict[str, Any] = field(default_factory=dict)  # A program's own attributes.

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    @property
    def counts(self) -> np.ndarray | None:
        """The counts to write, which are None if they only stand in for the order of the rows."""
        counts = self.attributes.get("count")
        # Readers give this countdown to vectors that have no counts. A short one may be real.
        countdown = np.arange(len(self.keys), 0, -1)
        if counts is None or (len(counts) > 10 and np.array_equal(counts, countdown)):
            return None
        return counts.astype(np.int64)

    def checked(self) -> Self:
        """Raise unless all arrays fit the keys."""
        count, shape = len(self.keys), self.vectors.shape
        if len(shape) != 2 or shape[0] != count:
            raise ValueError(f"{count} keys need as many rows, not the shape {shape}")
        for name, column in self.attributes.items():
            if column.shape[:1] != (count,):
                raise ValueError(f"{count} keys need as many values of {name!r}")
        if self.subwords:
            word_rows, ngrams = self.subwords
            for name, matrix, rows in (
                ("vectors_vocab", word_rows, count),
                ("vectors_ngrams", ngrams.vectors, len(ngrams.used)),
            ):
                if matrix.shape != (rows, self.width) or matrix.dtype.kind != "f":
                    raise ValueError(f"{name} must be floats in the shape {(rows, self.width)}")
            if (np.diff(np.sort(ngrams.used), prepend=-1, append=ngrams.bucket) <= 0).any():
                raise ValueError(f"buckets must be distinct, and from 0 to {ngrams.bucket - 1}")
        return self

    def indexed(self) -> Self:
        """Fill in `index`. Raises if a key has two rows."""
        self.index = dict(zip(self.keys, range(len(self.keys)), strict=True))
        if len(self.index) != len(self.keys):
            twice = next(key for row, key in enumerate(self.keys) if self.index[key] != row)
            raise ValueError(f"the key {twice!r} is given more than once")
        return self

    def copy(self) -> Self:
        """A deep copy, which shares only the tokenizer, since a function may not allow copying."""
        return deepcopy(self, {id(self.tokenizer): self.tokenizer})

    def first(self, limit: int | None) -> Self:
        """Only so many keys from the top, or all for None."""
        if limit is None or limit >= len(self.keys):
            return self

        def cut(rows: np.ndarray) -> np.ndarray:
            # A copy lets the rest be freed.
            return rows[:limit] if isinstance(rows, np.memmap) else rows[:limit].copy()

        subwords = self.subwords
        return dataclasses.replace(
            self,
            keys=self.keys[:limit],
            vectors=cut(self.vectors),
            attributes={name: cut(column) for name, column in self.attributes.items()},
            index={key: row for key, row in self.index.items() if row < limit},
            locks=cut(self.locks),
            subwords=subwords and Subwords(cut(subwords.word_rows), subwords.ngrams),
        )
