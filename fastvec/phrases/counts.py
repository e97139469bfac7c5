"""Counts of words and candidate phrases: a mapping from strings, stored as a trie of ids."""

import functools
import itertools
import threading
from collections.abc import (
    Callable,
    Container,
    ItemsView,
    Iterator,
    Mapping,
    MutableMapping,
    Sequence,
    ValuesView,
)
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from fastvec._support.checks import whole_number
from fastvec._support.machine import require_memory
from fastvec.corpus import Corpus
from fastvec.kernels.phrases import (
    CONNECTOR,
    COUNT,
    EDGE,
    EMPTY,
    NEXT_RANK,
    NO_NODE,
    NO_PIECE,
    NODES,
    PIECE_MASK,
    ROOT,
    STRINGS,
    WORD,
    KeyPaths,
    Paths,
    Trie,
    add_trie,
    count_strings,
    find_count,
    find_runs,
    read_paths,
    walk_paths,
)
from fastvec.storage.keys import pack_keys, unpack_keys

Sieve = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Chooses strings by their number of words, and the counts of first word, last word and whole."""

Locked = TypeVar("Locked", bound=Callable[..., Any])

_STEP_TOKENS = 1 << 21
_MOST_NODES = 1 << 31
_BYTES_PER_NODE = 32


class Unnumbered(NamedTuple):
    """Sentences as a `Corpus` holds them, but with a key for every token, repeated or not.

    For a few sentences, finding the distinct words would take longer than it saves.
    """

    index_to_key: list[str]
    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, sentences: list[list[str]]) -> "Unnumbered":
        keys = [*itertools.chain.from_iterable(sentences)]
        return cls(keys, *_ids_and_offsets(*map(len, sentences)))


@functools.lru_cache(64)
def _ids_and_offsets(*lengths: int) -> tuple[np.ndarray, np.ndarray]:
    """The arrays of sentences of these lengths, in which each token has an id of its own."""
    ids = np.arange(sum(lengths), dtype=np.int32)
    offsets = np.array([0, *itertools.accumulate(lengths)], np.int64)
    # A corpus's arrays are read-only too, so the kernels need not be compiled again.
    ids.setflags(write=False)
    offsets.setflags(write=False)
    return ids, offsets


def _empty_trie(room: int) -> Trie:
    capacity, remedy = 1 << room.bit_length(), "lower max_vocab_size"
    if capacity > _MOST_NODES:
        raise MemoryError(f"there are over a billion candidate phrases: {remedy}")
    if capacity > _STEP_TOKENS:
        require_memory(capacity * _BYTES_PER_NODE, "counting phrases", remedy)
    slots, nodes = np.zeros(2 * capacity, np.int32), np.zeros((capacity, 2), np.int64)
    return Trie(slots, nodes, np.zeros(capacity, np.int64), np.array([1, 0, 0], np.int64))


def _alone(method: Locked) -> Locked:
    """Kernels release the GIL, so another thread could otherwise change the trie under one."""

    @functools.wraps(method)
    def locked(counts: "StringCounts", *arguments: Any) -> Any:
        with counts.lock:
            return method(counts, *arguments)

    return cast(Locked, locked)


class StringCounts(MutableMapping[str, int]):
    """Positive counts of strings, in the order in which they were first counted.

    A string is cut into pieces at the delimiter, and is the path of those pieces in the trie.
    `version` is an object that is replaced whenever the counts change. A loop over the counts
    lists them in a dictionary, which answers later loops and lookups until they change.
    """

    def __init__(self, delimiter: str, counts: Mapping[str, int] | None = None) -> None:
        self.delimiter, self.lock = delimiter, threading.RLock()
        # Strings are cut at one character, since a longer delimiter can overlap itself.
        self._separator = delimiter[:1]
        self._pieces: dict[str, int] = {}
        self.trie = _empty_trie(1)
        self._mark_changed()
        if counts:
            values = np.array(list(counts.values()))
            if values.dtype.kind == "f" and (values % 1).any():
                raise ValueError("the counts of phrases must be whole numbers: round them")
            self._assign(list(counts), values.astype(np.int64))

    @_alone
    def count(self, corpus: Corpus | Unnumbered, connector_words: Container[str], most: int) -> int:
        """Count a corpus's words, and its runs of a word, any connector words and a word.

        Whenever a sentence ends with over `most` strings, those with a count below a floor are
        dropped. The floor starts at 1 and rises by 1 each time. Its last value is returned.
        """
        self._mark_changed()
        tokens = self.tokens(corpus.index_to_key, connector_words, grow=True)
        lengths = tokens.following.starts[1:] - tokens.following.starts[:-1]
        # One token adds at most so many nodes: its own path, and its part of a run's.
        per_token = 2 * int(lengths[lengths.argmax()]) if len(lengths) else 0
        self._make_room(min(len(corpus.ids), most, _STEP_TOKENS - 2))
        cursor, floor = (0, 0, NO_NODE), 1
        while cursor[1] < len(corpus.offsets) - 1:
            self._make_room(per_token)
            limits = cursor[0] + _STEP_TOKENS, len(self.trie.nodes) - per_token, most
            cursor, is_full = count_strings(
                self.trie, tokens, corpus.ids, corpus.offsets, cursor, *limits
            )
            if is_full:
                self._rebuild(self._size, floor)
                tokens.heads[:] = NO_NODE
                floor += 1
        return floor

    @_alone
    def add(self, other: "StringCounts") -> None:
        """Add other counts, which have the same delimiter, to these."""
        self._mark_changed()
        is_used = np.zeros(len(other._pieces), bool)
        is_used[other.trie.nodes[1 : other._size, EDGE] & PIECE_MASK] = True
        pieces = np.zeros(len(is_used), np.int32)
        pieces[is_used] = self._number(list(itertools.compress(other._pieces, is_used.tolist())))
        self._make_room(other._size)
        add_trie(self.trie, other.trie, pieces, 1, np.zeros(other._size, np.int32))

    @_alone
    def prune(self, least: int) -> None:
        """Drop the strings whose count is below `least`, and free their memory."""
        self._rebuild(self._size, least)
        kept = StringCounts(self.delimiter)
        kept.add(self)
        vars(self).update(vars(kept), lock=self.lock)

    @_alone
    def at_least(self, least: int, keep: Sieve | None = None) -> dict[str, int]:
        """List the strings whose count is at least `least`, which must be positive.

        If the delimiter is one character, `keep` narrows the list to the strings that it chooses,
        with their first and last words.
        """
        nodes = self.trie.nodes[: self._size]
        chosen = np.flatnonzero(nodes[:, COUNT] >= least)
        if keep and len(self.delimiter) == 1:
            pieces, starts = self._read(chosen)
            singles = np.arange(len(self._pieces) + 1, dtype=np.int64)
            # A missing word gets the root, whose count is 0.
            words = self._walk(Paths(singles.astype(np.int32), singles), False).clip(ROOT)
            ends = np.stack([words[pieces[starts[:-1]]], words[pieces[starts[1:] - 1]], chosen])
            chosen = np.unique(ends[:, keep(np.diff(starts), *nodes[ends, COUNT])])
            chosen = chosen[nodes[chosen, COUNT] > 0]
        chosen = chosen[np.argsort(self.trie.ranks[chosen], kind="stable")]
        pieces, starts = self._read(chosen)
        texts = np.fromiter(self._pieces, object, len(self._pieces))[pieces].tolist()
        join = self._separator.join
        strings = [join(texts[begin:end]) for begin, end in itertools.pairwise(starts.tolist())]
        return dict(zip(strings, nodes[chosen, COUNT].tolist(), strict=True))

    @_alone
    def runs(self, sentence: list[str], connector_words: Container[str]) -> list[list[int]]:
        """List the runs of a sentence that have been counted, as `find_runs` does."""
        ids, offsets = _ids_and_offsets(len(sentence))
        tokens, runs = self.tokens(sentence, connector_words), np.empty((len(ids), 5), np.int64)
        return runs[: find_runs(self.trie, tokens, ids, offsets, runs)].tolist()

    def tokens(
        self, keys: Sequence[str], connector_words: Container[str], grow: bool = False
    ) -> KeyPaths:
        """Give the kernels the kind, the path and the trie's node of each of a corpus's keys.

        With `grow`, unknown pieces get numbers, so that they can be counted.
        """
        leading = following = self._paths(keys, grow)
        if rest := self.delimiter[1:]:
            following = self._paths([rest + key for key in keys], grow)
        kinds = [CONNECTOR if key in connector_words else WORD if key else EMPTY for key in keys]
        return KeyPaths(np.array(kinds, np.uint8), leading, following, self._walk(leading, False))

    def to_arrays(self) -> dict[str, np.ndarray]:
        nodes, ranks = self.trie.nodes[: self._size], self.trie.ranks[: self._size]
        return {"nodes": nodes, "ranks": ranks, **pack_keys(self._pieces, "pieces")}

    @classmethod
    def from_arrays(cls, delimiter: str, arrays: Mapping[str, np.ndarray]) -> "StringCounts":
        """Check and read what `to_arrays` wrote."""
        saved, counts = cls(delimiter), cls(delimiter)
        saved._number(unpack_keys(arrays, "pieces"))
        nodes, ranks = (np.array(arrays[name], np.int64, order="C") for name in ("nodes", "ranks"))
        if not (
            ranks.ndim == 1
            and nodes.shape == (len(ranks), 2)
            and min(nodes.min(), ranks.min()) >= 0
            and (nodes[1:, EDGE] >> 32 <= np.arange(len(nodes) - 1)).all()
            and (nodes[1:, EDGE] & PIECE_MASK < len(saved._pieces)).all()
        ):
            raise ValueError("its counts do not form a tree")
        totals = np.array([len(nodes), 0, ranks.max() + 1], np.int64)
        saved.trie = Trie(saved.trie.slots, nodes, ranks, totals)
        counts.add(saved)
        return counts

    def items(self) -> ItemsView[str, int]:
        """A snapshot of every string with its count."""
        return self._listed().items()

    def values(self) -> ValuesView[int]:
        """A snapshot of the counts."""
        return self._listed().values()

    def get(self, string: str, default: Any = None) -> Any:
        return (self._listing.get(string) if self._listing else self._find(string)) or default

    def __contains__(self, string: object) -> bool:
        return string in self._listing if self._listing else self._find(string) > 0

    def __getitem__(self, string: str) -> int:
        if self._listing:
            return self._listing[string]
        if count := self._find(string):
            return count
        raise KeyError(string)

    def __setitem__(self, string: str, count: int) -> None:
        self._assign([string], np.array([whole_number("a count", count, 0)], np.int64))

    def __delitem__(self, string: str) -> None:
        if string not in self:
            raise KeyError(string)
        self[string] = 0

    @_alone
    def clear(self) -> None:
        vars(self).update(vars(StringCounts(self.delimiter)), lock=self.lock)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed())

    def __len__(self) -> int:
        return int(self.trie.totals[STRINGS])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.delimiter, self.to_arrays())

    def __repr__(self) -> str:
        return f"StringCounts({len(self):,} strings)"

    @property
    def _size(self) -> int:
        return int(self.trie.totals[NODES])

    def _mark_changed(self) -> None:
        self.version = object()
        self._listing: dict[str, int] = {}  # It is replaced, since a loop may still be reading it.

    def _listed(self) -> dict[str, int]:
        if not self._listing:
            self._listing = self.at_least(1)
        return self._listing

    def _number(self, pieces: list[str]) -> np.ndarray:
        """Return the pieces' ids, and give new pieces the next ones."""
        known = self._pieces
        return np.array([known.setdefault(piece, len(known)) for piece in pieces], np.int32)

    def _split(self, string: str) -> list[str]:
        return string.split(self._separator) if self._separator else list(string)

    def _paths(self, strings: Sequence[str], grow: bool = True) -> Paths:
        """Cut strings into pieces. An unknown piece gets a number with `grow`, or else NO_PIECE."""
        try:
            pieces = self._split(self._separator.join(strings))
        except TypeError:
            culprit = next(each for each in strings if not isinstance(each, str))
            raise TypeError(f"phrases are made of strings, not of {culprit!r}") from None
        known, separator = self._pieces, self._separator
        if grow:
            numbers = [known.setdefault(piece, len(known)) for piece in pieces]
        else:
            numbers = [known.get(piece, NO_PIECE) for piece in pieces]
        numbers.append(0)  # The kernel's prefetch may read one piece past the end.
        if separator and len(pieces) == len(strings):
            starts = np.arange(len(numbers), dtype=np.int64)
        else:
            # With no separator the pieces are characters, and `count("")` is their number plus one.
            counts = map(str.count, strings, itertools.repeat(separator))
            starts = np.fromiter(itertools.accumulate(counts, initial=0), np.int64)
            starts += np.arange(len(starts), dtype=np.int64) * (1 if separator else -1)
        return Paths(np.fromiter(numbers, np.int32, len(numbers)), starts)

    def _walk(self, paths: Paths, grow: bool) -> np.ndarray:
        if grow:
            self._make_room(len(paths.pieces))
        nodes = np.empty(len(paths.starts) - 1, np.int32)
        walk_paths(self.trie, paths, grow, nodes)
        return nodes

    def _read(self, nodes: np.ndarray) -> Paths:
        """List the paths to some nodes. The first pass measures them, and the second fills them."""
        starts = np.zeros(len(nodes) + 1, np.int64)
        read_paths(self.trie.nodes, nodes, Paths(np.empty(0, np.int32), starts))
        read_paths(self.trie.nodes, nodes, paths := Paths(np.empty(starts[-1], np.int32), starts))
        return paths

    def _find(self, string: object) -> int:
        """A string's count in the trie, which is 0 if it is missing."""
        if not isinstance(string, str):
            return 0
        pieces = [self._pieces.get(piece, NO_PIECE) for piece in self._split(string)]
        slots, nodes, _, totals = self.trie
        return find_count(slots, nodes, totals, np.array(pieces, np.int32))

    @_alone
    def _assign(self, strings: list[str], counts: np.ndarray) -> None:
        self._mark_changed()
        found, counts = self._walk(self._paths(strings), True), counts.clip(0)
        _, nodes, ranks, totals = self.trie
        new = found[nodes[found, COUNT] == 0]
        ranks[new] = totals[NEXT_RANK] + np.arange(len(new), dtype=np.int64)
        totals[NEXT_RANK] += len(new)
        totals[STRINGS] += np.count_nonzero(counts) - (len(found) - len(new))
        nodes[found, COUNT] = counts

    def _make_room(self, more: int) -> None:
        if self._size + more > len(self.trie.nodes):
            self._rebuild(self._size + more, 0)

    def _rebuild(self, room: int, least: int) -> None:
        """Copy the trie into a new one, without the counts below `least`. At 0, no node moves."""
        trie, pieces = _empty_trie(room), np.arange(len(self._pieces), dtype=np.int32)
        add_trie(trie, self.trie, pieces, least, np.zeros(self._size, np.int32))
        self.trie = trie
