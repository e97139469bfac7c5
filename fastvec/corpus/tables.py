"""A column of texts from CSV, TSV, JSON lines or Parquet."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from fastvec.corpus.decoding import as_utf8, decoded_lines
from fastvec.corpus.delimited import SEPARATORS, delimited_texts, missing_column, split_rows
from fastvec.corpus.sources import Source, label, read_chunks, seekable, suffix
from fastvec.text import as_text

JSON_LINES = ".jsonl", ".ndjson"
_DELIMITED = ".csv", ".tsv"
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")
_JSON_RECORD = re.compile(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:')
_JSON_VALUE = re.compile(r'\s*(\{\s*["}]|\[\s*([\[\]{"]|-?\d+\s*,)|".*"\s*$)', re.MULTILINE)
_SAMPLE_BYTES = 1 << 16
_PARQUET_ROWS = 1 << 12


def refuse_table(source: Source, start: bytes) -> None:
    """Raise if a file that starts with this UTF-8 is a table, whose syntax would become words."""
    text = start[:_SAMPLE_BYTES].decode(errors="replace").removeprefix("\ufeff")
    lines = [line for line in re.split(r"(?<=[\r\n])", text, maxsplit=200)[:200] if line.strip()]
    ending = suffix(source)
    if ending in (*JSON_LINES, ".json"):
        kind = "JSON" if _JSON_VALUE.match(text) else None
    elif ending != ".txt" and lines and all(map(_JSON_RECORD.match, lines)):
        kind = "JSON"
    else:
        kind = ending[1:].upper() if ending in _DELIMITED and _has_cells(lines) else None
    if kind:
        raise ValueError(
            f"{label(source)} is {kind}, so its field names, separators and quotes would become "
            "words: name the column of texts, as in Corpus.from_file(path, column='text') or "
            "--column text. To read it as plain text, end its name in .txt"
        )


def refuse_parquet(source: Source, start: Any) -> None:
    """Raise if a file that starts with this chunk is Parquet."""
    if _is_parquet(start):
        raise ValueError(
            f"{label(source)} is Parquet, not text: name the column of texts, "
            "as in Corpus.from_file(path, column='text') or --column text"
        )


def column_texts(source: Source, column: str, encoding: str, keep_blank: bool) -> Iterator[str]:
    """One text for each row. A missing cell is an empty text."""
    name, rest = label(source), read_chunks(source)
    first = next(rest, b"")
    chunks = itertools.chain([first], rest)
    if _is_parquet(first):
        with seekable(source, chunks) as file:
            yield from _parquet_texts(file, name, column)
        return
    utf8 = as_utf8(chunks, name, encoding)
    start = next(utf8)
    lines = decoded_lines(itertools.chain([start], utf8), name, encoding)
    text = start[:_SAMPLE_BYTES].decode(errors="replace").removeprefix("\ufeff")
    if suffix(source) in (*JSON_LINES, ".json") or _JSON_RECORD.match(text):
        is_array = re.match(r"\s*\[\s*[{\]]", text)
        records = _json_array(lines, name) if is_array else _json_lines(lines, name, keep_blank)
        yield from _json_texts(records, name, column, getattr(source, "is_piece", False))
    else:
        yield from delimited_texts(lines, name, column, keep_blank)


def _is_parquet(start: Any) -> bool:
    return isinstance(start, bytes) and bool(_PARQUET.match(start))


def _has_cells(lines: list[str]) -> bool:
    """Whether most rows have one width, or separators unlike prose's, or a line is in quotes."""
    for separator in SEPARATORS:
        widths = Counter(map(len, split_rows(lines, separator)))
        if any(width > 1 and 2 * count > widths.total() for width, count in widths.items()):
            return True
        tight = re.compile(re.escape(separator) + r"[^ \r\n]")
        if 2 * sum(bool(tight.search(line)) for line in lines) > len(lines):
            return True
    return any(re.fullmatch(r'"(?:[^"]|"")*"\s*', line) for line in lines)


# Numbers stay as they are written, as they do in a CSV file.
_parse_json = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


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


def _json_texts(
    records: Iterable[tuple[str, Any]], name: str, column: str, is_piece: bool
) -> Iterator[str]:
    """A record may lack the column, but a whole file may not."""
    columns: dict[str, None] = {}
    for place, record in records:
        if not isinstance(record, dict | None):
            raise ValueError(f"{name}, {place}: a row must be a JSON object, with named fields")
        if record and column not in columns:
            columns |= dict.fromkeys(record if len(columns) < 100 else record.keys() & {column})
        yield _text(record.get(column) if record else None, f"{name}, {place}", column)
    if columns and column not in columns and not is_piece:
        raise missing_column(name, column, columns)


def _parquet_texts(file: IO[bytes], name: str, column: str) -> Iterator[str]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise ImportError(f"{name} needs fastvec's [parquet] extra: pip install pyarrow") from error
    try:
        table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        if column not in table.schema_arrow.names:
            raise missing_column(name, column, table.schema_arrow.names)
        for batch in table.iter_batches(_PARQUET_ROWS, columns=[column], use_threads=False):
            for cell in batch.column(column).to_pylist():
                yield _text(cell, name, column)
    except (ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{name} is truncated or damaged: {error}") from None


def _text(cell: Any, place: str, column: str) -> str:
    try:
        return as_text(cell)
    except TypeError as error:
        hint = ". Give lists of tokens to Corpus.from_sentences" if isinstance(cell, list) else ""
        raise ValueError(f"{place}, column {column!r}: {error}{hint}") from None
