import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastvec import Word2Vec, utils
from fastvec.models.callbacks import CallbackAny2Vec

TEXTS = st.text() | st.text("aZé_9 ²٣\u0301İßहिं한'")


@pytest.fixture(scope="module")
def gensim():
    return pytest.importorskip("gensim.utils")


def test_words_are_runs_of_letters():
    text = "A Café's 2nd _id, x_y pneumonoultramicroscopic"
    assert utils.simple_preprocess(text) == ["café", "nd", "x_y"]
    assert utils.simple_preprocess(text.encode() + b"\xff", True, 4) == ["cafe"]
    assert list(utils.tokenize(text))[:5] == ["A", "Café", "s", "nd", "_id"]
    assert utils.to_utf8(b"\xe9", encoding="latin-1") == "é".encode()


@given(TEXTS | st.binary(), st.booleans(), st.sampled_from(["lowercase", "to_lower", "lower", ""]))
@example("Ça_va 3½ E\u0301té", True, "")
def test_results_are_gensims(gensim, text, deacc, lower):
    options = {"deacc": deacc, "errors": "replace"} | ({lower: True} if lower else {})
    decoded = gensim.to_unicode(text, errors="replace")
    assert list(utils.tokenize(text, **options)) == list(gensim.tokenize(text, **options))
    assert utils.simple_preprocess(text, deacc, 2, 5) == gensim.simple_preprocess(text, deacc, 2, 5)
    assert utils.deaccent(decoded) == gensim.deaccent(decoded)
    assert utils.to_unicode(text, errors="replace") == decoded
    assert utils.to_utf8(text, "ignore") == gensim.to_utf8(text, "ignore")


def test_trim_rules_are_gensims(gensim):
    for name in "RULE_DEFAULT", "RULE_DISCARD", "RULE_KEEP":
        assert getattr(utils, name) == getattr(gensim, name)


def test_a_callback_overrides_only_what_it_needs():
    class Epochs(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append(model)

    seen = []
    model = Word2Vec([["a", "b"] * 9], vector_size=12, epochs=2, callbacks=[Epochs()])
    assert seen == [model, model]
