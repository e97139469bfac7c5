"""Keys, their vectors and their attributes: building and looking up."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec.vectors.search import row_norms, unit
from fastvec.vectors.spelling import UnknownKeyError

Key = Any
KEY_TYPES = (str, int, np.integer)


class VectorTable:
    """Row i of `vectors`, and of each array in `expandos`, belongs to `index_to_key[i]`."""

    # On the class, since spec2vec replaces an instance's `__dict__` with one from a file.
    _integer_keys: tuple[Any, bool] = (None, False)

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        self.vector_size = vector_size
        self.index_to_key: list[Key] = [None] * count
        self.key_to_index: dict[Key, int] = {}
        self.vectors: np.ndarray = np.zeros((count, vector_size), dtype)
        self.expandos: dict[str, np.ndarray] = {}
        self.vectors_lockf: np.ndarray = np.ones(1, np.float32)
        self.mapfile_path = mapfile_path  # gensim keeps it and never uses it
        self._spare: dict[Any, tuple[np.ndarray, np.ndarray]] = {}

    @classmethod
    def from_arrays(
        cls, keys: Iterable[Key], vectors: np.ndarray, counts: ArrayLike | None = None
    ) -> Self:
        """Wrap a matrix with one row for each key. A matrix of floats is not copied."""
        keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
        vectors = np.asanyarray(vectors)
        if vectors.ndim != 2 or len(vectors) != len(keys):
            raise ValueError(f"{len(keys)} keys need as many rows, not the shape {vectors.shape}")
        table = cls(vectors.shape[1])
        table.vectors = vectors if vectors.dtype.kind == "f" else vectors.astype(np.float32)
        table._set_keys(keys)
        if len(table.key_to_index) != len(keys):
            twice = next(key for row, key in enumerate(keys) if table.key_to_index[key] != row)
            raise ValueError(f"the key {twice!r} is given more than once")
        if counts is not None:
            table.expandos["count"] = np.array(counts, np.int64)
            if table.expandos["count"].shape != (len(keys),):
                raise ValueError(f"{len(keys)} keys need as many counts")
        return table

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_spare": {}, "_integer_keys": (None, False)}

    # Looking up

    def get_index(self, key: Key, default: int | None = None) -> int:
        """The row of `key`. An integer stands for that row, unless some key is an integer."""
        row = self.key_to_index.get(key)
        if row is not None:
            return row
        if isinstance(key, int | np.integer) and 0 <= key < len(self) and self._rows_are_keys():
            return int(key)
        if default is None:
            raise UnknownKeyError(key, self.key_to_index)
        return default

    def has_index_for(self, key: Key) -> bool:
        return self.get_index(key, -1) >= 0

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key)

    def __iter__(self) -> Any:
        """The vectors, in order."""
        return iter(self.vectors)

    def __getitem__(self, key_or_keys: Key | Iterable[Key]) -> np.ndarray:
        if self._is_key(key_or_keys):
            return self.get_vector(key_or_keys)
        return np.asarray(self.vectors)[self._rows(key_or_keys)]

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """A read-only view of the vector, or a copy of length 1 with `norm`."""
        vector = np.asarray(self.vectors[self.get_index(key)])
        if norm:
            vector = unit(vector).astype(vector.dtype, copy=False)
        vector.flags.writeable = False
        return vector

    word_vec = get_vector

    def get_normed_vectors(self) -> np.ndarray:
        return unit(self.vectors).astype(self.vectors.dtype, copy=False)

    def get_mean_vector(
        self,
        keys: Sequence[Key | np.ndarray] | np.ndarray,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """The weighted mean. A vector given in place of a key is never normalized first."""
        if len(keys) == 0:
            raise ValueError("cannot compute mean with no input")
        factors = np.ones(len(keys)) if weights is None else np.asarray(weights, np.float64)
        if factors.shape != (len(keys),):
            raise ValueError(f"{len(keys)} keys need as many weights, not {factors.size}")
        terms = np.zeros((len(keys), self.vectors.shape[1]))
        rows = np.full(len(keys), -1)
        used = np.zeros(len(keys), bool)
        for place, key in enumerate(keys):
            if isinstance(key, np.ndarray):
                terms[place], used[place] = self._checked_vector(key), True
            else:
                rows[place] = self.get_index(key, -1 if ignore_missing else None)
        found = rows >= 0
        stored = self.vectors[rows[found]]
        terms[found] = unit(stored) if pre_normalize else stored
        mean = factors @ terms / (np.abs(factors[used | found]).sum() or 1.0)
        return unit(mean).astype(np.float32) if post_normalize else mean.astype(self.vectors.dtype)

    @property
    def norms(self) -> np.ndarray:
        """The length of each vector, worked out at each use so that it is never stale."""
        return row_norms(self.vectors)

    @norms.setter
    def norms(self, _: object) -> None:
        """Programs set this to None to clear gensim's cache."""

    def fill_norms(self, force: bool = False) -> None:
        """Does nothing, since no norms are cached."""

    # Building

    @property
    def next_index(self) -> int:
        """The row that the next new key takes: the first that was reserved and is still free."""
        row = len(self.key_to_index)
        return row if row < len(self) and self.index_to_key[row] is None else len(self)

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Add one key, unless it is there already, and return its row."""
        self.add_vectors([key], np.reshape(vector, (1, -1)))
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Add keys. Known ones keep their vectors and attributes unless `replace` is set."""
        if isinstance(keys, KEY_TYPES):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
        if not keys and np.size(weights) == 0:
            return
        weights = np.asarray(weights, self.vectors.dtype)
        columns = {name: np.asarray(values) for name, values in (extras or {}).items()}
        if weights.shape != (len(keys), self.vector_size):
            raise ValueError(
                f"{len(keys)} keys need vectors of shape {(len(keys), self.vector_size)}, "
                f"not {weights.shape}"
            )
        if any(column.shape != (len(keys),) for column in columns.values()):
            raise ValueError(f"{len(keys)} keys need as many values of each extra")
        self.allocate_vecattrs(list(columns), [column.dtype for column in columns.values()])

        # Of a key given twice, the last vector counts when replacing, and otherwise the first.
        places: dict[Key, int] = {}
        for place, key in enumerate(keys):
            if replace or (key not in places and key not in self.key_to_index):
                places[key] = place
        if not places:
            return
        new = [key for key in places if key not in self.key_to_index]
        start, end = self.next_index, self.next_index + len(new)
        if end > len(self):
            if len(self.vectors_lockf) == len(self) > 1:
                self.vectors_lockf = self._grown("lockf", self.vectors_lockf, end, fill=1)
            self.vectors = self._grown("vectors", self.vectors, end)
        self.index_to_key[start:end] = new
        self.key_to_index.update(zip(new, range(start, end), strict=True))
        self.allocate_vecattrs()
        rows, chosen = [self.key_to_index[key] for key in places], list(places.values())
        self.vectors[rows] = weights[chosen]
        for name, column in columns.items():
            self.expandos[name][rows] = column[chosen]

    def __setitem__(self, keys: Key | list[Key], weights: ArrayLike) -> None:
        if not isinstance(keys, list):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    def resize_vectors(self, seed: int = 0) -> None:
        """Give keys that were appended to `index_to_key` small random vectors."""
        shape = (len(self), self.vector_size)
        if self.vectors.shape != shape:
            resized = (np.random.default_rng(seed).random(shape, np.float32) * 2 - 1) / shape[1]
            rows, columns = np.minimum(shape, self.vectors.shape)
            resized[:rows, :columns] = self.vectors[:rows, :columns]
            self.vectors = resized
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        """Most frequent first. Ties are reversed, as in gensim."""
        if not len(self):
            return
        self.allocate_vecattrs()
        order = np.argsort(self.expandos["count"], kind="stable")[::-1]
        self._set_keys([self.index_to_key[row] for row in order.tolist()])
        self.expandos = {name: column[order] for name, column in self.expandos.items()}
        if len(self.vectors):
            self.vectors = self.vectors[order]
        if len(self.vectors_lockf) == len(order):
            self.vectors_lockf = self.vectors_lockf[order]

    def unit_normalize_all(self) -> None:
        """Scale each vector to length 1, in place."""
        self.vectors[:] = unit(self.vectors)

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> Self:
        """A copy with only those of `keys` that are known, in the order given."""
        known = [key for key in dict.fromkeys(keys) if key in self]
        rows = self._rows(known)
        subset = self.from_arrays(known, self[known], np.arange(len(known), 0, -1))
        if copy_vecattrs:
            subset.expandos.update({name: column[rows] for name, column in self.expandos.items()})
        return subset

    # Attributes of keys

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Give each attribute one entry for each key, creating those that are named."""
        for name, kind in zip(attrs or (), types or (), strict=False):
            dtype = np.dtype(np.int64 if kind is int else kind)
            dtype = np.dtype(object) if dtype.kind in "SU" else dtype
            if name not in self.expandos:
                self.expandos[name] = np.zeros(len(self), dtype)
            held = self.expandos[name].dtype
            if not np.can_cast(dtype, held, "same_kind") and {dtype.kind, held.kind} != {"i", "u"}:
                raise TypeError(f"the attribute {name!r} holds {held}, and cannot take {dtype}")
        for name, column in self.expandos.items():
            if len(column) != len(self):
                self.expandos[name] = self._grown(("expando", name), column, len(self))

    def get_vecattr(self, key: Key, attr: str) -> Any:
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        row = self.get_index(key)
        self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][row] = val

    # Private

    def _set_keys(self, keys: list[Key]) -> None:
        self.index_to_key = keys
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))

    def _is_key(self, item: Any) -> bool:
        return isinstance(item, KEY_TYPES) or (
            isinstance(item, tuple | float | bytes)
            and _hashable(item)
            and item in self.key_to_index
        )

    def _rows(self, keys: Iterable[Key]) -> list[int]:
        return [self.get_index(key) for key in keys]

    def _rows_are_keys(self) -> bool:
        """Whether no key is an integer. A new key is the last, so one scan serves until then."""
        index = self.key_to_index
        state = (id(index), len(index), next(reversed(index), None))
        if self._integer_keys[0] != state:
            found = any(issubclass(kind, int | np.integer) for kind in set(map(type, index)))
            self._integer_keys = (state, found)
        return not self._integer_keys[1]

    def _checked_vector(self, vector: ArrayLike) -> np.ndarray:
        vector = np.asarray(vector)
        if vector.shape != self.vectors.shape[1:]:
            raise ValueError(
                f"a vector must have the shape {self.vectors.shape[1:]}, not {vector.shape}"
            )
        if not np.isfinite(vector).all():
            raise ValueError("a vector must not hold NaN or infinity")
        return vector

    def _grown(self, name: Any, array: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
        """`array` at a new length, with room kept behind it so that adding one by one is linear."""
        if length <= len(array):
            return array[:length]
        view, room = self._spare.get(name, (None, array))
        if view is not array or len(room) < length:
            room = np.empty((max(length, len(array) * 5 // 4), *array.shape[1:]), array.dtype)
            room[: len(array)] = array
        room[len(array) : length] = fill
        self._spare[name] = (room[:length], room)
        return self._spare[name][0]


def _hashable(item: Any) -> bool:
    try:
        hash(item)
    except TypeError:
        return False
    return True
