import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors
from fastvec.vectors.search import cosines, nearest, top


@pytest.fixture
def wv():
    vectors = np.array([[1, 0], [1, 1], [0, 0], [-1, 0]], np.float32)
    return KeyedVectors.from_arrays(["king", "queen", "zero", "pauper"], vectors, [4, 3, 2, 1])


def test_an_unknown_key_is_named_without_a_search_for_spellings(wv):
    with pytest.raises(KeyError, match=r"^Key 'Quen' not present$") as caught:
        wv.most_similar("Quen")
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_an_integer_is_a_row_only_where_no_key_is_one(wv):
    assert_array_equal(wv[1], wv["queen"])
    wv[np.int64(70)] = np.ones(2)
    assert 1 not in wv and 70 in wv
    with pytest.raises(KeyError):
        wv[1]


def test_edits_in_place_are_seen(wv):
    assert wv.most_similar("king", topn=1)[0][0] == "queen"
    wv.vectors[3] = 50, 0
    assert wv.most_similar("king", topn=1) == [("pauper", 1.0)]
    assert wv.norms[3] == 50


@pytest.mark.filterwarnings("error")
def test_a_zero_vector_has_cosine_zero(wv):
    assert wv.similarity("zero", "king") == 0
    assert wv.most_similar("zero") == [("king", 0), ("queen", 0), ("pauper", 0)]
    assert dict(wv.most_similar_batch(["king"])[0])["zero"] == 0
    assert wv.get_normed_vectors()[2].tolist() == [0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_does_not_matter(wv, scale):
    wv.vectors *= np.float32(scale)
    for neighbours in (wv.most_similar("king"), wv.most_similar_batch(["king"])[0]):
        assert dict(neighbours) == pytest.approx({"queen": 0.5**0.5, "zero": 0, "pauper": -1})


def test_nan_is_an_error_and_not_an_answer(wv):
    wv.vectors[1, 0] = np.nan
    for query in (wv.most_similar, wv.most_similar_batch):
        with pytest.raises(ValueError, match="NaN"):
            query(["king"])


def test_adding_keeps_everything_in_step(wv):
    wv.vectors_lockf = np.zeros(4, np.float32)
    wv.add_vectors(["a", "king", "a"], [[1, 2], [3, 4], [5, 6]], {"count": [7, 8, 9]})
    for n in range(50):
        assert wv.add_vector(f"n{n}", [n, n]) == 5 + n
    assert wv[["a", "king", "n0", "n49"]].tolist() == [[1, 2], [1, 0], [0, 0], [49, 49]]
    assert wv.expandos["count"].tolist() == [4, 3, 2, 1, 7] + [0] * 50
    assert wv.vectors_lockf.tolist() == [0] * 4 + [1] * 51
    with pytest.raises(ValueError, match="shape"):
        wv.add_vectors(["b"], [[1, 2, 3]])
    assert "b" not in wv and len(wv) == len(wv.vectors) == 55


def test_reserved_rows_are_filled_and_never_answer(tmp_path):
    wv = KeyedVectors(2, count=5)
    wv.add_vectors(["a", "b"], [[1, 0], [-1, 0]])
    assert wv.most_similar("a") == [("b", -1)]
    wv.save(tmp_path / "v")
    assert KeyedVectors.load(tmp_path / "v").index_to_key == ["a", "b"]


def test_from_arrays_checks_and_does_not_copy():
    vectors = np.ones((2, 3), np.float32)
    assert KeyedVectors.from_arrays("ab", vectors).vectors is vectors
    for keys in ("aa", "abc"):
        with pytest.raises(ValueError, match="key"):
            KeyedVectors.from_arrays(keys, vectors)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda wv: pickle.loads(pickle.dumps(wv))])
def test_copies_are_independent(wv, clone):
    wv["a"] = np.ones(2)
    other = clone(wv)
    other["b"] = other["king"] = np.full(2, 9)
    assert other[["a", "b"]].tolist() == [[1, 1], [9, 9]]
    assert "b" not in wv and wv["king"].tolist() == [1, 0]


@given(st.integers(1, 3000), st.integers(1, 1500), st.integers(0, 9))
def test_searches_equal_a_full_sort_with_ties_in_row_order(rows, count, seed):
    # Vectors along the axes have exact cosines, and many ties.
    rng = np.random.default_rng(seed)
    matrix = np.eye(40, dtype=np.float32)[rng.integers(40, size=rows)] * rng.integers(
        -1, 2, (rows, 1)
    )
    queries = rng.standard_normal((3, 40))
    count = count if seed % 2 else count % 12 + 1
    for query, places, scores in zip(queries, *nearest(matrix, queries, count), strict=True):
        exact = matrix @ query / np.linalg.norm(query)
        expected = np.argsort(-exact, kind="stable")[:count]
        assert_array_equal(places, expected)
        assert_array_equal(top(cosines(matrix, query), count), expected)
        assert_allclose(scores, exact[expected])


def test_many_queries_agree_with_single_ones_in_bounded_memory():
    vectors = np.random.default_rng(0).standard_normal((70_000, 100), np.float32)
    wv = KeyedVectors.from_arrays(range(len(vectors)), vectors)
    tracemalloc.start()
    answers = wv.most_similar_batch(range(1100), topn=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # All the scores at once would take 308 MB.
    for key in (0, 1099):
        assert dict(answers[key]) == pytest.approx(dict(wv.most_similar(key, topn=3)), abs=1e-6)
    (mixed,) = wv.most_similar_batch([[1, vectors[2]]], [3], restrict_vocab=999)
    single = wv.most_similar([1, vectors[2]], 3, restrict_vocab=999)
    assert dict(mixed) == pytest.approx(dict(single), abs=1e-6)


def test_a_key_and_its_unit_vector_find_the_same_to_the_last_digit():
    wv = KeyedVectors.from_arrays(range(40), np.random.default_rng(0).random((40, 3), np.float32))
    for key in wv.index_to_key:
        found = wv.most_similar([wv.get_vector(key, norm=True)], topn=40)
        assert wv.most_similar(key, topn=39) == [each for each in found if each[0] != key]
