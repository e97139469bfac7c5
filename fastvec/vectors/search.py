"""The exact search for the rows nearest to queries, on arrays. No norm is kept between searches."""

import itertools
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from types import ModuleType
from typing import NamedTuple

import numpy as np

from fastvec._support.machine import blas_threads, threads_for_brief_job, usable_cores
from fastvec._support.progress import progress_bar
from fastvec._support.threads import at_once, for_each
from fastvec._support.warmth import wants_kernels
from fastvec.vectors import plain_search
from fastvec.vectors.norms import unit

_SCANNED_QUERIES = 3  # With more queries, a matrix product is quicker than a scan.
_WAKING_VALUES = 750_000  # A helper thread wakes in the time that it takes to scan this many.
_TILE_SIDE = 1024
_TILES_FOR_PROGRESS = 200


class Barred(NamedTuple):
    """Query q must not find the rows `rows[starts[q]:starts[q + 1]]`, which ascend."""

    starts: np.ndarray
    rows: np.ndarray


class Found(NamedTuple):
    """A line for each query, best first. A line that runs out of rows ends in -1 and -infinity."""

    rows: np.ndarray
    scores: np.ndarray


def cosines(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The cosine of each row with `vector`."""
    return cosines_with_each(rows, unit(vector)[None])[0]


def cosines_with_each(rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """A line for each of a few unit vectors, with its cosine with each row."""
    rows = np.asarray(rows)
    return _scan(_loops(rows, len(directions)), rows, directions)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """`unit` for a large matrix, in one pass."""
    rows = np.asarray(rows)
    loops, units = _loops(rows, 1), np.empty(rows.shape, _score_type(rows))
    try:
        _over_rows(rows, 1, lambda start, stop: loops.scale(rows[start:stop], units[start:stop]))
    except ValueError:  # Here NaN is no error, and stays in its row.
        return unit(rows)
    return units


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest scores, best first. Ties come in the order of places."""
    if count >= len(scores):
        return (-scores).argsort(kind="stable")
    # The best of a sample is a floor for the best of all, and leaves few to sort.
    sample = scores[:: max(1, min(16, len(scores) // (count * 200)))].copy()
    sample.partition(-count)
    places = (scores >= sample[-count]).nonzero()[0]
    return places[(-scores[places]).argsort(kind="stable")[:count]]


def nearest(
    rows: np.ndarray,
    queries: np.ndarray | None,
    count: int,
    barred: Barred | None = None,
    progress: bool = False,
) -> Found:
    """The `count` nearest rows to each query, in bounded memory. None makes each row a query."""
    rows = np.asarray(rows)
    total = len(rows if queries is None else queries)
    loops = _loops(rows, total)
    best = _Best(loops, total, min(count, len(rows)), _score_type(rows), barred)
    if queries is not None and total <= _SCANNED_QUERIES:
        directions = np.array([unit(query) for query in queries]).reshape(total, rows.shape[1])
        best.offer(_scan(loops, rows, directions), 0, 0)
    elif best.scores.size:
        _Tiles(loops, rows, queries, best).search(progress)
    return best.found()


class _Best:
    """Each query's best rows so far."""

    def __init__(
        self, loops: ModuleType, queries: int, count: int, dtype: np.dtype, barred: Barred | None
    ) -> None:
        self._loops, self._floors = loops, np.empty(queries, dtype)
        self.scores = np.empty((queries, count), dtype)
        self._rows = np.empty((queries, count), np.int64)
        # This takes less time than `np.full`.
        self._floors.fill(-np.inf)
        self.scores.fill(-np.inf)
        self._rows.fill(-1)
        # With all starts at zero, no query bars a row, and the array of rows is never read.
        self._barred = barred or (starts := np.zeros(queries + 1, np.int64), starts)

    def offer(
        self, tile: np.ndarray, first_query: int, first_row: int, is_mirrored: bool = False
    ) -> None:
        if self.scores.size:
            state = self.scores, self._rows, self._floors, *self._barred
            self._loops.offer(tile, first_query, first_row, is_mirrored, *state)

    def found(self) -> Found:
        self._loops.order(self.scores, self._rows)
        return Found(self._rows, self.scores)


class _Tiles:
    """A search by matrix products, each of a block of queries with a block of rows.

    Where the queries are the rows, the tile of blocks i and j is the mirror of that of j and i, so
    only half of the tiles are computed.
    """

    def __init__(
        self, loops: ModuleType, rows: np.ndarray, queries: np.ndarray | None, best: _Best
    ) -> None:
        self._loops, self._rows, self._best = loops, rows, best
        self._is_symmetric, self._queries = queries is None, rows if queries is None else queries
        firsts = range(0, len(self._queries), _TILE_SIDE)
        self._locks = {first: threading.Lock() for first in firsts}
        self._is_stopped = False

    def search(self, progress: bool) -> None:
        blocks = range(0, len(self._rows), _TILE_SIDE)
        threads = _threads_for((len(self._queries) // 32 + 1) * self._rows.size // 2)
        # A task is a block of queries with a stripe of the rows. Few queries get several stripes.
        stripes = -(-4 * threads // len(self._locks))
        tasks = [
            (first, blocks[(number if self._is_symmetric else 0) + stripe :: stripes])
            for number, first in enumerate(self._locks)
            for stripe in range(stripes)
        ]
        tiles = sum(len(task[1]) for task in tasks)
        is_shown = progress and tiles >= _TILES_FOR_PROGRESS
        shown = progress_bar(tiles, "neighbours", "tiles", True) if is_shown else nullcontext()
        # BLAS's own threads spin while they wait, which on a busy machine costs milliseconds.
        with shown as bar, blas_threads(1):
            report = (lambda _: None) if bar is None else bar.update
            for_each(lambda task: self._search_stripe(*task, report), tasks, threads)

    def _search_stripe(self, first: int, blocks: range, report: Callable[[int], object]) -> None:
        dtype, queries = self._best.scores.dtype, self._queries[first : first + _TILE_SIDE]
        directions = self._scaled(queries, np.empty(queries.shape, dtype))
        units = np.empty((_TILE_SIDE, queries.shape[1]), dtype)
        room = np.empty(len(queries) * _TILE_SIDE, dtype)
        try:
            for start in itertools.takewhile(lambda _: not self._is_stopped, blocks):
                block = self._rows[start : start + _TILE_SIDE]
                tile = room[: len(queries) * len(block)].reshape(len(queries), len(block))
                np.matmul(directions, self._scaled(block, units[: len(block)]).T, out=tile)
                with self._locks[first]:
                    self._best.offer(tile, first, start)
                if self._is_symmetric and start != first:
                    with self._locks[start]:
                        self._best.offer(tile, start, first, is_mirrored=True)
                report(1)
        except BaseException:
            self._is_stopped = True  # So Ctrl-C need not wait for the other threads' stripes.
            raise

    def _scaled(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        is_like_rows = rows.dtype == self._rows.dtype and rows.flags.c_contiguous
        require_finite((self._loops if is_like_rows else plain_search).scale(rows, units))
        return units


def _loops(rows: np.ndarray, queries: int) -> ModuleType:
    """The kernels, or their NumPy twin."""
    if rows.itemsize > 4 or not rows.flags.c_contiguous or not wants_kernels(queries):
        return plain_search
    import fastvec.kernels.search as kernels

    return kernels if rows.dtype in kernels.ROW_TYPES else plain_search


def _scan(loops: ModuleType, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    dtype, count = _score_type(rows), len(rows)
    if rows.ndim != 2 or directions.shape[1:] != rows.shape[1:]:
        raise ValueError(
            f"a vector of shape {directions.shape[1:]} has no cosine with rows of {rows.shape}"
        )
    directions = np.ascontiguousarray(directions, dtype)
    scores = np.empty((len(directions), count), dtype)
    _over_rows(rows, len(directions), partial(loops.scan, rows, directions, scores))
    return scores


def _over_rows(rows: np.ndarray, passes: int, step: Callable[[int, int], bool]) -> None:
    """Call `step` with spans of the rows, read so many times. It says whether they are finite."""
    if (threads := _threads_for(rows.size * passes)) == 1:
        return require_finite(step(0, len(rows)))
    # The calling thread gets more rows, since it starts while the helpers wake.
    ahead = _WAKING_VALUES // (passes * rows.shape[1])
    cuts = [0, *(ahead + (len(rows) - ahead) * (part + 1) // threads for part in range(threads))]
    require_finite(all(at_once(lambda span: step(*span), list(itertools.pairwise(cuts)))))


def _threads_for(values: int) -> int:
    """The number of threads for a job that takes as long as a scan of this many values."""
    useful = values // _WAKING_VALUES
    return usable_cores() if useful > 1024 else threads_for_brief_job(useful)


def _score_type(rows: np.ndarray) -> np.dtype:
    return np.promote_types(rows.dtype, np.float32)


def require_finite(is_finite: bool) -> None:
    if not is_finite:
        raise ValueError("the vectors hold NaN or infinity, so they have no cosines")
