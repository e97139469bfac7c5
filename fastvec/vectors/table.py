"""The store under `KeyedVectors`: keys and their rows, how they change, and how they are found."""

import copy
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastvec.contents import KEY_TYPES, STATE_NAMES, Contents, Key
from fastvec.phrases.table import PhraseTable
from fastvec.storage.attributes import set_attributes
from fastvec.text import Tokenizer, is_missing
from fastvec.vectors.keys import BOOLEANS, as_keys, integers_can_be_rows, key_list, plain_key
from fastvec.vectors.norms import unit

# `resolve` gives these in place of a row: for a vector made from subwords, and for an unknown key.
COMPOSED = -1
MISSING = -2
_INTEGERS = (int, np.integer)

# Caches and links to a model. As slots they stay out of `vars(wv)`, which spec2vec saves and
# replaces, and out of pickles and copies.
_TRANSIENT = ("attribute_edits", "_derive", "_followers", "_integer_keys", "_spare")


class UnknownKeyError(KeyError):
    """Holds the `key` and the `known` ones, from which the command suggests near spellings."""

    def __init__(self, key: Key, known: Collection[Key], is_no_row: bool = False) -> None:
        shown = key.item() if isinstance(key, np.generic) else key
        message = f"Key {shown!r} not present"
        if type(shown) is int and (is_no_row or str(shown) in known):
            message += (
                f': use wv["{shown}"] for the key that is spelled so, '
                f"or wv.vectors[{shown}] for the row"
            )
        super().__init__(message)
        self.key, self.known = key, known

    def __str__(self) -> str:
        return self.args[0]

    def __reduce__(self) -> tuple[type[KeyError], tuple[str]]:
        return KeyError, self.args


class Follower(Protocol):
    """Something with rows of its own for each key, such as a model's output vectors."""

    def reorder_rows(self, order: np.ndarray) -> None:
        """Move rows as the keys moved: new row i was row `order[i]`."""


class VectorTable:
    """Row i of `vectors`, and of each array in `expandos`, belongs to `index_to_key[i]`."""

    __slots__ = ("__dict__", "__weakref__", *_TRANSIENT)
    _derive: Callable[[], np.ndarray] | None
    _followers: list[weakref.ref[Follower]]

    # How the training text was treated, and how the settings were chosen.
    tokenizer: Tokenizer | None = None
    phrases: Sequence[PhraseTable] = ()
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
        # A string is one key for one row, and otherwise has a letter for each row.
        is_alphabet = isinstance(keys, str) and vectors.shape[:1] != (1,)
        keys = list(keys if is_alphabet else key_list(keys))
        vectors = vectors if vectors.dtype.kind == "f" else vectors.astype(np.float32)
        attributes = {} if counts is None else {"count": np.array(counts, np.int64)}
        if attributes and attributes["count"].shape != (len(keys),):
            raise ValueError(f"{len(keys)} keys need as many counts")
        contents = Contents(keys, vectors, attributes).checked().indexed()
        table = cls._wrapping(vectors)
        table._take(contents)
        return table

    def to_contents(self) -> Contents:
        """All that a format may write, without copies, and without reserved rows that are free."""
        vectors, count = np.asarray(self.vectors), self.next_index
        if vectors.shape != (len(self), self.vector_size):
            raise ValueError(
                f"cannot save vectors of shape {vectors.shape} "
                f"for {len(self)} keys and vector_size={self.vector_size}"
            )
        self.allocate_vecattrs()
        state = vars(self).copy()  # Another thread may set an attribute meanwhile.
        return Contents(
            keys=list(self.index_to_key[:count]),
            vectors=(vectors if vectors.dtype.kind == "f" else vectors.astype(np.float32))[:count],
            attributes={name: np.asarray(column)[:count] for name, column in self.expandos.items()},
            index=self.key_to_index,
            locks=np.asarray(self.vectors_lockf),
            tokenizer=self.tokenizer,
            phrases=self.phrases,
            recipe=self.recipe,
            own={name: value for name, value in state.items() if name not in STATE_NAMES},
        )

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
            raise self._unknown(key)
        return default

    def has_index_for(self, key: Key) -> bool:
        """Tell whether a key has a row.

        Args:
            key: The key.

        Returns:
            Whether `get_index` finds it.
        """
        return self.get_index(key, -1) >= 0

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """Look up an attribute of one key.

        Args:
            key: The key.
            attr: The attribute's name, such as "count".

        Returns:
            Its value.
        """
        return self.expandos[attr][self.get_index(key)]

    def resolve(self, keys: Any, ignore_missing: bool = False) -> tuple[np.ndarray, list[int]]:
        """A new matrix with a vector for each key, and each key's row. Every query comes here.

        A row may be `COMPOSED`. With `ignore_missing` it may be `MISSING`, and its vector zeros.
        """
        if type(keys) is not list or (keys and type(keys[0]) in BOOLEANS):
            keys = self._listed(keys)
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
                raise self._unknown(key)
            absent.append(place)
        if not absent:
            return self._read(rows), rows
        if len(unseen) == len(rows):
            return self._compose(list(unseen.values())), rows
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

    # Changing keys, vectors and attributes

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Add one key, unless it is there already.

        Args:
            key: The key.
            vector: Its vector.

        Returns:
            Its row.
        """
        self.add_vectors([key], np.reshape(vector, (1, -1)))
        return self.get_index(key)

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Add keys with their vectors.

        Args:
            keys: One key, or several.
            weights: A vector for each.
            extras: Attributes by name, each with a value for each key.
            replace: Overwrite the vectors and attributes of keys that are there already.
        """
        if type(keys) is not list and isinstance(plain_key(keys), KEY_TYPES):
            weights = np.reshape(weights, (1, -1))
        keys = key_list(keys)
        if not keys and np.size(weights) == 0:
            return
        weights = np.asarray(weights, self.vectors.dtype)
        columns = {name: _column(values) for name, values in (extras or {}).items()}
        if weights.shape != (len(keys), self.vector_size):
            raise ValueError(
                f"{len(keys)} keys need vectors of shape {(len(keys), self.vector_size)}, "
                f"not {weights.shape}"
            )
        if any(column.shape != (len(keys),) for column in columns.values()):
            raise ValueError(f"{len(keys)} keys need as many values of each extra")
        if columns:
            self.allocate_vecattrs(list(columns), [column.dtype for column in columns.values()])

        # Of a key given twice, the last vector counts when replacing, and otherwise the first.
        index, start = self.key_to_index, self.next_index
        places = dict(zip(keys, range(len(keys)), strict=True))
        if len(places) < len(keys) and not replace:
            places |= zip(keys[::-1], range(len(keys))[::-1], strict=True)
        new = [key for key in places if key not in index] if index else list(places)
        if not replace and len(new) < len(places):
            places = {key: places[key] for key in new}
        if not places:
            return
        end = start + len(new)
        if end > len(self):
            if len(self.vectors_lockf) == len(self) > 1:
                self.vectors_lockf = self._grown("lockf", self.vectors_lockf, end, fill=1)
            self.vectors = self._grown("vectors", self.vectors, end)
        self.index_to_key[start:end] = new
        index.update(zip(new, range(start, end), strict=True))
        self.allocate_vecattrs()
        # Where all keys are new, slices spare two copies of the vectors.
        are_all_new = len(new) == len(keys)
        rows = slice(start, end) if are_all_new else [index[key] for key in places]
        chosen = slice(None) if are_all_new else list(places.values())
        self._write(rows, weights[chosen])
        for name, column in columns.items():
            self.expandos[name][rows] = column[chosen]
            self.attribute_edits += 1

    def resize_vectors(self, seed: int = 0) -> None:
        """Give keys that were appended to `index_to_key` small random vectors.

        Args:
            seed: Of those vectors.
        """
        self.vectors = resized(self.vectors, (len(self), self.vector_size), seed)
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        """Put the most frequent keys first, with all their rows. Ties are reversed, as in gensim.

        A `Doc2Vec`'s tags go by their number of documents.
        """
        if len(self):
            self.allocate_vecattrs()
            counts = self.expandos.get("count", self.expandos.get("doc_count"))
            if counts is None:
                raise KeyError("these keys have no attribute 'count' to sort by")
            filled = np.argsort(counts[: self.next_index], kind="stable")[::-1]
            self._reorder(np.concatenate([filled, np.arange(len(filled), len(self))]))
            if len(filled) < len(self):
                del self.key_to_index[None]  # Reserved rows have no key.

    def unit_normalize_all(self) -> None:
        """Scale each vector to length 1, in place."""
        self.vectors[:] = unit(self.vectors)

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        """Set an attribute of one key.

        Args:
            key: The key.
            attr: The attribute's name. A new one starts at zero for the other keys.
            val: Its value.
        """
        row = self.get_index(key)
        self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][row] = val
        self.attribute_edits += 1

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

    # For the model that trains these vectors

    def add_follower(self, follower: Follower) -> None:
        """Tell `follower` whenever the keys are sorted. It is held weakly, and never copied."""
        others = [ref for ref in self._followers if ref() is not None and ref() is not follower]
        self._followers = [*others, weakref.ref(follower)]

    @contextmanager
    def derived_from(self, function: Callable[[], np.ndarray]) -> Iterator[None]:
        """A context in which each read of `vectors`, from any thread, gives `function()`.

        However it ends, the last result becomes the stored matrix, or is written into it if that
        is a memory map of a file that is open for writing.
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

    def _take(self, contents: Contents) -> None:
        self.index_to_key, self.key_to_index = contents.keys, contents.index
        self.expandos, self.vectors_lockf = contents.attributes, contents.locks
        self.phrases = list(contents.phrases)
        if contents.tokenizer is not None or contents.recipe is not None:
            self.tokenizer, self.recipe = contents.tokenizer, contents.recipe
        set_attributes(self, contents.own, STATE_NAMES)

    def _can_compose(self, key: Key) -> bool:
        return False

    def _compose(self, words: list[str]) -> np.ndarray:
        raise NotImplementedError

    def _read(self, rows: list[int]) -> np.ndarray:
        matrix = np.asarray(self.vectors)
        # take() is quicker than indexing, but first copies a matrix that is strided or unaligned.
        flags = matrix.flags
        return matrix.take(rows, 0) if flags.c_contiguous and flags.aligned else matrix[rows]

    def _write(self, rows: list[int] | slice, vectors: np.ndarray) -> None:
        self.vectors[rows] = vectors

    def _reorder(self, order: np.ndarray) -> None:
        self.index_to_key = [self.index_to_key[row] for row in order.tolist()]
        self.key_to_index = dict(zip(self.index_to_key, range(len(order)), strict=True))
        self.expandos = {name: column[order] for name, column in self.expandos.items()}
        if len(stored := vars(self)["vectors"]):
            self.vectors = stored[order]
        if len(self.vectors_lockf) == len(order):
            self.vectors_lockf = self.vectors_lockf[order]
        for ref in self._followers:
            if (follower := ref()) is not None:
                follower.reorder_rows(order)

    # Helpers

    def _clear_transient(self) -> None:
        self.attribute_edits = 0  # By this, a model notices that counts have changed.
        self._derive = None
        self._followers = []
        self._integer_keys: tuple[Any, bool] = (None, False)
        self._spare: dict[Any, tuple[np.ndarray, np.ndarray]] = {}

    def _unknown(self, key: Key) -> UnknownKeyError:
        has_texts = isinstance(key, _INTEGERS) and isinstance(next(iter(self.key_to_index), 0), str)
        return UnknownKeyError(key, self.key_to_index, has_texts and not self._takes_rows())

    def _listed(self, keys: Any) -> list[Key]:
        return as_keys(keys, self.key_to_index)

    def _unpadded(self, keys: Any) -> list[Key]:
        """Keys as a list, without the masked entries or NaN that pad an array."""
        listed = self._listed(keys)
        if not hasattr(keys, "dtype"):
            return listed
        return [key for key in listed if isinstance(key, str | int) or not is_missing(key)]

    def _takes_rows(self) -> bool:
        """Whether an integer stands for a row. The answer is kept until the keys change."""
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
            room = np.zeros((max(length, len(array) * 5 // 4), *array.shape[1:]), array.dtype)
            room[: len(array)] = array
        if fill:
            room[len(array) : length] = fill
        self._spare[name] = (room[:length], room)
        return self._spare[name][0]


def vectors_of(given: Any) -> Any:
    """The `KeyedVectors` that were given, or those of a model."""
    if not isinstance(wv := getattr(given, "wv", given), VectorTable):
        kind = type(given)
        raise TypeError(
            f"this needs fastvec's KeyedVectors or a model, not {kind.__module__}.{kind.__name__}: "
            "KeyedVectors.load opens a file, and KeyedVectors.from_gensim converts gensim's"
        )
    return wv


def copy_origin(source: VectorTable, target: VectorTable) -> None:
    """Give `target` the tokenizer, the phrases and the recipe of `source`."""
    target.tokenizer, target.phrases = source.tokenizer, list(source.phrases)
    target.recipe = copy.deepcopy(source.recipe)


def resized(matrix: np.ndarray, shape: tuple[int, int], seed: int) -> np.ndarray:
    """`matrix` in another shape. New values are uniform within ±1 / width."""
    if matrix.shape == shape:
        return matrix
    result = (np.random.default_rng(seed).random(shape, np.float32) * 2 - 1) / shape[1]
    rows, columns = np.minimum(shape, matrix.shape)
    result[:rows, :columns] = matrix[:rows, :columns]
    return result


def _column(values: ArrayLike) -> np.ndarray:
    """Python's integers get 64 bits, which on Windows NumPy 1 would not give them."""
    column = np.asarray(values)
    is_plain = column.dtype.kind == "i" and not hasattr(values, "dtype")
    return column.astype(np.int64) if is_plain else column
