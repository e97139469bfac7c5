"""Pickles name modules and attributes, so the release's must open whatever has moved since."""

import gzip
import pickle
from pathlib import Path

import pytest

PICKLE = Path(__file__).parent / "data" / "version-2" / "objects.pickle.gz"


@pytest.fixture
def released():
    return pickle.loads(gzip.decompress(PICKLE.read_bytes()))


@pytest.mark.parametrize("name", ["word2vec", "fasttext", "doc2vec", "glove", "ppmi_svd"])
def test_a_model_keeps_its_vectors_and_trains_on(released, name):
    text, objects, expected = released
    model = objects[name]
    assert model.wv.vectors[0].tolist() == expected[name]
    if name != "ppmi_svd":
        model.sample = 0
        corpora = {"doc2vec": objects["tagged"], "word2vec": objects["corpus"]}
        model.train(corpora.get(name, text), epochs=1)
        assert model.wv.vectors[0].tolist() != expected[name]


def test_phrases_corpora_and_readers_keep_their_content(released):
    text, objects, expected = released
    for name in "phrases", "frozen", "npmi":
        assert objects[name][text[1]] == expected[name] != text[1]
    for name in "corpus", "phrased":
        assert [list(sentence) for sentence in objects[name]] == expected[name]
    assert objects["word2vec"].wv.tokenize(" ".join(text[1])) == expected["phrases"]
    assert objects["patched_reader"].max_sentence_length == 10_000
