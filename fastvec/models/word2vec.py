"""`Word2Vec`, with gensim's arguments and methods."""

import dataclasses
import itertools
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, Self

import numpy as np

from fastvec.checks import one_of, real_number, whole_number
from fastvec.corpus import as_corpus
from fastvec.corpus.shards import ShardedCorpus, as_shards
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import EmptyVocabularyError, TrimRule
from fastvec.models import predictions
from fastvec.models.base import checked_callbacks
from fastvec.models.vocabulary import Vocabulary, rows_in
from fastvec.models.weights import Word2VecWeights, with_added_words
from fastvec.storage.atomic import PathName
from fastvec.storage.streams import Source
from fastvec.training import engines
from fastvec.training.reading import NoPairError, Reading
from fastvec.training.schedule import Run, fingerprint
from fastvec.training.settings import LOSSES, Settings
from fastvec.training.tables import huffman_paths
from fastvec.vectors.search import top


class _Default(int):
    """A default value that can be told from the same number given by the caller."""


_NO_TREE, _FIVE_NEGATIVES = _Default(0), _Default(5)
_SAMPLED_TOKENS = 1 << 18


class UnsupportedLossError(ValueError, RuntimeError):
    """The model's loss cannot answer this. gensim raises RuntimeError."""


class NoModelError(ValueError, AttributeError):
    """A file holds no model that we can open. gensim raises AttributeError for one of vectors."""


def _load_on_instance(*_: Any, **__: Any) -> NoReturn:
    raise AttributeError("load returns a new model, so call it on the class: Word2Vec.load(path)")


class Word2Vec(Vocabulary):
    """Skip-gram or CBOW. With `sentences` or `corpus_file`, it trains at once.

    The settings are attributes that may be changed between runs. See docs/word2vec.md.
    """

    KIND = "word2vec"
    MATRICES = "syn1", "syn1neg"
    COUNTERS = *Vocabulary.COUNTERS, "effective_min_count"
    SETTINGS = (
        *("vector_size", "alpha", "window", "min_count", "max_vocab_size", "sample", "seed"),
        *("workers", "min_alpha", "sg", "hs", "negative", "ns_exponent", "cbow_mean", "epochs"),
        *("sorted_vocab", "batch_words", "compute_loss", "comment", "max_final_vocab"),
        *("shrink_windows", "loss", "share_negatives", "deterministic"),
    )

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: float = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int | None = None,
        min_alpha: float = 1e-4,
        sg: int = 0,
        hs: int = _NO_TREE,
        negative: int = _FIVE_NEGATIVES,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        loss: str | None = None,
        share_negatives: bool = True,
        deterministic: bool = False,
        start_from: Any = None,
        freeze: bool | Iterable[Any] = False,
        checkpoint: PathName | None = None,
        client: Any = None,
        progress: bool = False,
    ) -> None:
        super().__init__(vector_size, seed, progress)
        if null_word:
            raise ValueError("null_word is not supported: only gensim's Doc2Vec has a use for it")
        if loss is not None:
            one_of("loss", loss, LOSSES)
            hs = int(loss == "hierarchical") if hs is _NO_TREE else hs
            negative = 0 if negative is _FIVE_NEGATIVES and loss != "negative" else negative
        self.hs = int(hs) if hs is _NO_TREE else hs
        self.negative = int(negative) if negative is _FIVE_NEGATIVES else negative
        self.alpha, self.min_alpha, self.epochs = alpha, min_alpha, epochs
        self.sg, self.loss, self.cbow_mean = sg, loss, cbow_mean
        self.window, self.shrink_windows, self.sample = window, shrink_windows, sample
        self.ns_exponent, self.share_negatives = ns_exponent, share_negatives
        self.min_count = self.effective_min_count = min_count
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.sorted_vocab, self.raw_vocab = sorted_vocab, None
        self.compute_loss, self.deterministic = compute_loss, deterministic
        self._workers, self.client = workers, client
        self.batch_words, self.hashfxn, self.comment = batch_words, hashfxn, comment
        self._trim_rule, self._callbacks, self._checkpoint = None, [], None
        self.null_word = 0
        vars(self)["load"] = _load_on_instance

        # All that can be wrong without the corpus is found before reading it.
        self._settings()
        real_number("min_count", min_count, 0)
        self._new_run(epochs, alpha, min_alpha)
        if sentences is None and corpus_file is None:
            if start_from is not None or freeze is not False:
                raise ValueError(
                    "start_from and freeze need a corpus: "
                    "after build_vocab, call the methods of those names"
                )
            self._trim_rule, self._callbacks = trim_rule, checked_callbacks(callbacks)
            self._checkpoint = checkpoint
            return
        callbacks = checked_callbacks(callbacks)
        if freeze is True and start_from is None:
            raise ValueError("freeze=True keeps the vectors of start_from, which is not given")
        self._check_checkpoint(checkpoint)
        corpus = self._read(sentences, corpus_file)
        self.build_vocab(corpus, trim_rule=trim_rule)
        if start_from is not None:
            self.start_from(start_from, freeze)
        elif not isinstance(freeze, bool):
            self.freeze(freeze)
        self.train(corpus, callbacks=callbacks, checkpoint=checkpoint)

    @property
    def workers(self) -> int:
        """As set, or else the usable cores, and fewer if the vocabulary or corpus is small."""
        words, tokens = len(self.wv) or None, self.corpus_total_words or None
        return engines.worker_count(self._workers, self.deterministic, words, tokens)

    @workers.setter
    def workers(self, workers: int | None) -> None:
        self._workers = workers

    @property
    def layer1_size(self) -> int:
        return self.vector_size

    @property
    def min_alpha_yet_reached(self) -> float:
        """The learning rate that the latest run has come down to."""
        return self._run.rates(0, 0)[0] if self._run else self.alpha

    @min_alpha_yet_reached.setter
    def min_alpha_yet_reached(self, _: float) -> None:
        """Programs set this to silence a warning of gensim's."""

    @classmethod
    def load(cls, fname: Source, mmap: str | None = None) -> Self:
        try:
            return super().load(fname, mmap)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise NoModelError(*error.args) from None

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
        """Read the corpus once and train on it. Returns the words trained on, and the words read.

        As in gensim, the rate falls as if an epoch had `total_examples` sentences or
        `total_words` tokens, and the rates, `epochs` and `compute_loss` become the model's.
        """
        self._require_vocabulary()
        if not any(hasattr(self, name) for name in self.MATRICES):
            raise ValueError(
                "the model has vectors but no output weights: to train on from existing vectors, "
                "call build_vocab and then start_from"
            )
        callbacks, settings = checked_callbacks(callbacks), self._settings()
        if compute_loss is not None:
            settings = dataclasses.replace(settings, compute_loss=bool(compute_loss))
        run = self._new_run(
            self.epochs if epochs is None else epochs,
            self.alpha if start_alpha is None else start_alpha,
            self.min_alpha if end_alpha is None else end_alpha,
        )
        corpus, coverage = self._read(corpus_iterable, corpus_file), 1.0
        if total_examples:
            coverage = len(corpus) / real_number("total_examples", total_examples, 0)
        elif total_words:
            coverage = corpus.total_words / real_number("total_words", total_words, 0)
        batch = self.batch_words / max(corpus.total_words, 1)
        rows = rows_in(self.wv, corpus.index_to_key)
        data = _fingerprint(corpus, rows)
        run = dataclasses.replace(run, data=data, coverage=coverage, batch=batch)
        try:
            return self._train(corpus, rows, settings, run, callbacks, checkpoint)
        except NoPairError as error:
            if not self.epochs_trained:
                raise
            # In a stream of batches, one of unknown words is no fault.
            warnings.warn(f"nothing was trained: {error}", stacklevel=2)
            return 0, corpus.total_words * run.epochs

    def resume(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
        client: Any = None,
    ) -> tuple[int, int]:
        """Finish the run during which this model was saved, on the same corpus.

        A saved model does not hold its Dask `client`, so a cluster's run needs it again.
        """
        if client is not None:
            self.client = client
        corpus = self._read(sentences, corpus_file)
        rows = rows_in(self.wv, corpus.index_to_key)
        if run := self._unfinished_run(_fingerprint(corpus, rows)):
            return self._train(corpus, rows, self._settings(), run, callbacks, checkpoint)
        return 0, 0

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int | None = 10
    ) -> list[tuple[Any, float]] | None:
        """The likeliest centre words with their probabilities, or None if no context is known."""
        self._require_vocabulary()
        if isinstance(context_words_list, str):
            raise TypeError("the context must be a list of words, not a string")
        name = self._settings().outputs[-1]
        if not hasattr(self, name):
            raise UnsupportedLossError(
                f"the model has no {name}: it was not trained with this loss"
            )
        rows = [self.wv.get_index(word) for word in context_words_list if word in self.wv]
        if not rows:
            return None
        if topn is not None and topn < 1:
            return []
        hidden = self.wv.vectors[rows].sum(axis=0) / (len(rows) if self.cbow_mean else 1)
        if name == "syn1":
            chances = predictions.leaf_probabilities(
                hidden, self.syn1, huffman_paths(self._counts())
            )
        else:
            chances = predictions.softmax_probabilities(hidden, self.syn1neg)
        best = top(chances, topn or len(chances))
        return [(self.wv.index_to_key[row], float(chances[row])) for row in best]

    def score(
        self,
        sentences: Any,
        total_sentences: int | None = None,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> np.ndarray:
        """Each sentence's log-likelihood under hierarchical softmax, over whole windows."""
        self._require_vocabulary()
        if not self.hs or not hasattr(self, "syn1"):
            raise UnsupportedLossError("score needs a model trained with hierarchical softmax")
        if total_sentences is not None:
            sentences = itertools.islice(
                sentences, whole_number("total_sentences", total_sentences, 0)
            )
        corpus = as_corpus(sentences, None, self._workers)
        settings = dataclasses.replace(self._settings(), shrink_windows=False)
        rows, paths = rows_in(self.wv, corpus.index_to_key), huffman_paths(self._counts())
        reading = Reading(corpus, rows, np.ones(len(self.wv)), settings)
        totals, step = (
            np.zeros(len(corpus)),
            predictions.batch_tokens(reading.reach, self.vector_size),
        )
        for begin in range(0, len(reading), step):
            ids = corpus.ids[begin : begin + step]
            text = reading.text(begin, begin + len(ids), 0)
            owners = (
                corpus.offsets.searchsorted(begin + np.flatnonzero(rows[ids] >= 0), "right") - 1
            )
            scores = predictions.centre_scores(
                text, self.wv.vectors, self.syn1, paths, settings.sg, settings.cbow_mean
            )
            np.add.at(totals, owners, scores)
        return totals.astype(np.float32)

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "client": None,
            "_trim_rule": None,
            "_callbacks": [],
            "_checkpoint": None,
        }

    def _saved_settings(self) -> dict[str, Any]:
        return super()._saved_settings() | {"workers": self._workers}

    def _input_vectors(self) -> np.ndarray:
        return self.wv.vectors

    def _output_vectors(self) -> np.ndarray:
        self._require_vocabulary()
        if not hasattr(self, "syn1neg"):
            raise UnsupportedLossError(
                "hierarchical softmax has no output vector per word, only one per node of its tree"
            )
        return with_added_words("syn1neg", self.syn1neg, len(self.wv))

    def _read(self, sentences: Any, corpus_file: Sources | None) -> Any:
        if self.client is None and not isinstance(sentences, ShardedCorpus):
            return super()._read(sentences, corpus_file)
        return as_shards(self.client, sentences, corpus_file)

    def _counts(self) -> np.ndarray:
        counts = np.asarray(self.wv.expandos.get("count", ()))[: len(self.wv)]
        if len(counts) < len(self.wv) or not (counts >= 0).all():
            raise ValueError("every word needs a count of at least 0: call build_vocab")
        return counts.astype(np.int64)

    def _new_run(self, epochs: Any, start_alpha: Any, end_alpha: Any) -> Run:
        whole_number("batch_words", self.batch_words, 1)
        return Run(
            whole_number("epochs", epochs, 1),
            real_number("alpha", start_alpha, 0),
            real_number("min_alpha", end_alpha, 0),
            self._drawn_seed(),
            data="",
            earlier_epochs=self.epochs_trained,
        )

    def _train(
        self,
        corpus: Any,
        rows: np.ndarray,
        settings: Settings,
        run: Run,
        callbacks: Iterable[Any],
        checkpoint: PathName | None,
    ) -> tuple[int, int]:
        if not corpus.total_words:
            raise EmptyVocabularyError("the corpus has no words: is it a generator, already read?")
        callbacks = checked_callbacks(callbacks) or self._callbacks
        engine = engines.choose(settings, self._counts(), corpus, rows, run)
        checkpoint = checkpoint or self._checkpoint
        self._check_checkpoint(checkpoint)
        weights = Word2VecWeights(self, engine.plan.layout, settings.outputs)
        self.epochs, self.alpha, self.min_alpha = run.epochs, run.start_alpha, run.end_alpha
        self.compute_loss = settings.compute_loss
        tally = self._train_epochs(
            run,
            weights,
            lambda run, report: engine.epoch(weights.matrices, weights.locks, run, report),
            (corpus.total_words, "words"),
            settings.compute_loss,
            callbacks,
            checkpoint,
        )
        return tally.words, corpus.total_words * (run.epochs - run.done)


def _fingerprint(corpus: Any, rows: np.ndarray) -> str:
    """Of the words, their counts and their order. It is the same however the corpus is sharded."""
    sample = corpus.every(1 + corpus.total_words // _SAMPLED_TOKENS)
    return fingerprint(rows, corpus.counts, np.array([len(corpus)]), sample)
