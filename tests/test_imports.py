import pytest

import fastvec


@pytest.mark.parametrize("package", [fastvec, fastvec.models])
def test_each_exported_name_loads_and_is_known_to_type_checkers(package):
    with open(package.__file__) as file:
        source = file.read()
    for name in package.__all__:
        assert getattr(package, name).__name__ == name
        assert f" import {name} as {name}\n" in source
    assert set(package.__all__) < set(dir(package))
    assert not hasattr(package, "LdaModel")


def test_names_load_only_what_they_need(python):
    python("""
        import sys, fastvec
        assert fastvec.models.FAST_VERSION >= 0 and "numpy" not in sys.modules
        from fastvec.models import KeyedVectors
        assert fastvec.models.keyedvectors.KeyedVectors is fastvec.KeyedVectors is KeyedVectors
        assert fastvec.utils.simple_preprocess("Two words") == ["two", "words"]
        assert "numba" not in sys.modules
        assert fastvec.models.word2vec.Word2Vec is fastvec.Word2Vec
        assert "gensim" not in sys.modules
    """)
