"""gensim's three file readers. A model reads them in a kernel, without iterating."""

import sys
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Any

from fastvec._support.machine import worker_count
from fastvec.corpus.blocks import read_blocks
from fastvec.corpus.decoding import line_of, wrong_encoding
from fastvec.corpus.encoding import Format, encode_files
from fastvec.corpus.parts import Encoded, cut_sentences
from fastvec.corpus.sources import Source, Sources, is_open_file, label, list_sources


class LineSentence:
    """One sentence a line, as lists of words.

    Args:
        source: A file, several files, a folder or a stream.
        max_sentence_length: The length at which a line is cut. With None it never is.
        limit: The number of lines to read from each file, or None for all.
        encoding: The text's encoding.
    """

    _LINES_END_SENTENCES = True

    def __init__(
        self,
        source: Sources,
        max_sentence_length: int | None = None,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
    ) -> None:
        if max_sentence_length is not None and max_sentence_length < 1:
            raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}")
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be at least 0, not {limit}")
        self.source, self.max_sentence_length = source, max_sentence_length
        self.limit, self.encoding = limit, encoding

    def __iter__(self) -> Iterator[list[str]]:
        """Read lazily, since other libraries stream files that are larger than memory."""
        longest = self.max_sentence_length or sys.maxsize
        held: list[str] = []
        for words, ends_line in self._line_parts():
            held += words
            is_whole = ends_line and self._LINES_END_SENTENCES
            stop = len(held) if is_whole else len(held) - len(held) % longest
            yield from (held[at : at + longest] for at in range(0, stop, longest))
            del held[:stop]
        if held:
            yield held

    @property
    def files(self) -> Sources:
        """The files, folders or streams that are read."""
        return self.source

    @property
    def is_plain(self) -> bool:
        """False for a subclass that iterates in its own way, and so must be iterated."""
        return type(self).__iter__ is LineSentence.__iter__

    @property
    def is_whole_files(self) -> bool:
        """Whether the sentences are exactly the lines of files that have paths."""
        is_cut = self.max_sentence_length is not None or self.limit is not None
        return self.is_plain and not is_cut and not is_open_file(self.source)

    def encode(self, workers: int | None, known: Container[Any] | None = None) -> Encoded:
        """The sentences as ids, read in a kernel.

        Args:
            workers: Threads, or None for every usable core.
            known: If given, all other words may become one placeholder, which bounds memory.

        Returns:
            The keys, the ids, and where each sentence starts.
        """
        format = Format(self.encoding, "whitespace", limit=self.limit)
        encoded = encode_files(self._rewound(), format, worker_count(workers), known).encoded
        offsets = encoded.offsets if self._LINES_END_SENTENCES else encoded.offsets[[0, -1]]
        if self.max_sentence_length is not None:
            offsets = cut_sentences(offsets, self.max_sentence_length)
        return encoded._replace(offsets=offsets)

    def _rewound(self) -> list[Source]:
        sources = list_sources(self.files)
        for source in sources:
            if hasattr(source, "seekable") and source.seekable():
                source.seek(0)  # type: ignore[union-attr]
        return sources

    def _line_parts(self) -> Iterator[tuple[list[str], bool]]:
        """Yield lists of words, each with whether its line ends there or in a later block."""
        for source in self._rewound():
            done = 0
            for block in read_blocks(source, self.encoding, self.limit):
                try:
                    *lines, rest = block.decode().split("\n")
                except UnicodeDecodeError as error:
                    line = done + line_of(error)
                    raise wrong_encoding(label(source), self.encoding, line) from error
                done += len(lines)
                yield from ((line.split(), True) for line in lines)
                yield rest.split(), False


class PathLineSentences(LineSentence):
    """Every file in a folder, in the natural order of their names, one sentence a line.

    Args:
        source: A folder or a file.
        max_sentence_length: The length at which a line is cut. With None it never is.
        limit: The number of lines to read from each file, or None for all.
        encoding: The text's encoding.
    """

    @cached_property
    def input_files(self) -> list[str]:
        """The files' paths. Edit this list to leave files out, as in gensim."""
        return [str(source) for source in list_sources(self.source)]

    @property
    def files(self) -> Sources:
        """The files, folders or streams that are read."""
        return self.input_files


class Text8Corpus(LineSentence):
    """A file as one stream of words, whatever its lines.

    Args:
        fname: A file or a stream.
        max_sentence_length: The length of each sentence but the last.
    """

    _LINES_END_SENTENCES = False

    def __init__(self, fname: Source, max_sentence_length: int = 10_000) -> None:
        super().__init__(fname, max_sentence_length)

    @property
    def fname(self) -> Sources:
        """gensim's name for `source`."""
        return self.source

    @fname.setter
    def fname(self, fname: Sources) -> None:
        self.source = fname
