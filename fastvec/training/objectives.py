"""Objectives: which output rows stand for a target word, and with which weights."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.draws import Text, draw_noise
from fastvec.kernels.layout import Layout
from fastvec.kernels.objectives import Noise, Paths
from fastvec.kernels.sgd import Options, sgd_kernel
from fastvec.kernels.tile import EXAMPLES, new_records
from fastvec.ragged import members_of, sum_by_member
from fastvec.settings import SgdSettings
from fastvec.training.inputs import Borrow, WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import DivergenceError, Tally
from fastvec.training.tree import Tree

# All scores of a tile are taken before any row moves, so too many targets would overshoot.
_MOST_TARGETS = 16
# Above this rate a tile takes fewer.
_USUAL_RATE = 0.025
_MANY_NEGATIVES = 15
_LARGEST_CHANGE = 1.0
# A tile's noise rows, over the draws that the classic loop makes for one of its examples. Two seeds
# agree as well as gensim's only if an example meets enough distinct rows.
_SKIPGRAM_NOISE, _CBOW_NOISE = 0.7, 2
# Subwords learn more with fewer, as measured on word similarity, and share rows in any case.
_SUBWORD_NOISE = 0.5
# A noise row of skip-gram stays for so many tiles.
_NOISE_STAY = 4.5


class Chunk(NamedTuple):
    """A text, with what its training needs to know about it."""

    text: Text
    reach: int  # The most contexts that a word has on one side.
    contexts: float  # Of a word, on average.
    key: int  # Of its noise.
    borrow: Borrow | None = None
    new_words: np.ndarray | None = None  # Those that `borrow` had not been asked for before.
    noise: np.ndarray | None = None  # If it is drawn already: `centre_noise` words for each tile.


class Objective:
    """Trains by the tile kernel. A subclass says which output rows it uses."""

    table: str
    repeats = 1.0
    """How many times as hard as usual a target can push one row. Tiles shrink by as much."""
    dense_reach = 0
    """If not 0, skip-gram takes only every other context that is further from the tile."""
    slope: float
    """The sigmoid's typical slope, with a margin: too little damping harms more than too much."""

    def __init__(self, settings: SgdSettings) -> None:
        self.settings = settings

    @property
    def rows_per_target(self) -> int:
        raise NotImplementedError

    def visits(self, kept: np.ndarray) -> np.ndarray:
        """The predictions that each row takes part in, if each word is so often a target."""
        raise NotImplementedError

    def is_shared(self, input: WordInput) -> bool:
        """Whether all examples of a tile meet the same output rows."""
        raise NotImplementedError

    def outputs(self, table: Any, input: WordInput, chunk: Chunk, targets: int) -> tuple[Any, int]:
        """The kernel's argument, and the most rows in a tile of so many targets."""
        raise NotImplementedError

    @property
    def centre_noise(self) -> int:
        """The noise words of a tile whose examples each predict their centre."""
        return max(EXAMPLES, _CBOW_NOISE * self.settings.negative)

    def train(self, tables: Mapping[str, Any], input: WordInput, chunk: Chunk) -> Tally:
        """`tables` holds a `Table` or `PrivateRows` by each name."""
        if not len(chunk.text.rates):
            return Tally()
        settings, is_shared, table = self.settings, self.is_shared(input), tables[self.table]
        targets, (least, window) = self._most_targets(input, chunk.text.rates[0]), settings.reaches
        outputs, most = self.outputs(table, input, chunk, targets)
        variant = input.variant._replace(
            hierarchical=isinstance(outputs, Paths), shared=is_shared, learns=table.trains
        )
        options = Options(
            window,
            is_shared and least < window,
            self.dense_reach or window,
            targets,
            settings.cbow_mean,
            input.null_word,
            _LARGEST_CHANGE,
            settings.compute_loss,
            np.uint64(chunk.key),
        )
        tiles, work = new_records(settings.hidden_size, input.most_rows(chunk.reach), most)
        kernel = sgd_kernel(Layout.of(settings.vector_size), variant)
        if not kernel(
            chunk.text,
            *input.arguments(tables, chunk.text, chunk.reach),
            outputs,
            options,
            tiles,
            work,
        ):
            raise DivergenceError
        if not settings.compute_loss:
            return Tally()
        return Tally(0, float(work["predictions"].sum()), float(work["loss"].sum()))

    def _most_targets(self, input: WordInput, rate: float) -> int:
        if not input.variant.skipgram:
            return EXAMPLES
        most = _MOST_TARGETS if self.is_shared(input) else EXAMPLES
        return max(1, int(most / max(1, rate / _USUAL_RATE) / self.repeats))


class NegativeSampling(Objective):
    """The target word against noise words (Mikolov et al., 2013)."""

    table, slope = "syn1neg", 0.17

    def __init__(self, settings: SgdSettings, sampling: Sampling) -> None:
        super().__init__(settings)
        self._sampling, self.alias = sampling, sampling.alias
        # A word may come twice among a target's noise, and much noise mostly pushes one way.
        self.repeats = max(1, settings.negative * sampling.likeliest_noise)
        self.repeats *= max(1, settings.negative / _MANY_NEGATIVES)

    @property
    def rows_per_target(self) -> int:
        return 1 + self.settings.negative

    def visits(self, kept: np.ndarray) -> np.ndarray:
        return kept + self.settings.negative * kept.sum() * self._sampling.noise

    def is_shared(self, input: WordInput) -> bool:
        return self.settings.share_negatives

    def outputs(self, table: Any, input: WordInput, chunk: Chunk, targets: int) -> tuple[Any, int]:
        negatives, is_skipgram = self.settings.negative, input.variant.skipgram
        contexts = chunk.contexts if is_skipgram else 1
        pieces = math.ceil((contexts + EXAMPLES) / targets) if is_skipgram else 1
        if not self.is_shared(input):
            shared = fresh = negatives * targets * (EXAMPLES if is_skipgram else 1)
            most, count = shared + EXAMPLES * targets, EXAMPLES * negatives * contexts
        else:
            wanted = (
                _SKIPGRAM_NOISE * negatives * contexts / pieces
                if is_skipgram
                else self.centre_noise
            )
            wanted *= _SUBWORD_NOISE if input.variant.subwords else 1
            shared = max(EXAMPLES, 2 * math.floor(wanted / 2 + 0.5))  # Rows are scored in twos.
            fresh = max(EXAMPLES, math.ceil(shared / _NOISE_STAY)) if is_skipgram else shared
            most, count = shared + targets, fresh * pieces
        if (words := chunk.noise) is None:
            size = math.ceil(len(chunk.text.rates) * count) + 2 * pieces * shared
            draw_noise(self.alias, np.uint64(chunk.key), words := np.empty(size, np.int32))
        if chunk.borrow:
            chunk.borrow(self.table, chunk.text.words)
            chunk.borrow(self.table, words)
        return Noise(table.rows, words, negatives, shared, fresh), most


class HierarchicalSoftmax(Objective):
    """The branches from the root of a tree to the target word (Morin and Bengio, 2005)."""

    table, slope = "syn1", 0.28
    # A target costs a whole path, and far ones have little weight. At 1, seeds agree too little.
    dense_reach = 2

    def __init__(self, settings: SgdSettings, tree: Tree) -> None:
        super().__init__(settings)
        self.tree = tree

    @property
    def rows_per_target(self) -> int:
        return self.tree.deepest

    def visits(self, kept: np.ndarray) -> np.ndarray:
        starts, links = self.tree.paths
        return sum_by_member(starts, links, kept, 2 * len(kept)).reshape(-1, 2).sum(axis=1)

    def is_shared(self, input: WordInput) -> bool:
        return input.variant.skipgram

    def outputs(self, table: Any, input: WordInput, chunk: Chunk, targets: int) -> tuple[Any, int]:
        if chunk.borrow and chunk.new_words is not None:
            chunk.borrow(self.table, members_of(*self.tree.paths, chunk.new_words) >> 1)
        return Paths(table.rows, *self.tree.paths), targets * self.tree.deepest
