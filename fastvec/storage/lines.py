"""Bytes as numbered lines of text, with errors that name the file and the line."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from fastvec.storage.bounded import CHUNK_BYTES
from fastvec.storage.streams import Source, name_of, reading

LONGEST_LINE = 1 << 25
_ADVICE = "; give the file's encoding, or save it as UTF-8"
_KEY_ADVICE = (
    f'{_ADVICE}. For a key that was cut off, pass unicode_errors="replace" (--unicode-errors)'
)


class EncodingError(UnicodeDecodeError):
    """A `UnicodeDecodeError`, as gensim raises, that says where it happened and what to do."""

    def __init__(self, error: UnicodeDecodeError, place: str, advice: str = _KEY_ADVICE) -> None:
        culprit = error.object[error.start : error.end]
        super().__init__(error.encoding, culprit, 0, len(culprit), error.reason)
        self.place, self.advice = place, advice

    def __str__(self) -> str:
        return f"{self.place}: {self.object!r} is not valid {self.encoding}{self.advice}"

    def __reduce__(self) -> tuple[Any, ...]:
        # Once Dask has installed tblib, a pickled `UnicodeDecodeError` loses its bytes.
        return _rebuilt, (self.args, self.place, self.advice)


def _rebuilt(args: tuple[Any, ...], place: str, advice: str) -> EncodingError:
    return EncodingError(UnicodeDecodeError(*args), place, advice)


def chunks_of(stream: IO[bytes], start: bytes = b"") -> Iterator[bytes]:
    """Yield `start`, and then the rest of `stream` a chunk at a time."""
    return chain([start] if start else [], iter(lambda: stream.read(CHUNK_BYTES), b""))


def line_blocks(
    chunks: Iterable[bytes],
    name: str,
    encoding: str,
    errors: str,
    advice: str = _KEY_ADVICE,
    newline: str = "",
    is_bounded: bool = True,
) -> Iterator[tuple[int, list[str]]]:
    """Decode chunks into lists of lines without their ends, each with its first line's number.

    Unless `newline` is given, a carriage return ends a line only in a file that has no line feeds,
    since a key can hold one. If `is_bounded`, a line over `LONGEST_LINE` characters is refused.
    """
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    number, pending = 1, ""
    for chunk in chain(chunks, [b""]):
        failure = None
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            text, failure = error.object[: error.start].decode(encoding, "ignore"), error
        except UnicodeError as error:  # UTF-16 raises this when its byte-order mark is missing.
            raise UnicodeError(f"{name} is not {encoding} text: {error}") from None
        pending += text
        if not newline:
            text = pending = pending.removeprefix("\ufeff")
            newline = "\n" if "\n" in pending else "\r" if "\r" in pending[:-1] else ""
        lines: list[str] = []
        if newline and newline in text:  # Searching all of a long line again would be quadratic.
            *lines, pending = pending.split(newline)
        if pending and not chunk and not failure:
            lines.append(pending)
        yield number, lines
        number += len(lines)
        if failure:
            raise EncodingError(failure, f"{name}, line {number}", advice) from None
        if is_bounded and len(pending) > LONGEST_LINE:
            raise ValueError(f"{name}, line {number}: longer than {LONGEST_LINE:,} characters")


def read_lines(source: Source, encoding: str, errors: str = "strict") -> list[tuple[int, str]]:
    """Read the lines that are not blank, each with its number."""
    with reading(source) as stream:
        blocks = line_blocks(chunks_of(stream), name_of(source), encoding, errors, _ADVICE)
        return [
            (number, line.rstrip("\r"))
            for first, lines in blocks
            for number, line in enumerate(lines, first)
            if line.strip()
        ]
