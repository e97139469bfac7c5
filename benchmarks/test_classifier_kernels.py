"""The classifier's kernels against the reference, on one thread, on PTB's first sentences."""

from functools import partial

import numpy as np
import pytest

from fastvec import Corpus, ptb
from fastvec.classifier.labelled import Labelled
from fastvec.classifier.training import train_classifier
from fastvec.reference import classifier, objectives
from fastvec.settings import ClassifierSettings

TEXTS, LABELS = 2000, 20
SETTINGS = ClassifierSettings(epochs=5, word_ngrams=2, bucket=20_000, workers=1)


def jobs():
    texts = [line.split() for line in ptb.text().decode().splitlines()[:TEXTS]]
    labels, names = np.arange(TEXTS, dtype=np.int32) % LABELS, list(map(str, range(LABELS)))
    data = Labelled(Corpus.from_sentences(texts), names, np.arange(TEXTS + 1), labels)
    file = (model := train_classifier(data, SETTINGS)).file
    rows = {word.decode(): row for row, word in enumerate(file.words)}
    inputs, outputs = (
        np.vstack([file.word_rows, file.ngrams.for_every_bucket()]),
        file.outputs.copy(),
    )

    def bags():
        return [classifier.bag(text, rows, 0, 0, 2, SETTINGS.bucket) for text in texts]

    def train():
        for bag, label in [*zip(bags(), labels, strict=True)] * SETTINGS.epochs:
            classifier.classify(inputs, bag, label, partial(objectives.full_softmax, outputs), 0.1)

    return {
        "classifier, training": (partial(train_classifier, data, SETTINGS), train),
        "classifier, predicting": (
            partial(model.predict_corpus, data.corpus, 1, workers=1),
            lambda: [(outputs @ inputs[bag].mean(axis=0)).argmax() for bag in bags()],
        ),
    }


@pytest.mark.parametrize("side", [0, 1], ids=["kernel", "twin"])
@pytest.mark.parametrize("job", ["classifier, training", "classifier, predicting"])
def test_classifier_kernel(benchmark, job, side):
    benchmark.group = job
    benchmark.pedantic(jobs()[job][side], rounds=3, warmup_rounds=1)
