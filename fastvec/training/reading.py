"""A corpus as one model reads it: its words as the model's rows, subsampled, with windows."""

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels.draws import draw_windows
from fastvec.kernels.word2vec import Text
from fastvec.training.settings import Settings
from fastvec.training.tables import CERTAIN

_BATCH = 1 << 16


class NoPairError(ValueError):
    def __str__(self) -> str:
        return "there is no pair to train on: no sentence has two words of the vocabulary"


def has_pair(corpus: Corpus, rows: np.ndarray) -> bool:
    """Whether any sentence has two words with a row. Most corpora answer in the first batch."""
    last = -1
    for begin in range(0, corpus.total_words, _BATCH):
        known = begin + np.flatnonzero(rows[corpus.ids[begin : begin + _BATCH]] >= 0)
        sentences = np.concatenate([[last], np.searchsorted(corpus.offsets, known, "right")])
        if (np.diff(sentences) == 0).any():
            return True
        last = sentences[-1]
    return False


class Reading:
    def __init__(
        self, corpus: Corpus, rows: np.ndarray, keep: np.ndarray, settings: Settings
    ) -> None:
        """`rows` gives each corpus id its row, or -1. `keep` is each row's chance to stay."""
        self.corpus, self._settings = corpus, settings
        self.reach = max(1, min(settings.window, corpus.longest_sentence))
        """The most contexts that a word can have on one side."""
        chances = np.where(rows >= 0, keep[rows] * CERTAIN, 0)
        self._fates = np.column_stack([np.maximum(rows, 0), chances]).astype(np.uint32)

    def __len__(self) -> int:
        return self.corpus.total_words

    def text(self, begin: int, end: int, key: int) -> Text:
        """The centres among tokens `begin:end`. Where a corpus is cut does not change them."""
        ids, offsets, window = self.corpus.ids, self.corpus.offsets, self._settings.window
        sentence = int(offsets.searchsorted(begin, "right")) - 1
        out = np.empty((3, min(end - begin + 2 * self.reach, len(ids)) + 1), np.int32)
        shrink = self._settings.shrink_windows
        first, last = draw_windows(
            ids, offsets, sentence, begin, end, self._fates, window, shrink, np.uint64(key), out
        )
        size = out[2, first:last].max(initial=0)
        return Text(out[0, :size], out[1, :size], out[2, :size], first, last)
