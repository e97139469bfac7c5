"""Copies of vectors, to and from gensim's objects."""

from typing import Any

import numpy as np

from fastvec.contents import Contents, Key, Subwords
from fastvec.subwords.ngrams import ngram_buckets
from fastvec.subwords.table import END_OF_SENTENCE, NgramTable

# What gensim's trainer leaves on the keys, and works out again whenever it needs it.
_TRAINING_ATTRIBUTES = ("code", "point", "sample_int")


def from_gensim(source: Any) -> Contents:
    """Copy what gensim's `KeyedVectors` or `FastTextKeyedVectors` hold, reserved rows too."""
    keys = list(source.index_to_key)
    index = whole_index(keys, source.key_to_index)
    contents = Contents(keys, np.array(source.vectors), kept_columns(source.expandos), index)
    if getattr(source, "vectors_ngrams", None) is None:
        contents.locks = _locks(source, "vectors_lockf")
        return contents
    rows = np.array(source.vectors_ngrams)
    used = np.arange(len(rows), dtype=np.int32)
    ngrams = NgramTable.of(source.min_n, source.max_n, source.bucket, used, rows)
    ngrams = ngrams._replace(locks=_locks(source, "vectors_ngrams_lockf"))
    word_rows = np.array(source.vectors_vocab)
    ngrams.fold_in_end_of_sentence(word_rows, index.get(END_OF_SENTENCE))
    contents.subwords = Subwords(word_rows, ngrams)
    contents.locks = _locks(source, "vectors_vocab_lockf")
    return contents


def to_gensim(contents: Contents, free_rows: int) -> Any:
    """A copy as gensim's `KeyedVectors` or `FastTextKeyedVectors`, with room for more keys."""
    # After patch_gensim(), these are the names that still mean gensim's classes.
    from gensim.models import keyedvectors

    keys, room = contents.keys, ((0, free_rows), (0, 0))
    if contents.subwords:
        word_rows, ngrams = contents.subwords
        target = keyedvectors.FastTextKeyedVectors(contents.width, **ngrams.sizes)
        target.vectors_vocab = np.pad(word_rows, room)
        target.vectors_ngrams = ngrams.spread(ngrams.vectors, 0)
        target.vectors_vocab_lockf = np.array(contents.locks, np.float32)
        target.vectors_ngrams_lockf = np.ones(1, np.float32)
        starts, buckets = ngram_buckets(keys, **ngrams.sizes)
        target.buckets_word = np.split(buckets.astype(np.uint32), starts[1:])[:-1]
    else:
        target = keyedvectors.Word2VecKeyedVectors(contents.width)
        target.vectors_lockf = np.array(contents.locks, np.float32)
    target.vectors, target.next_index = np.pad(contents.vectors, room), len(keys)
    target.index_to_key = keys + [None] * free_rows
    target.key_to_index = whole_index(keys, contents.index)
    target.expandos = kept_columns(contents.attributes)
    return target


def whole_index(keys: list[Key], index: dict[Key, int]) -> dict[Key, int]:
    """A copy of the `index` of `keys`, with a Doc2Vec's integer tags, which gensim leaves out."""
    if len(index) >= len(keys):
        return dict(index)
    return {key: row for row, key in enumerate(keys) if key is not None} | index


def kept_columns(expandos: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Copies of the keys' attributes, without those of gensim's trainer."""
    return {
        name: np.array(column)
        for name, column in expandos.items()
        if name not in _TRAINING_ATTRIBUTES or column.dtype.kind not in "Ou"
    }


def _locks(source: Any, name: str) -> np.ndarray:
    return np.array(getattr(source, name, [1]), np.float32)
