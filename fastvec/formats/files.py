"""Detect, read, describe and write a file of vectors in any of the formats."""

import os
import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from fastvec._support.checks import whole_number
from fastvec.contents import Contents, Key
from fastvec.formats import FORMATS, WRITABLE, Format, binary, text
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.formats.word2vec import Rows, split_header
from fastvec.storage.bounded import OpenFile, open_file
from fastvec.storage.lines import EncodingError
from fastvec.storage.signatures import refuse_other_files
from fastvec.storage.streams import Source, name_of, plain_name

# Suffixes that promise a format that we do not write, and what comes nearest.
_REFUSED = {
    ".npy": "one array, with no keys: use .npz",
    ".kv .model .wv .wordvectors .gensim": "gensim's pickle: use .fastvec, or .bin for gensim",
    ".pkl .pickle .joblib": "a pickle: use .fastvec",
    ".csv .xls .xlsx .ods": "a spreadsheet: use .tsv or .parquet",
    ".json .jsonl .ndjson .xml .yaml .yml": "structured text: use .parquet or .txt",
    ".arrow .feather .ipc .avro .orc .db .sqlite .magnitude": "another kind of table: use .parquet",
    ".h5 .hdf5 .mat .pt .pth .ckpt .onnx .pb .keras": "another library's arrays: use .npz",
    ".ftz": "a quantized fastText model: use .bin with the format fasttext",
    ".zip .tar .tgz .7z .rar": "an archive: add .gz, .bz2 or .xz to a name to compress",
    ".png .jpg .jpeg .svg .pdf .html": "a picture or a page: see fastvec plot",
}


def detect_format(file: OpenFile) -> Format:
    """Raises for an empty file, and for one that is known to be of some other kind."""
    if not file.start:
        raise ValueError(f"{file.name} is empty")
    readable = (each for each in FORMATS.values() if each.reads)
    format = next(each for each in readable if each.module.recognizes(file.start))
    if format.name == "text":
        refuse_other_files(file.name, file.start)
    return format


def read_file(source: Source, options: ReadOptions) -> Contents:
    """The vectors in a file of any format. Of a model, they are those of its words."""
    options = options._replace(limit=whole_number("limit", options.limit or 0, 0) or None)
    with open_file(source) as file:
        format = detect_format(file)
        if options.documents and not format.holds_models:
            raise ValueError(f"{file.name} is no Doc2Vec model, so it has no documents")
        if options.mmap and not format.holds_models:
            raise ValueError(f"cannot memory-map {file.name}: convert it to .fastvec first")
        return format.module.read(file, options)


def read_word2vec(
    source: Source,
    options: ReadOptions,
    is_binary: bool,
    datatype: DTypeLike = np.float32,
    no_header: bool = False,
) -> Contents:
    """Read text or binary, as the caller says. For a file in another format, say what it is."""
    rows = Rows(name_of(source), np.dtype(datatype), options.limit or None)
    if is_binary and no_header:
        raise NotImplementedError("a binary file cannot be read without its header")
    if rows.dtype.kind != "f" or (options.limit or 0) < 0:
        raise ValueError("datatype must be a type of float, and limit must not be negative")
    with open_file(source) as file:
        format = detect_format(file)
        if format.name not in ("text", "binary"):
            raise ValueError(f"{file.name} is {format.description}; use KeyedVectors.load")
        if is_binary:
            header, rest = split_header(file.start)
            if format.name == "text" and (rest.strip() or not header):
                text.refuse_binary_data(file)
                if rest.strip():
                    raise ValueError(f"{file.name} is text, not binary; pass binary=False")
            binary.read_rows(rows, file, options)
        else:
            try:
                text.read_rows(rows, file, options, no_header)
            except ValueError as error:
                if format.name == "text":
                    raise
                place = f"{file.name} looks binary, so pass binary=True"
                if isinstance(error, UnicodeDecodeError):
                    raise EncodingError(error, place, advice="") from None
                raise ValueError(place) from None
    return rows.contents(has_keys=no_header)


def describe_file(source: Source, encoding: str = "utf-8") -> Facts:
    """Describe vectors, a model, phrases or a saved corpus. This is no check for damage."""
    path = os.path.expanduser(source) if isinstance(source, str | os.PathLike) else ""
    size = os.path.getsize(path) if os.path.isfile(path) else None
    with open_file(source) as file:
        format = detect_format(file)
        facts = {"format": format.name, "kind": "vectors", "bytes": size}
        facts |= format.module.describe(file, encoding)
    return {name: value for name, value in facts.items() if value not in (None, {})}


def choose_format(target: Source, name: str | None = None) -> Format:
    """The format of this `name`, or else of the suffix. A suffix with no meaning gets text."""
    if name is not None:
        if name not in WRITABLE:
            raise ValueError(f"format must be one of {', '.join(WRITABLE)}, not {name!r}")
        return FORMATS[name]
    suffix = os.path.splitext(plain_name(target))[1].lower()
    for suffixes, meaning in _REFUSED.items():
        if suffix in suffixes.split():
            raise ValueError(
                f"cannot write {name_of(target)}: {suffix} means {meaning}. "
                "To keep the name, give the format (--format)"
            )
    return next((each for each in FORMATS.values() if suffix in each.suffixes), FORMATS["text"])


def output_files(path: str, format: str | None = None) -> list[str]:
    """The files that saving would write. A format that has a second names it in `side_file`."""
    side_file = getattr(choose_format(path, format).module, "side_file", None)
    return [path, side_file(path)] if side_file else [path]


def check_savable(target: Source, format: str | None = None, keys: Iterable[Key] = ()) -> None:
    """Raise now what `write_file` would raise after the work is done."""
    choose_format(target, format).module.check(target, list(keys))


def write_file(target: Source, contents: Contents, format: str | None = None) -> None:
    chosen = choose_format(target, format)
    if chosen.name != "fastvec":
        warn_of_phrases(target, contents)
    chosen.module.write(target, contents)


def warn_of_phrases(target: Source, contents: Contents) -> None:
    """Say so if vectors have phrases, before they are saved in a format that holds none."""
    if any(each.scores for each in contents.phrases):
        warnings.warn(
            f"{name_of(target)} gets the phrases' vectors, but not the rules that join words into "
            "them, so embed will not find them in a text: only a .fastvec file keeps those",
            stacklevel=3,
        )
