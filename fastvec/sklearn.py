"""`TextVectorizer`: texts to vectors, as a step of a scikit-learn pipeline."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np

from fastvec._support.checks import one_of
from fastvec._support.extras import needing_extra
from fastvec._support.machine import usable_cores
from fastvec.corpus.any_source import read_items
from fastvec.settings import Settings
from fastvec.text import Tokenizer, checked_tokenizer, is_table, one_column
from fastvec.vectors import KeyedVectors
from fastvec.vectors.texts import WEIGHTINGS

with needing_extra("sklearn", "fastvec.sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted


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
        if not isinstance(wv := getattr(given, "wv", None), KeyedVectors):
            raise TypeError(f"vectors must be KeyedVectors or a path, not {type(given).__name__}")
        if self.tokenize is not None and self.tokenize != wv.tokenizer:
            wv = copy.copy(wv)
            wv.tokenizer = checked_tokenizer(self.tokenize)
        self.vectors_, self._n_features_out = wv, wv.vector_size
        return self

    def _train(self, texts: Iterable[Any]) -> KeyedVectors:
        from fastvec.recipes import train

        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        # These are threads of this process, so joblib's back end has no say in their number.
        workers = self.n_jobs
        if workers is not None and workers < 0:
            workers = max(1, usable_cores() + 1 + workers)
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
        return self.vectors_.embed(_checked(X), self.weighting)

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


def _checked(texts: Any) -> Iterable[Any]:
    """Check `X`. A table of one column, as a `ColumnTransformer` may give, becomes that column."""
    if isinstance(texts, str | bytes | Mapping | os.PathLike):
        raise ValueError(f"X must be a list or a column of texts, not a {type(texts).__name__}")
    shape = getattr(texts := one_column(texts), "shape", ())
    if is_table(texts) or (len(shape) > 1 and texts.dtype.kind in "OUT"):
        raise ValueError(f"X must be one column of texts, not a table of the shape {shape}")
    return texts
