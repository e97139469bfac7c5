"""What models that learn in epochs hold: settings, vectors, their own matrices, and a history."""

import secrets
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from fastvec._support.checks import one_of, whole_number
from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.models import saving
from fastvec.settings import Settings
from fastvec.storage.streams import Source
from fastvec.training.schedule import Run
from fastvec.vectors import KeyedVectors
from fastvec.vectors.table import copy_origin

VECTOR_KINDS = "input", "output", "sum", "concat"


class _RowKeeper:
    """Tells a model when its keys are sorted. It goes when the model takes other vectors."""

    def __init__(self, model: "Model") -> None:
        self._model = weakref.ref(model)

    def reorder_rows(self, order: np.ndarray) -> None:
        if (model := self._model()) is not None:
            model._reorder_rows(order)


class Model:
    """Each setting is an attribute, which may be changed between runs.

    Attributes:
        losses: Each epoch's mean loss, where that is computed.
        epochs_trained: Since the vocabulary was built.
        corpus_count: The sentences of the corpus that gave the vocabulary.
        corpus_total_words: Its tokens.
    """

    KIND: ClassVar[str]
    OTHER_KINDS: ClassVar[dict[str, str]] = {}
    """The kinds of its subclasses, with their names. `load` opens their files too."""
    SETTINGS: ClassVar[type[Settings]]
    MATRICES: ClassVar[tuple[str, ...]]
    COUNTERS: ClassVar[tuple[str, ...]] = (
        *("corpus_count", "corpus_total_words", "epochs_trained", "losses"),
        *("running_training_loss", "total_train_time", "train_count"),
    )
    # What a copy leaves behind, with the value that it gets.
    _TRANSIENT: ClassVar[dict[str, Any]] = {}

    vector_size: int
    seed: int | None

    def _start(self, settings: Mapping[str, Any]) -> None:
        """Give every attribute its first value. A subclass's constructor may be of no use here."""
        vars(self).update(self.SETTINGS.with_defaults(settings), **self._TRANSIENT)
        self.wv = KeyedVectors(whole_number("vector_size", self.vector_size, 1))
        self.progress = False
        self.corpus_count = self.corpus_total_words = self.epochs_trained = self.train_count = 0
        self.running_training_loss = self.total_train_time = 0.0
        self.losses: list[float] = []
        self._run: Run | None = None

    @property
    def settings(self) -> Any:
        """The settings as they are now, checked and frozen."""
        return self.SETTINGS.of(vars(self))

    @property
    def wv(self) -> Any:
        """The words and their vectors, as `KeyedVectors`."""
        return vars(self)["wv"]

    @wv.setter
    def wv(self, vectors: Any) -> None:
        vars(self)["wv"], self._keeper = vectors, _RowKeeper(self)
        if hasattr(vectors, "add_follower"):
            vectors.add_follower(self._keeper)

    @property
    def is_unfinished(self) -> bool:
        """Whether `resume` has epochs left to train."""
        return self._run is not None and self._run.done < self._run.epochs

    def get_latest_training_loss(self) -> float:
        """The loss summed over all epochs of the latest call of `train`."""
        return self.running_training_loss

    def word_vectors(self, kind: str = "input") -> KeyedVectors:
        """Copy one or both of each word's two vectors.

        Args:
            kind: "input", "output", their "sum", or their "concat".

        Returns:
            The words with those vectors.
        """
        if not len(self.wv):
            raise EmptyVocabularyError("the model has no vectors yet: train it first")
        is_one = one_of("kind", kind, VECTOR_KINDS) in ("input", "output")
        parts = [self._word_rows(side) for side in ([kind] if is_one else ["input", "output"])]
        vectors = np.add(*parts) if kind == "sum" else np.hstack(parts)
        wv = KeyedVectors.from_arrays(self.wv.index_to_key, vectors, self.wv.expandos.get("count"))
        copy_origin(self.wv, wv)
        return wv

    def save(
        self,
        fname_or_handle: Source,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """Save atomically all that training needs. During a run, that is all it has learned.

        Args:
            fname_or_handle: A path, or a file that is open for bytes.
            separately: Has no effect: all is in one file.
            sep_limit: Has no effect.
            ignore: Names of output matrices, or of your own attributes, to leave out.
            pickle_protocol: Has no effect.
        """
        saving.save(self, fname_or_handle, ignore or ())

    @classmethod
    def load(cls, fname: Source, mmap: str | None = None) -> Self:
        """Open a model that fastvec, gensim 4 or gensim 3.8 saved. No code in the file runs.

        Args:
            fname: A path, or a file that is open for bytes.
            mmap: "r" maps the matrices read-only, and "c" copies their pages as they change.

        Returns:
            The model, ready to query or to train on.
        """
        return saving.load(cls, fname, mmap)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}>"

    def __getstate__(self) -> dict[str, Any]:
        dropped = "_keeper", "_trainer", *self._TRANSIENT
        return {name: value for name, value in vars(self).copy().items() if name not in dropped}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(state)
        # Format version 1's pickles have the setting under the second name.
        vars(self).update(state, workers=state.get("workers", state.get("_workers")))
        self.wv = state["wv"]

    def _word_rows(self, side: str) -> np.ndarray:
        """Each word's "input" or "output" vector."""
        raise NotImplementedError

    def _reorder_rows(self, order: np.ndarray) -> None:
        """New row i of every matrix that has a row for each word is the old row `order[i]`."""
        raise NotImplementedError

    def _arrays(self) -> dict[str, np.ndarray]:
        matrices = {name: getattr(self, name) for name in self.MATRICES if hasattr(self, name)}
        return self.wv.to_arrays() | matrices

    @classmethod
    def _state_names(cls) -> set[str]:
        """The attributes that are fastvec's, and so not a program's own."""
        blank = cls.__new__(cls)
        blank._start({})
        return {*vars(blank), *cls.MATRICES, *cls.COUNTERS, "_trainer"}

    def _restore(self, container: Any) -> None:
        """The reverse of `_arrays`."""
        self.wv = KeyedVectors.from_container(container)
        vars(self).update({n: container.arrays[n] for n in self.MATRICES if n in container.arrays})

    def _restore_gensim(self, saved: Any) -> None:
        raise NotImplementedError

    def _settings_with(self, **changes: Any) -> Any:
        """A change of None is none."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.SETTINGS.of(vars(self) | given)

    def _drawn_seed(self) -> int:
        return secrets.randbits(63) if self.seed is None else whole_number("seed", self.seed, 0)
