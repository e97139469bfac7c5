"""Vectors as a Parquet table: the columns `key`, `vector` and, where there are any, `count`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastvec._support.extras import needing_extra
from fastvec.contents import Contents, Key
from fastvec.formats.columns import (
    check_keys,
    check_values,
    finite_rows,
    from_columns,
    join_keys,
    split_keys,
)
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.storage.bounded import OpenFile, UnsupportedFileError, naming_faults
from fastvec.storage.npy import seekable
from fastvec.storage.streams import Source, writing

_GROUP_VALUES = 1 << 22


def recognizes(start: bytes) -> bool:
    return start.startswith(b"PAR1\x15")


def read(file: OpenFile, options: ReadOptions) -> Contents:
    with _opened(file) as table:
        keys, vectors, counts = _read_batches(table, options.limit)
    return from_columns(file.name, keys, finite_rows(file.name, vectors), counts)


def describe(file: OpenFile, encoding: str) -> Facts:
    with _opened(file) as table:
        _, first_row, _ = _read_batches(table, limit=1)
        return {"keys": table.metadata.num_rows, "vector_size": first_row.shape[1]}


def check(target: Source, keys: list[Key]) -> None:
    import_arrow()
    check_keys(keys, "parquet", r"[\ud800-\udfff]")  # Parquet holds only valid UTF-8.


def write(target: Source, contents: Contents) -> None:
    """Each vector is a list of fixed size."""
    check(target, contents.keys)
    check_values(contents)
    arrow = import_arrow()
    keys, is_integer = split_keys(contents.keys)
    vectors, width = contents.vectors, contents.vectors.shape[1]
    values = np.ascontiguousarray(vectors, np.float64 if vectors.itemsize > 4 else np.float32)
    arrays = {
        "key": arrow.array(keys, None if keys else arrow.string()),
        "vector": arrow.FixedSizeListArray.from_arrays(arrow.array(values.ravel()), width),
        "count": contents.counts,
        "is_integer": is_integer,
    }
    table = arrow.table({name: array for name, array in arrays.items() if array is not None})
    with writing(target) as stream:
        rows = max(1, _GROUP_VALUES // width)
        arrow.parquet.write_table(
            table, stream, rows, use_dictionary=False, write_page_checksum=True
        )


def import_arrow() -> Any:
    """Return pyarrow, with its Parquet module loaded, or say how to install it."""
    with needing_extra("parquet", "Parquet"):
        import pyarrow.parquet
    return pyarrow


@contextmanager
def _opened(file: OpenFile) -> Iterator[Any]:
    """pyarrow's `ParquetFile`, whose errors then name the file."""
    arrow, content = import_arrow(), seekable(*file)
    with naming_faults(file.name, arrow.ArrowException, OSError):
        yield arrow.parquet.ParquetFile(content, page_checksum_verification=True)


def _read_batches(file: Any, limit: int | None) -> tuple[list[Key], np.ndarray, np.ndarray | None]:
    """The keys, vectors and counts of the first `limit` rows, or of all."""
    arrow, schema = import_arrow(), file.schema_arrow
    key, vector = _key_and_vector(schema)
    extras = {"count": arrow.types.is_integer, "is_integer": arrow.types.is_boolean}
    extra = [f.name for f in schema if f.name in extras and extras[f.name](f.type)]
    lists: dict[str, list[Any]] = {name: [] for name in [key, *extra]}
    kind = _stored(schema.field(vector).type)
    dtype = np.dtype(np.float64 if arrow.types.is_float64(kind.value_type) else np.float32)
    data, widths = bytearray(), {getattr(kind, "list_size", None)} - {None}
    for batch in file.iter_batches(4096, columns=[vector, *lists]):
        batch = batch.slice(0, limit and limit - len(lists[key]))
        if any(column.null_count for column in batch.columns):
            raise UnsupportedFileError("has rows without a key, a vector or a count")
        for name, values in lists.items():
            values += batch[name].to_pylist()
        rows = getattr(batch[vector], "storage", batch[vector])
        widths |= set(rows.value_lengths().unique().to_pylist())
        data += rows.flatten().to_numpy(zero_copy_only=False).astype(dtype).data
        if len(lists[key]) == limit:
            break
    if len(widths) != 1 or not (width := widths.pop()):
        raise UnsupportedFileError(f"needs vectors of one length in its column {vector!r}")
    keys = join_keys(lists[key], lists["is_integer"]) if "is_integer" in lists else lists[key]
    counts = np.array(lists["count"], np.int64) if "count" in lists else None
    return keys, np.frombuffer(data, dtype).reshape(len(keys), width), counts


def _stored(kind: Any) -> Any:
    """An extension type, such as a tensor, is stored as a plain one."""
    return getattr(kind, "storage_type", kind)


def _key_and_vector(schema: Any) -> tuple[str, str]:
    """The columns of those names, or else the only one of text and the only one of lists."""
    types = import_arrow().types
    texts, integers, lists = [], [], []
    for field in schema:
        kind = field.type.value_type if types.is_dictionary(field.type) else _stored(field.type)
        if str(kind) in ("string", "large_string", "string_view"):
            texts.append(field.name)
        elif types.is_integer(kind):
            integers.append(field.name)
        elif hasattr(kind, "value_type") and types.is_floating(kind.value_type):
            lists.append(field.name)
    keys = ["key"] if "key" in texts + integers else texts
    vectors = ["vector"] if "vector" in lists else lists
    if len(keys) != 1 or len(vectors) != 1 or len(set(schema.names)) < len(schema.names):
        found = ", ".join(f"{field.name} ({field.type})" for field in list(schema)[:20])
        raise UnsupportedFileError(
            "needs a column named key, of text or integers, and one named vector, of lists of "
            f"floats; it has {found}"
        )
    return keys[0], vectors[0]
