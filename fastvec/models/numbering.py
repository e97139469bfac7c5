"""The numbers of documents that have no tags of their own, such as the lines of a file.

A further file's documents follow those that a model has. So the model keeps a record of each
corpus that it has numbered, and gives that corpus the same numbers whenever it comes again.
"""

import zlib
from collections.abc import Sequence

from fastvec.corpus import Corpus

_SAMPLED_TOKENS = 1000

Numbered = list[list[int]]
"""Each entry holds a corpus's first number, how many documents it has, and their digest."""


def numbers_for(
    corpus: Corpus, known: Numbered, free: int, by_words: bool
) -> tuple[Sequence[int], Numbered]:
    """Each document's number, and a record of the new documents, whose numbers start at `free`.

    The corpus may start with corpora that are `known`, as a file that has grown does. They are
    recognized by their documents' lengths and, with `by_words`, by a sample of their words.
    """
    spans: list[range] = []
    done = 0
    while done < len(corpus):
        seen = (
            range(first, first + count)
            for first, count, digest in sorted(known, key=lambda each: -each[1])
            if 0 < count <= len(corpus) - done and _digest(corpus, done, count, by_words) == digest
        )
        if (span := next(seen, None)) is None:
            break
        spans.append(span)
        done += len(span)
    new = []
    if rest := len(corpus) - done:
        spans.append(range(free, free + rest))
        new.append([free, rest, _digest(corpus, done, rest, by_words)])
    return spans[0] if len(spans) == 1 else [number for span in spans for number in span], new


def _digest(corpus: Corpus, first: int, count: int, by_words: bool) -> int:
    offsets = corpus.offsets[first : first + count + 1]
    ids = corpus.ids[offsets[0] : offsets[-1]]
    sample = ids[:: len(ids) // _SAMPLED_TOKENS + 1].tolist() if by_words else []
    words = ascii([corpus.index_to_key[word] for word in sample]).encode()
    return zlib.crc32(words, zlib.crc32((offsets - offsets[0]).astype("<i8").data))
