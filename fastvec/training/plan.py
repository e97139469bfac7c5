"""One stretch of word2vec, from tokens to moved rows. Every way of running comes down to this."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels.block import new_block
from fastvec.kernels.draws import draw_noise
from fastvec.kernels.layout import Layout
from fastvec.kernels.outputs import Negatives, Tree
from fastvec.kernels.word2vec import Inputs, Pace, Text, cbow_kernel, skipgram_kernel
from fastvec.training.reading import Reading
from fastvec.training.schedule import Tally
from fastvec.training.settings import Settings
from fastvec.training.tables import (
    alias_table,
    huffman_paths,
    keep_probabilities,
    noise_probabilities,
)

Matrices = dict[str, np.ndarray]
"""Padded matrices by name: "vectors", and those in `Settings.outputs`."""

Borrow = Callable[[str, np.ndarray], None]
"""Told a matrix's name and some of its rows, before those are read or written."""

# More centres on one noise set are faster still, but lose accuracy on analogies.
_CENTRES = 2
# A block's scores are all taken before it moves a row, so too many pairs would overshoot.
_MOST_CONTEXTS = 16
# In a smaller vocabulary the same rows meet again and again, so blocks shrink with it.
_FEW_WORDS = 256
# Above this they shrink too, and faster than the rate grows, since the vectors grow with it.
_USUAL_RATE = 0.025
# And above this, since noise words mostly push an input the same way.
_MANY_NEGATIVES = 15
# Prose seldom pulls this hard. Runs of one word, and walks in tiny components, do.
_MOST_PULL = 3.0

_LONGEST_CHUNK = 1 << 15
_CHUNK_WORK = 1 << 28  # Rows' floats multiplied: some hundredths of a second, for Ctrl-C's sake.
_NOISE_STREAM = 0xD1342543DE82EF95


class Plan:
    """The settings, and the tables that follow from them and from the words' counts."""

    def __init__(
        self,
        settings: Settings,
        counts: np.ndarray,
        sentence_length: float,
        layout: Layout | None = None,
    ) -> None:
        self.settings, self.counts = settings, counts
        self._sentence_length = sentence_length
        self.layout = layout or Layout.of(settings.vector_size)
        self.keep = keep_probabilities(counts, settings.sample)
        self._deepest = 0
        if settings.negative:
            self.noise = noise_probabilities(counts, settings.ns_exponent)
            self._alias = alias_table(self.noise)
            # A word that comes twice in a set of noise pushes twice as hard.
            repeats = max(1, settings.negative * float(self.noise.max()))
            self._crowding = repeats * max(1, settings.negative / _MANY_NEGATIVES)
        if settings.hs:
            self.paths = huffman_paths(counts)
            self._deepest = int(np.diff(self.paths.starts).max())

    def read(self, corpus: Corpus, rows: np.ndarray) -> Reading:
        return Reading(corpus, rows, self.keep, self.settings)

    @cached_property
    def kept(self) -> np.ndarray:
        """How often each word is a centre, per token of the corpus."""
        return self.keep * np.maximum(self.counts, 1) / np.maximum(self.counts, 1).sum()

    @cached_property
    def contexts_per_word(self) -> float:
        """On average, for sentences of the usual length."""
        window = self.settings.window
        reach = (window + 1) / 2 if self.settings.shrink_windows else window
        length = max(2.0, self._sentence_length * self.kept.sum())
        reach = min(reach, length - 1)
        return reach * (2 - (reach + 1) / length)

    @cached_property
    def visits(self) -> dict[str, np.ndarray]:
        """The predictions that each row of each matrix takes part in, per token of the corpus."""
        settings, per_centre = self.settings, {"vectors": self.kept}
        if settings.hs:
            per_centre["syn1"] = self.paths.per_node(self.kept)
        if settings.negative:
            per_centre["syn1neg"] = self.kept + settings.negative * self.kept.sum() * self.noise
        pairs = self.contexts_per_word if settings.sg else 1
        return {name: (visits * pairs).astype(np.float32) for name, visits in per_centre.items()}

    def chunks(self, begin: int, end: int, reach: int, longest: int) -> Iterator[tuple[int, int]]:
        """Cut tokens `begin:end` into stretches that are quick to train."""
        settings = self.settings
        outputs = settings.negative + 1 + self._deepest
        rows = (reach + 1) * outputs if settings.sg else reach + outputs
        size = max(1, min(longest, _LONGEST_CHUNK, _CHUNK_WORK // (rows * self.layout.stride)))
        return ((at, min(at + size, end)) for at in range(begin, end, size))

    def pace(self, hierarchical: bool, rate: float, decay: float) -> Pace:
        settings = self.settings
        words, is_wide = len(self.counts), self.contexts_per_word > _MOST_CONTEXTS
        # Each context of CBOW takes the whole step, so a wide window's are large already.
        centres = 1 if words < _FEW_WORDS or (is_wide and not settings.sg) else _CENTRES
        contexts = max(2, min(_MOST_CONTEXTS, words * _MOST_CONTEXTS // _FEW_WORDS))
        crowding = 1 if hierarchical else self._crowding
        pairs = int(_CENTRES * _MOST_CONTEXTS / crowding / max(1, rate / _USUAL_RATE) ** 1.5)
        centres = centres if pairs >= _MOST_CONTEXTS else 1
        contexts = max(1, min(contexts, pairs // centres))
        if hierarchical and settings.sg:
            centres = 1
        elif not hierarchical and not settings.share_negatives:
            centres = contexts = 1
        pull = _MOST_PULL / crowding
        return Pace(rate, decay, centres, contexts, pull, settings.cbow_mean, settings.compute_loss)

    def draw_noise(self, text: Text, pace: Pace, pairs: int, key: int) -> np.ndarray:
        """A set of negatives for each block, unless blocks end early and must reuse them."""
        sets = -(-(text.last - text.first) // pace.centres)
        if self.settings.sg and 2 * self.settings.window + pace.centres > pace.contexts:
            sets = (
                pairs
                if pace.contexts == 1
                else sets + (pairs + sets * pace.centres) // pace.contexts
            )
        noise = np.empty((sets, self.settings.negative), np.int32)
        draw_noise(self._alias, np.uint64(key), noise.reshape(-1))
        return noise

    def train(
        self,
        matrices: Matrices,
        locks: np.ndarray,
        text: Text,
        rates: tuple[float, float],
        key: int,
        top: np.ndarray | None = None,
        borrow: Borrow | None = None,
    ) -> Tally:
        """Train on `text` while the rate goes from one value to the other.

        `top` stands in for the first rows of the tree. With two losses, each takes its turn.
        """
        settings, centres = self.settings, slice(text.first, text.last)
        contexts = text.stops[centres] - text.starts[centres] - 1
        pairs, total = int(contexts.sum()), 0.0
        for name in settings.outputs if pairs else ():
            hierarchical, outputs = name == "syn1", matrices[name]
            pace = self.pace(hierarchical, rates[0], (rates[0] - rates[1]) / len(contexts))
            loss: Tree | Negatives
            if hierarchical:
                loss = Tree(outputs, outputs[:0] if top is None else top, *self.paths)
            else:
                loss = Negatives(outputs, self.draw_noise(text, pace, pairs, key))
            if borrow and isinstance(loss, Negatives):
                borrow(name, text.words)
                borrow(name, loss.noise.reshape(-1))
            widest = max(self._deepest, settings.negative + pace.centres)
            block = new_block(self.layout, max(pace.centres, pace.contexts), widest)
            kernel = (skipgram_kernel if settings.sg else cbow_kernel)(self.layout, hierarchical)
            kernel(text, Inputs(matrices["vectors"], locks), loss, pace, block)
            total += float(block.loss.sum())
        return Tally(
            len(contexts), pairs if settings.sg else int(np.count_nonzero(contexts)), total
        )


def noise_key(key: int, begin: int) -> int:
    """A key for the negatives of the chunk that starts at `begin`, apart from all other draws."""
    return (key + (begin + 1) * _NOISE_STREAM) % 2**64
