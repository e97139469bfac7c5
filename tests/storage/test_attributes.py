"""A program's own attributes are saved if they are plain data, and named if not."""

import warnings

import numpy as np
import pytest

import fastvec
from fastvec import KeyedVectors, Phrases
from fastvec.storage.attributes import set_attributes

TEXT = [["a", "b", "c"] * 4] * 5
SMALL = {"vector_size": 12, "min_count": 1, "workers": 1}
PLAIN = {
    "language": "de",
    "_notes": {"scores": [1, 2.5, None, True], "é": {}},
    "weights": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "labels": np.array([["x", "yé"]]),
    "nothing": None,
}


def build(library, name):
    if name == "Phrases":
        return library.Phrases(TEXT)
    if name == "Doc2Vec":
        return library.Doc2Vec([fastvec.TaggedDocument(each, [0]) for each in TEXT], **SMALL)
    more = {"bucket": 9} if name == "FastText" else {}
    model = getattr(library, name.replace("KeyedVectors", "Word2Vec"))(TEXT, **SMALL, **more)
    return model.wv if name == "KeyedVectors" else model


def holders(saved):
    return [saved, *(vars(saved)[name] for name in ("wv", "dv") if name in vars(saved))]


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "Doc2Vec", "KeyedVectors", "Phrases"])
@pytest.mark.parametrize("library", ["fastvec.models", "gensim.models"])
def test_plain_data_comes_back_and_the_rest_is_named(tmp_path, library, name):
    saved, path = build(pytest.importorskip(library), name), str(tmp_path / "m")
    with warnings.catch_warnings(action="error", category=UserWarning):
        saved.save(path)
        ours = [set(vars(each)) for each in holders(getattr(fastvec, name).load(path))]
    for each in holders(saved):
        vars(each).update(PLAIN)
    saved.pairs, saved.numbers = (1, 2), {1: 2}
    with pytest.warns(UserWarning, match="'pairs', 'numbers' cannot be"):
        saved.save(path, **{"sep_limit": 1} if name == "Word2Vec" else {})
        loaded = getattr(fastvec, name).load(path)
    for each, before in zip(holders(loaded), ours, strict=True):
        own = {name: value for name, value in vars(each).items() if name not in before}
        np.testing.assert_equal(own, PLAIN)


def test_ignore_leaves_an_attribute_out_without_a_warning(tmp_path):
    for saved in build(fastvec, "GloVe"), build(fastvec, "KeyedVectors"):
        saved.kept, saved.lock = 1, object()
        with warnings.catch_warnings(action="error"):
            saved.save(tmp_path / "m", ignore=["lock"])
        loaded = type(saved).load(tmp_path / "m")
        assert loaded.kept == 1 and not hasattr(loaded, "lock")


def test_a_list_that_holds_itself_is_no_plain_data(tmp_path):
    wv = KeyedVectors(2)
    wv.loop = [1]
    wv.loop.append(wv.loop)
    with pytest.warns(UserWarning, match="'loop'"):
        wv.save(tmp_path / "v")


def test_a_file_cannot_replace_a_method_or_our_state():
    class Labelled(Phrases):
        language = "en"

        def describe(self):
            return self.language

    phrases = Labelled(TEXT)
    values = dict.fromkeys(["save", "describe", "vocab", "threshold", "language"], "de")
    set_attributes(phrases, values, {"threshold"})
    assert [name for name in values if getattr(phrases, name) == "de"] == ["language"]
