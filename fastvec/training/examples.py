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
    """Whether any sentence has a word of the vocabulary, or two if it `needs_pair`."""
    last = -1
    for begin in range(0, corpus.total_words, _BATCH):
        known = (rows.take(corpus.ids[begin : begin + _BATCH]) >= 0).nonzero()[0]
        if len(known):
            sentences = corpus.offsets.searchsorted(known + np.int64(begin), "right")
            has_pair = sentences[0] == last or np.count_nonzero(sentences[1:] == sentences[:-1])
            if has_pair or not needs_pair:
                return True
            last = sentences[-1]
    return False


class Windows(NamedTuple):
    """One chunk, for the methods that NumPy computes. The first four fields are as in `Text`."""

    words: np.ndarray
    sentences: np.ndarray
    bounds: np.ndarray
    documents: np.ndarray
    centres: np.ndarray  # The places of the centre words.
    reaches: np.ndarray  # Each centre's window size.

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a centre and one of its contexts, as two arrays of places."""
        sentences = self.sentences[self.centres]
        starts = np.maximum(self.centres - self.reaches, self.bounds[sentences])
        stops = np.minimum(self.centres + self.reaches + 1, self.bounds[sentences + 1])
        centres, contexts = np.repeat(self.centres, stops - starts), ragged_range(starts, stops)
        return centres[centres != contexts], contexts[centres != contexts]


class Examples:
    """A corpus that is read in chunks. With `window=None`, each sentence is a shuffled set."""

    def __init__(
        self,
        ids: np.ndarray,
        offsets: np.ndarray,
        longest_sentence: int,
        choices: np.ndarray,
        settings: SgdSettings,
        target_of: np.ndarray | None = None,
    ) -> None:
        """`choices` comes from `Sampling.choices`, and `target_of` is as in `Text`."""
        self._target_of = target_of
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
        """The most words that a chunk of `chunk` tokens yields, with the contexts around it."""
        return min(chunk + self._overhang, len(self))

    def new_text(self, chunk: int) -> Text:
        """A buffer for the subsampled words of any chunk of `chunk` tokens."""
        rooms = dict.fromkeys(
            ["words", "sentences", "bounds", "documents"], Room(self.most_places(chunk) + QUAD)
        )
        text = Text(**self._corpus, **rooms, margin=self.reach, is_set=self._is_set)
        if self._target_of is None:
            text.targets = text.words
        else:
            text.target_of, text.targets = self._target_of, np.zeros_like(text.words)
        if self._is_set:
            text.shuffle = partial(shuffle_sentences, text)
        return text

    def windows(self, begin: int, end: int, key: int) -> Windows:
        """Subsample the tokens `begin:end`, and draw a window size for each centre."""
        text = self.new_text(end - begin)
        draw_chunk(text, begin, end, np.uint64(key))
        centres, (least, most) = np.arange(text.first, text.stop, dtype=np.int64), self._reaches
        random = np.random.default_rng(text.key)
        reaches = random.integers(least, most, len(centres), np.int64, endpoint=True)
        words, sentences = text.words[: text.count], text.sentences[: text.count]
        return Windows(words, sentences, text.bounds, text.documents, centres, reaches)
