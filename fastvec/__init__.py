"""Word vectors at full speed. Names load on first use, so that queries never wait for Numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastvec.corpus import Corpus as Corpus
    from fastvec.corpus import LineSentence as LineSentence
    from fastvec.corpus import PathLineSentences as PathLineSentences
    from fastvec.corpus import Text8Corpus as Text8Corpus
    from fastvec.vectors import KeyedVectors as KeyedVectors

__version__ = "0.1.0"

_HOMES = {
    "Corpus": "corpus",
    "LineSentence": "corpus",
    "PathLineSentences": "corpus",
    "Text8Corpus": "corpus",
    "KeyedVectors": "vectors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastvec' has no attribute {name!r}")
    return getattr(import_module(f"fastvec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
