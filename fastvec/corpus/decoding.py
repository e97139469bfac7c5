"""Text in any encoding and with any line ends, as UTF-8 whose lines end in LF."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

from fastvec.corpus.sources import Source, is_piece, label
from fastvec.storage.lines import EncodingError, line_blocks

# A byte that cannot be decoded becomes invalid UTF-8, which is found later, with its line.
codecs.register_error("fastvec.mark", lambda error: ("\udcff", error.end))

_MOST_RETURNS = 2  # Python's csv module on Windows can end a line in CR CR LF.
_SAMPLE_BYTES = 4096  # At least this much of a source is seen before its form is judged.


def is_utf8(encoding: str) -> bool:
    "".encode(encoding)  # This refuses a codec that is not for text, such as "hex".
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def wrong_encoding(name: str, encoding: str, line: int | None = None) -> ValueError:
    """The error for a file, or a line of one, that is not in `encoding`."""
    return ValueError(
        f"{name if line is None else f'{name}, line {line},'} is not {encoding} text: "
        "name its encoding, as in encoding='cp1252' or --encoding utf-16"
    )


def line_of(error: UnicodeDecodeError) -> int:
    """The number, from 1, of the bad byte's line among the bytes that were being decoded."""
    return error.object.count(b"\n", 0, error.start) + 1


def lines_end_in_cr(start: bytes, is_table: bool) -> bool:
    """Whether a carriage return alone ends a line, in a file that starts with this UTF-8.

    In plain text it does only if no line feed parts the first lines. A table's first line decides
    for the table, since a quoted cell may hold another kind of line break.
    """
    if is_table:
        return bool(re.match(rb"[^\r\n]*\r+[^\r\n]", start))
    return b"\r" in start and b"\n" not in start.rstrip()


def utf8_chunks(
    source: Source, chunks: Iterable[bytes | str], encoding: str, is_table: bool
) -> Iterator[bytes]:
    """Convert a source's chunks to UTF-8 whose lines end in LF. There is always a first chunk."""
    utf8 = _as_utf8(chunks, label(source), encoding)
    start = [next(utf8, b"").removeprefix(codecs.BOM_UTF8)]
    while sum(map(len, start)) < _SAMPLE_BYTES and (chunk := next(utf8, None)) is not None:
        start.append(chunk)
    has_returns = not is_piece(source) and lines_end_in_cr(b"".join(start), is_table)
    return _with_line_feeds(itertools.chain(start, utf8), has_returns)


def _as_utf8(chunks: Iterable[bytes | str], name: str, encoding: str) -> Iterator[bytes]:
    """Convert chunks of bytes or strings to UTF-8. The caller must check that it is valid."""
    decoder = None if is_utf8(encoding) else codecs.getincrementaldecoder(encoding)("fastvec.mark")
    try:
        for number, chunk in enumerate(chunks):
            if decoder and not isinstance(chunk, str):
                chunk = decoder.decode(chunk)
            if isinstance(chunk, str):
                chunk = chunk.encode(errors="surrogatepass")
            # UTF-16 without a byte-order mark can be valid UTF-8, but it has many NUL bytes.
            sample = b"" if number else chunk[:_SAMPLE_BYTES]
            if sample.count(0) > max(4, len(sample) // 16):
                raise wrong_encoding(name, encoding)
            yield chunk
        if decoder:
            yield decoder.decode(b"", final=True).encode(errors="surrogatepass")
    except UnicodeError as error:
        raise wrong_encoding(name, getattr(error, "encoding", encoding)) from error


def _with_line_feeds(chunks: Iterable[bytes], has_returns: bool) -> Iterator[bytes]:
    """End every line in one LF. A lone CR ends a line if `has_returns`, and is else a space."""
    held = b""
    for chunk in chunks:
        if held or b"\r" in chunk:
            # Trailing CRs are held back, since the next chunk may start with their LF.
            chunk, text = held + chunk, (held + chunk).rstrip(b"\r")
            held = chunk[len(text) :][-_MOST_RETURNS:]
            chunk = chunk[: len(chunk) - len(held)].replace(b"\r\n", b"\n")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n" if has_returns else b" ")
        yield chunk
    if held:
        yield b"\n" * (len(held) if has_returns else 1)


def decoded_lines(chunks: Iterable[bytes], name: str, encoding: str) -> Iterator[str]:
    """Split what `utf8_chunks` gives into lines, with their ends and without byte-order marks."""
    done = 0
    chunks = filter(None, chunks)  # `line_blocks` takes an empty chunk for the end.
    try:
        blocks = line_blocks(chunks, name, "utf-8", "strict", newline="\n", is_bounded=False)
        for _, lines in blocks:
            yield from [line.removeprefix("\ufeff") + "\n" for line in lines]
            done += len(lines)
    except EncodingError as error:
        raise wrong_encoding(name, encoding, done + 1) from error
