"""Training a classifier."""

import dataclasses
import math
from functools import partial
from typing import Any

import numpy as np

from fastvec._support.machine import require_memory, worker_count
from fastvec._support.progress import progress_bar
from fastvec.classifier.features import Features, find_features
from fastvec.classifier.labelled import Labelled, spellings
from fastvec.classifier.model import Classifier
from fastvec.classifier.plan import BagPlan
from fastvec.contents import Contents
from fastvec.corpus.vocabulary import rows_of
from fastvec.formats.fasttext_layout import (
    LABEL_PREFIX,
    LOSS_NUMBERS,
    SUPERVISED,
    Arguments,
    FastTextFile,
)
from fastvec.kernels.layout import padded_zeros
from fastvec.models import matrices, trees
from fastvec.settings import ClassifierSettings
from fastvec.subwords.table import NgramTable
from fastvec.text import FASTTEXT_RULES
from fastvec.training.schedule import DivergenceError, Run
from fastvec.training.tables import UNLOCKED, Table
from fastvec.training.threads import Threads
from fastvec.vectors.norms import row_norms

_RATE = 0.5
# A run takes at least so many steps in all, and for each label, within these numbers of epochs.
_STEPS, _STEPS_PER_LABEL, _LEAST_EPOCHS, _MOST_EPOCHS = 20_000, 400, 5, 200


def train_classifier(
    data: Labelled,
    settings: ClassifierSettings,
    pretrained: Contents | None = None,
    progress: bool = False,
) -> Classifier:
    """Train on the texts that have a label, in a shuffled order. `pretrained` fits the size."""
    data, label_counts = _with_frequent_labels(data, settings.min_label_count)
    if not (data.corpus.total_words and len(data.labels)):
        lacking = "a label" if data.corpus.total_words else "a word"
        raise ValueError(f"there is nothing to train on: no text has {lacking}")
    size = settings.vector_size
    if settings.word_ngrams < 2 and not settings.max_n:
        settings = dataclasses.replace(settings, bucket=0)
    seed = int(np.random.default_rng().integers(2**31) if settings.seed is None else settings.seed)
    order = np.random.default_rng(seed).permutation(data.with_labels)
    given = list(map(str, pretrained.keys)) if pretrained else []
    features = find_features(data, order, settings, given)
    settings = _completed(settings, features, len(label_counts))
    words, rows = len(features.words), len(features.counts)

    require_memory(4.0 * rows * size, "the classifier", "lower bucket or raise the least count")
    inputs, outputs = padded_zeros(rows, size), padded_zeros(len(label_counts), size)
    matrices.randomize(inputs, 0, seed, worker_count(settings.workers))
    squared_length = 0.0
    if pretrained:
        row_of = dict(zip(spellings(given), range(len(given)), strict=True))
        for row, word in enumerate(features.words):
            if word in row_of:
                inputs[row] = pretrained.vectors[row_of[word]]
        squared_length = np.average(row_norms(inputs) ** 2, weights=features.counts)
    locks = _row_rates(features.counts, len(data.corpus)) if settings.adapt_rates else UNLOCKED
    tables = {"inputs": Table(inputs, locks), "outputs": Table(outputs)}
    if settings.epochs:
        plan = BagPlan(settings, features, label_counts, squared_length)
        _run(plan, tables, settings, seed, progress)

    ngram_sizes = settings.min_n, settings.max_n if settings.bucket else 0, settings.bucket
    is_tree = settings.loss == "hierarchical"
    saved = FastTextFile(
        _arguments(settings),
        features.words,
        np.maximum(features.counts[:words], 1),
        spellings(data.names),
        label_counts,
        data.corpus.total_words + len(data.corpus),
        inputs[:words],
        NgramTable.of(*ngram_sizes, features.used, inputs[words:]),
        -trees.root_first(outputs) if is_tree else outputs,
        tokenizer=data.corpus.tokenizer if data.prefix is None else FASTTEXT_RULES,
        label_prefix=LABEL_PREFIX if data.prefix is None else data.prefix,
    )
    return Classifier(saved)


def _with_frequent_labels(data: Labelled, least: int) -> tuple[Labelled, np.ndarray]:
    """Number the labels by falling count, as fastText's tree needs. Returns their counts too."""
    counts = np.bincount(data.labels, minlength=len(data.names)).astype(np.int64)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= max(least, 1))]
    names = [data.names[label] for label in order]
    return data.renumbered(rows_of(order, len(counts)), names), counts[order]


def _completed(settings: ClassifierSettings, features: Features, labels: int) -> ClassifierSettings:
    """Choose the settings that are None."""
    epochs = math.ceil(max(_STEPS, _STEPS_PER_LABEL * labels) / features.texts)
    chosen: dict[str, Any] = {
        "loss": "one-vs-all" if len(features.bags.labels) > features.texts else "softmax",
        "alpha": _RATE,
        "epochs": min(max(epochs, _LEAST_EPOCHS), _MOST_EPOCHS),
    }
    missing = {name: value for name, value in chosen.items() if vars(settings)[name] is None}
    return dataclasses.replace(settings, **missing)


def _row_rates(counts: np.ndarray, texts: int) -> np.ndarray:
    """The factor on each input row's rate: its inverse frequency, log(1 + texts / count), scaled.

    A step moves a text's mean by Σ factor * share², over its rows. The scale makes that 1 for a
    typical text, so that long texts are learned in as few steps as short ones.
    """
    rarities, shares = np.log1p(texts / np.maximum(counts, 1)), counts / counts.sum()
    # In a text of n rows, a row's expected squared share is about share * (share + 1 / n).
    moved = rarities @ (shares * (shares + texts / counts.sum()))
    return (rarities / moved).astype(np.float32)


def _run(
    plan: BagPlan,
    tables: dict[str, Table],
    settings: ClassifierSettings,
    seed: int,
    progress: bool,
) -> None:
    assert settings.epochs and settings.alpha is not None
    run = Run(settings.epochs, settings.alpha, 0, seed, data="")
    examples = plan.examples()
    demand = partial(plan.demand, tables["inputs"].locks)
    threads = Threads(plan, examples, run, worker_count(settings.workers), demand)
    try:
        with progress_bar(run.epochs * len(examples), "training", "texts", progress) as bar:
            for done in range(run.epochs):
                threads.epoch(tables, dataclasses.replace(run, done=done), bar.update)
        if not np.isfinite(tables["outputs"].matrix).all():
            raise DivergenceError
    except DivergenceError:
        raise DivergenceError(
            f"training diverged: lower the learning rate from {settings.alpha:g}"
        ) from None


def _arguments(settings: ClassifierSettings) -> Arguments:
    values = vars(settings) | {"model": SUPERVISED, "loss": LOSS_NUMBERS[str(settings.loss)]}
    if not settings.bucket:  # fastText would divide by the zero.
        values |= {"max_n": 0, "word_ngrams": 1}
    return Arguments(
        **{name: int(values[name]) for name in Arguments._fields if name in values}, sample=1e-4
    )
