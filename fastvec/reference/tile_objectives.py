"""The twins of `kernels.objectives`: which output rows stand for a tile's targets.

Each is a `tile.Objective`: called with a tile's pieces, it returns the pairs of each. Shared rows
meet all examples of the tile, and own rows one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastvec.reference.tile import Examples, Pairs


@dataclass
class SharedNoise:
    """The targets, and then a window of the noise words, which slides from tile to tile.

    The textbook takes `negatives` words for each target. So each of the window's words gets
    `negatives / shared` times the weight of the targets, leaving out those that are this word.

    Attributes:
        words: The noise words. At their end, the window starts again.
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

    def __call__(self, pieces: list[Examples]) -> list[Pairs]:
        found = [self._pairs(piece.targets, piece.weights) for piece in pieces]
        self.first -= len(pieces) * (self.shared - self.fresh)
        return found

    def _pairs(self, targets: np.ndarray, weights: np.ndarray) -> Pairs:
        if not 0 <= self.first <= len(self.words) - self.shared:
            self.first = 0
        noise = self.words[self.first : self.first + self.shared]
        self.first += self.shared
        against = (noise[:, None] != targets) @ weights * (self.negatives / self.shared)
        positive, negative = np.vstack([weights, 0 * against]), np.vstack([0 * weights, against])
        return Pairs(np.concatenate([targets, noise]), positive, negative)


@dataclass
class OwnNoise:
    """The textbook's form: new noise words for each target of each example.

    Attributes:
        words: The noise words.
        negatives: For each target.
        most: A piece may need so many. If fewer are left, the words start again.
        first: The next noise word.
    """

    words: np.ndarray
    negatives: int
    most: int
    first: int = 0

    def __call__(self, pieces: list[Examples]) -> list[Pairs]:
        return [_pairs(list(self._rows(piece)), piece) for piece in pieces]

    def _rows(self, piece: Examples) -> Iterator[tuple[int, int, np.ndarray]]:
        if self.first > len(self.words) - self.most:
            self.first = 0
        for target, weights in _each_prediction(piece):
            yield target, 1, weights
            noise = self.words[self.first : self.first + self.negatives]
            yield from ((word, 0, weights) for word in noise if word != target)
            self.first += self.negatives


@dataclass
class SharedPaths:
    """The nodes above all targets. Near the root, a node comes once, with its summed weights.

    Attributes:
        paths: Each word's way from the root, as `2 * node + branch`.
        top_levels: The levels in which nodes are merged.
    """

    paths: Sequence[Sequence[int]]
    top_levels: int

    def __call__(self, pieces: list[Examples]) -> list[Pairs]:
        return [self._pairs(piece) for piece in pieces]

    def _pairs(self, piece: Examples) -> Pairs:
        merged: dict[tuple[int, int], np.ndarray] = {}
        for number, (target, weights) in enumerate(zip(piece.targets, piece.weights, strict=True)):
            for level, link in enumerate(self.paths[target]):
                key = link // 2, 0 if level < self.top_levels else number
                merged.setdefault(key, np.zeros((2, len(weights))))[link % 2] += weights
        by_branch = np.reshape(list(merged.values()), (-1, 2, piece.weights.shape[1]))
        return Pairs(np.array([node for node, _ in merged], int), by_branch[:, 0], by_branch[:, 1])


@dataclass
class OwnPaths:
    """The textbook's form: each example meets the nodes above its own target.

    Attributes:
        paths: Each word's way from the root, as `2 * node + branch`.
    """

    paths: Sequence[Sequence[int]]

    def __call__(self, pieces: list[Examples]) -> list[Pairs]:
        return [_pairs(list(self._rows(piece)), piece) for piece in pieces]

    def _rows(self, piece: Examples) -> Iterator[tuple[int, int, np.ndarray]]:
        for target, weights in _each_prediction(piece):
            yield from ((link // 2, 1 - link % 2, weights) for link in self.paths[target])


def _each_prediction(piece: Examples) -> Iterator[tuple[int, np.ndarray]]:
    """Example by example: each of its targets, with weights that are 0 for the other examples."""
    owners = np.eye(piece.weights.shape[1])
    for example, target in np.argwhere(piece.weights.T):
        yield piece.targets[target], owners[example] * piece.weights[target]


def _pairs(entries: list[tuple[int, int, np.ndarray]], piece: Examples) -> Pairs:
    """From each output's row, its label and its weights."""
    rows, labels = np.array([entry[:2] for entry in entries], int).reshape(-1, 2).T
    weights = np.reshape([entry[2] for entry in entries], (-1, piece.weights.shape[1]))
    return Pairs(rows, weights * labels[:, None], weights * (1 - labels[:, None]))
