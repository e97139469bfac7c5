"""A small training problem, and three ways to train it: the kernel, its twin and the textbook."""

import itertools
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastvec.kernels.draws import Text
from fastvec.kernels.layout import Layout, aligned_zeros, whole_lines
from fastvec.kernels.objectives import Noise, Paths
from fastvec.kernels.sgd import GROUP_TILES, Options, sgd_kernel
from fastvec.kernels.tile import EXAMPLES, TOP_LEVELS, new_records
from fastvec.reference import doc2vec, draws, fasttext, objectives, tile, tile_objectives, word2vec
from fastvec.reference.huffman import huffman_paths
from fastvec.training.inputs import DocumentInput, SubwordInput, WordInput
from fastvec.training.tables import FROZEN, UNLOCKED, PrivateRows, Table

GUARD = 7.5
CONCATENATED_WINDOW, CONCATENATED_TAGS = 2, 2
PARTS = CONCATENATED_TAGS + 2 * CONCATENATED_WINDOW


class Case(NamedTuple):
    """What one compiled kernel trains."""

    input: str  # skipgram, cbow, either with _subwords, dm, dbow or concatenated.
    objective: str  # shared or own noise, or tree.
    size: int = 3
    lanes: int = 8
    learns: bool = True

    def __str__(self):
        return "-".join(map(str, self[:4])) + "-frozen" * (not self.learns)

    @property
    def skipgram(self):
        return self.input.startswith("skipgram")

    @property
    def subwords(self):
        return self.input.endswith("subwords")

    @property
    def tags(self):
        return self.input in ("dm", "dbow", "concatenated")

    @property
    def parts(self):
        return PARTS * (self.input == "concatenated")

    @property
    def shared(self):
        return self.skipgram if self.objective == "tree" else self.objective == "shared"


# Each kernel takes seconds to compile, so all tests share these. Between them they run every phase
# on 8 and on 16 lanes, in one strip and in several, with rows that end inside a register.
TRAINING = [
    Case("skipgram", "shared", 67, 16),
    Case("skipgram", "own", 1, 8),
    Case("skipgram", "tree", 19, 8),
    Case("cbow", "shared", 8, 8),
    Case("cbow", "tree", 333, 16),
    Case("skipgram_subwords", "shared", 5, 16),
    Case("cbow_subwords", "own", 59, 8),
    Case("dm", "shared", 16, 16),
    Case("dbow", "tree", 3, 8),
    Case("concatenated", "shared", 57, 8),
]
INFERENCE = [Case("dbow", "shared", 11, 8, False), Case("dm", "tree", 7, 16, False)]


@dataclass(frozen=True)
class Problem:
    case: Case
    sentences: list[list[int]]
    members: list[list[int]]  # Each word's n-grams, or each sentence's tags.
    counts: np.ndarray
    inputs: np.ndarray  # The words' rows, and then the members'.
    locks: np.ndarray
    outputs: np.ndarray
    noise: np.ndarray
    window: int = 2
    reaches: np.ndarray | None = None  # They go round. By default all are `window`.
    rates: tuple[float, float] = (0.02, 0.01)
    margins: tuple[int, int] = (0, 0)  # Places at either end that are only contexts.
    sloped: bool = False
    dense_reach: int = 2**31
    key: int = 0
    most_targets: int = 16
    average: bool = True
    largest_change: float = 1e3
    negatives: int = 2
    shared: int = 5
    fresh: int = 2

    @classmethod
    def random(cls, case, seed=0, words=9, lengths=(7, 1, 2, 13, 3), **given):
        random, extra = np.random.default_rng(seed), 6
        sentences = [random.integers(words, size=length).tolist() for length in lengths]
        sizes = random.integers(0, 4, len(lengths) if case.tags else words)
        if case.parts:
            sizes[:], given["window"] = CONCATENATED_TAGS, CONCATENATED_WINDOW
        hidden = case.size * (case.parts or 1)
        drawn = {
            "sentences": sentences,
            "members": [random.integers(extra, size=size).tolist() for size in sizes],
            "counts": np.int64(1.7 ** random.uniform(0, 25, words)),
            "inputs": np.float32(random.normal(0, hidden**-0.5, (words + extra, case.size))),
            "locks": random.choice(np.float32([0, 0.5, 1, 1]), words + extra),
            "outputs": np.float32(random.normal(0, hidden**-0.5, (words, hidden))),
            "noise": random.integers(words, size=200, dtype=np.int32),
        }
        return cls(case, **drawn | given)

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def words(self):
        return len(self.counts)

    @property
    def null_word(self):
        return self.words - 1 if self.case.parts else 0

    @property
    def member_rows(self):
        """In `inputs`: each sentence's tags, or each word and its n-grams."""
        return [
            [word] * self.case.subwords + [self.words + each for each in own]
            for word, own in enumerate(self.members)
        ]

    @property
    def text(self):
        lengths = np.int32([len(each) for each in self.sentences])
        documents, words = np.flatnonzero(lengths), np.int32(np.concatenate(self.sentences))
        numbers = np.repeat(np.arange(len(documents)), lengths[documents])
        first = min(self.margins[0], len(words) - 1)
        last = max(first + 1, len(words) - self.margins[1])
        tiles = np.int32([*range(first, last, EXAMPLES), last])
        return Text(
            words,
            np.int32([*numbers, *[numbers[-1]] * (EXAMPLES - 1)]),  # The spare ones must not count.
            np.int32([0, *np.cumsum(lengths[documents])]),
            np.int64(documents),
            tiles,
            np.int32(
                np.resize(self.window if self.reaches is None else self.reaches, len(tiles) - 1)
            ),
            np.linspace(*self.rates, len(tiles) - 1, dtype=np.float32),
        )

    @property
    def own_noise(self):
        """The most noise words that a piece can take, if none is shared."""
        return self.negatives * EXAMPLES * (self.most_targets if self.case.skipgram else 1)

    @property
    def input(self):
        case, (starts, ids) = self.case, flat(self.members)
        extra = len(self.inputs) - self.words
        if case.subwords:
            return SubwordInput(case.skipgram, starts, ids, extra)
        if case.tags:
            contexts, shares = case.input != "dbow", np.ones(extra) / extra
            return DocumentInput(starts, ids, shares, contexts, case.parts, self.null_word)
        return WordInput(case.skipgram)


class Trained(NamedTuple):
    inputs: np.ndarray
    outputs: np.ndarray
    loss: float
    predictions: float


class Diverged(Exception):
    """Its argument is what had been trained by then."""


def flat(lists):
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return starts, np.array([each for own in lists for each in own], np.int32)


class Guarded:
    """A copy of a matrix, with values around and between its rows that nothing may touch."""

    def __init__(self, matrix, spacing="unpadded"):
        rows, size = matrix.shape
        stride = {"unpadded": size, "padded": whole_lines(size), "strided": 2 * size + 3}[spacing]
        self._all = aligned_zeros(rows + 32, stride)
        self._all[:] = GUARD
        self._place = np.s_[16:-16, :size]
        self.matrix = self._all[self._place]
        self.matrix[:] = matrix

    def checked(self):
        around = self._all.copy()
        around[self._place] = GUARD
        assert (around == GUARD).all()
        return self.matrix.copy()


def by_kernel(problem, spacing="unpadded", private=False, with_loss=True):
    """The one place where tests build the kernel's arguments."""
    case, text, input, words = problem.case, problem.text, problem.input, problem.words
    matrices = *np.split(problem.inputs, [words]), problem.outputs
    guarded = [Guarded(matrix, spacing) for matrix in matrices]
    locks = *np.split(problem.locks, [words]), UNLOCKED if case.learns else FROZEN
    tables = [Table(each.matrix, own) for each, own in zip(guarded, locks, strict=True)]
    if private:  # Every other row of the first half, and the last of those first.
        spans = [len(matrix) // 2 + 1 for matrix in matrices]
        tables = [PrivateRows(table, span, span) for table, span in zip(tables, spans, strict=True)]
        for table, span in zip(tables, spans, strict=True):
            table.borrow(np.arange(span - 1, -1, -2, dtype=np.int32))

    targets, rows = problem.most_targets if case.skipgram else EXAMPLES, tables[2].rows
    if case.objective == "tree":
        paths = huffman_paths(problem.counts)
        objective, most = Paths(rows, *flat(paths)), targets * max(map(len, paths))
    else:
        sizes = (problem.shared, problem.fresh) if case.shared else [problem.own_noise] * 2
        objective = Noise(rows, problem.noise, problem.negatives, *sizes)
        most = sizes[0] + EXAMPLES * targets
    options = Options(
        window=problem.window,
        sloped=problem.sloped,
        dense_reach=problem.dense_reach,
        most_targets=targets,
        average=problem.average,
        null_word=problem.null_word,
        largest_change=problem.largest_change,
        with_loss=with_loss,
        key=np.uint64(problem.key),
    )
    variant = input.variant._replace(
        hierarchical=case.objective == "tree", shared=case.shared, learns=case.learns
    )
    reach = min(problem.window, max(map(len, problem.sentences)))
    named = {"vectors": tables[0], "ngrams": tables[1], "documents": tables[1]}
    tiles, work = new_records(problem.outputs.shape[1], input.most_rows(reach), most)
    is_sound = sgd_kernel(Layout(case.size, case.lanes), variant)(
        text, *input.arguments(named, text, reach), objective, options, tiles, work
    )

    found = [each.checked() for each in guarded]
    for table, matrix, before in zip(tables, found, matrices, strict=True) if private else ():
        np.testing.assert_array_equal(matrix[table.held], before[table.held])
        assert not table.copies[:, table.size :].any()
        matrix[table.held] = table.read(table.held)
    trained = Trained(np.vstack(found[:2]), found[2], work["loss"].sum(), work["predictions"].sum())
    if not is_sound:
        raise Diverged(trained)
    return trained


def by_twin(problem, coins=None):
    case, text, paths = problem.case, problem.text, huffman_paths(problem.counts)
    if coins is None:
        coins = np.int64(draws.random_bits(problem.key, text.tiles) >> np.uint64(63))
    method = tile.Method(
        window=problem.window,
        skipgram=case.skipgram,
        contexts=not case.skipgram and case.input != "dbow",
        tags=problem.member_rows if case.tags else None,
        average=problem.average,
        null_word=problem.null_word if case.parts else None,
        bags=problem.member_rows if case.subwords else None,
        group_tiles=GROUP_TILES,
        sloped=problem.sloped,
        dense_reach=problem.dense_reach,
        coins=np.resize(coins, len(text.tiles)),
        most_targets=problem.most_targets,
        largest_change=problem.largest_change,
        learns=case.learns,
    )
    noise = problem.noise, problem.negatives
    objective = {
        "shared": tile_objectives.SharedNoise(*noise, problem.shared, problem.fresh),
        "own": tile_objectives.OwnNoise(*noise, problem.own_noise),
        "tree": tile_objectives.SharedPaths(paths, TOP_LEVELS)
        if case.shared
        else tile_objectives.OwnPaths(paths),
    }[case.objective]
    inputs, outputs = problem.inputs.astype(float), problem.outputs.astype(float)
    totals = tile.train_text(inputs, problem.locks, outputs, text, method, objective)
    return Trained(inputs, outputs, *totals)


def by_textbook(problem, reach, rate, noise=None):
    """One example at a time, all with this window size. Locks scale each row's whole change."""
    case, members, loss, predictions = problem.case, problem.member_rows, 0, 0
    inputs, outputs = problem.inputs.astype(float), problem.outputs.astype(float)
    if case.objective == "tree":
        objective = partial(objectives.hierarchical_softmax, outputs, huffman_paths(problem.counts))
    else:
        words = itertools.cycle(problem.noise.tolist() if noise is None else noise)
        objective = partial(objectives.negative_sampling, outputs, words, problem.negatives)

    def train(document, sentence, place):
        """The loss of each example at this centre."""
        centre, contexts = sentence[place], word2vec.contexts(sentence, place, reach)
        how = centre, objective, rate, problem.average
        match case.input:
            case "skipgram":
                return [word2vec.skipgram(inputs, centre, c, objective, rate) for c in contexts]
            case "skipgram_subwords":
                predict = partial(fasttext.skipgram, inputs, members, centre)
                return [predict(context, objective, rate) for context in contexts]
            case "cbow" if contexts:
                return [word2vec.cbow(inputs, contexts, *how)]
            case "cbow_subwords" if contexts:
                return [fasttext.cbow(inputs, members, contexts, *how)]
            case "dm" if contexts or members[document]:
                return [doc2vec.pv_dm(inputs, members[document], contexts, *how)]
            case "dbow":
                return [doc2vec.pv_dbow(inputs, tag, *how[:3]) for tag in members[document]]
            case "concatenated":
                padded = doc2vec.padded_contexts(sentence, place, problem.window, problem.null_word)
                return [doc2vec.pv_dm_concatenated(inputs, members[document], padded, *how[:3])]
        return []

    places = [
        (document, sentence, place)
        for document, sentence in enumerate(problem.sentences)
        for place in range(len(sentence))
    ]
    for centre in places[problem.margins[0] : len(places) - problem.margins[1]]:
        losses = train(*centre)
        loss, predictions = loss + sum(losses), predictions + len(losses)
    inputs = problem.inputs + problem.locks[:, None] * (inputs - problem.inputs)
    return Trained(inputs, outputs, loss, predictions)


def mean_steps(problem, results, rate, weights=None):
    """What some runs did on average, with each row's change divided by the rate."""
    mean = Trained(*(np.average(part, 0, weights) for part in zip(*results, strict=True)))
    return mean._replace(
        inputs=(mean.inputs - problem.inputs) / rate,
        outputs=(mean.outputs - problem.outputs) / rate,
    )
