"""Objectives: which output rows stand for a target word, and with which weights."""

import enum
import math
from functools import partial
from typing import Any

import numpy as np

from fastvec._support.ragged import sum_by_member
from fastvec.kernels import objectives
from fastvec.kernels.objectives import DRAWN_AHEAD, LINK_BLOCK, TOP_LEVELS, Noise, Paths
from fastvec.kernels.rows import Rows
from fastvec.kernels.sgd import Method
from fastvec.kernels.structs import Room
from fastvec.kernels.tile import MOST_EXAMPLES, QUAD, Pace
from fastvec.settings import SgdSettings
from fastvec.training.inputs import WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.tree import Tree

_MANY_NEGATIVES = 15
# Two seeds agree as well as gensim's only if an example meets enough distinct noise rows. A tile of
# skip-gram takes this share of the draws that the classic loop makes for one of its centres.
_SKIPGRAM_NOISE = 0.7
_USUAL_CONTEXTS = 5  # With fewer contexts, that number shrinks only by the square root.
_NOISE_STAY = 4.5  # Each of those rows stays for so many tiles,
_WIDE_CONTEXTS = 12  # but with more contexts than this for one, since those tiles are more alike.
# A quad takes this share of `negative` more, each time that its examples lie twice as close.
_CLOSE_NOISE = 0.4
_HASHED_TARGETS = 1024


class Form(enum.Enum):
    """Which of a tile's examples an output row meets."""

    SHARED = enum.auto()  # All four. It suits skip-gram, whose neighbours have the same targets.
    QUADS = enum.auto()  # A target meets its own example, and a noise word four that lie apart.
    OWN = enum.auto()  # One.


class Objective:
    """Which output rows a method trains against."""

    table: str
    rows_per_target: int
    repeats = 1.0
    """How many times as hard as usual a target can push one row. Tiles shrink by as much."""
    dense_reach = 0
    """If not 0, skip-gram takes only every other context that is further from the tile."""
    slope: float
    """The sigmoid's typical slope, with a margin: too little damping harms more than too much."""

    def visits(self, kept: np.ndarray) -> np.ndarray:
        """The predictions that each row takes part in, if each word is so often a target."""
        raise NotImplementedError

    def form(self, input: WordInput, may_share: bool) -> Form:
        """`may_share` says whether the input's tiles have examples that can share noise."""
        return Form.SHARED if input.is_skipgram else Form.OWN

    def set_noise(self, pace: Pace, form: Form, input: WordInput, contexts: float) -> None:
        """Fill in the pace's `noise` and `slide`, if a word has so many contexts on average."""

    def most_rows(self, pace: Pace, form: Form) -> int:
        """The most output rows of a tile."""
        return (pace.most_targets if form is Form.SHARED else pace.examples) * self.rows_per_target

    def lister(self, method: Method, form: Form, rows: Rows, stream: int) -> partial[Any]:
        """One worker's routine that lists a tile's outputs. `stream` sets its draws apart."""
        raise NotImplementedError


class NegativeSampling(Objective):
    """The target word against noise words (Mikolov et al., 2013)."""

    table, slope = "syn1neg", 0.17

    def __init__(self, settings: SgdSettings, sampling: Sampling) -> None:
        self._negatives, self._shares = settings.negative, settings.share_negatives
        self._sampling, self._alias = sampling, sampling.alias
        self.rows_per_target = 1 + settings.negative
        # A word may come twice among a target's noise, and much noise mostly pushes one way.
        self.repeats = max(1, settings.negative * sampling.likeliest_noise)
        self.repeats *= max(1, settings.negative / _MANY_NEGATIVES)

    def visits(self, kept: np.ndarray) -> np.ndarray:
        return kept + self._negatives * kept.sum() * self._sampling.noise

    def form(self, input: WordInput, may_share: bool) -> Form:
        if not (self._shares and may_share):
            return Form.OWN
        return Form.SHARED if input.is_skipgram else Form.QUADS

    def set_noise(self, pace: Pace, form: Form, input: WordInput, contexts: float) -> None:
        # Rows are scored two at a time, and in a quad the targets count as one of those.
        if form is Form.SHARED:
            met = max(contexts, math.sqrt(_USUAL_CONTEXTS * contexts))
            pieces = math.ceil((contexts + QUAD) / pace.most_targets)
            wanted = _SKIPGRAM_NOISE * input.noise_share * self._negatives * met / pieces
            pace.noise = max(QUAD, 2 * math.floor(wanted / 2 + 0.6))
            stay = _NOISE_STAY if contexts <= _WIDE_CONTEXTS else 1
            pace.slide = max(QUAD, math.ceil(pace.noise / stay))
        elif form is Form.QUADS:
            halvings = math.log2(MOST_EXAMPLES / pace.examples)
            pace.noise = round(self._negatives * (1 + _CLOSE_NOISE * halvings)) | 1
        else:
            pace.noise = self._negatives

    def most_rows(self, pace: Pace, form: Form) -> int:
        if form is Form.SHARED:
            return pace.most_targets + pace.noise
        if form is Form.QUADS:
            return math.ceil(pace.examples / QUAD) * (QUAD + pace.noise)
        return super().most_rows(pace, form)

    def lister(self, method: Method, form: Form, rows: Rows, stream: int) -> partial[Any]:
        # A tile's pieces take windows side by side. With less room, words are only drawn again.
        windows = min(method.text.margin // QUAD, 64) + MOST_EXAMPLES // QUAD
        room = Room(windows * max(pace.noise for pace in method.paces) + 32 * DRAWN_AHEAD)
        noise = Noise(
            text=method.text,
            work=method.work,
            rows=rows,
            alias=self._alias,
            stream=stream,
            negatives=self._negatives,
            words=room,
            addresses=room,
            marks=Room(_HASHED_TARGETS),
        )
        listers = {
            Form.SHARED: objectives.share_noise,
            Form.QUADS: objectives.quad_noise,
            Form.OWN: objectives.own_noise,
        }
        return partial(listers[form], noise)


class HierarchicalSoftmax(Objective):
    """The branches from the root of a tree to the target word (Morin and Bengio, 2005)."""

    table, slope = "syn1", 0.28
    # A target costs a whole path, and far ones have little weight. At 1, seeds agree too little.
    dense_reach = 2

    def __init__(self, tree: Tree) -> None:
        self.tree, self.rows_per_target = tree, tree.deepest

    def visits(self, kept: np.ndarray) -> np.ndarray:
        starts, links = self.tree.paths
        return sum_by_member(starts, links, kept, 2 * len(kept)).reshape(-1, 2).sum(axis=1)

    def lister(self, method: Method, form: Form, rows: Rows, stream: int) -> partial[Any]:
        starts, links = self.tree.paths
        paths = Paths(
            text=method.text,
            work=method.work,
            rows=rows,
            starts=starts,
            links=links,
            listed=Room(len(method.tile.outputs) + LINK_BLOCK),
            top_nodes=self.tree.top_nodes,
            arrivals=Room(QUAD << TOP_LEVELS + 1),
        )
        lister = objectives.share_paths if form is Form.SHARED else objectives.own_paths
        return partial(lister, paths)
