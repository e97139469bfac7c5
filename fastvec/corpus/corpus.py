"""`Corpus`: text read once, as integer ids."""

import itertools
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastvec.corpus.encoding import (
    BATCH_TOKENS,
    count_ids,
    encode_files,
    encode_sentences,
    encode_walks,
    row_offsets,
)
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sources import Sources, is_saved, list_sources, no_words
from fastvec.machine import require_memory, worker_count
from fastvec.progress import progress_bar
from fastvec.storage.container import load_container, save_container
from fastvec.storage.keys import pack_keys, unpack_keys
from fastvec.storage.streams import name_of, plain_file

_MOST_WORDS = 2**30
_BYTES_PER_KEY = 50


def _frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """One layout for every corpus, since each other one would compile the kernels again."""
    view = np.require(array, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def _check_ids(ids: np.ndarray, size: int) -> None:
    for extreme in (ids.min(), ids.max()) if ids.size else ():
        if not 0 <= extreme < size:
            raise ValueError(f"id {extreme} is out of range: ids must be from 0 to {size - 1}")


class Corpus:
    """Sentences of token ids, with their vocabulary. Any model takes one as `sentences`.

    Sentence `s` is `ids[offsets[s] : offsets[s + 1]]`. Id `i` stands for `index_to_key[i]`, which
    occurs `counts[i]` times. Build one with a `from_` method or `load`, which check their input.
    """

    def __init__(
        self, index_to_key: list[Any], counts: np.ndarray, ids: np.ndarray, offsets: np.ndarray
    ) -> None:
        self.index_to_key = index_to_key
        self.counts = _frozen(counts, np.int64)
        self.ids = _frozen(ids, np.int32)
        self.offsets = _frozen(offsets, np.int64)

    @classmethod
    def from_file(
        cls,
        path: Sources,
        *,
        encoding: str = "utf-8",
        tokenize: str = "whitespace",
        workers: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read one sentence a line from a file, several files, a folder, a stream or "-".

        A file written by `save` is opened as by `load`.
        """
        sources = list_sources(path)
        if len(sources) == 1 and tokenize == "whitespace" and is_saved(sources[0]):
            return cls.load(name_of(sources[0]))
        with progress_bar(None, "reading", "words", progress) as bar:
            corpus = cls(
                *encode_files(sources, encoding, tokenize, worker_count(workers), None, bar.update)
            )
        if not corpus.total_words:
            raise no_words(path)
        return corpus

    @classmethod
    def from_sentences(
        cls, sentences: Iterable[Iterable[Hashable]], *, workers: int | None = None
    ) -> "Corpus":
        """Read lists of tokens, or the rows of a 2-D integer array, in one pass."""
        if isinstance(sentences, LineSentence) and sentences.is_plain:
            return cls(*sentences.encode(workers))
        is_table = isinstance(sentences, np.ndarray) and sentences.ndim == 2 and sentences.size
        if is_table and np.asarray(sentences).dtype.kind in "iu":
            return cls(*encode_walks(np.asarray(sentences)))
        return cls(*encode_sentences(sentences))

    @classmethod
    def from_ids(
        cls, ids: ArrayLike, index_to_key: Sequence[Hashable] | dict[int, Any] | None = None
    ) -> "Corpus":
        """Keep the numbering of a 1-D array, one sentence, or of a 2-D array, one a row.

        Without `index_to_key`, the keys are the integers from 0 to the largest id.
        """
        array = np.asarray(ids)
        if not array.size:
            raise ValueError("the corpus has no words")
        if array.dtype.kind not in "iu" or array.ndim not in (1, 2):
            raise TypeError(f"ids must be 1-D or 2-D integers, not {array.ndim}-D {array.dtype}")
        _check_ids(array, _MOST_WORDS if index_to_key is None else len(index_to_key))
        if index_to_key is None:
            size = int(array.max()) + 1
            require_memory(size * _BYTES_PER_KEY, f"id {size - 1}", "use Corpus.from_sentences")
            keys: list[Any] = list(range(size))
        else:
            keys = [index_to_key[row] for row in range(len(index_to_key))]
            if len(set(keys)) < len(keys):
                raise ValueError("index_to_key holds the same key twice")
        # A copy: no later edit can undo the check.
        flat = array.astype(np.int32, order="C").ravel()
        return cls(keys, count_ids(flat, len(keys)), flat, row_offsets(array))

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = {"ids": self.ids, "offsets": self.offsets, **pack_keys(self.index_to_key)}
        save_container(path, "corpus", arrays, {})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Corpus":
        """Open a saved corpus. Its ids stay in the file, mapped into memory."""
        container = load_container(path, ("corpus",), mmap="r" if plain_file(path) else None)
        arrays = container.arrays
        with container.checked():
            keys, ids, offsets = unpack_keys(arrays), arrays["ids"], arrays["offsets"]
            if (ids.dtype, ids.ndim, offsets.dtype, offsets.ndim) != (np.int32, 1, np.int64, 1):
                raise ValueError("its arrays have the wrong types")
            _check_ids(ids, len(keys))
            if offsets[0] != 0 or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
                raise ValueError("its sentences do not cover its tokens")
        return cls(keys, count_ids(ids, len(keys)), ids, offsets)

    @cached_property
    def key_to_index(self) -> dict[Any, int]:
        return {key: row for row, key in enumerate(self.index_to_key)}

    @cached_property
    def longest_sentence(self) -> int:
        parts = (
            self.offsets[at : at + BATCH_TOKENS + 1] for at in range(0, len(self), BATCH_TOKENS)
        )
        return int(max((np.diff(part).max() for part in parts), default=0))

    @property
    def total_words(self) -> int:
        return len(self.ids)

    def every(self, step: int, first: int = 0) -> np.ndarray:
        """The ids of every `step`th token."""
        return self.ids[first::step]

    def __len__(self) -> int:
        """The number of sentences."""
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Any]]:
        for begin, end in itertools.pairwise(self.offsets):
            yield [self.index_to_key[word] for word in self.ids[begin:end].tolist()]

    def __sizeof__(self) -> int:
        return self.ids.nbytes + self.offsets.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.index_to_key, self.counts, self.ids, self.offsets)

    def __repr__(self) -> str:
        return (
            f"Corpus({len(self):,} sentences, {self.total_words:,} tokens, "
            f"{len(self.index_to_key):,} words)"
        )


def as_corpus(sentences: Any, corpus_file: Sources | None, workers: int | None) -> Corpus:
    """The corpus behind a model's two arguments, of which exactly one is given."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either sentences or corpus_file, and not both")
    if corpus_file is not None:
        return Corpus.from_file(corpus_file, workers=workers)
    if isinstance(sentences, Corpus):
        return sentences
    return Corpus.from_sentences(sentences, workers=workers)
