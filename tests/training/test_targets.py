"""The output vocabulary need not be the input's: here words predict their neighbours' labels."""

from dataclasses import replace

import numpy as np
import pytest

from fastvec.settings import Word2VecSettings
from fastvec.training import backends
from fastvec.training.inputs import WordInput
from fastvec.training.objectives import HierarchicalSoftmax, NegativeSampling
from fastvec.training.plan import Plan
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run
from fastvec.training.tables import Table
from fastvec.training.tree import Tree
from tests.problems import Guarded, corpus_of

WORDS, TOPICS, SIZE = 600, 8, 12
LOSSES = {
    "shared noise": {},
    "own noise": {"share_negatives": False},
    "tree": {"hs": 1, "negative": 0},
    "softmax": {"loss": "softmax", "negative": 0},
    "replicas": {"workers": 4, "deterministic": True},
    "threads": {"workers": 2},
}


@pytest.mark.parametrize("labels", [TOPICS, 1000], ids=["fewer", "more"])
@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("loss", LOSSES)
def test_words_learn_to_predict_labels_of_another_vocabulary(topics, loss, sg, labels):
    """Each topic has one label, and those are the last of the output vocabulary."""
    given = {"vector_size": SIZE, "sg": sg, "workers": 1, "epochs": 5} | LOSSES[loss]
    settings, corpus = Word2VecSettings(**given), corpus_of(topics.tolist(), WORDS)
    label_of = (labels - 1 - np.arange(WORDS) % TOPICS).astype(np.int32)
    label_counts = np.bincount(label_of, corpus.counts).astype(np.int64)
    sampling, tree = Sampling(corpus.counts, 0, 0.75), Tree.huffman(label_counts)
    objectives = [HierarchicalSoftmax(tree)] if settings.hs else []
    if settings.negative:
        objectives.append(NegativeSampling(settings, Sampling(label_counts, 0, 0.75)))
    inputs = [WordInput(bool(sg), sampling.overlap)]
    plan = Plan(settings, sampling, inputs, objectives, 12, 0.025, label_of)

    vectors = np.float32(np.random.default_rng(0).uniform(-1, 1, (WORDS, SIZE)) / SIZE)
    outputs = Guarded(np.zeros((labels, SIZE)))
    tables = {"vectors": Table(vectors), settings.outputs[0]: Table(outputs.matrix)}
    run = Run(settings.epochs, 0.025, 0.0001, 1, "")
    back_end = backends.choose(plan, corpus, np.arange(WORDS), run, vectors.nbytes)
    for done in range(run.epochs):
        back_end.epoch(tables, replace(run, done=done), lambda _: None)

    scores = vectors @ outputs.checked().T
    if settings.hs:
        branches = -np.logaddexp(0, np.stack([-scores, scores], axis=2)).reshape(WORDS, -1)
        starts, links = tree.paths
        scores = np.add.reduceat(branches[:, links], starts[:-1], axis=1)
    assert (scores.argmax(axis=1) == label_of).mean() > 0.95
