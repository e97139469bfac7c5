"""The twins of `kernels.objectives`: which output rows stand for a tile's targets.

Each is a `tile.Objective`: called with a tile's pieces, it returns the blocks of pairs of each.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tests.twins.tile import Examples, Pairs

_Entry = tuple[int, int, np.ndarray]
"""An output's row, its label, and its weight for each example."""


@dataclass
class SharedNoise:
    """The targets, and then a window of the noise words, which slides from tile to tile.

    The textbook takes `negatives` words for each target. So each of the window's words gets
    `negatives / shared` times the weight of the targets, leaving out those that are this word.

    Attributes:
        words: The noise words, which go round.
        negatives: The textbook's noise words for each target.
        shared: The window's length. The pieces of a tile have windows side by side.
        fresh: How far each piece slides the window.
        first: Where the next window starts.
    """

    words: np.ndarray
    negatives: int
    shared: int
    fresh: int
    first: int = 0

    def __call__(self, pieces: list[Examples]) -> list[list[Pairs]]:
        found = [[self._pairs(piece.targets, piece.weights)] for piece in pieces]
        self.first -= len(pieces) * (self.shared - self.fresh)
        return found

    def _pairs(self, targets: np.ndarray, weights: np.ndarray) -> Pairs:
        noise = self.words.take(self.first + np.arange(self.shared), mode="wrap")
        self.first += self.shared
        against = (noise[:, None] != targets) @ weights * (self.negatives / self.shared)
        positive, negative = np.vstack([weights, 0 * against]), np.vstack([0 * weights, against])
        return Pairs(np.concatenate([targets, noise]), positive, negative)


@dataclass
class QuadNoise:
    """Each example meets its own target, and noise words that it shares with three others.

    The examples are dealt out to the quads in turn, and a block is one quad.

    Attributes:
        words: The noise words, which go round.
        negatives: The textbook's noise words for each target.
        shared: The noise words of a quad.
        first: The next noise word.
    """

    words: np.ndarray
    negatives: int
    shared: int
    first: int = 0

    def __call__(self, pieces: list[Examples]) -> list[list[Pairs]]:
        return [_blocks(self._quads(piece), piece) for piece in pieces]

    def _quads(self, piece: Examples) -> Iterator[list[_Entry]]:
        count = -(-len(piece.targets) // 4)
        for quad in range(count):
            targets, weights = piece.targets[quad::count], piece.weights[quad::count]
            noise = self.words.take(self.first + np.arange(self.shared), mode="wrap")
            self.first += self.shared
            against = (noise[:, None] != targets) @ weights * (self.negatives / self.shared)
            own = [(target, 1, each) for target, each in zip(targets, weights, strict=True)]
            yield own + [(word, 0, each) for word, each in zip(noise, against, strict=True)]


@dataclass
class OwnNoise:
    """The textbook's form: new noise words for each example's target.

    Attributes:
        words: The noise words, which go round.
        negatives: For each target.
        block: The most examples in a block. No two of them have the same target.
        first: The next noise word.
    """

    words: np.ndarray
    negatives: int
    block: int = 1
    first: int = 0

    def __call__(self, pieces: list[Examples]) -> list[list[Pairs]]:
        return [_blocks(self._groups(each), each) for each in pieces]

    def _groups(self, piece: Examples) -> list[list[_Entry]]:
        groups, targets = [[]], []
        for target, weights in zip(piece.targets, piece.weights, strict=True):
            if len(targets) == self.block or target in targets:
                groups.append([])
                targets.clear()
            groups[-1] += self._rows(target, weights)
            targets.append(target)
        return groups

    def _rows(self, target: int, weights: np.ndarray) -> list[_Entry]:
        if not weights.any():
            return []
        noise = self.words.take(self.first + np.arange(self.negatives), mode="wrap")
        self.first += self.negatives
        return [(target, 1, weights), *((word, 0, weights) for word in noise if word != target)]


@dataclass
class SharedPaths:
    """The nodes above all targets. A node comes once, with its summed weights.

    Attributes:
        paths: Each word's way from the root, as `2 * node + branch`.
    """

    paths: Sequence[Sequence[int]]

    def __call__(self, pieces: list[Examples]) -> list[list[Pairs]]:
        return [[self._pairs(piece)] for piece in pieces]

    def _pairs(self, piece: Examples) -> Pairs:
        merged: dict[int, np.ndarray] = {}
        for target, weights in zip(piece.targets, piece.weights, strict=True):
            for link in self.paths[target]:
                merged.setdefault(link // 2, np.zeros((2, len(weights))))[link % 2] += weights
        by_branch = np.reshape(list(merged.values()), (-1, 2, piece.weights.shape[1]))
        return Pairs(np.array(list(merged), int), by_branch[:, 0], by_branch[:, 1])


@dataclass
class OwnPaths:
    """The textbook's form: each example meets the nodes above its target. A block is one example.

    Attributes:
        paths: Each word's way from the root, as `2 * node + branch`.
    """

    paths: Sequence[Sequence[int]]

    def __call__(self, pieces: list[Examples]) -> list[list[Pairs]]:
        return [_blocks(map(self._rows, each.targets, each.weights), each) for each in pieces]

    def _rows(self, target: int, weights: np.ndarray) -> list[_Entry]:
        return [(link // 2, 1 - link % 2, weights) for link in self.paths[target]]


def _blocks(groups: Iterable[list[_Entry]], piece: Examples) -> list[Pairs]:
    return [_pairs(entries, piece) for entries in groups]


def _pairs(entries: list[_Entry], piece: Examples) -> Pairs:
    rows, labels = np.array([entry[:2] for entry in entries], int).reshape(-1, 2).T
    weights = np.reshape([entry[2] for entry in entries], (-1, piece.weights.shape[1]))
    return Pairs(rows, weights * labels[:, None], weights * (1 - labels[:, None]))
