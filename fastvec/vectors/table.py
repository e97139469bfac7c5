"""The core of `KeyedVectors`: keys, their rows, and the one way from keys to vectors."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec.vectors.keys import KEY_TYPES as KEY_TYPES
from fastvec.vectors.keys import Key as Key
from fastvec.vectors.keys import integers_can_be_rows, is_key, key_list, plain_key
from fastvec.vectors.spelling import UnknownKeyError

# What `resolve` gives in place of a row.
COMPOSED = -1
MISSING = -2
_INTEGERS = (int, np.integer)

# Caches and links to a model. As slots they stay out of `vars(wv)`, which spec2vec saves and
# replaces, and out of pickles and copies.
_TRANSIENT = ("_derive", "_followers", "_integer_keys", "_spare")


class Follower(Protocol):
    """Something with rows of its own for each key, such as a model's output vectors."""

    def reorder_rows(self, order: np.ndarray) -> None:
        """Move rows as the keys moved.

        Args:
            order: New row i was row `order[i]`.
        """


class VectorTable:
    """Row i of `vectors`, and of each array in `expandos`, belongs to `index_to_key[i]`.

    Args:
        vector_size: The length of each vector.
        count: Rows to reserve for keys that are added later.
        dtype: The type of the vectors' values.
        mapfile_path: Kept and never used, as in gensim.
    """

    __slots__ = ("__dict__", "__weakref__", "_derive", "_followers", "_integer_keys", "_spare")
    _derive: Callable[[], np.ndarray] | None
    _followers: list[weakref.ref[Follower]]

    # How the training text was treated, and how the settings were chosen.
    tokenizer: str | None = None
    phrases: Sequence[Any] = ()
    recipe: dict[str, Any] | None = None

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        self._clear_transient()
        self.vector_size = vector_size
        self.index_to_key: list[Key] = [None] * count
        self.key_to_index: dict[Key, int] = {}
        self.vectors = np.zeros((count, vector_size), dtype)
        self.expandos: dict[str, np.ndarray] = {}
        self.vectors_lockf: np.ndarray = np.ones(1, np.float32)
        self.mapfile_path = mapfile_path
        self.phrases = []

    @classmethod
    def from_arrays(
        cls, keys: Iterable[Key], vectors: np.ndarray, counts: ArrayLike | None = None
    ) -> Self:
        """Wrap a matrix. One of floats is not copied.

        Args:
            keys: A distinct key for each row.
            vectors: The matrix.
            counts: How often each key occurred.

        Returns:
            The keys with their vectors.
        """
        vectors = np.asanyarray(vectors)
        is_alphabet = isinstance(keys, str) and vectors.shape[:1] != (1,)
        keys = list(keys if is_alphabet else key_list(keys))
        if vectors.ndim != 2 or len(vectors) != len(keys):
            raise ValueError(f"{len(keys)} keys need as many rows, not the shape {vectors.shape}")
        table = cls._wrapping(vectors if vectors.dtype.kind == "f" else vectors.astype(np.float32))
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

    def __contains__(self, key: Key) -> bool:
        if type(key) is str:
            return key in self.key_to_index or self._can_compose(key)
        return self.get_index(key, -1) >= 0 or self._can_compose(plain_key(key))

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "vectors": self.vectors}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._clear_transient()
        vars(self).update({name: state[name] for name in state if name not in _TRANSIENT})

    @property
    def vectors(self) -> np.ndarray:
        """The matrix, with one row for each key."""
        derive = self._derive
        return self.__dict__["vectors"] if derive is None else derive()

    @vectors.setter
    def vectors(self, matrix: np.ndarray) -> None:
        self.__dict__["vectors"] = matrix

    @property
    def next_index(self) -> int:
        """The row that the next new key takes: the first that was reserved and is still free."""
        row, keys = len(self.key_to_index), self.index_to_key
        return row if row < len(keys) and keys[row] is None else len(keys)

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Find a key's row.

        Args:
            key: A key. An integer that is no key stands for that row, unless some key is an
                integer or most keys spell one.
            default: What to return for an unknown key, in place of raising `KeyError`.

        Returns:
            The row.
        """
        row = self.key_to_index.get(key)
        if row is not None:
            return row
        if isinstance(key, _INTEGERS):
            if 0 <= key < len(self.index_to_key) and self._takes_rows():
                return int(key)
        elif type(key) is not str and (plain := plain_key(key)) is not key:
            return self.get_index(plain, default)
        if default is None:
            raise UnknownKeyError(key, self.key_to_index)
        return default

    def resolve(self, keys: Any, ignore_missing: bool = False) -> tuple[np.ndarray, list[int]]:
        """Turn keys into vectors. Every query does so here.

        Args:
            keys: One key, or any collection of keys.
            ignore_missing: Give zeros for an unknown key, in place of raising `KeyError`.

        Returns:
            A new matrix with a vector for each key, and each key's row. In place of a row stands
            `COMPOSED` for a vector made from subwords, and `MISSING` for an unknown key.
        """
        keys = keys if type(keys) is list else self._listed(keys)
        find = self.key_to_index.get
        rows = [find(key, MISSING) for key in keys]
        if MISSING not in rows:
            return self._read(rows), rows
        absent, unseen = [], {}
        for place in [place for place, row in enumerate(rows) if row == MISSING]:
            key = keys[place]
            if type(key) is not str:
                key = plain_key(key)
                rows[place] = self.get_index(key, MISSING)
                if rows[place] != MISSING:
                    continue
                # To skip node 5 where the key is "5" would be a wrong answer, not a lenient one.
                if isinstance(key, _INTEGERS) and str(key) in self.key_to_index:
                    raise UnknownKeyError(key, self.key_to_index)
            if self._can_compose(key):
                rows[place], unseen[place] = COMPOSED, key
            elif not ignore_missing:
                raise UnknownKeyError(key, self.key_to_index)
            absent.append(place)
        if not absent:
            return self._read(rows), rows
        if len(absent) == len(rows):
            none = self._read([])
            vectors = np.zeros((len(rows), none.shape[1]), none.dtype)
        else:
            vectors = self._read([row if row >= 0 else 0 for row in rows])
            for place in absent:
                vectors[place] = 0
        if unseen:
            vectors[list(unseen)] = self._compose(list(unseen.values()))
        return vectors, rows

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Give each attribute in `expandos` one entry for each key.

        Args:
            attrs: Attributes to create if they are new.
            types: The type of each of them.
        """
        for name, kind in zip(key_list(attrs), types or (), strict=False) if attrs else ():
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

    def add_follower(self, follower: Follower) -> None:
        """Call `follower.reorder_rows(order)` whenever the keys have been sorted.

        Args:
            follower: Held weakly, once, and neither pickled nor copied.
        """
        others = [ref for ref in self._followers if ref() is not None and ref() is not follower]
        self._followers = [*others, weakref.ref(follower)]

    @contextmanager
    def derived_from(self, function: Callable[[], np.ndarray]) -> Iterator[None]:
        """A context in which each read of `vectors`, from any thread, gives `function()`.

        However it ends, the last result becomes the stored matrix, or is written into it if that
        is a memory map of a file that is open for writing.

        Args:
            function: Computes the matrix from the weights that are being trained.

        Yields:
            Nothing: it is for a `with` statement.
        """
        outer, self._derive = self._derive, function
        try:
            yield
        finally:
            try:
                stored, last = vars(self)["vectors"], function()
                if getattr(stored, "mode", None) in ("r+", "w+") and stored.shape == last.shape:
                    stored[:] = last
                else:
                    self.vectors = last
            finally:
                self._derive = outer

    # What subword vectors override

    @classmethod
    def _wrapping(cls, vectors: np.ndarray) -> Self:
        table = cls(vectors.shape[1])
        table.vectors = vectors
        return table

    def _can_compose(self, key: Key) -> bool:
        return False

    def _compose(self, words: list[str]) -> np.ndarray:
        raise NotImplementedError

    def _read(self, rows: list[int]) -> np.ndarray:
        matrix = np.asarray(self.vectors)
        # take() is quicker than indexing, but first copies a matrix that is strided or unaligned.
        flags = matrix.flags
        return matrix.take(rows, 0) if flags.c_contiguous and flags.aligned else matrix[rows]

    def _write(self, rows: list[int], vectors: np.ndarray) -> None:
        self.vectors[rows] = vectors

    def _subword_arrays(self) -> dict[str, np.ndarray]:
        return {}

    def _reorder(self, order: np.ndarray) -> None:
        self._set_keys([self.index_to_key[row] for row in order.tolist()])
        self.expandos = {name: column[order] for name, column in self.expandos.items()}
        if len(stored := vars(self)["vectors"]):
            self.vectors = stored[order]
        if len(self.vectors_lockf) == len(order):
            self.vectors_lockf = self.vectors_lockf[order]
        for ref in self._followers:
            if (follower := ref()) is not None:
                follower.reorder_rows(order)

    # For the functions of this package

    def _clear_transient(self) -> None:
        self._derive = None
        self._followers = []
        self._integer_keys: tuple[Any, bool] = (None, False)
        self._spare: dict[Any, tuple[np.ndarray, np.ndarray]] = {}

    def _set_keys(self, keys: list[Key]) -> None:
        self.index_to_key = keys
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))

    def _listed(self, keys: Any) -> list[Key]:
        if type(keys) is str:
            return [keys]
        return [plain_key(keys)] if is_key(keys, self.key_to_index) else key_list(keys)

    def _takes_rows(self) -> bool:
        """Whether an integer stands for a row. A new key is the last, so a scan holds till then."""
        index = self.key_to_index
        state = (id(index), len(index), next(reversed(index), None))
        if self._integer_keys[0] != state:
            self._integer_keys = (state, integers_can_be_rows(index))
        return self._integer_keys[1]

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
