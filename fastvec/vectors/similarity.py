"""How near two keys are, or two groups of keys."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastvec.vectors.keys import Key
from fastvec.vectors.lookup import get_mean_vector, known, unpadded, vector_of
from fastvec.vectors.neighbours import most_similar
from fastvec.vectors.search import cosines, unit
from fastvec.vectors.table import VectorTable

logger = logging.getLogger(__name__)


def similarity(wv: VectorTable, w1: Key, w2: Key) -> Any:
    """Compare two keys.

    Args:
        w1: A key.
        w2: Another.

    Returns:
        The cosine of their vectors, or 0 if either is zero.
    """
    return cosine(wv.resolve([w1, w2])[0])


def distances(
    wv: VectorTable, word_or_vector: Key | np.ndarray, other_words: Iterable[Key] = ()
) -> np.ndarray:
    """Measure 1 - cosine from one point to many keys.

    Args:
        word_or_vector: The point.
        other_words: The keys. By default, all.

    Returns:
        A distance for each.
    """
    others = [] if other_words is None else wv._listed(other_words)
    vectors = wv.resolve(others)[0] if others else wv.vectors
    return 1 - cosines(vectors, vector_of(wv, word_or_vector))


def relative_cosine_similarity(wv: VectorTable, wa: Key, wb: Key, topn: int = 10) -> float:
    """Compare two keys, relative to the first one's neighbours (Leeuwenberg et al., 2016).

    Args:
        wa: A key.
        wb: Another.
        topn: How many neighbours of `wa` count.

    Returns:
        The cosine of the two, over the sum of the cosines of `wa` with its neighbours.
    """
    neighbours = most_similar(wv, [wa], topn=topn)
    if not neighbours:
        raise ValueError(f"{wa!r} has no neighbours to compare with")
    total = sum(score for _, score in neighbours)
    return float(similarity(wv, wa, wb)) / total if total else 0.0


def n_similarity(wv: VectorTable, ws1: Iterable[Key], ws2: Iterable[Key]) -> Any:
    """Compare two groups of keys. Unknown keys are ignored.

    Args:
        ws1: A group.
        ws2: Another.

    Returns:
        The cosine of their means.
    """
    groups = [ws if isinstance(ws, np.ndarray) else wv._listed(ws) for ws in (ws1, ws2)]
    if not all(map(len, groups)):
        raise ZeroDivisionError("cannot compare an empty list of keys")
    return cosine(np.array([get_mean_vector(wv, group, pre_normalize=False) for group in groups]))


def rank_by_centrality(
    wv: VectorTable, words: Iterable[Key], use_norm: bool = True
) -> list[tuple[Any, Key]]:
    """Order keys by how near they are to their mean.

    Args:
        words: The keys. Unknown ones are left out, and logged.
        use_norm: Scale each vector to length 1 first.

    Returns:
        `(score, key)` pairs, the most central first.
    """
    words = unpadded(wv, words)
    keys, vectors, _ = known(wv, words)
    if not keys:
        raise ValueError("cannot rank words when none of them has a vector")
    if len(keys) < len(words):
        logger.warning("ignoring unknown keys: %r", [word for word in words if word not in wv])
    vectors = (unit(vectors) if use_norm else vectors).astype(np.float32)
    scored = zip(vectors @ unit(vectors.mean(axis=0)), keys, strict=True)
    return sorted(scored, key=lambda pair: (pair[0], str(pair[1])), reverse=True)


def wmdistance(
    wv: VectorTable, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
) -> float:
    """Compute the Word Mover's Distance (Kusner et al., 2015). Needs the `[wmd]` extra.

    Args:
        document1: A list of words. Unknown ones are ignored.
        document2: Another.
        norm: Scale each vector to length 1 first.

    Returns:
        The distance. It is infinite if a side has no known word.
    """
    try:
        from ot import emd2
    except ImportError as error:
        raise ImportError("wmdistance needs POT: install fastvec's [wmd] extra") from error
    from scipy.spatial.distance import cdist

    points, masses = [], []
    for document in (document1, document2):
        bag = Counter(wv._listed(document))
        words, vectors, _ = known(wv, list(bag))
        if not words:
            return float("inf")
        counts = np.array([bag[word] for word in words])
        points.append(unit(vectors) if norm else vectors)
        masses.append(counts / counts.sum())
    # The default limit on iterations stops long documents short of the optimum.
    return float(emd2(*masses, cdist(*points), numItermax=10**9))


def cosine(pair: np.ndarray) -> Any:
    """The cosine of two rows, in float64 so that a vector's with itself rounds to exactly 1."""
    wide = pair.astype(np.float64)
    (aa, ab), (_, bb) = wide.dot(wide.T).tolist()
    result = ab / lengths if (lengths := (aa * bb) ** 0.5) else 0.0
    return np.float64(result) if pair.dtype == np.float64 else np.float32(result)
