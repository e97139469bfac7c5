"""Skip-gram and CBOW, one example at a time.

They follow Mikolov et al. (2013), "Efficient estimation of word representations in vector space".
An epoch visits each word of each sentence, draws a `reach` from 1 to the window's size, and takes
one step of `cbow` on the word's `contexts`, or one of `skipgram` for each of them.
"""

from collections.abc import Sequence

import numpy as np

from fastvec.reference.objectives import Objective


def contexts(sentence: Sequence[int], place: int, reach: int) -> list[int]:
    """Up to `reach` words on each side of the centre at `place`, in order."""
    return [*sentence[max(0, place - reach) : place], *sentence[place + 1 : place + 1 + reach]]


def skipgram(
    inputs: np.ndarray, centre: int, context: int, objective: Objective, rate: float
) -> float:
    """A word predicts one of its contexts: h = x[centre]."""
    loss, gradient = objective(inputs[centre].copy(), context, rate)
    inputs[centre] -= rate * gradient
    return loss


def cbow(
    inputs: np.ndarray,
    contexts: Sequence[int],
    centre: int,
    objective: Objective,
    rate: float,
    average: bool = True,
) -> float:
    """The n contexts together predict their centre: h = Σ x[context] / n, or the plain sum.

    The true gradient of each row is ∂L/∂h / n for the mean, and ∂L/∂h for the sum. gensim has it
    the other way round, and so do we: each row of a mean gets the whole step, and each row of a
    sum 1/n of it. Either way, h itself then moves by one whole step.
    """
    if not (count := len(contexts)):
        return 0.0
    total = inputs[list(contexts)].sum(axis=0)
    loss, gradient = objective(total / count if average else total, centre, rate)
    for word in contexts:
        inputs[word] -= rate * (gradient if average else gradient / count)
    return loss


def log_likelihood(
    inputs: np.ndarray,
    sentence: Sequence[int],
    window: int,
    objective: Objective,
    is_skipgram: bool,
    average: bool = True,
) -> float:
    """The score of a sentence (Taddy, 2015): minus its loss over whole windows, with no step.

    As in gensim, a context predicts its centre, and CBOW predicts a lone word from zeros.
    """
    loss = 0.0
    for place, centre in enumerate(sentence):
        rows = inputs[contexts(sentence, place, window)]
        if not is_skipgram:
            rows = rows.sum(axis=0, keepdims=True) / (max(len(rows), 1) if average else 1)
        loss += sum(objective(hidden, centre, 0)[0] for hidden in rows)
    return -loss
