"""Paragraph vectors, one example at a time.

They follow Le and Mikolov (2014), "Distributed representations of sentences and documents". A
document has one or more tags. A tag has an input row, like a word that is in every window of that
document. To infer a new document's vector, take the same steps and move only its row.
"""

from collections.abc import Sequence

import numpy as np

from fastvec.reference import word2vec
from fastvec.reference.objectives import Objective


def pv_dbow(inputs: np.ndarray, tag: int, word: int, objective: Objective, rate: float) -> float:
    """The distributed bag of words: a tag predicts one of its document's words, h = x[tag]."""
    return word2vec.skipgram(inputs, tag, word, objective, rate)


def pv_dm(
    inputs: np.ndarray,
    tags: Sequence[int],
    contexts: Sequence[int],
    centre: int,
    objective: Objective,
    rate: float,
    average: bool = True,
) -> float:
    """Distributed memory: h = (Σ x[tag] + Σ x[context]) / n predicts the centre word.

    As in `word2vec.cbow`, each row of a mean gets the whole step, and each row of a sum 1/n of it.
    """
    return word2vec.cbow(inputs, [*tags, *contexts], centre, objective, rate, average)


def padded_contexts(document: Sequence[int], place: int, window: int, null_word: int) -> list[int]:
    """The `2 * window` words around a centre, with `null_word` past the document's ends."""
    padding = [null_word] * window
    return word2vec.contexts([*padding, *document, *padding], place + window, window)


def pv_dm_concatenated(
    inputs: np.ndarray,
    tags: Sequence[int],
    contexts: Sequence[int],
    centre: int,
    objective: Objective,
    rate: float,
) -> float:
    """Distributed memory that keeps the words' order: h is all their rows, side by side.

    An output row is as long as h. Each input row gets its own part of ∂L/∂h, its true gradient.
    """
    rows = [*tags, *contexts]
    loss, gradient = objective(inputs[rows].ravel(), centre, rate)
    for row, part in zip(rows, np.split(gradient, len(rows)), strict=True):
        inputs[row] -= rate * part
    return loss
