"""Examples: a corpus as one model reads it, in chunks of subsampled words with their windows."""

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels.draws import Text, draw_text, shuffle_sentences
from fastvec.kernels.tile import EXAMPLES
from fastvec.ragged import ragged_range
from fastvec.settings import SgdSettings

_BATCH = 1 << 16
_CHUNK_STREAM = 0xD1342543DE82EF95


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


def empty_text(places: int, sentences: int, tiles: int) -> Text:
    words, numbers = np.empty(places + 1, np.int32), np.empty(places + EXAMPLES, np.int32)
    bounds, documents = np.empty(sentences + 2, np.int32), np.empty(sentences + 1, np.int64)
    starts, reaches = np.empty((2, tiles + 1), np.int32)
    return Text(words, numbers, bounds, documents, starts, reaches, np.empty(tiles, np.float32))


def with_tiles(text: Text, count: int) -> Text:
    return Text(*text[:4], text.tiles[: count + 1], text.reaches[:count], text.rates[:count])


def context_pairs(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """The places of every centre and of a word in its window, in the order of the centres."""
    centres = np.arange(text.tiles[0], text.tiles[-1], dtype=np.int64)
    reaches, sentences = np.repeat(text.reaches, np.diff(text.tiles)), text.sentences[centres]
    starts = np.maximum(centres - reaches, text.bounds[sentences])
    stops = np.minimum(centres + reaches + 1, text.bounds[sentences + 1])
    centres, contexts = np.repeat(centres, stops - starts), ragged_range(starts, stops)
    return centres[centres != contexts], contexts[centres != contexts]


class Examples:
    """Windows in sentences or documents, or with `window=None` in shuffled sets."""

    def __init__(self, corpus: Corpus, choices: np.ndarray, settings: SgdSettings) -> None:
        """`choices` holds each corpus word's row, and its chance to survive subsampling."""
        self.corpus, self._choices, self._settings = corpus, choices, settings
        self.reach = max(1, min(settings.reaches[1], corpus.longest_sentence))
        """The most contexts that a word can have on one side."""

    def __len__(self) -> int:
        return self.corpus.total_words

    def text(self, begin: int, end: int, key: int, rates: tuple[float, float]) -> Text:
        """The tiles of tokens `begin:end`. Which words survive does not depend on the cut."""
        ids, offsets, is_set = self.corpus.ids, self.corpus.offsets, self._settings.window is None
        if is_set:  # A set goes whole with the chunk in which it starts.
            begin, end = offsets[offsets.searchsorted([begin, end])].tolist()
        sentence = int(offsets.searchsorted(begin, "right")) - 1
        places = min(end - begin + 2 * self.reach, len(ids))
        text = empty_text(places, places, 0)
        first, last, sentences = draw_text(
            ids, offsets, sentence, begin, end, self._choices, self.reach, np.uint64(key), text
        )
        text = Text(text.words[: text.bounds[sentences] if sentences else 0], *text[1:])
        own_key = (key + (begin + 1) * _CHUNK_STREAM) % 2**64
        if is_set:
            shuffle_sentences(text, np.uint64(own_key))
        starts = np.arange(first, last + EXAMPLES, EXAMPLES, dtype=np.int32)
        starts[-1], steps = last, np.arange(len(starts) - 1, dtype=np.int64)
        # Window sizes go round from a random start, so each is equally likely at every tile.
        least, most = self._settings.reaches
        reaches = (steps + (own_key >> 8)) % (most - least + 1) + least
        falling = rates[0] + (rates[1] - rates[0]) / max(1, len(steps)) * steps
        return Text(*text[:4], starts, reaches.astype(np.int32), falling.astype(np.float32))
