"""Files as a cluster's workers see them, dealt out in pieces that end at line ends."""

import itertools
import os
from typing import IO, Any, NamedTuple

from fastvec.corpus.decoding import is_utf8, lines_end_in_cr
from fastvec.corpus.encoding import Format
from fastvec.corpus.sources import (
    Sources,
    can_split,
    is_open_file,
    is_saved,
    list_sources,
    read_chunks,
    suffix,
)
from fastvec.corpus.tables import JSON_LINES, read_column

_ATTEMPTS = 3


class File(NamedTuple):
    """A file as a worker sees it."""

    path: str
    size: int
    is_split: bool  # This is true if the file can be dealt out in pieces.
    is_saved: bool


class Piece(NamedTuple):
    """The lines of a file that start in bytes `begin:end`, or without `end` the whole file."""

    path: str
    begin: int = 0
    end: int | None = None


class PieceStream:
    """A piece that can be read as an open file."""

    is_piece = True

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
        if (found := data.find(b"\n")) >= 0:
            return file.seek(found + 1 - len(data), os.SEEK_CUR)
    return file.tell()


def _describe(path: str, format: Format) -> File:
    size, saved = os.path.getsize(path) if os.path.isfile(path) else 1, is_saved(path)
    # A line feed is sure to end a sentence only in UTF-8, and only outside a CSV's quoted cells.
    has_lines = format.column is None or suffix(path) in JSON_LINES
    is_split = can_split(path) and is_utf8(format.encoding) and has_lines
    if is_split and not saved:
        start = next(read_chunks(path), b"")
        is_split = b"\n" in start.rstrip() and not lines_end_in_cr(start, format.column is not None)
    if is_split and format.column is not None:
        # A single piece may lack the column, so its absence from the whole file is reported here.
        read_column([path], format.column, format.encoding, format.keep_blank)
    return File(path, size, is_split, saved)


def _inspect(paths: list[str], format: Format) -> list[File] | str:
    """Describe the files on a worker, or return the reason why they cannot be read."""
    try:
        return [_describe(str(path), format) for path in list_sources(paths)]
    except OSError as error:
        return f"{error.filename or paths}: {error.strerror or error}"


def visible_files(client: Any, sources: Sources, format: Format) -> list[File]:
    """List the files behind `sources`, and check that every worker sees the same."""
    is_one = isinstance(sources, str | os.PathLike) or is_open_file(sources)
    listed: Any = [sources] if is_one else list(sources)  # type: ignore[arg-type]
    if not all(isinstance(each, str | os.PathLike) and each != "-" for each in listed):
        raise ValueError("a cluster reads files by their paths, not streams or standard input")
    paths = [
        path if "://" in str(path) else os.path.abspath(os.path.expanduser(path)) for path in listed
    ]
    answers: dict[str, Any] = {}
    for _ in range(_ATTEMPTS):
        client.wait_for_workers(1)
        answers = client.run(_inspect, paths, format, on_error="return")
        # `_inspect` raises no OSError, so one means that the worker has died. It is ignored.
        answers = {at: each for at, each in answers.items() if not isinstance(each, OSError)}
        if answers:
            break
    else:
        raise ConnectionError("the scheduler cannot reach any of its workers")
    for worker, answer in answers.items():
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, str):
            raise FileNotFoundError(f"the worker at {worker} cannot read {answer}")
    first, *others = answers.values()
    for other in others:
        if differing := set(first) ^ set(other):
            raise ValueError(f"the workers do not all see the same {min(differing)[0]}")
    return first


def split_files(files: list[File], count: int) -> list[list[Piece]]:
    """Deal the files' bytes out evenly and in order. A file that cannot be split goes whole."""
    total, at = max(1, sum(file.size for file in files)), 0
    shards: list[list[Piece]] = [[] for _ in range(count)]
    cuts = [total * shard // count for shard in range(count + 1)]
    for path, size, is_split, _ in files:
        if is_split:
            for shard, (begin, end) in zip(shards, itertools.pairwise(cuts), strict=True):
                if max(begin, at) < min(end, at + size):
                    shard.append(Piece(path, max(begin - at, 0), min(end - at, size)))
        else:
            shards[min(count - 1, (at + size // 2) * count // total)].append(Piece(path))
        at += size
    return shards
