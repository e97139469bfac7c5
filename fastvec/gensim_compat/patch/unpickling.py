"""gensim's objects in a program's own pickles, such as a pipeline that joblib saved.

Under the patch such a pickle names our classes, and hands them gensim's attributes.
"""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from fastvec.gensim_compat.convert import kept_columns, whole_index
from fastvec.gensim_compat.saved_files import GensimFile
from fastvec.vectors import KeyedVectors

if TYPE_CHECKING:
    from fastvec.models.sgd_model import SgdModel

State = dict[str, Any]
SetState = Callable[[Any, State], None]

# Only gensim's own training needs these attributes.
_DROPPED = "cum_table", "random", "layer1_size", "load", "callbacks", "min_alpha_yet_reached"
_PHRASE_SETTINGS = (
    *("min_count", "threshold", "max_vocab_size", "delimiter", "scoring", "connector_words"),
    *("corpus_word_count", "min_reduce"),
)
# Vectors are unpickled before their model, and keep the Huffman paths for it in this attribute.
_PATHS = "_gensim_paths"


def call_on_class_only(*_: Any, **__: Any) -> NoReturn:
    """The pickle of each of gensim's models names this function."""
    raise AttributeError("load returns a new model, so call it on the class")


def accept_gensims_state(cls: Any) -> None:
    """Let a class be unpickled from gensim's state as well as from its own."""
    if issubclass(cls, KeyedVectors):
        _accept(KeyedVectors, _set_vectors, ("norms", "vectors_norm", "vectors_docs_norm"))
    elif hasattr(cls, "find_phrases"):
        _accept(cls, _set_phrases, ("vocab", "phrasegrams"))
    elif hasattr(cls, "build_vocab"):
        from fastvec.models import Word2Vec

        accept_gensims_state(KeyedVectors)
        _accept(Word2Vec, _set_model, ("layer1_size", "trainables"))


@functools.cache
def _accept(
    cls: Any, convert: Callable[[Any, State, SetState], None], marks: tuple[str, ...]
) -> None:
    """Make `cls.__setstate__` convert a state with any of `marks`, which only gensim's have."""
    set_own = getattr(cls, "__setstate__", _set_attributes)

    def __setstate__(self: Any, state: State) -> None:
        if not any(mark in state for mark in marks):
            set_own(self, state)
        elif {"vectors_norm", "vectors_docs_norm", "trainables", "common_terms"} & state.keys():
            name = type(self).__name__
            raise ValueError(f"this is a pickle of gensim 3's {name}: open it with {name}.load")
        else:
            convert(self, state, set_own)

    cls.__setstate__ = __setstate__


def _set_attributes(target: object, state: State) -> None:
    vars(target).update(state)


def _set_vectors(wv: KeyedVectors, state: State, set_own: SetState) -> None:
    columns = state.get("expandos", {})
    state = {"vectors_lockf": np.ones(1, np.float32), **state, "expandos": kept_columns(columns)}
    state["key_to_index"] = whole_index(state["index_to_key"], state["key_to_index"])
    if "vectors_ngrams" in state:
        state |= KeyedVectors.from_gensim(SimpleNamespace(**state)).__getstate__()
        state = {name: state[name] for name in state if not name.startswith("vectors_ngrams")}
    derived = "norms", "next_index", "buckets_word", "vectors_vocab_lockf"
    set_own(wv, {name: value for name, value in state.items() if name not in derived})
    if "code" in columns and "point" in columns:
        vars(wv)[_PATHS] = list(columns["code"]), list(columns["point"])


def _set_model(model: "SgdModel", state: State, set_own: SetState) -> None:
    state = {name: value for name, value in state.items() if name not in _DROPPED}
    if "dv" in state:
        state["dm"] = int(not state.pop("sg"))
    arrays = {name: state.pop(name) for name in model.MATRICES if name in state}
    state["epochs_trained"] = int(state["epochs"] * state["train_count"])
    set_own(model, state)
    codes, points = vars(model.wv).pop(_PATHS, (None, None))
    model.restore_gensim(GensimFile(model.KIND, arrays=arrays, codes=codes, points=points))


def _set_phrases(phrases: Any, state: State, set_own: SetState) -> None:
    state = dict(state)
    content = state.pop("phrasegrams" if "phrasegrams" in state else "vocab")
    set_own(phrases, state)
    settings = {name: state[name] for name in _PHRASE_SETTINGS if name in state}
    phrases._restore(dict(content), settings)
