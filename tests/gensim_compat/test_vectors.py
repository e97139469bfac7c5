"""Each query, evaluation and file, beside gensim's on the same vectors."""

from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors

Gensim = pytest.importorskip("gensim.models.keyedvectors").Word2VecKeyedVectors
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

KEYS = [f"w{n}" for n in range(200)] + ["W1", "W2", "café"]
VECTOR = np.linspace(-1, 2, 12, dtype=np.float32)


@pytest.fixture
def both():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((len(KEYS), 12), np.float32)
    theirs = Gensim(12)
    theirs.add_vectors(KEYS, vectors)
    theirs.expandos["count"] = counts = rng.integers(1, 30, len(KEYS))
    return KeyedVectors.from_arrays(KEYS, vectors, counts), theirs


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, np.ndarray | np.floating | float):
        assert np.shape(ours) == np.shape(theirs)
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype
        assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)
    else:
        assert ours == theirs


QUERIES = {
    "key": lambda wv: wv["w3"],
    "row": lambda wv: wv[3],
    "keys": lambda wv: wv[["w3", "café"]],
    "contains": lambda wv: ["w3" in wv, "x" in wv, 3 in wv, -1 in wv, wv.get_index("x", -5)],
    "str": str,
    "unit": lambda wv: wv.get_vector("w3", norm=True),
    "normed": lambda wv: [wv.get_normed_vectors(), wv.norms],
    "mean": lambda wv: wv.get_mean_vector(["w1", "x", VECTOR, "w2"], [1, 5, -2, 3]),
    "raw mean": lambda wv: wv.get_mean_vector(["w1", "w2"], None, False, True),
    "attribute": lambda wv: wv.get_vecattr("w3", "count"),
    "similar": lambda wv: wv.most_similar("w1"),
    "analogy": lambda wv: wv.most_similar(["w1", VECTOR], ["w3"], topn=500),
    "weights": lambda wv: wv.most_similar([("w1", 2), ["w4", 0.5]], [("w3", 0.3)]),
    "matrix": lambda wv: wv.most_similar(wv.vectors[:3]),
    "negative": lambda wv: wv.most_similar(negative="w1"),
    "clipped": lambda wv: wv.most_similar("w60", clip_start=50, clip_end=90),
    "restricted": lambda wv: wv.most_similar("w60", clip_start=5, restrict_vocab=20),
    "all": lambda wv: wv.most_similar("w1", topn=None),
    "none": lambda wv: wv.most_similar("w1", topn=0),
    "cosmul": lambda wv: wv.most_similar_cosmul(["w1", "w2"], "w3"),
    "by key": lambda wv: [wv.similar_by_key("w1", 3), wv.similar_by_word("w1", 3, 50)],
    "by vector": lambda wv: wv.similar_by_vector(VECTOR),
    "given": lambda wv: wv.most_similar_to_given("w1", KEYS[5:30]),
    "rank": lambda wv: [wv.closer_than("w1", "w2"), wv.rank("w1", "w2")],
    "similarity": lambda wv: [wv.similarity("w1", "w2"), wv.distance("w1", "w2")],
    "distances": lambda wv: [wv.distances("w1"), wv.distances(VECTOR, ["w2", "w3"])],
    "cosines": lambda wv: wv.cosine_similarities(VECTOR, wv.vectors),
    "relative": lambda wv: wv.relative_cosine_similarity("w1", "w2"),
    "groups": lambda wv: wv.n_similarity(["w1", "w2", "x"], ["w3"]),
    "centrality": lambda wv: [wv.rank_by_centrality(KEYS[:9], norm) for norm in (True, False)],
    "odd one": lambda wv: wv.doesnt_match([*KEYS[:9], "x"]),
    "subset": lambda wv: wv.vectors_for_all(["w5", "x", "w2", "w5"]).vectors,
    "sorted": lambda wv: [wv.sort_by_descending_frequency(), wv.index_to_key, wv.vectors],
    "normalized": lambda wv: [wv.unit_normalize_all(), wv.vectors],
    "resized": lambda wv: [wv.index_to_key.append("x"), wv.resize_vectors(3), wv.vectors],
    "added": lambda wv: [wv.add_vectors(["w1", "x"], [VECTOR] * 2), wv.index_to_key, wv.vectors],
    "set": lambda wv: [wv.__setitem__(["w1", "x"], [VECTOR] * 2), wv.index_to_key, wv.vectors],
}


@pytest.mark.parametrize("name", QUERIES)
def test_queries(both, name):
    assert_same(*map(QUERIES[name], both))


@pytest.mark.parametrize("norm", [True, False])
def test_word_movers_distance(both, norm):
    pytest.importorskip("ot")
    for other in (["w3", "w4", "w4", "w1"], ["x"]):
        ours, theirs = (wv.wmdistance(["w1", "w2", "x"], other, norm) for wv in both)
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda wv: wv["x"], KeyError),
        (lambda wv: wv.most_similar("x"), KeyError),
        (lambda wv: wv.most_similar(), ValueError),
        (lambda wv: wv.most_similar_cosmul(negative="w1"), ValueError),
        (lambda wv: wv.n_similarity([], ["w1"]), ZeroDivisionError),
        (lambda wv: wv.doesnt_match(["x"]), ValueError),
        (lambda wv: wv.set_vecattr("w1", "count", 0.5), TypeError),
        (lambda wv: wv["w1"].fill(0), ValueError),
    ],
)
def test_errors(both, call, error):
    for wv in both:
        with pytest.raises(error):
            call(wv)


@pytest.mark.parametrize(
    "options",
    [{}, {"restrict_vocab": 150}, {"case_insensitive": False}, {"dummy4unknown": True}],
)
def test_evaluations(both, tmp_path, options):
    rng = np.random.default_rng(1)
    pairs, questions = ["# rated"], []
    for n in range(300):
        a, b, c = (str(key) for key in rng.choice(KEYS, 3, replace=False))
        answer = "x" if n % 7 == 0 else both[1].most_similar([b, c], [a])[n % 2][0]
        # Of "w1" and "W1" gensim takes the first, and we the one that the set has.
        if options.get("case_insensitive", True):
            a, b, c, answer = (word.lower() for word in (a, b, c, answer))
        pairs.append(f"{a}\t{answer}\t{rng.random():.2f}")
        questions += [f": part {n}"] * (n % 100 == 0) + [f"{a} {b} {c} {answer}"]
    (path := tmp_path / "set").write_text("\n".join(pairs), "utf-8")
    ours, theirs = (wv.evaluate_word_pairs(path, **options) for wv in both)
    assert_allclose(np.hstack(ours), np.hstack(theirs), atol=1e-5)
    path.write_text("\n".join(questions), "utf-8")
    ours, theirs = (wv.evaluate_word_analogies(path, **options) for wv in both)
    assert ours == theirs and 0.2 < ours[0] < 0.8


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["v", "v.gz"])
def test_each_reads_the_others_files(both, tmp_path, binary, name):
    path, vocabulary = str(tmp_path / name), str(tmp_path / "counts")
    loaded = []
    for wv in both:
        wv.save_word2vec_format(path, vocabulary, binary)
        loaded += [type(other).load_word2vec_format(path, vocabulary, binary) for other in both]
        assert_array_equal(KeyedVectors.load(path)[KEYS], wv.vectors)
    for wv in loaded:
        assert wv.index_to_key == loaded[-1].index_to_key
        assert_array_equal(wv[KEYS], both[1].vectors)
        assert_array_equal(wv.expandos["count"], loaded[-1].expandos["count"])


def test_odd_keys_that_gensim_writes(tmp_path):
    for keys in (["a", "", "b\r", "\t", "c\td"], [0, 1, 7]):
        theirs = Gensim(2)
        theirs.add_vectors(keys, np.arange(2 * len(keys)).reshape(-1, 2))
        theirs.save_word2vec_format(path := str(tmp_path / "v"))
        with pytest.warns(match="repeats") if keys[0] == 0 else nullcontext():
            ours = KeyedVectors.load(path)
        assert ours.index_to_key == list(map(str, keys))
        assert_array_equal(ours.vectors, theirs.vectors)


def test_conversions_copy(both, tmp_path):
    converted = both[0].to_gensim()
    back = KeyedVectors.from_gensim(converted)
    assert type(converted) is Gensim
    assert_same(converted.most_similar("w1"), back.most_similar("w1"))
    assert_array_equal(back.expandos["count"], both[0].expandos["count"])
    assert not np.shares_memory(converted.vectors, back.vectors)
    converted.save(str(tmp_path / "pickled"))
    assert_array_equal(KeyedVectors.load(tmp_path / "pickled").vectors, converted.vectors)
