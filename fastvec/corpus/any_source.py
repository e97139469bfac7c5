"""A corpus from whatever a user has: files, a table, texts or lists of tokens."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import regex

from fastvec.corpus.corpus import Corpus
from fastvec.corpus.parts import BATCH_TOKENS
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.shards import ShardedCorpus
from fastvec.ragged import members_of
from fastvec.storage.spool import Spool
from fastvec.text import is_missing

# In raw prose about a tenth of the tokens are a word with a mark such as a comma after it.
_MARKED_WORD = regex.compile(r"[\p{L}\p{M}]+\p{Terminal_Punctuation}")
_RAW_SHARE = 0.02
_MOST_SPACES_IN_PATH = 20


def read_any(
    source: Any,
    column: str | None,
    encoding: str,
    tokenize: str | None,
    workers: int | None,
    progress: bool,
) -> Corpus:
    """The corpus behind the arguments of `fastvec.train`."""
    if hasattr(type(source), "columns") or isinstance(source, Mapping):
        return read_items(_column(source, column), tokenize, workers)
    if isinstance(source, ShardedCorpus):
        raise TypeError("train counts on one machine: give a ShardedCorpus to Word2Vec")
    if isinstance(source, str) and ("\n" in source or source.count(" ") > _MOST_SPACES_IN_PATH):
        raise ValueError("a string is a file's path: give texts in a list")
    first, source = (None, source) if _is_file(source) else _peek(source)
    if _is_file(source) or (_is_file(first) and not isinstance(first, str)):
        options: dict[str, Any] = {"column": column, "encoding": encoding, "tokenize": tokenize}
        corpus = Corpus.from_file(source, workers=workers, progress=progress, **options)
        return corpus if tokenize else as_words_if_raw(corpus)
    if column is not None:
        raise ValueError("column needs a table or its file. Give several files as pathlib.Path")
    if any(map(_names_file, source[:10] if isinstance(source, list | tuple) else [first])):
        raise ValueError(
            "these strings could be texts or the names of files: give files as pathlib.Path, "
            "and texts as Corpus.from_texts(texts)"
        )
    return read_items(source, tokenize, workers)


def read_items(items: Any, tokenize: str | None, workers: int | None) -> Corpus:
    """Texts or lists of tokens, whichever the first item is. No string is taken for a path."""
    first, items = _peek(items)
    if isinstance(first, str):
        return Corpus.from_texts(items, tokenize=tokenize or "words", workers=workers)
    if tokenize is not None and first is not None:
        raise ValueError("tokenize is for files and texts: this source is tokens already")
    return items if isinstance(items, Corpus) else Corpus.from_sentences(items, workers=workers)


def as_words_if_raw(corpus: Corpus) -> Corpus:
    """Tokenize text as "words" if splitting it at white space has left punctuation on its words.

    Otherwise another program has tokenized it, so the result names no tokenizer.
    """
    if corpus.tokenizer != "whitespace" or corpus.phrases:
        return corpus
    keys = corpus.index_to_key
    marked = [word for word, key in enumerate(keys) if _MARKED_WORD.fullmatch(key)]
    # An abbreviation in tokenized text, such as "mr.", is no word without its mark.
    marked = [word for word in marked if keys[word][:-1] in corpus.key_to_index]
    if corpus.counts[marked].sum() <= _RAW_SHARE * corpus.total_words:
        return Corpus(keys, corpus.counts, corpus.ids, corpus.offsets)
    pieces = Corpus.from_texts(keys)
    sizes, offsets = np.diff(pieces.offsets), np.zeros(len(corpus.offsets), np.int64)
    with Spool(np.int32) as ids:
        for begin in range(0, corpus.total_words, BATCH_TOKENS):
            batch = corpus.ids[begin : begin + BATCH_TOKENS]
            ending = slice(*corpus.offsets.searchsorted([begin, begin + len(batch)], "right"))
            offsets[ending] = len(ids) + np.cumsum(sizes[batch])[corpus.offsets[ending] - begin - 1]
            ids.append(members_of(pieces.offsets, pieces.ids, batch))
        return Corpus(pieces.index_to_key, None, ids.array(), offsets, "words")


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


def _names_file(text: Any) -> bool:
    return isinstance(text, str) and os.path.isfile(text)


def _column(table: Any, column: str | None) -> Any:
    # Arrow's `columns` are the arrays. A dict has neither attribute.
    names = list(getattr(table, "column_names", getattr(table, "columns", table)))
    if column not in names:
        raise ValueError(f"column must be one of the table's, {names}, not {column!r}")
    return table[column]


def _peek(source: Any) -> tuple[Any, Any]:
    """The first item that is not missing, and a source that still has every item."""
    if not isinstance(source, Iterable):
        return None, source
    if isinstance(source, Corpus | LineSentence) or hasattr(source, "to_corpus"):
        return [], source
    items, seen, first = iter(source), [], None
    for item in items:
        seen.append(item)
        if not is_missing(value := item.as_py() if hasattr(item, "as_py") else item):
            first = value
            break
    is_held = isinstance(source, list | tuple | np.ndarray | bytes)
    return first, source if is_held else itertools.chain(seen, items)
