"""`Model`: the base of all that learns in epochs. It runs the epochs, saves and loads."""

import dataclasses
import functools
import logging
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np

from fastvec._support.checks import one_of, whole_number
from fastvec._support.progress import progress_bar
from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.formats import fasttext
from fastvec.gensim_compat.saved_files import GensimFile, read_saved
from fastvec.settings import Settings
from fastvec.storage.atomic import PathName
from fastvec.storage.attributes import pack_attributes, set_attributes, unpack_attributes
from fastvec.storage.bounded import open_file
from fastvec.storage.container import (
    Container,
    is_container,
    load_container,
    read_container,
    save_container,
)
from fastvec.storage.signatures import is_pickle, refuse_other_files
from fastvec.storage.streams import Source, check_target, plain_file
from fastvec.training.schedule import DivergenceError, Run, Tally
from fastvec.training.tables import Tables
from fastvec.vectors import KeyedVectors
from fastvec.vectors.table import copy_origin

if TYPE_CHECKING:
    from fastvec.training.backends import BackEnd

HOOKS = "on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end"
VECTOR_KINDS = "input", "output", "sum", "concat"
# In a file, this prefix tells a program's attributes of the model from those of its vectors.
_OWN_PREFIX = "model."
# A row that trains normally has a length below about 20.
_LONGEST_SOUND_ROW = 30

Guarded = TypeVar("Guarded", bound=Callable[..., Any])

logger = logging.getLogger("fastvec")


class NoModelError(ValueError, AttributeError):
    """A file holds no model that we can open. gensim raises AttributeError for one of vectors."""


class Observers(NamedTuple):
    """What follows a run: the user's callbacks, and the path that is saved after each epoch."""

    callbacks: list[Any]
    checkpoint: PathName | None

    def notify(self, hook: str, model: "Model") -> None:
        for callback in self.callbacks:
            if hasattr(callback, hook):
                getattr(callback, hook)(model)


class _RowKeeper:
    """Tells a model when `wv` sorts its keys. Assigning another `wv` drops this link."""

    def __init__(self, model: "Model") -> None:
        self._model = weakref.ref(model)

    def reorder_rows(self, order: np.ndarray) -> None:
        if (model := self._model()) is not None:
            model._reorder_rows(order)


class Model:
    """A model with settings, vectors, matrices of its own, and a history of training.

    Each setting is an attribute, which may be changed between runs.

    Attributes:
        losses: Each epoch's mean loss, where that is computed.
        epochs_trained: The number of epochs since the vocabulary was built.
        corpus_count: The number of sentences in the corpus that gave the vocabulary.
        corpus_total_words: The number of its tokens.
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
    # Copies and files leave out these attributes, which start again with these values.
    _TRANSIENT: ClassVar[dict[str, Any]] = {}

    vector_size: int
    seed: int | None

    def _start(self, settings: Mapping[str, Any]) -> None:
        """Give every attribute its first value. Loading calls this in place of the constructor."""
        vars(self).update(self.SETTINGS.with_defaults(settings), **self._TRANSIENT)
        self.wv = KeyedVectors(whole_number("vector_size", self.vector_size, 1))
        self.progress = False
        self.corpus_count = self.corpus_total_words = self.epochs_trained = self.train_count = 0
        self.running_training_loss = self.total_train_time = 0.0
        self.losses: list[float] = []
        self._run: Run | None = None
        # Whoever changes the number of rows holds this. So does a query while it picks its arrays.
        self._resizing = threading.RLock()

    @property
    def settings(self) -> Settings:
        """The settings as they are now, checked and frozen."""
        return self.SETTINGS.of(vars(self))

    @property
    def wv(self) -> KeyedVectors:
        """The words and their vectors, as `KeyedVectors`."""
        return vars(self)["wv"]

    @wv.setter
    def wv(self, vectors: KeyedVectors) -> None:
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
        with self._resizing:
            parts = [self._word_rows(side) for side in ([kind] if is_one else ["input", "output"])]
            keys, counts = self.wv.index_to_key, self.wv.expandos.get("count")
        vectors = np.add(*parts) if kind == "sum" else np.hstack(parts)
        wv = KeyedVectors.from_arrays(keys, vectors, counts)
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
        # The run is read before the arrays. A save from another thread may then make `resume`
        # repeat an epoch, but never skip one.
        metadata = {
            "run": self._run and dataclasses.asdict(self._run),
            "settings": {name: vars(self)[name] for name in self.SETTINGS.declarations()},
            "counters": {name: getattr(self, name) for name in self.COUNTERS},
        }
        ignored = set(ignore or ())
        left_out = ignored & set(self.MATRICES)
        with self._resizing:
            arrays = {name: array for name, array in self._arrays().items() if name not in left_out}
        own = pack_attributes(self, self._state_names() | ignored)
        arrays |= {_OWN_PREFIX + name: array for name, array in own.items()}
        save_container(fname_or_handle, self.KIND, arrays, metadata)

    @classmethod
    def load(cls, fname: Source, mmap: str | None = None) -> Self:
        """Open a model that fastvec, gensim 4 or gensim 3.8 saved. No code in the file runs.

        Args:
            fname: A path, or a file that is open for bytes.
            mmap: "r" maps the matrices read-only, and "c" copies their pages as they change.

        Returns:
            The model, ready to query or to train on.
        """
        try:
            with open_file(fname) as file:
                if is_pickle(file.start):
                    return cls._from_gensim(read_saved(file, mmap), file.name)
                if not is_container(file.start):
                    if fasttext.recognizes(file.start):
                        raise ValueError(f"{file.name} is fastText's: use load_facebook_model")
                    refuse_other_files(file.name, file.start)
                container = read_container(*file, cls._kinds(), mmap)
            return cls._class_for(container.kind)._from_container(container)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise NoModelError(*error.args) from None

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}>"

    def __getstate__(self) -> dict[str, Any]:
        dropped = "_keeper", "_trainer", "_resizing", *self._TRANSIENT
        return {name: value for name, value in vars(self).copy().items() if name not in dropped}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(state)
        # Pickles of format version 1 call this setting `_workers`.
        vars(self).update(state, workers=state.get("workers", state.get("_workers")))
        self.wv = state["wv"]

    # Each kind of model defines these.

    def _word_rows(self, side: str) -> np.ndarray:
        """Each word's "input" or "output" vector."""
        raise NotImplementedError

    def _reorder_rows(self, order: np.ndarray) -> None:
        """Follow a sort of the keys: in each matrix of words, row i becomes the old `order[i]`."""
        raise NotImplementedError

    def restore_gensim(self, saved: GensimFile) -> None:
        """Take the vectors and matrices of a model that gensim saved.

        :meta private:

        Args:
            saved: What its file or pickle holds.
        """
        raise NotImplementedError

    # Training

    def _settings_with(self, **changes: Any) -> Any:
        """The model's settings, overridden by each of `changes` that is not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.SETTINGS.of(vars(self) | given)

    def _drawn_seed(self) -> int:
        return secrets.randbits(63) if self.seed is None else whole_number("seed", self.seed, 0)

    def _observers(self, callbacks: Iterable[Any], checkpoint: PathName | None) -> Observers:
        observers = Observers(checked_callbacks(callbacks), checkpoint)
        if checkpoint is not None:
            _check_checkpoint(checkpoint, self.KIND)
        return observers

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """Refuse a second run, which would overwrite the schedule and replace rows in use."""
        ticket = [threading.get_ident()]
        # `setdefault` is atomic, so this needs no lock.
        if vars(self).setdefault("_trainer", ticket) is not ticket:
            raise RuntimeError(
                "this model is being trained already, or getting a vocabulary: wait for that, or "
                "give one run more workers"
            )
        try:
            yield
        finally:
            del vars(self)["_trainer"]

    def _unfinished_run(self, data: str) -> Run | None:
        """The run to resume on the data with this fingerprint, or None if it has finished."""
        if self._run is None:
            raise ValueError("there is no run to resume: this model was not saved during one")
        if self._run.data != data:
            raise ValueError(
                "cannot resume: this is not the data that the run began with, "
                "or the model's keys have been changed or sorted since"
            )
        return self._run if self.is_unfinished else None

    def _train_epochs(
        self,
        run: Run,
        observers: Observers,
        prepare: Callable[[Run], tuple["BackEnd", Tables]],
        epoch_size: int,
        unit: str,
        with_loss: bool,
    ) -> Tally:
        """Train the epochs that the run has left. Progress counts `epoch_size` units in each.

        `prepare` is called before every epoch, since a callback may assign arrays or sort keys.
        """
        self._run, total, began = run, Tally(), time.perf_counter()
        if not run.done:
            self.running_training_loss = 0.0
        observers.notify("on_train_begin", self)
        left = epoch_size * (run.epochs - run.done)
        with progress_bar(left, "training", unit, self.progress) as bar:
            while run.done < run.epochs:
                observers.notify("on_epoch_begin", self)
                back_end, tables = prepare(run)
                start = time.perf_counter()
                try:
                    tally = back_end.epoch(tables, run, bar.update)
                except DivergenceError:
                    self._run = None
                    raise _after_divergence(tables, run.start_alpha) from None
                self._run = run = dataclasses.replace(run, done=run.done + 1)
                self.epochs_trained += 1
                total = total.plus(tally)
                if with_loss:
                    self.running_training_loss += tally.loss
                    self.losses.append(tally.loss / max(tally.predictions, 1))
                logger.info(
                    "epoch %d of %d: %d %s in %.2f s%s",
                    *(run.done, run.epochs, epoch_size, unit, time.perf_counter() - start),
                    f", mean loss {self.losses[-1]:.4f}" if with_loss else "",
                )
                observers.notify("on_epoch_end", self)
                if observers.checkpoint is not None:
                    self.save(observers.checkpoint)
        self.train_count += 1
        self.total_train_time += time.perf_counter() - began
        observers.notify("on_train_end", self)
        return total

    # Files

    def _arrays(self) -> dict[str, np.ndarray]:
        matrices = {name: getattr(self, name) for name in self.MATRICES if hasattr(self, name)}
        return self.wv.to_arrays() | matrices

    def _restore(self, container: Container) -> None:
        """Take back what `_arrays` gave to a file."""
        self.wv = KeyedVectors.from_container(container)
        vars(self).update({n: container.arrays[n] for n in self.MATRICES if n in container.arrays})

    @classmethod
    def _state_names(cls) -> set[str]:
        """The names of fastvec's attributes. Any other attribute is a program's own."""
        blank = cls.__new__(cls)
        blank._start({})
        return {*vars(blank), *cls.MATRICES, *cls.COUNTERS, "_trainer"}

    @classmethod
    def _from_settings(cls, settings: Mapping[str, Any], counters: Mapping[str, Any]) -> Self:
        """A model with no words. What an earlier release's file lacks takes its default."""
        model = cls.__new__(cls)
        model._start(settings)
        vars(model).update({name: counters[name] for name in cls.COUNTERS if name in counters})
        return model

    @classmethod
    def _kinds(cls) -> tuple[str, ...]:
        """The kinds of file that `load` opens. A class in `OTHER_KINDS` opens only its own."""
        return (cls.KIND,) if cls.KIND in cls.OTHER_KINDS else (cls.KIND, *cls.OTHER_KINDS)

    @classmethod
    def _class_for(cls, kind: str) -> type[Self]:
        """The class that a file names. A subclass is imported only when a file needs it."""
        if kind == cls.KIND:
            return cls
        return getattr(import_module(f"fastvec.models.{kind}"), cls.OTHER_KINDS[kind])

    @classmethod
    def _from_container(cls, container: Container) -> Self:
        saved = container.metadata
        with container.checked():
            model = cls._from_settings(saved["settings"], saved["counters"])
            model._run = saved["run"] and Run(**saved["run"])
            own = unpack_attributes(container.arrays, _OWN_PREFIX)
            set_attributes(model, own, cls._state_names())
        model._restore(container)
        return model

    @classmethod
    def _from_gensim(cls, saved: GensimFile, name: str) -> Self:
        if saved.kind == "old_model":
            raise ValueError(
                f"{name} is a model from before gensim 1.0: KeyedVectors.load opens its word "
                "vectors. For the whole model, open and save it with gensim 3.8"
            )
        if saved.kind not in cls._kinds():
            advice = ": use KeyedVectors.load" if saved.kind == "vectors" else ""
            raise ValueError(
                f"{name} is gensim's {saved.kind} file, where {cls.KIND} is needed{advice}"
            )
        with Container(saved.kind, {}, {}, name).checked():
            model = cls._class_for(saved.kind)._from_settings(saved.settings, saved.counters)
            model.epochs_trained = int(vars(model)["epochs"] * model.train_count)
            model.restore_gensim(saved)
        set_attributes(model, saved.own, model._state_names())
        return model


def between_runs(method: Guarded) -> Guarded:
    """Refuse a method that replaces rows while another thread trains. A callback may call it."""

    @functools.wraps(method)
    def guarded(model: Model, *arguments: Any, **keywords: Any) -> Any:
        is_own_run = vars(model).get("_trainer") == [threading.get_ident()]
        with nullcontext() if is_own_run else model._exclusively():
            return method(model, *arguments, **keywords)

    return cast(Guarded, guarded)


def checked_callbacks(callbacks: Iterable[Any] | None) -> list[Any]:
    listed = list(callbacks or ())
    for callback in listed:
        if not any(hasattr(callback, hook) for hook in HOOKS):
            raise TypeError(f"the callback {callback!r} has none of {', '.join(HOOKS)}")
    return listed


def _check_checkpoint(path: PathName, kind: str) -> None:
    """A checkpoint may overwrite an earlier model, but never a corpus or vectors."""
    check_target(path)
    local = Path(path).expanduser()
    if local.is_file() and local.stat().st_size:
        try:
            load_container(path, (kind,), "r" if plain_file(path) else None)
        except ValueError as error:
            message = f"the checkpoint would overwrite {path}, which is no {kind} model"
            raise ValueError(message) from error


def _after_divergence(tables: Tables, rate: float) -> DivergenceError:
    """Scale the rows that blew up back to length 1, and return the error to raise.

    Kernels stop at the first huge score, so most rows are still sound.
    """
    with np.errstate(all="ignore"):
        lengths = {
            name: np.sqrt(np.einsum("ij,ij->i", each.matrix, each.matrix, dtype=np.float64))
            for name, each in tables.items()
        }
    if not all(np.isfinite(each).all() for each in lengths.values()):
        return DivergenceError("the model's vectors hold NaN or infinity, so they cannot train")
    for name, table in tables.items():
        grown = np.flatnonzero((lengths[name] > _LONGEST_SOUND_ROW) & (table.locks != 0))
        table.matrix[grown] /= lengths[name][grown, None]
    return DivergenceError(f"training diverged: start again with an alpha below {rate:g}")
