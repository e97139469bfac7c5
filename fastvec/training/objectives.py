"""Objectives: which output rows stand for a target word, and with which weights."""

import enum
import math
from functools import partial
from typing import Any

import numpy as np

from fastvec._support.ragged import sum_by_member
from fastvec.kernels import objectives
from fastvec.kernels.layout import whole_lines
from fastvec.kernels.objectives import DRAWN_AHEAD, LINK_BLOCK, Noise, Paths
from fastvec.kernels.rows import Rows
from fastvec.kernels.sgd import Method
from fastvec.kernels.structs import Room
from fastvec.kernels.tile import MOST_EXAMPLES, QUAD, Pace
from fastvec.settings import SgdSettings
from fastvec.training.inputs import WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.tree import Tree

WIDE_CONTEXTS = 12
"""With more contexts than this, neighbouring examples are too alike to share much noise.

CBOW then shares no noise words, and skip-gram replaces all of them for each tile.
"""

_MANY_NEGATIVES = 15
# Runs with different seeds agree as well as gensim's only if each example meets enough distinct
# noise rows. A skip-gram tile takes this share of what the classic loop draws for one centre.
_SKIPGRAM_NOISE = 0.7
_USUAL_CONTEXTS = 5  # With fewer contexts, a tile's noise shrinks only by the square root.
_NOISE_STAY = 4.5  # A noise row serves this many skip-gram tiles, or only one in a wide window.
# A quad draws this share of `negative` more each time that the tile is halved, since its four
# examples then lie closer together.
_CLOSE_NOISE = 0.4
# Among fewer words than this, four adjacent examples that share noise were measured to learn less.
_FEW_WORDS = 50
_HASHED_TARGETS = 1024
# At the usual rate, an example has on average at most this many rows in common with its block.
_COMMON_ROWS = 0.3
_BLOCK_FLOATS = 4096  # A block's output rows take at most half of a core's nearest cache.


class Form(enum.Enum):
    """Which of a tile's examples an output row meets."""

    SHARED = enum.auto()  # A row meets all four, since neighbours in skip-gram share targets.
    QUADS = enum.auto()  # A target meets its own example, and a noise word four that lie apart.
    OWN = enum.auto()  # A row meets one example.


class Objective:
    """A loss over an output vocabulary. It is built from the counts of its own targets."""

    table: str
    rows_per_target: int
    repeats = 1.0
    """How many times harder than usual a target can push one row. Tiles shrink by this factor."""
    least_sharing_tile = QUAD
    """A tile of fewer examples than this shares no noise words. Skip-gram has its own limit."""
    dense_reach = 0
    """Beyond this distance from a tile, skip-gram takes every other context. 0 means no limit."""
    slope: float
    """The sigmoid's typical slope, rounded up, since too little damping is worse than too much."""

    def visits(self, kept: np.ndarray) -> np.ndarray:
        """How many predictions each output row is in, given how often each target occurs."""
        raise NotImplementedError

    def form(self, input: WordInput, may_share: bool) -> Form:
        """`may_share` says whether the input's tiles have examples that can share noise."""
        return Form.SHARED if input.is_skipgram else Form.OWN

    def block(self, factor: float) -> int:
        """The `Pace.block` for `factor` times the usual rate.

        A block's steps add up in any row that its examples have in common, such as a tree's root.
        """
        return 1

    def set_noise(self, pace: Pace, form: Form, contexts: float) -> None:
        """Fill in the pace's fields for noise, if a word has `contexts` contexts on average."""

    def most_rows(self, pace: Pace, form: Form) -> int:
        """The most output rows of a tile."""
        return (pace.most_targets if form is Form.SHARED else pace.examples) * self.rows_per_target

    def lister(self, method: Method, form: Form, rows: Rows, stream: int) -> partial[Any]:
        """The routine that lists a tile's output rows for one worker. `stream` keys its draws."""
        raise NotImplementedError


class NegativeSampling(Objective):
    """The target word against noise words (Mikolov et al., 2013)."""

    table, slope = "syn1neg", 0.17

    def __init__(self, settings: SgdSettings, sampling: Sampling) -> None:
        """`sampling` is made from the counts of the targets, and gives the noise distribution."""
        self._negatives, self._shares = settings.negative, settings.share_negatives
        self._sampling, self._alias = sampling, sampling.alias
        self.rows_per_target = 1 + settings.negative
        self._row_floats = whole_lines(settings.hidden_size)
        # A frequent word can be drawn several times for one target, and many noise words mostly
        # push the hidden vector the same way.
        self.repeats = max(1, settings.negative * sampling.likeliest_noise)
        self.repeats *= max(1, settings.negative / _MANY_NEGATIVES)
        # Among n equally frequent words, the overlap is 1 / n.
        if sampling.overlap > 1 / _FEW_WORDS:
            self.least_sharing_tile = 2 * QUAD

    def visits(self, kept: np.ndarray) -> np.ndarray:
        return kept + self._negatives * kept.sum() * self._sampling.noise

    def form(self, input: WordInput, may_share: bool) -> Form:
        if not (self._shares and may_share):
            return Form.OWN
        return Form.SHARED if input.is_skipgram else Form.QUADS

    def block(self, factor: float) -> int:
        # On average, two examples have at most this many rows in common (by Cauchy and Schwarz).
        sampling = self._sampling
        common = (sampling.overlap**0.5 + self._negatives * sampling.noise_overlap**0.5) ** 2
        apart = 1 + int(_COMMON_ROWS / (common * factor))
        return max(1, min(QUAD, apart, _BLOCK_FLOATS // (self.rows_per_target * self._row_floats)))

    def set_noise(self, pace: Pace, form: Form, contexts: float) -> None:
        # Rows are scored two at a time, and in a quad the targets count as one of those.
        if form is Form.SHARED:
            met = max(contexts, math.sqrt(_USUAL_CONTEXTS * contexts))
            pieces = math.ceil((contexts + QUAD) / pace.most_targets)
            wanted = _SKIPGRAM_NOISE * self._negatives * met / pieces
            pace.noise = max(QUAD, 2 * math.floor(wanted / 2 + 0.6))
            stay = _NOISE_STAY if contexts <= WIDE_CONTEXTS else 1
            pace.slide = max(QUAD, math.ceil(pace.noise / stay))
            # In so wide a window, moving a row after each example makes near words too alike.
            pace.at_once |= contexts > 2 * WIDE_CONTEXTS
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
        # Each example, quad or piece of a tile takes its own window of noise words. Pieces may lack
        # room, which does no harm: their words are then drawn again.
        windows = min(method.text.margin // QUAD, 64)
        windows += MOST_EXAMPLES if form is Form.OWN else MOST_EXAMPLES // QUAD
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
    # Each target costs a whole path, and far contexts weigh little, so half of them are skipped.
    # With a reach of 1, runs with different seeds gave vectors that differed too much.
    dense_reach = 2

    def __init__(self, tree: Tree) -> None:
        """The tree's leaves are the targets."""
        self.tree, self.rows_per_target = tree, tree.deepest

    def visits(self, kept: np.ndarray) -> np.ndarray:
        starts, links = self.tree.paths
        return sum_by_member(starts, links, kept, 2 * len(kept)).reshape(-1, 2).sum(axis=1)

    def lister(self, method: Method, form: Form, rows: Rows, stream: int) -> partial[Any]:
        starts, links = self.tree.paths
        room = Room(len(method.tile.outputs) + LINK_BLOCK)
        paths = Paths(
            text=method.text,
            work=method.work,
            rows=rows,
            starts=starts,
            links=links,
            listed=room,
            forks=room,
        )
        lister = objectives.share_paths if form is Form.SHARED else objectives.own_paths
        return partial(lister, paths)
