"""Sentences as a trained model reads them: in blocks for threads, with only the words it knows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastvec._support.ragged import spans
from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.sentences import as_tokens
from fastvec.models.vocabulary import rows_in
from fastvec.training.inference import Block
from fastvec.vectors import KeyedVectors

_KEY_TYPES = frozenset([str, int, np.str_, np.int32, np.int64])


def known_blocks(
    sentences: Any, wv: KeyedVectors, known: int, size: int, workers: int | None
) -> Iterator[Block]:
    """Yield at least one block. Each has about `size` words, and a sentence counts as one more.

    Only the first `known` rows count, since the vocabulary may grow while the sentences are read.
    A file or a column is read as a `Corpus`. Tokens that Python holds already need no numbering.
    """
    if isinstance(sentences, list | Iterator):
        return _look_up(sentences, wv.key_to_index, known, size)
    corpus = as_corpus(sentences, None, workers)
    rows = rows_in(wv, corpus.index_to_key)
    return _cut(corpus, np.where(rows < known, rows, np.int32(-1)), max(size, 1))


def _look_up(
    sentences: Iterable[Any], rows: Mapping[Any, int], known: int, size: int
) -> Iterator[Block]:
    words: list[int] = []
    offsets = [0]
    for sentence in sentences:
        if len(words) + len(offsets) > max(size, 1):
            yield np.array(words, np.int32), np.array(offsets, np.int64)
            words, offsets = [], [0]
        tokens = sentence if type(sentence) is list else list(as_tokens(sentence))
        if not _KEY_TYPES.issuperset(map(type, tokens)):
            (tokens,) = Corpus.from_sentences([tokens])  # This converts them, and drops padding.
        words += [row for row in map(rows.get, tokens) if row is not None and row < known]
        offsets.append(len(words))
    yield np.array(words, np.int32), np.array(offsets, np.int64)


def _cut(corpus: Corpus, rows: np.ndarray, size: int) -> Iterator[Block]:
    for span in spans(corpus.offsets + np.arange(len(corpus) + 1), size) or [slice(0, 0)]:
        offsets = corpus.offsets[span.start : span.stop + 1]
        words = rows[corpus.ids[offsets[0] : offsets[-1]]]
        known = np.flatnonzero(words >= 0)
        yield words[known], known.searchsorted(offsets - offsets[0])
