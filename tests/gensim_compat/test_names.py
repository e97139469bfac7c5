"""Each public name of gensim's is here with the same results, or is listed as missing."""

import os
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastvec
from fastvec.parsing import preprocessing
from fastvec.scripts.glove2word2vec import glove2word2vec
from fastvec.test.utils import get_tmpfile, temporary_file

gensim = pytest.importorskip("gensim")

PAGE = (Path(__file__).parents[2] / "docs/migration.md").read_text("utf-8")
MISSING = PAGE.partition("## Missing names")[2]
TEXT = [["a", "b"] * 5] * 9


def unlisted(theirs, ours):
    return [
        each for each in set(theirs) - set(ours) if each[0] != "_" and f"`{each}`" not in MISSING
    ]


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "Doc2Vec", "Phrases"])
def test_attributes(name):
    text = [fastvec.TaggedDocument(each, [0]) for each in TEXT] if name == "Doc2Vec" else TEXT
    settings = {"Phrases": {}, "FastText": {"vector_size": 12, "bucket": 9}}
    models = [
        getattr(library.models, name)(text, **settings.get(name, {"vector_size": 12}))
        for library in (gensim, fastvec)
    ]
    parts = [each.freeze() if name == "Phrases" else each.wv for each in models]
    assert unlisted(*map(dir, models)) + unlisted(*map(dir, parts)) == []


@pytest.mark.parametrize(
    "name",
    [
        *(f"models.{each}" for each in ("word2vec", "fasttext", "doc2vec", "phrases", "callbacks")),
        *("models.keyedvectors", "parsing.preprocessing", "test.utils", "scripts.glove2word2vec"),
    ],
)
def test_classes_and_functions(name):
    theirs, ours = (import_module(f"{library}.{name}") for library in ("gensim", "fastvec"))
    own = [
        each
        for each in dir(theirs)
        if getattr(vars(theirs)[each], "__module__", "") == theirs.__name__
    ]
    assert own and unlisted(own, dir(ours)) == []


PIECES = [*"<>a1Z_é,. \t\n", "the", "ponies", "Running", "generalization", "is", "dying", "logy"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_text_helpers_give_gensims_results(text):
    assert preprocessing.STOPWORDS == gensim.parsing.preprocessing.STOPWORDS
    for name in fastvec.parsing.__all__:
        given = [text.encode()] if name == "preprocess_documents" else text
        assert getattr(fastvec.parsing, name)(given) == getattr(gensim.parsing, name)(given), name


def test_gloves_file_gets_its_header():
    with temporary_file("glove.txt") as source:
        Path(source).write_text("a 1 2\nb 3 4\nc 5 6\n")
        target = get_tmpfile("v.txt")
        assert glove2word2vec(source, target) == (3, 2)
    assert gensim.models.KeyedVectors.load_word2vec_format(target)["c"].tolist() == [5, 6]
    os.remove(target)
    os.rmdir(Path(target).parent)
    assert not Path(source).parent.exists()
