"""Text in, integer ids out. Each module imports only those before it in this table.

| Module | Gives |
|---|---|
| `sources` | The bytes of files, folders and streams. |
| `decoding`, `tables`, `blocks` | UTF-8, a column's texts, and blocks of whole tokens. |
| `parts`, `encoding`, `sentences` | Ids, for blocks or for lists of tokens. |
| `corpus` | A `Corpus`. |
| `pruning`, `shards` | Counts in bounded memory, and a corpus on a cluster. |
"""

from fastvec.corpus.corpus import Corpus, as_corpus
from fastvec.corpus.readers import LineSentence, PathLineSentences, Text8Corpus

__all__ = ["Corpus", "LineSentence", "PathLineSentences", "Text8Corpus", "as_corpus"]
