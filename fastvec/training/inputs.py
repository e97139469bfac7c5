"""Inputs: which rows make up the hidden vector of an example."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, Protocol

import numpy as np

from fastvec._support.ragged import members_of, sum_by_member
from fastvec.kernels import examples, phases, subwords
from fastvec.kernels.examples import Inputs
from fastvec.kernels.layout import Layout, padded_zeros, whole_lines
from fastvec.kernels.rows import Rows
from fastvec.kernels.sgd import Method
from fastvec.kernels.structs import Room
from fastvec.kernels.subwords import WHOLE_STEP_ROWS, Subwords
from fastvec.kernels.tile import MOST_EXAMPLES, QUAD
from fastvec.training.tables import UNLOCKED, Table

HASHED_WORDS = 4096  # The length of `Subwords.mean_of`.


class Readable(Protocol):
    def read(self, rows: np.ndarray) -> np.ndarray: ...


@lru_cache(8)
def skipgram_weights(least: int, most: int, margin: int, dense_reach: int) -> np.ndarray:
    """The weight of each place near a tile, as a context of each of the tile's four centres.

    In the textbook, that weight is the chance that a window size from `least` to `most` reaches the
    place. A tile draws one size r for its left and takes `least + most - r` for its right, so that
    it always has as many places. Each weight is therefore divided by the chance that the tile takes
    the place at all, which is halved beyond `dense_reach`.
    """

    def chance(distances: np.ndarray) -> np.ndarray:
        return ((most + 1 - distances) / (most + 1 - least)).clip(0, 1)

    places = np.arange(-margin, QUAD + margin, dtype=np.int64)[:, None]
    distances, outside = np.abs(places - np.arange(QUAD)), np.abs(places - places.clip(0, QUAD - 1))
    taken = chance(outside) / (1 + (outside > dense_reach))
    return (chance(distances) * (distances > 0) / taken).astype(np.float32)


class WordInput:
    """Word2vec: one word's row in skip-gram, and the mean of its contexts' rows in CBOW."""

    has_tags = False
    has_groups = False
    """Whether words are composed from their subwords, for a group of centres at a time."""
    parts = 0
    """The number of rows that are concatenated into a hidden vector, or 0 if rows are summed."""
    sampled_table = "vectors"
    """The table whose rows `typical_vectors` takes."""
    output_curvature = 1.0
    """The factor on the output rows' estimated curvature when replicas merge."""

    def __init__(self, skipgram: bool, overlap: float) -> None:
        self.is_skipgram, self.has_contexts = skipgram, not skipgram
        self.overlap = overlap
        """How far one word's vector moves, on average, when another's takes a step of 1."""

    def steps_at_once(self, examples: int, contexts: float) -> float:
        """How many examples' steps add up in one hidden vector, in a tile of size `examples`."""
        if not self.has_contexts:
            return 1 + (examples - 1) * self.overlap
        in_window = min(examples, contexts)
        return in_window + (examples - in_window) * min(1, contexts * self.overlap)

    def most_rows(self, reach: int) -> int:
        """The most input rows of a tile, if a word has up to `reach` contexts on a side."""
        return MOST_EXAMPLES + 2 * reach * self.has_contexts

    def visits(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """How often each input row is in an example, given how often each word is."""
        return {"vectors": kept}

    def replica_visits(self, visits: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
        """Each row's visits, as used to damp the merge of `count` replicas."""
        return visits

    def typical_vectors(self, tables: Mapping[str, Readable], rows: np.ndarray) -> np.ndarray:
        return tables[self.sampled_table].read(rows)

    def connect(
        self, method: Method, inputs: Inputs, rows: Mapping[str, Rows], layout: Layout
    ) -> None:
        """Give one worker's `inputs` their tables, and its `method` the routines for them."""
        inputs.words, inputs.ids, inputs.sizes = rows["vectors"], method.text.words, UNLOCKED
        method.list_inputs = partial(self._lister(method.is_shared), inputs)
        if self.has_contexts and not self.parts:
            routines = phases.summed_windows(layout, self.has_tags)
        else:
            routines = phases.single_rows(layout)
        method.gather, method.scatter = (partial(each, method.work) for each in routines)

    def _lister(self, is_shared: bool) -> Any:
        if not self.is_skipgram:
            return examples.windows_lister(False, self.has_groups)
        return examples.list_skipgram if is_shared else examples.list_skipgram_pairs


class SubwordInput(WordInput):
    """fastText: word w is its own row and the n-gram rows `ids[starts[w]:starts[w + 1]]`."""

    # With full damping the outputs were measured to lag behind the n-grams, which many words move
    # at once.
    output_curvature = 0.35
    has_groups = True

    def __init__(
        self, skipgram: bool, starts: np.ndarray, ids: np.ndarray, ngrams: int, kept: np.ndarray
    ) -> None:
        """`kept` is each word's share of the centres."""
        self.starts, self.ids, sizes = starts, ids, np.diff(starts) + 1
        self._in_means = sum_by_member(starts, ids, kept / sizes, ngrams)
        steps = kept * np.minimum(1, WHOLE_STEP_ROWS / sizes)
        self._in_words = sum_by_member(starts, ids, steps, ngrams)
        overlap = (kept * kept / sizes).sum() + (self._in_means * self._in_words).sum()
        super().__init__(skipgram, float(overlap))
        self._most_parts = int(sizes.max())

    def visits(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """An n-gram counts by its share of a word's mean."""
        return {"vectors": kept, "ngrams": self._in_means * kept.sum()}

    def replica_visits(self, visits: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
        """Raise the n-grams' visits, and so their damping, above four replicas.

        All of a word's rows correct one error, so many replicas overshoot unless an n-gram counts a
        whole visit for each use of its words. A few replicas learn more with the lower count.
        """
        in_full, factor = self._in_words * visits["vectors"].sum(), max(1, (count / 4) ** 2)
        return visits | {"ngrams": np.minimum(in_full, factor * visits["ngrams"], dtype=np.float32)}

    def typical_vectors(self, tables: Mapping[str, Readable], rows: np.ndarray) -> np.ndarray:
        sizes = self.starts[rows + 1] - self.starts[rows]
        parts = tables["ngrams"].read(members_of(self.starts, self.ids, rows))
        totals = tables["vectors"].read(rows)
        if len(parts):
            totals[sizes > 0] += np.add.reduceat(parts, (np.cumsum(sizes) - sizes)[sizes > 0])
        return totals / (sizes + 1)[:, None]

    def connect(
        self, method: Method, inputs: Inputs, rows: Mapping[str, Rows], layout: Layout
    ) -> None:
        """Tiles train a small table of the words' means, which `kernels.subwords` fills."""
        text = method.text
        margin, places = text.margin * self.has_contexts, len(text.words)
        room = min(method.paces[0].group + 2 * margin, places) + 1
        means, parts = padded_zeros(room, layout.size), Room(room * self._most_parts)
        state = Subwords(
            text=text,
            margin=margin,
            words=rows["vectors"],
            ngrams=rows["ngrams"],
            starts=self.starts,
            ids=self.ids,
            means=means,
            before=Room(room, whole_lines(layout.size)),
            sizes=Room(room),
            listed=Room(room),
            mean_at=Room(places),
            mean_of=Room(HASHED_WORDS),
            ends=Room(room + 1),
            parts=parts,
            locks=parts,
        )
        super().connect(method, inputs, {"vectors": Table(means).rows()}, layout)
        inputs.ids, inputs.sizes = state.mean_at, state.sizes
        add_up, distribute = subwords.mean_routines(layout)
        state.add_up, method.distribute = partial(add_up, state), partial(distribute, state)
        method.compose = partial(subwords.compose, state)


class DocumentInput(WordInput):
    """Doc2Vec: document d has the rows `ids[starts[d]:starts[d + 1]]`, with contexts or alone."""

    has_tags = True

    def __init__(
        self,
        starts: np.ndarray,
        ids: np.ndarray,
        shares: np.ndarray,
        contexts: bool,
        parts: int,
        null_word: int,
        overlap: float,
    ) -> None:
        """`shares` is each tag's share of the corpus. `parts` is as in `WordInput`."""
        self.is_skipgram, self.has_contexts, self.parts = False, contexts, parts
        self.overlap = overlap
        self.starts, self.ids, self._shares, self._null_word = starts, ids, shares, null_word
        self.sampled_table = "vectors" if contexts else "documents"
        self._most_tags = int(np.diff(starts).max(initial=0)) if contexts else 0

    def steps_at_once(self, examples: int, contexts: float) -> float:
        """All of a document's examples move its tags."""
        if self.parts or not self.has_contexts:
            return examples
        return (super().steps_at_once(examples, contexts) * contexts + examples) / (contexts + 1)

    def most_rows(self, reach: int) -> int:
        if self.parts:
            return MOST_EXAMPLES * self.parts
        return super().most_rows(reach) + MOST_EXAMPLES * self._most_tags

    def visits(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        words = kept * self.has_contexts
        if self.parts:
            words[self._null_word] = kept.max()
        return {"vectors": words, "documents": self._shares * kept.sum()}

    def connect(
        self, method: Method, inputs: Inputs, rows: Mapping[str, Rows], layout: Layout
    ) -> None:
        super().connect(method, inputs, rows, layout)
        inputs.tags, inputs.null_word = rows["documents"], self._null_word
        inputs.tag_starts, inputs.tag_ids = self.starts, self.ids

    def _lister(self, is_shared: bool) -> Any:
        if self.parts:
            return examples.list_concatenated
        return examples.windows_lister(True, False) if self.has_contexts else examples.list_tags
