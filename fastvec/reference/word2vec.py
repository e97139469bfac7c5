"""The twins of `kernels.word2vec`, on matrices without padding. They take the same draws."""

from collections.abc import Iterator

import numpy as np

from fastvec.kernels.outputs import Negatives, Tree
from fastvec.kernels.simd import OCTET
from fastvec.kernels.word2vec import NOISE_TILE, TREE_TILE, Inputs, Pace, Text


def logistic(
    inputs: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The loss, and minus its derivative with respect to each pair's score.

    `weights[i, j]` counts the examples of that pair: above 0 for true ones, below 0 for noise.
    """
    margins = np.sign(weights) * (inputs @ outputs.T)
    loss = (np.abs(weights) * np.logaddexp(0, -margins)).sum(dtype=np.float64)
    return float(loss), weights * np.exp(-np.logaddexp(0, margins))


def _outputs(
    loss: Negatives | Tree, centres: np.ndarray, draw: int
) -> tuple[np.ndarray, np.ndarray]:
    """The output rows of some centre words, and each centre's sign for each of them."""
    if isinstance(loss, Negatives):
        noise = loss.noise[draw % len(loss.noise)]
        signs = np.hstack([-1.0 * (centres[:, None] != noise), np.eye(len(centres))])
        return np.concatenate([noise, centres]), signs
    paths = [loss.links[loss.starts[word] : loss.starts[word + 1]] for word in centres]
    links, owners = np.concatenate(paths), np.repeat(range(len(paths)), list(map(len, paths)))
    return links // 2, (owners == np.arange(len(paths))[:, None]) * (1.0 - 2 * (links % 2))


def _groups(text: Text, pace: Pace) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, float]]:
    """Neighbouring centres, the places around them, which place is whose context, and the rate."""
    for first in range(text.first, text.last, pace.centres):
        centres = np.arange(first, min(first + pace.centres, text.last))
        starts, stops = text.starts[centres, None], text.stops[centres, None]
        places = np.arange(starts.min(), stops.max())
        if len(centres) == 1:
            places = places[places != first]
        is_context = (starts <= places) & (places < stops) & (places != centres[:, None])
        yield centres, places, is_context, pace.rate - pace.decay * (first - text.first)


def _locks(inputs: Inputs, words: np.ndarray) -> np.ndarray:
    return inputs.locks[np.minimum(words, len(inputs.locks) - 1), None]


def _move_in_turn(
    inputs: Inputs, words: np.ndarray, outputs: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Move each input against the outputs as the earlier ones left them. Returns their change."""
    moved = outputs.copy()
    for word, lock, step in zip(words, _locks(inputs, words), steps, strict=True):
        change = lock * (step @ moved)
        moved += np.outer(step, inputs.vectors[word])
        inputs.vectors[word] += change
    return moved - outputs


def _bearable(steps: np.ndarray, square: float, limit: float) -> int:
    """How many inputs a block keeps. Outputs that share a lane of a register pull together."""
    sizes = np.pad(np.abs(steps), ((0, 0), (0, -steps.shape[1] % OCTET)))
    pulls = sizes.reshape(len(steps), -1, OCTET).sum(axis=1).cumsum(axis=0).max(axis=1) * square
    return min(len(steps), 1 + int(np.count_nonzero(pulls <= limit)))


def skipgram(text: Text, inputs: Inputs, loss: Negatives | Tree, pace: Pace) -> float:
    total, draw, most = 0.0, 0, TREE_TILE if isinstance(loss, Tree) else NOISE_TILE
    for centres, places, is_context, rate in _groups(text, pace):
        while len(places):
            words = text.words[places[: pace.contexts]]
            rows, signs = _outputs(loss, text.words[centres], draw)
            x, y = inputs.vectors[words], loss.vectors[rows]
            weights = is_context[:, : len(words)].T @ signs
            value, steps = logistic(x, y, weights)
            size = _bearable(rate * steps, x[-1] @ x[-1] + y[-1] @ y[-1], pace.pull)
            if size < len(words):
                words, (value, steps) = words[:size], logistic(x[:size], y, weights[:size])
            places, is_context = places[size:], is_context[:, size:]
            tile = most if len(words) > 1 else len(rows)
            for j in range(0, len(rows), tile):
                some = rows[j : j + tile]
                changes = _move_in_turn(
                    inputs, words, loss.vectors[some], rate * steps[:, j : j + tile]
                )
                np.add.at(loss.vectors, some, changes)
            total, draw = total + value, draw + 1
    return total


def cbow(text: Text, inputs: Inputs, loss: Negatives | Tree, pace: Pace) -> float:
    total = 0.0
    for draw, (centres, places, is_context, rate) in enumerate(_groups(text, pace)):
        words, sizes = text.words[places], is_context.sum(axis=1, keepdims=True)
        shares = is_context / np.maximum(sizes, 1)
        forward, backward = (shares, is_context) if pace.average else (is_context, shares)
        rows, signs = _outputs(loss, text.words[centres], draw)
        hidden = forward @ inputs.vectors[words]
        value, steps = logistic(hidden, loss.vectors[rows], signs * (sizes > 0))
        changes = _locks(inputs, words) * (backward.T @ (rate * steps) @ loss.vectors[rows])
        np.add.at(inputs.vectors, words, changes)
        np.add.at(loss.vectors, rows, rate * steps.T @ hidden)
        total += value
    return total
