"""Lists of tokens, and arrays of walks, as ids."""

import itertools
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from fastvec._support.ragged import starts_of
from fastvec.corpus.columns import Batch, Spelled, column_batches, ends_among
from fastvec.corpus.parts import (
    BATCH_TOKENS,
    FEW_WORDS,
    Encoded,
    Part,
    Reader,
    count_ids,
    join,
    join_known,
)
from fastvec.corpus.words import TOKEN_END, Words
from fastvec.storage.spool import Spool
from fastvec.text import is_missing, is_table

_FEWEST_SPELLED = 1 << 12  # Below so many tokens, a dictionary is quicker than a table of bytes.


def encode_sentences(sentences: Iterable[Any], known: Container[Any] | None = None) -> Encoded:
    """Number lists of tokens. Words that are not in `known`, if that is given, share one key."""
    if known is not None:
        return join_known(sentence_parts(sentences, FEW_WORDS), known)
    keys: list[Any] = []

    def number(words: list[Any]) -> np.ndarray:
        keys.extend(words)
        return np.arange(len(keys) - len(words), len(keys), dtype=np.int32)

    return join(sentence_parts(sentences, None), number, lambda: keys)


def sentence_parts(sentences: Iterable[Any], most_words: int | None) -> Iterator[Part]:
    """Yield parts of whole sentences. The reader starts afresh once it holds over `most_words`."""
    # A small batch stays in the processor's cache, but a fresh reader lists all its words again.
    size = BATCH_TOKENS if most_words == 0 else BATCH_TOKENS // 8 + 1
    reader = _TokenReader()
    for tokens, ends in column_batches(sentences, size) or _token_batches(sentences, size):
        if most_words is not None and len(reader) > most_words:
            reader = _TokenReader()
        yield reader.read(tokens, ends)


class _TokenReader(Reader):
    """Numbers tokens by their bytes, in a kernel, for as long as it can.

    A small first batch, or a token that the kernel cannot take, hands over to a dictionary.
    """

    def __init__(self) -> None:
        super().__init__()
        self._index: defaultdict[Hashable, int] = defaultdict()
        self._table: Words | None = None
        self._strings: list[str] = []  # The table's words are here while `_index` is empty.

    def __len__(self) -> int:
        return len(self._index) + len(self._strings)

    def read(self, tokens: list[Any] | Spelled, ends: np.ndarray) -> Part:
        if not self._index and (part := self._read_strings(tokens, ends)):
            return part
        if isinstance(tokens, Spelled):
            tokens = tokens.pick(np.arange(tokens.size, dtype=np.int64))
        if tokens and self._table is not None:
            self._index.update(zip(self._strings, itertools.count()))
            self._table, self._strings = None, []
        return self._read_objects(tokens, ends)

    def _read_strings(self, tokens: list[Any] | Spelled, ends: np.ndarray) -> Part | None:
        """Return None if the dictionary must take the tokens."""
        if isinstance(tokens, list):
            if len(tokens) < (1 if self._strings else _FEWEST_SPELLED):
                return None
            try:
                text = TOKEN_END.join(tokens).encode(errors="surrogatepass")
            except TypeError:
                return None
            tokens = Spelled(text, len(tokens), partial(_pick, tokens))
        if self._table is None:
            self._table = Words()
        if (ids := self._table.add_tokens(tokens.text, tokens.size)) is None:
            return None
        # Words are numbered as first seen, so each new one raises the running maximum.
        new = np.arange(len(self._strings), len(self._table), dtype=np.int32)
        words = tokens.pick(np.maximum.accumulate(ids).searchsorted(new))
        if not set(map(type, words)) <= {str}:  # A subclass may compare in a way of its own.
            return None
        self._strings += words
        return Part(self, words, ids, ends)

    def _read_objects(self, tokens: list[Any], ends: np.ndarray) -> Part:
        size = len(self._index)
        try:
            ids, words = self._number(tokens)
            if set(map(type, words)) <= {str, int}:
                return Part(self, words, ids, ends)
            # A NumPy scalar equals its plain key, so the ids hold. An Arrow scalar does not.
            if not any(hasattr(word, "as_py") or is_missing(word) for word in words):
                return Part(self, list(map(_plain_key, words)), ids, ends)
        except TypeError:
            pass  # NumPy's `masked` has no hash. Any other unhashable token fails again below.
        # Some tokens are padding or need converting, so the batch is numbered again.
        while len(self._index) > size:
            self._index.popitem()
        keys = [token if type(token) is str else _plain_key(token) for token in tokens]
        is_kept = np.array([key is not None for key in keys], bool)
        ids, words = self._number([key for key in keys if key is not None])
        return Part(self, words, ids, ends_among(is_kept, ends))

    def _number(self, tokens: list[Any]) -> tuple[np.ndarray, list[Any]]:
        """The tokens' ids, and the words that were new."""
        index, size = self._index, len(self._index)
        index.default_factory = itertools.count(size).__next__
        try:
            ids = np.fromiter(map(index.__getitem__, tokens), np.int32, len(tokens))
        except TypeError as error:
            raise TypeError(f"a token must be a string or an integer: {error}") from error
        return ids, list(itertools.islice(reversed(index), len(index) - size))[::-1]


def _plain_key(token: Any) -> Any:
    """Convert a token to a Python value, or to None if it is padding.

    Padding with NaN turns an array of integers into floats, so 5.0 becomes 5 again.
    """
    if isinstance(token, np.generic):
        token = token.item()
    elif hasattr(token, "as_py"):
        token = token.as_py()
    if isinstance(token, float) and token.is_integer():
        return int(token)
    return None if is_missing(token) else token


def as_tokens(sentence: Any) -> Iterable[Any]:
    """The tokens of a sentence that is not a list. A missing sentence has none."""
    if type(sentence) is tuple:
        return sentence
    if isinstance(sentence, np.ndarray) and sentence.ndim == 1:
        return (sentence[_is_present(sentence)] if _is_padded(sentence) else sentence).tolist()
    for method in "as_py", "to_pylist", "tolist":
        if hasattr(type(sentence), method):
            sentence = getattr(sentence, method)()
            break
    is_text_or_table = isinstance(sentence, str | bytes) or is_table(sentence)
    if isinstance(sentence, Iterable) and not is_text_or_table:
        return sentence
    if is_missing(sentence):
        return ()
    advice = "split strings first, or give them to Corpus.from_texts"
    if isinstance(sentence, int):
        advice = "give ids to Corpus.from_ids(ids, id_to_word)"
    raise TypeError(
        f"each sentence must be a list of tokens, not the {type(sentence).__name__} "
        f"{sentence!r:.40}: {advice}"
    )


def _token_batches(sentences: Iterable[Any], size: int) -> Iterator[Batch]:
    if isinstance(sentences, (str, bytes, Mapping)) or not isinstance(sentences, Iterable):
        raise TypeError(
            f"sentences must be an iterable of lists of tokens, not a {type(sentences).__name__}: "
            "pass a file's path as corpus_file"
        )
    tokens: list[Hashable] = []
    ends: list[int] = []
    for sentence in sentences:
        tokens.extend(sentence if type(sentence) is list else as_tokens(sentence))
        ends.append(end := len(tokens))
        if end + len(ends) >= size:
            yield tokens, np.array(ends, np.int64)
            tokens, ends = [], []
    yield tokens, np.array(ends, np.int64)


def _pick(tokens: list[Any], places: np.ndarray) -> list[Any]:
    return list(map(tokens.__getitem__, places.tolist()))


def _is_padded(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" or hasattr(array, "mask")


def _is_present(array: np.ndarray) -> np.ndarray:
    """A mask of the entries that are neither masked nor NaN."""
    data = np.asarray(array)
    return ~np.ma.getmaskarray(array) & (data == data if data.dtype.kind == "f" else True)


def flatten_rows(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens without padding, and the offsets of the rows. A 1-D array is one row."""
    if not _is_padded(array):
        rows = np.arange(len(np.atleast_2d(array)) + 1, dtype=np.int64)
        return np.asarray(array).ravel(), rows * array.shape[-1]
    present = _is_present(array)
    return np.asarray(array)[present], starts_of(np.atleast_2d(present).sum(axis=1))


def encode_walks(walks: np.ndarray) -> Encoded:
    """Number the rows of a numeric array, such as random walks, exactly as lists would be."""
    tokens, offsets = flatten_rows(walks)
    if not len(tokens):
        return encode_sentences(walks)
    batches = [tokens[at : at + BATCH_TOKENS] for at in range(0, len(tokens), BATCH_TOKENS)]
    is_dense = tokens.dtype.kind != "f" and tokens.min() >= 0 and tokens.max() <= len(tokens)
    if is_dense:
        values = np.arange(int(tokens.max()) + 1, dtype=np.int64)
    else:
        values = np.unique(np.concatenate([np.unique(batch) for batch in batches]))
    numbers = np.full(len(values), -1, np.int32)
    keys: list[Any] = []
    with Spool(np.int32) as ids:
        for batch in batches if is_dense else map(values.searchsorted, batches):
            unseen, first = np.unique(batch[numbers[batch] < 0], return_index=True)
            unseen = unseen[np.argsort(first)]
            numbers[unseen] = np.arange(len(keys), len(keys) + len(unseen), dtype=np.int32)
            keys += values[unseen].tolist()
            ids.append(numbers[batch])
        all_ids = ids.array()
    if tokens.dtype.kind == "f":
        keys = list(map(_plain_key, keys))
    return Encoded(keys, count_ids(all_ids, len(keys)), all_ids, offsets)
