"""Examples: a corpus as one model reads it, in chunks of subsampled words with their windows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastvec._support.ragged import ragged_range
from fastvec.corpus import Corpus
from fastvec.kernels.draws import Text, draw_chunk, shuffle_sentences
from fastvec.kernels.structs import Room
from fastvec.kernels.tile import QUAD
from fastvec.settings import SgdSettings

_BATCH = 1 << 16


class NoPairError(ValueError):
    def __str__(self) -> str:
        return "there is no pair to train on: no sentence has two words of the vocabulary"


def has_example(corpus: Corpus, rows: np.ndarray, needs_pair: bool) -> bool:
    """Whether any sentence has a word with a row, or two. Most answer in the first batch."""
    last = -1
    for begin in range(0, corpus.total_words, _BATCH):
        known = np.flatnonzero(rows[corpus.ids[begin : begin + _BATCH]] >= 0) + np.int64(begin)
        sentences = np.concatenate([[last], np.searchsorted(corpus.offsets, known, "right")])
        if (sentences[1:] == sentences[:-1]).any() or (len(known) and not needs_pair):
            return True
        last = sentences[-1]
    return False


class Windows(NamedTuple):
    """One chunk, for the methods that NumPy computes. The first four fields are as in `Text`."""

    words: np.ndarray
    sentences: np.ndarray
    bounds: np.ndarray
    documents: np.ndarray
    centres: np.ndarray  # Their places,
    reaches: np.ndarray  # and each one's window size.

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of every centre and of a word in its window, in the order of the centres."""
        sentences = self.sentences[self.centres]
        starts = np.maximum(self.centres - self.reaches, self.bounds[sentences])
        stops = np.minimum(self.centres + self.reaches + 1, self.bounds[sentences + 1])
        centres, contexts = np.repeat(self.centres, stops - starts), ragged_range(starts, stops)
        return centres[centres != contexts], contexts[centres != contexts]


class Examples:
    """Windows in sentences or documents, or with `window=None` in shuffled sets."""

    def __init__(
        self,
        ids: np.ndarray,
        offsets: np.ndarray,
        longest_sentence: int,
        choices: np.ndarray,
        settings: SgdSettings,
    ) -> None:
        """`choices` holds each corpus word's row, and its chance to survive subsampling."""
        self._corpus = {"ids": ids, "offsets": offsets, "choices": choices}
        self._reaches, self._is_set = settings.reaches, settings.window is None
        self.reach = max(1, min(settings.reaches[1], longest_sentence))
        """The most contexts that a word can have on one side."""
        self._overhang = longest_sentence if self._is_set else 2 * self.reach

    @classmethod
    def of(cls, corpus: Corpus, choices: np.ndarray, settings: SgdSettings) -> "Examples":
        return cls(corpus.ids, corpus.offsets, corpus.longest_sentence, choices, settings)

    def __len__(self) -> int:
        return len(self._corpus["ids"])

    def most_places(self, chunk: int) -> int:
        """The length of the longest text that a chunk of so many tokens can give."""
        return min(chunk + self._overhang, len(self))

    def new_text(self, chunk: int) -> Text:
        """With room for any chunk of so many tokens."""
        rooms = dict.fromkeys(
            ["words", "sentences", "bounds", "documents"], Room(self.most_places(chunk) + QUAD)
        )
        text = Text(**self._corpus, **rooms, margin=self.reach, is_set=self._is_set)
        if self._is_set:
            text.shuffle = partial(shuffle_sentences, text)
        return text

    def windows(self, begin: int, end: int, key: int) -> Windows:
        """Those of the tokens `begin:end`."""
        text = self.new_text(end - begin)
        draw_chunk(text, begin, end, np.uint64(key))
        centres, (least, most) = np.arange(text.first, text.stop, dtype=np.int64), self._reaches
        random = np.random.default_rng(text.key)
        reaches = random.integers(least, most, len(centres), np.int64, endpoint=True)
        words, sentences = text.words[: text.count], text.sentences[: text.count]
        return Windows(words, sentences, text.bounds, text.documents, centres, reaches)
