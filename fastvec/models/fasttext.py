"""`FastText`: word2vec whose words are also made of their character n-grams."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import numpy as np

from fastvec._support.machine import worker_count
from fastvec._support.ragged import members_of
from fastvec.corpus.sources import Sources
from fastvec.formats.fasttext import FastTextModel, read_model, write_model
from fastvec.formats.files import warn_of_phrases
from fastvec.models import matrices, trees
from fastvec.models.arguments import takes_settings
from fastvec.models.sgd_model import AnyCorpus, SgdModel
from fastvec.models.vocabulary import require_vocabulary, word_counts
from fastvec.models.word2vec import Word2Vec
from fastvec.settings import FastTextSettings, SgdSettings
from fastvec.storage.streams import Source, name_of
from fastvec.subwords.ngrams import compute_ngrams as compute_ngrams
from fastvec.subwords.ngrams import compute_ngrams_bytes as compute_ngrams_bytes
from fastvec.subwords.ngrams import ft_hash_bytes as ft_hash_bytes
from fastvec.subwords.ngrams import ft_ngram_hashes as ft_ngram_hashes
from fastvec.subwords.ngrams import ngram_buckets
from fastvec.training.inputs import SubwordInput, WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.tables import Tables
from fastvec.training.tree import Tree
from fastvec.vectors import FastTextKeyedVectors as FastTextKeyedVectors
from fastvec.vectors import KeyedVectors as KeyedVectors
from fastvec.vectors.subwords import load_facebook_vectors as load_facebook_vectors

# An English word adds about this many n-grams that no earlier word has.
_NGRAMS_PER_WORD = 6

# In `(starts, rows)`, word w has the n-gram rows `rows[starts[w] : starts[w + 1]]`.
NgramRows = tuple[np.ndarray, np.ndarray]


class FastText(Word2Vec):
    """Word vectors with subwords, which give a vector to any string.

    It follows Bojanowski et al. (2017), "Enriching Word Vectors with Subword Information". A word
    is the mean of its own row and those of its n-grams. `wv` is a `FastTextKeyedVectors`, and
    only the buckets that the vocabulary uses have a row.
    """

    KIND = "fasttext"
    SETTINGS = FastTextSettings
    _TRANSIENT: ClassVar[dict[str, Any]] = Word2Vec._TRANSIENT | {"_hashed": None}

    wv: FastTextKeyedVectors
    settings: FastTextSettings
    hs: int
    min_n: int
    max_n: int
    bucket: int
    # This caches `_ngram_rows`, with the words and the buckets for which it holds.
    _hashed: tuple[list[Any], np.ndarray, NgramRows] | None

    @takes_settings(
        FastTextSettings,
        """sentences corpus_file sg hs vector_size alpha window min_count max_vocab_size word_ngrams
        sample seed workers min_alpha negative ns_exponent cbow_mean hashfxn epochs null_word min_n
        max_n sorted_vocab bucket trim_rule batch_words callbacks max_final_vocab shrink_windows""",
        SgdModel,
    )
    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        word_ngrams: int = 1,
        **arguments: Any,
    ) -> None:
        """Make a model and, given a corpus, train it.

        Args:
            sentences: Lists of tokens, or a `Corpus`.
            corpus_file: In place of those, text with one sentence a line, in files or a folder.
            word_ngrams: Must be 1: n-grams of words are for fastText's classifier.
        """
        if word_ngrams != 1:
            raise NotImplementedError("word_ngrams must be 1: only fastText's classifier uses more")
        SgdModel.__init__(self, sentences, corpus_file, **arguments)

    @classmethod
    def load_fasttext_format(cls, model_file: Source, encoding: str = "utf-8") -> "FastText":
        """gensim's older name for `load_facebook_model`.

        Args:
            model_file: fastText's `.bin` file.
            encoding: The encoding of its words.

        Returns:
            The model.
        """
        return load_facebook_model(model_file, encoding)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        wv, row_bytes = self.wv, 4 * self.vector_size
        ngrams = (
            min(wv.bucket, _NGRAMS_PER_WORD * vocab_size) if vocab_size else len(wv.used_buckets)
        )
        own = {"syn0_vocab": (vocab_size or len(wv)) * row_bytes, "syn0_ngrams": ngrams * row_bytes}
        return super().estimate_memory(vocab_size, own | (report or {}))

    def _start(self, settings: Mapping[str, Any]) -> None:
        super()._start(settings)
        self.word_ngrams, self.wv = 1, FastTextKeyedVectors(self.vector_size, 0, 0, 0)
        self._set_ngram_sizes()

    def _set_ngram_sizes(self) -> None:
        """Copy these settings to `wv`, which needs them when it is used without the model."""
        sizes = FastTextSettings(min_n=self.min_n, max_n=self.max_n, bucket=self.bucket)
        self.wv.min_n, self.wv.max_n = sizes.min_n, sizes.max_n
        self.wv.bucket = sizes.bucket if sizes.max_n >= sizes.min_n else 0

    def _new_tree(self, counts: np.ndarray) -> Tree:
        """For sorted words this is fastText's tree, so that a `.bin` file can hold `syn1`."""
        return Tree.joined(counts, np.argsort(-counts, kind="stable")[::-1], leaves_first=False)

    # The input side has a row for each word, and one for each bucket that their n-grams use.

    def _allocate(self, update: bool, seed: int, workers: int) -> None:
        wv, size = self.wv, self.vector_size
        if not update:
            self._set_ngram_sizes()
            wv.used_buckets = np.zeros(0, np.int32)
            wv.bucket_vectors = np.zeros((0, size), np.float32)
            wv.bucket_locks = matrices.extended_locks(wv.bucket_locks, None, 0)
        old_words = len(wv.vectors_vocab) if update else 0
        matrices.draw_rows(wv, "vectors_vocab", size, update, seed, workers)
        wv.vectors = wv.composed_vectors(self._hash_ngrams(old_words, seed + 1, workers), workers)

    def _row_keys(self) -> list[Sequence[Any] | np.ndarray]:
        return [self.wv.index_to_key, self.wv.used_buckets]

    def _input_tables(self, settings: SgdSettings) -> Tables:
        wv, size = self.wv, settings.vector_size
        self._ngram_rows()  # Words that were added since the last run may need new rows.
        words, ngrams = (len(wv), size), (len(wv.used_buckets), size)
        return {
            "vectors": matrices.table_of(wv, "vectors_vocab", words, "vectors_vocab_lockf"),
            "ngrams": matrices.table_of(wv, "bucket_vectors", ngrams, "bucket_locks"),
        }

    def _inputs(
        self, settings: SgdSettings, corpus: AnyCorpus, sampling: Sampling
    ) -> list[WordInput]:
        assert isinstance(settings, FastTextSettings)
        (starts, rows), ngrams = self._ngram_rows(), len(self.wv.used_buckets)
        return [SubwordInput(settings.sg, starts, rows, ngrams, sampling.centres)]

    def _while_training(self) -> AbstractContextManager[None]:
        wv, workers = self.wv, worker_count(self.settings.workers)
        # Any thread may read the vectors, so composing them must not change the model.
        return wv.derived_from(lambda: wv.composed_vectors(self._cached_ngram_rows(wv), workers))

    def _freeze_rows(self, rows: list[int]) -> None:
        """A word's vector stays as it is only if the rows of its n-grams are frozen too."""
        super()._freeze_rows(rows)
        wv, ngrams = self.wv, members_of(*self._ngram_rows(), np.array(rows, np.intp))
        wv.bucket_locks = matrices.with_frozen(wv.bucket_locks, len(wv.used_buckets), ngrams)

    def _ngram_rows(self) -> NgramRows:
        return self._cached_ngram_rows(self.wv) or self._hash_ngrams(len(self.wv))

    def _cached_ngram_rows(self, wv: FastTextKeyedVectors) -> NgramRows | None:
        words, buckets, rows = self._hashed or (None, None, None)
        return rows if buckets is wv.used_buckets and words == wv.index_to_key else None

    def _hash_ngrams(self, old_words: int, seed: int = 0, workers: int = 1) -> NgramRows:
        """Find the words' n-gram rows, and give new buckets random ones.

        A bucket of one of the first `old_words` gets zeros, so that no word's vector moves.
        """
        wv = self.wv
        starts, buckets = ngram_buckets(wv.index_to_key, wv.min_n, wv.max_n, wv.bucket)
        rows, old = wv.ngram_table.rows_of_buckets(buckets), len(wv.used_buckets)
        if len(missing := np.flatnonzero(rows < 0)):
            new, rows[missing] = _numbered_as_first_seen(buckets[missing])
            rows[missing] += old
            count = old + len(new)
            wv.bucket_vectors = matrices.extended(wv.bucket_vectors, count, wv.vector_size)
            first_random = int(rows[: starts[old_words]].max(initial=old - 1)) + 1
            matrices.randomize(wv.bucket_vectors, first_random, seed, workers)
            wv.bucket_locks = matrices.extended_locks(wv.bucket_locks, old, count)
            wv.used_buckets = np.concatenate([wv.used_buckets, new])
        self._hashed = list(wv.index_to_key), wv.used_buckets, (starts, rows)
        return starts, rows


def load_facebook_model(path: Source, encoding: str = "utf-8") -> FastText:
    """Open a model in fastText's `.bin` format, to query or to train on.

    Args:
        path: The file, compressed or not.
        encoding: The encoding of its words.

    Returns:
        The model. `load_facebook_vectors` takes less memory, and opens a classifier too.
    """
    saved = read_model(path, with_outputs=True, encoding=encoding)
    if saved.outputs is None:
        raise NotImplementedError(
            f"{name_of(path)} is a classifier, which cannot train on: use load_facebook_vectors, "
            "or fastvec.fasttext.load_model"
        )
    counters = {"corpus_total_words": saved.total_words, "epochs_trained": saved.settings["epochs"]}
    model = FastText._from_settings(saved.settings, counters)
    # A value of 1 or more subsamples nothing in fastText, but here it would mean a count.
    model.sample = model.sample if model.sample < 1 else 0
    model.wv = FastTextKeyedVectors.from_contents(saved.contents)
    if model.hs:
        model.tree = trees.as_fasttext_builds(word_counts(model.wv))
        model.syn1 = -trees.root_first(saved.outputs)
    else:
        model.syn1neg = saved.outputs
    return model


def save_facebook_model(
    model: FastText,
    path: Source,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Save a model in fastText's `.bin` format, which has a row for every bucket.

    fastText makes its tree anew from the counts. After a vocabulary update or a sort that is
    another tree, so a hierarchical model then loses its output rows, with a warning. Its word
    vectors are always kept.

    Args:
        model: The model.
        path: The file, or one that is open for bytes.
        encoding: The encoding for its words.
        lr_update_rate: A setting of fastText's, which is only written.
        word_ngrams: Another such setting.
    """
    saved = as_facebook_model(model, name_of(path), lr_update_rate, word_ngrams)
    warn_of_phrases(path, saved.contents)
    write_model(path, saved, encoding)


def as_facebook_model(
    model: FastText, name: str, lr_update_rate: int, word_ngrams: int
) -> FastTextModel:
    """What `save_facebook_model` writes. `name` is the file's, for a warning."""
    require_vocabulary(model.wv)
    settings, rows = model.settings, getattr(model, "syn1neg", None)
    if not settings.negative:
        theirs, ours, rows = trees.as_fasttext_builds(word_counts(model.wv)), model.tree, None
        if ours and hasattr(model, "syn1") and np.array_equal(ours.paths[1], theirs.paths[1]):
            rows = -trees.root_first(model.syn1)
        elif np.any(getattr(model, "syn1", 0)):
            warnings.warn(
                f"{name} gets the vectors but not syn1, since fastText builds another "
                "tree from these counts: to train on later, use model.save",
                stacklevel=3,
            )
    written = vars(settings) | {"lr_update_rate": lr_update_rate, "word_ngrams": word_ngrams}
    written |= {"hs": not settings.negative, "window": settings.reaches[1]}
    if settings.sample >= 1:
        written["sample"] = settings.sample / max(1, word_counts(model.wv).sum())
    return FastTextModel(model.wv.to_contents(), written, rows, model.corpus_total_words)


def _numbered_as_first_seen(buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct buckets in order of first sight, and each item's index among them.

    In this order, the rows of frequent words lie together in memory.
    """
    # Sorting `bucket << 32 | position` is several times as quick as a stable `argsort`.
    pairs = np.sort(buckets.astype(np.int64) << 32 | np.arange(len(buckets), dtype=np.int64))
    places, is_new = pairs & 0xFFFFFFFF, np.diff(pairs >> 32, prepend=-1) > 0
    is_first, numbers = np.zeros(len(buckets), bool), np.empty(len(buckets), np.int32)
    is_first[places[is_new]] = True
    numbers[places] = (np.cumsum(is_first) - 1)[places[is_new]][np.cumsum(is_new) - 1]
    return buckets[is_first], numbers
