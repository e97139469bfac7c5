"""Models in files: our own format, and what gensim saved."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from fastvec import models
from fastvec.formats import fasttext
from fastvec.gensim_compat.saved_files import read_saved
from fastvec.storage.attributes import pack_attributes, set_attributes, unpack_attributes
from fastvec.storage.bounded import open_file
from fastvec.storage.container import Container, is_container, read_container, save_container
from fastvec.storage.signatures import is_pickle, refuse_other_files
from fastvec.storage.streams import Source
from fastvec.training.schedule import Run

_OWN = "model."  # The names without it are those of the vectors' attributes.


class NoModelError(ValueError, AttributeError):
    """A file holds no model that we can open. gensim raises AttributeError for one of vectors."""


def save(model: Any, target: Source, ignore: Iterable[str]) -> None:
    # The run is taken first: a save from another thread may then repeat an epoch, but skips none.
    metadata = {
        "run": model._run and dataclasses.asdict(model._run),
        "settings": {name: vars(model)[name] for name in model.SETTINGS.declarations()},
        "counters": {name: getattr(model, name) for name in model.COUNTERS},
    }
    left_out = set(ignore) & set(model.MATRICES)
    arrays = {name: array for name, array in model._arrays().items() if name not in left_out}
    own = pack_attributes(model, {*model._state_names(), *ignore})
    arrays |= {_OWN + name: array for name, array in own.items()}
    save_container(target, model.KIND, arrays, metadata)


def load(cls: Any, source: Source, mmap: str | None) -> Any:
    try:
        with open_file(source) as file:
            if is_pickle(file.start):
                return _from_gensim(cls, read_saved(file, mmap), file.name)
            if not is_container(file.start):
                if fasttext.recognizes(file.start):
                    raise ValueError(f"{file.name} is fastText's: use load_facebook_model")
                refuse_other_files(file.name, file.start)
            container = read_container(*file, _kinds(cls), mmap)
        saved, cls = container.metadata, _class_for(cls, container.kind)
        with container.checked():
            model = new_model(cls, saved["settings"], saved["counters"])
            model._run = saved["run"] and Run(**saved["run"])
            set_attributes(model, unpack_attributes(container.arrays, _OWN), cls._state_names())
        model._restore(container)
        return model
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise NoModelError(*error.args) from None


def new_model(cls: Any, settings: Mapping[str, Any], counters: Mapping[str, Any]) -> Any:
    """A setting or counter that a file lacks, as an earlier release's may, takes its default."""
    model = cls.__new__(cls)
    model._start(settings)
    vars(model).update({name: counters[name] for name in cls.COUNTERS if name in counters})
    return model


def _kinds(cls: Any) -> tuple[str, ...]:
    """A subclass inherits the list that has its own kind, but opens only that kind."""
    return (cls.KIND,) if cls.KIND in cls.OTHER_KINDS else (cls.KIND, *cls.OTHER_KINDS)


def _class_for(cls: Any, kind: str) -> Any:
    return cls if kind == cls.KIND else getattr(models, cls.OTHER_KINDS[kind])


def _from_gensim(cls: Any, saved: Any, name: str) -> Any:
    if saved.kind == "old_model":
        raise ValueError(
            f"{name} is a model from before gensim 1.0: KeyedVectors.load opens its word vectors. "
            "For the whole model, open and save it with gensim 3.8"
        )
    if saved.kind not in _kinds(cls):
        advice = ": use KeyedVectors.load" * (saved.kind == "vectors")
        raise ValueError(
            f"{name} is gensim's {saved.kind} file, where {cls.KIND} is needed{advice}"
        )
    cls = _class_for(cls, saved.kind)
    with Container(saved.kind, {}, {}, name).checked():
        model = new_model(cls, saved.settings, saved.counters)
        model.epochs_trained = int(model.epochs * model.train_count)
        model._restore_gensim(saved)
    set_attributes(model, saved.own, cls._state_names())
    return model
