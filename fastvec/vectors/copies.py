"""Copies of vectors, to and from gensim's classes."""

import copy
from typing import Any

import numpy as np

from fastvec.vectors.table import VectorTable

# What gensim's trainer leaves on the keys, and works out again whenever it needs it.
_TRAINING_ATTRIBUTES = ("code", "point", "sample_int")


def copy_origin(source: VectorTable, target: VectorTable) -> None:
    """Give `target` the tokenizer, the phrases and the recipe of `source`."""
    target.tokenizer, target.phrases = source.tokenizer, list(source.phrases)
    target.recipe = copy.deepcopy(source.recipe)


def from_gensim(cls: Any, source: Any) -> Any:
    """Copy gensim's vectors.

    Args:
        source: Its `KeyedVectors`, or one of its models.

    Returns:
        The copy, as `FastTextKeyedVectors` if the source has subwords.
    """
    source = getattr(source, "wv", source)
    is_ours = hasattr(source, "bucket_vectors")
    if not is_ours and getattr(source, "vectors_ngrams", None) is None:
        wv = cls._wrapping(np.array(source.vectors))
    else:
        from fastvec.vectors.subwords import FastTextKeyedVectors

        wv = FastTextKeyedVectors(source.vector_size, source.min_n, source.max_n, source.bucket)
        wv.vectors, wv.vectors_vocab = np.array(source.vectors), np.array(source.vectors_vocab)
        if is_ours:
            for name in "used_buckets", "bucket_vectors", "bucket_locks":
                setattr(wv, name, np.array(getattr(source, name)))
        else:
            wv.vectors_ngrams = np.array(source.vectors_ngrams)
            wv.bucket_locks = np.array(getattr(source, "vectors_ngrams_lockf", [1]), np.float32)
    _copy_keys(source, wv)
    if isinstance(source, VectorTable):
        copy_origin(source, wv)
    elif hasattr(wv, "bucket_vectors"):
        from fastvec.vectors.facebook import fold_in_end_of_sentence

        fold_in_end_of_sentence(wv)
    return wv


def to_gensim(wv: Any) -> Any:
    """Copy the vectors to gensim's class. Subword vectors get a row for every bucket there.

    Returns:
        gensim's `KeyedVectors`, or its `FastTextKeyedVectors`.
    """
    # After patch_gensim(), these are the names that still mean gensim's classes.
    from gensim.models import keyedvectors

    has_subwords = hasattr(wv, "bucket_vectors")
    if has_subwords:
        target = keyedvectors.FastTextKeyedVectors(wv.vector_size, wv.min_n, wv.max_n, wv.bucket)
        target.vectors_vocab = np.array(wv.vectors_vocab)
        target.vectors_ngrams = wv._by_bucket(wv.bucket_vectors, 0)
        target.vectors_ngrams_lockf = np.ones(1, np.float32)
        target.buckets_word = [buckets.astype(np.uint32) for buckets in wv.buckets_word]
    else:
        target = keyedvectors.Word2VecKeyedVectors(wv.vector_size)
    target.vectors, target.next_index = np.array(wv.vectors), wv.next_index
    _copy_keys(wv, target)
    return target


def _copy_keys(source: Any, target: Any) -> None:
    target.index_to_key = list(source.index_to_key)
    target.key_to_index = whole_index(source.index_to_key, source.key_to_index)
    locks = "vectors_vocab_lockf" if hasattr(target, "vectors_vocab") else "vectors_lockf"
    setattr(target, locks, np.array(getattr(source, locks, [1]), np.float32))
    target.expandos = kept_columns(source.expandos)


def whole_index(keys: list[Any], index: dict[Any, int]) -> dict[Any, int]:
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
