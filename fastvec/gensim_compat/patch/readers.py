"""Readers that cut long lines as gensim does, since programs written for it rely on that."""

from fastvec.corpus import readers
from fastvec.corpus.sources import Sources


class LineSentence(readers.LineSentence):
    """`fastvec.LineSentence`, with lines cut at 10,000 words by default."""

    def __init__(
        self,
        source: Sources,
        max_sentence_length: int | None = 10_000,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
    ) -> None:
        super().__init__(source, max_sentence_length, limit, encoding=encoding)


class PathLineSentences(LineSentence, readers.PathLineSentences):
    """`fastvec.PathLineSentences`, with lines cut at 10,000 words by default."""
