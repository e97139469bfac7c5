"""The vectors in a file that gensim 4 or 3.8 saved, as plain data."""

from typing import Any

import numpy as np

from fastvec._support.checks import whole_number
from fastvec.contents import STATE_NAMES, Contents, Key, Subwords
from fastvec.gensim_compat.pickles import Record
from fastvec.gensim_compat.saved_objects import SavedObject
from fastvec.settings import LONGEST_NGRAM
from fastvec.storage.attributes import attribute_names
from fastvec.storage.bounded import UnsupportedFileError
from fastvec.subwords.table import END_OF_SENTENCE, NgramTable

_PLAIN = (str, int, float, bool, bytes, type(None))
# What gensim's trainer leaves on the keys.
_TRAINING_ATTRIBUTES = ("code", "point", "sample_int", "index", "offset")
_LONGEST_CODE = 128
_GENSIMS_NAMES = STATE_NAMES | attribute_names(
    """next_index vocab index2word index2entity syn0 syn0norm vectors_norm buckets_word hash2index
    compatible_hash vectors_ngrams vectors_ngrams_lockf vectors_vocab_lockf
    vectors_ngrams_norm vectors_vocab_norm num_ngram_vectors syn0_vocab syn0_ngrams
    syn0_vocab_norm syn0_ngrams_norm ngrams ngrams_word count doctags max_rawint
    offset2doctag vectors_docs_norm"""
)


def holds_vectors(saved: SavedObject) -> bool:
    """Whether `saved` is one of gensim's classes of keyed vectors."""
    return _key_list_name(saved) is not None or "offset2doctag" in saved


def read_vectors(saved: SavedObject) -> Contents:
    """Read gensim's `KeyedVectors`, `FastTextKeyedVectors` or document vectors."""
    if "offset2doctag" in saved:
        return _old_document_vectors(saved)
    listed = saved.get(_key_list_name(saved) or "index_to_key", list)
    index = _rows_by_key(saved)
    # gensim lists None for a reserved row, and can list a key again without using that row.
    rows = [
        row
        for row, key in enumerate(listed)
        if (index.get(key, row) if _is_key(key) else index.get(None)) == row
    ]
    keys = [listed[row] for row in rows]
    if "min_n" in saved:
        wv = _subword_vectors(saved, keys, rows)
    else:
        is_old = "syn0" in saved and "vectors" not in saved
        vectors = _chosen(_matrix(saved, "syn0" if is_old else "vectors"), rows)
        wv = Contents(keys, vectors).indexed()
    # A program can add other names for a row.
    if aliases := index.keys() - wv.index.keys():
        new_rows = {row: new for new, row in enumerate(rows)}
        if not all(_is_key(key) and index[key] in new_rows for key in aliases):
            raise ValueError("it has a key without a vector")
        wv.index |= {key: new_rows[index[key]] for key in index if key in aliases}
    wv.attributes = _attributes(saved, listed, rows)
    if "alpha" not in saved:  # Before gensim 1.0, a model held its words itself.
        wv.own = saved.own_attributes(_GENSIMS_NAMES)
    return wv


def read_locks(holder: SavedObject, name: str, rows: int) -> np.ndarray:
    """The factors that scale the training of `rows` rows, from the attribute `name` of `holder`."""
    locks = holder.floats(name, None) if name in holder else np.ones(1)
    if len(locks) == 0 or (locks == 1).all():
        return np.ones(1, np.float32)
    # gensim repeats a short array of factors.
    return np.array(locks if len(locks) in (1, rows) else np.resize(locks, rows), np.float32)


def read_tree(saved: SavedObject, keys: list[Key]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The Huffman code and the inner nodes of each of the `keys` of `saved`, from the root down."""
    if "vocab" in saved and "key_to_index" not in saved:
        entries = [_entry(saved.get("vocab", dict).get(key)) for key in keys]
        pairs = [(entry.get("code"), entry.get("point")) for entry in entries]
    else:
        columns = [saved.get("expandos", dict).get(name) for name in ("code", "point")]
        if not all(
            isinstance(column, np.ndarray) and column.ndim == 1 and len(column) >= len(keys)
            for column in columns
        ):
            raise ValueError("its words have no Huffman codes")
        pairs = list(zip(*columns, strict=False))[: len(keys)]
    codes, points = [], []
    for code, point in pairs:
        codes.append(_path(code, 2).astype(np.uint8))
        points.append(_path(point, len(keys) - 1).astype(np.int32))
        if len(codes[-1]) != len(points[-1]):
            raise ValueError("a word's Huffman code does not fit its path")
    return codes, points


def _path(steps: Any, bound: int) -> np.ndarray:
    if type(steps) is list and not steps:  # The one word of a vocabulary.
        return np.zeros(0, np.uint8)
    is_sound = isinstance(steps, np.ndarray) and steps.dtype.kind in "iu" and steps.ndim == 1
    is_sound = is_sound and len(steps) <= _LONGEST_CODE
    if not is_sound or not all(0 <= step < bound for step in steps.tolist()):
        raise ValueError("a word's Huffman code is missing, or leaves the tree")
    return steps


def _key_list_name(saved: SavedObject) -> str | None:
    names = "index_to_key", "index2word", "index2entity"
    return next((name for name in names if name in saved), None)


def _is_key(key: Any, depth: int = 0) -> bool:
    """False for None, which marks a free row."""
    if type(key) in _PLAIN:
        return key is not None
    if type(key) is not tuple or depth > 1 or len(key) > 16:
        raise UnsupportedFileError(
            "has a key that is an object, and no string, number or short tuple"
        )
    return all(_is_key(part, depth + 1) for part in key)


def _entry(entry: Any) -> dict[str, Any]:
    """What gensim 3 knows of one word."""
    return entry.state if type(entry) is Record and type(entry.state) is dict else {}


def _rows_by_key(saved: SavedObject) -> dict[Any, int]:
    if "key_to_index" in saved:
        index = saved.get("key_to_index", dict)
    else:
        index = {key: _entry(entry).get("index") for key, entry in saved.get("vocab", dict).items()}
    if not set(map(type, index.values())) <= {int}:
        raise ValueError("a key's row is not a number")
    return index


def _vector_size(saved: SavedObject) -> int:
    return whole_number("vector_size", saved.get("vector_size", int), 1, 2**31 - 1)


def _matrix(saved: SavedObject, name: str) -> np.ndarray:
    if not isinstance(empty := saved.raw(name), list) or empty:
        matrix = saved.floats(name, None, None)
    else:  # gensim 3 begins with an empty list.
        matrix = np.zeros((0, _vector_size(saved)), np.float32)
    if not 0 < matrix.shape[1] < 2**31:
        raise ValueError(f"its vectors have the size {matrix.shape[1]}")
    return matrix


def _chosen(matrix: np.ndarray, rows: list[int]) -> np.ndarray:
    """The rows, which ascend. The usual case, all of them, copies nothing."""
    if rows and rows[-1] >= len(matrix):
        raise ValueError(f"it has {rows[-1] + 1:,} keys and only {len(matrix):,} vectors")
    return matrix[: len(rows)] if not rows or rows[-1] == len(rows) - 1 else matrix[rows]


def _attributes(saved: SavedObject, listed: list[Any], rows: list[int]) -> dict[str, np.ndarray]:
    if "key_to_index" not in saved:
        vocab = saved.get("vocab", dict)
        counts = [_entry(vocab.get(listed[row])).get("count") or 0 for row in rows]
        return {"count": _whole_numbers(counts)}
    attributes: dict[str, np.ndarray] = {}
    for name, column in saved.get("expandos", dict, {}).items():
        if type(name) is not str or not isinstance(column, np.ndarray) or column.ndim != 1:
            raise ValueError("an attribute of its keys is not a column")
        if name in _TRAINING_ATTRIBUTES and column.dtype.kind in "Ou":
            continue
        if len(attributes) > 1000 or (name == "count" and column.dtype.kind not in "iuf"):
            raise ValueError("its keys have counts that are not numbers, or over 1,000 attributes")
        if column.dtype.kind in "OSU":
            column = column.astype(object)
            if not all(type(value) in _PLAIN for value in column):
                continue  # A program's own objects.
        # gensim lengthens a column only when it next writes to one.
        padded = np.zeros(len(listed), column.dtype.newbyteorder("="))
        padded[: len(column)] = column[: len(listed)]
        attributes[name] = padded[rows]
    return attributes


def _whole_numbers(values: list[Any]) -> np.ndarray:
    if not set(map(type, values)) <= {int, float}:
        raise ValueError("a count is not a number")
    return np.array(values, np.int64)


def _old_document_vectors(saved: SavedObject) -> Contents:
    """gensim 3 gives the first rows to the integer tags from 0 to the largest."""
    if "doctag_syn0" in saved:
        raise UnsupportedFileError("is from before gensim 3.3: open and save it with gensim 3.8")
    if "vectors_docs" not in saved:  # A model that was saved only for inference has dropped them.
        return Contents([], np.zeros((0, _vector_size(saved)), np.float32))
    vectors, names = _matrix(saved, "vectors_docs"), saved.get("offset2doctag", list)
    integers = saved.get("max_rawint", int) + 1
    if integers < 0 or integers + len(names) != len(vectors) or not all(map(_is_key, names)):
        raise ValueError("its documents' tags do not fit their vectors")
    dv = Contents([*range(integers), *names], vectors).indexed()
    tags = [saved.get("doctags", dict).get(name) for name in names]
    if not all(type(tag) is Record and len(tag.arguments or ()) == 3 for tag in tags):
        raise ValueError("a document's tag has no counts")
    for place, name in enumerate(("word_count", "doc_count"), 1):
        counts = [tag.arguments[place] for tag in tags]
        dv.attributes[name] = _whole_numbers([0] * integers + counts)
    return dv


def _subword_vectors(saved: SavedObject, keys: list[Key], rows: list[int]) -> Contents:
    if not saved.get("compatible_hash", int, False):
        raise UnsupportedFileError(
            "hashes its n-grams as gensim did before 3.7, and not as fastText does; "
            "export its words with gensim's save_word2vec_format, or train it again"
        )
    min_n, max_n, bucket = (saved.get(name, int) for name in ("min_n", "max_n", "bucket"))
    if max_n > LONGEST_NGRAM:
        raise ValueError(f"its n-grams would be longer than {LONGEST_NGRAM} characters")
    width = _vector_size(saved)
    ngrams = NgramTable.empty(width, min_n, max_n, bucket)
    if not keys:
        nothing = np.zeros((0, width), np.float32)
        return Contents([], nothing, subwords=Subwords(nothing, ngrams))
    if not all(type(key) is str for key in keys) or len(set(keys)) < len(keys):
        raise ValueError("its words are not distinct strings")
    if bucket:
        ngrams = NgramTable.of(min_n, max_n, bucket, *_buckets(saved, bucket))
    own = saved.floats("vectors_vocab", None, width)
    # gensim's `add_vectors` gives a new word no row of its own. Its vector is kept if it was saved.
    added = [row for row in range(len(keys)) if rows[row] >= len(own)]
    own = _chosen(np.pad(own, ((0, len(added)), (0, 0))) if added else own, rows)
    wv = Contents(keys, own).indexed()
    with np.errstate(all="ignore"):
        own = ngrams.fold_in_end_of_sentence(own, wv.index.get(END_OF_SENTENCE))
        if "vectors" in saved:
            wv.vectors = _chosen(saved.floats("vectors", None, width), rows)
        else:
            wv.vectors = ngrams.means(keys, own)
        if added and "vectors" in saved:
            own[added] = ngrams.word_rows_for([keys[row] for row in added], wv.vectors[added])
    wv.subwords = Subwords(own, ngrams)
    return wv


def _buckets(saved: SavedObject, bucket: int) -> tuple[np.ndarray, np.ndarray]:
    """The buckets that have rows, and the rows. gensim 3.7.0 kept only those in use."""
    used = saved.get("hash2index", dict, {})
    rows = saved.floats("vectors_ngrams", len(used) or bucket, _vector_size(saved))
    if not used:
        return np.arange(bucket, dtype=np.int32), rows
    buckets, places = _whole_numbers(list(used)), _whole_numbers(list(used.values()))
    if sorted(places) != list(range(len(rows))) or not 0 <= buckets.min() <= buckets.max() < bucket:
        raise ValueError("its buckets do not fit their rows")
    return buckets[np.argsort(places)].astype(np.int32), rows
