"""Reading text as integer ids. Each module imports only those before it in this table.

| Module | Gives |
|---|---|
| `vocabulary` | The words that a model keeps. |
| `sources` | The bytes of files, folders and streams. |
| `decoding`, `delimited`, `tables`, `blocks` | UTF-8, a column's texts, and blocks of tokens. |
| `parts`, `words`, `sentences`, `encoding` | Ids, for blocks or for lists of tokens. |
| `readers`, `corpus` | gensim's file readers, and `Corpus`. |
| `pruning`, `any_source` | Counts in bounded memory, and a corpus from any input of `train`. |
"""

from fastvec.corpus.corpus import Corpus, as_corpus
from fastvec.corpus.readers import LineSentence, PathLineSentences, Text8Corpus

__all__ = ["Corpus", "LineSentence", "PathLineSentences", "Text8Corpus", "as_corpus"]
