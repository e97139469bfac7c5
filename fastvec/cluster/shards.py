"""A corpus that stays on the workers of a Dask cluster, one shard each."""

import functools
import itertools
import zlib
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from fastvec.cluster.pieces import File, Piece, PieceStream, split_files, visible_files
from fastvec.cluster.placement import Placement
from fastvec.corpus.corpus import Corpus, RemoteCorpus, as_corpus, read_files
from fastvec.corpus.encoding import Format, encode_files
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sources import Sources, no_words
from fastvec.storage.spool import spooled
from fastvec.text import Tokenizer

_SAMPLED_TOKENS = 1 << 16

Deal = Callable[[Placement], list[Any]]
"""Gives each worker a shard, and returns their futures."""


def _read_shard(pieces: list[Piece], format: Format, threads: int) -> Corpus:
    sources: list[Any] = [
        piece.path if piece.end is None else PieceStream(piece) for piece in pieces
    ]
    try:
        encoded, tokenizer, _ = encode_files(sources, format, threads)
    except ValueError:
        # A piece counts lines from its own start, so the whole file is read for the right number.
        if pieces[0].begin:
            encode_files([pieces[0].path], format, threads, known=())
        raise
    return Corpus(*encoded, tokenizer)


def _part(corpus: Corpus, shard: int, shards: int) -> Corpus:
    """Copy one of a corpus's equal parts, which are cut between sentences."""
    cuts = corpus.offsets.searchsorted(np.linspace(0, corpus.total_words, shards + 1))
    cuts[-1] = len(corpus)
    offsets = corpus.offsets[cuts[shard] : cuts[shard + 1] + 1]
    ids = spooled(corpus.ids[offsets[0] : offsets[-1]], np.int32)
    origin = corpus.tokenizer, corpus.phrases
    return Corpus(corpus.index_to_key, None, ids, offsets - offsets[0], *origin)


def _load_shard(path: str, format: Format, shard: int, shards: int) -> Corpus:
    return _part(read_files(path, format, 1), shard, shards)


def _digest(shard: Corpus) -> int:
    keys = repr(shard.index_to_key).encode()
    return zlib.crc32(shard.ids.data, zlib.crc32(shard.offsets.data, zlib.crc32(keys)))


def _changed(files: list[File]) -> ValueError:
    names = files[0].path if len(files) == 1 else f"one of {len(files)} files from {files[0].path}"
    return ValueError(f"{names} has changed since the cluster first read it")


def _unchanged(shard: Corpus, digest: int, error: Exception) -> Corpus:
    if _digest(shard) != digest:
        raise error
    return shard


def _deal_files(files: list[File], format: Format, on: Placement) -> list[Any]:
    """Have each worker read its shard, and then check it against a digest of the first reading.

    Dask repeats both steps for a dead worker, so a file that has changed since is noticed.
    """
    count = len(on)
    if len(files) == 1 and files[0].is_saved:
        shards = [on.submit(k, _load_shard, files[0].path, format, k, count) for k in range(count)]
    else:
        shards = [
            on.submit(k, _read_shard, pieces, format, on.threads(k))
            for k, pieces in enumerate(split_files(files, count))
        ]
    digests = [on.submit(k, _digest, shard) for k, shard in enumerate(shards)]
    checked = [
        on.submit(k, _unchanged, shard, digests[k].result(), _changed(files))
        for k, shard in enumerate(shards)
    ]
    # The pieces were cut by the files' sizes, so those must not have changed either.
    if visible_files(on.client, [file.path for file in files], format) != files:
        raise _changed(files)
    return checked


def _deal_corpus(corpus: Corpus, on: Placement) -> list[Any]:
    return [on.send(k, _part(corpus, k, len(on))) for k in range(len(on))]


def _summary(shard: Corpus) -> tuple[Any, ...]:
    return shard.index_to_key, shard.counts, len(shard), shard.tokenizer, shard.phrases


class ShardedCorpus(RemoteCorpus):
    """A corpus on a Dask cluster. Build one with `from_file` or `from_corpus`.

    Only the vocabulary comes to the client. `index_to_key`, `counts`, `total_words`, `tokenizer`
    and `phrases` are those of a `Corpus` of the same text.

    Args:
        placement: The workers.
        deal: Gives each of them a shard.
    """

    def __init__(self, placement: Placement, deal: Deal) -> None:
        self.placement, self.shards = placement, deal(placement)
        self._deal = deal
        self._wider: ShardedCorpus | None = None
        summaries = [placement.submit(k, _summary, shard) for k, shard in enumerate(self.shards)]
        index: dict[Any, int] = defaultdict(itertools.count().__next__)
        self.numberings: list[np.ndarray] = []  # Each maps a shard's ids to those of the whole.
        self.sizes: list[int] = []
        self.counts, self._sentences = np.zeros(0, np.int64), 0
        for summary in summaries:
            keys, counts, sentences, tokenizer, self.phrases = summary.result()
            if not index:  # A shard with no words cannot tell texts from lists of tokens.
                self.tokenizer = tokenizer
            self.numberings.append(np.fromiter(map(index.__getitem__, keys), np.int32, len(keys)))
            self.counts = np.pad(self.counts, (0, len(index) - len(self.counts)))
            self.counts[self.numberings[-1]] += counts
            self.sizes.append(int(counts.sum()))
            self._sentences += sentences
        self.index_to_key, self.total_words = list(index), sum(self.sizes)

    def __len__(self) -> int:
        """The number of sentences."""
        return self._sentences

    def every(self, step: int) -> np.ndarray:
        """Sample the tokens evenly, as `Corpus.every` does.

        Args:
            step: The distance between the tokens.

        Returns:
            Their ids in the whole corpus.
        """
        starts = itertools.accumulate(self.sizes, initial=0)
        parts = [
            self.placement.submit(k, Corpus.every, shard, step, -next(starts) % step)
            for k, shard in enumerate(self.shards)
        ]
        return np.concatenate([self.numberings[k][part.result()] for k, part in enumerate(parts)])

    def spread(self) -> "ShardedCorpus":
        """Bring in the workers that have joined since the corpus was dealt out.

        Returns:
            The same corpus in one shard for each worker, or this one if it has enough shards.
        """
        if self._wider is None:
            self.placement.refresh()
            if len(self.placement.client.nthreads()) <= len(self.shards):
                return self
            wider = type(self)(Placement(self.placement.client), self._deal)
            step = self.total_words // _SAMPLED_TOKENS + 1
            if not (
                (wider.index_to_key, len(wider)) == (self.index_to_key, len(self))
                and np.array_equal(wider.counts, self.counts)
                and np.array_equal(wider.every(step), self.every(step))
            ):
                raise ValueError("the corpus has changed since the cluster first read it")
            self._wider = wider
        return self._wider.spread()

    @classmethod
    def from_file(
        cls,
        path: Sources,
        client: Any,
        *,
        column: str | None = None,
        encoding: str = "utf-8",
        tokenize: Tokenizer | None = None,
        keep_blank: bool = False,
    ) -> "ShardedCorpus":
        """Have the workers read files that all of them can see.

        Args:
            path: A file, several files, a folder or a saved corpus.
            client: A `distributed.Client`.
            column: The column of texts in CSV, TSV, JSON lines or Parquet.
            encoding: The text's encoding.
            tokenize: As for `Corpus.from_file`.
            keep_blank: Whether a blank line is an empty sentence, or is skipped.

        Returns:
            The corpus, with words numbered as first seen.
        """
        format, placement = Format(encoding, tokenize, column, keep_blank), Placement(client)
        files = visible_files(client, path, format)
        if not files:
            raise no_words(path)
        corpus = cls(placement, functools.partial(_deal_files, files, format))
        if not corpus.total_words:
            raise no_words(path)
        return corpus

    @classmethod
    def from_corpus(cls, corpus: Corpus, client: Any) -> "ShardedCorpus":
        """Send out a corpus that the client holds.

        Args:
            corpus: The corpus, which is cut between sentences.
            client: A `distributed.Client`.

        Returns:
            The corpus, with the same numbering.
        """
        return cls(Placement(client), functools.partial(_deal_corpus, corpus))


def as_shards(client: Any, sentences: Any, corpus_file: Sources | None) -> ShardedCorpus:
    """Do what `as_corpus` does, on the workers of a cluster."""
    if corpus_file is None and isinstance(sentences, ShardedCorpus):
        return sentences.spread()
    if corpus_file is None and isinstance(sentences, LineSentence) and sentences.is_whole_files:
        return ShardedCorpus.from_file(sentences.files, client, encoding=sentences.encoding)
    if sentences is None and corpus_file is not None:
        return ShardedCorpus.from_file(corpus_file, client)
    return ShardedCorpus.from_corpus(as_corpus(sentences, corpus_file, None), client)
