"""What models that learn in epochs share: the loop, callbacks, saving and resuming."""

import dataclasses
import secrets
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from fastvec.checks import one_of, whole_number
from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.models.weights import Weights
from fastvec.progress import progress_bar
from fastvec.storage.atomic import PathName
from fastvec.storage.container import load_container, save_container
from fastvec.storage.streams import Source, check_target, plain_file
from fastvec.training.schedule import Run, Tally
from fastvec.training.threads import Report
from fastvec.vectors import KeyedVectors

HOOKS = "on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end"
VECTOR_KINDS = "input", "output", "sum", "concat"


def checked_callbacks(callbacks: Iterable[Any] | None) -> list[Any]:
    listed = list(callbacks or ())
    for callback in listed:
        if not any(hasattr(callback, hook) for hook in HOOKS):
            raise TypeError(f"the callback {callback!r} has none of {', '.join(HOOKS)}")
    return listed


class Model:
    KIND: ClassVar[str]
    SETTINGS: ClassVar[tuple[str, ...]]
    """Attributes that are arguments of the constructor."""
    COUNTERS: ClassVar[tuple[str, ...]] = (
        "corpus_count",
        "corpus_total_words",
        "epochs_trained",
        "losses",
        "running_training_loss",
        "total_train_time",
        "train_count",
    )
    MATRICES: ClassVar[tuple[str, ...]]
    """Attributes, beside `wv`, that have a row for each word."""

    def __init__(self, vector_size: int, seed: int | None, progress: bool) -> None:
        self.vector_size = whole_number("vector_size", vector_size, 1)
        self.seed, self.progress = seed, progress
        self.wv = KeyedVectors(self.vector_size)
        self.corpus_count = self.corpus_total_words = self.epochs_trained = self.train_count = 0
        self.running_training_loss = self.total_train_time = 0.0
        self.losses: list[float] = []
        self._run: Run | None = None

    @property
    def is_unfinished(self) -> bool:
        """Whether `resume` has epochs left to train."""
        return self._run is not None and self._run.done < self._run.epochs

    def get_latest_training_loss(self) -> float:
        """The loss summed over all epochs of the latest call of `train`."""
        return self.running_training_loss

    def word_vectors(self, kind: str = "input") -> KeyedVectors:
        """A copy of each word's "input" or "output" vector, their "sum", or their "concat"."""
        if not len(self.wv):
            raise EmptyVocabularyError("the model has no vectors yet: train it first")
        if one_of("kind", kind, VECTOR_KINDS) == "input":
            vectors = np.array(self._input_vectors())
        elif kind == "output":
            vectors = np.array(self._output_vectors())
        else:
            both = self._input_vectors(), self._output_vectors()
            vectors = np.add(*both) if kind == "sum" else np.hstack(both)
        return KeyedVectors.from_arrays(
            self.wv.index_to_key, vectors, self.wv.expandos.get("count")
        )

    def save(
        self,
        fname_or_handle: Source,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """Save atomically all that training needs. gensim's pickle options have no effect."""
        matrices = {name: getattr(self, name) for name in self.MATRICES if hasattr(self, name)}
        arrays = {name: matrix for name, matrix in matrices.items() if name not in (ignore or ())}
        metadata = {
            "settings": self._saved_settings(),
            "counters": {name: getattr(self, name) for name in self.COUNTERS},
            "run": self._run and dataclasses.asdict(self._run),
        }
        save_container(fname_or_handle, self.KIND, self.wv.to_arrays() | arrays, metadata)

    @classmethod
    def load(cls, fname: Source, mmap: str | None = None) -> Self:
        container = load_container(fname, (cls.KIND,), mmap)
        wv, model = KeyedVectors.from_container(container), cls.__new__(cls)
        with container.checked():
            saved = container.metadata
            # A subclass's constructor may take other arguments, so that of our own class runs.
            own = next(base for base in cls.__mro__ if "KIND" in vars(base))
            own.__init__(model)  # type: ignore[misc]
            for name in cls.SETTINGS:
                setattr(model, name, saved["settings"][name])
            for name in cls.COUNTERS:
                setattr(model, name, saved["counters"][name])
            model._run = saved["run"] and Run(**saved["run"])
        for name in cls.MATRICES:
            if name in container.arrays:
                setattr(model, name, container.arrays[name])
        model.wv = wv
        return model

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}>"

    def _input_vectors(self) -> np.ndarray:
        raise NotImplementedError

    def _output_vectors(self) -> np.ndarray:
        raise NotImplementedError

    def _saved_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.SETTINGS}

    def _drawn_seed(self) -> int:
        return secrets.randbits(63) if self.seed is None else whole_number("seed", self.seed, 0)

    def _check_checkpoint(self, path: PathName | None) -> None:
        """A checkpoint takes the place of an earlier model, and never of a corpus or vectors."""
        if path is None:
            return
        check_target(path)
        local = Path(path).expanduser()
        if local.is_file() and local.stat().st_size:
            try:
                load_container(path, (self.KIND,), "r" if plain_file(path) else None)
            except ValueError as error:
                raise ValueError(
                    f"the checkpoint would overwrite {path}, which is no {self.KIND} model"
                ) from error

    def _unfinished_run(self, data: str) -> Run | None:
        """The run to resume, or None if the last one finished."""
        if self._run is None:
            raise ValueError(
                "there is no run to resume: this model was not saved between two epochs"
            )
        if self._run.data != data:
            raise ValueError("cannot resume: this is not the data that the run began with")
        return self._run if self.is_unfinished else None

    def _train_epochs(
        self,
        run: Run,
        weights: Weights,
        train_epoch: Callable[[Run, Report], Tally],
        work: tuple[int, str],
        with_loss: bool,
        callbacks: list[Any],
        checkpoint: PathName | None,
    ) -> Tally:
        """`work` is the size of an epoch and its unit, for the progress bar."""

        def notify(hook: str) -> None:
            for callback in callbacks:
                if hasattr(callback, hook):
                    getattr(callback, hook)(self)

        self._run, total, began = run, Tally(), time.perf_counter()
        if not run.done:
            self.running_training_loss = 0.0
        notify("on_train_begin")
        left, is_watched = work[0] * (run.epochs - run.done), bool(callbacks or checkpoint)
        with weights, progress_bar(left, "training", work[1], self.progress) as bar:
            while run.done < run.epochs:
                notify("on_epoch_begin")
                weights.before_epoch()
                self._run = None  # A half-trained epoch cannot be resumed.
                tally = train_epoch(run, bar.update)
                weights.after_epoch(run.start_alpha, is_watched or run.done + 1 == run.epochs)
                self._run = run = dataclasses.replace(run, done=run.done + 1)
                self.epochs_trained += 1
                total = total.plus(tally)
                if with_loss:
                    self.running_training_loss += tally.loss
                    self.losses.append(tally.loss / max(tally.predictions, 1))
                notify("on_epoch_end")
                if checkpoint is not None:
                    self.save(checkpoint)
        self.train_count += 1
        self.total_train_time += time.perf_counter() - began
        notify("on_train_end")
        return total
