"""Putting fastvec's classes where programs look for gensim's."""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from fastvec.corpus import readers
from fastvec.corpus.sources import Sources
from fastvec.models.word2vec import Word2Vec
from fastvec.vectors import KeyedVectors

_originals: dict[str, types.ModuleType] = {}


class LineSentence(readers.LineSentence):
    """Cuts lines as gensim's does, since its FastText drops a sentence's words past 10,000."""

    def __init__(
        self,
        source: Sources,
        max_sentence_length: int | None = 10_000,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
    ) -> None:
        super().__init__(source, max_sentence_length, limit, encoding=encoding)


class PathLineSentences(LineSentence, readers.PathLineSentences):
    pass


def patch_gensim() -> None:
    """Make gensim's `Word2Vec` and `KeyedVectors` ours, for all code that imports them from now on.

    gensim's other models, such as Doc2Vec and FastText, go on using its own classes.
    """
    if _originals:
        return
    # Poincaré's vectors extend KeyedVectors, and `gensim.models` does not import them.
    import gensim.models.poincare
    from gensim.models import keyedvectors, word2vec

    # Pickle finds a class by its name. This alias means gensim's class, patched or not.
    keyedvectors.KeyedVectors.__qualname__ = "Word2VecKeyedVectors"
    ours = Word2Vec, KeyedVectors, LineSentence, PathLineSentences, readers.Text8Corpus
    gensim.models.Word2Vec, gensim.models.KeyedVectors = Word2Vec, KeyedVectors
    # gensim's own functions look these names up too, so its modules stay as they are, and copies
    # take their place.
    for module in keyedvectors, word2vec:
        copy = types.ModuleType(module.__name__)
        vars(copy).update(vars(module))
        vars(copy).update({kind.__name__: kind for kind in ours if kind.__name__ in vars(module)})
        _originals[module.__name__], sys.modules[module.__name__] = module, copy
        setattr(gensim.models, module.__name__.rpartition(".")[2], copy)
    files = gensim.utils.SaveLoad
    files.save, files.load = _unpatched(files.save), classmethod(_unpatched(files.load.__func__))


def _unpatched(function: Callable[..., Any]) -> Callable[..., Any]:
    """Pickle finds a class by its module's name, so gensim's files need its real modules."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        current = {name: sys.modules[name] for name in _originals}
        sys.modules.update(_originals)
        try:
            return function(*args, **kwargs)
        finally:
            sys.modules.update(current)

    return call
