"""Counting and joining phrases on token ids.

A string is cut at its delimiters into pieces, and stored as a path of piece ids in a trie. So the
token "a_b" and the pair "a", "b" share one count, as they do in a dictionary of strings.
"""

from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import address
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import LINE_FLOATS
from fastvec.kernels.simd import prefetch, zeros

ROOT, NO_NODE = 0, -1
WORD, CONNECTOR, EMPTY = range(3)
"""The kinds of token."""
EDGE, COUNT = range(2)
"""The columns of `Trie.nodes`. An edge is `parent << 32 | piece`."""
NODES, STRINGS, NEXT_RANK = range(3)
"""The items of `Trie.totals`."""
PIECE_MASK = (1 << 32) - 1
NO_PIECE = -1
"""It stands for an unknown piece in a search, and matches no edge."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 8


class Trie(NamedTuple):
    """Strings with counts. A node whose count is 0 only leads to others. Parents come first."""

    slots: np.ndarray  # int32 (power of two): nodes, open-addressed by their edges. 0 is free.
    nodes: np.ndarray  # int64 (capacity, 2)
    ranks: np.ndarray  # int64 (capacity): sorts the strings by when they were first counted.
    totals: np.ndarray  # int64 (3)


class Paths(NamedTuple):
    """String `i` is `pieces[starts[i] : starts[i + 1]]`."""

    pieces: np.ndarray  # int32, with one spare at the end.
    starts: np.ndarray  # int64


class KeyPaths(NamedTuple):
    """A corpus's keys, by id."""

    kinds: np.ndarray  # uint8
    leading: Paths  # The pieces of each token when it starts a string.
    following: Paths  # The pieces that each token adds to a string.
    heads: np.ndarray  # int32: the node that `leading` reaches, or NO_NODE.


@inline
def _slot(trie: Trie, edge: Any) -> Any:
    mixed = np.uint64(edge) * _MIXER
    mixed = (mixed ^ mixed >> np.uint64(32)) * _MIXER
    return np.int64(mixed >> np.uint64(32)) & (len(trie.slots) - 1)


@inline
def _child(trie: Trie, parent: int, piece: int, grow: bool) -> int:
    edge = np.int64(parent) << 32 | piece
    slot = _slot(trie, edge)
    while trie.slots[slot]:
        node = trie.slots[slot]
        if trie.nodes[node, EDGE] == edge:
            return node
        slot = (slot + 1) & (len(trie.slots) - 1)
    if not grow:
        return NO_NODE
    added = trie.totals[NODES]
    trie.slots[slot] = added
    trie.nodes[added, EDGE] = edge
    trie.totals[NODES] += 1
    return added


@inline
def _walk(trie: Trie, node: Any, paths: Paths, string: int, grow: bool) -> Any:
    at = paths.starts[string]
    while node != NO_NODE and at < paths.starts[string + 1]:
        node = _child(trie, node, paths.pieces[at], grow)
        at += 1
    return node


@inline
def _count(trie: Trie, node: int) -> None:
    if trie.nodes[node, COUNT] == 0:
        trie.ranks[node] = trie.totals[NEXT_RANK]
        trie.totals[NEXT_RANK] += 1
        trie.totals[STRINGS] += 1
    trie.nodes[node, COUNT] += 1


@inline
def _count_at(trie: Trie, node: int) -> int:
    return 0 if node == NO_NODE else trie.nodes[node, COUNT]


@inline
def _likely_slot(trie: Trie, tokens: KeyPaths, ids: np.ndarray, at: int) -> int:
    """Where the search for the pair that ends here will start, if both are plain words."""
    piece = tokens.following.pieces[tokens.following.starts[ids[at]]]
    return _slot(trie, np.int64(tokens.heads[ids[at - 1]]) << 32 | piece)


@kernel
def walk_paths(trie: Trie, paths: Paths, grow: bool, found: np.ndarray) -> None:
    """Find each string's node. One that is missing is added with `grow`, and else is NO_NODE."""
    for string in range(len(found)):
        found[string] = _walk(trie, np.int64(ROOT), paths, string, grow)


@kernel
def find_count(slots: np.ndarray, nodes: np.ndarray, totals: np.ndarray, pieces: np.ndarray) -> int:
    """The count of one string. The arguments are plain arrays, which Numba takes quickest."""
    trie = Trie(slots, nodes, totals, totals)  # A search reads no ranks.
    node: Any = np.int64(ROOT)
    for at in range(len(pieces)):
        node = _child(trie, node, pieces[at], False)
        if node == NO_NODE:
            return 0
    return nodes[node, COUNT]


@kernel
def count_strings(
    trie: Trie,
    tokens: KeyPaths,
    ids: np.ndarray,
    offsets: np.ndarray,
    cursor: tuple[int, int, int],
    stop: int,
    most_nodes: int,
    most_strings: int,
) -> tuple[tuple[int, int, int], bool]:
    """Count each word, and each run of a word, any connector words and the next word.

    `cursor` is a token's position, its sentence, and the node of the run so far. The kernel pauses
    at the position `stop`, past `most_nodes`, or when a sentence ends with over `most_strings`.
    It returns the new cursor, and whether it paused for `most_strings`.
    """
    at, sentence, run = cursor
    while sentence < len(offsets) - 1:
        while at < offsets[sentence + 1]:
            if at == stop or trie.totals[NODES] > most_nodes:
                return (at, sentence, run), False
            if at + 2 * _AHEAD < len(ids):
                far = _likely_slot(trie, tokens, ids, at + 2 * _AHEAD)
                near = np.int64(trie.slots[_likely_slot(trie, tokens, ids, at + _AHEAD)])
                head = max(ROOT, tokens.heads[ids[at + _AHEAD]])
                prefetch(address(trie.slots, far), zeros(LINE_FLOATS, 1), True)
                for node in near, head:
                    prefetch(address(trie.nodes, node), zeros(LINE_FLOATS, 1), True)
            token = ids[at]
            at += 1
            run = _walk(trie, run, tokens.following, token, True)
            if tokens.kinds[token] != CONNECTOR:
                if tokens.heads[token] == NO_NODE:
                    tokens.heads[token] = _walk(trie, np.int64(ROOT), tokens.leading, token, True)
                _count(trie, tokens.heads[token])
                if run != NO_NODE:
                    _count(trie, run)
                run = tokens.heads[token]
        sentence, run = sentence + 1, NO_NODE
        if trie.totals[STRINGS] > most_strings:
            return (at, sentence, run), True
    return (at, sentence, run), False


@kernel
def add_trie(trie: Trie, other: Trie, pieces: np.ndarray, least: int, places: np.ndarray) -> None:
    """Add the other's counts of `least` or more. Its piece `i` is `pieces[i]` here.

    `places` is scratch, one for each of its nodes, that starts as zeros.
    """
    for node in range(len(places) - 1, ROOT, -1):
        if places[node] or other.nodes[node, COUNT] >= least:
            places[node] = places[other.nodes[node, EDGE] >> 32] = 1
    places[ROOT] = ROOT
    for node in range(len(places)):
        if node + 2 * _AHEAD < len(places):
            ahead = other.nodes[node + 2 * _AHEAD, EDGE]
            slot = _slot(trie, np.int64(places[ahead >> 32]) << 32 | pieces[ahead & PIECE_MASK])
            prefetch(address(trie.slots, slot), zeros(LINE_FLOATS, 1), True)
        edge, count = other.nodes[node, EDGE], other.nodes[node, COUNT]
        if places[node]:
            places[node] = _child(trie, places[edge >> 32], pieces[edge & PIECE_MASK], True)
        if count >= max(least, 1):
            if trie.nodes[places[node], COUNT] == 0:
                trie.ranks[places[node]] = trie.totals[NEXT_RANK] + other.ranks[node]
                trie.totals[STRINGS] += 1
            trie.nodes[places[node], COUNT] += count
    trie.totals[NEXT_RANK] += other.totals[NEXT_RANK]


@kernel
def read_paths(nodes: np.ndarray, chosen: np.ndarray, paths: Paths) -> None:
    """Fill in the paths to the chosen nodes: `starts` alone, if there is no room for pieces."""
    for string in range(len(chosen)):
        node, length = chosen[string], 0
        while node != ROOT:
            length += 1
            if len(paths.pieces):
                paths.pieces[paths.starts[string + 1] - length] = nodes[node, EDGE] & PIECE_MASK
            node = nodes[node, EDGE] >> 32
        paths.starts[string + 1] = paths.starts[string] + length


@kernel
def find_runs(
    trie: Trie, tokens: KeyPaths, ids: np.ndarray, offsets: np.ndarray, runs: np.ndarray
) -> int:
    """List the runs that the trie holds, and return how many there are.

    A line of `runs` has the positions of the first and last words, and then the counts of the run,
    its first word and its last. A run may start where the one before it ends.
    """
    found = 0
    for sentence in range(len(offsets) - 1):
        first, run = 0, NO_NODE
        for at in range(offsets[sentence], offsets[sentence + 1]):
            token = ids[at]
            run = _walk(trie, run, tokens.following, token, False)
            if tokens.kinds[token] != CONNECTOR:
                if run != NO_NODE and trie.nodes[run, COUNT]:
                    runs[found, 0], runs[found, 1] = first, at
                    runs[found, 2] = trie.nodes[run, COUNT]
                    runs[found, 3] = _count_at(trie, tokens.heads[ids[first]])
                    runs[found, 4] = _count_at(trie, tokens.heads[token])
                    found += 1
                first = at
                run = tokens.heads[token] if tokens.kinds[token] == WORD else NO_NODE
    return found


@kernel
def join_runs(
    kinds: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    runs: np.ndarray,
    numbers: np.ndarray,
    numbered: int,
    new_ids: np.ndarray,
    new_ends: np.ndarray,
) -> int:
    """Replace runs, given as (first position, last position, id, ...), from left to right.

    Each id `i` is written as `numbers[i]`. Where that is -1, it takes the next number after the
    `numbered` in use. Returns how many are in use then.
    """
    written = run = 0
    for sentence in range(len(offsets) - 1):
        at = offsets[sentence]
        while at < offsets[sentence + 1]:
            while run < len(runs) and runs[run, 0] < at:
                run += 1
            token = np.int64(ids[at])
            is_dropped = kinds[token] == EMPTY
            if run < len(runs) and runs[run, 0] == at:
                at, token = runs[run, 1], runs[run, 2]
            at += 1
            if not is_dropped:
                if numbers[token] < 0:
                    numbers[token] = numbered
                    numbered += 1
                new_ids[written] = numbers[token]
                written += 1
        new_ends[sentence] = written
    return numbered
