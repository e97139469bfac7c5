"""An approximate index of vectors, on faiss's HNSW graph."""

from collections.abc import Iterable
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastvec._support.checks import whole_number
from fastvec._support.extras import needing_extra
from fastvec._support.progress import progress_bar
from fastvec._support.ragged import ragged_range, starts_of
from fastvec.contents import Key
from fastvec.storage.container import load_container, save_container
from fastvec.storage.streams import Source
from fastvec.vectors import KeyedVectors
from fastvec.vectors.neighbours import as_result, barred_places, query_vectors, searched_rows
from fastvec.vectors.norms import unit
from fastvec.vectors.search import Barred, Found, require_finite
from fastvec.vectors.table import vectors_of

_LINKS, _BUILD_CANDIDATES = 24, 100  # HNSW's M and efConstruction.
_BLOCK_VECTORS = 1 << 13


class Index:
    """Finds nearly all of the nearest keys, without a pass over every vector.

    It is a graph of near vectors (HNSW; Malkov and Yashunin, 2020), and needs the `[index]` extra.
    It keeps a copy of the vectors, so later changes to them do not reach it.

    Args:
        wv: The vectors.
        among: Let only these keys be found. Unknown ones are skipped.
        candidates: How many keys a search keeps in view. More find more, and take longer.

    Attributes:
        wv: The copy, whose rows `neighbours` gives.
        candidates: As above. It may be changed at any time.
    """

    def __init__(
        self, wv: KeyedVectors, among: Iterable[Key] | None = None, *, candidates: int = 48
    ) -> None:
        wv = vectors_of(wv)
        self._graph = _faiss().IndexHNSWFlat(wv.vector_size, _LINKS, _faiss().METRIC_INNER_PRODUCT)
        self.candidates = whole_number("candidates", candidates, 1, 1 << 20)
        self.wv = KeyedVectors.from_contents(wv.to_contents().copy())
        every_row = np.arange(len(self.wv), dtype=np.int64)
        self._rows = every_row if among is None else searched_rows(self.wv, among)
        self._set_nodes(_numbered_by_value(self.wv.vectors, self._rows))
        self._graph.hnsw.efConstruction = _BUILD_CANDIDATES
        self._add_rows(self._graph)

    def neighbours(
        self,
        keys: Any = None,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude: Iterable[Iterable[Key]] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find the nearest keys to many queries, as `KeyedVectors.neighbours` does.

        Args:
            keys: Keys or vectors. By default, all keys.
            topn: How many to find for each.
            among: Search only these of the index's keys, and exactly.
            exclude: For each query, keys that it must not find.

        Returns:
            The rows of `wv` and the cosines, with a line for each query.
        """
        if among is not None:
            rows = np.intersect1d(searched_rows(self.wv, among), self._rows).tolist()
            return self.wv.neighbours(keys, topn, [self.wv.index_to_key[r] for r in rows], exclude)
        count = min(whole_number("topn", topn, 0), len(self._rows))
        vectors, own = query_vectors(self.wv, keys)
        is_whole = len(self._rows) == len(self.wv)
        barred = barred_places(self.wv, own, exclude, None if is_whole else self._rows)
        return as_result(self._search_without(vectors, count, barred), self._rows)

    def most_similar(self, vector: ArrayLike, num_neighbors: int) -> list[tuple[Key, float]]:
        """Answer for `wv.most_similar(..., indexer=index)`, in fastvec or in gensim.

        Args:
            vector: The query.
            num_neighbors: How many keys to return.

        Returns:
            `(key, cosine)` pairs, best first. As with gensim's indexes, a key finds itself too.
        """
        count = min(whole_number("num_neighbors", num_neighbors, 0), len(self._rows))
        query, _ = query_vectors(self.wv, np.asarray(vector, np.float64))
        if not count:
            return []
        cosines, places = self._search(query, count)
        pairs = zip(places[0].tolist(), cosines[0].tolist(), strict=True)
        keys, rows = self.wv.index_to_key, self._rows
        return [(keys[rows[place]], cosine) for place, cosine in pairs if place >= 0]

    def save(self, path: Source) -> None:
        """Save the index with its vectors, atomically, in our own format.

        Args:
            path: A path, or a file open for writing bytes.
        """
        graph, as_array = self._graph.hnsw, _faiss().vector_to_array
        arrays = self.wv.to_arrays() | {
            "graph.rows": self._rows,
            "graph.levels": as_array(graph.levels),
            "graph.links": as_array(graph.neighbors),
        }
        metadata = {"entry": graph.entry_point, "candidates": self.candidates}
        save_container(path, "index", arrays, metadata)

    @classmethod
    def load(cls, path: Source) -> Self:
        """Open what `save` wrote. Every link is checked, and faiss never parses the file.

        Args:
            path: A path, or a file open for reading bytes.

        Returns:
            The index.
        """
        saved = load_container(path, ("index",))
        wv = KeyedVectors.from_container(saved)
        with saved.checked():
            index = cls(KeyedVectors(wv.vector_size), candidates=saved.metadata["candidates"])
            rows, levels = saved.arrays["graph.rows"], saved.arrays["graph.levels"]
            if rows.dtype != np.int64 or (np.diff(rows, prepend=-1, append=len(wv)) <= 0).any():
                raise ValueError("its rows are not those of its vectors")
            index.wv, index._rows = wv, rows
            is_distinct = levels.shape == rows.shape
            nodes = np.arange(len(rows)) if is_distinct else _numbered_by_value(wv.vectors, rows)
            index._set_nodes(nodes)
            index._restore_graph(levels, saved.arrays["graph.links"], saved.metadata["entry"])
        return index

    def _set_nodes(self, nodes: np.ndarray) -> None:
        """Group the places in `_rows` by node. `nodes[i]` is the graph's node for place i.

        Identical vectors share a node. Otherwise they would spend all their links on each other,
        and trap a search.
        """
        self._starts = starts_of(np.bincount(nodes))
        # faiss gives node -1 for no result, which leads to the -1 at the end.
        self._places = np.append(nodes.argsort(kind="stable"), -1)

    def _restore_graph(self, levels: np.ndarray, links: np.ndarray, entry: int) -> None:
        """faiss follows links unchecked, so each must lead to a node that has the link's level."""
        faiss, graph, count = _faiss(), self._graph.hnsw, len(self._starts) - 1
        # Among a node's links, those of level i are from `ends[i]` to `ends[i + 1]`.
        ends = faiss.vector_to_array(graph.cum_nneighbor_per_level)
        if (levels.shape, levels.dtype, links.dtype) != ((count,), np.int32, np.int32):
            raise ValueError("its graph does not fit its vectors")
        are_known = ((levels >= 1) & (levels < len(ends))).all()
        if not are_known or links.shape != (ends[levels].sum(dtype=np.int64),):
            raise ValueError("its graph has impossible levels")
        offsets = starts_of(ends[levels])
        for level in range(levels.max(initial=0)):
            firsts = offsets[:-1][levels > level, None]
            targets = links[firsts + np.arange(ends[level], ends[level + 1])]
            targets = targets[targets != -1]
            if ((targets < 0) | (targets >= count)).any() or (levels[targets] <= level).any():
                raise ValueError("its graph has a link that leads nowhere")
        if count:
            graph.entry_point = whole_number("the entry", entry, 0, count - 1)
            graph.max_level = int(levels[graph.entry_point]) - 1
        faiss.copy_array_to_vector(levels, graph.levels)
        faiss.copy_array_to_vector(offsets.astype(np.uint64), graph.offsets)
        faiss.copy_array_to_vector(links, graph.neighbors)
        self._add_rows(faiss.downcast_index(self._graph.storage))
        self._graph.ntotal = count

    def _add_rows(self, target: Any) -> None:
        rows = self._rows[self._places[self._starts[:-1]]]
        count = len(rows)
        with progress_bar(count, "index", "keys", count > _BLOCK_VECTORS) as bar:
            for first in range(0, count, _BLOCK_VECTORS):
                block = self.wv.vectors[rows[first : first + _BLOCK_VECTORS]]
                target.add(_directions(block))
                bar.update(len(block))

    def _search(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The cosines, and the places in `_rows`. A place is -1 where too few were reached."""
        settings = _faiss().SearchParametersHNSW(efSearch=max(int(self.candidates), count))
        cosines, nodes = self._graph.search(_directions(vectors), count, params=settings)
        if len(self._starts) > len(self._rows):  # Each place is a node of its own.
            return cosines, nodes
        # Expand each node into its places, up to `count` for a query. A missing node gives -1.
        starts = self._starts[nodes].ravel()
        sizes = np.where(nodes < 0, 1, self._starts[nodes + 1] - self._starts[nodes])
        taken = np.diff(np.minimum(sizes.cumsum(axis=1), count), prepend=0).ravel()
        places = self._places[ragged_range(starts, starts + taken)]
        return np.repeat(cosines, taken).reshape(nodes.shape), places.reshape(nodes.shape)

    def _search_without(self, vectors: np.ndarray, count: int, barred: Barred) -> Found:
        """Ask faiss for as many extra keys as a query bars, and then drop the barred ones."""
        shape, size = (len(vectors), count), len(self._rows)
        found = Found(np.full(shape, -1, np.int64), np.zeros(shape, np.float32))
        lengths = np.diff(barred.starts)
        # Each barred (query, place) becomes one number. The last is a sentinel for `searchsorted`.
        pairs = np.repeat(np.arange(len(vectors), dtype=np.int64), lengths) * size + barred.rows
        pairs = np.append(pairs, len(vectors) * size)
        # Queries share a call if their numbers of barred keys are within a factor of two.
        groups = np.frexp(lengths)[1]
        for group in set(groups.tolist()) if count else ():
            members = np.flatnonzero(groups == group)
            wanted = min(count + int(lengths[members].max()), size)
            step = max(1, min(_BLOCK_VECTORS, (1 << 20) // wanted))
            for first in range(0, len(members), step):
                queries = members[first : first + step, None]
                scores, places = self._search(vectors[queries[:, 0]], wanted)
                asked = queries * size + places
                places[pairs[pairs.searchsorted(asked)] == asked] = -1
                lines = np.arange(len(places))[:, None]
                kept = lines, np.argsort(places < 0, kind="stable")[:, :count]
                found.rows[queries[:, 0]], found.scores[queries[:, 0]] = places[kept], scores[kept]
        return found


def _numbered_by_value(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Number some rows from 0 in the order first seen, with one number for identical vectors."""
    numbers, vectors = dict[bytes, int](), np.asarray(vectors)
    found = [numbers.setdefault(vectors[row].tobytes(), len(numbers)) for row in rows.tolist()]
    return np.array(found, np.int64)


def _directions(vectors: np.ndarray) -> np.ndarray:
    require_finite(bool(np.isfinite(vectors).all()))
    return np.ascontiguousarray(unit(vectors), np.float32)


@cache
def _faiss() -> Any:
    with needing_extra("index", "Index"):
        import faiss
    return faiss
