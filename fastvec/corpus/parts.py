"""A corpus is read in parts. Each reader numbers words by itself, and `join` renumbers them."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.threads import pipelined
from fastvec.corpus.spellings import listed
from fastvec.corpus.vocabulary import OTHER_WORDS
from fastvec.kernels.tokenizer import renumber
from fastvec.storage.spool import Spool

BATCH_TOKENS = 1 << 18
FEW_WORDS = 1 << 17
"""Where memory must not grow with the vocabulary, a reader starts afresh past this many words."""


class Encoded(NamedTuple):
    """The fields of a `Corpus`."""

    keys: Sequence[Any]
    counts: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


class Reader:
    """Numbers words in the order in which it first sees them, over one part or over many."""

    def __init__(self) -> None:
        self.numbers = np.empty(0, np.int32)  # `join` fills in each word's id in the whole corpus.
        self.numbered = 0  # So many of `numbers` are filled in.

    def add_numbers(self, new: np.ndarray) -> None:
        first, self.numbered = self.numbered, self.numbered + len(new)
        self.numbers = _with_room(self.numbers, self.numbered)
        self.numbers[first : self.numbered] = new


def _with_room(array: np.ndarray, length: int) -> np.ndarray:
    """The array, or if it is shorter than `length`, a copy with zeros at the end to spare."""
    if length <= len(array):
        return array
    longer = np.zeros(length + len(array), array.dtype)
    longer[: len(array)] = array
    return longer


class Part(NamedTuple):
    """Consecutive tokens. Those after the last sentence end continue in the next part.

    `new_words` are the words that the reader first met here, as a list or as UTF-8 with a space
    after each. `ids` are in the reader's numbering until `join` overwrites them. `ends` holds the
    number of tokens before each sentence end.
    """

    reader: Reader
    new_words: list[Any] | bytes
    ids: np.ndarray
    ends: np.ndarray


def count_ids(ids: np.ndarray, size: int) -> np.ndarray:
    """How often each id below `size` occurs."""
    counts = np.zeros(size, np.int64)
    for start in range(0, len(ids), BATCH_TOKENS):
        np.add.at(counts, ids[start : start + BATCH_TOKENS], 1)
    return counts


def cut_sentences(offsets: np.ndarray, longest: int) -> np.ndarray:
    """Add offsets, so that no sentence has over `longest` tokens."""
    long = np.flatnonzero(np.diff(offsets) > longest)
    cuts = [
        np.arange(offsets[at] + longest, offsets[at + 1], longest, dtype=np.int64) for at in long
    ]
    return np.sort(np.concatenate([offsets, *cuts]))


def join(
    parts: Iterable[Part],
    number: Callable[[Any], np.ndarray],
    keys: Callable[[], Sequence[Any]],
    workers: int = 1,
) -> Encoded:
    """Join parts in order. `number` gives new words their ids, and `keys` lists them at the end.

    With several `workers`, `number` runs on a thread of its own, to keep up with the readers.
    """
    counts, stage = np.zeros(0, np.int64), pipelined if workers > 1 else map
    with Spool(np.int32) as ids, Spool(np.int64) as offsets:
        offsets.append([0])
        for part, new in stage(lambda part: (part, number(part.new_words)), parts):
            offsets.append(np.add(part.ends, len(ids), dtype=np.int64))
            if len(new):
                part.reader.add_numbers(new)
                counts = _with_room(counts, int(new[new.argmax()]) + 1)
            renumber(part.ids, part.reader.numbers, counts)
            ids.append(part.ids)
        all_keys = keys()
        return Encoded(all_keys, counts[: len(all_keys)], ids.array(), offsets.array())


def join_known(parts: Iterable[Part], known: Container[Any]) -> Encoded:
    """Join parts, with `OTHER_WORDS` for every word that is not in `known`."""
    index: dict[Any, int] = defaultdict(itertools.count().__next__)

    def number(words: Any) -> np.ndarray:
        ids = [index[word if word in known else OTHER_WORDS] for word in listed(words)]
        return np.array(ids, np.int32)

    return join(parts, number, lambda: list(index))
