"""Models that a program has edited before gensim saved them, and files of other kinds."""

import pickle

import joblib
import numpy as np
import pytest

from fastvec import Doc2Vec, FastText, KeyedVectors, TaggedDocument, Word2Vec

models = pytest.importorskip("gensim.models")

TEXT = [[f"w{n}" for n in row] for row in np.random.default_rng(0).integers(20, size=(50, 9))]
DOCUMENTS = [TaggedDocument(words, [number]) for number, words in enumerate(TEXT)]
SMALL = {"vector_size": 12, "min_count": 1, "workers": 1, "epochs": 1}


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "model")


@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}])
@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_an_added_key_opens_and_trains(path, kind, loss):
    more = {"bucket": 50} if kind is FastText else {}
    theirs = getattr(models, kind.__name__)(TEXT, **SMALL, **loss, **more)
    theirs.wv.add_vectors(["<unk>"], np.ones((1, 12), np.float32))
    theirs.wv.set_vecattr("<unk>", "count", 1)
    theirs.save(path, ignore=[])
    ours = Word2Vec.load(path)
    assert type(ours) is kind and ours.wv.index_to_key == theirs.wv.index_to_key
    np.testing.assert_allclose(ours.wv.vectors[:-1], theirs.wv.vectors[:-1], atol=1e-6)
    assert kind is FastText or (ours.wv["<unk>"] == 1).all()
    assert ours.train([["<unk>", "w1"]] * 99)[0] > 0


@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}])
def test_none_as_a_word_keeps_its_row(path, loss):
    theirs = models.Word2Vec([[*words, None] for words in TEXT], **SMALL, **loss)
    theirs.save(path)
    ours = Word2Vec.load(path)
    assert ours.wv.index_to_key == theirs.wv.index_to_key
    np.testing.assert_array_equal(ours.wv["w3"], theirs.wv["w3"])
    assert ours.train(TEXT)[0] > 0


def test_settings_that_gensim_lets_pass(path):
    theirs = models.Doc2Vec(DOCUMENTS, dm=0, window=0, **SMALL)
    theirs.min_alpha, theirs.sample = -0.001, None
    theirs.save(path)
    ours = Doc2Vec.load(path)
    assert (ours.sample, ours.min_alpha, ours.window) == (0, 0, 0)
    theirs.alpha = -0.001
    theirs.save(path)
    with pytest.warns(UserWarning, match="alpha is negative"):
        assert Doc2Vec.load(path).infer_vector(TEXT[0]).any()


def test_a_stale_list_of_side_files_is_passed_over(path):
    wv = models.Word2Vec(TEXT, **SMALL).wv
    setattr(wv, "__numpys", ["vectors", "syn0", "gone"])
    with open(path, "wb") as file:
        pickle.dump(wv, file)
    np.testing.assert_array_equal(KeyedVectors.load(path).vectors, wv.vectors)


@pytest.mark.parametrize("compress", [0, 3])
def test_joblibs_file_is_named(path, compress):
    joblib.dump(models.Word2Vec(TEXT, **SMALL), path, compress)
    for load in Word2Vec.load, KeyedVectors.load:
        with pytest.raises(ValueError, match=r"joblib\.load") as caught:
            load(path)
        assert "damaged" not in str(caught.value)


def test_a_model_from_before_gensim_1_is_named_and_gives_its_vectors(path):
    old, vocab = object.__new__(models.Word2Vec), models.keyedvectors.CompatVocab
    vars(old).update(alpha=0.025, index2word=["a"], syn0=np.ones((1, 2), np.float32))
    old.vocab = {"a": vocab(index=0, count=3)}
    with open(path, "wb") as file:
        pickle.dump(old, file)
    assert KeyedVectors.load(path)["a"].tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"before gensim 1\.0"):
        Word2Vec.load(path)


def test_a_doc2vec_of_gensim_3_without_its_documents_infers(path):
    theirs = models.Doc2Vec(DOCUMENTS, **SMALL)
    theirs.save(path)
    expected = Doc2Vec.load(path).infer_vector(TEXT[0])
    theirs.dv.__dict__ = {"offset2doctag": [], "doctags": {}, "max_rawint": 49, "vector_size": 12}
    with open(path, "wb") as file:
        pickle.dump(theirs, file)
    np.testing.assert_array_equal(Doc2Vec.load(path).infer_vector(TEXT[0]), expected)
