"""The helper functions of "Deep Learning from Scratch 2", with the same names and arguments."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastvec._support.checks import whole_number
from fastvec._support.machine import require_memory
from fastvec.cluster.counting import cooccurrence
from fastvec.corpus import Corpus

_ROWS_AT_ONCE = 256


def preprocess(text: str) -> tuple[np.ndarray, dict[str, int], dict[int, str]]:
    """Put a text in lower case, split it, with "." as a word, and number its words as first seen.

    Args:
        text: The text.

    Returns:
        `corpus, word_to_id, id_to_word`, where `corpus` holds each token's id.
    """
    word_to_id: dict[str, int] = {}
    words = text.lower().replace(".", " .").split()
    ids = [word_to_id.setdefault(word, len(word_to_id)) for word in words]
    return np.array(ids, int), word_to_id, dict(enumerate(word_to_id))


def create_co_matrix(corpus: ArrayLike, vocab_size: int, window_size: int = 1) -> np.ndarray:
    """Count each word's neighbours on both sides.

    Args:
        corpus: 1-D ids.
        vocab_size: The number of words, above every id.
        window_size: The tokens on each side.

    Returns:
        A dense, square int32 matrix.
    """
    size = whole_number("vocab_size", vocab_size, 0)
    window = whole_number("window_size", window_size, 1)
    require_memory(
        4 * size**2,
        f"a dense matrix of {size:,} words",
        "fastvec.cooccurrence(Corpus.from_ids(corpus), window) gives the same counts, sparse",
    )
    ids = _ids(corpus, (1,), size)
    if not ids.size:
        return np.zeros((size, size), np.int32)
    counts = cooccurrence(Corpus.from_ids(ids, range(size)), window)
    if counts.data.max(initial=0) > np.iinfo(np.int32).max:
        raise ValueError("a count is too large for int32: fastvec.cooccurrence gives int64")
    return counts.astype(np.int32).toarray()


def cos_similarity(x: ArrayLike, y: ArrayLike, eps: float = 1e-8) -> Any:
    """The cosine of two vectors.

    Args:
        x: A vector, dense or sparse.
        y: Another.
        eps: Keeps a zero vector from dividing by zero.

    Returns:
        The dot product of x and y, each divided by `sqrt(sum(x²) + eps)`.
    """
    first, second = (
        _floats(each).ravel() if sparse.issparse(each) else _floats(each) for each in (x, y)
    )
    return np.dot(first / _lengths(first, eps), second / _lengths(second, eps))


def most_similar(
    query: str,
    word_to_id: Mapping[str, int],
    id_to_word: Mapping[int, str],
    word_matrix: Any,
    top: int = 5,
) -> None:
    """Print the words whose rows have the highest cosine with the query's, ties in id order.

    Args:
        query: A word.
        word_to_id: Each word's row.
        id_to_word: Each row's word.
        word_matrix: The vectors, dense or sparse.
        top: How many words to print.
    """
    top = whole_number("top", top, 0)
    if _all_known([query], word_to_id):
        matrix = _word_matrix(word_matrix, id_to_word)
        row = _floats(matrix[[word_to_id[query]]])[0]
        scores = _scores(matrix, row / _lengths(row), as_cosines=True)
        print(f"[query]{query}")
        _print_best(scores, {word_to_id[query]}, id_to_word, top)


def analogy(
    a: str,
    b: str,
    c: str,
    word_to_id: Mapping[str, int],
    id_to_word: Mapping[int, str],
    word_matrix: Any,
    top: int = 5,
    answer: str | None = None,
) -> None:
    """Print the best words for "a is to b as c is to ?".

    As in the book, a score is the row's dot product with the unit vector along b - a + c.

    Args:
        a: The first word, such as "man".
        b: Its counterpart, such as "king".
        c: The word whose counterpart is sought, such as "woman".
        word_to_id: Each word's row.
        id_to_word: Each row's word.
        word_matrix: The vectors, dense or sparse.
        top: How many words to print.
        answer: The expected word, whose score is printed first.
    """
    top = whole_number("top", top, 0)
    if _all_known([a, b, c] if answer is None else [a, b, c, answer], word_to_id):
        matrix = _word_matrix(word_matrix, id_to_word)
        given = [word_to_id[word] for word in (a, b, c)]
        first, second, third = _floats(matrix[given])
        target = second - first + third
        scores = _scores(matrix, target / (np.linalg.norm(target) or 1), as_cosines=False)
        print(f"[analogy]{a}:{b} = {c}:?")
        if answer is not None:
            print(f"==>{answer}:{scores[word_to_id[answer]]}")
        _print_best(scores, given, id_to_word, top)


def create_contexts_target(
    corpus: ArrayLike, window_size: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """List each token that has a full window, with its neighbours.

    Args:
        corpus: 1-D ids.
        window_size: The tokens on each side.

    Returns:
        A row of `2 * window_size` neighbours for each such token, and the tokens themselves.
    """
    window = whole_number("window_size", window_size, 1)
    ids = _ids(corpus, (1,))
    target = ids[window:-window].copy()
    if not len(target):
        return np.empty((0, 2 * window), ids.dtype), target
    require_memory(2 * window * target.nbytes, "the table of contexts", "use a smaller window")
    windows = np.lib.stride_tricks.sliding_window_view(ids, 2 * window + 1)
    return np.delete(windows, window, axis=1), target


def convert_one_hot(corpus: ArrayLike, vocab_size: int) -> np.ndarray:
    """Turn ids into one-hot vectors.

    Args:
        corpus: 1-D or 2-D ids.
        vocab_size: The number of words, above every id.

    Returns:
        An int32 array with the vectors along a new last axis.
    """
    size = whole_number("vocab_size", vocab_size, 0)
    ids = _ids(corpus, (1, 2), size)
    require_memory(
        4 * ids.size * size,
        f"a dense one-hot table of {ids.size:,} tokens and {size:,} words",
        "convert a batch at a time, or index with the ids, as fastvec.Word2Vec does",
    )
    one_hot = np.zeros((*ids.shape, size), np.int32)
    np.put_along_axis(one_hot, ids[..., None], 1, axis=-1)
    return one_hot


def _ids(corpus: ArrayLike, dimensions: tuple[int, ...], size: float = np.inf) -> np.ndarray:
    ids = np.asarray(corpus) if np.size(corpus) else np.asarray(corpus, int)
    if ids.dtype.kind not in "iu" or ids.ndim not in dimensions:
        wanted = " or ".join(f"{count}-D" for count in dimensions)
        raise TypeError(f"corpus must be {wanted} integer ids, not {ids.ndim}-D {ids.dtype}")
    if ids.size and ids.min() < 0:
        raise ValueError(f"id {ids.min()} is out of range: ids cannot be negative")
    if ids.size and ids.max() >= size:
        raise ValueError(f"id {ids.max()} is out of range for vocab_size={size}")
    return ids


def _floats(values: Any) -> np.ndarray:
    """Convert to a dense float64 array, since the squares of int32 counts overflow."""
    return np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)


def _lengths(rows: np.ndarray, eps: float = 1e-8) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", rows, rows) + eps)[..., None]


def _word_matrix(matrix: Any, id_to_word: Mapping[int, str]) -> Any:
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] < len(id_to_word):
        raise ValueError(f"{len(id_to_word)} words need a row each, not the shape {matrix.shape}")
    return matrix[: len(id_to_word)]


def _scores(matrix: Any, direction: np.ndarray, as_cosines: bool) -> np.ndarray:
    if sparse.issparse(matrix):
        matrix = matrix.astype(np.float64)
        lengths = np.sqrt(matrix.power(2).sum(axis=1) + 1e-8) if as_cosines else 1
        return matrix @ direction / lengths
    scores = []
    for first in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = _floats(matrix[first : first + _ROWS_AT_ONCE])
        # BLAS is avoided, since its rounding depends on a row's position and would break ties.
        scores.append(np.einsum("ij,j", rows / _lengths(rows) if as_cosines else rows, direction))
    return np.concatenate(scores)


def _all_known(words: list[str], word_to_id: Mapping[str, int]) -> bool:
    for word in words:
        if word not in word_to_id:
            print(f"{word} is not found")
            return False
    return True


def _print_best(
    scores: np.ndarray, skipped: Collection[int], id_to_word: Mapping[int, str], top: int
) -> None:
    order = np.argsort(-scores, kind="stable")[: top + len(skipped)].tolist()
    for word in [word for word in order if word not in skipped][:top]:
        if not np.isnan(scores[word]):
            print(f"{id_to_word[word]}: {scores[word]}")
