"""Polars and Arrow columns, read a slice at a time, since making an object of each cell is slow."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.ragged import starts_of
from fastvec.corpus.words import TOKEN_END

_CELLS = 1 << 10
_MEASURED_ROWS = 1 << 16


class Spelled(NamedTuple):
    """`size` tokens that are all strings, as one UTF-8 `text` with `TOKEN_END` between them.

    `pick` lists the tokens at some positions as Python strings.
    """

    text: bytes
    size: int
    pick: Callable[[np.ndarray], list[Any]]


Batch = tuple[list[Any] | Spelled, np.ndarray]
"""The tokens of whole sentences, and the number of tokens before each sentence end."""


def is_column(source: object) -> bool:
    """Whether this is a Polars or Arrow column, or a pandas column that Arrow stores."""
    return _is_polars(source) or _as_arrow(source) is not None


def cells(source: Any) -> Iterable[Any]:
    """A column's cells as Python values, and anything else as it is."""
    if _is_polars(source):
        parts = (source.slice(at, _CELLS).to_list() for at in range(0, len(source), _CELLS))
    elif (column := _as_arrow(source)) is not None:
        parts = (column.slice(at, _CELLS).to_pylist() for at in range(0, len(column), _CELLS))
    else:
        return source
    return itertools.chain.from_iterable(parts)


def column_batches(source: Any, size: int) -> Iterator[Batch] | None:
    """A column of lists in batches of about `size` tokens, or None for any other source."""
    if _is_polars(source):
        polars = sys.modules["polars"]
        if isinstance(source.dtype, polars.List | polars.Array):
            return _batches(source, size, _polars_lengths, _polars_batch)
    elif (column := _as_arrow(source)) is not None:
        types = sys.modules["pyarrow"].types
        kinds = types.is_list, types.is_large_list, types.is_fixed_size_list
        if any(is_kind(column.type) for is_kind in kinds):
            return _batches(column, size, _arrow_lengths, _arrow_batch)
    return None


def _is_polars(source: object) -> bool:
    # A library that was never imported cannot have made the column.
    return isinstance(source, getattr(sys.modules.get("polars"), "Series", ()))


def _as_arrow(source: Any) -> Any:
    """The Arrow array that holds a column, or None if there is none."""
    if type(source) is list or (arrow := sys.modules.get("pyarrow")) is None:
        return None
    if getattr(getattr(source, "dtype", None), "storage", None) == "pyarrow":
        return arrow.array(source)
    return source if isinstance(source, arrow.Array | arrow.ChunkedArray) else None


def _batches(
    column: Any,
    size: int,
    lengths: Callable[[Any], np.ndarray],
    batch: Callable[[Any, np.ndarray], Batch],
) -> Iterator[Batch]:
    """Cut a column between rows. `lengths` measures rows, and `batch` reads some with tokens."""
    for start in range(0, len(column), _MEASURED_ROWS):
        rows = column.slice(start, _MEASURED_ROWS)
        ends, first, done = lengths(rows).cumsum(dtype=np.int64), 0, 0
        while first < len(ends):
            stop = min(int(ends.searchsorted(done + size)) + 1, len(ends))
            cuts = ends[first:stop] - done
            yield batch(rows.slice(first, stop - first), cuts) if cuts[-1] else ([], cuts)
            first, done = stop, int(ends[stop - 1])


def ends_among(is_kept: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Where the sentences end once only the marked tokens are left."""
    return starts_of(is_kept)[ends]


def _polars_lengths(rows: Any) -> np.ndarray:
    is_array = isinstance(rows.dtype, sys.modules["polars"].Array)
    lengths = rows.dtype.size if is_array else rows.list.len().fill_null(0).to_numpy()
    return lengths * rows.is_not_null().to_numpy()


def _polars_batch(rows: Any, ends: np.ndarray) -> Batch:
    polars = sys.modules["polars"]
    # An empty list or a null would explode into a null token.
    tokens = rows.filter(polars.Series(np.diff(ends, prepend=0) > 0)).explode()
    if tokens.null_count():
        tokens, ends = tokens.drop_nulls(), ends_among(tokens.is_not_null().to_numpy(), ends)
    if not isinstance(tokens.dtype, polars.String | polars.Categorical | polars.Enum):
        return tokens.to_list(), ends
    tokens = tokens.cast(polars.String)
    text = tokens.str.join(TOKEN_END).cast(polars.Binary).item()
    return Spelled(text, len(tokens), lambda at: tokens.gather(at).to_list()), ends


def _arrow_lengths(rows: Any) -> np.ndarray:
    from pyarrow import compute

    return np.asarray(compute.list_value_length(rows).fill_null(0))


def _arrow_batch(rows: Any, ends: np.ndarray) -> Batch:
    import pyarrow
    from pyarrow import compute

    tokens = compute.list_flatten(rows)
    kind = tokens.type.value_type if pyarrow.types.is_dictionary(tokens.type) else tokens.type
    if kind not in (pyarrow.string(), pyarrow.large_string()):
        return tokens.to_pylist(), ends
    tokens = tokens.cast(pyarrow.large_string())
    if isinstance(tokens, pyarrow.ChunkedArray):
        tokens = tokens.combine_chunks()
    if tokens.null_count:
        tokens, ends = tokens.drop_null(), ends_among(np.asarray(tokens.is_valid()), ends)
    whole = pyarrow.LargeListArray.from_arrays([0, len(tokens)], tokens)
    text = compute.binary_join(whole, pyarrow.scalar(TOKEN_END, tokens.type))[0].as_buffer()
    return Spelled(text.to_pybytes(), len(tokens), lambda at: tokens.take(at).to_pylist()), ends
