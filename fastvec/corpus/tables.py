"""A column of texts, or of lists of tokens, from CSV, TSV, JSON lines or Parquet."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import IO, Any

from fastvec._support.extras import needing_extra
from fastvec.corpus.decoding import decoded_lines, utf8_chunks
from fastvec.corpus.delimited import (
    column_name,
    delimited_cells,
    has_cells,
    matching_names,
    may_have_cells,
)
from fastvec.corpus.printed import holds_lists, is_list, is_surely_list, printed_tokens
from fastvec.corpus.sources import Source, is_piece, label, read_chunks, seekable, suffix
from fastvec.text import is_missing

Cell = str | list[Any] | None
"""A text, a list of tokens, or None if it is missing."""

JSON_LINES = ".jsonl", ".ndjson"
_DELIMITED = ".csv", ".tsv"
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")
_JSON_RECORD = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:')
_JSON_VALUE = re.compile(r'\s*(\{\s*["}]|\[\s*([\[\]{"]|-?\d+\s*,)|".*"\s*$)', re.MULTILINE)
_NAME = r'"?[^\W\d][\w .-]*+"?'
_HEADING = re.compile(rf"(?:{_NAME})?(?:[,;]{_NAME})++\r?\n")
_SAMPLE_BYTES = 1 << 16
_PARQUET_ROWS = 1 << 12


def refuse_table(source: Source, start: bytes, is_text: bool) -> None:
    """Raise if a file that starts with this UTF-8 is a table, whose syntax would become words.

    If the caller says that it `is_text`, only its suffix or JSON's syntax makes it a table.
    """
    text, lines = _sample(start), _first_lines(start)
    ending, kind = suffix(source), None
    if ending in (*JSON_LINES, ".json"):
        kind = "JSON" if _JSON_VALUE.match(text) else None
    elif ending != ".txt" and lines and all(map(_JSON_RECORD.match, lines)):
        kind = "JSON"
    elif ending in _DELIMITED:
        kind = ending[1:].upper() if may_have_cells(lines) else None
    elif ending != ".txt" and not is_text and any(has_cells(lines, each) for each in ",;"):
        kind = "CSV"
    if kind:
        by_name = kind == "JSON" or ending in _DELIMITED
        raise ValueError(
            f"{label(source)} is {kind}, so its field names, separators and quotes would become "
            "words: name the column of texts, as in Corpus.from_file(path, column='text') or "
            "--column text. To read it as plain text, end its name in .txt"
            + ("" if by_name else ", or name a tokenizer")
        )


def is_surely_table(start: bytes) -> bool:
    """Whether a stream starts as Parquet, with JSON objects, or with a CSV's heading and rows."""
    lines = [line.removeprefix("\ufeff") for line in _first_lines(start)] or [""]
    if _HEADING.fullmatch(lines[0]):
        return any(has_cells(lines, each) for each in ",;")
    return _is_parquet(start) or bool(_JSON_RECORD.match(lines[0]) and lines[0].strip()[-1] == "}")


def refuse_parquet(source: Source, start: Any) -> None:
    """Raise if a file that starts with this chunk is Parquet."""
    if _is_parquet(start):
        raise ValueError(
            f"{label(source)} is Parquet, not text: name the column of texts, "
            "as in Corpus.from_file(path, column='text') or --column text"
        )


def read_column(
    sources: Iterable[Source], column: str, encoding: str, keep_blank: bool
) -> tuple[bool, Iterator[Cell]]:
    """Return whether the column holds lists of tokens, and all its cells."""
    cells = (
        (name, place, cell)
        for source in sources
        for name in [label(source)]
        for place, cell in _cells(source, read_chunks(source), column, encoding, keep_blank)
    )
    has_lists, rows = holds_lists(cells, itemgetter(2))

    def checked() -> Iterator[Cell]:
        for name, place, cell in rows:
            try:
                yield as_list(cell) if has_lists else _as_text(cell)
            except (TypeError, SyntaxError) as error:
                raise ValueError(f"{name}, {place}, column {column!r}: {error}") from None

    return has_lists, checked()


def read_labelled_rows(
    sources: Iterable[Source], columns: Sequence[str], encoding: str
) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's text, with the labels in a second column if there is one.

    A cell has one label, a list of them, or none. A list of tokens is joined into a text.
    """
    for source in sources:
        # A pipe can be read only once, so the columns share its chunks.
        copies = zip(itertools.tee(read_chunks(source), len(columns)), columns, strict=True)
        cells = (_cells(source, chunks, name, encoding, False) for chunks, name in copies)
        for (place, text), *others in zip(*cells, strict=True):
            try:
                if others and others[0][0] != place:
                    raise TypeError("the two columns are not under one heading")
                if is_surely_list(text):
                    text = " ".join(map(str, as_list(text) or ()))
                yield _as_text(text) or "", _as_labels(others[0][1]) if others else []
            except (TypeError, SyntaxError) as error:
                raise ValueError(f"{label(source)}, {place}: {error}") from None


def _as_labels(cell: Any) -> list[str]:
    if isinstance(cell, dict):
        raise TypeError(f"a label must be a single value or a list, not {cell!r:.40}")
    values = as_list(cell) or [] if is_list(cell) else [cell]
    return [text for each in values if not is_missing(each) and (text := str(each).strip())]


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return None
    raise TypeError(f"a text must be a string, not the {type(cell).__name__} {cell!r:.40}")


def as_list(cell: Any) -> list[Any] | None:
    """The tokens in a cell of a column of lists, or None if it is missing."""
    cell = cell.as_py() if hasattr(cell, "as_py") else cell
    if isinstance(cell, list):
        if set(map(type, cell)) <= {str, int}:
            return cell
        if any(isinstance(token, list | dict) for token in cell):
            raise TypeError(f"a token must be a string or an integer, unlike those of {cell!r:.40}")
        return [json.loads(token) if type(token) is _Digits else token for token in cell]
    if cell == "" or is_missing(cell):
        return None
    if type(cell) is not str or (tokens := printed_tokens(cell)) is None:
        raise TypeError(f"other rows have lists of tokens, and this one has {cell!r:.40}")
    return tokens


def _cells(
    source: Source, rest: Iterator[Any], column: str, encoding: str, keep_blank: bool
) -> Iterator[tuple[str, Any]]:
    """Yield each row's place in the file, for messages, and its cell. `rest` is the file."""
    name, first = label(source), next(rest, b"")
    chunks = itertools.chain([first], rest)
    if _is_parquet(first):
        with seekable(source, chunks) as file:
            cells = _parquet_cells(file, name, column)
            yield from ((f"row {number}", cell) for number, cell in enumerate(cells, 1))
        return
    utf8 = utf8_chunks(source, chunks, encoding, is_table=True)
    text = _sample(start := next(utf8))
    lines = decoded_lines(itertools.chain([start], utf8), name, encoding)
    if suffix(source) in (*JSON_LINES, ".json") or _JSON_RECORD.match(text):
        is_array = re.match(r"\s*\[\s*[{\]]", text)
        records = _json_array(lines, name) if is_array else _json_lines(lines, name, keep_blank)
        yield from _json_cells(records, name, column, is_piece(source))
    else:
        rows = delimited_cells(lines, name, column, keep_blank, suffix(source) == ".tsv")
        yield from ((f"line {number}", cell) for number, cell in rows)


def _is_parquet(start: Any) -> bool:
    return isinstance(start, bytes) and bool(_PARQUET.match(start))


def _sample(start: bytes) -> str:
    return start[:_SAMPLE_BYTES].decode(errors="replace")


def _first_lines(start: bytes) -> list[str]:
    return [f"{line}\n" for line in _sample(start).split("\n", 200)[:200] if line.strip()]


class _Digits(str):
    """A number in JSON. As a text it stays as it is written, as it does in a CSV file."""


_parse_json = json.JSONDecoder(parse_int=_Digits, parse_float=_Digits, strict=False).decode


def _json_lines(lines: Iterable[str], name: str, keep_blank: bool) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, 1):
        if keep_blank or line.strip():
            try:
                yield f"line {number}", _parse_json(line.strip() or "null")
            except (json.JSONDecodeError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise ValueError(f"{name}, line {number}: not one JSON object: {cause}") from None


def _json_array(lines: Iterable[str], name: str) -> Iterator[tuple[str, Any]]:
    try:
        records = _parse_json("".join(lines))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{name} is not one JSON array: {error}") from None
    return ((f"row {number}", record) for number, record in enumerate(records, 1))


def _json_cells(
    records: Iterable[tuple[str, Any]], name: str, column: str, is_piece: bool
) -> Iterator[tuple[str, Any]]:
    """Yield each record's place and cell. A record may lack the column, but a file may not."""
    key, others = None, dict[str, None]()
    for place, record in records:
        if not isinstance(record, dict | None):
            raise ValueError(f"{name}, {place}: a row must be a JSON object, with named fields")
        if record and key is None:
            if matching_names(column, record):
                key = column_name(name, column, record)
            elif len(others) < 100:
                others |= dict.fromkeys(record)
        yield place, record.get(column, record.get(key)) if record else None
    if others and key is None and not is_piece:
        column_name(name, column, others)


def _parquet_cells(file: IO[bytes], name: str, column: str) -> Iterator[Any]:
    with needing_extra("parquet", name):
        from pyarrow import ArrowException, parquet
    try:
        table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        column = column_name(name, column, table.schema_arrow.names)
        for batch in table.iter_batches(_PARQUET_ROWS, columns=[column], use_threads=False):
            yield from batch.column(column).to_pylist()
    except (ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{name} is truncated or damaged: {error}") from None
