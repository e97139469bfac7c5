"""fastText's classifier: CBOW whose contexts are a whole text, and whose targets are labels.

It follows Joulin et al. (2017), "Bag of tricks for efficient text classification".
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fastvec.reference.objectives import Objective
from fastvec.subwords.ngrams import ft_hash_bytes, ft_ngram_hashes


def bag(
    tokens: Sequence[str],
    rows: Mapping[str, int],
    min_n: int,
    max_n: int,
    word_ngrams: int,
    bucket: int,
) -> list[int]:
    """A text's input rows, with repeats. Bucket b is the row `len(rows) + b`.

    Each known word has its row, each word its character n-grams, and each run of up to
    `word_ngrams` words a bucket too. `</s>` ends every text, and so serves as the bias.
    """
    tokens = [*tokens, "</s>"]
    buckets = [each for token in tokens for each in ft_ngram_hashes(token, min_n, max_n, bucket)]
    # fastText keeps a word's hash as a signed 32-bit number.
    hashes = [(ft_hash_bytes(token.encode()) ^ 2**31) - 2**31 for token in tokens]
    for first, state in enumerate(hashes):
        for following in hashes[first + 1 : first + word_ngrams]:
            state = (state * 116049371 + following) % 2**64
            buckets.append(state % bucket)
    return [rows[token] for token in tokens if token in rows] + [len(rows) + b for b in buckets]


def classify(
    inputs: np.ndarray, rows: Sequence[int], label: int, objective: Objective, rate: float
) -> float:
    """Take one step on a text, and return its loss. The hidden vector is the mean of its rows."""
    loss, gradient = objective(inputs[rows].mean(axis=0), label, rate)
    np.subtract.at(inputs, np.asarray(rows), rate * gradient / len(rows))
    return loss
