"""Tagged documents: reading their tags, numbering those without, and giving each tag a row."""

import itertools
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.machine import require_memory
from fastvec._support.ragged import starts_of
from fastvec.corpus import Corpus
from fastvec.corpus.corpus import require_one_source
from fastvec.corpus.sources import Sources
from fastvec.models.vocabulary import rows_in
from fastvec.vectors import KeyedVectors
from fastvec.vectors.keys import key_list

_BYTES_PER_TAG = 150
_BATCH = 1 << 20
_SAMPLED_TOKENS = 1000

Numbered = list[list[int]]
"""Each entry holds a corpus's first number, how many documents it has, and their digest."""


class TaggedDocument(NamedTuple):
    """A document for `Doc2Vec`.

    Attributes:
        words: Its tokens.
        tags: Strings or integers from 0 up. Each distinct tag gets a vector.
    """

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """One document a line, tagged with its number from 0. Blank lines count.

    Args:
        source: A path or an open file, compressed or not.
    """

    def __init__(self, source: Sources) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        for number, words in enumerate(Corpus.from_file(self.rewound(), keep_blank=True)):
            yield TaggedDocument(words, [number])

    def rewound(self) -> Sources:
        """The source, from its start if it is a file that can seek."""
        if hasattr(self.source, "seekable") and self.source.seekable():
            self.source.seek(0)  # type: ignore[union-attr]
        return self.source


class TagLists:
    """Document d has the tags `keys[ids[k]]`, for k in `starts[d]:starts[d + 1]`."""

    def __init__(self) -> None:
        self._index: dict[Any, int] = defaultdict(itertools.count().__next__)
        self._ids: list[int] = []
        self._starts = [0]

    def words_of(self, documents: Iterable[Any]) -> Iterator[Any]:
        """Yield each document's words, and record its tags."""
        if isinstance(documents, str | bytes) or not isinstance(documents, Iterable):
            raise TypeError(
                "documents must be an iterable of TaggedDocument: a path is corpus_file"
            )
        for document in documents:
            try:
                words, tags = document.words, document.tags
            except AttributeError:
                raise TypeError(
                    f"each document needs words and tags, as TaggedDocument(words, [tag]) has, "
                    f"and is not {document!r:.40}"
                ) from None
            tags = tags if type(tags) is list else key_list(tags)
            self._ids += map(self._index.__getitem__, tags)
            self._starts.append(len(self._ids))
            yield words

    def attach(self, corpus: Corpus) -> "TaggedCorpus":
        keys = [key.item() if isinstance(key, np.generic) else key for key in self._index]
        # A data frame turns a column of integers into floats if a value is missing.
        keys = [int(key) if type(key) is float and key.is_integer() else key for key in keys]
        starts, ids = np.array(self._starts, np.int64), np.array(self._ids, np.int32)
        return TaggedCorpus(corpus, keys, starts, ids)


class TaggedCorpus(Corpus):
    """Sentence d has the tags `tags[tag_ids[tag_starts[d] : tag_starts[d + 1]]]`."""

    is_numbered = False

    def __init__(
        self, corpus: Corpus, tags: Sequence[Any], starts: np.ndarray, ids: np.ndarray
    ) -> None:
        vars(self).update(vars(corpus))
        self.tags, self.tag_starts, self.tag_ids = tags, starts, ids
        self._rows: tuple[Any, int, np.ndarray] = None, 0, ids[:0]

    @classmethod
    def numbered(cls, corpus: Corpus) -> "TaggedCorpus":
        """Tag each line with its number. Blank lines that the reader skipped are put back."""
        if len(blank := corpus.blank_lines):
            before = blank - np.arange(len(blank))  # These count the sentences above each blank.
            offsets = np.insert(corpus.offsets, before, corpus.offsets[before])
            origin = corpus.tokenizer, corpus.phrases
            corpus = Corpus(corpus.index_to_key, corpus.counts, corpus.ids, offsets, *origin)
        starts = np.arange(len(corpus) + 1, dtype=np.int64)
        tagged = cls(corpus, range(len(corpus)), starts, starts[:-1].astype(np.int32))
        tagged.is_numbered = True
        return tagged

    def tag_rows(self, dv: KeyedVectors) -> np.ndarray:
        """Each tag's row, or -1. They are looked up again only after a sort or new keys."""
        if self._rows[0] is not dv.index_to_key or self._rows[1] != len(dv):
            self._rows = dv.index_to_key, len(dv), rows_in(dv, self.tags)
        return self._rows[2]

    def per_tag(self, per_document: np.ndarray) -> np.ndarray:
        """For each tag, the sum over its documents."""
        weights = np.repeat(per_document, np.diff(self.tag_starts))
        return np.bincount(self.tag_ids, weights, len(self.tags))

    def rows_by_document(self, dv: KeyedVectors) -> tuple[np.ndarray, np.ndarray]:
        """`tag_starts` and `tag_ids` for the rows of `dv`, without tags that it lacks."""
        rows = self.tag_rows(dv)
        if (rows < 0).any():
            warnings.warn(
                f"{(rows < 0).sum()} tags, such as {self.tags[int(rows.argmin())]!r}, have no "
                "vector and are not trained: add them by build_vocab with update=True",
                stacklevel=2,
            )
        rows = rows[self.tag_ids]
        return starts_of(rows >= 0)[self.tag_starts], rows[rows >= 0]


def split_documents(
    documents: Any, file: Sources | None
) -> tuple[Any, Sources | None, Callable[[Corpus], TaggedCorpus]]:
    """Separate the documents' words from their tags.

    The words come as sentences or as a file. The function then tags the corpus that they give.
    """
    require_one_source(documents, file)
    if type(documents) is TaggedLineDocument:
        return None, documents.rewound(), TaggedCorpus.numbered
    if documents is None or isinstance(documents, Corpus):
        return documents, file, TaggedCorpus.numbered
    tags = TagLists()
    return tags.words_of(documents), None, tags.attach


def numbers_for(
    corpus: Corpus, known: Numbered, free: int, by_words: bool
) -> tuple[Sequence[int], Numbered]:
    """Each document's number, and a record of the new documents, whose numbers start at `free`.

    A further file's documents follow those that a model has. So the model keeps a record of each
    corpus that it has numbered, and gives that corpus the same numbers whenever it comes again.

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


def has_known_word(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """Whether each sentence has a word with a row.

    Most sentences start with one, so the search looks at twice as many words in each pass.
    """
    found, (begins, ends) = np.zeros(len(corpus), bool), (corpus.offsets[:-1], corpus.offsets[1:])
    left, seen = np.flatnonzero(begins < ends), 0
    while len(left):
        width = max(1, min(seen, _BATCH // len(left)))
        places = np.minimum(begins[left, None] + seen + np.arange(width), ends[left, None] - 1)
        found[left], seen = (rows[corpus.ids[places]] >= 0).any(axis=1), seen + width
        left = left[~found[left] & (begins[left] + seen < ends[left])]
    return found


def add_tags(dv: KeyedVectors, corpus: TaggedCorpus, update: bool, size: int) -> None:
    """Give `dv` the corpus's tags, and count each one's documents and words."""
    tags = _with_new_tags(dv.index_to_key if update else [], corpus.tags, 4 * size)
    dv.index_to_key, dv.key_to_index = tags, dict(zip(tags, range(len(tags)), strict=True))
    dv.expandos = dv.expandos if update else {}
    counts = {"doc_count": np.ones(len(corpus)), "word_count": np.diff(corpus.offsets)}
    dv.allocate_vecattrs(list(counts), [int, int])
    rows = corpus.tag_rows(dv)
    for name, per_document in counts.items():
        dv.expandos[name][rows] += corpus.per_tag(per_document).astype(np.int64)


def _with_new_tags(old: list[Any], tags: Sequence[Any], row_bytes: int) -> list[Any]:
    """List the tags as gensim does: all integers up to the largest, in order, and then the rest."""
    if isinstance(tags, range) and not old:
        return list(tags)
    numbers = [tag for tag in tags if isinstance(tag, int)]
    if min(numbers, default=0) < 0:
        raise ValueError(f"an integer tag is a row number, so {min(numbers)} must be a string")
    count = max(numbers, default=-1) + 1
    require_memory(
        count * (row_bytes + _BYTES_PER_TAG),
        f"a row for each integer tag up to {count - 1}",
        "number the documents from 0, or make their tags strings",
    )
    return list(dict.fromkeys(itertools.chain(old, range(count), tags)))
