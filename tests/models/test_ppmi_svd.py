import numpy as np
import pytest

from fastvec import Corpus, PpmiSvd
from fastvec.reference import counts as twin


def topics():
    """Sentences that each draw on one of three sets of ten words."""
    random = np.random.default_rng(0)
    return [[f"{topic}{k}" for k in random.integers(0, 10, 8)] for topic in "abc" * 60]


def test_equals_the_dense_method():
    sentences = [[*words[:3], f"rare{k}", *words[3:]] for k, words in enumerate(topics())]
    model = PpmiSvd(sentences, vector_size=6, window=2, smoothing=0.5, shift=2, power=0.25)
    corpus = Corpus.from_sentences(topics())
    rows = np.array([model.wv.key_to_index[key] for key in corpus.index_to_key])
    counts = twin.count_pairs(corpus.ids, corpus.offsets, rows, 30, np.ones(2)).toarray()
    u, s, _ = np.linalg.svd(twin.pmi(counts, 0, 0.5, 2).clip(0))
    expected, found = u[:, :6] * s[:6] ** 0.25, model.wv.vectors
    assert found.dtype == np.float32
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)
    np.testing.assert_allclose(model.singular_values, s[:6], rtol=1e-5)
    assert model.wv.expandos["count"].tolist() == sorted(corpus.counts, reverse=True)


def test_a_file_a_generator_and_a_corpus_agree(tmp_path):
    path = tmp_path / "topics.txt"
    path.write_text("\n".join(map(" ".join, topics())))
    expected = PpmiSvd(corpus_file=path, vector_size=3, workers=1).wv
    for sentences in iter(topics()), Corpus.from_file(path):
        found = PpmiSvd(sentences, vector_size=3, workers=3).wv
        assert found.index_to_key == expected.index_to_key
        assert found.vectors.tobytes() == expected.vectors.tobytes()


def test_a_word_with_no_neighbour_has_a_zero_vector():
    model = PpmiSvd(topics() + [["alone"]] * 50, vector_size=31, power=0)
    assert not model.wv["alone"].any()


@pytest.mark.parametrize(
    ("sentences", "settings", "message"),
    [
        ([["a"], ["b"]], {"min_count": 1}, "no pair"),
        ([["a", "b"]], {}, "min_count=5 removes every word"),
        (topics(), {}, "vector_size=100 is above the vocabulary's 30 words"),
        (topics(), {"vector_size": 2, "shift": 1000}, "every PPMI is zero"),
    ],
)
def test_nothing_to_learn(sentences, settings, message):
    with pytest.raises(ValueError, match=message):
        PpmiSvd(sentences, **settings)


@pytest.mark.parametrize(
    "name", ["vector_size", "window", "min_count", "smoothing", "shift", "power", "seed", "workers"]
)
def test_settings_are_checked_before_reading(name):
    with pytest.raises(ValueError, match=name):
        PpmiSvd(corpus_file="missing.txt", **{name: -2})


def test_separate_groups_get_true_neighbours_or_zeros():
    random = np.random.default_rng(0)
    baskets = [
        [f"{group}_{k}" for k in random.choice(10, 4, replace=False)]
        for group in random.integers(300, size=20_000)
    ]
    wv = PpmiSvd(baskets).wv
    groups, is_kept = np.array([key.split("_")[0] for key in wv.index_to_key]), wv.norms > 0
    assert is_kept.sum() >= 1000  # Each of the 100 dimensions holds a group of 10.
    assert (groups[wv.neighbours(topn=5)[0]] == groups[:, None])[is_kept].mean() > 0.95


def test_no_vector_is_rounding_noise_where_a_dimension_holds_one_side_of_a_group():
    stars = [[f"hub{g}", f"leaf{g}_{k}"] for g in range(60) for k in range(4)] * 5
    stars += [[f"hub{g}", f"leaf{g}_0"] for g in range(60) for _ in range(g)]
    norms = PpmiSvd(stars, vector_size=40).wv.norms
    assert norms.any() and norms[norms > 0].min() > 1e-3
