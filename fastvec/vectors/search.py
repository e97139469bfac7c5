"""Cosines and nearest rows, on plain arrays. A zero vector has cosine 0 with everything."""

import numpy as np

# A block of rows stays in the cache between its two uses, so memory is read once.
_BLOCK_VALUES = 1 << 16
_BATCH_QUERIES = 1024
_BATCH_ROWS = 2048


def row_norms(rows: np.ndarray) -> np.ndarray:
    """The length along the last axis, even where the squares leave the range of float32."""
    rows = _floats(rows)
    flat = np.atleast_2d(rows)
    with np.errstate(over="ignore", invalid="ignore"):
        norms = np.sqrt(_squares(flat))
    if len(extreme := _extreme(norms)):
        norms[extreme] = np.sqrt(_squares(flat[extreme].astype(np.float64)))
    return norms.reshape(rows.shape[:-1])


def unit(rows: np.ndarray) -> np.ndarray:
    """A copy in which each vector has length 1, or stays zero."""
    norms = row_norms(rows)
    return _floats(rows) / np.where(norms == 0, 1, norms).astype(norms.dtype)[..., None]


def cosines(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The cosine of each row with `vector`."""
    rows = np.asarray(rows)
    dtype = _floats(rows[:0]).dtype
    direction = unit(vector).astype(dtype)
    scores, norms = np.empty(len(rows), dtype), np.empty(len(rows), dtype)
    step = max(1, _BLOCK_VALUES // max(1, rows.shape[1]))
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), step):
            block = _floats(rows[start : start + step])
            np.matmul(block, direction, out=scores[start : start + step])
            norms[start : start + step] = _squares(block)
        scores /= np.sqrt(norms, out=norms)
    extreme = _extreme(norms)
    for start in range(0, len(extreme), step):
        chosen = extreme[start : start + step]
        scores[chosen] = _finite_unit(rows[chosen]) @ direction
    return scores


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest scores, best first, ties in order of place."""
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    # The best of a sample is a floor for the best of all, and leaves few to sort.
    sample = scores[:: max(1, min(16, len(scores) // (count * 64)))]
    places = np.flatnonzero(scores >= np.partition(sample, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def nearest(rows: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the `count` rows of highest cosine and those cosines, as `top` orders them.

    Working memory is a block of scores, whatever the number of rows and queries.
    """
    rows, count = np.asarray(rows), min(count, len(rows))
    dtype = _floats(rows[:0]).dtype
    places = np.zeros((len(queries), count), np.int64)
    best = np.full((len(queries), count), -np.inf, dtype)
    step = max(_BATCH_ROWS, count)
    batch = max(1, _BATCH_QUERIES * _BATCH_ROWS // step)
    buffer = np.empty(min(batch, len(queries)) * step, dtype)
    for first in range(0, len(queries), batch):
        part = slice(first, first + batch)
        directions = unit(queries[part]).astype(dtype)
        for start in range(0, len(rows), step):
            block = _finite_unit(rows[start : start + step])
            scores = buffer[: len(directions) * len(block)].reshape(len(directions), len(block))
            np.matmul(directions, block.T, out=scores)
            _keep_best(places[part], best[part], scores, start)
    return places, best


def _keep_best(places: np.ndarray, best: np.ndarray, scores: np.ndarray, start: int) -> None:
    """Merge a block of scores into each query's sorted best. Most blocks change few queries."""
    count = best.shape[1]
    changed = np.flatnonzero(scores.max(axis=1) > best[:, -1])
    if not len(changed):
        return
    scores = scores[changed]
    better = scores > best[changed, -1:]
    if np.count_nonzero(better) > 4 * count * len(changed):
        better &= scores >= np.partition(scores, -count, axis=1)[:, -count, None]
    query, column = np.divmod(np.flatnonzero(better), scores.shape[1])

    sizes = np.bincount(query, minlength=len(changed))
    slot = count + np.arange(len(query)) - (np.cumsum(sizes) - sizes)[query]
    all_scores = np.full((len(changed), count + sizes.max()), -np.inf, best.dtype)
    all_places = np.zeros(all_scores.shape, np.int64)
    all_scores[:, :count], all_places[:, :count] = best[changed], places[changed]
    all_scores[query, slot], all_places[query, slot] = scores[query, column], start + column
    order = np.argsort(-all_scores, axis=1, kind="stable")[:, :count]
    best[changed] = np.take_along_axis(all_scores, order, axis=1)
    places[changed] = np.take_along_axis(all_places, order, axis=1)


def _floats(rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows)
    return rows.astype(np.promote_types(rows.dtype, np.float32), copy=False)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.matmul(rows[:, None, :], rows[:, :, None])[:, 0, 0]


def _extreme(norms: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~((norms > 1e-15) & (norms < 1e15)))


def _finite_unit(rows: np.ndarray) -> np.ndarray:
    if not np.isfinite(rows).all():
        raise ValueError("the vectors hold NaN or infinity, so they have no cosines")
    return unit(rows)
