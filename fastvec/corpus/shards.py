"""A corpus that stays on the workers of a Dask cluster, one shard each."""

import codecs
import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from fastvec.corpus.corpus import Corpus, as_corpus
from fastvec.corpus.encoding import Format, encode_files
from fastvec.corpus.parts import count_ids
from fastvec.corpus.pieces import Piece, PieceStream, split_files, visible_files
from fastvec.corpus.placement import Placement
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sources import Sources, is_saved, no_words


def _read_shard(pieces: list[Piece], encoding: str, tokenize: str, threads: int) -> Corpus:
    sources: list[Any] = [
        piece.path if piece.end is None else PieceStream(piece) for piece in pieces
    ]
    return Corpus(*encode_files(sources, Format(encoding, tokenize), threads))


def _part(corpus: Corpus, shard: int, shards: int) -> Corpus:
    """One of a corpus's equal parts, cut between sentences."""
    cuts = corpus.offsets.searchsorted(np.linspace(0, corpus.total_words, shards + 1))
    cuts[-1] = len(corpus)
    offsets = corpus.offsets[cuts[shard] : cuts[shard + 1] + 1]
    ids = corpus.ids[offsets[0] : offsets[-1]]
    counts = count_ids(ids, len(corpus.counts))
    return Corpus(corpus.index_to_key, counts, ids, offsets - offsets[0])


def _load_shard(path: str, shard: int, shards: int) -> Corpus:
    return _part(Corpus.load(path), shard, shards)


def _summary(shard: Corpus) -> tuple[list[Any], np.ndarray, int]:
    return shard.index_to_key, shard.counts, len(shard)


class ShardedCorpus:
    """Only the vocabulary comes to the client. It is that of a `Corpus` of the same text."""

    def __init__(self, placement: Placement, shards: list[Any]) -> None:
        self.placement, self.shards = placement, shards
        summaries = [placement.submit(k, _summary, shard) for k, shard in enumerate(shards)]
        index: dict[Any, int] = defaultdict(itertools.count().__next__)
        self.numberings: list[np.ndarray] = []  # For each shard, its words' ids in the whole.
        self.sizes: list[int] = []
        self.counts, self._sentences = np.zeros(0, np.int64), 0
        for summary in summaries:
            keys, counts, sentences = summary.result()
            self.numberings.append(np.fromiter(map(index.__getitem__, keys), np.int32, len(keys)))
            self.counts = np.pad(self.counts, (0, len(index) - len(self.counts)))
            self.counts[self.numberings[-1]] += counts
            self.sizes.append(int(counts.sum()))
            self._sentences += sentences
        self.index_to_key, self.total_words = list(index), sum(self.sizes)

    def __len__(self) -> int:
        return self._sentences

    def every(self, step: int) -> np.ndarray:
        """`Corpus.every` of the whole."""
        starts = itertools.accumulate(self.sizes, initial=0)
        parts = [
            self.placement.submit(k, Corpus.every, shard, step, -next(starts) % step)
            for k, shard in enumerate(self.shards)
        ]
        return np.concatenate([self.numberings[k][part.result()] for k, part in enumerate(parts)])

    @classmethod
    def from_file(
        cls, path: Sources, client: Any, *, encoding: str = "utf-8", tokenize: str = "whitespace"
    ) -> "ShardedCorpus":
        """Have the workers read files that all of them can see."""
        placement = Placement(client)
        # In other encodings, a line's end cannot be told from its bytes alone.
        is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
        files = [
            (name, size, plain and is_utf8) for name, size, plain in visible_files(client, path)
        ]
        count, only = len(placement), files[0][0] if len(files) == 1 else None
        if only and tokenize == "whitespace" and placement.submit(0, is_saved, only).result():
            shards = [placement.submit(k, _load_shard, only, k, count) for k in range(count)]
        else:
            shards = [
                placement.submit(k, _read_shard, pieces, encoding, tokenize, placement.threads(k))
                for k, pieces in enumerate(split_files(files, count))
            ]
        corpus = cls(placement, shards)
        if not corpus.total_words:
            raise no_words(path)
        return corpus

    @classmethod
    def from_corpus(cls, corpus: Corpus, client: Any) -> "ShardedCorpus":
        """Send out a corpus that the client holds."""
        placement = Placement(client)
        parts = (_part(corpus, k, len(placement)) for k in range(len(placement)))
        return cls(placement, list(itertools.starmap(placement.send, enumerate(parts))))


def as_shards(client: Any, sentences: Any, corpus_file: Sources | None) -> ShardedCorpus:
    """`as_corpus` for a cluster."""
    if corpus_file is None and isinstance(sentences, ShardedCorpus):
        return sentences
    if corpus_file is None and isinstance(sentences, LineSentence) and sentences.is_whole_files:
        return ShardedCorpus.from_file(sentences.files, client, encoding=sentences.encoding)
    if sentences is None and corpus_file is not None:
        return ShardedCorpus.from_file(corpus_file, client)
    return ShardedCorpus.from_corpus(as_corpus(sentences, corpus_file, None), client)
