"""Choosing a model's words from their counts, as gensim does."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastvec._support.machine import require_memory
from fastvec.corpus.pruning import WordCounts
from fastvec.corpus.vocabulary import (
    EmptyVocabularyError,
    TrimRule,
    by_frequency,
    effective_min_count,
    require_words,
    retained,
)
from fastvec.models.matrices import checked_matrix
from fastvec.training.sampling import keep_probabilities
from fastvec.vectors import KeyedVectors


def build(
    model: Any,
    counted: WordCounts,
    update: bool,
    keep_raw_vocab: bool,
    rule: TrimRule | None,
    **overrides: Any,
) -> np.ndarray:
    """`build_vocab` after the counting. Returns the chosen words' places in `counted`."""
    _, words = choose_words(model, counted.keys, counted.counts, update, rule, **overrides)
    model.corpus_count, model.corpus_total_words = counted.sentences, counted.total_words
    model.raw_vocab = as_mapping(counted) if keep_raw_vocab or overrides.get("dry_run") else {}
    if not overrides.get("dry_run"):
        if not update:
            model.wv.tokenizer, model.wv.phrases = counted.tokenizer, list(counted.phrases)
        model.prepare_weights(update)
    return words


def choose_words(
    model: Any,
    keys: Sequence[Any],
    counts: np.ndarray,
    update: bool,
    rule: TrimRule | None,
    min_count: float | None = None,
    sample: float | None = None,
    dry_run: bool = False,
) -> tuple[dict[str, int], np.ndarray]:
    """`prepare_vocab`: its report, and the chosen words' places in `keys`.

    Whatever would stop `prepare_weights` is found before the words change.
    """
    settings, wv = model._settings_with(min_count=min_count, sample=sample), model.wv
    least = effective_min_count(counts, settings.min_count, settings.max_final_vocab)
    words = retained(keys, counts, least, rule or model._trim_rule)
    if update:
        require_vocabulary(wv)
        checked_matrix("wv.vectors", wv.vectors, (len(wv.vectors), settings.vector_size))
    elif not dry_run:
        require_words(words, counts, least)
    if not dry_run:
        size = model.estimate_memory(len(words) + len(wv) * update)["total"]
        require_memory(
            size, "the model", "lower vector_size or max_final_vocab, or raise min_count"
        )
        model.effective_min_count = least
        if update:
            _add_words(wv, keys, counts, words)
        else:
            model.min_count = model.min_count if min_count is None else min_count
            model.sample = model.sample if sample is None else sample
            words = by_frequency(words, counts) if settings.sorted_vocab else words
            wv.expandos = {}
            set_words(wv, [keys[word] for word in words.tolist()], counts[words])
    keep = keep_probabilities(counts[words], settings.sample)
    report = {
        "drop_unique": len(keys) - len(words),
        "retain_total": int(counts[words].sum()),
        "downsample_unique": int((keep < 1).sum()),
        "downsample_total": int((keep * counts[words]).sum()),
        "num_retained_words": len(words),
    }
    return report, words


def _add_words(
    wv: KeyedVectors, keys: Sequence[Any], counts: np.ndarray, words: np.ndarray
) -> None:
    """A word that is known already gains its count, however small."""
    new = [keys[word] for word in words.tolist() if keys[word] not in wv.key_to_index]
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
    if not len(wv) or not len(vars(wv)["vectors"]):  # Not `wv.vectors`, which a run may derive.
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
    """The words of `wv` that are in `vectors`, a `KeyedVectors`, model or file, and their rows."""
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
