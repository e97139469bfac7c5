"""The public class: the table and its queries, with files, plots and gensim added."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fastvec.storage.atomic import PathName
from fastvec.storage.container import Container
from fastvec.storage.streams import Source, name_of
from fastvec.vectors import formats, loading, native
from fastvec.vectors.evaluation import Evaluations
from fastvec.vectors.plot import plot_words
from fastvec.vectors.table import Key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What gensim's trainer leaves on the keys, and works out again whenever it needs it.
_TRAINING_ATTRIBUTES = ("code", "point", "sample_int")


class KeyedVectors(Evaluations):
    """Vectors by key, with the methods of gensim's class of the same name."""

    @property
    def wv(self) -> Self:
        """Programs open a whole model with `KeyedVectors.load`, and then ask for its vectors."""
        return self

    def save(
        self,
        fname_or_handle: Source,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """Save atomically, in our own format. gensim's options for pickles have nothing to do."""
        if kept := {"vectors", "index_to_key", "key_to_index", "expandos"} & set(ignore or ()):
            raise ValueError(f"cannot leave {', '.join(sorted(kept))} out of the file")
        formats.save_vectors(self, fname_or_handle, "fastvec")

    @classmethod
    def load(
        cls,
        fname: Source,
        mmap: str | None = None,
        *,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
    ) -> Self:
        """Open our own format, word2vec text or binary, or GloVe text, compressed or not."""
        return loading.load(cls, fname, mmap, encoding, unicode_errors)

    def save_word2vec_format(
        self,
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Save atomically, highest `sort_attr` first. Text without a header is GloVe's format."""
        formats.save_word2vec(
            self, fname, fvocab, binary, total_vec, write_header, prefix, append, sort_attr
        )

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Read the first `limit` rows, or all. `fvocab` is a file of keys and their counts."""
        wv = loading.load_word2vec(
            cls, fname, binary, encoding, unicode_errors, limit, datatype, no_header
        )
        if fvocab is not None:
            counts = loading.read_counts(fvocab, wv.index_to_key, encoding, unicode_errors)
            wv.expandos["count"] = counts
        return wv

    def intersect_word2vec_format(
        self,
        fname: Source,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take the file's vectors for the keys that both have, and train them at `lockf`."""
        other = loading.load_word2vec(KeyedVectors, fname, binary, encoding, unicode_errors)
        if other.vector_size != self.vector_size:
            raise ValueError(
                f"{name_of(fname)} has vectors of size {other.vector_size}, not {self.vector_size}"
            )
        shared = [key for key in self.key_to_index if str(key) in other.key_to_index]
        rows = self._rows(shared)
        self.vectors[rows] = other[map(str, shared)]
        if len(self.vectors_lockf) != len(self):
            self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[rows] = lockf

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays of our own format, to which a model adds its own."""
        return native.to_arrays(self)

    @classmethod
    def from_container(cls, container: Container) -> Self:
        return native.from_container(cls, container)

    @classmethod
    def from_gensim(cls, source: Any) -> Self:
        """A copy of gensim's `KeyedVectors`, or of the vectors of one of its models."""
        source = getattr(source, "wv", source)
        wv = cls(source.vector_size)
        _copy(source, wv)
        return wv

    def to_gensim(self) -> Any:
        """A copy as gensim's own class."""
        # After patch_gensim(), this alias is the name that still means gensim's class.
        from gensim.models.keyedvectors import Word2VecKeyedVectors

        target = Word2VecKeyedVectors(self.vector_size)
        _copy(self, target)
        target.next_index = self.next_index
        return target

    def plot(self, words: Iterable[Key] | None = None, path: PathName | None = None) -> "Figure":
        """A 2-D map of `words`, or of the first 50 keys. Saved to `path` if that is given."""
        return plot_words(self, words, path)

    def add_lifecycle_event(self, event_name: str, log_level: int = 0, **event: Any) -> None:
        """Note an event in `lifecycle_events`, as gensim's tools do. It is not saved."""
        events = vars(self).setdefault("lifecycle_events", [])
        if events is not None:
            events.append({**event, "event": event_name})


def _copy(source: Any, target: Any) -> None:
    target.index_to_key = list(source.index_to_key)
    target.key_to_index = dict(source.key_to_index)
    target.vectors = np.array(source.vectors)
    target.vectors_lockf = np.array(getattr(source, "vectors_lockf", [1]), np.float32)
    target.expandos = {
        name: np.array(column)
        for name, column in source.expandos.items()
        if name not in _TRAINING_ATTRIBUTES or column.dtype.kind not in "Ou"
    }
