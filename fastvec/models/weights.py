"""A model's arrays, as its user sees them and as the kernels take them."""

from typing import Any

import numpy as np

from fastvec.kernels.layout import Layout

# Sound vectors stay below about 10. A run that passes this is on its way to infinity.
_GROWTH_LIMIT = 1e4


class DivergenceError(FloatingPointError, ValueError):
    """Training blew up."""


def checked_matrix(name: str, matrix: Any, shape: tuple[int, ...]) -> np.ndarray:
    matrix = np.asarray(matrix)
    if matrix.shape != shape or matrix.dtype.kind not in "fiu":
        raise ValueError(
            f"{name} must be numbers of shape {shape}, for the vocabulary and vector_size, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    return matrix


def with_added_words(name: str, matrix: Any, words: int) -> Any:
    """An output matrix, with rows of zeros for the keys that were added to `wv` since."""
    if np.ndim(matrix) != 2 or len(matrix) >= words:
        return matrix
    if name == "syn1":
        raise ValueError("the tree lacks the keys added to wv: call build_vocab with update=True")
    return np.pad(matrix, ((0, words - len(matrix)), (0, 0)))


class Weights:
    """Working copies, read from the model before an epoch and written back when anyone may look."""

    def __init__(self) -> None:
        self.matrices: dict[str, np.ndarray] = {}
        self._is_loaded = False
        self._limit: float | None = None

    def load(self) -> None:
        raise NotImplementedError

    def store(self) -> None:
        raise NotImplementedError

    def _largest(self) -> float:
        return float(np.max([(each.max(), -each.min()) for each in self._checked_parts()]))

    def _checked_parts(self) -> list[np.ndarray]:
        return list(self.matrices.values())

    def _discard(self) -> None:
        """Leave nothing of a diverged epoch in the model."""

    def _is_sound(self) -> bool:
        return self._limit is not None and self._largest() <= self._limit

    def before_epoch(self) -> None:
        if not self._is_loaded:
            self.load()
            if not np.isfinite(largest := self._largest()):
                raise ValueError("the model's vectors hold NaN or infinity, so they cannot train")
            self._limit, self._is_loaded = self._limit or _GROWTH_LIMIT * max(1, largest), True

    def after_epoch(self, rate: float, is_watched: bool) -> None:
        if not self._is_sound():
            raise DivergenceError(f"training diverged: start again with an alpha below {rate:g}")
        if is_watched:
            self.store()
            self._is_loaded = False

    def __enter__(self) -> None:
        """However the run ends, the model then holds all that was learned, unless it diverged."""

    def __exit__(self, *_: object) -> None:
        if self._is_loaded and self._is_sound():
            self.store()
        elif self._is_loaded:
            self._discard()


class Word2VecWeights(Weights):
    """`wv.vectors` stays a plain array. The output matrices become views of their padded copies."""

    def __init__(self, model: Any, layout: Layout, outputs: list[str]) -> None:
        super().__init__()
        self._model, self._layout, self._outputs = model, layout, outputs
        self._shape = len(model.wv), model.vector_size
        self._views: dict[str, np.ndarray] = {}
        self.locks = np.ones(1, np.float32)

    def load(self) -> None:
        model, (words, width) = self._model, self._shape
        vectors = checked_matrix("wv.vectors", model.wv.vectors, self._shape)
        self.locks = np.array(model.wv.vectors_lockf, np.float32, ndmin=1)
        if self.locks.shape not in ((1,), (words,)) or not np.isfinite(self.locks).all():
            raise ValueError(f"wv.vectors_lockf must be one finite number, or {words}, one a word")
        if "vectors" not in self.matrices:
            self.matrices["vectors"] = self._layout.zeros(words)
        self.matrices["vectors"][:, :width] = vectors
        for name in self._outputs:
            given = getattr(model, name, None)
            if given is None or given is not self._views.get(name):
                padded = self._layout.zeros(words)
                if given is not None:
                    given = with_added_words(name, given, words)
                    padded[:, :width] = checked_matrix(name, given, self._shape)
                self.matrices[name], self._views[name] = padded, padded[:, :width]
                setattr(model, name, self._views[name])

    def _discard(self) -> None:
        for view in self._views.values():
            view[:] = 0

    def store(self) -> None:
        wv, trained = self._model.wv, self.matrices["vectors"][:, : self._shape[1]]
        # In place where that is safe, as in gensim, since programs keep references to the array.
        is_plain = type(wv.vectors) is np.ndarray and wv.vectors.dtype == np.float32
        if is_plain and wv.vectors.flags.writeable:
            wv.vectors[:] = trained
        else:
            wv.vectors = trained.copy()
