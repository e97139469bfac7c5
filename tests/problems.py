"""A small training problem, and three ways to train it: the kernel, its twin and the textbook."""

import itertools
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np

from fastvec import Corpus
from fastvec.kernels.layout import Layout, aligned_zeros, whole_lines
from fastvec.kernels.structs import Room
from fastvec.kernels.tile import QUAD, Pace
from fastvec.kernels.worker import ChunkQueue, train_chunks
from fastvec.reference import doc2vec, fasttext, objectives, word2vec
from fastvec.reference.huffman import huffman_paths
from fastvec.settings import Doc2VecSettings
from fastvec.training.curvature import new_damping
from fastvec.training.inputs import DocumentInput, SubwordInput, WordInput
from fastvec.training.objectives import Form, HierarchicalSoftmax, NegativeSampling
from fastvec.training.plan import Plan, collect
from fastvec.training.replicas import PrivateTable
from fastvec.training.sampling import Sampling
from fastvec.training.tables import FROZEN, UNLOCKED, Table
from fastvec.training.tree import Tree
from tests.twins import draws, tile, tile_objectives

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
    def form(self):
        if self.objective == "own" or self.tags or (self.objective == "tree" and not self.skipgram):
            return Form.OWN
        return Form.SHARED if self.skipgram else Form.QUADS

    def layouts(self):
        """A context in which kernels compile for this case's registers."""
        registers = 16 if self.lanes == 8 else 32
        return mock.patch.object(Layout, "of", lambda size: Layout(size, self.lanes, registers))


# Between them, these run every phase with the registers of AVX-512, AVX2 and NEON, in one strip and
# in several, with rows that end inside a register.
TRAINING = [
    Case("skipgram", "shared", 67, 16),
    Case("skipgram", "own", 1, 8),
    Case("skipgram", "tree", 19, 4),
    Case("cbow", "shared", 8, 8),
    Case("cbow", "tree", 477, 16),
    Case("skipgram_subwords", "shared", 5, 16),
    Case("cbow_subwords", "own", 109, 8),
    Case("cbow", "shared", 118, 4),
    Case("dm", "own", 57, 4),
    Case("dbow", "tree", 3, 4),
    Case("concatenated", "own", 57, 8),
]
INFERENCE = [Case("dbow", "own", 11, 16, False), Case("dm", "tree", 7, 8, False)]


@dataclass(frozen=True)
class Problem:
    case: Case
    sentences: list[list[int]]
    members: list[list[int]]  # Each word's n-grams, or each sentence's tags.
    counts: np.ndarray
    inputs: np.ndarray  # The words' rows, and then the members'.
    locks: np.ndarray
    outputs: np.ndarray
    window: int = 2
    shrinks: bool = False
    rate: float = 0.015
    margins: tuple[int, int] = (0, 0)  # Tokens at either end that are only contexts.
    dense_reach: int = 2**31
    key: int = 0
    examples: int = 8
    group: int = 64
    most_targets: int = 16
    average: bool = True
    largest_change: float = 1e3
    at_once: bool = False
    negatives: int = 2
    shared: int = 5
    fresh: int = 2
    block: int = 3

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
    def chunk(self):
        """The tokens that are centres."""
        tokens = sum(map(len, self.sentences))
        begin = min(self.margins[0], tokens - 1)
        return begin, max(begin + 1, tokens - self.margins[1])

    @property
    def pace(self):
        form = self.case.form
        return Pace(
            examples=QUAD if form is Form.SHARED else self.examples,
            most_targets=self.most_targets,
            group=self.group * self.case.subwords,
            noise={Form.SHARED: self.shared, Form.QUADS: self.shared | 1}.get(form, self.negatives),
            slide=self.fresh,
            block=1 if self.case.objective == "tree" else self.block,
            largest_change=self.largest_change,
            at_once=self.at_once,
        )

    def plan(self, sample=0):
        """The plan of a real run, with its own pace, and its examples."""
        case, (starts, ids) = self.case, flat(self.members)
        is_tree, extra = case.objective == "tree", len(self.inputs) - self.words
        settings = Doc2VecSettings(
            vector_size=case.size,
            window=self.window,
            shrink_windows=self.shrinks,
            hs=is_tree,
            negative=0 if is_tree else self.negatives,
            share_negatives=case.objective != "own",
            cbow_mean=self.average,
            compute_loss=True,
            dm=case.input != "dbow",
            dm_concat=bool(case.parts),
            dm_tag_count=CONCATENATED_TAGS,
        )
        sampling = Sampling(self.counts, sample, 0.75)
        if case.subwords:
            input = SubwordInput(case.skipgram, starts, ids, extra, sampling.centres)
        elif case.tags:
            given = np.ones(extra) / extra, case.input != "dbow", case.parts, self.null_word
            input = DocumentInput(starts, ids, *given, sampling.overlap)
        else:
            input = WordInput(case.skipgram, sampling.overlap)
        if is_tree:
            objective = HierarchicalSoftmax(Tree.huffman(self.counts))
        else:
            objective = NegativeSampling(settings, sampling)
        length = np.mean(list(map(len, self.sentences)))
        plan = Plan(settings, sampling, [input], [objective], length, self.rate)
        corpus = corpus_of(self.sentences, self.words)
        return plan, plan.examples(corpus, np.arange(self.words))


def corpus_of(sentences, words):
    starts, ids = flat(sentences)
    return Corpus(list(range(words)), None, ids, starts)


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


def named(tables):
    """The words', the members' and the outputs' tables, under every name that they can have."""
    words, members, outputs = tables
    return {"vectors": words, "ngrams": members, "documents": members} | {
        "syn1": outputs,
        "syn1neg": outputs,
    }


def train_chunk(worker, begin, end, key, rate):
    queue = worker.queue
    queue.cursor[0], queue.end, queue.key, queue.batch = begin, end, key, 1
    queue.rate = queue.floor = rate
    assert not train_chunks(worker, end)
    return collect([worker])


def by_kernel(problem, spacing="unpadded", private=False, with_loss=True):
    """One chunk through a real worker, at the problem's pace."""
    case, words, (begin, end) = problem.case, problem.words, problem.chunk
    matrices = *np.split(problem.inputs, [words]), problem.outputs
    guarded = [Guarded(matrix, spacing) for matrix in matrices]
    locks = *np.split(problem.locks, [words]), UNLOCKED if case.learns else FROZEN
    tables = [Table(each.matrix, own) for each, own in zip(guarded, locks, strict=True)]
    lent = [PrivateTable(each, new_damping(UNLOCKED, each.size), 3) for each in tables]
    rows = [each.rows for each in lent] if private else [table.rows() for table in tables]

    plan, examples = problem.plan()
    (pacing,) = plan.pacings
    pacing.form, pacing.paces = case.form, [problem.pace]
    pacing.objective.dense_reach = problem.dense_reach
    with case.layouts():
        queue = ChunkQueue(cursor=Room(1), chunk=end - begin)
        worker = plan.new_worker(examples, queue, named(rows), case.learns)
    worker.methods[0].work.with_loss = with_loss
    tally = train_chunk(worker, begin, end, problem.key, problem.rate)

    found = [each.checked() for each in guarded]
    for table, matrix, before in zip(lent, found, matrices, strict=True) if private else ():
        np.testing.assert_array_equal(matrix, before)
        assert not table.copies.private[:, matrix.shape[1] :].any()
        matrix[:] = table.read(np.arange(len(matrix)))
    trained = Trained(np.vstack(found[:2]), found[2], tally.loss, tally.predictions)
    if queue.has_diverged:
        raise Diverged(trained)
    return trained


def bits(key, position):
    return int(draws.random_bits(key, np.array([position], np.int64))[0])


def by_twin(problem, reaches=None, noise=None, coins=None):
    """By default on the kernel's draws. Those that are given go round."""
    case, paths, pace = problem.case, huffman_paths(problem.counts), problem.pace
    (plan, examples), (begin, end) = problem.plan(), problem.chunk
    drawn, key = examples.windows(begin, end, problem.key), bits(bits(problem.key, begin), 0)
    tiles = np.append(drawn.centres[:: pace.examples], drawn.centres[-1] + 1)
    if reaches is None:
        reaches = draws.window_sizes(key, len(tiles) - 1, *plan.settings.reaches)
    if noise is None:
        noise = draws.draw_noise(plan.sampling.alias, bits(key, -1), 50_000)
    if coins is None:
        coins = np.int64(draws.random_bits(key, tiles) >> np.uint64(63))
    rates = np.full(len(tiles) - 1, np.float32(problem.rate))
    text = draws.Text(*drawn[:4], tiles, np.resize(reaches, len(rates)), rates)
    method = tile.Method(
        window=problem.window,
        skipgram=case.skipgram,
        contexts=not case.skipgram and case.input != "dbow",
        tags=problem.member_rows if case.tags else None,
        average=problem.average,
        null_word=problem.null_word if case.parts else None,
        bags=problem.member_rows if case.subwords else None,
        group_tiles=problem.group // pace.examples,
        pairwise=case.skipgram and case.form is Form.OWN,
        farthest=examples.reach,
        sloped=problem.shrinks,
        dense_reach=problem.dense_reach,
        coins=np.resize(coins, len(tiles)),
        most_targets=problem.most_targets,
        largest_change=problem.largest_change,
        at_once=problem.at_once,
        learns=case.learns,
    )
    noise = np.asarray(noise), problem.negatives
    if case.objective == "tree":
        shared = tile_objectives.SharedPaths(paths)
        objective = shared if case.skipgram else tile_objectives.OwnPaths(paths)
    else:
        objective = {
            Form.SHARED: tile_objectives.SharedNoise(*noise, pace.noise, pace.slide),
            Form.QUADS: tile_objectives.QuadNoise(*noise, pace.noise),
            Form.OWN: tile_objectives.OwnNoise(*noise, pace.block),
        }[case.form]
    inputs, outputs = problem.inputs.astype(float), problem.outputs.astype(float)
    totals = tile.train_text(inputs, problem.locks, outputs, text, method, objective)
    return Trained(inputs, outputs, *totals)


def by_textbook(problem, reach, rate, noise):
    """One example at a time, all with this window size. Locks scale each row's whole change."""
    case, members, loss, predictions = problem.case, problem.member_rows, 0, 0
    inputs, outputs = problem.inputs.astype(float), problem.outputs.astype(float)
    if case.objective == "tree":
        objective = partial(objectives.hierarchical_softmax, outputs, huffman_paths(problem.counts))
    else:
        words = itertools.cycle(noise)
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
