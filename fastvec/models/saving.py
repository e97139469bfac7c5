"""Models in files: our own format, and what gensim saved."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from fastvec.storage.container import Container, read_container, save_container
from fastvec.storage.streams import Source, name_of, reading
from fastvec.training.schedule import Run
from fastvec.vectors.detection import is_fasttext, is_pickle

_SIGNATURE_BYTES = 128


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
    save_container(target, model.KIND, arrays, metadata)


def load(cls: Any, source: Source, mmap: str | None) -> Any:
    try:
        with reading(source) as stream:
            start = stream.read(_SIGNATURE_BYTES)
            if is_pickle(start):
                from fastvec.vectors.gensim_files import read_saved

                return _from_gensim(cls, read_saved(source, stream, start, mmap), name_of(source))
            if is_fasttext(start):
                raise ValueError(f"{name_of(source)} is fastText's: use load_facebook_model")
            container = read_container(source, stream, start, (cls.KIND,), mmap)
        saved = container.metadata
        with container.checked():
            model = new_model(cls, saved["settings"], saved["counters"])
            model._run = saved["run"] and Run(**saved["run"])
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


def _from_gensim(cls: Any, saved: Any, name: str) -> Any:
    if saved.kind != cls.KIND:
        raise ValueError(f"{name} is gensim's {saved.kind} file, where {cls.KIND} is needed")
    with Container(saved.kind, {}, {}, name).checked():
        model = new_model(cls, saved.settings, saved.counters)
        model.epochs_trained = int(model.epochs * model.train_count)
        model._restore_gensim(saved)
    return model
