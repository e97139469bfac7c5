"""The words of a model's `KeyedVectors`: their counts and their rows."""

import itertools
import os
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from fastvec.corpus.pruning import WordCounts
from fastvec.corpus.spellings import keys_at
from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.training.sampling import keep_probabilities
from fastvec.vectors import KeyedVectors


class RowOrder:
    """Notices when lists of keys change. Sorting replaces a list, and adding keys lengthens it."""

    def __init__(self, key_lists: Sequence[Sized]) -> None:
        self._seen = [(keys, len(keys)) for keys in key_lists]

    def matches(self, key_lists: Sequence[Sized]) -> bool:
        pairs = zip(key_lists, self._seen, strict=True)
        return all(keys is seen and len(keys) == length for keys, (seen, length) in pairs)


def report(candidates: int, kept_counts: np.ndarray, sample: float) -> dict[str, int]:
    """What `prepare_vocab` returns, under gensim's names."""
    keep = keep_probabilities(kept_counts, sample)
    return {
        "drop_unique": candidates - len(kept_counts),
        "retain_total": int(kept_counts.sum()),
        "downsample_unique": int((keep < 1).sum()),
        "downsample_total": int((keep * kept_counts).sum()),
        "num_retained_words": len(kept_counts),
    }


def add_words(wv: KeyedVectors, keys: Sequence[Any], counts: np.ndarray, words: np.ndarray) -> None:
    """Add the keys at the indices `words`. A known key gains its count even if it is not there."""
    new = [key for key in keys_at(keys, words) if key not in wv.key_to_index]
    old_counts = wv.expandos.get("count", np.zeros(len(wv), np.int64))[: len(wv)]
    set_words(wv, [*wv.index_to_key, *new], np.pad(old_counts.astype(np.int64), (0, len(new))))
    rows = rows_in(wv, keys)
    wv.expandos["count"][rows[rows >= 0]] += counts[rows >= 0]
    wv.allocate_vecattrs()


def as_mapping(counted: WordCounts) -> dict[Any, int]:
    return dict(zip(counted.keys, counted.counts.tolist(), strict=True))


def set_words(wv: KeyedVectors, keys: list[Any], counts: np.ndarray) -> None:
    wv.index_to_key, wv.key_to_index = keys, dict(zip(keys, range(len(keys)), strict=True))
    wv.expandos["count"] = counts


def require_vocabulary(wv: KeyedVectors) -> None:
    # During a run, reading `wv.vectors` may compute the whole matrix.
    if not len(wv) or not len(vars(wv)["vectors"]):
        raise EmptyVocabularyError("the model has no vocabulary yet: call build_vocab first")


def word_counts(wv: KeyedVectors) -> np.ndarray:
    counts = np.asarray(wv.expandos.get("count", ()))[: len(wv)]
    if len(counts) < len(wv) or not (counts >= 0).all():
        raise ValueError("every word needs a count of at least 0: call build_vocab")
    return counts.astype(np.int64)


def counts_of(frequencies: Mapping[Any, float]) -> np.ndarray:
    counts = np.array(list(frequencies.values()), np.float64)
    if counts.ndim != 1 or not ((counts >= 0) & (counts < 2**62)).all():
        raise ValueError("each word's count must be a finite number of at least 0")
    return np.ceil(counts).astype(np.int64)


def rows_in(wv: KeyedVectors, keys: Sequence[Any]) -> np.ndarray:
    """Each key's row, or -1."""
    return np.fromiter(map(wv.key_to_index.get, keys, itertools.repeat(-1)), np.int32, len(keys))


def shared_vectors(wv: KeyedVectors, vectors: Any) -> tuple[list[Any], np.ndarray]:
    """The words that `wv` shares with a `KeyedVectors`, model or file, and its vectors for them."""
    source = KeyedVectors.load(vectors) if isinstance(vectors, str | os.PathLike) else vectors
    source = getattr(source, "wv", source)
    if not hasattr(source, "key_to_index"):
        raise TypeError(
            f"start from KeyedVectors, a model or a file, not a {type(source).__name__}"
        )
    if source.vector_size != wv.vector_size:
        raise ValueError(
            f"cannot start from vectors of size {source.vector_size}, "
            f"with vector_size={wv.vector_size}"
        )
    keys, rows = wv.index_to_key, rows_in(source, wv.index_to_key)
    missing = np.flatnonzero(rows < 0).tolist()  # A text file spells integer keys as strings.
    rows[missing] = rows_in(source, [str(keys[word]) for word in missing])
    if rows.max() < 0:
        raise ValueError("the vectors to start from have none of the vocabulary's words")
    return list(itertools.compress(keys, rows >= 0)), source.vectors[rows[rows >= 0]]
