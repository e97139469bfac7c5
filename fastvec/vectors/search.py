"""Cosines and nearest rows, on arrays. A zero vector has cosine 0 with everything."""

import os
from collections.abc import Callable

import numpy as np

from fastvec._support.threads import for_each

# A block of rows stays in the cache between its two uses, so memory is read once. It is also
# below the size at which OpenBLAS would start threads of its own.
_BLOCK_VALUES = 3 << 17
_BATCH_QUERIES = 1024  # It must fit in int16, which NumPy sorts by radix.
_BATCH_ROWS = 1024
_GROUP = 64


def row_norms(rows: np.ndarray) -> np.ndarray:
    """The length along the last axis, even where the squares leave the range of float32."""
    rows = _floats(rows)
    flat = rows if rows.ndim > 1 else np.atleast_2d(rows)
    with np.errstate(over="ignore", invalid="ignore"):
        norms = np.sqrt(_squares(flat))
    if len(extreme := _extreme(norms)):
        norms[extreme] = np.sqrt(_squares(flat[extreme].astype(np.float64)))
    return norms.reshape(rows.shape[:-1])


def unit(rows: np.ndarray) -> np.ndarray:
    """A copy in which each vector has length 1, or stays zero."""
    rows = _floats(rows)
    if rows.ndim == 1 and rows.dtype == np.float32:
        # One vector, as in every query. In float64 its squares cannot leave the range.
        wide = rows.astype(np.float64)
        return (wide / (wide.dot(wide) ** 0.5 or 1.0)).astype(np.float32)
    return _divided(rows, row_norms(rows))


def cosine(pair: np.ndarray) -> np.floating:
    """The cosine of two rows, in float64 so that a vector's with itself rounds to exactly 1."""
    wide = pair.astype(np.float64)
    (aa, ab), (_, bb) = wide.dot(wide.T).tolist()
    result = ab / lengths if (lengths := (aa * bb) ** 0.5) else 0.0
    return np.float64(result) if pair.dtype == np.float64 else np.float32(result)


def cosines(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The cosine of each row with `vector`."""
    rows = np.asarray(rows)
    dtype = _floats(rows[:0]).dtype
    direction = unit(vector).astype(dtype)
    scores, norms = np.empty(len(rows), dtype), np.empty(len(rows), dtype)
    step = max(1, _BLOCK_VALUES // max(1, rows.shape[1]))

    def measure(start: int) -> None:
        part = slice(start, start + step)
        block = _floats(rows[part])
        with np.errstate(all="ignore"):
            np.sqrt(_squares(block), out=norms[part])
            np.divide(block @ direction, norms[part], out=scores[part])

    _for_each(measure, range(0, len(rows), step))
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
    """The `count` nearest rows to each query, and their cosines, in bounded memory."""
    rows, count = np.asarray(rows), min(count, len(rows))
    dtype = _floats(rows[:0]).dtype
    places = np.zeros((len(queries), count), np.int64)
    best = np.full((len(queries), count), -np.inf, dtype)
    step = _whole_groups(max(_BATCH_ROWS, count))
    batch = max(1, _BATCH_QUERIES * _BATCH_ROWS // step)
    for first in range(0, len(queries), batch):
        part = slice(first, first + batch)
        directions = _finite_unit(queries[part]).astype(dtype)
        scores = np.empty((step, len(directions)), dtype)
        found: list[tuple[np.ndarray, ...]] = []
        for start in range(0, len(rows), step):
            block = _finite_unit(rows[start : start + step])
            np.matmul(block, directions.T, out=scores[: len(block)])
            scores[len(block) :] = -np.inf
            found.append(_candidates(scores[: _whole_groups(len(block))], best[part], start))
            # A merge has a cost for each query, so it waits until each has a few candidates.
            if sum(len(each[0]) for each in found) > 3 * len(directions) or start + step >= len(
                rows
            ):
                _merge(places[part], best[part], *map(np.concatenate, zip(*found, strict=True)))
                found.clear()
    return places, best


def _whole_groups(rows: int) -> int:
    return -(-rows // _GROUP) * _GROUP


def _candidates(scores: np.ndarray, best: np.ndarray, start: int) -> tuple[np.ndarray, ...]:
    """The query, row and score of what beats the best so far. Most groups of rows hold nothing."""
    queries, count = best.shape
    groups = scores.reshape(-1, _GROUP, queries)
    peaks, floor = groups.max(axis=1), best[:, -1].copy()
    if start == 0 and len(peaks) >= count:
        floor = np.nextafter(np.partition(peaks, -count, axis=0)[-count], floor)
    group, query = np.divmod(np.flatnonzero(peaks > floor), queries)
    opened = groups[group, :, query]
    which, member = np.divmod(np.flatnonzero(opened > floor[query, None]), _GROUP)
    return query[which], start + group[which] * _GROUP + member, opened[which, member]


def _merge(
    places: np.ndarray, best: np.ndarray, query: np.ndarray, row: np.ndarray, score: np.ndarray
) -> None:
    """Sort candidates into each query's best, in place. Ties keep the order of their rows."""
    queries, count = best.shape
    order = np.argsort(query.astype(np.int16), kind="stable")
    query, sizes = query[order], np.bincount(query, minlength=queries)
    slot = count + np.arange(len(query)) - (np.cumsum(sizes) - sizes)[query]
    scores = np.full((queries, count + sizes.max()), -np.inf, best.dtype)
    rows = np.zeros(scores.shape, np.int64)
    scores[:, :count], rows[:, :count] = best, places
    scores[query, slot], rows[query, slot] = score[order], row[order]
    order = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    best[:], places[:] = np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1)


def _for_each(job: Callable[[int], None], starts: range) -> None:
    """BLAS has no threaded routine for norms, so a large matrix gets a few threads from us."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for_each(job, starts, min(cores or 1, 4, len(starts) // 8))


def _floats(rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows)
    return rows.astype(np.promote_types(rows.dtype, np.float32), copy=False)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.matmul(rows[:, None, :], rows[:, :, None])[:, 0, 0]


def _extreme(norms: np.ndarray) -> np.ndarray:
    return (~((norms > 1e-15) & (norms < 1e15))).nonzero()[0]


def _finite_unit(rows: np.ndarray) -> np.ndarray:
    norms = row_norms(rows)
    if not np.isfinite(norms).all():
        raise ValueError("the vectors hold NaN or infinity, so they have no cosines")
    return _divided(rows, norms)


def _divided(rows: np.ndarray, norms: np.ndarray) -> np.ndarray:
    return _floats(rows) / (norms + (norms == 0))[..., None]
