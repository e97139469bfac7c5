import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils import estimator_checks

from fastvec import KeyedVectors
from fastvec.sklearn import TextVectorizer

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(3, size=600)
TEXTS = [" ".join(f"W{20 * label + w}," for w in RANDOM.integers(20, size=8)) for label in LABELS]


@pytest.fixture
def wv():
    return KeyedVectors.from_arrays(["cat", "dog"], np.array([[2, 0], [0, 4]], np.float32))


def test_a_grid_search_classifies_raw_strings_and_survives_pickle():
    pipeline = make_pipeline(TextVectorizer(), Normalizer(), LogisticRegression())
    grid = {"textvectorizer__vector_size": [8, 16], "textvectorizer__weighting": ["sif"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(TEXTS[:500], LABELS[:500])
    assert pickle.loads(pickle.dumps(search)).score(TEXTS[500:], LABELS[500:]) > 0.95


def test_existing_vectors_are_used_as_they_are(wv, tmp_path):
    wv.save(tmp_path / "v.fv")
    for vectors in wv, tmp_path / "v.fv":
        rows = clone(TextVectorizer(vectors)).fit_transform(iter(["Cat, dog!", None, ["dog"]]))
        assert rows.tolist() == [[1, 2], [0, 0], [0, 4]]


def test_a_data_frame_goes_in_and_out(wv):
    frame = pytest.importorskip("pandas").DataFrame({"text": ["cat", "dog"], "n": 1}, index=[7, 9])
    for column in "text", ["text"]:
        step = make_column_transformer(
            (TextVectorizer(wv), column), verbose_feature_names_out=False
        )
        result = step.set_output(transform="pandas").fit_transform(frame)
        assert result.to_dict("index")[9] == {"textvectorizer0": 0, "textvectorizer1": 4}
    for table in frame, frame.to_numpy():
        with pytest.raises(ValueError, match="one column"):
            TextVectorizer(wv).fit_transform(table)


def test_tokenize_overrides_the_vectors_own_in_a_copy(wv):
    wv.tokenizer = "whitespace"
    assert TextVectorizer(wv, tokenize="words").fit_transform(["Cat!"]).tolist() == [[2, 0]]
    assert wv.tokenizer == "whitespace"


def test_a_seed_repeats_on_one_thread():
    first, second, other = (
        TextVectorizer(n_jobs=1, random_state=np.random.RandomState(seed)).fit_transform(TEXTS)
        for seed in (0, 0, 1)
    )
    assert (first == second).all() and (first != other).any()


def test_a_text_is_never_taken_for_a_file():
    fitted = TextVectorizer(tokenize="whitespace", min_count=1, n_jobs=-2).fit([__file__, "a b"])
    assert "import" not in fitted.vectors_
    with pytest.raises(ValueError, match="list or a column"):
        TextVectorizer().fit(__file__)


def test_faults_are_named():
    with pytest.raises(NotFittedError):
        TextVectorizer().transform(["cat"])
    with pytest.raises(ValueError, match="weighting"):
        TextVectorizer(weighting="idf").fit(TEXTS)
    with pytest.raises(TypeError, match="KeyedVectors"):
        TextVectorizer({"cat": [1]}).fit(TEXTS)


# `check_estimator` skips an estimator that takes no numbers. These checks need none.
@pytest.mark.parametrize(
    "name",
    """estimator_cloneable estimator_repr estimator_tags_renamed valid_tag_types mixin_order
    no_attributes_set_in_init parameters_default_constructible get_params_invariance set_params
    do_not_raise_errors_in_init_or_set_params transformers_unfitted""".split(),  # noqa: SIM905
)
def test_estimator_checks(name):
    getattr(estimator_checks, f"check_{name}")("TextVectorizer", TextVectorizer())


@pytest.mark.parametrize("rows", [[[101, 102, 103], [104, 105]], [["New York", "hot dog"], ["a"]]])
def test_printed_lists_give_the_features_of_real_ones(rows):
    printed = list(map(str, rows * 50))
    fitted = TextVectorizer(vector_size=4, n_jobs=1).fit(printed)
    assert fitted.transform(rows[:1]).any()
    np.testing.assert_array_equal(fitted.transform(printed), fitted.transform(rows * 50))
