"""One run of word2vec, fastText or Doc2Vec: from a model and a corpus to a back end's epochs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.models import epochs, outputs
from fastvec.models.vocabulary import rows_in, word_counts
from fastvec.settings import SgdSettings
from fastvec.storage.atomic import PathName
from fastvec.training import backends
from fastvec.training.plan import Plan
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Report, Run, Tally
from fastvec.training.tables import Tables


class Trainer:
    """Make and use one inside `epochs.training(model)`."""

    def __init__(
        self,
        model: Any,
        settings: SgdSettings,
        callbacks: Iterable[Any],
        checkpoint: PathName | None,
    ) -> None:
        """Callbacks and a checkpoint that were given to a constructor with no corpus serve too."""
        self._model, self._settings = model, settings
        self._callbacks = epochs.checked_callbacks(callbacks) or list(model._callbacks)
        self._checkpoint = checkpoint or model._checkpoint
        epochs.check_checkpoint(self._checkpoint, model.KIND)

    def start(
        self, corpus: Any, coverage: float = 1.0, rows: np.ndarray | None = None
    ) -> tuple[int, int]:
        """`coverage` is the share of an epoch's fall in the rate that the corpus brings."""
        model, settings = self._model, self._settings
        rows, known_only = self._rows_of(corpus, rows), bool(settings.max_vocab_size)
        run = Run(
            settings.epochs,
            settings.alpha,
            settings.min_alpha,
            model._drawn_seed(),
            model._input.fingerprint(model, corpus, rows, known_only),
            coverage,
            model.epochs_trained,
            batch=settings.batch_words / max(corpus.total_words, 1),
            known_only=known_only,
        )
        return self._train(corpus, rows, run)

    def resume(self, corpus: Any, known_only: bool) -> tuple[int, int]:
        model, rows = self._model, self._rows_of(corpus)
        run = epochs.unfinished_run(
            model, model._input.fingerprint(model, corpus, rows, known_only)
        )
        return self._train(corpus, rows, run) if run else (0, 0)

    def _train(self, corpus: Any, rows: np.ndarray, run: Run) -> tuple[int, int]:
        model, with_loss = self._model, self._settings.compute_loss
        self._corpus = corpus
        self._plan(rows, run)
        vars(model).update(epochs=run.epochs, alpha=run.start_alpha, min_alpha=run.end_alpha)
        model.compute_loss = with_loss
        job = epochs.Job(self._tables, self._epoch, corpus.total_words, "words", with_loss)
        with model._input.while_training(model):
            tally = epochs.train_epochs(model, run, job, self._callbacks, self._checkpoint)
        return tally.words, corpus.total_words * (run.epochs - run.done)

    def _rows_of(self, corpus: Any, known: np.ndarray | None = None) -> np.ndarray:
        """The row of each of the corpus's words, or -1, unless those are `known`."""
        if len(corpus.index_to_key) != len(corpus.counts):
            raise ValueError("the corpus's index_to_key no longer has a key for each of its ids")
        return rows_in(self._model.wv, corpus.index_to_key) if known is None else known

    def _tables(self) -> Tables:
        model, settings = self._model, self._settings
        return model._input.tables(model, settings) | outputs.tables(model, settings)

    def _plan(self, rows: np.ndarray, run: Run) -> None:
        model, settings, corpus = self._model, self._settings, self._corpus
        tokens = corpus.total_words
        if not tokens:
            raise EmptyVocabularyError("the corpus has no words: is it a generator, already read?")
        size = sum(table.matrix.nbytes for table in self._tables().values())
        sampling = sampling_of(model, settings, tokens)
        objectives = outputs.objectives_of(settings, sampling, model.tree)
        inputs = model._input.inputs(model, settings, corpus, sampling)
        plan = Plan(
            settings,
            sampling,
            inputs,
            objectives,
            tokens / len(corpus),
            max(run.start_alpha, run.end_alpha),
        )
        self._back_end = backends.choose(plan, corpus, rows, run, size)
        self._keys = [(keys, len(keys)) for keys in model._input.key_lists(model)]

    def _epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        now = zip(self._model._input.key_lists(self._model), self._keys, strict=True)
        if any(keys is not planned or len(keys) != count for keys, (planned, count) in now):
            # A callback sorted the keys, or added some.
            self._plan(self._rows_of(self._corpus), run)
        return self._back_end.epoch(tables, run, report)


def sampling_of(model: Any, settings: SgdSettings, tokens: int) -> Sampling:
    """A run of so few `tokens` that the vocabulary would dominate takes the last one's tables."""
    wv, kept = model.wv, model._sampling
    counts, sizes = wv.expandos.get("count"), (len(wv), settings.sample, settings.ns_exponent)
    if kept is None or kept[0] is not counts or kept[1] != sizes or tokens >= len(wv):
        sampling = Sampling(word_counts(wv), settings.sample, settings.ns_exponent)
        kept = model._sampling = counts, sizes, sampling
    return kept[2]
