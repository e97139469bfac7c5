"""The core: how keys are read, and how a model stays in step with its vectors."""

import copy
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors
from fastvec.formats import native
from fastvec.storage.container import Container


def with_keys(keys):
    vectors = np.random.default_rng(0).standard_normal((len(keys), 3), np.float32)
    return KeyedVectors.from_arrays(keys, vectors, range(len(keys)))


@pytest.fixture
def wv():
    return with_keys(["war", "w", "a", "r", "peace"])


class Outputs:
    def __init__(self, wv):
        self.rows = np.array(wv.index_to_key)
        wv.add_follower(self)
        wv.add_follower(self)

    def reorder_rows(self, order):
        self.rows = self.rows[order]


def test_a_follower_is_sorted_once_with_its_own_keys_and_is_held_weakly(wv):
    follower = Outputs(wv)
    for other in copy.copy(wv), copy.deepcopy(wv), pickle.loads(pickle.dumps(wv)):
        other.sort_by_descending_frequency()
        assert follower.rows.tolist() == wv.index_to_key != other.index_to_key
    wv.sort_by_descending_frequency()
    assert follower.rows.tolist() == wv.index_to_key == other.index_to_key
    gone = weakref.ref(follower)
    del follower
    wv.sort_by_descending_frequency()
    assert gone() is None


def test_derived_vectors_are_fresh_everywhere_and_stay_after_an_error(wv, tmp_path):
    weights = np.zeros((5, 3), np.float32)
    with pytest.raises(KeyboardInterrupt), wv.derived_from(lambda: 2 * weights):
        weights += 1
        with ThreadPoolExecutor(1) as pool:
            pool.submit(wv.save, tmp_path / "v").result()
        others = KeyedVectors.load(tmp_path / "v"), copy.copy(wv), pickle.loads(pickle.dumps(wv))
        weights += 1
        assert wv["war"].tolist() == wv[["war"]][0].tolist() == [4, 4, 4]
        assert all((other.vectors == 2).all() for other in others)
        raise KeyboardInterrupt
    weights += 1
    assert wv.vectors is vars(wv)["vectors"] and (wv.vectors == 4).all()


def test_one_file_holds_two_sets_of_vectors(wv):
    dv = with_keys([0, 1, "tag"])
    dv.tokenizer = "words"
    container = Container("doc2vec", wv.to_arrays() | dv.to_arrays("dv."), {})
    for prefix, saved in ("", wv), ("dv.", dv):
        loaded = KeyedVectors.from_container(container, prefix)
        assert (loaded.index_to_key, loaded.tokenizer) == (saved.index_to_key, saved.tokenizer)
        assert_array_equal(loaded.vectors, saved.vectors)
        assert_array_equal(loaded.expandos["count"], saved.expandos["count"])
    first = KeyedVectors.from_contents(native.from_container(container, limit=2))
    assert first.index_to_key == ["war", "w"] and len(first.expandos["count"]) == 2
    assert_array_equal(first.vectors, wv.vectors[:2])


@pytest.mark.parametrize(
    "query",
    [
        lambda wv: wv[1],
        lambda wv: wv[np.array([1])],
        lambda wv: wv.most_similar(1),
        lambda wv: wv.get_mean_vector([1]),
        lambda wv: wv.doesnt_match(["2", "0", 1]),
        lambda wv: wv.matrix_for([1]),
        lambda wv: wv.most_similar("2", among=["0", 1]),
    ],
)
def test_an_integer_is_no_row_where_most_keys_spell_integers(query):
    wv = with_keys(["</s>", "2", "0", "1"])
    assert 1 not in wv
    with pytest.raises(KeyError, match=r'wv\["1"\].*wv.vectors\[1\]'):
        query(wv)


def test_a_few_numbers_among_words_leave_integers_as_rows():
    wv = with_keys(["the", "of", "1"])
    assert_array_equal(wv[1], wv["of"])


def test_an_array_of_integers_is_a_list_of_keys():
    wv, ids = with_keys([5, 4, 3, 2, 1]), np.array([1, 2, 3])
    for query in wv.most_similar, wv.most_similar_cosmul, wv.most_similar_batch:
        assert query(ids) == query([1, 2, 3])
    assert wv.most_similar_batch(ids[None]) == wv.most_similar_batch([[1, 2, 3]])
    assert wv.similar_by_vector(ids) == wv.most_similar(ids.astype(float))
    for query in wv.distances, lambda ids: wv.most_similar([ids, 4]):
        with pytest.raises(ValueError, match="floats"):
            query(ids)


def test_padding_is_no_key():
    wv = with_keys([5, 4, 3, 2, 1, -1])
    masked = np.ma.masked_equal([1, 2, -1], -1)
    assert wv.most_similar(masked) == wv.most_similar([1, 2])
    for padded in masked, np.array([1, 2, np.nan]):
        assert_array_equal(wv.get_mean_vector(padded), wv.get_mean_vector([1, 2]))


@pytest.mark.parametrize(
    "query",
    [
        lambda wv, word: wv.get_mean_vector(word),
        lambda wv, word: wv.n_similarity(word, ["peace"]),
        lambda wv, word: wv.distances("peace", word),
        lambda wv, word: wv.most_similar_to_given("w", word),
        lambda wv, word: wv.most_similar("peace", among=word),
        lambda wv, word: wv.most_similar_batch(word),
        lambda wv, word: wv.rank_by_centrality(word),
        lambda wv, word: wv.vectors_for_all(word).index_to_key,
        lambda wv, word: wv.matrix_for(word)[0],
        lambda wv, word: KeyedVectors.from_arrays(word, np.ones((1, 3))).index_to_key,
    ],
)
def test_a_string_is_one_word(wv, query):
    assert_array_equal(query(wv, "war"), query(wv, ["war"]))


def test_arrow_scalars_are_plain_keys(wv):
    column = pytest.importorskip("pyarrow").array(["war", "peace"])
    assert column[0] in wv and wv.most_similar(column[0]) == wv.most_similar("war")
    assert wv.most_similar(column) == wv.most_similar(["war", "peace"])
    assert_array_equal(wv[list(column)], wv[["war", "peace"]])
    built = with_keys(column[:1])
    built.add_vector(column[1], np.ones(3))
    assert built.index_to_key == ["war", "peace"]


@pytest.mark.parametrize("name", ["most_similar", "most_similar_cosmul", "similar_by_key"])
def test_among_restricts_a_search(wv, name):
    search, among = getattr(wv, name), ["peace", "war", "gnu", "a", "peace"]
    expected = [pair for pair in search("war") if pair[0] in among]
    for found in search("war", among=iter(among)), search("war", among=set(among)):
        assert [key for key, _ in found] == [key for key, _ in expected]
        assert dict(found) == pytest.approx(dict(expected), abs=1e-6)
    assert [key for key, _ in search("war", among=among, restrict_vocab=3)] == ["a"]
    everything = search("war", topn=None)
    assert_allclose(search("war", topn=None, among=["r", "w"]), everything[[3, 1]], atol=1e-6)
    assert search("war", among=[]) == []
    with pytest.raises(KeyError, match="gnu"):
        search("war", among=["gnu"])


def test_among_restricts_a_batch(wv):
    found = wv.most_similar_batch(["war", "a"], among=["a", "r"])
    assert [sorted(dict(each)) for each in found] == [["a", "r"], ["r"]]
    assert wv.most_similar_batch(["war"], among=[]) == [[]]


def test_matrix_for_gives_zeros_and_names_the_missing_rows(wv):
    for words in ["<pad>", "peace", "gnu", "war"], {"war": 3, "peace": 1, "gnu": 2}:
        matrix, missing = wv.matrix_for(words)
        assert missing.tolist() == [True, False, True, False] and not matrix[missing].any()
        assert_array_equal(matrix[~missing], wv[["peace", "war"]])
    with pytest.raises(ValueError, match="row of its own"):
        wv.matrix_for({"war": 3, "peace": 3})


def test_counts_have_64_bits_where_the_default_integer_has_32(monkeypatch):
    def narrow(values, dtype=None):
        array = np.array(values, dtype)
        return array.astype(np.int32) if array.dtype == np.int64 and dtype is None else array

    wv = KeyedVectors(2)
    monkeypatch.setattr(np, "asarray", narrow)
    wv.add_vectors(["a"], np.ones((1, 2)), {"count": [1]})
    wv.set_vecattr("a", "count", 2**40)
    assert wv.get_vecattr("a", "count") == 2**40
