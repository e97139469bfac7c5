"""A corpus that stays on the workers of a Dask cluster, one shard each."""

import codecs
import itertools
import os
import re
import warnings
from collections import defaultdict
from typing import IO, Any, NamedTuple

import numpy as np

from fastvec.corpus.corpus import Corpus, as_corpus
from fastvec.corpus.encoding import count_ids, encode_files
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sources import Sources, list_sources, no_words
from fastvec.storage.streams import plain_file, reading

_WAIT_SECONDS = 60


class Placement:
    """Submits each shard's tasks to its own worker, or to any other once that one is gone."""

    def __init__(self, client: Any) -> None:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        self.client, self._threads = client, client.nthreads()
        self._homes = sorted(self._threads)

    def __len__(self) -> int:
        return len(self._homes)

    def threads(self, shard: int) -> int:
        return self._threads[self._homes[shard]]

    def refresh(self) -> None:
        """Give the shards of dead workers to those that joined since."""
        alive = self.client.nthreads()
        idle = sorted(set(alive) - set(self._homes))
        self._homes = [idle.pop() if idle and home not in alive else home for home in self._homes]
        self._threads |= alive

    def submit(self, shard: int, function: Any, *args: Any) -> Any:
        home = self._homes[shard]
        return self.client.submit(
            function, *args, workers=home, allow_other_workers=True, pure=False
        )

    def send(self, shard: int, value: Any) -> Any:
        """Unlike `scatter`, this leaves a copy with the scheduler, which outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(shard, _Parcel.open, _Parcel(value))


class _Parcel:
    """Keeps Dask from looking for tasks inside a value."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


class Piece(NamedTuple):
    """The lines of a file that start in bytes `begin:end`, or without `end` the whole file."""

    path: str
    begin: int = 0
    end: int | None = None


class _PieceStream:
    def __init__(self, piece: Piece) -> None:
        self.name = piece.path
        with open(piece.path, "rb") as file:
            self._at, self._end = _line_start(file, piece.begin), _line_start(file, piece.end or 0)

    def read(self, size: int) -> bytes:
        with open(self.name, "rb") as file:
            file.seek(self._at)
            data = file.read(min(size, self._end - self._at))
        self._at += len(data)
        return data


def _line_start(file: IO[bytes], at: int) -> int:
    """The start of the first line from `at` on, or the file's end."""
    if at == 0:
        return 0
    file.seek(at - 1)
    while data := file.read(1 << 16):
        if found := re.search(rb"[\n\r]", data):
            return file.tell() - len(data) + found.end()
    return file.tell()


def _inspect(paths: list[str]) -> list[tuple[str, int, bool]] | str:
    """Each file with its size and whether it can be split, or what is wrong."""
    files = []
    try:
        for path in map(str, list_sources(paths)):
            with reading(path):
                size = os.path.getsize(path) if os.path.isfile(path) else 1
                files.append((path, size, plain_file(path) is not None))
    except OSError as error:
        return f"{error.filename or paths}: {error.strerror or error}"
    return files


def _visible_files(client: Any, sources: Sources) -> list[tuple[str, int, bool]]:
    listed: Any = [sources] if isinstance(sources, str | os.PathLike) else sources
    if hasattr(listed, "read") or not all(
        isinstance(each, str | os.PathLike) and each != "-" for each in listed
    ):
        raise ValueError("a cluster reads files by their paths, not streams or standard input")
    paths = [
        path if "://" in str(path) else os.path.abspath(os.path.expanduser(path)) for path in listed
    ]
    answers = client.run(_inspect, paths)
    for worker, answer in answers.items():
        if isinstance(answer, str):
            raise FileNotFoundError(f"the worker at {worker} cannot read {answer}")
    first, *others = answers.values()
    for other in others:
        if differing := set(first) ^ set(other):
            raise ValueError(f"the workers do not all see the same {min(differing)[0]}")
    return first


def split_files(files: list[tuple[str, int, bool]], count: int) -> list[list[Piece]]:
    """Deal the files' bytes out evenly and in order. A file that cannot be split goes whole."""
    total, at = max(1, sum(size for _, size, _ in files)), 0
    shards: list[list[Piece]] = [[] for _ in range(count)]
    cuts = [total * shard // count for shard in range(count + 1)]
    for path, size, can_split in files:
        if can_split:
            for shard, (begin, end) in zip(shards, itertools.pairwise(cuts), strict=True):
                if max(begin, at) < min(end, at + size):
                    shard.append(Piece(path, max(begin - at, 0), min(end - at, size)))
        else:
            shards[min(count - 1, (at + size // 2) * count // total)].append(Piece(path))
        at += size
    return shards


def _read_shard(pieces: list[Piece], encoding: str, tokenize: str, threads: int) -> Corpus:
    sources: list[Any] = [
        piece.path if piece.end is None else _PieceStream(piece) for piece in pieces
    ]
    return Corpus(*encode_files(sources, encoding, tokenize, threads))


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

    @classmethod
    def from_file(
        cls, path: Sources, client: Any, *, encoding: str = "utf-8", tokenize: str = "whitespace"
    ) -> "ShardedCorpus":
        """Have the workers read files that all of them can see."""
        placement = Placement(client)
        # In other encodings, a line's end cannot be told from its bytes alone.
        is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
        files = [
            (name, size, plain and is_utf8) for name, size, plain in _visible_files(client, path)
        ]
        shards = [
            placement.submit(k, _read_shard, pieces, encoding, tokenize, placement.threads(k))
            for k, pieces in enumerate(split_files(files, len(placement)))
        ]
        corpus = cls(placement, shards)
        if not corpus.total_words:
            raise no_words(path)
        return corpus

    @classmethod
    def from_corpus(cls, corpus: Corpus, client: Any) -> "ShardedCorpus":
        """Send out a corpus that the client holds, cut between sentences."""
        placement, shards = Placement(client), []
        cuts = corpus.offsets.searchsorted(np.linspace(0, corpus.total_words, len(placement) + 1))
        cuts[-1] = len(corpus)
        for k, (first, last) in enumerate(itertools.pairwise(cuts)):
            offsets = corpus.offsets[first : last + 1]
            ids = corpus.ids[offsets[0] : offsets[-1]]
            counts = count_ids(ids, len(corpus.counts))
            shards.append(
                placement.send(k, Corpus(corpus.index_to_key, counts, ids, offsets - offsets[0]))
            )
        return cls(placement, shards)


def as_shards(client: Any, sentences: Any, corpus_file: Sources | None) -> ShardedCorpus:
    """`as_corpus` for a cluster."""
    if corpus_file is None and isinstance(sentences, ShardedCorpus):
        return sentences
    if corpus_file is None and isinstance(sentences, LineSentence) and sentences.is_whole_files:
        return ShardedCorpus.from_file(sentences.source, client, encoding=sentences.encoding)
    if sentences is None and corpus_file is not None:
        return ShardedCorpus.from_file(corpus_file, client)
    return ShardedCorpus.from_corpus(as_corpus(sentences, corpus_file, None), client)
