"""What gensim saved, against what gensim gave for it. tests/data/gensim/make.py made both."""

import io
import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastvec import KeyedVectors
from fastvec.gensim_compat.saved_files import read_saved
from fastvec.storage.bounded import open_file
from fastvec.subwords.ngrams import ft_ngram_hashes

DATA = Path(__file__).parents[1] / "data" / "gensim"
VERSIONS = ["3.8.3", "4.4.0"]
EXPECTED = {
    f"{version}/{name}": facts
    for version in VERSIONS
    for name, facts in json.loads((DATA / version / "expected.json").read_text()).items()
}
SHARED = {"vector_size": 4, "window": 2, "min_count": 2, "seed": 7, "epochs": 3, "negative": 5}
SHARED |= {"sample": 0.01, "ns_exponent": 0.5, "alpha": 0.05}


def read_gensim(path):
    with open_file(path) as file:
        return read_saved(file)


def having(fact):
    return [name for name, facts in EXPECTED.items() if fact in facts]


@pytest.mark.parametrize("name", having("keys"))
def test_vectors(name, tmp_path):
    facts, wv = EXPECTED[name], KeyedVectors.load(DATA / name)
    wv.save(tmp_path / "v")
    for each in wv, KeyedVectors.load(tmp_path / "v"):
        assert each.index_to_key == facts["keys"]
        assert_allclose(each.vectors, facts["vectors"], atol=1e-7)
        for word, vector in facts.get("unseen", {}).items():
            assert_allclose(each[word], vector, atol=1e-7)
    assert wv.vectors.flags.writeable
    first = KeyedVectors.load(DATA / name, limit=2)
    assert_allclose(first[first.index_to_key], facts["vectors"][:2], atol=1e-7)


@pytest.mark.parametrize("name", having("count"))
def test_all_that_training_needs(name):
    facts, file = EXPECTED[name], read_gensim(DATA / name)
    assert file.settings.items() >= SHARED.items()
    assert (file.counters["corpus_count"], file.counters["train_count"]) == (60, 1)
    assert {name: column.tolist() for name, column in file.wv.attributes.items()} == {
        "count": facts["count"]
    }
    outputs = {name: facts[name] for name in ("syn1", "syn1neg") if name in facts}
    assert {name: array.tolist() for name, array in file.arrays.items()} == outputs
    assert [code.tolist() for code in file.codes or ()] == facts.get("code", [])
    assert [point.tolist() for point in file.points or ()] == facts.get("point", [])
    if "tags" in facts:
        dv = KeyedVectors.from_contents(file.dv)
        assert dv.index_to_key == facts["tags"]
        assert dv[facts["tags"]].tolist() == facts["documents"]
        assert dv.get_vecattr("юг", "doc_count") == 30


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("word2vec.model", "Word2Vec", {"sg": 1, "hs": 1}),
        ("fasttext.model", "FastText", {"sg": 0, "min_n": 2, "max_n": 4, "bucket": 40}),
        ("concat.model.gz", "Doc2Vec", {"dm": 1, "dm_concat": 1, "dm_tag_count": 2}),
        ("phrases.model", "Phrases", {"scoring": "npmi", "connector_words": {"of"}}),
    ],
)
def test_settings_are_gensim_4s_arguments_for_each_version(name, kind, settings):
    old, new = (read_gensim(DATA / version / name) for version in VERSIONS)
    assert old.kind == new.kind == kind.lower()
    assert new.settings.items() >= settings.items()
    assert old.settings.items() <= new.settings.items()
    assert new.settings.keys() - old.settings.keys() <= {"shrink_windows"}
    getattr(pytest.importorskip("gensim.models"), kind)(**new.settings)


@pytest.mark.parametrize("name", having("phrased"))
def test_phrases(name):
    facts, file = EXPECTED[name], read_gensim(DATA / name)
    assert (file.counts, file.phrasegrams) == (facts.get("counts"), facts.get("phrasegrams"))
    assert file.settings["delimiter"] == "_"
    assert file.settings["scoring"] == (None if "scorer" in name else "npmi")
    with pytest.raises(ValueError, match="holds phrases"):
        KeyedVectors.load(DATA / name)


@pytest.mark.parametrize("version", VERSIONS)
def test_side_files(version, tmp_path):
    mapped = KeyedVectors.load(DATA / version / "vectors.kv", mmap="r")
    assert isinstance(mapped.vectors, np.memmap) and not mapped.vectors.flags.writeable
    assert mapped.vectors.tolist() == EXPECTED[f"{version}/vectors.kv"]["vectors"]
    path = Path(shutil.copy(DATA / version / "vectors.kv", tmp_path / "moved"))
    with pytest.raises(ValueError, match=r"moved needs moved\.vectors\.npy beside it"):
        KeyedVectors.load(path)
    with pytest.raises(ValueError, match="by its path"):
        KeyedVectors.load(io.BytesIO(path.read_bytes()))
    for wrong, message in [(np.ones((2, 4)), "only 2 vectors"), (np.array([{}]), "plain numbers")]:
        np.save(tmp_path / "moved.vectors.npy", wrong)
        with pytest.raises(ValueError, match=f"moved.*{message}"):
            KeyedVectors.load(path)


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


class Vectors:
    def __init__(self, **attributes):
        vars(self).update(index_to_key=["a"], key_to_index={"a": 0}, vectors=np.ones((1, 2)))
        vars(self).update(attributes)


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_that_would_create_a_file_creates_none(tmp_path, protocol):
    made = str(tmp_path / "made")
    for call in Call(open, made, "w"), Call(os.mkdir, made), Call(exec, f"open({made!r}, 'w')"):
        with pytest.raises(ValueError, match="the stream"):
            KeyedVectors.load(io.BytesIO(pickle.dumps(call, protocol)))
        wv = KeyedVectors.load(io.BytesIO(pickle.dumps(Vectors(hook=call), protocol)))
        assert wv["a"].tolist() == [1, 1] and not hasattr(wv, "hook")
    assert not list(tmp_path.iterdir())


def test_a_file_cannot_name_its_side_files(tmp_path):
    np.save(tmp_path / "secret.npy", np.zeros((1, 2)))
    if sys.platform != "win32":  # There `m.` is `m`, and `..` undoes a folder that is missing.
        (tmp_path / "m.").mkdir()
    saved = Vectors(__numpys=["/../secret"], vectors=None)
    (tmp_path / "m").write_bytes(pickle.dumps(saved))
    with pytest.raises(ValueError, match="vectors is missing"):
        KeyedVectors.load(tmp_path / "m")


def test_what_programs_do_to_gensims_vectors(tmp_path):
    gensim = pytest.importorskip("gensim.models")
    theirs = gensim.KeyedVectors(2, dtype=np.float16)
    theirs.add_vectors(["a", "b"], np.eye(2))
    theirs.set_vecattr("b", "part", "noun")
    theirs.key_to_index["alias"], theirs.vectors_lockf = 1, np.float32([0, 1])
    theirs.save(path := str(tmp_path / "v"))
    wv = KeyedVectors.load(path, mmap="r")
    assert wv["alias"].tolist() == [0, 1] and wv.vectors.dtype == np.float16
    assert (wv.get_vecattr("b", "part"), wv.vectors_lockf.tolist()) == ("noun", [0, 1])

    for kind in gensim.Word2Vec, gensim.FastText, gensim.Doc2Vec:
        kind(hs=1).save(path)
        assert read_gensim(path).wv.keys == []
    model = gensim.FastText(
        [["</s>", "a"]], vector_size=2, min_count=1, min_n=1, bucket=9, workers=1
    )
    model.save(path)
    assert_allclose(KeyedVectors.load(path).vectors, model.wv.vectors, atol=1e-7)
    gensim.Doc2Vec(dm=0).save(path)
    with pytest.warns(match="never trained its word vectors"):
        KeyedVectors.load(path)


def test_a_model_that_keeps_only_the_buckets_in_use():
    saved = Vectors(min_n=3, max_n=3, bucket=2, vector_size=2, compatible_hash=True, vectors=None)
    saved.vectors_vocab, saved.vectors_ngrams = np.zeros((1, 2)), np.array([[1.0, 1], [2, 2]])
    saved.hash2index = {0: 1, 1: 0}
    wv = KeyedVectors.load(io.BytesIO(pickle.dumps(saved)))
    assert wv["b"].tolist() == [2 - ft_ngram_hashes("b", 3, 3, 2)[0]] * 2
    saved.compatible_hash = False
    with pytest.raises(ValueError, match=r"before 3\.7"):
        KeyedVectors.load(io.BytesIO(pickle.dumps(saved)))
