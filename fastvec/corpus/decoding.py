"""Bytes in any encoding as UTF-8, and the error for those that are not text."""

import codecs
from collections.abc import Iterable, Iterator
from typing import Any

# A byte that cannot be decoded becomes invalid UTF-8, which is found later, with its line.
codecs.register_error("fastvec.mark", lambda error: ("\udcff", error.end))

_MOST_RETURNS = 2  # Python's csv module on Windows can end a line in CR CR LF.


def is_utf8(encoding: str) -> bool:
    """Whether this is one of the names of UTF-8."""
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def wrong_encoding(name: str, encoding: str, line: int | None = None) -> ValueError:
    """The error for a file, or a line of one, that is not in `encoding`."""
    return ValueError(
        f"{name if line is None else f'{name}, line {line},'} is not {encoding} text: "
        "name its encoding, as in encoding='cp1252' or --encoding utf-16"
    )


def line_of(error: UnicodeDecodeError) -> int:
    """The line of the bad byte, from 1, in the bytes that were decoded."""
    return error.object.count(b"\n", 0, error.start) + 1


def as_utf8(chunks: Iterable[Any], name: str, encoding: str) -> Iterator[bytes]:
    """Chunks of bytes or strings as UTF-8. Whoever decodes that must check it."""
    decoder = None if is_utf8(encoding) else codecs.getincrementaldecoder(encoding)("fastvec.mark")
    try:
        for number, chunk in enumerate(chunks):
            if isinstance(chunk, str) or decoder:
                text = chunk if isinstance(chunk, str) else decoder.decode(chunk)  # type: ignore[union-attr]
                chunk = text.encode(errors="surrogatepass")
            # UTF-16 without a mark can be valid UTF-8, with a NUL beside every space.
            if number == 0 and chunk[:4096].count(0) > max(4, len(chunk[:4096]) // 16):
                raise wrong_encoding(name, encoding)
            yield chunk
        if decoder:
            yield decoder.decode(b"", final=True).encode(errors="surrogatepass")
    except UnicodeError as error:
        raise wrong_encoding(name, getattr(error, "encoding", encoding)) from error


def with_line_feeds(chunks: Iterable[bytes], has_returns: bool) -> Iterator[bytes]:
    """UTF-8 in which every line ends in one LF, and there is no CR.

    A CR that no LF follows becomes a space, unless the file `has_returns` for its line ends.
    """
    held = b""
    for chunk in chunks:
        if held or b"\r" in chunk:
            # The next chunk may start with the LF that goes with these.
            chunk, text = held + chunk, (held + chunk).rstrip(b"\r")
            held = chunk[len(text) :][-_MOST_RETURNS:]
            chunk = chunk[: len(chunk) - len(held)].replace(b"\r\n", b"\n")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n" if has_returns else b" ")
        yield chunk
    if held:
        yield b"\n" * (len(held) if has_returns else 1)


def decoded_lines(chunks: Iterable[bytes], name: str, encoding: str) -> Iterator[str]:
    """The lines of what `with_line_feeds` gives, with their ends and without byte-order marks."""
    for number, line in enumerate(_lines(chunks), 1):
        try:
            yield line.decode().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise wrong_encoding(name, encoding, number) from error


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for chunk in chunks:
        held.append(chunk)
        if b"\n" in chunk:
            *lines, last = b"".join(held).splitlines(keepends=True)
            yield from lines
            held = [last]
    yield from b"".join(held).splitlines(keepends=True)
