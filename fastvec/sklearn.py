"""`TextVectorizer` and `TextClassifier`: steps of a scikit-learn pipeline that take raw texts."""

import contextlib
import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np

from fastvec._support.checks import one_of
from fastvec._support.extras import needing_extra
from fastvec._support.machine import usable_cores
from fastvec.classifier.labelled import Labelled
from fastvec.classifier.model import Predictions
from fastvec.classifier.training import train_classifier
from fastvec.corpus.any_source import read_items
from fastvec.corpus.columns import cells
from fastvec.corpus.printed import is_list
from fastvec.corpus.tables import as_list
from fastvec.settings import ClassifierSettings, Settings
from fastvec.text import Tokenizer, checked_tokenizer, is_missing, is_table, one_column
from fastvec.vectors import KeyedVectors
from fastvec.vectors.table import vectors_of
from fastvec.vectors.texts import WEIGHTINGS

with needing_extra("sklearn", "fastvec.sklearn"):
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        ClassNamePrefixFeaturesOutMixin,
        TransformerMixin,
    )
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted

_PLAIN_LABELS = {str, int, float, bool, *np.sctypeDict.values()}


class TextVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Gives each text the weighted mean of its words' vectors.

    Args:
        vectors: `KeyedVectors`, or the path of their file. With None, `fit` trains them on its
            texts by `fastvec.train`, which gets the arguments after `weighting`.
        weighting: As for `KeyedVectors.embed`.
        vector_size: Dimensions.
        min_count: Rarer words are dropped.
        tokenize: For strings: a method or a function, as for `fastvec.tokenize`. The default is
            the tokenizer of `vectors`, or else "words", or "icu" for text without spaces.
        phrases: Join frequent pairs, such as new_york.
        random_state: A seed, a `RandomState`, or None for NumPy's global one.
        n_jobs: Threads; by default every usable core. The same bytes need `n_jobs=1`.

    Attributes:
        vectors_: The `KeyedVectors` in use.
    """

    def __init__(
        self,
        vectors: Any = None,
        *,
        weighting: str = "mean",
        vector_size: int = Settings.vector_size,
        min_count: float = Settings.min_count,
        tokenize: Tokenizer | None = None,
        phrases: bool = False,
        random_state: Any = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.vectors, self.weighting = vectors, weighting
        self.vector_size, self.min_count = vector_size, min_count
        self.tokenize, self.phrases = tokenize, phrases
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Iterable[Any], y: object = None) -> Self:
        """Train the vectors, or take those that were given.

        Args:
            X: Strings or lists of tokens, in a list or a column.
            y: Has no effect.

        Returns:
            This estimator.
        """
        one_of("weighting", self.weighting, WEIGHTINGS)
        given = self.vectors
        if given is None:
            given = self._train(X)
        elif isinstance(given, str | os.PathLike):
            given = KeyedVectors.load(given)
        wv = vectors_of(given)
        if self.tokenize is not None and self.tokenize != wv.tokenizer:
            wv = copy.copy(wv)
            wv.tokenizer = checked_tokenizer(self.tokenize)
        self.vectors_, self._n_features_out = wv, wv.vector_size
        return self

    def _train(self, texts: Iterable[Any]) -> KeyedVectors:
        from fastvec.recipes import train

        seed, workers = _seed(self.random_state), _workers(self.n_jobs)
        corpus = read_items(_checked(texts), self.tokenize, workers)
        sizes: dict[str, Any] = {"vector_size": self.vector_size, "min_count": self.min_count}
        return train(corpus, phrases=self.phrases, seed=seed, workers=workers, **sizes)

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        """Embed texts.

        Args:
            X: As for `fit`.

        Returns:
            A row for each text. It is zeros if the text has no known word.
        """
        check_is_fitted(self)
        texts = _checked(X)
        if self.vectors is None and self.vectors_.tokenizer is None:  # `fit` had lists of tokens.
            texts = (as_list(each) if is_list(each) else each for each in cells(texts))
        return self.vectors_.embed(texts, self.weighting)

    def fit_transform(self, X: Iterable[Any], y: object = None) -> np.ndarray:
        """`fit` and then `transform`.

        Args:
            X: As for `fit`. It may be a generator.
            y: Has no effect.

        Returns:
            What `transform` does.
        """
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts).transform(texts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, []
        tags.non_deterministic = self.vectors is None and self.n_jobs != 1
        return tags


class TextClassifier(ClassifierMixin, BaseEstimator):
    """fastText's classifier (Joulin et al., 2017), with defaults that suit small data too.

    Args:
        vector_size: Dimensions.
        epochs: Passes over the texts. By default 5, or for few texts as many as give 20,000 steps.
        alpha: The learning rate at the start, by default 0.5. Each word's rate is also scaled by
            its rarity, and by the texts' length.
        word_ngrams: Words in the longest n-gram.
        min_n: Characters in the shortest n-gram.
        max_n: Characters in the longest n-gram, or 0 for none.
        bucket: N-grams hash to so many rows.
        min_count: Rarer words get no row.
        loss: "softmax", "hierarchical", "negative" or "one-vs-all".
        tokenize: For strings: a method or a function, as for `fastvec.tokenize`. The default is
            "words", or "icu" for text without spaces.
        random_state: A seed, a `RandomState`, or None for NumPy's global one.
        n_jobs: Threads; by default every usable core. The same bytes need `n_jobs=1`.

    Attributes:
        classes_: The distinct labels, sorted if they can be compared.
        n_iter_: The number of epochs that were trained.
    """

    def __init__(
        self,
        *,
        vector_size: int = ClassifierSettings.vector_size,
        epochs: int | None = None,
        alpha: float | None = None,
        word_ngrams: int = ClassifierSettings.word_ngrams,
        min_n: int = ClassifierSettings.min_n,
        max_n: int = ClassifierSettings.max_n,
        bucket: int = ClassifierSettings.bucket,
        min_count: float = ClassifierSettings.min_count,
        loss: str = "softmax",
        tokenize: Tokenizer | None = None,
        random_state: Any = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.vector_size, self.epochs, self.alpha = vector_size, epochs, alpha
        self.word_ngrams, self.min_n, self.max_n, self.bucket = word_ngrams, min_n, max_n, bucket
        self.min_count, self.loss, self.tokenize = min_count, loss, tokenize
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Iterable[Any], y: Iterable[Any]) -> Self:
        """Train on the texts in a shuffled order.

        Args:
            X: Strings or lists of tokens, in a list or a column. A missing one is an empty text.
            y: One label for each, of any type that can be hashed.

        Returns:
            This estimator.
        """
        chosen = {"seed": _seed(self.random_state), "workers": _workers(self.n_jobs)}
        settings, (classes, labels) = ClassifierSettings.of(vars(self) | chosen), _numbered(y)
        corpus = read_items(_checked(X), self.tokenize, settings.workers)
        if len(corpus) != len(labels):
            raise ValueError(f"X has {len(corpus):,} texts, and y has {len(labels):,} labels")
        names, starts = list(map(str, range(len(classes)))), np.arange(len(labels) + 1)
        self._model = train_classifier(Labelled(corpus, names, starts, labels), settings)
        self._columns = np.array(self._model.labels, np.intp)  # The model sorts labels by count.
        self.classes_, self.n_iter_ = classes, self._model.file.arguments.epochs
        return self

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Classify texts.

        Args:
            X: As for `fit`.

        Returns:
            Each one's likeliest label.
        """
        best = self._predictions(X, wants_all=False).labels[:, 0]
        return self.classes_[self._columns[best]]

    def predict_proba(self, X: Iterable[Any]) -> np.ndarray:
        """Estimate each label's probability.

        Args:
            X: As for `fit`.

        Returns:
            A row for each text, which adds up to 1, with a column for each of `classes_`.
        """
        labels, chances, _ = self._predictions(X, wants_all=True)
        found = np.zeros(chances.shape)
        np.put_along_axis(found, self._columns[labels], chances, axis=1)
        return found / found.sum(axis=1, keepdims=True)

    def _predictions(self, texts: Iterable[Any], wants_all: bool) -> Predictions:
        check_is_fitted(self)
        model, workers = self._model, _workers(self.n_jobs)
        corpus, k = model.corpus(_checked(texts), workers), len(self.classes_) if wants_all else 1
        return model.predict_corpus(corpus, k, -1.0, workers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.allow_nan, tags.non_deterministic = True, self.n_jobs != 1
        return tags


def _numbered(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each item's number among them."""
    y = np.ravel(y) if getattr(y, "shape", ())[1:] == (1,) else y
    is_column = isinstance(y, Iterable) and len(getattr(y, "shape", ())) < 2
    if not is_column or isinstance(y, str | Mapping):
        raise ValueError(f"y must be one column of labels, not this {type(y).__name__}")
    values = list(cells(y))
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError:
        raise ValueError("y must have one label for each text, and not a list of them") from None
    if any(map(is_missing, distinct)):
        raise ValueError("y has a missing label: leave those texts out")
    with contextlib.suppress(TypeError):
        distinct = sorted(distinct)
    numbers = dict(zip(distinct, range(len(distinct)), strict=True))
    classes = np.fromiter(distinct, object, len(distinct))
    # NumPy would change an enumeration, a mixture with strings, or an integer of over 64 bits.
    plain = np.array(distinct) if set(map(type, distinct)) <= _PLAIN_LABELS else classes
    classes = plain if plain.tolist() == distinct else classes
    return classes, np.fromiter(map(numbers.get, values), np.int32, len(values))


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return check_random_state(random_state).randint(2**31 - 1)


def _workers(n_jobs: int | None) -> int | None:
    """These are threads of this process, so joblib's back end has no say in their number."""
    return max(1, usable_cores() + 1 + n_jobs) if n_jobs is not None and n_jobs < 0 else n_jobs


def _checked(texts: Any) -> Iterable[Any]:
    """Check `X`. A table of one column, as a `ColumnTransformer` may give, becomes that column."""
    if isinstance(texts, str | bytes | Mapping | os.PathLike):
        raise ValueError(f"X must be a list or a column of texts, not a {type(texts).__name__}")
    shape = getattr(texts := one_column(texts), "shape", ())
    if is_table(texts) or (len(shape) > 1 and texts.dtype.kind in "OUT"):
        raise ValueError(f"X must be one column of texts, not a table of the shape {shape}")
    return texts
