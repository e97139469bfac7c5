"""`SgdModel`: what word2vec, fastText and Doc2Vec share.

All three predict words from a hidden vector, by stochastic gradient descent. So they have the same
vocabulary, output matrices and training. They differ in their input side: the rows that make up
the hidden vector. Its methods come last in the class, and subclasses override them.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import numpy as np

from fastvec._support.checks import real_number
from fastvec._support.machine import require_memory, worker_count
from fastvec.cluster.shards import ShardedCorpus, as_shards
from fastvec.cluster.training import Cluster
from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.pruning import WordCounts, count_words, rereadable
from fastvec.corpus.sources import Sources
from fastvec.corpus.spellings import keys_at
from fastvec.corpus.vocabulary import (
    EmptyVocabularyError,
    TrimRule,
    by_frequency,
    effective_min_count,
    require_words,
    retained,
    rows_of,
)
from fastvec.gensim_compat.saved_files import GensimFile
from fastvec.models import matrices, trees, vocabulary
from fastvec.models.base import Model, Observers, between_runs, checked_callbacks
from fastvec.models.vocabulary import require_vocabulary, rows_in, word_counts
from fastvec.settings import SgdSettings
from fastvec.storage.atomic import PathName
from fastvec.storage.container import Container
from fastvec.training import backends
from fastvec.training.examples import NoPairError
from fastvec.training.inputs import WordInput
from fastvec.training.objectives import HierarchicalSoftmax, NegativeSampling, Objective
from fastvec.training.plan import Plan
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run, corpus_fingerprint
from fastvec.training.tables import Tables
from fastvec.training.tree import Tree
from fastvec.vectors import KeyedVectors
from fastvec.vectors.keys import as_keys

BYTES_PER_KEY = 200

AnyCorpus = Corpus | ShardedCorpus
# When these words are given, a reader may save memory by taking all other words for one.
Known = Mapping[Any, int] | set[Any] | None


class UnsupportedLossError(ValueError, RuntimeError):
    """The query needs a model that was trained with another loss. gensim raises RuntimeError."""


class SgdModel(Model):
    """The vocabulary, the output matrices and the training of a model that predicts words."""

    SETTINGS: ClassVar[type[SgdSettings]]
    MATRICES = "syn1", "syn1neg"
    COUNTERS = *Model.COUNTERS, "effective_min_count"
    _TRANSIENT: ClassVar[dict[str, Any]] = {
        "client": None,
        "_trim_rule": None,
        "_callbacks": (),
        "_checkpoint": None,
        "_sampling": None,
    }

    syn1: np.ndarray
    syn1neg: np.ndarray
    client: Any
    tree: Tree | None
    raw_vocab: Mapping[Any, int] | None
    settings: SgdSettings
    min_count: float
    sample: float
    _trim_rule: TrimRule | None
    _checkpoint: PathName | None
    _sampling: tuple[np.ndarray | None, tuple[float, ...], Sampling] | None

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        hashfxn: Callable[[Any], int] = hash,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
        start_from: Any = None,
        freeze: bool | Iterable[Any] = False,
        checkpoint: PathName | None = None,
        client: Any = None,
        progress: bool = False,
        **settings: Any,
    ) -> None:
        """Make a model and, given a corpus, train it.

        Args:
            sentences: Lists of tokens, a 2-D integer array of walks, or a `Corpus`.
            corpus_file: In place of those, text with one sentence a line, in files or a folder.
            hashfxn: Has no effect: the first vectors follow from `seed`.
            null_word: Must be 0.
            trim_rule: `rule(word, count, min_count)` may return `RULE_KEEP` or `RULE_DISCARD`.
            callbacks: Objects with any of `on_train_begin`, `on_epoch_begin`, `on_epoch_end` and
                `on_train_end`, which are given the model.
            start_from: Vectors, a model or a file, whose words start with their vectors.
            freeze: Words whose vectors stay as they start. True means all of `start_from`.
            checkpoint: A path, where the model is saved after each epoch.
            client: A Dask client, whose workers read and train.
            progress: Show a bar on a terminal or in a notebook.
        """
        if null_word:
            raise ValueError("null_word is not supported: Doc2Vec adds its own for dm_concat")
        self._start(settings)
        self.hashfxn, self.client, self.progress = hashfxn, client, progress
        # The arguments are checked first, since reading the corpus may take long.
        checked, callbacks = self.settings, checked_callbacks(callbacks)
        if sentences is None and corpus_file is None:
            if start_from is not None or freeze is not False:
                raise ValueError(
                    "start_from and freeze need a corpus: "
                    "after build_vocab, call the methods of those names"
                )
            self._trim_rule, self._callbacks, self._checkpoint = trim_rule, callbacks, checkpoint
            return
        if freeze is True and start_from is None:
            raise ValueError("freeze=True keeps the vectors of start_from, which is not given")
        observers = self._observers(callbacks, checkpoint)
        counted, corpus = self._scan(sentences, corpus_file, trim_rule, with_corpus=True)
        assert corpus is not None
        # The chosen words are usually the corpus's own ids, which saves looking up each key.
        are_ids = counted.keys is corpus.lazy_keys
        words = self._build_vocab(counted, False, False, trim_rule)
        are_ids &= len(words) == len(self.wv)
        if start_from is not None:
            self.start_from(start_from, freeze)
        elif not isinstance(freeze, bool):
            self.freeze(freeze)
        with self._exclusively():
            rows = self._rows_of(corpus, words if are_ids else None)
            self._train(corpus, rows, self._new_run(corpus, rows, checked), checked, observers)

    def _start(self, settings: Mapping[str, Any]) -> None:
        super()._start(settings)
        self.tree = self.raw_vocab = None
        self.effective_min_count, self.hashfxn, self.null_word = vars(self)["min_count"], hash, 0

    @property
    def workers(self) -> int:
        """The number of threads: by default the usable cores, or fewer if the data is small."""
        words, tokens = len(self.wv) or None, self.corpus_total_words or None
        return backends.worker_count(
            vars(self)["workers"], self.settings.deterministic, words, tokens
        )

    @workers.setter
    def workers(self, workers: int | None) -> None:
        vars(self)["workers"] = workers

    @property
    def layer1_size(self) -> int:
        """The length of an output vector."""
        return self.settings.hidden_size

    @property
    def min_alpha_yet_reached(self) -> float:
        """The learning rate that the latest run has come down to."""
        return self._run.rate_at(0) if self._run else vars(self)["alpha"]

    @min_alpha_yet_reached.setter
    def min_alpha_yet_reached(self, _: float) -> None:
        """Do nothing: programs set this only to silence one of gensim's warnings."""

    @property
    def callbacks(self) -> Iterable[Any]:
        """The callbacks that `train` uses if it is given none. Copies and files drop them."""
        return self._callbacks

    @callbacks.setter
    def callbacks(self, callbacks: Iterable[Any] | None) -> None:
        self._callbacks = checked_callbacks(callbacks)

    # The vocabulary

    @between_runs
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
        """Choose the vocabulary, and give its words their first vectors.

        Args:
            corpus_iterable: A corpus, as the constructor takes it.
            corpus_file: In place of that, text with one sentence a line.
            update: Extend the vocabulary, and keep all that has been learned.
            progress_per: Has no effect.
            keep_raw_vocab: Keep every word's count in `raw_vocab`.
            trim_rule: As for the constructor.
            **overrides: `min_count`, `sample` and `dry_run`, as for `prepare_vocab`.
        """
        counted, _ = self._scan(corpus_iterable, corpus_file, trim_rule)
        self._build_vocab(counted, update, keep_raw_vocab, trim_rule, **overrides)

    @between_runs
    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """`build_vocab`, from counts.

        Args:
            word_freq: Each word's count.
            keep_raw_vocab: Keep the counts in `raw_vocab`.
            corpus_count: The number of sentences that were counted.
            trim_rule: As for the constructor.
            update: Extend the vocabulary, and keep all that has been learned.
        """
        counts = vocabulary.counts_of(word_freq)
        counted = WordCounts(list(word_freq), counts, corpus_count or 0, self.corpus_total_words)
        self._build_vocab(counted, update, keep_raw_vocab, trim_rule)

    @between_runs
    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Sources | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """The first step of `build_vocab`: count every word into `raw_vocab`.

        Args:
            corpus_iterable: A corpus, as the constructor takes it.
            corpus_file: In place of that, text with one sentence a line.
            progress_per: Has no effect.
            workers: Has no effect.
            trim_rule: A rule that is asked when `max_vocab_size` drops words.

        Returns:
            The numbers of tokens and of sentences.
        """
        counted, _ = self._scan(corpus_iterable, corpus_file, trim_rule)
        self.raw_vocab = vocabulary.as_mapping(counted)
        if not len(self.wv):
            self.wv.tokenizer, self.wv.phrases = counted.tokenizer, list(counted.phrases)
        return counted.total_words, counted.sentences

    @between_runs
    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """The second step of `build_vocab`: choose the words from `raw_vocab`.

        Args:
            update: Add them to the vocabulary.
            keep_raw_vocab: Keep `raw_vocab`.
            trim_rule: As for the constructor.
            min_count: In place of the model's.
            sample: In place of the model's.
            dry_run: Only report.

        Returns:
            How many words and tokens are kept, dropped and thinned out.
        """
        raw = self.raw_vocab or {}
        keys, counts = list(raw), vocabulary.counts_of(raw)
        report, _ = self._choose_words(keys, counts, update, trim_rule, min_count, sample, dry_run)
        if not (dry_run or keep_raw_vocab):
            self.raw_vocab = {}
        return report

    @between_runs
    def prepare_weights(self, update: bool = False) -> None:
        """The last step of `build_vocab`: give the words their first vectors.

        Args:
            update: Only the words that have none.
        """
        settings = self.settings
        with self._resizing:
            self._allocate(update, self._drawn_seed(), worker_count(settings.workers))
            if not update:
                self.losses, self.epochs_trained, self.tree = [], 0, None
                for name in self.MATRICES:
                    vars(self).pop(name, None)
            self._fit_outputs(settings, create=True)
            self._run = self._sampling = None

    @between_runs
    def init_weights(self) -> None:
        """Forget all that was learned, and keep the vocabulary."""
        self._forget_scan()
        self.prepare_weights()

    def update_weights(self) -> None:
        """Give first vectors to the words that have none."""
        self.prepare_weights(update=True)

    @between_runs
    def reset_from(self, other_model: Any) -> None:
        """Take a copy of another model's vocabulary, with fresh vectors.

        Args:
            other_model: A model of fastvec's or of gensim's.
        """
        other = other_model.wv
        if not len(other) or "count" not in other.expandos:
            raise EmptyVocabularyError("the other model has no vocabulary with counts")
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words, self.wv.expandos = other_model.corpus_total_words, {}
        vocabulary.set_words(self.wv, list(other.index_to_key), word_counts(other))
        if isinstance(other, KeyedVectors):
            self.wv.tokenizer, self.wv.phrases = other.tokenizer, list(other.phrases)
        self.init_weights()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Work out the model's size.

        Args:
            vocab_size: The number of words, by default that of the vocabulary. With it, the size
                of a `FastText`'s n-grams is a guess.
            report: Further parts to count.

        Returns:
            The bytes of each part, and their "total".
        """
        words, settings = vocab_size or len(self.wv), self.settings
        parts = {"vocab": words * BYTES_PER_KEY, "vectors": 4 * words * settings.vector_size}
        parts |= dict.fromkeys(settings.outputs, 4 * words * settings.hidden_size) | (report or {})
        return parts | {"total": sum(parts.values())}

    def start_from(self, vectors: Any, freeze: bool | Iterable[Any] = False) -> int:
        """Copy in the vectors of the words that the model shares with others.

        Args:
            vectors: `KeyedVectors`, a model or a file.
            freeze: Words to keep as they are during training. True means all that are copied.

        Returns:
            How many were copied.
        """
        require_vocabulary(self.wv)
        words, values = vocabulary.shared_vectors(self.wv, vectors)
        if freeze is not False:
            self.freeze(words if freeze is True else freeze)
        self._input_tables(self.settings)  # This replaces read-only matrices with copies.
        self.wv.vectors = np.require(self.wv.vectors, requirements="W")
        self.wv.add_vectors(words, values, replace=True)
        return len(words)

    def freeze(self, words: Iterable[Any]) -> None:
        """Keep some words' vectors as they are during training.

        Args:
            words: Words of the vocabulary.
        """
        require_vocabulary(self.wv)
        self._freeze_rows(list(map(self.wv.get_index, as_keys(words, self.wv.key_to_index))))

    def _build_vocab(
        self,
        counted: WordCounts,
        update: bool,
        keep_raw_vocab: bool,
        rule: TrimRule | None,
        **overrides: Any,
    ) -> np.ndarray:
        """Do `build_vocab` after the counting. Return the chosen words' indices in `counted`."""
        with self._resizing:
            _, words = self._choose_words(counted.keys, counted.counts, update, rule, **overrides)
            dry_run = overrides.get("dry_run")
            self.corpus_count, self.corpus_total_words = counted.sentences, counted.total_words
            self.raw_vocab = vocabulary.as_mapping(counted) if keep_raw_vocab or dry_run else {}
            if not dry_run:
                if not update:
                    self.wv.tokenizer, self.wv.phrases = counted.tokenizer, list(counted.phrases)
                self.prepare_weights(update)
        return words

    def _choose_words(
        self,
        keys: Sequence[Any],
        counts: np.ndarray,
        update: bool,
        rule: TrimRule | None,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> tuple[dict[str, int], np.ndarray]:
        """Do `prepare_vocab`. Return its report, and the chosen words' indices in `keys`.

        All checks come before the words change, so an error leaves the model as it was.
        """
        settings, wv = self._settings_with(min_count=min_count, sample=sample), self.wv
        least = effective_min_count(counts, settings.min_count, settings.max_final_vocab)
        words = retained(keys, counts, least, rule or self._trim_rule)
        if update:
            require_vocabulary(wv)
            shape = len(wv.vectors), settings.vector_size
            matrices.checked_matrix("wv.vectors", wv.vectors, shape)
        elif not dry_run:
            require_words(words, counts, least)
        if not dry_run:
            size = self.estimate_memory(len(words) + len(wv) * update)["total"]
            remedy = "lower vector_size or max_final_vocab, or raise min_count"
            require_memory(size, "the model", remedy)
            self.effective_min_count = least
            if update:
                vocabulary.add_words(wv, keys, counts, words)
            else:
                self.min_count = self.min_count if min_count is None else min_count
                self.sample = self.sample if sample is None else sample
                words = by_frequency(words, counts) if settings.sorted_vocab else words
                wv.expandos = {}
                vocabulary.set_words(wv, keys_at(keys, words), counts[words])
        return vocabulary.report(len(keys), counts[words], settings.sample), words

    # Training

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: Sources | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool | None = None,
        callbacks: Iterable[Any] = (),
        *,
        checkpoint: PathName | None = None,
    ) -> tuple[int, int]:
        """Read a corpus once, and train on it in place. A second run at the same time is refused.

        As in gensim, the rates, `epochs` and `compute_loss` become the model's.

        Args:
            corpus_iterable: A corpus, as the constructor takes it.
            corpus_file: In place of that, text with one sentence a line.
            total_examples: The rate falls as if an epoch had this many sentences.
            total_words: The same in tokens. With neither, an epoch has the corpus's own size.
            epochs: In place of the model's.
            start_alpha: In place of the model's `alpha`.
            end_alpha: In place of the model's `min_alpha`.
            word_count: Has no effect.
            queue_factor: Has no effect.
            report_delay: Has no effect.
            compute_loss: In place of the model's.
            callbacks: As for the constructor.
            checkpoint: A path, where the model is saved after each epoch.

        Returns:
            The numbers of words that were trained on and that were read, over all epochs.
        """
        require_vocabulary(self.wv)
        if not any(hasattr(self, name) for name in self.MATRICES):
            raise ValueError(
                "the model has vectors but no output weights: to train on from existing vectors, "
                "call build_vocab and then start_from"
            )
        given = {"epochs": epochs, "alpha": start_alpha, "min_alpha": end_alpha}
        settings = self._settings_with(**given, compute_loss=compute_loss)
        observers = self._observers(callbacks, checkpoint)
        with self._exclusively():
            known, coverage = self.wv.key_to_index if settings.max_vocab_size else None, 1.0
            corpus = self._read(corpus_iterable, corpus_file, known)
            if total_examples:
                coverage = len(corpus) / real_number("total_examples", total_examples, 0)
            elif total_words:
                coverage = corpus.total_words / real_number("total_words", total_words, 0)
            try:
                rows = self._rows_of(corpus)
                run = self._new_run(corpus, rows, settings, coverage)
                return self._train(corpus, rows, run, settings, observers)
            except (NoPairError, EmptyVocabularyError) as error:
                if not self.epochs_trained:
                    raise
                # A program that trains batch by batch may meet one with no known words.
                warnings.warn(f"nothing was trained: {error}", stacklevel=2)
                return 0, corpus.total_words * settings.epochs

    def resume(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
        client: Any = None,
    ) -> tuple[int, int]:
        """Finish the run during which this model was saved. A half-done epoch starts again.

        Args:
            sentences: The corpus that the run began with. Any other is refused.
            corpus_file: In place of that, its text.
            callbacks: As for the constructor.
            checkpoint: A path, where the model is saved after each epoch.
            client: A Dask client, since a saved model does not hold its own.

        Returns:
            What `train` does.
        """
        settings, observers = self.settings, self._observers(callbacks, checkpoint)
        self.client = self.client if client is None else client
        with self._exclusively():
            known_only = bool(self._run and self._run.known_only)
            known = self.wv.key_to_index if known_only else None
            corpus = self._read(sentences, corpus_file, known)
            rows = self._rows_of(corpus)
            run = self._unfinished_run(self._fingerprint(corpus, rows, known_only))
            return self._train(corpus, rows, run, settings, observers) if run else (0, 0)

    def _observers(self, callbacks: Iterable[Any], checkpoint: PathName | None) -> Observers:
        """By default, a run has those that were given to a constructor with no corpus."""
        callbacks = checked_callbacks(callbacks) or self._callbacks
        return super()._observers(callbacks, checkpoint or self._checkpoint)

    def _rows_of(self, corpus: AnyCorpus, ids: np.ndarray | None = None) -> np.ndarray:
        """The model's row for each word of the corpus, or -1. `ids` may list each row's word."""
        if len(corpus.lazy_keys) != len(corpus.counts):
            raise ValueError("the corpus's index_to_key no longer has a key for each of its ids")
        if ids is not None:
            return rows_of(ids, len(corpus.counts))
        return rows_in(self.wv, corpus.index_to_key)

    def _new_run(
        self, corpus: AnyCorpus, rows: np.ndarray, settings: SgdSettings, coverage: float = 1.0
    ) -> Run:
        known_only = bool(settings.max_vocab_size)
        return Run(
            settings.epochs,
            settings.alpha,
            settings.min_alpha,
            self._drawn_seed(),
            self._fingerprint(corpus, rows, known_only),
            coverage,
            self.epochs_trained,
            batch=settings.batch_words / max(corpus.total_words, 1),
            known_only=known_only,
        )

    def _train(
        self,
        corpus: AnyCorpus,
        rows: np.ndarray,
        run: Run,
        settings: SgdSettings,
        observers: Observers,
    ) -> tuple[int, int]:
        tables, first = self._tables(settings), run.done
        back_end = self._back_end(corpus, rows, run, settings, tables)
        planned = vocabulary.RowOrder(self._row_keys())

        def prepare(run: Run) -> tuple[backends.BackEnd, Tables]:
            nonlocal tables, back_end, planned
            if observers.callbacks or run.done > first:
                tables = self._tables(settings)
            if not planned.matches(self._row_keys()):  # A callback sorted the keys, or added some.
                back_end = self._back_end(corpus, self._rows_of(corpus), run, settings, tables)
                planned = vocabulary.RowOrder(self._row_keys())
            return back_end, tables

        tokens, with_loss = corpus.total_words, settings.compute_loss
        vars(self).update(epochs=run.epochs, alpha=run.start_alpha, min_alpha=run.end_alpha)
        self.compute_loss = with_loss
        with self._while_training():
            tally = self._train_epochs(run, observers, prepare, tokens, "words", with_loss)
        return tally.words, tokens * (run.epochs - run.done)

    def _back_end(
        self, corpus: AnyCorpus, rows: np.ndarray, run: Run, settings: SgdSettings, tables: Tables
    ) -> backends.BackEnd:
        tokens = corpus.total_words
        if not tokens:
            raise EmptyVocabularyError("the corpus has no words: is it a generator, already read?")
        model_bytes = sum(table.matrix.nbytes for table in tables.values())
        sampling = self._sampling_for(settings, tokens)
        objectives = self._objectives(settings, sampling)
        inputs = self._inputs(settings, corpus, sampling)
        highest_rate = max(run.start_alpha, run.end_alpha)
        plan = Plan(settings, sampling, inputs, objectives, tokens / len(corpus), highest_rate)
        if isinstance(corpus, Corpus):
            return backends.choose(plan, corpus, rows, run, model_bytes)
        return Cluster(plan, corpus, rows)

    def _tables(self, settings: SgdSettings) -> Tables:
        inputs, shape = self._input_tables(settings), (len(self.wv), settings.hidden_size)
        with self._resizing:
            self._fit_outputs(settings, create=True)
        return inputs | {name: matrices.table_of(self, name, shape) for name in settings.outputs}

    def _sampling_for(self, settings: SgdSettings, tokens: int) -> Sampling:
        """The distributions for subsampling and noise, for a run over this many tokens.

        Making them takes a pass over the vocabulary, so a shorter run reuses the last run's.
        """
        counts = self.wv.expandos.get("count")
        made_from = len(self.wv), self.wv.attribute_edits, settings.sample, settings.ns_exponent
        if self._sampling is not None and tokens < len(self.wv):
            old_counts, old_made_from, sampling = self._sampling
            if old_counts is counts and old_made_from == made_from:
                return sampling
        sampling = Sampling(word_counts(self.wv), settings.sample, settings.ns_exponent)
        self._sampling = counts, made_from, sampling
        return sampling

    # The output side

    def _objectives(self, settings: SgdSettings, sampling: Sampling) -> list[Objective]:
        """The losses for the training loop. Full softmax has none, but a back end of its own."""
        if len(sampling.counts) == 1 and not settings.negative:
            raise ValueError("a softmax over one word has nothing to learn: lower min_count")
        objectives: list[Objective] = []
        if settings.hs:
            assert self.tree is not None
            objectives.append(HierarchicalSoftmax(self.tree))
        if settings.negative:
            objectives.append(NegativeSampling(settings, sampling))
        return objectives

    def _fit_outputs(self, settings: SgdSettings, create: bool = False) -> None:
        """Give the output matrices a row of zeros for each word that the vocabulary has gained.

        With `create`, also make those that the settings need. A tree whose nodes have been
        trained grows, and any other is built again from the counts.
        """
        words = len(self.wv)
        for name in self.MATRICES:
            if not (hasattr(self, name) or (create and name in settings.outputs)):
                continue
            old, tree = getattr(self, name, None), self.tree
            if name == "syn1" and (tree is None or len(tree) != words):
                if tree is not None and len(tree) < words and old is not None and np.any(old):
                    self.tree = tree.grown(word_counts(self.wv))
                else:
                    self.tree = self._new_tree(word_counts(self.wv))
            if old is None or (np.ndim(old) == 2 and len(old) < words):
                size = settings.hidden_size if old is None else np.shape(old)[1]
                setattr(self, name, matrices.extended(old, words, size))

    def _new_tree(self, counts: np.ndarray) -> Tree:
        return Tree.huffman(counts)

    def _word_rows(self, side: str) -> np.ndarray:
        if side == "input":
            return self.wv.vectors
        if not hasattr(self, "syn1neg"):
            raise UnsupportedLossError(
                "hierarchical softmax has no output vector per word, only one per node of its tree"
            )
        self._fit_outputs(self.settings)
        return self.syn1neg

    def _reorder_rows(self, order: np.ndarray) -> None:
        if hasattr(self, "syn1neg"):
            self.syn1neg = matrices.reordered(self.syn1neg, order)
        if self.tree is not None:
            # New keys get their leaves first. The counts are sorted already, but not the tree.
            tree = self.tree.grown(word_counts(self.wv)[np.argsort(order)])
            self.tree = Tree(tree.leaves[order], tree.nodes)

    # Files

    def _arrays(self) -> dict[str, np.ndarray]:
        tree = {"tree.leaves": self.tree.leaves, "tree.nodes": self.tree.nodes} if self.tree else {}
        return super()._arrays() | tree

    def _restore(self, container: Container) -> None:
        super()._restore(container)
        with container.checked():
            self._restore_tree(container.arrays)

    def restore_gensim(self, saved: GensimFile) -> None:
        if saved.wv is not None:
            self.wv = KeyedVectors.from_contents(saved.wv)
        vars(self).update(saved.arrays)
        if "syn1" in saved.arrays:
            self.tree = trees.from_gensim_paths(saved.codes or [], saved.points or [])
            self.syn1 = trees.root_first(self.syn1)
        # A program that lowers the rate by hand can take it below 0, where steps would go uphill.
        vars(self)["min_alpha"] = max(vars(self)["min_alpha"], 0)
        if vars(self)["alpha"] < 0:
            warnings.warn(
                "the saved alpha is negative, so the default takes its place", stacklevel=2
            )
            vars(self)["alpha"] = SgdSettings.alpha

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "tree" not in state:
            self._restore_tree({})

    def _restore_tree(self, arrays: dict[str, np.ndarray]) -> None:
        if "tree.leaves" in arrays:
            self.tree = Tree.checked(arrays["tree.leaves"], arrays["tree.nodes"])
        elif hasattr(self, "syn1"):  # In format version 1, the tree follows from the counts.
            self.tree = Tree.huffman(word_counts(self.wv)[: len(self.syn1)])

    # The input side. As it stands here, it has a row for each word.

    def _read(self, sentences: Any, file: Sources | None, known: Known) -> AnyCorpus:
        """Read a corpus to train on. Doc2Vec adds tags to what `_read_words` gives."""
        return self._read_words(sentences, file, known)

    def _read_words(self, sentences: Any, file: Sources | None, known: Known) -> AnyCorpus:
        if self.client is None and not isinstance(sentences, ShardedCorpus):
            return as_corpus(sentences, file, vars(self)["workers"], known)
        return as_shards(self.client, sentences, file)

    def _scan(
        self, sentences: Any, file: Sources | None, rule: TrimRule | None, with_corpus: bool = False
    ) -> tuple[WordCounts, AnyCorpus | None]:
        """Count the words. Return the corpus too, if it is asked for or had to be read anyway."""
        most, rule = self.settings.max_vocab_size, rule or self._trim_rule
        if not most or self.client is not None:
            corpus = self._read_words(sentences, file, None)
            return count_words(corpus, None, most, rule), corpus
        if not with_corpus:
            return count_words(sentences, file, most, rule), None
        with rereadable(sentences, file) as source:
            counted = count_words(*source, most, rule)
            return counted, self._read_words(*source, set(counted.keys))

    def _forget_scan(self) -> None:
        """Drop whatever `_scan` kept for `_allocate`, as after a dry or refused `build_vocab`."""

    def _fingerprint(self, corpus: AnyCorpus, rows: np.ndarray, known_only: bool) -> str:
        return corpus_fingerprint(corpus, rows, known_only)

    def _allocate(self, update: bool, seed: int, workers: int) -> None:
        """Give every key its first vector, or with `update` only the keys that have none."""
        matrices.draw_rows(self.wv, "vectors", self.vector_size, update, seed, workers)

    def _row_keys(self) -> list[Sequence[Any] | np.ndarray]:
        """For each input matrix, the keys in the order of its rows."""
        return [self.wv.index_to_key]

    def _input_tables(self, settings: SgdSettings) -> Tables:
        shape = len(self.wv), settings.vector_size
        return {"vectors": matrices.table_of(self.wv, "vectors", shape, "vectors_lockf")}

    def _inputs(
        self, settings: SgdSettings, corpus: AnyCorpus, sampling: Sampling
    ) -> list[WordInput]:
        """The ways in which the training loop makes a hidden vector from the input tables."""
        raise NotImplementedError

    def _while_training(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _freeze_rows(self, rows: list[int]) -> None:
        self.wv.vectors_lockf = matrices.with_frozen(self.wv.vectors_lockf, len(self.wv), rows)
