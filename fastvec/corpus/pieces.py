"""Files as a cluster's workers see them, dealt out in pieces that end at line ends."""

import itertools
import os
import re
from typing import IO, Any, NamedTuple

from fastvec.corpus.sources import Sources, list_sources
from fastvec.storage.streams import plain_file, reading


class Piece(NamedTuple):
    """The lines of a file that start in bytes `begin:end`, or without `end` the whole file."""

    path: str
    begin: int = 0
    end: int | None = None


class PieceStream:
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


def visible_files(client: Any, sources: Sources) -> list[tuple[str, int, bool]]:
    is_one = isinstance(sources, str | os.PathLike) or hasattr(sources, "read")
    listed: Any = [sources] if is_one else list(sources)  # type: ignore[arg-type]
    if not all(isinstance(each, str | os.PathLike) and each != "-" for each in listed):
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
