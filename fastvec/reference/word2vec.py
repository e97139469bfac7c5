"""The twins of `kernels.word2vec`, on matrices without padding. They take the same draws."""

from collections.abc import Iterator

import numpy as np

from fastvec.kernels.outputs import Negatives, Tree
from fastvec.kernels.word2vec import Inputs, Pace, Text


def logistic(
    inputs: np.ndarray, outputs: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, and the directions in which the inputs and the outputs lower it.

    `weights[i, j]` counts the examples of that pair: above 0 for true ones, below 0 for noise.
    """
    margins = np.sign(weights) * (inputs @ outputs.T)
    steps = weights * np.exp(-np.logaddexp(0, margins))
    loss = (np.abs(weights) * np.logaddexp(0, -margins)).sum(dtype=np.float64)
    return float(loss), steps @ outputs, steps.T @ inputs


def _outputs(
    loss: Negatives | Tree, centres: np.ndarray, draw: int
) -> tuple[np.ndarray, np.ndarray]:
    """The output rows of some centre words, and each centre's sign for each of them."""
    if isinstance(loss, Negatives):
        noise = loss.noise[draw]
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


def _move_inputs(inputs: Inputs, words: np.ndarray, steps: np.ndarray) -> None:
    locks = inputs.locks[np.minimum(words, len(inputs.locks) - 1), None]
    np.add.at(inputs.vectors, words, locks * steps)


def skipgram(text: Text, inputs: Inputs, loss: Negatives | Tree, pace: Pace) -> float:
    total, draw = 0.0, 0
    for centres, places, is_context, rate in _groups(text, pace):
        for first in range(0, len(places), pace.contexts):
            block = slice(first, first + pace.contexts)
            words = text.words[places[block]]
            rows, signs = _outputs(loss, text.words[centres], draw)
            weights = is_context[:, block].T @ signs
            value, to_inputs, to_outputs = logistic(
                inputs.vectors[words], loss.vectors[rows], weights
            )
            _move_inputs(inputs, words, rate * to_inputs)
            np.add.at(loss.vectors, rows, rate * to_outputs)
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
        value, to_hidden, to_outputs = logistic(hidden, loss.vectors[rows], signs * (sizes > 0))
        _move_inputs(inputs, words, rate * backward.T @ to_hidden)
        np.add.at(loss.vectors, rows, rate * to_outputs)
        total += value
    return total
