import inspect
import re

import pytest

import fastvec

NAMES = ["Word2Vec", "FastText", "Doc2Vec", "GloVe", "PpmiSvd"]


def positional(function):
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: each.default for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD
    }


@pytest.mark.parametrize("name", NAMES)
def test_each_argument_is_documented_in_its_place(name):
    kind = getattr(fastvec, name)
    documented = re.findall(r"^    (\w+): (?!None$)", inspect.getdoc(kind.__init__), re.MULTILINE)
    assert documented == list(inspect.signature(kind).parameters)
    with pytest.raises(TypeError, match=f"{name}.*'size'"):
        kind(size=12)


@pytest.mark.parametrize("name", NAMES[:3])
def test_positions_and_defaults_are_gensims(name):
    theirs = getattr(pytest.importorskip("gensim.models"), name)
    if theirs is getattr(fastvec, name):
        pytest.skip("gensim is patched")
    expected, found = positional(theirs), positional(getattr(fastvec, name))
    assert list(found) == list(expected)
    assert {key for key in found if found[key] != expected[key]} <= {"workers"}
