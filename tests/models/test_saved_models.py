"""Models that each release and gensim saved, against what those gave. See tests/data/make.py."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastvec
from fastvec import Doc2Vec, FastText, GloVe, Word2Vec
from fastvec.models.doc2vec import TaggedDocument
from fastvec.storage.container import load_container, save_container

DATA = Path(__file__).parents[1] / "data"
CLASSES = {kind.KIND: kind for kind in (Word2Vec, FastText, Doc2Vec, GloVe)}
CLASSES |= {"callback": Word2Vec, "concat": Doc2Vec}


def expected(pattern):
    return {
        f"{file.parent.relative_to(DATA).as_posix()}/{name}": facts
        for file in sorted(DATA.glob(f"{pattern}/expected.json"))
        for name, facts in json.loads(file.read_text()).items()
    }


OURS = expected("version-*")
GENSIMS = {name: facts for name, facts in expected("gensim/*").items() if "count" in facts}


def load(name, **options):
    if name.endswith(".pickle"):
        pytest.importorskip("numpy._core", reason="NumPy 1.26.0 opens no pickle of NumPy 2's")
        return pickle.loads((DATA / name).read_bytes())
    return CLASSES[Path(name).name.split(".")[0]].load(DATA / name, **options)


@pytest.mark.parametrize("name", OURS)
def test_each_versions_models_open_whole_resume_and_train(name, tmp_path):
    facts, text = OURS[name], json.loads((DATA / name).with_name("text.json").read_text())
    first = load(name)
    first.save(tmp_path / "again")
    for model in first, type(first).load(tmp_path / "again"):
        assert (model.wv.index_to_key, model.window) == (facts["keys"], 2)
        assert model.settings.workers == 1
        assert_allclose(model.wv.vectors.sum(axis=1), facts["sums"], atol=1e-6)
        if "scores" in facts:
            assert_allclose(model.score(text[:5]), facts["scores"], rtol=1e-5)
        if "unseen" in facts:
            assert_allclose(model.wv["é99"], facts["unseen"], atol=1e-6)
        corpus = text
        if "documents" in facts:
            assert_allclose(model.dv.vectors.sum(axis=1), facts["documents"], atol=1e-6)
            corpus = list(map(TaggedDocument, text, facts["tags"]))
        with pytest.raises(ValueError, match="not the data"):
            model.resume(corpus[1:])
        model.resume(corpus)
        assert model.epochs_trained == 2 and not model.is_unfinished
        model.train(corpus)
        assert (model.wv.vectors.sum(axis=1) != facts["sums"]).all()


@pytest.mark.parametrize(
    ("kind", "setting", "default"),
    [("word2vec", "window", 5), ("fasttext", "alpha", 0.025), ("glove", "window", 10)],
)
def test_a_setting_that_a_file_lacks_takes_its_default(kind, setting, default, tmp_path):
    file = load_container(DATA / f"version-2/{kind}.fastvec", (kind,))
    del file.metadata["settings"][setting], file.metadata["counters"]["losses"]
    save_container(tmp_path / "m", kind, file.arrays, file.metadata)
    model = CLASSES[kind].load(tmp_path / "m")
    assert (getattr(model, setting), model.losses, model.min_count) == (default, [], 2)


@pytest.mark.parametrize("name", ["tree.leaves", "tree.nodes"])
@pytest.mark.parametrize("link", [-2, 0, 10**6])
def test_a_tree_that_is_none_is_refused(name, link, tmp_path):
    file = load_container(DATA / "version-2/word2vec.fastvec", ("word2vec",))
    file.arrays[name][-2:] = link
    save_container(tmp_path / "m", "word2vec", file.arrays, file.metadata)
    with pytest.raises(ValueError, match=r"m is .*damaged.*tree"):
        Word2Vec.load(tmp_path / "m")


def gensims_text(facts):
    words = [key for key in facts["keys"] if key != "\0"]
    text = [words[n:] + words[:n] for n in range(len(words))] * 3
    if "tags" not in facts:
        return text
    return [TaggedDocument(each, [n % 3, ["north", "юг"][n % 2]]) for n, each in enumerate(text)]


@pytest.mark.parametrize("name", GENSIMS)
def test_gensims_models_give_its_vectors_and_train_on(name, tmp_path):
    facts, first = GENSIMS[name], load(name)
    first.save(tmp_path / "ours")
    models = first, type(first).load(tmp_path / "ours")
    for model in models:
        assert (model.window, model.epochs, model.alpha, model.corpus_count) == (2, 3, 0.05, 60)
        assert_allclose(model.wv[facts["keys"]], facts["vectors"], atol=1e-7)
        assert_allclose(model.syn1neg, facts["syn1neg"], atol=1e-7)
        for word, vector in facts.get("unseen", {}).items():
            assert_allclose(model.wv[word], vector, atol=1e-7)
        if "tags" in facts:
            assert_allclose(model.dv[facts["tags"]], facts["documents"], atol=1e-7)
        model.sample, text = 0, gensims_text(facts)
        model.train(text)
        assert (model.wv[facts["keys"]] != np.float32(facts["vectors"])).any(axis=1).all()
        if "tags" in facts:
            assert (model.dv[facts["tags"]] != np.float32(facts["documents"])).any(axis=1).all()
        model.build_vocab(text, update=True)
    assert_array_equal(models[0].wv.vectors, models[1].wv.vectors)


@pytest.mark.parametrize("name", [name for name in GENSIMS if "code" in GENSIMS[name]])
def test_gensims_tree_gives_its_probabilities(name):
    facts, model = GENSIMS[name], load(name)
    keys, vectors, nodes = facts["keys"], np.array(facts["vectors"]), np.array(facts["syn1"])

    def log_chance(word, context):
        signs = 2.0 * np.array(facts["code"][word]) - 1
        return -np.logaddexp(0, nodes[facts["point"][word]] @ vectors[context] * signs).sum()

    pairs = [(a, b) for a in range(len(keys)) for b in range(a)]
    scores = [log_chance(a, b) + log_chance(b, a) for a, b in pairs]
    assert_allclose(model.score([[keys[a], keys[b]] for a, b in pairs]), scores, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("gensim/4.4.0/vectors.kv", "vectors"),
        ("gensim/3.8.3/doc2vec.model", "doc2vec"),
        ("gensim/4.4.0/phrases.model", "phrases"),
        ("version-2/fasttext.fastvec", "fasttext"),
    ],
)
def test_another_kind_of_file_is_named(name, kind):
    is_model = kind in ("doc2vec", "fasttext")
    with pytest.raises(ValueError, match=f"{Path(name).name} is .*{kind} file"):
        (fastvec.GloVe if is_model else Word2Vec).load(DATA / name)
    assert not is_model or kind == Word2Vec.load(DATA / name).KIND
