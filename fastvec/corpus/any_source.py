"""A corpus from whatever a user has: files, a table, texts or lists of tokens."""

import itertools
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import numpy as np
import regex

from fastvec._support.ragged import members_of
from fastvec.corpus.columns import cells, is_column
from fastvec.corpus.corpus import Corpus, RemoteCorpus, has_to_corpus
from fastvec.corpus.delimited import column_name
from fastvec.corpus.parts import BATCH_TOKENS
from fastvec.corpus.printed import holds_lists, is_list
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sources import is_open_file
from fastvec.corpus.tables import as_list
from fastvec.storage.spool import Spool
from fastvec.text import Tokenizer, column_names, is_missing, is_table, one_column
from fastvec.unspaced import is_unspaced

# In raw prose about a tenth of the tokens are a word with a mark such as a comma after it.
_CLOSING = r"\p{P}*?[\p{Terminal_Punctuation}…]\p{P}*+"
_MARKED_WORD = regex.compile(rf"\p{{P}}*+(?:[\p{{L}}\p{{M}}]|['’-](?=\p{{L}}))++(?>{_CLOSING})")
_LONE_MARK = regex.compile(r"[\p{Terminal_Punctuation}…]+")
_RAW_SHARE = 0.02
_MOST_SPACES_IN_PATH = 20
_SAMPLED_TOKENS, _SAMPLED_LETTERS = 4096, 2000


def read_any(
    source: Any,
    column: str | None,
    encoding: str,
    tokenize: Tokenizer | None,
    workers: int | None,
    progress: bool,
) -> Corpus:
    """Read the corpus that the arguments of `fastvec.train` describe."""
    if is_table(source := one_column(source) if column is None else source):
        names = column_names(source)
        if column is None:
            raise ValueError(f"column must be one of the table's, {names}")
        return read_items(source[column_name("the table", column, names)], tokenize, workers)
    if isinstance(source, RemoteCorpus):
        raise TypeError("train counts on one machine: give a ShardedCorpus to Word2Vec")
    if isinstance(source, str) and ("\n" in source or source.count(" ") > _MOST_SPACES_IN_PATH):
        raise ValueError("a string is a file's path: give texts in a list")
    first, source = (None, source) if _is_file(source) else _peek(source)
    if _is_file(source) or (_is_file(first) and not isinstance(first, str)):
        read = partial(
            Corpus.from_file,
            source,
            column=column,
            encoding=encoding,
            workers=workers,
            progress=progress,
        )
        corpus = cast(Corpus, read_detecting_prose(read, tokenize))
        if not tokenize and corpus.tokenizer == "whitespace" and not corpus.phrases:
            corpus.tokenizer = None  # Another program has tokenized the text.
        return corpus
    if column is not None:
        raise ValueError("column needs a table or its file. Give several files as pathlib.Path")
    if any(map(_names_file, source[:10] if isinstance(source, list | tuple) else [first])):
        raise ValueError(
            "these strings could be texts or the names of files: give files as pathlib.Path, "
            "and texts as Corpus.from_texts(texts)"
        )
    return read_items(source, tokenize, workers)


def read_items(items: Any, tokenize: Tokenizer | None, workers: int | None) -> Corpus:
    """Read texts or lists of tokens, as the first item tells. No string is taken for a path."""
    first, items = _peek(items)
    has_printed_lists = False  # A data frame that was read from a CSV has its lists as strings.
    if isinstance(first, str) and (not first or is_list(first)) and tokenize is None:
        has_printed_lists, items = holds_lists(cells(items), lambda cell: cell)
    if has_printed_lists:
        items = map(as_list, items)
    elif isinstance(first, str):
        corpus = Corpus.from_texts(items, tokenize=tokenize or "words", workers=workers)
        return corpus if tokenize else split_if_unspaced(corpus)
    if tokenize is not None and first is not None:
        raise ValueError("tokenize is for files and texts: this source is tokens already")
    return items if isinstance(items, Corpus) else Corpus.from_sentences(items, workers=workers)


def split_if_unspaced(corpus: Corpus) -> Corpus:
    return retokenized(corpus, "icu") if _lacks_spaces(corpus) else corpus


def read_detecting_prose(
    read: Callable[..., Corpus | RemoteCorpus],
    tokenize: Tokenizer | None,
    expected: Tokenizer | None = None,
) -> Corpus | RemoteCorpus:
    """Call `read(tokenize=...)`. With none named, unspaced text gets "icu" and raw prose "words".

    `expected` is the tokenizer of a run that is being resumed, and takes the place of the guess.
    """
    corpus = read(tokenize=tokenize)
    if tokenize or corpus.tokenizer not in ("whitespace", "words") or corpus.phrases:
        return corpus
    wanted = expected or ("icu" if _lacks_spaces(corpus) else "words" if is_raw(corpus) else None)
    if wanted not in ("words", "icu") or wanted == corpus.tokenizer:
        return corpus
    return retokenized(corpus, wanted) if isinstance(corpus, Corpus) else read(tokenize=wanted)


def _lacks_spaces(corpus: Corpus | RemoteCorpus) -> bool:
    """Judge by a sample of the tokens, in which each word has its share."""
    size = min(corpus.total_words, _SAMPLED_TOKENS)
    places = (np.arange(size) + 0.5) * (corpus.total_words / max(size, 1))
    words = np.cumsum(corpus.counts).searchsorted(places).tolist()
    return is_unspaced(" ".join(corpus.index_to_key[word][:_SAMPLED_LETTERS] for word in words))


def is_raw(corpus: Corpus | RemoteCorpus) -> bool:
    """Whether a text that was split at white space is raw prose, with punctuation on its words.

    Tokenized text also has such words, namely abbreviations, but it has more marks that stand
    alone.
    """
    if corpus.tokenizer != "whitespace" or corpus.phrases:
        return False
    keys = corpus.index_to_key
    mixed = np.flatnonzero(~np.fromiter(map(str.isalnum, keys), bool, len(keys))).tolist()
    unusual = [word for word in mixed if not keys[word][-1].isalnum()]
    marked, alone = (
        corpus.counts[[word for word in unusual if pattern.fullmatch(keys[word])]].sum()
        for pattern in (_MARKED_WORD, _LONE_MARK)
    )
    return bool(marked > max(alone, _RAW_SHARE * corpus.total_words))


def retokenized(corpus: Corpus, method: Tokenizer) -> Corpus:
    """Split a corpus's tokens further, by "words" or "icu", without reading it again."""
    pieces = Corpus.from_texts(corpus.index_to_key, tokenize=method)
    sizes, offsets = np.diff(pieces.offsets), np.zeros(len(corpus.offsets), np.int64)
    with Spool(np.int32) as ids:
        for begin in range(0, corpus.total_words, BATCH_TOKENS):
            batch = corpus.ids[begin : begin + BATCH_TOKENS]
            ending = slice(*corpus.offsets.searchsorted([begin, begin + len(batch)], "right"))
            # Each sentence that ends in this batch now ends after its last token's pieces.
            offsets[ending] = len(ids) + np.cumsum(sizes[batch])[corpus.offsets[ending] - begin - 1]
            ids.append(members_of(pieces.offsets, pieces.ids, batch))
        origin = method, (), corpus.blank_lines
        return Corpus(pieces.index_to_key, None, ids.array(), offsets, *origin)


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or is_open_file(source)


def _names_file(text: Any) -> bool:
    return isinstance(text, str) and os.path.isfile(text)


def _peek(source: Any) -> tuple[Any, Any]:
    """Return the first item that is not missing, and a source that still has every item."""
    if not isinstance(source, Iterable):
        return None, source
    if isinstance(source, Corpus | LineSentence) or has_to_corpus(source):
        return [], source
    items, seen, first = iter(source), [], None
    for item in items:
        seen.append(item)
        if not is_missing(value := item.as_py() if hasattr(item, "as_py") else item):
            first = value
            break
    is_held = isinstance(source, list | tuple | np.ndarray | bytes) or is_column(source)
    return first, source if is_held else itertools.chain(seen, items)
