"""Open a file of vectors, telling its format from its content."""

import warnings
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from fastvec.checks import whole_number
from fastvec.storage.container import read_container
from fastvec.storage.streams import Source, TruncatedFileError, name_of, reading
from fastvec.vectors import native
from fastvec.vectors.binary_format import read_binary, split_header
from fastvec.vectors.columns import Columns
from fastvec.vectors.detection import DESCRIPTIONS, describe_binary_data, detect_format
from fastvec.vectors.lines import CHUNK_BYTES, EncodingError, chunks_of, line_blocks, read_lines
from fastvec.vectors.native import Table
from fastvec.vectors.text_format import Rows, are_values, read_text


def load(
    cls: type[Table],
    source: Source,
    mmap: str | None,
    encoding: str,
    errors: str,
    limit: int | None = None,
) -> Table:
    """Open a file in any format that fastvec reads.

    Args:
        cls: The class to build, unless the vectors have subwords.
        source: The file, compressed or not.
        mmap: "r" or "c" maps our own format, and the .npy files of gensim's.
        encoding: That of the keys in word2vec's, GloVe's and fastText's formats.
        errors: What to do with a key of word2vec's or GloVe's that is not in that encoding.
        limit: How many of the first rows to keep. None or 0 keeps all.

    Returns:
        The vectors. Of a model, those of its words.
    """
    name, limit = name_of(source), whole_number("limit", limit or 0, 0) or None
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        format = detect_format(name, start)
        if format == "fastvec":
            container = read_container(source, stream, start, native.KINDS, mmap)
            _warn_if_untrained(name, container.kind, container.metadata.get("settings"))
            return native.from_container(cls, container, limit=limit)
        if format == "gensim":
            return _keep_first(_load_gensim(cls, source, stream, start, mmap), limit)
        if mmap:
            raise ValueError(f"cannot memory-map {name}: convert it to .fastvec first")
        # Each reader is imported for its own files only, so that a query starts quickly.
        if format == "fasttext":
            from fastvec.vectors.facebook import read_model

            wv: Any = read_model(source, stream, start, False, encoding, limit).wv
            return wv
        if format == "parquet":
            from fastvec.vectors.parquet_format import read_parquet

            columns = _finite(read_parquet(source, stream, start, limit), name)
        elif format == "npz":
            from fastvec.vectors.npz_format import read_npz

            columns = _finite(read_npz(source, stream, start, limit), name)
        else:
            rows = Rows(name, np.dtype(np.float32), limit)
            read_rows(rows, stream, start, format == "binary", False, encoding, errors)
            columns = _counted(rows)
    return _to_table(cls, columns, name)


def load_documents(cls: type[Table], source: Source, limit: int | None = None) -> Table:
    """Open the document vectors of a `Doc2Vec` model, ours or gensim's.

    Args:
        cls: The class to build.
        source: The model's file.
        limit: How many of the first rows to keep, or None for all.

    Returns:
        A vector for each tag.
    """
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        if (format := detect_format(name_of(source), start)) == "fastvec":
            container = read_container(source, stream, start, ("doc2vec",), None)
            return native.from_container(cls, container, "dv.", limit)
        if format == "gensim":
            from fastvec.vectors.gensim_files import read_saved

            if (dv := read_saved(source, stream, start, None, cls=cls).dv) is not None:
                return _keep_first(dv, limit)
    raise ValueError(f"{name_of(source)} is no Doc2Vec model, so it has no documents")


def load_word2vec(
    cls: type[Table],
    source: Source,
    binary: bool,
    encoding: str,
    errors: str,
    limit: int | None = None,
    datatype: DTypeLike = np.float32,
    no_header: bool = False,
) -> Table:
    """Build a `cls` from `source`, with the arguments of `KeyedVectors.load_word2vec_format`."""
    rows = Rows(name_of(source), np.dtype(datatype), limit or None)
    if binary and no_header:
        raise NotImplementedError("a binary file cannot be read without its header")
    if rows.dtype.kind != "f" or (limit or 0) < 0:
        raise ValueError("datatype must be a type of float, and limit must not be negative")
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        if (format := detect_format(rows.name, start)) in DESCRIPTIONS:
            raise ValueError(f"{rows.name} is {DESCRIPTIONS[format]}; use KeyedVectors.load")
        header, rest = split_header(start)
        if binary and format == "text" and rest.strip():
            data = None if header else describe_binary_data(start)
            raise ValueError(f"{rows.name} is {data or 'text, not binary; pass binary=False'}")
        try:
            read_rows(rows, stream, start, binary, no_header, encoding, errors)
        except ValueError as error:
            if binary or format == "text":
                raise
            place = f"{rows.name} looks binary, so pass binary=True"
            if isinstance(error, UnicodeDecodeError):
                raise EncodingError(error, place, advice="") from None
            raise ValueError(place) from None
    return _to_table(cls, _counted(rows, has_keys=no_header), rows.name)


def read_rows(
    rows: Rows,
    stream: IO[bytes],
    start: bytes,
    binary: bool,
    no_header: bool,
    encoding: str,
    errors: str,
) -> None:
    """Fill `rows` from a `stream` of word2vec's or GloVe's, of which `start` was read."""
    try:
        if binary:
            read_binary(rows, start, chunks_of(stream), encoding, errors)
        else:
            blocks = line_blocks(chunks_of(stream, start), rows.name, encoding, errors)
            read_text(rows, blocks, no_header)
    except ValueError:
        if not split_header(start)[0] and (data := describe_binary_data(start)):
            raise ValueError(f"{rows.name} is {data}") from None
        raise


def read_counts(source: Source, keys: list[str], encoding: str, errors: str) -> np.ndarray:
    """The count of each of `keys`, from a `source` of keys and counts in this `encoding`."""
    counts = {}
    for number, line in read_lines(source, encoding, errors):
        key, _, count = line.replace("\t", " ").strip(" ").rpartition(" ")
        if not count.isdecimal() or len(count) > 18:
            raise ValueError(f"{name_of(source)}, line {number}: expected a key and a count")
        counts[key.rstrip(" ")] = int(count)
    if missing := [key for key in keys if key not in counts]:
        warnings.warn(f"{name_of(source)} has no count for {_some(missing)}; using 0", stacklevel=3)
    return np.array([counts.get(key, 0) for key in keys], np.int64)


def _load_gensim(cls: Any, source: Source, stream: IO[bytes], start: bytes, mmap: Any) -> Any:
    from fastvec.vectors.gensim_files import read_saved

    file = read_saved(source, stream, start, mmap, with_outputs=False, cls=cls)
    if file.wv is None:
        raise ValueError(f"{name_of(source)} holds phrases, and no vectors; use Phrases.load")
    _warn_if_untrained(name_of(source), file.kind, file.settings)
    return file.wv


def _warn_if_untrained(name: str, kind: str, settings: Any) -> None:
    is_documents = kind == "doc2vec" and isinstance(settings, dict)
    if is_documents and not (settings.get("dm", 1) or settings.get("dbow_words")):
        warnings.warn(
            f"{name} never trained its word vectors, since it has dm=0 and "
            "dbow_words=0. For its documents, use Doc2Vec.load or convert --documents",
            stacklevel=4,
        )


def _counted(rows: Rows, has_keys: bool = False) -> Columns:
    """The rows, if they agree with the header."""
    keys, found = rows.keys, len(rows.keys)
    if rows.promised is not None:
        message = f"its header promises {rows.promised} rows, and it has {found}"
        if found < rows.promised and rows.room != 0:
            raise TruncatedFileError(f"{rows.name} is truncated: {message}")
        # Stanford's GloVe does not count the row that it adds for unknown words, and gensim writes
        # some integer keys twice and counts them once.
        if found - (keys[-1:] == ["<unk>"]) > rows.promised != len(set(keys)):
            raise ValueError(f"{rows.name} has too many rows: {message}")
    elif not has_keys and are_values(keys):
        raise ValueError(
            f"{rows.name} seems to be a matrix with no keys: use KeyedVectors.from_arrays. If its "
            "first column does hold keys, use load_word2vec_format with no_header=True"
        )
    return Columns(keys, np.frombuffer(rows.data, rows.dtype).reshape(found, rows.width), None)


def _finite(columns: Columns, name: str) -> Columns:
    with np.errstate(invalid="ignore"):
        sound = np.isfinite(columns.vectors.min(axis=1)) & np.isfinite(columns.vectors.max(axis=1))
    if not sound.all():
        raise ValueError(f"{name}, row {sound.argmin() + 1}: a value is missing or not finite")
    return columns


def _to_table(cls: type[Table], columns: Columns, name: str) -> Table:
    (keys, vectors, counts), found = columns, len(columns.keys)
    if len(set(keys)) < found:
        first_rows: dict[Any, int] = {}
        again = [key for row, key in enumerate(keys) if first_rows.setdefault(key, row) != row]
        warnings.warn(f"{name} repeats {_some(again)}; the first vector is kept", stacklevel=4)
        keys, rows = list(first_rows), list(first_rows.values())
        vectors, counts = vectors[rows], None if counts is None else counts[rows]
    # For a file without counts, give counts that keep the rows in order, as gensim does.
    return cls.from_arrays(
        keys, vectors, found - np.arange(len(keys)) if counts is None else counts
    )


def _keep_first(table: Table, limit: int | None) -> Table:
    if not limit or limit >= len(table):
        return table
    for name in ("vectors", "vectors_vocab", "vectors_lockf"):
        if len(array := getattr(table, name, ())) == len(table):
            first = array[:limit]
            setattr(table, name, first if isinstance(first, np.memmap) else np.array(first))
    table.expandos = {name: column[:limit] for name, column in table.expandos.items()}
    table.index_to_key = table.index_to_key[:limit]
    table.key_to_index = {key: row for key, row in table.key_to_index.items() if row < limit}
    return table


def _some(keys: list[Any]) -> str:
    more = f" and {len(keys) - 5} more keys" if len(keys) > 5 else ""
    return ", ".join(repr(str(key)[:60]) for key in keys[:5]) + more
