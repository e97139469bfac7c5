"""Replacing names in a gensim that is installed, while its other models keep its own classes."""

import functools
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

from fastvec.gensim_compat.patch.names import REPLACED, ours

_originals: dict[str, types.ModuleType] = {}
_copies: dict[str, types.ModuleType] = {}
_calls, _lock = 0, threading.Lock()


def replace_names() -> None:
    if _originals:
        return
    try:
        # Poincaré's vectors extend KeyedVectors, and `gensim.models` does not import them.
        import gensim.models.poincare
    except Exception as error:
        error.add_note("This gensim does not import. Uninstall it: patch_gensim() needs none.")
        raise
    if int(gensim.__version__.split(".")[0]) < 4:
        raise ImportError(
            f"patch_gensim() needs gensim 4 or none at all, and {gensim.__version__} is installed"
        )
    models = gensim.models
    replacements = {
        module: {name: ours(module, name) for name in names.split()}
        for module, names in REPLACED.items()
    }
    # Pickle finds a class by its name, and the usual names will mean fastvec's classes. So
    # gensim's classes take other names of theirs, which the patch leaves alone.
    models.keyedvectors.KeyedVectors.__qualname__ = "Word2VecKeyedVectors"
    models.fasttext.FastTextKeyedVectors.__module__ = models.keyedvectors.__name__
    files, trainer = gensim.utils.SaveLoad, models.Word2Vec
    files.save, files.load = _unpatched(files.save), classmethod(_unpatched(files.load.__func__))
    # This method imports FastText while it runs, and must get gensim's own class.
    trainer._train_epoch_corpusfile = _unpatched(trainer._train_epoch_corpusfile)

    vars(models).update(replacements.pop("models"))
    # gensim's own functions look these names up too, so its modules stay as they are, and copies
    # take their place.
    for module, names in replacements.items():
        original = sys.modules[f"gensim.{module}"]
        copy = types.ModuleType(original.__name__)
        vars(copy).update(vars(original), **names)
        _originals[original.__name__], sys.modules[original.__name__] = original, copy
        setattr(models, module.removeprefix("models."), copy)
    _copies.update({name: sys.modules[name] for name in _originals})


def _unpatched(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that it sees gensim's real modules, as its pickles need to."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        _count_call(1)
        try:
            return function(*args, **kwargs)
        finally:
            _count_call(-1)

    return call


def _count_call(step: int) -> None:
    """Calls may nest or overlap on threads, so the copies come back only when the last one ends."""
    global _calls
    with _lock:
        _calls += step
        sys.modules.update(_originals if _calls else _copies)
