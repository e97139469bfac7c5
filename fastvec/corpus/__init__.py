"""Text in, integer ids out."""

from fastvec.corpus.corpus import Corpus, as_corpus
from fastvec.corpus.readers import LineSentence, PathLineSentences, Text8Corpus

__all__ = ["Corpus", "LineSentence", "PathLineSentences", "Text8Corpus", "as_corpus"]
