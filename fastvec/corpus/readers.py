"""gensim's three file readers. A model reads them in a kernel, without iterating."""

import itertools
from collections.abc import Iterator

import numpy as np

from fastvec.corpus.encoding import Encoded, encode_files
from fastvec.corpus.sources import Source, Sources, list_sources
from fastvec.machine import worker_count


def _cut_sentences(offsets: np.ndarray, longest: int) -> np.ndarray:
    long = np.flatnonzero(np.diff(offsets) > longest)
    cuts = [np.arange(offsets[at] + longest, offsets[at + 1], longest) for at in long]
    return np.sort(np.concatenate([offsets, *cuts]))


class LineSentence:
    """One sentence a line, cut only if `max_sentence_length` is given. `limit` counts lines."""

    def __init__(
        self,
        source: Sources,
        max_sentence_length: int | None = None,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
    ) -> None:
        if max_sentence_length is not None and max_sentence_length < 1:
            raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}")
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be at least 0, not {limit}")
        self.source, self.max_sentence_length = source, max_sentence_length
        self.limit, self.encoding = limit, encoding

    def __iter__(self) -> Iterator[list[str]]:
        keys, _, ids, offsets = self.encode(None)
        for begin, end in itertools.pairwise(offsets):
            yield [keys[word] for word in ids[begin:end].tolist()]

    @property
    def is_plain(self) -> bool:
        """False for a subclass that iterates in its own way, and so must be iterated."""
        return type(self).__iter__ is LineSentence.__iter__

    @property
    def is_whole_files(self) -> bool:
        is_cut = self.max_sentence_length is not None or self.limit is not None
        return self.is_plain and not is_cut and not hasattr(self.source, "read")

    def encode(self, workers: int | None) -> Encoded:
        sources: list[Source] = list_sources(self.source)
        for source in sources:
            if hasattr(source, "seekable") and source.seekable():
                source.seek(0)  # type: ignore[union-attr]
        encoded = encode_files(
            sources, self.encoding, "whitespace", worker_count(workers), self.limit
        )
        return encoded._replace(offsets=self._sentence_offsets(encoded.offsets))

    def _sentence_offsets(self, line_offsets: np.ndarray) -> np.ndarray:
        if self.max_sentence_length is None:
            return line_offsets
        return _cut_sentences(line_offsets, self.max_sentence_length)


class PathLineSentences(LineSentence):
    """Every file in a folder, in name order. `limit` counts the lines of each."""


class Text8Corpus(LineSentence):
    """A file as one stream of words, in sentences of `max_sentence_length`."""

    def __init__(self, fname: Source, max_sentence_length: int = 10_000) -> None:
        super().__init__(fname, max_sentence_length)

    def _sentence_offsets(self, line_offsets: np.ndarray) -> np.ndarray:
        return super()._sentence_offsets(line_offsets[[0, -1]])
