"""Skip-gram and CBOW with subwords, one example at a time.

They follow Bojanowski et al. (2017), "Enriching word vectors with subword information". A word is
a bag of input rows, `bags[word]`: its own, and one for each of its character n-grams, which it
shares with other words. The paper adds the rows up. Its program takes their mean, and so do we.

Either method is then `word2vec.cbow` on a bag of rows, and departs from the true gradient in the
same way: each row of a mean gets the whole step.
"""

from collections.abc import Sequence

import numpy as np

from fastvec.reference import word2vec
from fastvec.reference.objectives import Objective


def skipgram(
    inputs: np.ndarray,
    bags: Sequence[Sequence[int]],
    centre: int,
    context: int,
    objective: Objective,
    rate: float,
) -> float:
    """A word predicts one of its contexts: h is the mean of x[row] over the centre's bag."""
    return word2vec.cbow(inputs, bags[centre], context, objective, rate)


def cbow(
    inputs: np.ndarray,
    bags: Sequence[Sequence[int]],
    contexts: Sequence[int],
    centre: int,
    objective: Objective,
    rate: float,
    average: bool = True,
) -> float:
    """The contexts predict their centre: h is the mean of x[row] over all their bags together.

    So a long word, which has more n-grams, weighs more.
    """
    rows = [row for word in contexts for row in bags[word]]
    return word2vec.cbow(inputs, rows, centre, objective, rate, average)
