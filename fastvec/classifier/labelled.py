"""Texts with their labels, from fastText's lines or from two columns of a table."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.machine import worker_count
from fastvec._support.progress import progress_bar
from fastvec.corpus import Corpus
from fastvec.corpus.any_source import retokenized
from fastvec.corpus.encoding import Format, encode_files, encode_texts
from fastvec.corpus.parts import BATCH_TOKENS
from fastvec.corpus.sources import Sources, list_sources
from fastvec.corpus.tables import read_labelled_rows
from fastvec.formats.fasttext_layout import LABEL_PREFIX
from fastvec.subwords.table import END_OF_SENTENCE
from fastvec.text import FASTTEXT_RULES, Tokenizer


class Labelled(NamedTuple):
    """Text t is the corpus's sentence t, and has the labels `labels[starts[t] : starts[t + 1]]`."""

    corpus: Corpus
    names: list[str]  # Each label's name.
    starts: np.ndarray
    labels: np.ndarray
    # With a prefix, the texts follow fastText's rules, and a token that starts with it is no word.
    prefix: str | None = None

    @property
    def texts(self) -> np.ndarray:
        """The text to which each entry of `labels` belongs."""
        return np.repeat(np.arange(len(self.corpus), dtype=np.int64), np.diff(self.starts))

    @property
    def with_labels(self) -> np.ndarray:
        """The numbers of the texts that have a label."""
        return np.flatnonzero(np.diff(self.starts)).astype(np.int64)

    def renumbered(self, numbers: np.ndarray, names: list[str]) -> "Labelled":
        """Label l becomes `numbers[l]`, or is dropped if that is negative."""
        labels = numbers[self.labels]
        kept = np.flatnonzero(labels >= 0)
        starts = kept.searchsorted(self.starts).astype(np.int64)
        return self._replace(names=names, starts=starts, labels=labels[kept].astype(np.int32))


def fasttext_corpus(
    path: Sources, encoding: str, workers: int | None, progress: bool = False
) -> Corpus:
    """Read every line as fastText does. There, `</s>` ends a line as a line feed does."""
    format = Format(encoding, keep_blank=True, as_fasttext=True)
    with progress_bar(None, "reading", "words", progress) as bar:
        read = encode_files(list_sources(path), format, worker_count(workers), None, bar.update)
    spelled, counts, ids, offsets = read.encoded
    keys = list(spelled)
    if END_OF_SENTENCE in keys:
        is_end = np.arange(len(keys)) == keys.index(END_OF_SENTENCE)
        offsets = np.sort(np.concatenate([offsets, _places(ids, is_end) + 1]))
    return Corpus(keys, counts, ids, offsets)


def from_lines(
    corpus: Corpus, prefix: str, tokenizer: Tokenizer | None = FASTTEXT_RULES
) -> Labelled:
    """Tokens that start with `prefix` are labels. Another `tokenizer` splits the rest further."""
    keys = corpus.index_to_key
    is_label = starts_with(keys, prefix)
    places, names = _places(corpus.ids, is_label), [keys[key] for key in np.flatnonzero(is_label)]
    starts = places.searchsorted(corpus.offsets).astype(np.int64)
    labels = (np.cumsum(is_label) - 1)[corpus.ids[places]].astype(np.int32)
    if tokenizer == FASTTEXT_RULES:
        return Labelled(corpus, names, starts, labels, prefix)
    words = ["" if key.startswith(prefix) else key for key in keys]
    rest = Corpus(words, corpus.counts, corpus.ids, corpus.offsets)
    return Labelled(retokenized(rest, tokenizer or "whitespace"), names, starts, labels)


def from_table(
    path: Sources,
    columns: tuple[str, str],
    encoding: str,
    tokenizer: Tokenizer,
    workers: int | None,
) -> Labelled:
    """Read the columns of the texts and of their labels, showing progress."""
    numbers, starts, labels = dict[str, int](), [0], list[int]()

    def texts() -> Iterator[str]:
        for text, names in read_labelled_rows(list_sources(path), columns, encoding):
            labels.extend(numbers.setdefault(name, len(numbers)) for name in dict.fromkeys(names))
            starts.append(len(labels))
            yield as_line(text)

    with progress_bar(None, "reading", "words", True) as bar:
        encoded = encode_texts(texts(), tokenizer, worker_count(workers), bar.update)
    names, prefix = list(numbers), LABEL_PREFIX if tokenizer == FASTTEXT_RULES else None
    # A data frame writes 5 as 5.0 in a column with a gap.
    if all(re.fullmatch(r"-?\d+(\.0)?", name) for name in names):
        names = [name.removesuffix(".0") for name in names]
    if prefix:  # In fastText's files, a label is one token.
        names = [prefix + "_".join(name.removeprefix(prefix).split()) for name in names]
    distinct = {name: number for number, name in enumerate(dict.fromkeys(names))}
    merged = np.array([distinct[name] for name in names], np.int32)[np.array(labels, np.intp)]
    corpus = Corpus(*encoded, None if prefix else tokenizer)
    return Labelled(corpus, list(distinct), np.array(starts, np.int64), merged, prefix)


def as_line(text: str) -> str:
    """A text without what would end it early by fastText's rules."""
    return text.replace("\n", " ").replace(END_OF_SENTENCE, " ")


def spellings(keys: Iterable[Any]) -> list[bytes]:
    return [str(key).encode("utf-8", "surrogatepass") for key in keys]


def starts_with(keys: list[str], prefix: str) -> np.ndarray:
    return np.fromiter(map(str.startswith, keys, itertools.repeat(prefix)), bool, len(keys))


def _places(ids: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """The positions of the tokens whose ids are wanted."""
    found = [
        np.flatnonzero(is_wanted.take(ids[first : first + BATCH_TOKENS])) + np.int64(first)
        for first in range(0, len(ids), BATCH_TOKENS)
    ]
    return np.concatenate([np.zeros(0, np.int64), *found])
