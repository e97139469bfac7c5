import enum
import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastvec.settings import CLASSIFIER_LOSSES
from fastvec.sklearn import TextClassifier

TEXTS = ["Good, truly good!", "so good"] * 6 + ["Bad.\nVery bad", "so bad"] * 9
Mood = enum.Enum("Mood", "GOOD BAD")


def fitted(good="good", bad="bad", **chosen):
    return TextClassifier(vector_size=12, **chosen).fit(TEXTS, [good] * 12 + [bad] * 18)


@pytest.mark.parametrize(
    "pair",
    [
        ("a b", ""),
        (7, -1),
        (2**63 + 1, -5),
        (True, False),
        (0.5, 1.5),
        (1, "1"),
        ((1, 2), (0, 0)),
        tuple(Mood),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were_given(pair):
    found = fitted(*pair).predict(["GOOD", "bad!"]).tolist()
    assert found == list(pair) and list(map(type, found)) == list(map(type, pair))


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
def test_probabilities_follow_the_classes(loss):
    model, texts = fitted("a", "b", loss=loss), ["good", "bad", "", None, "unknown"]
    chances = model.predict_proba(texts)
    assert model.classes_.tolist() == ["a", "b"] and chances[0, 0] > 0.9 < chances[1, 1]
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(texts)).all()
    assert (chances[2] == chances[3]).all() and (chances[2] == chances[4]).all()
    assert model.predict([]).shape == (0,) and model.predict_proba([]).shape == (0, 2)


def test_a_search_over_a_pipeline_can_be_pickled():
    steps = make_pipeline(FunctionTransformer(), TextClassifier(vector_size=12))
    search = GridSearchCV(steps, {"textclassifier__alpha": [0, 0.5]}, cv=3, scoring="neg_log_loss")
    search = pickle.loads(pickle.dumps(search.fit(TEXTS, [0] * 12 + [1] * 18)))
    assert search.best_params_ == {"textclassifier__alpha": 0.5}
    assert search.predict(["good", "bad"]).tolist() == [0, 1]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_columns_and_tables_of_one_column(library):
    table = pytest.importorskip(library).DataFrame({"text": TEXTS, "y": ["a"] * 12 + ["b"] * 18})
    for texts, labels in (table["text"], table["y"]), (table[["text"]], table[["y"]]):
        assert TextClassifier(vector_size=12).fit(texts, labels).score(texts, table["y"]) == 1


@pytest.mark.parametrize("tokenize", [None, lambda text: text.split("|")])
def test_tokens_may_hold_spaces(tokenize):
    texts = ["new york|a", "new|york|a"] if tokenize else [["new york", 1], ["new", "york", 1]]
    model = TextClassifier(vector_size=12, tokenize=tokenize).fit(iter(texts), [0, 1])
    assert model.predict(texts).tolist() == [0, 1]


def test_a_single_class_is_always_predicted():
    assert fitted("a", "a").predict_proba(["anything"]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], [0], "X has 2 texts, and y has 1 labels"),
        (["a", "b"], [0, np.nan], "missing label"),
        (["a", "b"], [[0], [0, 1]], "one label for each text"),
        (["a", "b"], np.eye(2), "one column of labels"),
        (["a", "b"], None, "one column of labels"),
        ("ab", [0, 1], "list or a column of texts"),
        (["", ""], [0, 1], "no text has a word"),
        ([], [], "nothing to train on"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier(vector_size=12).fit(texts, labels)
    with pytest.raises(NotFittedError):
        TextClassifier().predict(texts)
