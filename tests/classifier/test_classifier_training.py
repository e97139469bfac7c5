import itertools
import pickle
import random
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import Corpus, KeyedVectors
from fastvec.classifier import reading
from fastvec.classifier.labelled import Labelled
from fastvec.classifier.model import Classifier
from fastvec.classifier.training import train_classifier
from fastvec.models import trees
from fastvec.reference import classifier, objectives
from fastvec.settings import CLASSIFIER_LOSSES, ClassifierSettings
from fastvec.training.plan import _stride

WORDS = ["a", "river", "naïve", "река", "月亮", "🦊", "</s>"]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=9), min_size=1, max_size=12)


def labelled(texts, labels):
    lists = [each if isinstance(each, list) else [each] for each in labels]
    flat = np.array([*itertools.chain(*lists)], np.int32)
    names, starts = list(map(str, range(flat.max() + 1))), np.cumsum([0, *map(len, lists)])
    return Labelled(Corpus.from_sentences(texts), names, starts, flat)


def trained(data, **chosen):
    return train_classifier(data, ClassifierSettings(**{"vector_size": 12, "workers": 1} | chosen))


def dense(file):
    outputs = file.outputs
    if file.arguments.loss_name == "hierarchical":
        outputs = -trees.root_first(outputs)
    return np.float64(np.vstack([file.word_rows, file.ngrams.for_every_bucket()])), np.float64(
        outputs
    )


def bag_of(file, tokens):
    rows, ngrams = {word.decode(): row for row, word in enumerate(file.words)}, file.ngrams
    sizes = ngrams.min_n, ngrams.max_n, file.arguments.word_ngrams, ngrams.bucket
    return classifier.bag(tokens, rows, *sizes)


def topics(count, length=30, classes=4, seed=0):
    """A tenth of a text's words are those of its class. The texts are sorted by class."""
    rng, labels = np.random.default_rng(seed), np.arange(count) * classes // count
    own = 1000 + 20 * labels[:, None] + rng.integers(20, size=(count, length))
    common = np.minimum(rng.zipf(1.3, own.shape), 999)
    return np.where(rng.random(own.shape) < 6 / length, own, common).astype(
        str
    ).tolist(), labels.tolist()


def accuracy(model, texts, labels):
    best = model.predict(texts, 1).labels[:, 0]
    return (np.array(model.labels, int)[best] == labels).mean()


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
@settings(max_examples=15)
@given(TEXTS, st.integers(1, 3), st.integers(0, 3), st.integers(1, 2))
def test_the_kernel_takes_the_references_steps(loss, texts, word_ngrams, max_n, min_count):
    # With two labels, every noise label is the other one.
    texts, classes = [["a"], *texts], 2 if loss == "negative" else 5
    data = labelled(texts, [n * n % classes for n in range(len(texts))])
    chosen = {"word_ngrams": word_ngrams, "min_n": 1, "max_n": max_n, "min_count": min_count}
    chosen |= {"loss": loss, "epochs": 3, "bucket": 17, "adapt_rates": False}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastvec.classifier.plan.LEAST_ERROR", 0)
        patch.setattr("fastvec.classifier.plan.LARGEST_CHANGE", 1e9)
        start, end = (trained(data, alpha=alpha, **chosen).file for alpha in (0, 0.8))
    inputs, outputs = dense(start)
    starts, links = trees.as_fasttext_builds(start.label_counts).paths
    order = np.random.default_rng(1).permutation(count := len(texts))
    for step in range(3 * count):
        text = order[step * _stride(count) % count]
        label = start.labels.index(b"%d" % data.labels[text])
        objective = {
            "softmax": partial(objectives.full_softmax, outputs),
            "one-vs-all": partial(objectives.one_vs_all, outputs, []),
            "negative": partial(
                objectives.negative_sampling, outputs, itertools.repeat(1 - label), 5
            ),
            "hierarchical": partial(
                objectives.hierarchical_softmax, outputs, np.split(links, starts[1:-1])
            ),
        }[loss]
        rate = 0.8 * (1 - step / (3 * count))
        classifier.classify(inputs, bag_of(start, texts[text]), label, objective, rate)
    assert outputs.any()
    for ours, theirs in zip(dense(end), (inputs, outputs), strict=True):
        assert_allclose(ours, theirs, atol=2e-4)


@pytest.mark.parametrize(("loss", "registers"), [("softmax", (16, 32)), ("one-vs-all", (4, 32))])
def test_long_rows_train_alike_in_the_registers_of_other_cpus(loss, registers, monkeypatch):
    monkeypatch.setattr("fastvec.classifier.plan.LEAST_ERROR", 0)
    data, chosen = labelled(*topics(63, classes=21)), {"vector_size": 150, "epochs": 2}
    native = trained(data, loss=loss, **chosen).file
    monkeypatch.setattr("fastvec.kernels.layout.native_registers", lambda: registers)
    for ours, theirs in zip(
        dense(trained(data, loss=loss, **chosen).file), dense(native), strict=True
    ):
        assert_allclose(ours, theirs, atol=1e-3)


@settings(max_examples=25)
@given(TEXTS, st.sampled_from([1, 2, 1000]))
def test_predictions_are_the_references_however_few_words_are_remembered(texts, remembered):
    data = labelled([WORDS[:3], WORDS[2:5], []], [0, 1, 2])
    model = trained(data, word_ngrams=3, min_n=2, max_n=3, bucket=50, epochs=5)
    inputs, outputs = dense(model.file)
    odds = np.exp([outputs @ inputs[bag_of(model.file, text)].mean(axis=0) for text in texts])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "MOST_WORDS", remembered)
        labels, chances, _ = model.predict(texts, 3)
    expected = odds / odds.sum(axis=1, keepdims=True)
    assert_allclose(chances, np.take_along_axis(expected, labels, axis=1), rtol=1e-4)
    assert (np.diff(chances) <= 0).all() and (np.sort(labels) == [0, 1, 2]).all()


def test_steps_that_are_taken_by_chance_add_up_to_the_same(monkeypatch):
    data, found = labelled([["a"], ["b"]] * 2000, [0, 1] * 2000), []
    for least in 0, 0.05:
        monkeypatch.setattr("fastvec.classifier.plan.LEAST_ERROR", least)
        model = trained(data, epochs=20, alpha=0.002, adapt_rates=False)
        found.append(1 - model.predict([["a"], ["b"]], 1).chances.mean())
    # Dropping the small steps would leave the error near 0.025.
    assert found[0] < 0.008 and found[1] == pytest.approx(found[0], rel=0.15)


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
@pytest.mark.parametrize("workers", [1, 2, 32])
def test_sorted_texts_are_learned_on_any_number_of_threads(loss, workers):
    model = trained(labelled(*topics(8000)), loss=loss, workers=workers, epochs=12)
    assert accuracy(model, *topics(400, seed=1)) > 0.97


@pytest.mark.parametrize(
    ("count", "length", "classes"), [(40, 30, 2), (400, 200, 2), (3000, 30, 150)]
)
def test_the_defaults_suit_few_texts_long_ones_and_many_labels(count, length, classes):
    model = trained(labelled(*topics(count, length, classes)))
    assert accuracy(model, *topics(300, length, classes, seed=1)) > 0.9


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
def test_texts_of_one_word_with_noisy_labels_do_not_diverge(loss):
    rng = random.Random(0)
    labels = [n % 3 if rng.random() < 0.8 else rng.randrange(3) for n in range(3000)]
    data = labelled([[f"w{n % 3}"] for n in range(3000)], labels)
    model = trained(data, loss=loss, alpha=1, epochs=20, adapt_rates=False)
    assert accuracy(model, [["w0"], ["w1"], ["w2"]], [0, 1, 2]) == 1


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
def test_short_and_empty_texts_among_long_ones_do_no_harm(loss):
    def long(seed):
        texts, labels = topics(4000, seed=seed)
        return [[*itertools.chain(*texts[n : n + 100])] for n in range(0, 4000, 100)], labels[::100]

    texts, labels = long(0)
    short = [[], [], *([word] for word in texts[0][:40])]
    model = trained(labelled(texts + short, labels + [n % 4 for n in range(42)]), loss=loss)
    assert accuracy(model, *long(1)) > 0.95


def test_only_a_rate_past_float32_diverges():
    assert accuracy(trained(labelled(*topics(200)), alpha=100), *topics(200)) > 0.9
    with pytest.raises(ValueError, match="diverged: lower the learning rate"):
        trained(labelled(*topics(200)), alpha=1e40, loss="one-vs-all")


@pytest.mark.parametrize(("loss", "chance"), [(None, 1), ("softmax", 0.5)])
def test_several_labels_on_a_text(loss, chance):
    model = trained(labelled([["a"], ["b"], ["c"]] * 99, [[0, 1], 2, []] * 99), loss=loss)
    labels, chances, counts = model.predict([["a"], ["b"]], 3, threshold=0.3)
    assert counts.tolist() == [2, 1] and {model.labels[n] for n in labels[0, :2]} == {"0", "1"}
    assert_allclose(chances[0], [chance, chance, 0], atol=0.1)


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
def test_a_single_label(loss):
    labels, chances, _ = trained(labelled([["a"], ["b"]], [0, 0]), loss=loss).predict(
        [["a"], []], 1
    )
    assert labels.tolist() == [[0], [0]] and (chances > 0.9).all()


def test_one_thread_repeats_itself_and_a_pickle_predicts_the_same():
    texts, labels = topics(100)
    first, second = (trained(labelled(texts, labels), word_ngrams=2) for _ in range(2))
    copy = pickle.loads(pickle.dumps(second))
    assert isinstance(copy, Classifier)
    assert_array_equal(first.predict(texts, 4).chances, copy.predict(texts, 4).chances)
    assert len(first.file.ngrams.used) < 3000  # Of two million buckets, only these take memory.


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
def test_long_pretrained_vectors_are_not_held_back_by_the_limit_on_steps(loss):
    rows = np.float32(np.random.default_rng(0).normal(0, 15, (1080, 12)))
    pretrained = KeyedVectors.from_arrays(list(map(str, range(1080))), rows).to_contents()
    chosen = ClassifierSettings(
        vector_size=12, workers=1, loss=loss, epochs=5, alpha=1, adapt_rates=False
    )
    model = train_classifier(labelled(*topics(4000)), chosen, pretrained)
    assert accuracy(model, *topics(400, seed=1)) > 0.9
