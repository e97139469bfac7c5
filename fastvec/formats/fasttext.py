"""The models of Facebook's fastText, as vectors. `fasttext_layout` has their bytes."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastvec.contents import KEY_TYPES, Contents, Key, Subwords
from fastvec.formats import fasttext_layout as layout
from fastvec.formats.columns import check_values
from fastvec.formats.fasttext_layout import LOSS_NUMBERS, Arguments, FastTextFile
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.settings import LONGEST_NGRAM
from fastvec.storage.bounded import OpenFile, naming_faults, open_file
from fastvec.storage.streams import Source
from fastvec.subwords.table import END_OF_SENTENCE, NgramTable

_BLOCK_WORDS = 4096
_ONLY_FOR_WORDS = "window", "sample", "hs", "sg"

recognizes = layout.recognizes


@dataclass
class FastTextModel:
    """A model of word vectors. Its `settings` have the names of gensim's `FastText`.

    `outputs` are as in `FastTextFile`. They are None if they were not asked for, and for a
    classifier, whose outputs are labels.
    """

    contents: Contents
    settings: dict[str, Any] = field(default_factory=dict)
    outputs: np.ndarray | None = None
    total_words: int = 0


def read(file: OpenFile, options: ReadOptions) -> Contents:
    return _read_model(file, False, options.encoding, options.limit).contents


def describe(file: OpenFile, encoding: str) -> Facts:
    with naming_faults(file.name):
        return facts_of(layout.read_header(file.reader()))


def facts_of(header: layout.Header) -> Facts:
    arguments, is_classifier = header.arguments, header.arguments.model == layout.SUPERVISED
    settings = _gensim_settings(arguments)
    if is_classifier:
        settings |= {"loss": arguments.loss_name, "word_ngrams": arguments.word_ngrams}
        settings = {name: settings[name] for name in settings if name not in _ONLY_FOR_WORDS}
    return {
        "kind": "classifier" if is_classifier else "fasttext",
        "version": header.version or None,
        "keys": header.words,
        "labels": header.labels or None,
        "vector_size": arguments.vector_size,
        "tokens": header.total_words,
        "settings": settings,
    }


def check(target: Source, keys: list[Key]) -> None:
    _encode_words(keys, "utf-8")


def write(target: Source, contents: Contents) -> None:
    if not contents.subwords:
        check_values(contents)
    write_model(target, FastTextModel(contents))


def read_model(source: Source, *, with_outputs: bool, encoding: str = "utf-8") -> FastTextModel:
    """Open a file that must be a fastText model. Only training needs its outputs."""
    with open_file(source) as file:
        if not recognizes(file.start):
            problem = "is not a fastText model (.bin); KeyedVectors.load opens other formats"
            raise ValueError(f"{file.name} {problem if file.start else 'is empty'}")
        return _read_model(file, with_outputs, encoding)


def write_model(target: Source, model: FastTextModel, encoding: str = "utf-8") -> None:
    """Save a model that fastText can open."""
    layout.write_parts(target, as_file(model, encoding))


def as_file(model: FastTextModel, encoding: str = "utf-8") -> FastTextFile:
    """gensim's defaults stand in for missing settings, which may hold any of `Arguments`."""
    contents, given = model.contents.checked(), model.settings
    keys, width = contents.keys, contents.width
    words = _encode_words(keys, encoding)
    word_rows, ngrams = contents.subwords or (contents.vectors, NgramTable.empty(width))
    outputs = np.zeros((0, width)) if model.outputs is None else model.outputs
    if outputs.shape[1:] != (width,) or len(outputs) > len(keys):
        raise ValueError("cannot save outputs that do not fit the words")
    if ngrams.max_n > LONGEST_NGRAM:
        raise ValueError(f"cannot save n-grams of more than {LONGEST_NGRAM} characters")
    loss = (
        "hierarchical" if given.get("hs") else "negative" if given.get("negative", 1) else "softmax"
    )
    settings = given | ngrams.sizes | {"vector_size": width, "loss": LOSS_NUMBERS[loss]}
    settings["model"] = layout.SKIP_GRAM if given.get("sg") else layout.CBOW
    settings["max_n"] = ngrams.max_n if ngrams.bucket else 0  # fastText would divide by the zero.
    whole = {name: int(settings[name]) for name in Arguments._fields[:-1] if name in settings}
    arguments = Arguments(**whole, sample=given.get("sample", 1e-3) or 0)

    # Only a quantized file can be pruned. In this one, a word's missing n-grams count as zeros.
    changed = range(len(keys)) if ngrams.is_pruned else _spelled_otherwise(keys, words)
    ngrams = ngrams._replace(is_pruned=False)
    word_rows = np.array(word_rows) if changed else word_rows
    for rows in _blocks(changed):
        word_rows[rows] = ngrams.word_rows_for([words[row] for row in rows], contents.vectors[rows])
    counts = contents.attributes.get("count", np.arange(len(keys), 0, -1))
    total_words = model.total_words or int(sum(counts.tolist()))
    return FastTextFile(
        arguments, words, counts, [], counts[:0], total_words, word_rows, ngrams, outputs
    )


def contents_of(model: FastTextFile, encoding: str, name: str) -> Contents:
    """The words with the vectors that the file's writer gave them. It may edit `word_rows`."""
    keys, word_rows, ngrams = _decoded(model.words, encoding, name), model.word_rows, model.ngrams
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = ngrams.means(model.words, word_rows)
        contents = Contents(keys, vectors, subwords=Subwords(word_rows, ngrams)).indexed()
        for rows in _blocks(_spelled_otherwise(keys, model.words)):
            word_rows[rows] = ngrams.word_rows_for([keys[row] for row in rows], vectors[rows])
        if not model.version and (row := contents.index.get(END_OF_SENTENCE)) is not None:
            vectors[row] = ngrams.fold_in_end_of_sentence(word_rows, row)[row]
    contents.attributes["count"] = np.array(model.word_counts, np.int64)
    layout.finite(vectors)
    return contents


def _read_model(
    file: OpenFile, with_outputs: bool, encoding: str, limit: int | None = None
) -> FastTextModel:
    with naming_faults(file.name):
        model = layout.read_parts(file.reader(), with_outputs, limit)
        contents = contents_of(model, encoding, file.name)
    outputs = model.outputs if with_outputs and not model.is_classifier else None
    return FastTextModel(contents, _gensim_settings(model.arguments), outputs, model.total_words)


def _gensim_settings(arguments: Arguments) -> dict[str, Any]:
    settings, is_tree = arguments._asdict(), arguments.loss_name == "hierarchical"
    for name in "word_ngrams", "lr_update_rate", "loss", "model":
        del settings[name]
    settings["negative"] *= not is_tree
    return settings | {"hs": int(is_tree), "sg": int(arguments.model == layout.SKIP_GRAM)}


def _spelled_otherwise(keys: list[Key], words: list[bytes]) -> list[int]:
    """The rows of words that the file spells otherwise than in UTF-8.

    fastText hashes the file's bytes, and we hash a key's UTF-8, so we find other n-grams. A word's
    own row can make up the difference.
    """
    texts = (str(key).encode("utf-8", "surrogatepass") for key in keys)
    return [row for row, text in enumerate(texts) if text != words[row]]


def _blocks(rows: Sequence[int]) -> Iterator[list[int]]:
    return (list(rows[first : first + _BLOCK_WORDS]) for first in range(0, len(rows), _BLOCK_WORDS))


def _decoded(words: list[bytes], encoding: str, name: str) -> list[str]:
    """Published models hold a few words that are cut off inside a character."""
    keys = [word.decode(encoding, "backslashreplace") for word in words]
    pairs = zip(keys, words, strict=True)
    escaped = [k for k, word in pairs if "\\x" in k and word.decode(encoding, "replace") != k]
    if escaped:
        warnings.warn(
            f"{name}: {len(escaped):,} of its words are not valid {encoding}, "
            f"and get keys such as {escaped[0][:60]!r}",
            stacklevel=6,
        )
    return keys


def _encode_words(keys: list[Key], encoding: str) -> list[bytes]:
    """The `keys` in this `encoding`. Raises `ValueError` for one that could not be read back."""
    words: dict[bytes, None] = {}
    for key in keys:
        word = str(key).encode(encoding, "replace")
        is_lost = (
            b"\0" in word or word.decode(encoding) != str(key) or len(word) > layout.LONGEST_WORD
        )
        if is_lost or word in words or not isinstance(key, KEY_TYPES):
            raise ValueError(
                f"cannot save the key {key!r} in a fastText model, in {encoding}: "
                "it could not be read back"
            )
        words[word] = None
    return list(words)
