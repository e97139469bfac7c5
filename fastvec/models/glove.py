"""`GloVe` (Pennington, Socher and Manning, 2014)."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastvec.checks import real_number, whole_number
from fastvec.corpus import as_corpus
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import frequent_words, rows_of
from fastvec.counts.cooccurrence import DISTANCE_UNIT, count_pairs
from fastvec.kernels.layout import Layout, aligned_zeros
from fastvec.machine import require_memory, worker_count
from fastvec.models.base import Model, checked_callbacks
from fastvec.models.vocabulary import rows_in
from fastvec.models.weights import Weights, checked_matrix
from fastvec.storage.atomic import PathName
from fastvec.training.glove import BYTES_PER_CELL, Grid
from fastvec.training.reading import NoPairError
from fastvec.training.schedule import Run, fingerprint
from fastvec.vectors import KeyedVectors

# AdaGrad divides a step by the root of this, which leaves a value as it is.
_IMMOVABLE = 1e30


class GloVe(Model):
    """`wv` holds the sum of each word's two vectors. See docs/glove.md.

    `sentences` may also be a SciPy co-occurrence matrix, whose rows `keys` names.
    `inputs` and `outputs` hold the two vectors, each with its bias as a last column.
    """

    KIND = "glove"
    MATRICES = "inputs", "outputs", "input_squares", "output_squares"
    SETTINGS = (
        "vector_size",
        "window",
        "min_count",
        "x_max",
        "epochs",
        "alpha",
        "exponent",
        "seed",
        "workers",
    )

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        vector_size: int = 100,
        window: int = 10,
        min_count: int = 5,
        x_max: float = 10,
        epochs: int = 15,
        alpha: float = 0.05,
        exponent: float = 0.75,
        seed: int | None = 1,
        workers: int | None = None,
        *,
        keys: Sequence[Any] | None = None,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
        progress: bool = False,
    ) -> None:
        super().__init__(vector_size, seed, progress)
        self.window, self.min_count, self.x_max, self.epochs = window, min_count, x_max, epochs
        self.alpha, self.exponent, self.workers = alpha, exponent, workers
        self._check_settings()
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
        """Train for more epochs. The first call chooses the vocabulary."""
        self._check_settings()
        self._check_checkpoint(checkpoint)
        listed, rate = checked_callbacks(callbacks), float(self.alpha)
        epochs = whole_number("epochs", self.epochs if epochs is None else epochs, 1)
        run = Run(epochs, rate, rate, self._drawn_seed(), "", 1.0, self.epochs_trained)
        counts, unit = self._count(sentences, corpus_file, keys, run.seed)
        run = dataclasses.replace(run, data=_fingerprint(counts))
        self._train(counts, unit, run, listed, checkpoint)

    def resume(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        callbacks: Iterable[Any] = (),
        checkpoint: PathName | None = None,
    ) -> None:
        """Finish the run during which this model was saved, on the same corpus or matrix."""
        self._check_settings()
        self._check_checkpoint(checkpoint)
        counts, unit = self._count(sentences, corpus_file, None, self._drawn_seed())
        if run := self._unfinished_run(_fingerprint(counts)):
            self._train(counts, unit, run, checked_callbacks(callbacks), checkpoint)

    def _input_vectors(self) -> np.ndarray:
        return self.inputs[:, :-1]

    def _output_vectors(self) -> np.ndarray:
        return self.outputs[:, :-1]

    def _check_settings(self) -> None:
        whole_number("vector_size", self.vector_size, 1)
        whole_number("window", self.window, 1)
        real_number("min_count", self.min_count, 0)
        real_number("x_max", self.x_max, above=0)
        real_number("exponent", self.exponent, 0)
        real_number("alpha", self.alpha, 0)
        whole_number("epochs", self.epochs, 1)
        worker_count(self.workers)

    def _count(
        self, sentences: Any, corpus_file: Sources | None, keys: Sequence[Any] | None, seed: int
    ) -> tuple[sparse.csr_array, float]:
        """The co-occurrence matrix, and the count that 1 in it stands for."""
        if sparse.issparse(sentences) and corpus_file is None:
            return self._take_matrix(sentences, keys, seed), 1.0
        if keys is not None:
            raise ValueError("keys names the rows of a SciPy matrix: a corpus has its own words")
        if isinstance(sentences, np.ndarray) and sentences.shape == (len(sentences),) * 2:
            raise TypeError(
                "a square array is ambiguous: pass counts as scipy.sparse.csr_array(array), "
                "or walks as Corpus.from_sentences(array)"
            )
        corpus = as_corpus(sentences, corpus_file, self.workers)
        if not len(self.wv):
            words = frequent_words(corpus.index_to_key, corpus.counts, self.min_count)
            rows = rows_of(words, len(corpus.counts))
        else:
            rows = rows_in(self.wv, corpus.index_to_key)
        size = len(self.wv) or len(words)
        counts = count_pairs(
            corpus, rows, size, self.window, "distance", "both", self.workers, self.progress
        )
        _check_cells(counts)  # Before the first corpus fixes the vocabulary.
        if not len(self.wv):
            chosen = [corpus.index_to_key[word] for word in words.tolist()]
            self._start(chosen, corpus.counts[words], seed)
            self.corpus_count, self.corpus_total_words = len(corpus), corpus.total_words
        return counts, 1 / DISTANCE_UNIT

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
            self._start(named, None, seed)
        elif named != self.wv.index_to_key:
            raise ValueError("keys are not the words that the model already has")
        return counts

    def _start(self, keys: list[Any], counts: np.ndarray | None, seed: int) -> None:
        shape = len(keys), self.vector_size + 1
        require_memory(
            40 * shape[0] * shape[1], "the model", "lower vector_size, or raise min_count"
        )
        draws = np.random.default_rng(seed).random((2, *shape), np.float32)
        # A small start, since rare words keep some of it as noise.
        self.inputs, self.outputs = (draws - 0.5) / (4 * self.vector_size)
        self.input_squares, self.output_squares = np.ones((2, *shape), np.float32)
        # Biases have far to go, to the logarithms of counts, so their first steps are whole.
        self.input_squares[:, -1] = self.output_squares[:, -1] = max(self.alpha, 1e-3) ** 2
        self.wv = KeyedVectors.from_arrays(
            keys, self._input_vectors() + self._output_vectors(), counts
        )

    def _train(
        self,
        counts: sparse.csr_array,
        unit: float,
        run: Run,
        callbacks: list[Any],
        checkpoint: PathName | None,
    ) -> None:
        grid = Grid(counts, unit, self.x_max, self.exponent, run.seed, worker_count(self.workers))
        weights = _GloVeWeights(self, grid.places)
        self._train_epochs(
            run,
            weights,
            lambda run, report: grid.epoch(
                weights.layout, weights.matrices["input"], weights.matrices["output"], run, report
            ),
            (grid.cells, "cells"),
            True,
            callbacks,
            checkpoint,
        )


def _check_cells(counts: sparse.csr_array) -> None:
    if not counts.nnz:
        raise NoPairError
    remedy = "lower window, or raise min_count"
    require_memory(2 * BYTES_PER_CELL * counts.nnz, "the matrix", remedy)


def _fingerprint(counts: sparse.csr_array) -> str:
    return fingerprint(counts.indptr.astype(np.int64), counts.data[:: 1 + counts.nnz // 100_000])


class _GloVeWeights(Weights):
    """The biases join the dot product: (vector, bias, 1) meets (vector, 1, bias)."""

    def __init__(self, model: GloVe, places: np.ndarray) -> None:
        super().__init__()
        self._places = places
        self._model, self._shape = model, (len(model.wv), model.vector_size + 1)
        self.layout = Layout.of(model.vector_size + 2)

    def _parts(self) -> Iterable[tuple[str, np.ndarray, np.ndarray, int]]:
        size, stride = self._shape[1] - 1, self.layout.stride
        for side, bias in ("input", size), ("output", size + 1):
            if side not in self.matrices:
                self.matrices[side] = aligned_zeros(self._shape[0], 2 * stride)
            rows = self.matrices[side]
            yield side, rows[:, :stride], rows[:, stride:], bias

    def _checked_parts(self) -> list[np.ndarray]:
        return [values for _, values, _, _ in self._parts()]

    def load(self) -> None:
        size, places = self._shape[1] - 1, self._places
        for side, values, squares, bias in self._parts():
            values[:, size : size + 2], squares[:] = 1, _IMMOVABLE
            for name, rows in (f"{side}s", values), (f"{side}_squares", squares):
                given = checked_matrix(name, getattr(self._model, name), self._shape)
                rows[places, :size], rows[places, bias] = given[:, :size], given[:, size]

    def store(self) -> None:
        model, size, places = self._model, self._shape[1] - 1, self._places
        for side, values, squares, bias in self._parts():
            for name, rows in (f"{side}s", values), (f"{side}_squares", squares):
                setattr(model, name, np.column_stack([rows[places, :size], rows[places, bias]]))
        model.wv.vectors = model.inputs[:, :-1] + model.outputs[:, :-1]
