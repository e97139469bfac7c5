"""What word2vec's text and binary formats share: a header of two numbers, and rows with keys."""

import os
import re
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastvec.contents import KEY_TYPES, Contents, Key
from fastvec.formats.columns import check_finite, from_columns, some_keys
from fastvec.formats.decimals import BLOCK_VALUES
from fastvec.storage.lines import read_lines
from fastvec.storage.streams import Source, TruncatedFileError, name_of, writing

HEADER = re.compile(r"[ \t]*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t\r]*")


@dataclass
class Rows:
    """What has been read so far. It grows with the file, whatever its header claims."""

    name: str
    dtype: np.dtype
    limit: int | None
    promised: int | None = None
    width: int = 0
    seen: int = 0  # The rows of text that were met, with those beyond the limit.
    keys: list[str] = field(default_factory=list)
    data: bytearray = field(default_factory=bytearray)

    @property
    def room(self) -> int | None:
        """How many more rows are wanted, or None for all."""
        return None if self.limit is None else self.limit - len(self.keys)

    def take_header(self, header: re.Match[str]) -> None:
        self.promised, self.width = int(header[1]), int(header[2])
        if not 0 < self.width < 2**31:
            raise ValueError(f"{self.name}: the header gives a vector size of {self.width}")

    def add(self, keys: list[str], vectors: np.ndarray) -> None:
        self.keys += keys
        self.data += vectors.data

    def contents(self, has_keys: bool = False) -> Contents:
        """The rows, if they agree with the header. With `has_keys`, any first column is keys."""
        keys, found = self.keys, len(self.keys)
        if self.promised is not None:
            message = f"its header promises {self.promised} rows, and it has {found}"
            if found < self.promised and self.room != 0:
                raise TruncatedFileError(f"{self.name} is truncated: {message}")
            # Stanford's GloVe does not count the row that it adds for unknown words, and gensim
            # writes some integer keys twice and counts them once.
            if found - (keys[-1:] == ["<unk>"]) > self.promised != len(set(keys)):
                raise ValueError(f"{self.name} has too many rows: {message}")
        elif not has_keys and are_values(keys):
            raise ValueError(
                f"{self.name} seems to be a matrix with no keys: use KeyedVectors.from_arrays. "
                "If its first column does hold keys, use load_word2vec_format with no_header=True"
            )
        vectors = np.frombuffer(self.data, self.dtype).reshape(found, self.width)
        return from_columns(self.name, keys, vectors)


class SaveOptions(NamedTuple):
    """The arguments of `KeyedVectors.save_word2vec_format`."""

    fvocab: Source | None = None
    total_vec: int | None = None
    write_header: bool = True
    prefix: str = ""
    append: bool = False
    sort_attr: str | None = None


def split_header(start: bytes) -> tuple[re.Match[str] | None, bytes]:
    """The header in a file's `start`, if its first line is one, and the bytes after that line."""
    line, _, rest = start.partition(b"\n")
    return HEADER.fullmatch(line.decode("latin-1")), rest


_NUMBER = re.compile(r"(?ai)\s*[-+]?((\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?|inf(inity)?|nan)\s*")


def is_number(text: str) -> bool:
    """Whether the text could be meant as a number, if only with a decimal comma."""
    return _NUMBER.fullmatch(text) is not None


def are_values(keys: list[str]) -> bool:
    """Whether the first fields of a file's lines are a column of its matrix, and not keys."""
    return bool(keys) and all("." in key and is_number(key) for key in keys)


def encode_keys(
    keys: list[Key], prefix: str, unreadable: re.Pattern[str], format: str
) -> list[bytes]:
    """Each key after the `prefix`, in UTF-8. Refuses a key that could not be read back."""
    texts = [f"{prefix}{key}" for key in keys] if set(map(type, keys)) <= {str, int} else None
    # Usually no key has white space or a control character, and one look at them all shows that.
    if (
        texts
        and all(texts)
        and (joined := "".join(texts)).isprintable()
        and " " not in joined
        and len(set(texts)) == len(texts)
    ):
        return list(map(str.encode, texts))
    labels: dict[bytes, Key] = {}
    for key in keys:
        text = f"{prefix}{key}"
        if not isinstance(key, KEY_TYPES):
            raise ValueError(f"cannot save {key!r}: keys must be strings or integers")
        if unreadable.search(text) or (" " in text and is_number(text.rpartition(" ")[2])):
            problem = "it could not be read back"
        elif (label := text.encode()) in labels:
            problem = f"it would be written just like {labels[label]!r}"
        else:
            labels[label] = key
            continue
        raise ValueError(
            f"cannot save the key {key!r} as {format}: {problem}. "
            "The .fastvec format, which save() writes, holds any key"
        )
    return list(labels)


def write_rows(
    target: Source,
    contents: Contents,
    labels: list[bytes],
    options: SaveOptions,
    encode_rows: Callable[[np.ndarray], list[bytes]],
    dtype: str | None = None,
) -> None:
    """Write each key's label, then its row in this `dtype` as `encode_rows` gives it, then LF."""
    keys, vectors, fvocab = contents.keys, contents.vectors, options.fvocab
    if not contents.width or not (keys or options.write_header or options.append):
        raise ValueError("there are no values to save")
    paths = [os.path.realpath(x) for x in (target, fvocab) if isinstance(x, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        raise ValueError("fvocab must be another file than the vectors'")
    if not options.write_header and keys and labels[0].startswith("\ufeff".encode()):
        raise ValueError(f"cannot save {keys[0]!r} first: it would be read as a byte-order mark")
    ranks = contents.attributes.get(attribute := options.sort_attr or "count")
    if ranks is None and fvocab is not None:
        raise ValueError(f"cannot save a vocabulary: the keys have no attribute {attribute!r}")
    order = np.arange(len(keys))
    if ranks is not None and options.sort_attr:
        # The highest come first, and ties keep their order.
        order = order[::-1][np.argsort(ranks[::-1], kind="stable")][::-1]

    step = max(1, BLOCK_VALUES // contents.width)
    with ExitStack() as stack:
        if ranks is not None and fvocab is not None:
            lines = (labels[row] + f" {ranks[row]}\n".encode() for row in order)
            stack.enter_context(writing(fvocab, options.append)).writelines(lines)
        stream = stack.enter_context(writing(target, options.append))
        if options.write_header:
            count = len(keys) if options.total_vec is None else options.total_vec
            stream.write(f"{count} {contents.width}\n".encode())
        for start in range(0, len(keys), step):
            rows = order[start : start + step].tolist()
            with np.errstate(over="ignore"):
                block = np.asarray(vectors[rows], dtype)
            check_finite(block, keys, rows)
            pieces = [b"\n"] * (3 * len(rows))
            pieces[::3], pieces[1::3] = [labels[row] for row in rows], encode_rows(block)
            stream.write(b"".join(pieces))


def read_counts(source: Source, keys: list[str], encoding: str, errors: str) -> np.ndarray:
    """The count of each of `keys`, from a `source` of keys and counts in this `encoding`."""
    counts = {}
    for number, line in read_lines(source, encoding, errors):
        key, _, count = line.replace("\t", " ").strip(" ").rpartition(" ")
        if not count.isdecimal() or len(count) > 18:
            raise ValueError(f"{name_of(source)}, line {number}: expected a key and a count")
        counts[key.rstrip(" ")] = int(count)
    if missing := [key for key in keys if key not in counts]:
        warnings.warn(
            f"{name_of(source)} has no count for {some_keys(missing)}; using 0", stacklevel=3
        )
    return np.array([counts.get(key, 0) for key in keys], np.int64)
