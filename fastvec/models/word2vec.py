"""`Word2Vec`: gensim's interface, over the vocabulary, the tables and the training core."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np

from fastvec._support.checks import real_number, whole_number
from fastvec._support.machine import worker_count
from fastvec.corpus import LineSentence as LineSentence
from fastvec.corpus import PathLineSentences as PathLineSentences
from fastvec.corpus import Text8Corpus as Text8Corpus
from fastvec.corpus import as_corpus
from fastvec.corpus.pruning import WordCounts
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import EmptyVocabularyError, TrimRule, rows_of
from fastvec.models import FAST_VERSION as FAST_VERSION
from fastvec.models import epochs as loop
from fastvec.models import outputs, predictions, vocabulary
from fastvec.models.arguments import takes_settings
from fastvec.models.base import Model
from fastvec.models.runs import Trainer
from fastvec.models.vocabulary import require_vocabulary, rows_in
from fastvec.models.word_rows import WordRows
from fastvec.settings import SgdSettings, Word2VecSettings
from fastvec.storage.atomic import PathName
from fastvec.training import backends
from fastvec.training.examples import NoPairError
from fastvec.training.tree import Tree
from fastvec.vectors import KeyedVectors as KeyedVectors
from fastvec.vectors.keys import key_list
from fastvec.vectors.search import top

MAX_WORDS_IN_BATCH = Word2VecSettings.batch_words
BYTES_PER_KEY = 200


class UnsupportedLossError(ValueError, RuntimeError):
    """The model's loss cannot answer this. gensim raises RuntimeError."""


def _load_on_instance(*_: Any, **__: Any) -> NoReturn:
    raise AttributeError("load returns a new model, so call it on the class: Word2Vec.load(path)")


class Word2Vec(Model):
    """Word vectors by skip-gram or CBOW.

    It follows Mikolov et al. (2013), "Distributed Representations of Words and Phrases and their
    Compositionality", and has the arguments, defaults and methods of gensim 4's class. Each setting
    is an attribute, which may be changed between runs.

    Attributes:
        syn1neg: Each word's output vector, under negative sampling or full softmax.
        syn1: Under hierarchical softmax, a vector for each node of `tree`, the root first.
        tree: That softmax's tree, or None.
    """

    KIND = "word2vec"
    OTHER_KINDS: ClassVar[dict[str, str]] = {"fasttext": "FastText", "doc2vec": "Doc2Vec"}
    SETTINGS: ClassVar[type[SgdSettings]] = Word2VecSettings
    MATRICES = outputs.MATRICES
    INPUT: ClassVar[type[WordRows]] = WordRows
    COUNTERS = *Model.COUNTERS, "effective_min_count"
    _TRANSIENT: ClassVar[dict[str, Any]] = {
        "client": None,
        "_trim_rule": None,
        "_callbacks": (),
        "_checkpoint": None,
        "_sampling": None,
        "_input": None,
        "load": _load_on_instance,
    }

    syn1: np.ndarray
    syn1neg: np.ndarray
    client: Any
    tree: Tree | None
    raw_vocab: Mapping[Any, int] | None
    _input: Any

    @takes_settings(
        Word2VecSettings,
        """sentences corpus_file vector_size alpha window min_count max_vocab_size sample seed
        workers min_alpha sg hs negative ns_exponent cbow_mean hashfxn epochs null_word trim_rule
        sorted_vocab batch_words compute_loss callbacks comment max_final_vocab shrink_windows""",
    )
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
            progress: Show a bar on a terminal.
        """
        if null_word:
            raise ValueError("null_word is not supported: Doc2Vec adds its own for dm_concat")
        self._start(settings)
        self.hashfxn, self.client, self.progress = hashfxn, client, progress
        # All that can be wrong without the corpus is found before reading it.
        checked, callbacks = self.settings, loop.checked_callbacks(callbacks)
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
        trainer = Trainer(self, checked, callbacks, checkpoint)
        counted, corpus = self._input.scan(
            self, sentences, corpus_file, trim_rule, with_corpus=True
        )
        words = vocabulary.build(self, counted, False, False, trim_rule)
        # Where the choice of words gives their rows, they need not be looked up again.
        gives_rows = counted.keys is corpus.index_to_key and len(words) == len(self.wv)
        if start_from is not None:
            self.start_from(start_from, freeze)
        elif not isinstance(freeze, bool):
            self.freeze(freeze)
        with loop.training(self):
            trainer.start(corpus, rows=rows_of(words, len(corpus.counts)) if gives_rows else None)

    @property
    def workers(self) -> int:
        """As set, or else the usable cores, and fewer if the vocabulary or corpus is small."""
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
        """Programs set this to silence a warning of gensim's."""

    @property
    def callbacks(self) -> Iterable[Any]:
        """Those for a `train` that is given none. Copies and files have none."""
        return self._callbacks

    @callbacks.setter
    def callbacks(self, callbacks: Iterable[Any] | None) -> None:
        self._callbacks = loop.checked_callbacks(callbacks)

    # The vocabulary

    @loop.between_runs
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
        counted, _ = self._input.scan(self, corpus_iterable, corpus_file, trim_rule)
        vocabulary.build(self, counted, update, keep_raw_vocab, trim_rule, **overrides)

    @loop.between_runs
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
        vocabulary.build(self, counted, update, keep_raw_vocab, trim_rule)

    @loop.between_runs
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
            trim_rule: Is asked when `max_vocab_size` drops words.

        Returns:
            The numbers of tokens and of sentences.
        """
        counted, _ = self._input.scan(self, corpus_iterable, corpus_file, trim_rule)
        self.raw_vocab = vocabulary.as_mapping(counted)
        if not len(self.wv):
            self.wv.tokenizer, self.wv.phrases = counted.tokenizer, list(counted.phrases)
        return counted.total_words, counted.sentences

    @loop.between_runs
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
        report, _ = vocabulary.choose_words(
            self,
            list(raw),
            vocabulary.counts_of(raw),
            update,
            trim_rule,
            min_count,
            sample,
            dry_run,
        )
        if not (dry_run or keep_raw_vocab):
            self.raw_vocab = {}
        return report

    @loop.between_runs
    def prepare_weights(self, update: bool = False) -> None:
        """The last step of `build_vocab`: give the words their first vectors.

        Args:
            update: Only the words that have none.
        """
        settings = self.settings
        self._input.allocate(self, update, self._drawn_seed(), worker_count(settings.workers))
        if not update:
            self.losses, self.epochs_trained, self.tree = [], 0, None
            for name in self.MATRICES:
                vars(self).pop(name, None)
        outputs.fit_outputs(self, settings, create=True)
        self._run = self._sampling = None

    @loop.between_runs
    def init_weights(self) -> None:
        """Forget all that was learned, and keep the vocabulary."""
        self._input = self.INPUT()  # Without what a dry or refused `build_vocab` has scanned.
        self.prepare_weights()

    def update_weights(self) -> None:
        """Give first vectors to the words that have none."""
        self.prepare_weights(update=True)

    @loop.between_runs
    def reset_from(self, other_model: Any) -> None:
        """Take a copy of another model's vocabulary, with fresh vectors.

        Args:
            other_model: One of ours or of gensim's.
        """
        other = other_model.wv
        if not len(other) or "count" not in other.expandos:
            raise EmptyVocabularyError("the other model has no vocabulary with counts")
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words, self.wv.expandos = other_model.corpus_total_words, {}
        vocabulary.set_words(self.wv, list(other.index_to_key), vocabulary.word_counts(other))
        if isinstance(other, KeyedVectors):
            self.wv.tokenizer, self.wv.phrases = other.tokenizer, list(other.phrases)
        self.init_weights()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Work out the model's size.

        Args:
            vocab_size: The number of words, by default that of the vocabulary.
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
        self._input.tables(self, self.settings)  # Which makes them writable.
        self.wv.vectors = np.require(self.wv.vectors, requirements="W")
        self.wv.add_vectors(words, values, replace=True)
        return len(words)

    def freeze(self, words: Iterable[Any]) -> None:
        """Keep some words' vectors as they are during training.

        Args:
            words: Words of the vocabulary.
        """
        require_vocabulary(self.wv)
        self._input.freeze(self, [self.wv.get_index(word) for word in key_list(words)])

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
            total_examples: The rate falls as if an epoch had so many sentences,
            total_words: or else so many tokens. By default it has those of the corpus.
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
            The words that were trained on, and those that were read, over all epochs.
        """
        require_vocabulary(self.wv)
        if not any(hasattr(self, name) for name in self.MATRICES):
            raise ValueError(
                "the model has vectors but no output weights: to train on from existing vectors, "
                "call build_vocab and then start_from"
            )
        given = {"epochs": epochs, "alpha": start_alpha, "min_alpha": end_alpha}
        settings = self._settings_with(**given, compute_loss=compute_loss)
        trainer = Trainer(self, settings, callbacks, checkpoint)
        with loop.training(self):
            known, coverage = self.wv.key_to_index if settings.max_vocab_size else None, 1.0
            corpus = self._input.read(self, corpus_iterable, corpus_file, known)
            if total_examples:
                coverage = len(corpus) / real_number("total_examples", total_examples, 0)
            elif total_words:
                coverage = corpus.total_words / real_number("total_words", total_words, 0)
            try:
                return trainer.start(corpus, coverage)
            except (NoPairError, EmptyVocabularyError) as error:
                if not self.epochs_trained:
                    raise
                # In a stream of batches, one that is empty or all unknown words is no fault.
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
        trainer = Trainer(self, self.settings, callbacks, checkpoint)
        self.client = self.client if client is None else client
        with loop.training(self):
            known = self.wv.key_to_index if self._run and self._run.known_only else None
            corpus = self._input.read(self, sentences, corpus_file, known)
            return trainer.resume(corpus, known is not None)

    # Predictions

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int | None = 10
    ) -> list[tuple[Any, float]] | None:
        """Find the likeliest centre words for a context.

        Args:
            context_words_list: The words around it. Unknown ones are skipped.
            topn: How many to give, or None for all.

        Returns:
            Words with their probabilities, or None if no word of the context is known.
        """
        require_vocabulary(self.wv)
        settings = self.settings
        name = settings.outputs[-1]
        if not hasattr(self, name) or settings.hidden_size != settings.vector_size:
            raise UnsupportedLossError(
                f"the model has no {name} that a mean of words predicts with"
            )
        words = [word for word in key_list(context_words_list) if word in self.wv]
        if not words:
            return None
        if topn is not None and topn < 1:
            return []
        outputs.fit_outputs(self, settings)
        hidden = self.wv[words].sum(axis=0) / (len(words) if settings.cbow_mean else 1)
        if self.tree and name == "syn1":
            chances = predictions.leaf_probabilities(hidden, self.syn1, self.tree)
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
        """Score sentences under hierarchical softmax, over whole windows (Taddy, 2015).

        Args:
            sentences: Lists of tokens. Unknown words are skipped.
            total_sentences: The most to score.
            chunksize: Has no effect.
            queue_factor: Has no effect.
            report_delay: Has no effect.

        Returns:
            Each sentence's log-likelihood.
        """
        require_vocabulary(self.wv)
        settings = self.settings
        outputs.fit_outputs(self, settings)
        if not (settings.hs and self.tree and isinstance(settings, Word2VecSettings)):
            raise UnsupportedLossError("score needs word vectors trained with hierarchical softmax")
        if total_sentences is not None:
            most = whole_number("total_sentences", total_sentences, 0)
            sentences = itertools.islice(sentences, most)
        corpus = as_corpus(sentences, None, settings.workers)
        rows = rows_in(self.wv, corpus.index_to_key)
        return predictions.sentence_scores(
            corpus, rows, self.wv.vectors, self.syn1, self.tree, settings
        )

    def init_sims(self, replace: bool = False) -> None:
        """As `wv.init_sims`.

        Args:
            replace: Scale each vector to length 1.
        """
        self.wv.init_sims(replace)

    # What `Model` asks of its subclasses

    def _start(self, settings: Mapping[str, Any]) -> None:
        super()._start(settings)
        self._input, self.tree, self.raw_vocab = self.INPUT(), None, None
        self.effective_min_count, self.hashfxn, self.null_word = vars(self)["min_count"], hash, 0

    def _word_rows(self, side: str) -> np.ndarray:
        if side == "input":
            return self.wv.vectors
        if not hasattr(self, "syn1neg"):
            raise UnsupportedLossError(
                "hierarchical softmax has no output vector per word, only one per node of its tree"
            )
        outputs.fit_outputs(self, self.settings)
        return self.syn1neg

    def _reorder_rows(self, order: np.ndarray) -> None:
        outputs.reorder_outputs(self, order)

    def _arrays(self) -> dict[str, np.ndarray]:
        tree = {"tree.leaves": self.tree.leaves, "tree.nodes": self.tree.nodes} if self.tree else {}
        return super()._arrays() | tree

    def _restore(self, container: Any) -> None:
        super()._restore(container)
        with container.checked():
            outputs.restore_tree(self, container.arrays)

    def _restore_gensim(self, saved: Any) -> None:
        if saved.wv is not None:
            self.wv = KeyedVectors.from_contents(saved.wv)
        vars(self).update(saved.arrays)
        if "syn1" in saved.arrays:
            self.tree = outputs.tree_from_paths(saved.codes, saved.points)
            self.syn1 = outputs.root_first(self.syn1)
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
            outputs.restore_tree(self, {})
