"""`GloVe` (Pennington, Socher and Manning, 2014)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastvec._support.machine import require_memory, worker_count
from fastvec.corpus import as_corpus
from fastvec.corpus.sources import Sources
from fastvec.corpus.spellings import keys_at
from fastvec.corpus.vocabulary import frequent_words, rows_of
from fastvec.counts.cooccurrence import DISTANCE_UNIT, count_pairs
from fastvec.models import matrices
from fastvec.models.arguments import takes_settings
from fastvec.models.base import Model, Observers
from fastvec.models.vocabulary import rows_in
from fastvec.settings import GloVeSettings
from fastvec.storage.atomic import PathName
from fastvec.training.examples import NoPairError
from fastvec.training.glove import BYTES_PER_CELL, Grid
from fastvec.training.schedule import Run, corpus_fingerprint, fingerprint
from fastvec.training.tables import Tables
from fastvec.vectors import KeyedVectors


class GloVe(Model):
    """Word vectors that fit the logarithms of co-occurrence counts.

    It follows Pennington, Socher and Manning (2014), "GloVe: Global Vectors for Word
    Representation". `wv` holds the sum of each word's two vectors.

    Attributes:
        inputs: Each word's first vector, with its bias as a last column.
        outputs: Each word's second vector, as a context, also with its bias.
    """

    KIND = "glove"
    SETTINGS = GloVeSettings
    MATRICES = "inputs", "outputs", "input_squares", "output_squares"

    settings: GloVeSettings
    inputs: np.ndarray
    outputs: np.ndarray

    @takes_settings(
        GloVeSettings,
        """sentences corpus_file vector_size window min_count x_max epochs alpha exponent seed
        workers""",
    )
    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        keys: Sequence[Any] | None = None,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
        progress: bool = False,
        **settings: Any,
    ) -> None:
        """Make a model and, given a corpus, train it.

        Args:
            sentences: Lists of tokens, a `Corpus`, or a square SciPy matrix of counts.
            corpus_file: In place of those, text with one sentence a line, in files or a folder.
            keys: The words of a matrix's rows, by default their numbers.
            callbacks: As for `Word2Vec`.
            checkpoint: A path, where the model is saved after each epoch.
            progress: Show a bar on a terminal or in a notebook.
        """
        self._start(vars(GloVeSettings(**settings)))
        self.progress = progress
        if sentences is not None or corpus_file is not None:
            self.train(
                sentences, corpus_file, keys=keys, callbacks=callbacks, checkpoint=checkpoint
            )
        elif keys is not None or callbacks or checkpoint is not None:
            raise ValueError("without a corpus, pass keys, callbacks and checkpoint to train")

    def train(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        epochs: int | None = None,
        *,
        keys: Sequence[Any] | None = None,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
    ) -> None:
        """Train for more epochs. The first call chooses the vocabulary.

        Args:
            sentences: A corpus or a matrix, as the constructor takes it.
            corpus_file: In place of that, text with one sentence a line.
            epochs: In place of the model's.
            keys: The words of a matrix's rows.
            callbacks: As for `Word2Vec`.
            checkpoint: A path, where the model is saved after each epoch.
        """
        settings = self._settings_with(epochs=epochs)
        observers = self._observers(callbacks, checkpoint)
        rate, seed = settings.alpha, self._drawn_seed()
        with self._exclusively():
            counts, unit, data = self._count(sentences, corpus_file, keys, seed)
            run = Run(settings.epochs, rate, rate, seed, data, 1.0, self.epochs_trained)
            self._train(counts, unit, run, observers)

    def resume(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
    ) -> None:
        """Finish the run during which this model was saved. A half-done epoch starts again.

        Args:
            sentences: The corpus or matrix that the run began with. Any other is refused.
            corpus_file: In place of that, its text.
            callbacks: As for `Word2Vec`.
            checkpoint: A path, where the model is saved after each epoch.
        """
        observers = self._observers(callbacks, checkpoint)
        with self._exclusively():
            counts, unit, data = self._count(sentences, corpus_file, None, self._drawn_seed())
            # A run on a matrix, or from format version 1, has only the matrix's fingerprint.
            if run := self._unfinished_run(data[: len(self._run.data)] if self._run else data):
                self._train(counts, unit, run, observers)

    def _word_rows(self, side: str) -> np.ndarray:
        return (self.inputs if side == "input" else self.outputs)[:, :-1]

    def _sums(self) -> np.ndarray:
        return self._word_rows("input") + self._word_rows("output")

    def _reorder_rows(self, order: np.ndarray) -> None:
        is_added = order >= len(self.inputs)
        for name in self.MATRICES:
            setattr(self, name, matrices.reordered(getattr(self, name), order))
            # AdaGrad divides by the sums of squares, so those of a new word start at 1.
            getattr(self, name)[is_added] = name.endswith("squares")

    def _count(
        self, sentences: Any, corpus_file: Sources | None, keys: Sequence[Any] | None, seed: int
    ) -> tuple[sparse.csr_array, float, str]:
        """The co-occurrence matrix, the count that 1 in it stands for, and their fingerprint."""
        if sparse.issparse(sentences) and corpus_file is None:
            counts = self._take_matrix(sentences, keys, seed)
            return counts, 1.0, _fingerprint(counts)
        if keys is not None:
            raise ValueError("keys names the rows of a SciPy matrix: a corpus has its own words")
        if isinstance(sentences, np.ndarray) and sentences.shape == (len(sentences),) * 2:
            raise TypeError(
                "a square array is ambiguous: pass counts as scipy.sparse.csr_array(array), "
                "or walks as Corpus.from_sentences(array)"
            )
        settings = self.settings
        corpus = as_corpus(sentences, corpus_file, settings.workers)
        if not len(self.wv):
            words = frequent_words(corpus.lazy_keys, corpus.counts, settings.min_count)
            rows = rows_of(words, len(corpus.counts))
        else:
            rows = rows_in(self.wv, corpus.index_to_key)
        size = len(self.wv) or len(words)
        counts = count_pairs(
            corpus, rows, size, settings.window, "distance", "both", settings.workers, self.progress
        )
        _check_cells(counts)  # A corpus that is refused must not fix the vocabulary.
        if not len(self.wv):
            self._add_words(keys_at(corpus.lazy_keys, words), corpus.counts[words], seed)
            self.wv.tokenizer, self.wv.phrases = corpus.tokenizer, list(corpus.phrases)
            self.corpus_count, self.corpus_total_words = len(corpus), corpus.total_words
        data = _fingerprint(counts) + corpus_fingerprint(corpus, rows, False)
        return counts, 1 / DISTANCE_UNIT, data

    def _take_matrix(self, matrix: Any, keys: Sequence[Any] | None, seed: int) -> sparse.csr_array:
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"a co-occurrence matrix must be square, not {matrix.shape}")
        counts = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        counts.check_format()
        if not (np.isfinite(counts.data) & (counts.data >= 0)).all():
            raise ValueError("counts must be finite and not negative")
        counts.sum_duplicates()
        counts.eliminate_zeros()
        _check_cells(counts)
        size = counts.shape[0]
        if isinstance(keys, Mapping) and set(keys) != set(range(len(keys))):
            raise TypeError("keys must give each row's word: a list, or id_to_word")
        if keys is None:
            keys = self.wv.index_to_key or range(size)
        named = [keys[row] for row in range(len(keys))]
        if len(named) != size:
            raise ValueError(f"the matrix has {size} rows, for {len(named)} keys")
        if not len(self.wv):
            self._add_words(named, None, seed)
        elif named != self.wv.index_to_key:
            raise ValueError("keys are not the words that the model already has")
        return counts

    def _add_words(self, keys: list[Any], counts: np.ndarray | None, seed: int) -> None:
        rows, size, workers = len(keys), self.vector_size + 1, worker_count(self.settings.workers)
        require_memory(20 * rows * size, "the model", "lower vector_size, or raise min_count")
        for number, side in enumerate(["input", "output"]):
            values, squares = (matrices.extended(None, rows, size) for _ in range(2))
            # The first values are small, since rare words keep some of them as noise.
            matrices.randomize(values, 0, 2 * seed + number, workers, 1 / (4 * self.vector_size))
            # A bias must reach the logarithm of a count, so a small sum of squares gives it
            # large first steps.
            squares[:], squares[:, -1] = 1, max(self.settings.alpha, 1e-3) ** 2
            vars(self).update({f"{side}s": values, f"{side}_squares": squares})
        self.wv = KeyedVectors.from_arrays(keys, self._sums(), counts)

    def _tables(self) -> Tables:
        shape = len(self.wv), self.vector_size + 1
        return {name: matrices.table_of(self, name, shape) for name in self.MATRICES}

    def _train(self, counts: sparse.csr_array, unit: float, run: Run, observers: Observers) -> None:
        settings, keys = self.settings, self.wv.index_to_key
        threads = worker_count(settings.workers)
        grid = Grid(counts, unit, settings.x_max, settings.exponent, run.seed, threads)

        def prepare(run: Run) -> tuple[Grid, Tables]:
            nonlocal keys
            tables = self._tables()
            if keys is not self.wv.index_to_key:  # A callback sorted them.
                grid.renumber(rows_in(self.wv, keys))
                keys = self.wv.index_to_key
            return grid, tables

        self._tables()  # This checks the shapes before `wv` is derived from the matrices.
        with self.wv.derived_from(self._sums):
            self._train_epochs(run, observers, prepare, grid.cells, "cells", with_loss=True)


def _check_cells(counts: sparse.csr_array) -> None:
    if not counts.nnz:
        raise NoPairError
    remedy = "lower window, or raise min_count"
    require_memory(2 * BYTES_PER_CELL * counts.nnz, "the matrix", remedy)


def _fingerprint(counts: sparse.csr_array) -> str:
    return fingerprint(counts.indptr.astype(np.int64), counts.data[:: 1 + counts.nnz // 100_000])
