"""Blocks of text as ids. Each thread numbers the words of one block at a time, in a kernel."""

import threading
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.threads import thread_map
from fastvec.corpus.blocks import read_blocks, text_blocks
from fastvec.corpus.columns import cells
from fastvec.corpus.decoding import decoded_lines, line_of, wrong_encoding
from fastvec.corpus.parts import FEW_WORDS, Encoded, Part, Reader, join, join_known
from fastvec.corpus.sentences import encode_sentences
from fastvec.corpus.sources import Source, label
from fastvec.corpus.tables import read_column
from fastvec.corpus.words import ProseWords, Words
from fastvec.text import FASTTEXT_RULES, Tokenizer, checked_tokenizer, tokenize

_MOST_READERS = 8  # Each thread holds a few blocks, and one thread merges the words of all.
# Readers start afresh when they hold this many words between them, which bounds their memory.
_READERS_WORDS = 1 << 21

Report = Callable[[int], object]
"""Gets the number of tokens in each part that is read."""


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Format:
    """How files are read: the arguments of `Corpus.from_file`, and `LineSentence`'s `limit`."""

    encoding: str = "utf-8"
    tokenize: Tokenizer | None = None
    column: str | None = None
    keep_blank: bool = False
    limit: int | None = None
    as_fasttext: bool = False  # Split as fastText does, which takes any file for plain text.

    def __post_init__(self) -> None:
        if not self.as_fasttext:
            checked_tokenizer(self.tokenizer)
        if not isinstance(self.column, str | None):
            raise TypeError(f"column must be a column's name, not {self.column!r}")

    @property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer that was asked for, or else the default."""
        if self.as_fasttext:
            return FASTTEXT_RULES
        default = "whitespace" if self.column is None else "words"
        return default if self.tokenize is None else self.tokenize


class _TextReader(Reader):
    def __init__(self, tokenizer: str, errors: str) -> None:
        super().__init__()
        is_plain = tokenizer in ("whitespace", FASTTEXT_RULES)
        self.words = Words(tokenizer) if is_plain else ProseWords(tokenizer, errors)
        self._errors = errors

    def read(self, block: bytes) -> Part:
        known = len(self.words)
        ids, line_ends = self.words.add_text(block)
        # Checking the distinct words checks the whole block.
        (new_words := self.words.spellings(known)).decode(errors=self._errors)
        return Part(self, new_words, ids, line_ends)


def _read_parts(
    blocks: Iterable[tuple[Any, bytes]], tokenizer: str, errors: str, workers: int, most: int
) -> Iterator[tuple[Any, Part | int]]:
    """Yield each block's tag with its part, or with the number of its line that is not UTF-8."""
    local = threading.local()

    def read(item: tuple[Any, bytes]) -> tuple[Any, Part | int]:
        tag, block = item
        if not hasattr(local, "reader") or local.reader.words.load > most:
            local.reader = _TextReader(tokenizer, errors)
        try:
            return tag, local.reader.read(block)
        except UnicodeDecodeError:
            del local.reader
            # That error's position is among the new words, so the block is decoded for its line.
            try:
                block.decode()
            except UnicodeDecodeError as error:
                return tag, line_of(error)
            raise

    return thread_map(read, blocks, workers)


def file_parts(
    sources: list[Source],
    format: Format,
    workers: int,
    most_words: int,
    report: Report = _ignore,
    skipped: Callable[[np.ndarray], object] = _ignore,
) -> Iterator[Part]:
    """Read plain text files as parts. A reader starts afresh once it holds over `most_words`.

    Unless the format keeps blank lines, `skipped` gets their numbers among all lines, from 0.
    """
    is_text = None if format.as_fasttext else bool(format.tokenize)
    blocks = (
        (k, block)
        for k, source in enumerate(sources)
        for block in read_blocks(source, format.encoding, format.limit, is_text)
    )
    assert isinstance(format.tokenizer, str), "a function is given whole lines"
    lines, total, unended = [0] * len(sources), 0, 0
    for k, part in _read_parts(blocks, format.tokenizer, "strict", workers, most_words):
        if isinstance(part, int):
            raise wrong_encoding(label(sources[k]), format.encoding, lines[k] + part)
        lines[k], total = lines[k] + len(part.ends), total + len(part.ends)
        if not format.keep_blank:
            ends = np.concatenate([[-unended], part.ends], dtype=np.int64)
            is_blank = np.diff(ends) == 0
            skipped(np.flatnonzero(is_blank) + np.int64(total - len(is_blank)))
            part = part._replace(ends=ends[1:][~is_blank])
            unended = len(part.ids) - int(ends[-1])
        report(len(part.ids))
        yield part


class Read(NamedTuple):
    """The ids that were read from files, and how they were read."""

    encoded: Encoded
    tokenizer: Tokenizer | None  # It is None for a column of token lists.
    blank_lines: np.ndarray  # These lines, numbered from 0, were skipped.


def encode_files(
    sources: list[Source],
    format: Format,
    workers: int,
    known: Container[Any] | None = None,
    report: Report = _ignore,
) -> Read:
    """Read files as ids. In plain text, words that are not in `known`, if given, share one key."""
    workers, blank = min(workers, _MOST_READERS), [np.zeros(0, np.int64)]
    if format.column is not None:
        has_lists, column = read_column(sources, format.column, format.encoding, format.keep_blank)
        if not has_lists:
            encoded = encode_texts(column, format.tokenizer, workers, report)
            return Read(encoded, format.tokenizer, blank[0])
        if format.tokenize is not None:
            raise ValueError(f"tokenize is for texts: the column {format.column!r} has tokens")
        return Read(encode_sentences(column), None, blank[0])
    if callable(format.tokenizer):
        return _encode_lines(sources, format, report)
    most = _READERS_WORDS // workers if known is None else FEW_WORDS
    parts = file_parts(sources, format, workers, most, report, blank.append)
    if known is None:
        encoded = _join_text(parts, format.tokenizer, workers)
    else:
        encoded = join_known(parts, known)
    return Read(encoded, format.tokenizer, np.concatenate(blank))


def encode_texts(
    texts: Iterable[Any], tokenizer: Tokenizer, workers: int, report: Report = _ignore
) -> Encoded:
    """Read strings as ids, with one sentence for each string."""
    if callable(tokenizer):
        return encode_sentences(_tokenized(cells(texts), tokenizer, report))
    workers, blocks = min(workers, _MOST_READERS), enumerate(text_blocks(texts))
    most = _READERS_WORDS // workers

    def parts() -> Iterator[Part]:
        for _, part in _read_parts(blocks, tokenizer, "surrogatepass", workers, most):
            assert isinstance(part, Part), "Python's own strings always decode"
            report(len(part.ids))
            yield part

    return _join_text(parts(), tokenizer, workers)


def _encode_lines(sources: list[Source], format: Format, report: Report) -> Read:
    """Read plain text files with a user's tokenizer."""
    lines = (
        line.removesuffix("\n")
        for source in sources
        for line in decoded_lines(
            read_blocks(source, format.encoding, format.limit), label(source), format.encoding
        )
    )
    encoded, blank = encode_texts(lines, format.tokenizer, 1, report), np.zeros(0, np.int64)
    if not format.keep_blank:
        blank = np.flatnonzero(np.diff(encoded.offsets) == 0)
        encoded = encoded._replace(offsets=np.delete(encoded.offsets, blank))
    return Read(encoded, format.tokenizer, blank)


def _tokenized(texts: Iterable[Any], tokenizer: Tokenizer, report: Report) -> Iterator[list[str]]:
    for text in texts:
        report(len(tokens := tokenize(text, tokenizer)))
        yield tokens


def _join_text(parts: Iterable[Part], tokenizer: str, workers: int) -> Encoded:
    words = Words(tokenizer)
    return join(parts, lambda new: words.add_text(new)[0], words.as_keys, workers)
