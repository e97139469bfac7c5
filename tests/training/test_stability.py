"""Small graphs, wide windows and long runs, where summed gradients could overshoot.

Several tests hold fastvec against what gensim 4.4.0 reached on the same data, with one thread and
its default seed. Those figures are in `gensim_figures.json`. To measure them again, install gensim
and run `RECORD_GENSIM=1 pytest tests/training/test_stability.py`, without `-n`.
"""

import json
import os
from collections import Counter
from importlib import import_module
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from fastvec import Doc2Vec, FastText, TaggedDocument, Word2Vec, ptb
from fastvec.training.objectives import NegativeSampling

VARIANTS = [{"sg": sg, "hs": hs, "negative": 5 - 5 * hs} for hs in (0, 1) for sg in (1, 0)]
FIGURES = Path(__file__).with_name("gensim_figures.json")


def gensim_figure(name, settings, measure):
    """The recorded result of `measure(gensim.models)`."""
    figures, key = json.loads(FIGURES.read_text("utf-8")), f"{name}: {settings}"
    if os.environ.get("RECORD_GENSIM"):
        figures[key] = np.float64(measure(import_module("gensim.models"))).round(4).tolist()
        lines = [f"  {json.dumps(each)}: {figures[each]}" for each in sorted(figures)]
        FIGURES.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    return figures[key]


def random_walks(size, groups, inside, outside, per_node):
    """On a graph where node n belongs to community n % groups."""
    random, nodes = np.random.default_rng(0), np.arange(size)
    chances = np.where(nodes[:, None] % groups == nodes % groups, inside, outside)
    edges = np.triu(random.random((size, size)) < chances, 1)
    neighbours = np.array([np.resize(np.flatnonzero(row), 5040) for row in edges | edges.T])
    steps = [np.tile(nodes, per_node)]
    for _ in range(39):
        steps.append(neighbours[steps[-1], random.integers(5040, size=len(steps[0]))])
    return np.array(steps).T


@pytest.fixture(scope="module")
def walks():
    return random_walks(30, 3, 0.6, 0.04, 20)


def separation(wv, groups):
    """The chance that two words of one group are closer than two of different groups."""
    group = np.array(wv.index_to_key).astype(int) % groups
    cosines, pairs = (
        wv.get_normed_vectors() @ wv.get_normed_vectors().T,
        np.triu_indices(len(group), 1),
    )
    same = (group[:, None] == group)[pairs]
    return np.sort(cosines[pairs][~same]).searchsorted(cosines[pairs][same]).mean() / (~same).sum()


def assert_as_good_as_gensim(name, sentences, groups, mode, repeats=1, **settings):
    settings = {"vector_size": 12} | settings

    def measure(models):
        wv = models.Word2Vec(sentences.astype(str).tolist(), workers=1, **settings).wv
        return separation(wv, groups), np.abs(wv.vectors).max()

    their_separation, their_largest = gensim_figure(name, settings, measure)
    runs = [Word2Vec(sentences, **mode, **settings).wv for _ in range(repeats)]
    assert np.median([separation(ours, groups) for ours in runs]) > their_separation - 0.02
    assert all(np.abs(ours.vectors).max() < 3 * their_largest for ours in runs)


@pytest.mark.parametrize(
    "mode", [{}, {"workers": 16}, {"workers": 16, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize(
    "settings", [{"window": 10}, {"sample": 0, "alpha": 0.05}, {"epochs": 100}], ids=str
)
def test_a_small_graph(walks, variant, mode, settings):
    sentences = walks[:150] if "epochs" in settings else walks
    # The order in which threads finish moves one run's figure by up to 0.015.
    assert_as_good_as_gensim("small graph", sentences, 3, mode, 5, **variant, **settings)


def test_cbow_on_thirty_words_at_a_high_rate_over_many_seeds(walks):
    """Noise words shared by four adjacent examples cost 0.01, which a single seed cannot show."""
    sentences, settings = walks.astype(str).tolist(), {"sample": 0, "alpha": 0.05, "workers": 1}

    def score(kind):
        return np.mean([separation(kind(sentences, seed=n, **settings).wv, 3) for n in range(16)])

    theirs = gensim_figure("many seeds", settings, lambda models: score(models.Word2Vec))
    assert score(Word2Vec) > theirs - 0.006


@pytest.mark.parametrize("mode", [{}, {"workers": 16}], ids=str)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_window_of_500(topics, variant, mode):
    documents = np.concatenate(
        [topics[topics[:, 0] % 8 == topic][:125].reshape(5, 300) for topic in range(8)]
    )
    shuffled = np.random.default_rng(0).permutation(documents)
    # With only 40 documents, the order in which threads finish moves the figure by about 0.012.
    assert_as_good_as_gensim("topics", shuffled, 8, mode, 3, window=500, epochs=3, **variant)


def test_shrunk_windows_add_no_noise_to_the_classic_skipgram():
    """One window size for a whole tile gave the nearest words less often from the same topic."""
    random, odds = np.random.default_rng(0), 1 / np.arange(3, 103)
    own = random.choice(100, (2500, 60), p=odds / odds.sum()) * 40 + np.arange(2500)[:, None] % 40
    sets = np.where(random.random(own.shape) < 0.7, random.integers(4000, size=own.shape), own)
    settings = {"sg": 1, "window": 20, "epochs": 3, "min_count": 1}

    def purity(wv):
        topics, unit = np.array(wv.index_to_key).astype(int) % 40, wv.get_normed_vectors()
        return (topics[np.argpartition(-unit @ unit.T, range(6))[:, 1:6]] == topics[:, None]).mean()

    def measure(models):
        return purity(models.Word2Vec(sets.astype(str).tolist(), workers=1, **settings).wv)

    ours = purity(Word2Vec(sets, workers=1, share_negatives=False, **settings).wv)
    assert ours > gensim_figure("noisy sets", settings, measure) - 0.015


@pytest.mark.parametrize("variant", VARIANTS[::2], ids=str)
def test_skipgram_on_a_graph_with_large_blocks_and_many_replicas(variant):
    walks = random_walks(600, 6, 0.08, 0.008, 4)
    settings = {"vector_size": 100, "window": 10, "sample": 0, "alpha": 0.05, "epochs": 3} | variant
    assert_as_good_as_gensim("large blocks", walks, 6, {"workers": 1}, **settings)
    losses = []
    for workers in 1, 16:
        model = Word2Vec(walks, workers=workers, deterministic=True, compute_loss=True, **settings)
        model.train(walks, epochs=1, start_alpha=0, end_alpha=0)
        losses.append(model.losses[-1])
    assert losses[1] < 1.03 * losses[0]


@pytest.mark.parametrize("replicas", [2, 8, 16])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_more_replicas_than_a_small_graph_is_given_do_not_diverge(
    walks, variant, replicas, monkeypatch
):
    """A cluster has as many replicas as workers, whatever the vocabulary."""
    monkeypatch.setattr("fastvec.training.backends._WORDS_PER_REPLICA", 1)
    settings = {"vector_size": 12, "sample": 0, "alpha": 0.05, "compute_loss": True} | variant
    model = Word2Vec(walks, workers=replicas, deterministic=True, **settings)
    untrained = Word2Vec(walks, **settings | {"alpha": 0, "min_alpha": 0, "epochs": 1})
    assert model.losses[-1] < untrained.losses[0] and np.abs(model.wv.vectors).max() < 10


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_text_at_four_times_the_usual_rate(variant):
    """The loss is taken with the rows still: while they move, it flatters a high rate."""
    corpus, losses = ptb.load_corpus(), []
    for alpha in 0.025, 0.1:
        model = Word2Vec(corpus, alpha=alpha, window=10, epochs=1, **variant)
        model.train(corpus, start_alpha=0, end_alpha=0, compute_loss=True)
        losses.append(model.losses[-1])
    assert losses[1] < losses[0] and np.abs(model.wv.vectors).max() < 30


def repetitive(kind):
    random = np.random.default_rng(0)
    if kind == "pairs":  # Walks on a graph whose components are single edges.
        return random.permutation(400)[:, None] ^ np.arange(80) % 2
    if kind == "runs":
        return np.arange(400)[:, None] + np.arange(80) // 40
    if kind.endswith("padding"):
        share = 0.05 if kind == "mostly padding" else 0.3
        return random.integers(600, size=(500, 40)) * (random.random((500, 40)) < share)
    return random.integers(40, size=(100, 12))


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("pairs", {"window": 40}),
        ("pairs", {"window": 500}),
        ("pairs", {"window": 10, "negative": 20}),
        ("runs", {"window": 20}),
        ("padding", {"window": 10, "negative": 20, "sample": 0}),
        ("mostly padding", {"window": 20, "negative": 15, "sample": 0, "min_count": 1}),
        ("few words", {"negative": 500, "sample": 0, "epochs": 3}),
    ],
    ids=str,
)
def test_repeated_words_and_many_negatives_keep_vectors_as_small_as_gensims(kind, settings, sg):
    sentences, settings = repetitive(kind), {"sg": sg, "workers": 1} | settings

    def largest(models):
        return np.abs(models.Word2Vec(sentences.astype(str).tolist(), **settings).wv.vectors).max()

    theirs = gensim_figure(kind, settings, largest)
    assert np.abs(Word2Vec(sentences, **settings).wv.vectors).max() < 2 * theirs


@pytest.mark.parametrize("kind", ["runs of one word", "few words"])
def test_blocks_of_examples_learn_as_well_as_one_example_at_a_time(kind, monkeypatch):
    """In both corpora, neighbouring examples often move the same output row."""
    random = np.random.default_rng(0)
    settings = {"window": 30, "alpha": 0.1, "sample": 0, "workers": 1, "compute_loss": True}
    if kind == "few words":
        words = random.integers(-1, 2, 60_000).cumsum() % 8
        settings |= {"negative": 30, "vector_size": 16}
    else:
        words = random.integers(2000, size=15_000).repeat(8)

    def loss():
        return sum(Word2Vec(words.reshape(-1, 200), epochs=3, **settings).losses)

    in_blocks = loss()
    monkeypatch.setattr(NegativeSampling, "block", lambda self, factor: 1)
    assert in_blocks < 1.05 * loss()


@pytest.mark.parametrize("sg", [0, 1])
def test_one_sentence_over_and_over_among_untrained_noise_words(sg):
    """Each noise row is then new, so no score holds back a step that grows with the vector."""

    def longest(kind):
        model = kind(sg=sg, workers=1)
        model.build_vocab_from_freq({f"w{n}": 5 + 100_000 // (n + 1) for n in range(100_000)})
        batch = [[f"w{37 * n}" for n in range(12)]] * 50
        for _ in range(60):
            model.train(batch, total_examples=50, epochs=1)
        return np.linalg.norm(model.wv.vectors, axis=1).max()

    theirs = gensim_figure("one sentence", {"sg": sg}, lambda models: longest(models.Word2Vec))
    assert longest(Word2Vec) < 1.5 * theirs


def five_nearest(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.argsort(unit @ unit.T - 2 * np.eye(len(unit)))[:, -5:]


def share_of_own_group(vectors, groups):
    """The share of each vector's five nearest neighbours that are of its own group."""
    return (groups[five_nearest(vectors)] == groups[:, None]).mean()


def agreement(*runs):
    """The share of each vector's five nearest neighbours that two runs have in common."""
    first, second = (five_nearest(vectors - vectors.mean(axis=0)) for vectors in runs)
    return (first[:, :, None] == second[:, None]).any(axis=2).mean()


def test_two_seeds_agree_on_the_neighbours_of_subword_skipgram_as_in_gensim():
    sentences = [line.split() for line in ptb.text().decode().splitlines()[:10_000]]
    words = [word for word, _ in Counter(chain(*sentences)).most_common(1000)]
    settings = {"sg": 1, "bucket": 50_000, "workers": 1}

    def score(kind):
        return agreement(*(kind(sentences, seed=seed, **settings).wv[words] for seed in (1, 2)))

    theirs = gensim_figure("two seeds", settings, lambda models: score(models.FastText))
    assert score(FastText) > theirs - 0.02


@pytest.mark.parametrize("dm", [0, 1])
def test_two_seeds_agree_on_the_neighbours_of_documents_as_in_gensim(dm):
    """Noise words that a document's examples shared would add up in its vector."""
    texts = np.reshape(ptb.text().decode().split()[:200_000], (1000, 200)).tolist()
    documents = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
    settings = {"dm": dm, "epochs": 20, "workers": 1}

    def score(kind):
        return agreement(*(kind(documents, seed=seed, **settings).dv.vectors for seed in (1, 2)))

    theirs = gensim_figure("two seeds", settings, lambda models: score(models.Doc2Vec))
    assert score(Doc2Vec) > theirs - 0.02


@pytest.mark.parametrize("dm", [0, 1])
def test_documents_at_ten_times_the_usual_rate(dm):
    random, groups = np.random.default_rng(0), np.arange(300) // 50
    common = random.choice(1000, (300, 100), p=(odds := 1 / np.arange(1, 1001)) / odds.sum())
    own = 1000 + 100 * groups[:, None] + random.integers(100, size=common.shape)
    texts = np.where(random.random(common.shape) < 0.3, own, common).astype(str).tolist()
    documents = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
    settings = {"dm": dm, "alpha": 0.25, "epochs": 20, "workers": 1}

    def score(kind):
        return share_of_own_group(kind(documents, **settings).dv.vectors, groups)

    theirs = gensim_figure("documents", settings, lambda models: score(models.Doc2Vec))
    assert score(Doc2Vec) > theirs - 0.05


@pytest.mark.parametrize(
    "settings", [{"dm": 0}, {"dm": 1, "epochs": 20}, {"sg": 1, "window": 20}], ids=str
)
def test_a_weak_topic_in_long_documents_is_found_as_by_gensim(settings):
    """Any pattern in the noise words that recurs from epoch to epoch would outweigh the topics."""
    random, odds = np.random.default_rng(0), 1 / np.arange(1, 1001)
    groups = random.integers(20, size=300)
    own = 1000 + 20 * random.integers(30, size=(300, 300)) + groups[:, None]
    common = random.choice(1000, own.shape, p=odds / odds.sum())
    texts = np.where(random.random(own.shape) < 0.1, own, common).astype(str).tolist()

    def score(models):
        if "sg" in settings:
            words, wv = np.arange(1000, 1600), models.Word2Vec(texts, workers=1, **settings).wv
            known = words[[str(word) in wv for word in words]]
            return share_of_own_group(wv[known.astype(str).tolist()], known % 20)
        documents = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
        return share_of_own_group(
            models.Doc2Vec(documents, workers=1, **settings).dv.vectors, groups
        )

    assert score(import_module("fastvec.models")) > gensim_figure("weak", settings, score) - 0.08


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_subwords_of_ids_that_share_most_of_their_ngrams(variant):
    random = np.random.default_rng(0)
    names, groups = (
        np.array([f"customer-{n:07}" for n in random.permutation(200)]),
        np.arange(200) // 20,
    )
    items = 20 * random.integers(10, size=(3000, 1)) + random.integers(20, size=(3000, 10))
    baskets, settings = names[items].tolist(), {"workers": 1, "bucket": 20_000} | variant

    def score(kind):
        return share_of_own_group(kind(baskets, **settings).wv[names.tolist()], groups)

    theirs = gensim_figure("ids", settings, lambda models: score(models.FastText))
    assert score(FastText) > theirs - 0.05


def test_skipgram_with_a_wide_window_learns_as_much_as_without_sharing(purity):
    random = np.random.default_rng(0)
    own = random.integers(25, size=(400, 60)) * 40 + random.integers(40, size=(400, 1))
    sets = np.where(random.random(own.shape) < 0.7, random.integers(1000, size=own.shape), own)
    settings = {"sg": 1, "window": 50, "vector_size": 12, "workers": 1}
    shared, unshared = (
        purity(Word2Vec(sets, share_negatives=each, **settings).wv, 40) for each in (True, False)
    )
    assert shared > unshared - 0.02 > 0.3
