"""`Corpus`: text read once, as integer ids."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastvec._support.machine import require_memory, worker_count
from fastvec._support.progress import progress_bar
from fastvec.corpus.encoding import Format, encode_files, encode_texts
from fastvec.corpus.parts import BATCH_TOKENS, count_ids
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sentences import encode_sentences, encode_walks, flatten_rows
from fastvec.corpus.sources import Sources, is_saved, label, list_sources, no_words
from fastvec.phrases.table import PhraseTable, pack_tables, unpack_tables
from fastvec.storage.container import load_container, save_container
from fastvec.storage.keys import pack_keys, unpack_keys
from fastvec.storage.spool import immutable
from fastvec.text import (
    Tokenizer,
    checked_tokenizer,
    is_lost_function,
    is_table,
    one_column,
    tokenizer_name,
)

_MOST_WORDS = 2**30
_BYTES_PER_KEY = 50


def _check_ids(ids: np.ndarray, size: int) -> None:
    # As unsigned numbers, negative ids are too large, so one pass finds both faults.
    if ids.dtype == np.int32 and ids.view(np.uint32).max(initial=0) < size:
        return
    for extreme in (ids.min(), ids.max()) if ids.size else ():
        if not 0 <= extreme < size:
            raise ValueError(f"id {extreme} is out of range: ids must be from 0 to {size - 1}")


class Corpus:
    """Sentences of token ids, with their vocabulary. Any model takes one as `sentences`.

    Build one with a `from_` method or `load`. Kernels index with its arrays, so it checks them, and
    holds them where nothing can change them.

    Args:
        index_to_key: The word that each id stands for.
        counts: How often each id occurs, or None to count.
        ids: Every token's id.
        offsets: Sentence `s` is `ids[offsets[s] : offsets[s + 1]]`.
        tokenizer: The method or function that split the text, or None for lists of tokens.
        phrases: The tables by which words were joined into phrases, in order.
        blank_lines: The numbers, from 0, of the lines of its files that gave no sentence.
    """

    def __init__(
        self,
        index_to_key: Sequence[Any],
        counts: np.ndarray | None,
        ids: np.ndarray,
        offsets: np.ndarray,
        tokenizer: Tokenizer | None = None,
        phrases: tuple[PhraseTable, ...] = (),
        blank_lines: ArrayLike = (),
    ) -> None:
        # These are the words too. They become a list of strings only if `index_to_key` is read.
        self.lazy_keys, size = index_to_key, len(index_to_key)
        if tokenizer is not None and not is_lost_function(tokenizer):
            checked_tokenizer(tokenizer)
        self.tokenizer, self.phrases = tokenizer, phrases
        self.ids, self.offsets = immutable(ids, np.int32), immutable(offsets, np.int64)
        _check_ids(self.ids, size)
        steps_back = np.count_nonzero(self.offsets[1:] < self.offsets[:-1])
        if self.offsets[0] != 0 or self.offsets[-1] != len(self.ids) or steps_back:
            raise ValueError("the sentences do not cover the tokens")
        self.counts = immutable(count_ids(self.ids, size) if counts is None else counts, np.int64)
        if len(self.counts) != size:
            raise ValueError("there must be one count for each word")
        self.blank_lines = np.array(blank_lines, np.int64)
        lines = len(self) + len(self.blank_lines)
        if lines > len(self) and (np.diff(self.blank_lines, prepend=-1, append=lines) <= 0).any():
            raise ValueError("the blank lines must ascend, and lie among the sentences")

    @classmethod
    def from_file(
        cls,
        path: Sources,
        *,
        column: str | None = None,
        encoding: str = "utf-8",
        tokenize: Tokenizer | None = None,
        keep_blank: bool = False,
        workers: int | None = None,
        progress: bool = False,
    ) -> "Corpus":
        """Read one sentence a line, or one for each row of a table.

        Args:
            path: A file, compressed or not, several files, a folder, a stream, or "-" for standard
                input. A file written by `save` is opened as by `load`.
            column: The column of texts, or of lists of tokens, in CSV, TSV, JSON lines or Parquet.
                An empty or missing cell is an empty sentence.
            encoding: The text's encoding.
            tokenize: A method or a function, as for `fastvec.tokenize`. The default is "words"
                with a `column`, and "whitespace" without.
            keep_blank: Whether a blank line is an empty sentence, or is skipped.
            workers: The number of threads, or None for every core.
            progress: Whether to show a progress bar on a terminal or in a notebook.

        Returns:
            The corpus, with words numbered as first seen.
        """
        format = Format(encoding, tokenize, column, keep_blank)
        return read_files(path, format, workers, progress=progress, cls=cls)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str | None],
        *,
        tokenize: Tokenizer = "words",
        workers: int | None = None,
    ) -> "Corpus":
        """Read one sentence for each string, in one pass.

        Args:
            texts: A list, a generator, or a pandas, Polars or Arrow column. A missing value is an
                empty sentence, and a line break is a space.
            tokenize: A method or a function, as for `fastvec.tokenize`.
            workers: The number of threads, or None for every core.

        Returns:
            The corpus, with words numbered as first seen.
        """
        # Iterating over a string, a dict or a data frame would give letters or column names.
        texts = one_column(texts)
        if is_table(texts) or isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise TypeError(
                f"texts must be a list or one column of strings, not a {type(texts).__name__}"
            )
        tokenizer = checked_tokenizer(tokenize)
        return cls(*encode_texts(texts, tokenizer, worker_count(workers)), tokenizer)

    @classmethod
    def from_sentences(
        cls, sentences: Iterable[Iterable[Hashable]], *, workers: int | None = None
    ) -> "Corpus":
        """Read lists of tokens, the rows of a 2-D array, or one 1-D array of ids, in one pass.

        Args:
            sentences: Any iterable of them. Tokens are strings or integers. None, NaN and masked
                entries are padding, and are left out.
            workers: The number of threads for a `LineSentence`, or None for every core.

        Returns:
            The corpus, with words numbered as first seen.
        """
        if has_to_corpus(sentences):
            return sentences.to_corpus(workers)  # type: ignore[attr-defined]
        if isinstance(sentences, LineSentence) and sentences.is_plain:
            return cls(*sentences.encode(workers), "whitespace")
        if isinstance(sentences, np.ndarray):
            kind, dimensions = sentences.dtype.kind, sentences.ndim
            if (dimensions == 2 and kind in "iuf") or (dimensions == 1 and kind in "iu"):
                return cls(*encode_walks(sentences))
        return cls(*encode_sentences(sentences))

    @classmethod
    def from_ids(
        cls, ids: ArrayLike, index_to_key: Sequence[Hashable] | dict[int, Any] | None = None
    ) -> "Corpus":
        """Take tokens that are numbered already, and keep their numbering.

        Args:
            ids: A 1-D integer array as one sentence, or a 2-D array with one a row. Masked entries
                are left out.
            index_to_key: Each id's word. Without it, the keys are the integers from 0 to the
                largest id.

        Returns:
            The corpus, which holds a copy of `ids`.
        """
        array = np.asanyarray(ids)
        if not array.size:
            raise ValueError("the corpus has no words")
        if array.dtype.kind not in "iu" or array.ndim not in (1, 2):
            raise TypeError(f"ids must be 1-D or 2-D integers, not {array.ndim}-D {array.dtype}")
        flat, offsets = flatten_rows(array)
        _check_ids(flat, _MOST_WORDS if index_to_key is None else len(index_to_key))
        if index_to_key is None:
            size = int(flat.max()) + 1 if len(flat) else 0
            require_memory(size * _BYTES_PER_KEY, f"id {size - 1}", "use Corpus.from_sentences")
            keys: list[Any] = list(range(size))
        else:
            keys = [index_to_key[row] for row in range(len(index_to_key))]
            if len(set(keys)) < len(keys):
                raise ValueError("index_to_key holds the same key twice")
        return cls(keys, None, flat, offsets)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the corpus, to be opened again without tokenizing.

        Args:
            path: The file, which is compressed if its suffix says so.
        """
        arrays = {"ids": self.ids, "offsets": self.offsets, **pack_keys(self.index_to_key)}
        arrays |= pack_tables(self.phrases)
        if len(self.blank_lines):
            arrays["blank_lines"] = self.blank_lines
        save_container(path, "corpus", arrays, {"tokenizer": tokenizer_name(self.tokenizer)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Corpus":
        """Open a saved corpus, and check it for damage.

        Args:
            path: A file written by `save`.

        Returns:
            The corpus, which no longer depends on the file.
        """
        container = load_container(path, ("corpus",), spool=True)
        arrays, tokenizer = container.arrays, container.metadata.get("tokenizer")
        with container.checked():
            keys, ids, offsets = unpack_keys(arrays), arrays["ids"], arrays["offsets"]
            if (ids.dtype, ids.ndim, offsets.dtype, offsets.ndim) != (np.int32, 1, np.int64, 1):
                raise ValueError("its arrays have the wrong types")
            phrases, blank_lines = unpack_tables(arrays), arrays.get("blank_lines", ())
            return cls(keys, None, ids, offsets, tokenizer, phrases, blank_lines)

    @property
    def index_to_key(self) -> list[Any]:
        """The word that each id stands for."""
        if not isinstance(self.lazy_keys, list):
            self.lazy_keys = list(self.lazy_keys)
        return self.lazy_keys

    @index_to_key.setter
    def index_to_key(self, keys: list[Any]) -> None:
        self.lazy_keys = keys

    @cached_property
    def key_to_index(self) -> dict[Any, int]:
        """Each word's id."""
        return {key: row for row, key in enumerate(self.index_to_key)}

    @cached_property
    def longest_sentence(self) -> int:
        """The most tokens that a sentence has."""
        longest = 0
        for at in range(0, len(self), BATCH_TOKENS):
            part = self.offsets[at : at + BATCH_TOKENS + 1]
            lengths = part[1:] - part[:-1]
            longest = max(longest, int(lengths[lengths.argmax()]))
        return longest

    @property
    def total_words(self) -> int:
        """The number of tokens."""
        return len(self.ids)

    def every(self, step: int, first: int = 0) -> np.ndarray:
        """Sample the tokens evenly.

        Args:
            step: The distance between the tokens.
            first: The position of the first.

        Returns:
            Their ids.
        """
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
        arrays = self.counts, self.ids, self.offsets
        origin = self.tokenizer, self.phrases, self.blank_lines
        return type(self), (self.index_to_key, *arrays, *origin)

    def __repr__(self) -> str:
        return (
            f"Corpus({len(self):,} sentences, {self.total_words:,} tokens, "
            f"{len(self.lazy_keys):,} words)"
        )


class RemoteCorpus(ABC):
    """A corpus whose tokens are on other machines. Its attributes are those of a `Corpus`."""

    index_to_key: list[Any]
    counts: np.ndarray
    total_words: int
    tokenizer: Tokenizer | None
    phrases: tuple[PhraseTable, ...]

    @property
    def lazy_keys(self) -> Sequence[Any]:
        """The words, as a `Corpus` gives them."""
        return self.index_to_key

    @abstractmethod
    def __len__(self) -> int:
        """The number of sentences."""


def read_files(
    path: Sources,
    format: Format,
    workers: int | None,
    known: Container[Any] | None = None,
    progress: bool = False,
    cls: type[Corpus] = Corpus,
) -> Corpus:
    """Do what `Corpus.from_file` does. `known` is as for `as_corpus`."""
    sources = list_sources(path)
    if len(sources) == 1 and format.column is None and is_saved(sources[0]):
        corpus = cls.load(name := label(sources[0]))
        if tokenizer_name(format.tokenizer) not in ("whitespace", corpus.tokenizer):
            raise ValueError(f"{name} is a fastvec file, not text, and cannot be tokenized again")
        return corpus
    with progress_bar(None, "reading", "words", progress) as bar:
        read = encode_files(sources, format, worker_count(workers), known, bar.update)
    if not len(read.encoded.ids):
        raise no_words(sources or path)
    return cls(*read.encoded, read.tokenizer, (), read.blank_lines)


def has_to_corpus(sentences: object) -> bool:
    """Whether these sentences make their own `Corpus`, as `phrases[sentences]` does."""
    return hasattr(type(sentences), "to_corpus")


def require_one_source(sentences: Any, corpus_file: Sources | None) -> None:
    """Raise unless exactly one of a model's two arguments is given."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either sentences or corpus_file, and not both")


def as_corpus(
    sentences: Any,
    corpus_file: Sources | None,
    workers: int | None,
    known: Container[Any] | None = None,
) -> Corpus:
    """Read the corpus behind a model's two arguments, of which exactly one is given.

    If the model's words are given as `known`, all other words share the key `OTHER_WORDS`, so that
    memory does not grow with their number. Every token keeps its position.
    """
    require_one_source(sentences, corpus_file)
    if corpus_file is not None:
        return read_files(corpus_file, Format(), workers, known)
    if isinstance(sentences, Corpus):
        return sentences
    if known is None or has_to_corpus(sentences):
        return Corpus.from_sentences(sentences, workers=workers)
    if isinstance(sentences, LineSentence) and sentences.is_plain:
        return Corpus(*sentences.encode(workers, known), "whitespace")
    return Corpus(*encode_sentences(sentences, known))
