"""Vectors as a Parquet table: the columns `key`, `vector` and, where there are any, `count`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from fastvec.storage.bounded import UnsupportedFileError, naming_faults
from fastvec.storage.npy import seekable
from fastvec.storage.streams import Source, name_of, writing
from fastvec.vectors.columns import Columns, join_keys, split_keys

_GROUP_VALUES = 1 << 22


def import_arrow() -> Any:
    """Return pyarrow, with its Parquet module loaded, or say how to install it."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError("Parquet needs pyarrow: install fastvec's [parquet] extra") from error
    return pyarrow


def write_parquet(target: Source, columns: Columns) -> None:
    """Save `columns` to `target`. Each vector is a list of fixed size."""
    arrow = import_arrow()
    keys, is_integer = split_keys(columns.keys)
    vectors, width = columns.vectors, columns.vectors.shape[1]
    values = np.ascontiguousarray(vectors, np.float64 if vectors.itemsize > 4 else np.float32)
    arrays = {
        "key": arrow.array(keys, None if keys else arrow.string()),
        "vector": arrow.FixedSizeListArray.from_arrays(arrow.array(values.ravel()), width),
        "count": columns.counts,
        "is_integer": is_integer,
    }
    table = arrow.table({name: array for name, array in arrays.items() if array is not None})
    with writing(target) as stream:
        rows = max(1, _GROUP_VALUES // width)
        arrow.parquet.write_table(
            table, stream, rows, use_dictionary=False, write_page_checksum=True
        )


@contextmanager
def open_parquet(source: Source, stream: IO[bytes], start: bytes) -> Iterator[Any]:
    """Yield pyarrow's `ParquetFile` for the `stream` of `source`, of which `start` was read."""
    arrow, content = import_arrow(), seekable(source, stream, start)
    with naming_faults(name_of(source), arrow.ArrowException, OSError):
        yield arrow.parquet.ParquetFile(content, page_checksum_verification=True)


def read_parquet(source: Source, stream: IO[bytes], start: bytes, limit: int | None) -> Columns:
    """Read `limit` rows, or all, from the `stream` of `source`, of which `start` was read."""
    with open_parquet(source, stream, start) as file:
        return read_batches(file, limit)


def read_batches(file: Any, limit: int | None) -> Columns:
    """Read `limit` rows, or all, from a `file` that `open_parquet` gave."""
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
    return Columns(keys, np.frombuffer(data, dtype).reshape(len(keys), width), counts)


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
        raise UnsupportedFileError(
            "needs a column named key, of text or integers, and one named vector, of lists of "
            f"floats; it has {', '.join(schema.names[:20])}"
        )
    return keys[0], vectors[0]
