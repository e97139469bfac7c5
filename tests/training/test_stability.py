"""Small graphs, wide windows and long runs, where summed gradients could overshoot."""

import gensim
import numpy as np
import pytest

from fastvec import Word2Vec

VARIANTS = [{"sg": sg, "hs": hs, "negative": 5 - 5 * hs} for hs in (0, 1) for sg in (1, 0)]


@pytest.fixture(scope="module")
def walks():
    """On 30 nodes in 3 communities. Node n belongs to community n % 3."""
    random, nodes = np.random.default_rng(0), np.arange(30)
    edges = np.triu(
        random.random((30, 30)) < np.where(nodes[:, None] % 3 == nodes % 3, 0.6, 0.04), 1
    )
    neighbours = [np.flatnonzero(row) for row in edges | edges.T]
    steps = [np.tile(nodes, 20)]
    for _ in range(39):
        steps.append([random.choice(neighbours[node]) for node in steps[-1]])
    return np.array(steps).T


def separation(wv, groups):
    """The chance that two words of one group are closer than two of different groups."""
    group = np.array(wv.index_to_key).astype(int) % groups
    cosines, pairs = (
        wv.get_normed_vectors() @ wv.get_normed_vectors().T,
        np.triu_indices(len(group), 1),
    )
    same = (group[:, None] == group)[pairs]
    return np.sort(cosines[pairs][~same]).searchsorted(cosines[pairs][same]).mean() / (~same).sum()


def assert_as_good_as_gensim(sentences, groups, mode, **settings):
    theirs = gensim.models.Word2Vec(
        sentences.astype(str).tolist(), vector_size=12, workers=1, **settings
    ).wv
    ours = Word2Vec(sentences, vector_size=12, **mode, **settings).wv
    assert separation(ours, groups) > separation(theirs, groups) - 0.02
    assert np.abs(ours.vectors).max() < 3 * np.abs(theirs.vectors).max()


@pytest.mark.parametrize(
    "mode", [{}, {"workers": 16}, {"workers": 16, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize(
    "settings", [{"window": 10}, {"sample": 0, "alpha": 0.05}, {"epochs": 100}], ids=str
)
def test_a_small_graph(walks, variant, mode, settings):
    assert_as_good_as_gensim(
        walks[:150] if "epochs" in settings else walks, 3, mode, **variant, **settings
    )


@pytest.mark.parametrize("mode", [{}, {"workers": 16}], ids=str)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_a_window_of_500(topics, variant, mode):
    documents = np.concatenate(
        [topics[topics[:, 0] % 8 == topic][:125].reshape(5, 300) for topic in range(8)]
    )
    assert_as_good_as_gensim(
        np.random.default_rng(0).permutation(documents), 8, mode, window=500, epochs=3, **variant
    )
