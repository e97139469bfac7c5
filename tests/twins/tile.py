"""The twin of `kernels.sgd`: a few neighbouring examples take one step of SGD together.

The textbook draws a window for each word and noise words for each target. A tile draws less, and
gives each pair of an example and an output row the weight that it would have had on average. So
its expected gradient is the textbook's, and each row that it fetches serves several examples.

All input rows are in one matrix here: those of the words first, and then n-grams or tags.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastvec.reference.doc2vec import padded_contexts
from fastvec.reference.objectives import sigmoid
from tests.twins.draws import Text


class Examples(NamedTuple):
    """What the examples of a tile are made of, and what they predict.

    Attributes:
        rows: Input rows, with repeats.
        forward: `[i, p, r]` is the weight of `rows[r]` in part p of hidden vector i. Only a
            concatenation has more than one part.
        backward: `[i, p, r]` is that row's share of that part's step.
        targets: Words, with repeats.
        weights: `[t, i]` is how often example i predicts `targets[t]`.
    """

    rows: np.ndarray
    forward: np.ndarray
    backward: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class Pairs(NamedTuple):
    """The logistic regressions of a tile.

    Attributes:
        rows: Output rows, with repeats.
        positive: `[k, i]` is how often `rows[k]` meets example i with the label 1.
        negative: The same for the label 0.
    """

    rows: np.ndarray
    positive: np.ndarray
    negative: np.ndarray


Objective = Callable[[list[Examples]], list[list[Pairs]]]
"""One of `tile_objectives`. A tile with too many targets or tags comes in several pieces, and a
piece's pairs in one block or several."""

_QUAD = 4


@dataclass(frozen=True)
class Method:
    """How a text becomes examples, and how far they move the rows.

    Attributes:
        window: The largest window size.
        skipgram: A word predicts its contexts. Otherwise `contexts` and `tags` predict a word.
        contexts: Whether the words in a window are inputs.
        tags: Each document's input rows, if those are inputs.
        average: Whether a hidden vector is the mean of its inputs, or else their sum.
        null_word: If given, the inputs are concatenated, and this word pads the window.
        bags: Each word's input rows, if it has subwords.
        group_tiles: The bags' means are taken anew after so many tiles.
        pairwise: Each piece of skip-gram gives an example one target, and has no use for
            `dense_reach`, `coins` and `most_targets`.
        farthest: The largest distance that such a piece can take.
        sloped: Skip-gram gives each context its chance to be in a shrunk window.
        dense_reach: Further from the tile, skip-gram takes every other context, weighed twice.
        coins: 0 or 1 for each tile, which says whether it takes the even places or the odd.
        most_targets: In one piece of skip-gram.
        largest_change: Of a score by the inputs' step, on average.
        at_once: Whether a block's examples never meet a row in turn.
        learns: Whether the output rows move.
    """

    window: int
    skipgram: bool = False
    contexts: bool = False
    tags: Sequence[Sequence[int]] | None = None
    average: bool = True
    null_word: int | None = None
    bags: Sequence[Sequence[int]] | None = None
    group_tiles: int = 1
    pairwise: bool = False
    farthest: int = 0
    sloped: bool = False
    dense_reach: float = np.inf
    coins: np.ndarray | None = None
    most_targets: int = 2**31
    largest_change: float = np.inf
    at_once: bool = False
    learns: bool = True


def step(
    inputs: np.ndarray,
    locks: np.ndarray,
    outputs: np.ndarray,
    examples: Examples,
    blocks: list[Pairs],
    rate: float,
    method: Method,
) -> float:
    """Train one tile. A block's scores are all taken before its rows move, and the inputs go last.

        L = -Σ positive * log σ(y·h) - Σ negative * log σ(-y·h)

    Args:
        inputs: The rows x. It is changed in place.
        locks: Each input row's step is scaled by its lock.
        outputs: The rows y. It is changed in place.
        examples: The tile's inputs.
        blocks: The tile's outputs.
        rate: The learning rate.
        method: Its `largest_change`, `at_once` and `learns` count here.

    Returns:
        L.
    """
    parts = examples.forward @ inputs[examples.rows]
    hidden = parts.reshape(len(parts), -1)
    changes, loss, sizes = np.zeros_like(hidden), 0.0, 0.0
    for number, (rows, positive, negative) in enumerate(blocks):
        scores = outputs[rows] @ hidden.T
        loss += (positive * np.logaddexp(0, -scores) + negative * np.logaddexp(0, scores)).sum()
        steps = rate * (positive * sigmoid(-scores) - negative * sigmoid(scores))
        sizes += np.abs(steps).sum()
        # A later example meets a row as the earlier ones have moved it, unless steps are large.
        # The first example of a block of four stands for them all.
        in_turn = not method.at_once and rate * np.square(hidden[number]).sum() < 1
        for row, own_steps in zip(rows, steps[:, :, None], strict=True):
            moves = own_steps * hidden * method.learns
            changes += own_steps * (outputs[row] + (moves.cumsum(axis=0) - moves) * in_turn)
            outputs[row] += moves.sum(axis=0)

    # The changes move the scores by Σ|change|² / Σ|step|, on average over the steps' sizes.
    if sizes and (moved := (changes**2).sum() / sizes) > method.largest_change:
        changes *= method.largest_change / moved
    by_row = np.tensordot(examples.backward, changes.reshape(parts.shape), ((0, 1), (0, 1)))
    np.add.at(inputs, examples.rows, locks[examples.rows, None] * by_row)
    return loss


def train_text(
    inputs: np.ndarray,
    locks: np.ndarray,
    outputs: np.ndarray,
    text: Text,
    method: Method,
    objective: Objective,
) -> tuple[float, float]:
    """Train each tile of a text, in order.

    With subwords, a word's mean stands in for its bag during a group of tiles. Each row of the bag
    then gets the whole of what that mean has moved, but a bag of over 128 rows shares 128 times it.

    Args:
        inputs: The rows x. It is changed in place.
        locks: Each input row's step is scaled by its lock.
        outputs: The rows y. It is changed in place.
        text: The words and their tiles.
        method: How they become examples.
        objective: How those become pairs.

    Returns:
        The sum of the losses, and that of the targets' weights.
    """
    totals, count = np.zeros(2), len(text.rates)

    def train(tiles: range, inputs: np.ndarray, locks: np.ndarray, words: _Words) -> None:
        for tile in tiles:
            pieces = _examples(text, tile, words, method)
            for examples, blocks in zip(pieces, objective(pieces), strict=True):
                loss = step(inputs, locks, outputs, examples, blocks, text.rates[tile], method)
                totals[:] += loss, examples.weights.sum()

    if method.bags is None:
        train(range(count), inputs, locks, _Words(text.words, np.ones(len(text.words))))
        return totals[0], totals[1]
    for first in range(0, count, method.group_tiles):
        stop = min(first + method.group_tiles, count)
        begin, end = int(text.tiles[first]), int(text.tiles[stop])
        near = slice(max(0, begin - method.window), end + method.window)
        words = _Words(np.zeros(len(text.words), int), np.ones(len(text.words)))
        distinct, words.rows[near] = np.unique(text.words[near], return_inverse=True)
        bags = [list(method.bags[word]) for word in distinct]
        words.sizes[near] = np.array([len(bag) for bag in bags])[words.rows[near]]
        before = np.array([inputs[bag].mean(axis=0) for bag in bags])
        train(range(first, stop), means := before.copy(), np.ones(len(bags)), words)
        for bag, change in zip(bags, means - before, strict=True):
            np.add.at(inputs, bag, locks[bag, None] * change * min(1, 128 / len(bag)))
    return totals[0], totals[1]


class _Words(NamedTuple):
    """Each place's input row, and that row's weight in a mean."""

    rows: np.ndarray
    sizes: np.ndarray


def _examples(text: Text, tile: int, words: _Words, method: Method) -> list[Examples]:
    """A tile's pieces."""
    centres = np.arange(text.tiles[tile], text.tiles[tile + 1], dtype=np.int64)
    if method.pairwise:
        return _pairwise(text, centres, int(text.reaches[tile]), words, method)
    if method.skipgram:
        return _skipgram(text, tile, centres, words, method)
    documents = text.documents[text.sentences[centres]]
    tags = [() if method.tags is None else method.tags[document] for document in documents]
    if method.null_word is not None:
        return [_concatenated(text, centres, tags, method.window, method.null_word)]
    reach = int(text.reaches[tile]) if method.contexts else 0
    pieces = [tags]
    if not method.contexts:  # Each tag predicts alone.
        pieces = [[own[k : k + 1] for own in tags] for k in range(max(1, *map(len, tags)))]
    return [_bag(text, centres, reach, words, each, method.average) for each in pieces]


def _window(
    text: Text, centres: np.ndarray, left: int, right: int
) -> tuple[np.ndarray, np.ndarray]:
    """The places around the centres, and each one's distance from each centre.

    A centre is infinitely far from itself, and from other sentences.
    """
    begin = max(centres[0] - left, text.bounds[text.sentences[centres[0]]])
    end = min(centres[-1] + 1 + right, text.bounds[text.sentences[centres[-1]] + 1])
    places = np.arange(begin, end, dtype=np.int64)
    distances = np.abs(places[:, None] - centres)
    is_context = (text.sentences[places, None] == text.sentences[centres]) & (distances > 0)
    return places, np.where(is_context, distances, np.inf)


def _skipgram(
    text: Text, tile: int, centres: np.ndarray, words: _Words, method: Method
) -> list[Examples]:
    def chance(distances: np.ndarray) -> np.ndarray:
        """That a window size drawn from 1 up reaches so far."""
        return np.clip((method.window + 1 - distances) / method.window, 0, 1)

    # A sloped tile reaches as many places each time, by antithetic draws for its two sides.
    left = int(text.reaches[tile])
    right = method.window + 1 - left if method.sloped else left
    places, distances = _window(text, centres, left, right + _QUAD - len(centres))
    outside = np.abs(places - places.clip(centres[0], centres[0] + _QUAD - 1))
    weights = chance(distances) / chance(outside)[:, None] if method.sloped else distances <= left
    is_far = outside > method.dense_reach
    coin = 0 if method.coins is None else method.coins[tile]
    weights, is_taken = weights * (1.0 + is_far[:, None]), ~is_far | ((places + coin) % 2 == 0)

    own, count = np.eye(len(centres))[:, None], -(-len(places) // method.most_targets)
    cuts = len(places) * np.arange(1, count, dtype=np.int64) // count
    pieces = [at[is_taken[at]] for at in np.split(np.arange(len(places)), cuts)]
    rows = words.rows[centres]
    return [Examples(rows, own, own, text.words[places[at]], weights[at]) for at in pieces]


def _pairwise(
    text: Text, centres: np.ndarray, reach: int, words: _Words, method: Method
) -> list[Examples]:
    """A piece for each distance that systematic sampling takes, from the left to the right."""
    own, pieces, window = np.eye(len(centres))[:, None], [], method.window
    sizes, farthest = window if method.sloped else 1, method.farthest
    distances = np.array([*range(-farthest, 0), *range(1, farthest + 1)])
    chances = np.minimum(window + 1 - np.abs(distances), sizes)
    wholes = (window - reach + np.cumsum(chances)) // sizes
    for distance in distances[np.diff(wholes, prepend=0) > 0]:
        places = (centres + distance).clip(0, len(text.words) - 1)
        is_inside = (places == centres + distance) & (
            text.sentences[places] == text.sentences[centres]
        )
        places, weights = np.where(is_inside, places, centres), np.diag(is_inside) * 1.0
        pieces.append(Examples(words.rows[centres], own, own, text.words[places], weights))
    return pieces


def _bag(
    text: Text,
    centres: np.ndarray,
    reach: int,
    words: _Words,
    tags: list[Sequence[int]],
    average: bool,
) -> Examples:
    """CBOW, PV-DM and PV-DBOW: each centre is predicted from its contexts and its `tags`."""
    places, distances = _window(text, centres, reach, reach)
    owners = np.repeat(np.eye(len(centres)), [len(own) for own in tags], axis=0)
    rows = np.array([*words.rows[places], *(row for own in tags for row in own)])
    backward = np.vstack([distances <= reach, owners]).T[:, None]
    forward = backward * np.append(words.sizes[places], np.ones(len(owners)))
    counts = forward.sum(axis=2, keepdims=True)
    if average:
        forward = forward / np.maximum(counts, 1)
    else:
        backward = backward / np.maximum(counts, 1)
    return Examples(rows, forward, backward, text.words[centres], np.diag(counts.ravel() > 0) * 1.0)


def _concatenated(
    text: Text, centres: np.ndarray, tags: list[Sequence[int]], window: int, null_word: int
) -> Examples:
    rows: list[int] = []
    for centre, sentence, own in zip(centres, text.sentences[centres], tags, strict=True):
        begin, end = text.bounds[sentence : sentence + 2]
        document = text.words[begin:end].tolist()
        rows += [*own, *padded_contexts(document, centre - begin, window, null_word)]
    parts = np.eye(len(rows)).reshape(len(centres), -1, len(rows))
    return Examples(np.array(rows), parts, parts, text.words[centres], np.eye(len(centres)))
