"""The part of `Word2Vec` that chooses words and gives them their first vectors."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastvec.checks import real_number, whole_number
from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import (
    EmptyVocabularyError,
    TrimRule,
    by_frequency,
    effective_min_count,
    require_words,
    retained,
)
from fastvec.machine import require_memory
from fastvec.models.base import Model
from fastvec.models.weights import checked_matrix
from fastvec.training.settings import Settings
from fastvec.training.tables import keep_probabilities
from fastvec.vectors import KeyedVectors

SMALLER_MODEL = "lower vector_size or max_final_vocab, or raise min_count"
_BYTES_PER_KEY = 200


class Vocabulary(Model):
    min_count: float
    max_vocab_size: int | None
    max_final_vocab: int | None
    sample: float
    sorted_vocab: int
    effective_min_count: float
    raw_vocab: Mapping[Any, int] | None
    syn1: np.ndarray
    syn1neg: np.ndarray
    _trim_rule: TrimRule | None
    _workers: int | None

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Sources | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **overrides: Any,
    ) -> None:
        """Choose the vocabulary, or with `update` extend it. `overrides` are `prepare_vocab`'s."""
        corpus = self._read(corpus_iterable, corpus_file)
        keys, counts = self._count_words(corpus, trim_rule)
        self._choose_words(keys, counts, update, trim_rule, **overrides)
        self.corpus_count, self.corpus_total_words = len(corpus), corpus.total_words
        dry_run = overrides.get("dry_run")
        is_kept = keep_raw_vocab or dry_run
        self.raw_vocab = dict(zip(keys, counts.tolist(), strict=True)) if is_kept else {}
        if not dry_run:
            self.prepare_weights(update)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        self._choose_words(list(word_freq), _counts_of(word_freq), update, trim_rule)
        self.raw_vocab = word_freq if keep_raw_vocab else {}
        self.corpus_count = corpus_count or 0
        self.prepare_weights(update)

    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Sources | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count every word into `raw_vocab`. Returns the numbers of tokens and of sentences."""
        corpus = self._read(corpus_iterable, corpus_file)
        keys, counts = self._count_words(corpus, trim_rule)
        self.raw_vocab = dict(zip(keys, counts.tolist(), strict=True))
        return corpus.total_words, len(corpus)

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the words from `raw_vocab`, and report on them. `prepare_weights` comes next."""
        raw = self.raw_vocab or {}
        report = self._choose_words(
            list(raw), _counts_of(raw), update, trim_rule, min_count, sample, dry_run
        )
        if not (dry_run or keep_raw_vocab):
            self.raw_vocab = {}
        return report

    def prepare_weights(self, update: bool = False) -> None:
        """Give every word its first vectors, or with `update` only the new ones."""
        wv, width = self.wv, self.vector_size
        old = len(wv.vectors) if update else 0
        grown = old < len(wv)
        vectors = np.empty((len(wv), width), np.float32)
        if update:
            vectors[:old] = checked_matrix("wv.vectors", wv.vectors, (old, width))
        fresh = vectors[old:]
        seed = self._drawn_seed()
        np.random.default_rng((seed, old) if old else seed).random(dtype=np.float32, out=fresh)
        fresh *= 2
        fresh -= 1
        fresh /= width
        wv.vectors, wv.vector_size = vectors, width
        if not update:
            wv.vectors_lockf = (
                wv.vectors_lockf if len(wv.vectors_lockf) == 1 else np.ones(1, np.float32)
            )
            self.losses, self.epochs_trained = [], 0
        elif grown and len(wv.vectors_lockf) == old > 1:
            wv.vectors_lockf = np.pad(wv.vectors_lockf, (0, len(fresh)), constant_values=1)
        before = {name: vars(self).pop(name) for name in self.MATRICES if name in vars(self)}
        for name in self._settings().outputs:
            setattr(self, name, np.zeros(vectors.shape, np.float32))
        # New counts give another tree, whose nodes have nothing to do with the old ones.
        if update and "syn1neg" in before:
            # Keys from `wv.add_vectors` have a vector already, but no output row.
            self.syn1neg = np.pad(
                before["syn1neg"], ((0, len(wv) - len(before["syn1neg"])), (0, 0))
            )
        self._run = None

    def init_weights(self) -> None:
        self.prepare_weights()

    def update_weights(self) -> None:
        self.prepare_weights(update=True)

    def reset_from(self, other_model: Any) -> None:
        """Take a copy of another model's vocabulary, with fresh vectors."""
        other = other_model.wv
        if not len(other) or "count" not in other.expandos:
            raise EmptyVocabularyError("the other model has no vocabulary with counts")
        self.corpus_count, self.corpus_total_words = (
            other_model.corpus_count,
            other_model.corpus_total_words,
        )
        self.wv = KeyedVectors(self.vector_size)
        self._set_words(list(other.index_to_key), np.array(other.expandos["count"], np.int64))
        self.prepare_weights()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """The model's bytes, by part. Training holds one more copy of the vectors."""
        words, report = vocab_size or len(self.wv), report or {}
        report["vocab"] = words * _BYTES_PER_KEY
        for name in "vectors", *self._settings().outputs:
            report[name] = 4 * words * self.vector_size
        return report | {"total": sum(report.values())}

    def start_from(self, vectors: Any, freeze: bool | Iterable[Any] = False) -> int:
        """Copy in the vectors of the words that we share with `vectors`. Returns how many.

        `vectors` is a `KeyedVectors`, a model or a file. `freeze=True` keeps all of the copied
        ones as they are during training, and a list of words keeps those.
        """
        self._require_vocabulary()
        source = KeyedVectors.load(vectors) if isinstance(vectors, str | os.PathLike) else vectors
        source = getattr(source, "wv", source)
        if not hasattr(source, "key_to_index"):
            raise TypeError(
                f"start from KeyedVectors, a model or a file, not a {type(source).__name__}"
            )
        if source.vector_size != self.vector_size:
            raise ValueError(
                f"cannot start from vectors of size {source.vector_size}, "
                f"with vector_size={self.vector_size}"
            )
        # A text file spells integer keys as strings.
        index = source.key_to_index
        found = np.array([index.get(key, index.get(str(key), -1)) for key in self.wv.index_to_key])
        if not len(shared := np.flatnonzero(found >= 0)):
            raise ValueError("the vectors to start from have none of the vocabulary's words")
        if freeze is not False:
            self.freeze([self.wv.index_to_key[row] for row in shared] if freeze is True else freeze)
        self.wv.vectors = np.require(self.wv.vectors, requirements="W")
        self.wv.vectors[shared] = source.vectors[found[shared]]
        return len(shared)

    def freeze(self, words: Iterable[Any]) -> None:
        """Keep these words' vectors as they are during training."""
        self._require_vocabulary()
        rows = [self.wv.get_index(word) for word in ([words] if isinstance(words, str) else words)]
        self.wv.vectors_lockf = np.resize(self.wv.vectors_lockf, len(self.wv)).astype(np.float32)
        self.wv.vectors_lockf[rows] = 0

    def _settings(self) -> Settings:
        return Settings.of(self, self._workers)

    def _read(self, sentences: Any, corpus_file: Sources | None) -> Any:
        return as_corpus(sentences, corpus_file, self._workers)

    def _require_vocabulary(self) -> None:
        if not len(self.wv) or not len(self.wv.vectors):
            raise EmptyVocabularyError("the model has no vocabulary yet: call build_vocab first")

    def _count_words(self, corpus: Any, trim_rule: TrimRule | None) -> tuple[list[Any], np.ndarray]:
        """The corpus's own counts, unless `max_vocab_size` asks for gensim's pruning."""
        most = self.max_vocab_size
        if not most or len(corpus.index_to_key) <= real_number("max_vocab_size", most, 0):
            return corpus.index_to_key, corpus.counts
        if not isinstance(corpus, Corpus):
            raise ValueError("max_vocab_size cannot prune on a cluster: use max_final_vocab")
        seen: Counter[Any] = Counter()
        floor = 1
        for sentence in corpus:
            seen.update(sentence)
            if len(seen) > most:
                keys, counts = list(seen), _counts_of(seen)
                kept = retained(keys, counts, floor, trim_rule or self._trim_rule)
                seen = Counter({keys[word]: int(counts[word]) for word in kept.tolist()})
                floor += 1
        return list(seen), _counts_of(seen)

    def _set_words(self, keys: list[Any], counts: np.ndarray) -> None:
        self.wv.index_to_key = keys
        self.wv.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
        self.wv.expandos["count"] = counts

    def _choose_words(
        self,
        keys: Sequence[Any],
        counts: np.ndarray,
        update: bool,
        trim_rule: TrimRule | None,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        min_count = self.min_count if min_count is None else min_count
        sample = self.sample if sample is None else sample
        real_number("min_count", min_count, 0)
        most = self.max_final_vocab
        most = None if most is None else whole_number("max_final_vocab", most, 1)
        least = effective_min_count(counts, min_count, most)
        words = retained(keys, counts, least, trim_rule or self._trim_rule)
        # Whatever would stop `prepare_weights` is found before the words change.
        self._drawn_seed()
        if update:
            self._require_vocabulary()
            shape = len(self.wv.vectors), self.vector_size
            checked_matrix("wv.vectors", self.wv.vectors, shape)
        elif not dry_run:
            require_words(words, counts, least)
        keep = keep_probabilities(counts[words], real_number("sample", sample or 0, 0))
        if not dry_run:
            size = self.estimate_memory(len(words) + len(self.wv) * update)
            require_memory(size["total"] + size["vectors"], "the model", SMALLER_MODEL)
            self.effective_min_count = least
            if update:
                self._add_words(keys, counts, words)
            else:
                self.min_count, self.sample, self.wv.expandos = min_count, sample, {}
                chosen = by_frequency(words, counts) if self.sorted_vocab else words
                self._set_words([keys[word] for word in chosen.tolist()], counts[chosen])
        return {
            "drop_unique": len(keys) - len(words),
            "retain_total": int(counts[words].sum()),
            "downsample_unique": int((keep < 1).sum()),
            "downsample_total": int((keep * counts[words]).sum()),
            "num_retained_words": len(words),
        }

    def _add_words(self, keys: Sequence[Any], counts: np.ndarray, words: np.ndarray) -> None:
        wv = self.wv
        new = [keys[word] for word in words.tolist() if keys[word] not in wv.key_to_index]
        old_counts = wv.expandos.get("count", np.zeros(len(wv), np.int64))[: len(wv)]
        self._set_words(
            [*wv.index_to_key, *new], np.pad(old_counts.astype(np.int64), (0, len(new)))
        )
        rows = rows_in(wv, keys)
        wv.expandos["count"][rows[rows >= 0]] += counts[rows >= 0]
        wv.allocate_vecattrs()


def _counts_of(frequencies: Mapping[Any, float]) -> np.ndarray:
    counts = np.array(list(frequencies.values()), np.float64)
    if counts.ndim != 1 or not ((counts >= 0) & (counts < 2**62)).all():
        raise ValueError("each word's count must be a finite number of at least 0")
    return np.ceil(counts).astype(np.int64)


def rows_in(wv: KeyedVectors, keys: Sequence[Any]) -> np.ndarray:
    """Each key's row, or -1."""
    return np.fromiter(map(wv.key_to_index.get, keys, [-1] * len(keys)), np.int32, len(keys))
