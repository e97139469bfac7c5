"""The exact search, by the kernels and by their twin, against a sort of all cosines."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import FastTextKeyedVectors, KeyedVectors
from fastvec.vectors import search


@pytest.fixture(params=["kernels", "twin"], scope="module")
def loops(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "wants_kernels", lambda _: request.param == "kernels")
        patch.setattr(search, "_TILE_SIDE", 40)
        yield


def all_cosines(queries, rows):
    a, b = (np.asarray(each, np.float64) for each in (queries, rows))
    a, b = (x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300) for x in (a, b))
    return a @ b.T


def random_vectors(count, size=9, dtype=np.float32):
    rows = np.random.default_rng(size).normal(size=(count, size)).astype(dtype)
    return KeyedVectors.from_arrays([f"k{row}" for row in range(count)], rows)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 7, 8, 9, 16, 100])
def test_cosines_of_every_size_and_type(loops, size, dtype):
    rows = random_vectors(103, size, dtype).vectors
    extreme = np.finfo(dtype).max / 8 if dtype != np.float64 else 1e100
    rows[3], rows[5], rows[6] = 0, rows[5] * extreme / 4, rows[6] / extreme
    expected = all_cosines(rows[:9], rows)
    assert_allclose(search.cosines(rows, rows[0]), expected[0], atol=1e-6)
    found = search.nearest(rows, rows[:9], len(rows))
    assert_allclose(found.scores, -np.sort(-expected), atol=1e-6)
    assert_allclose(found.scores, np.take_along_axis(expected, found.rows, 1), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [0, 8])
def test_a_value_that_is_not_finite_is_an_error(loops, dtype, value, column):
    wv = random_vectors(50, dtype=dtype)
    wv.vectors[49, column] = value
    for query in lambda: wv.most_similar("k0"), wv.neighbours:
        with pytest.raises(ValueError, match="NaN or infinity"):
            query()


@given(data=st.data(), count=st.integers(1, 130), topn=st.integers(0, 140))
def test_neighbours_are_those_of_a_full_sort(loops, data, count, topn):
    """Vectors along the axes have exact cosines and many ties, which must come in row order."""
    random = np.random.default_rng(count)
    vectors = np.eye(9, dtype=np.float32)[random.integers(9, size=count)]
    wv = KeyedVectors.from_arrays(
        range(count), vectors * np.float32(random.integers(-1, 3, (count, 1)))
    )
    some = st.lists(st.integers(0, count - 1), max_size=60)
    keys, among = data.draw(st.none() | some), data.draw(st.none() | some)
    asked = range(count) if keys is None else keys
    exclude = [random.integers(count + 3, size=random.integers(9)) for _ in asked]
    exclude = data.draw(st.sampled_from([None, exclude]))

    rows, cosines = wv.neighbours(keys, topn, among, exclude)
    assert rows.shape == cosines.shape and len(rows) == len(asked)
    for line, key in enumerate(asked):
        scores = all_cosines(wv.vectors[[key]], wv.vectors)[0]
        allowed = set(range(count) if among is None else among) - {key}
        allowed -= set(exclude[line]) if exclude else set()
        best = sorted(allowed, key=lambda row: (-scores[row], row))[:topn]
        gap = rows.shape[1] - len(best)
        assert rows[line].tolist() == best + [-1] * gap
        assert_array_equal(cosines[line], [*scores[best], *[np.nan] * gap])
    assert not len(rows) or (rows >= 0).any(axis=0).all()


def test_many_threads_find_what_one_does(monkeypatch):
    wv = random_vectors(3000, 40)
    monkeypatch.setattr(search, "_TILE_SIDE", 128)
    monkeypatch.setattr(search, "_WAKING_VALUES", 100)
    monkeypatch.setattr(search, "usable_cores", lambda: 8)
    expected = all_cosines(wv.vectors, wv.vectors) - 9 * np.eye(len(wv))
    assert_allclose(wv.neighbours()[1], -np.sort(-expected)[:, :10], atol=1e-6)
    assert_allclose(wv.most_similar("k0", topn=None)[1:], expected[0, 1:], atol=1e-6)


def test_queries_are_keys_or_vectors_and_agree_with_most_similar():
    wv = random_vectors(60)
    rows, cosines = wv.neighbours(["k1", wv["k1"], wv["k1"].tolist()], topn=4)
    assert [wv.index_to_key[row] for row in rows[0]] == [
        key for key, _ in wv.most_similar("k1", topn=4)
    ]
    assert rows[1].tolist() == rows[2].tolist() == [1, *rows[0, :3]]
    assert_allclose(cosines[0, :3], cosines[1, 1:], atol=1e-6)
    assert_array_equal(wv.neighbours("k1", 4)[0], rows[:1])
    assert_array_equal(wv.neighbours(wv["k1"], 4)[0], rows[1:2])
    assert_array_equal(wv.neighbours(wv[["k1"] * 5], 4)[0], rows[[1] * 5])


def test_an_edit_shows_in_the_next_answer():
    wv = random_vectors(60)
    assert wv.neighbours("k0", 1)[0].tolist() != [[59]]
    wv.vectors[59] = wv.vectors[0] / 1000
    assert wv.neighbours("k0", 1)[0].tolist() == [[59]] and wv.most_similar("k0")[0][0] == "k59"


def test_an_unseen_word_is_a_query_but_no_answer():
    wv = FastTextKeyedVectors.from_arrays(["river", "stone"], np.eye(2, dtype=np.float32))
    wv.min_n, wv.max_n, wv.bucket = 3, 4, 100
    wv.resize_vectors()
    assert wv.neighbours(["rivers"], among=["stone", "stones"])[0].tolist() == [[1]]


def test_a_data_frames_lists_may_be_missing():
    pandas, wv = pytest.importorskip("pandas"), random_vectors(3)
    exclude = pandas.Series({"k0": ["k1", "unknown"], "k2": "k0"}).reindex(wv.index_to_key)
    assert np.sort(wv.neighbours(exclude=exclude)[0]).tolist() == [[-1, 2], [0, 2], [-1, 1]]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame_is_not_taken_for_its_column_numbers(library):
    wv = random_vectors(20)
    frame = pytest.importorskip(library).DataFrame(wv.vectors[:2])
    for query in wv.neighbours, wv.most_similar_batch, wv.most_similar:
        with pytest.raises(TypeError, match="to_numpy"):
            query(frame)


@pytest.mark.parametrize("library", ["pandas.Series", "polars.Series", "pyarrow.array"])
def test_columns_hold_keys_to_set_and_vectors_to_query(library):
    module, name = library.split(".")
    column, wv = getattr(pytest.importorskip(module), name), random_vectors(20)
    vectors = -wv.vectors[:2]
    wv[column(["k5", "new"])] = vectors
    assert wv.neighbours(column(vectors.tolist()), 1)[0].tolist() == [[5], [20]]


def test_a_reserved_row_is_not_searched_even_by_its_number():
    wv = KeyedVectors(2, count=5)
    wv.add_vectors(["a", "b"], np.eye(2))
    assert wv.neighbours("a", among=[1, 4])[0].tolist() == [[1]]


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"keys": ["nowhere"]}, KeyError, "nowhere"),
        ({"among": ["nowhere"]}, KeyError, "nowhere"),
        ({"keys": np.ones((2, 3))}, ValueError, "9 floats"),
        ({"keys": np.full(9, np.nan)}, ValueError, "NaN"),
        ({"topn": -1}, ValueError, "topn"),
        ({"exclude": [["0"]]}, ValueError, "each of 2 queries"),
        ({"exclude": {"0": [], "1": []}}, TypeError, "in their order"),
        ({"exclude": [[1], []]}, KeyError, "spelled so"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, error, cause):
    with pytest.raises(error, match=cause):
        KeyedVectors.from_arrays(["0", "1"], np.ones((2, 9))).neighbours(**arguments)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_searches_without_its_parents_helpers(python):
    code = """
        import os, numpy as np, fastvec
        wv = fastvec.KeyedVectors.from_arrays(range(30_000), np.float32(np.random.rand(30_000, 99)))
        expected = wv.most_similar(0)
        if not os.fork():
            os._exit(wv.most_similar(0) != expected)
        print(os.wait()[1])
    """
    assert python(code) == "0"
