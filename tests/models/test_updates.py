"""Edits and vocabulary updates between runs, and queries that come meanwhile."""

import copy
import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastvec import Doc2Vec, FastText, TaggedDocument, Word2Vec

TEXT = [[f"w{(n * k) % 50}" for k in range(1, 9)] for n in range(200)]
SETTINGS = {"vector_size": 12, "min_count": 1, "epochs": 1, "workers": 1}
QUERIES = {
    "predict": (Word2Vec, {}, lambda model: model.predict_output_word(["w1"])),
    "score": (Word2Vec, {"hs": 1}, lambda model: model.score([["w1", "new3_0", "new40_1"]])),
    "outputs": (Word2Vec, {}, lambda model: model.word_vectors("sum")),
    "save": (Word2Vec, {}, lambda model: model.save(io.BytesIO())),
    "infer": (Doc2Vec, {}, lambda model: model.infer_vector(["w1", "new3_0", "new40_1"])),
}


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize("name", QUERIES)
def test_queries_from_another_thread_change_nothing_in_online_training(name):
    kind, settings, query = QUERIES[name]

    def items(sentences):
        return [TaggedDocument(each, [0]) for each in sentences] if kind is Doc2Vec else sentences

    def grow(model):
        for n in range(60):
            batch = items([["w1", *(f"new{n}_{k}" for k in range(20))]])
            model.build_vocab(batch, update=True)
            model.train(batch, epochs=1)

    alone, asked = (kind(items(TEXT), **SETTINGS, **settings) for _ in range(2))
    grow(alone)
    query(asked)
    with ThreadPoolExecutor(1) as pool:
        growing = pool.submit(grow, asked)
        while not growing.done():
            query(asked)
    growing.result()
    np.testing.assert_array_equal(asked.wv.vectors, alone.wv.vectors)
    np.testing.assert_array_equal(asked.syn1neg, alone.syn1neg)


def test_a_word_that_is_added_while_sentences_are_scored_is_unknown_to_them():
    model = Word2Vec(TEXT, hs=1, **SETTINGS)
    expected = model.score([["w1", "w2"]])

    def sentences():
        model.build_vocab([["late"]], update=True)
        yield ["w1", "late", "w2"]

    assert model.score(sentences()) == expected


def test_a_short_run_heeds_an_edited_count():
    model, batch = Word2Vec(TEXT, **SETTINGS), [["w1", "w2"] * 10]
    assert model.train(batch, epochs=5)[0] < 100
    for word in "w1", "w2":
        model.wv.set_vecattr(word, "count", 1)
    assert copy.deepcopy(model).train(batch, epochs=5) == model.train(batch, epochs=5) == (100, 100)


def test_an_update_leaves_a_subword_vector_that_was_added_by_hand():
    model = FastText(TEXT, **SETTINGS)
    model.wv["zqxj"] = vector = np.full(12, 0.01, np.float32)
    model.build_vocab([["zqxjk", "other"]], update=True)
    np.testing.assert_allclose(model.wv["zqxj"], vector, atol=1e-7)
    assert model.wv["othe"].any()


def test_a_renamed_word_trains_its_new_ngrams():
    model = FastText(TEXT, **SETTINGS)
    wv, row = model.wv, model.wv.key_to_index.pop("w1")
    wv.index_to_key[row], wv.key_to_index["renamed"] = "renamed", row
    model.train([["renamed", "w2", "w3"]] * 50, epochs=1)
    trained = wv["renamed"].copy()
    wv.adjust_vectors()
    np.testing.assert_allclose(wv["renamed"], trained, atol=1e-6)
