"""How strongly two words belong together."""

import inspect
import math
from collections.abc import Callable

import numpy as np

from fastvec._support.checks import one_of

Scorer = Callable[..., float]

_ROUNDING = 1e-9


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: float,
    corpus_word_count: int,
) -> float:
    """`(count(ab) - min_count) / (count(a) * count(b)) * len_vocab`.

    Equation 6 of Mikolov, Sutskever, Chen, Corrado and Dean (2013), "Distributed Representations
    of Words and Phrases and their Compositionality", scaled by the size of the vocabulary.

    Args:
        worda_count: How often the first word occurs.
        wordb_count: How often the last word occurs.
        bigram_count: How often the phrase occurs.
        len_vocab: The number of distinct words and candidate phrases.
        min_count: What is taken off the phrase's count.
        corpus_word_count: Has no effect.

    Returns:
        The score, or minus infinity if a word never occurs.
    """
    chance = float(worda_count * wordb_count)
    return (bigram_count - min_count) / chance * len_vocab if chance else -math.inf


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: float,
    corpus_word_count: int,
) -> float:
    """`ln(p(ab) / (p(a) * p(b))) / -ln(p(ab))`, where p is a count over the number of tokens.

    Follows Bouma (2009), "Normalized (Pointwise) Mutual Information in Collocation Extraction".

    Args:
        worda_count: How often the first word occurs.
        wordb_count: How often the last word occurs.
        bigram_count: How often the phrase occurs.
        len_vocab: Has no effect.
        min_count: The lowest count of a phrase that gets a score.
        corpus_word_count: The number of tokens.

    Returns:
        A score from -1 to 1, or minus infinity for a phrase that is too rare.
    """
    if bigram_count < min_count or not bigram_count:
        return -math.inf
    together = bigram_count / corpus_word_count
    by_chance = (worda_count / corpus_word_count) * (wordb_count / corpus_word_count)
    return math.log(together / by_chance) / -math.log(together)


SCORERS: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}


def may_pass(
    scoring: Scorer,
    threshold: float,
    counts: tuple[np.ndarray, np.ndarray, np.ndarray],
    totals: tuple[int, float, int],
) -> np.ndarray:
    """Mark as False the phrases that are sure to fail. The scorer itself judges the rest exactly.

    `counts` are arrays of the scorer's first three arguments, and `totals` are its other three.
    Nothing is ruled out for a user's scorer.
    """
    (first, last, together), (size, min_count, tokens) = np.array(counts, np.float64), totals
    with np.errstate(all="ignore"):
        if scoring is original_scorer:
            scores = (together - min_count) / (first * last) * size
        elif scoring is npmi_scorer:
            scores = np.log(together * tokens / (first * last)) / np.log(tokens / together)
        else:
            return np.ones(len(together), bool)
    return ~(scores < threshold - _ROUNDING * (1 + abs(threshold)))


def check_scorer(scoring: str | Scorer) -> Scorer:
    """Resolve a scorer's name, or check that a function has the parameters of `original_scorer`."""
    if not callable(scoring):
        return SCORERS[one_of("scoring", scoring, SCORERS)]
    names = inspect.signature(original_scorer).parameters
    try:
        inspect.signature(scoring).bind(**dict.fromkeys(names))
    except TypeError as error:
        raise ValueError(f"scoring must take the parameters {', '.join(names)}: {error}") from None
    return scoring
