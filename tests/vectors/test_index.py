import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import Index, KeyedVectors
from fastvec.storage.container import load_container, save_container
from fastvec.vectors.index import _LINKS

pytest.importorskip("faiss")


@pytest.fixture(scope="module")
def wv():
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 12)) * random.uniform(0.1, 9, (2000, 1))
    return KeyedVectors.from_arrays([f"k{row}" for row in range(2000)], np.float32(rows))


@pytest.fixture(scope="module")
def index(wv):
    return Index(wv)


def saved(index):
    index.save(stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


def assert_nearly_exact(found, exact):
    same = found[0] == exact[0]
    assert same.mean() > 0.98
    assert_allclose(found[1][same], exact[1][same], atol=1e-6)


def test_it_finds_nearly_all_true_neighbours(wv, index):
    assert_nearly_exact(index.neighbours(), wv.neighbours())
    assert_nearly_exact(index.neighbours(wv.vectors[:50], 3), wv.neighbours(wv.vectors[:50], 3))


def test_among_and_exclude(wv):
    among, keys = wv.index_to_key[::3], wv.index_to_key[:200]
    nearest = wv.neighbours(keys, 199, among)[0]
    exclude = [[wv.index_to_key[row] for row in rows[:n]] for n, rows in enumerate(nearest)]
    index = Index(wv, among)
    assert_nearly_exact(
        index.neighbours(keys, exclude=exclude), wv.neighbours(keys, 10, among, exclude)
    )
    assert sorted(index.neighbours("k0", among=["k1", "k3", "k6"])[0][0]) == [3, 6]


@pytest.mark.parametrize("count", [0, 1, 3])
def test_fewer_keys_than_asked_for(wv, count):
    few = wv.vectors_for_all(wv.index_to_key[:count])
    assert_array_equal(Index.load(saved(Index(few))).neighbours()[0], few.neighbours()[0])


def test_it_is_a_snapshot(wv):
    few = wv.vectors_for_all(wv.index_to_key[:50])
    index, before = Index(few), few.neighbours()[0]
    few.vectors[:] = 1
    few.add_vector("new", np.ones(12))
    assert_array_equal(index.neighbours()[0], before)


def test_it_serves_as_an_indexer(wv, index):
    expected = ["k7", *(key for key, _ in wv.most_similar("k7", topn=4))]
    assert [key for key, _ in wv.most_similar("k7", topn=5, indexer=index)] == expected
    pytest.importorskip("gensim")
    assert [key for key, _ in wv.to_gensim().most_similar("k7", topn=5, indexer=index)] == expected


def test_it_saves_loads_and_pickles(wv, index):
    for copy in Index.load(saved(index)), pickle.loads(pickle.dumps(index)):
        assert_array_equal(copy.neighbours(), index.neighbours())
    assert_array_equal(KeyedVectors.load(saved(index)).vectors, wv.vectors)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("links", 2000),
        ("links", -2),
        ("levels", 0),
        ("levels", 99),
        ("rows", 2000),
        ("upper", 0),
        ("entry", 2000),
    ],
)
def test_a_graph_that_would_lead_faiss_astray_is_refused(index, name, value):
    file = load_container(saved(index), ("index",))
    levels, links = file.arrays["graph.levels"], file.arrays["graph.links"]
    if name == "entry":
        file.metadata["entry"] = value
    elif name == "upper":  # The first link of the second level goes to a node that has only one.
        links[2 * _LINKS * (levels.tolist().index(2) + 1)] = levels.tolist().index(1)
    else:
        file.arrays[f"graph.{name}"][0] = value
    save_container(stream := io.BytesIO(), "index", file.arrays, file.metadata)
    with pytest.raises(ValueError, match="damaged"):
        Index.load(io.BytesIO(stream.getvalue()))


def test_groups_of_identical_vectors_do_not_trap_the_search():
    random = np.random.default_rng(0)
    rows = random.permutation(np.repeat(np.float32(random.normal(size=(20, 50))), 300, axis=0))
    wv = KeyedVectors.from_arrays(list(range(len(rows))), rows)
    for index in (built := Index(wv)), Index.load(saved(built)):
        assert_allclose(index.neighbours()[1], 1, atol=1e-6)
        for topn in 1, 450, len(rows):
            found, exact = (each.neighbours([0, 7], topn) for each in (index, wv))
            assert_array_equal(found[0], exact[0])
            assert_allclose(found[1], exact[1], atol=1e-6)


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_mask_is_not_taken_for_rows_0_and_1(wv, kind):
    mask = kind(np.arange(len(wv)) > 5)
    for call in (
        lambda: wv[mask],
        lambda: wv.neighbours(mask),
        lambda: wv.neighbours(["k1"], among=mask),
        lambda: wv.neighbours(["k1"], exclude=[mask]),
        lambda: wv.most_similar("k1", among=mask),
        lambda: Index(wv, among=mask),
    ):
        with pytest.raises(TypeError, match="a mask of True and False"):
            call()
    flags = KeyedVectors.from_arrays([True, False], np.eye(2, dtype=np.float32))
    assert flags.neighbours([False, True])[0].tolist() == [[0], [1]]
