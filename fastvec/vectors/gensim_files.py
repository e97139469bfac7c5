"""Open what gensim 4 and 3.8 saved, without gensim and without running code from the file."""

import os
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from fastvec.storage.attributes import attribute_names
from fastvec.storage.bounded import CHUNK_BYTES, BoundedReader, UnsupportedFileError, naming_faults
from fastvec.storage.gensim_objects import SavedObject
from fastvec.storage.pickles import Record, read_pickle
from fastvec.storage.streams import Source, name_of, reading
from fastvec.vectors.detection import is_pickle
from fastvec.vectors.gensim_vectors import build_vectors, holds_vectors, read_locks, read_tree
from fastvec.vectors.keyed_vectors import KeyedVectors

_SETTINGS = (
    *("alpha", "window", "min_count", "max_vocab_size", "sample", "seed", "workers", "min_alpha"),
    *("sg", "hs", "negative", "ns_exponent", "cbow_mean", "epochs", "sorted_vocab", "batch_words"),
    *("max_final_vocab", "shrink_windows"),
)
_FURTHER_SETTINGS = {
    "word2vec": ("compute_loss", "null_word"),
    "fasttext": ("null_word",),
    "doc2vec": ("dbow_words", "dm_concat", "dm_tag_count"),
}
_COUNTERS = (
    *("corpus_count", "corpus_total_words", "train_count", "total_train_time"),
    *("min_alpha_yet_reached", "running_training_loss", "effective_min_count"),
)
_GENSIMS_NAMES = attribute_names(
    """wv dv docvecs vocabulary trainables vector_size layer1_size syn1 syn1neg cum_table random
    hashfxn load callbacks comment raw_vocab lifecycle_events compute_loss null_word
    dbow_words dm_concat dm_tag_count word_ngrams min_n max_n bucket num_ngram_vectors iter
    syn0_lockf model_trimmed_post_training neg_labels syn0_vocab_lockf syn0_ngrams_lockf
    file_name
    load_fasttext_format"""
).union(_SETTINGS, _COUNTERS)
_GENSIMS_PHRASES = attribute_names(
    """vocab phrasegrams min_count threshold max_vocab_size progress_per delimiter scoring
    min_reduce connector_words common_terms corpus_word_count lifecycle_events"""
)
_LONGEST_PHRASE = 10_000
_SCORERS = {
    "gensim.models.phrases.original_scorer": "default",
    "gensim.models.phrases.npmi_scorer": "npmi",
}


@dataclass
class GensimFile:
    """What gensim saved, the same for each of its versions.

    Attributes:
        kind: "word2vec", "fasttext", "doc2vec", "vectors", "phrases", "frozen_phrases", or
            "old_model" for one from before gensim 1.0, of which only the vectors are read.
        settings: Arguments of gensim 4's class. Those that the file lacks or has as None are left
            out, and so are functions. `scoring` is "default", "npmi", or None for a program's own.
        counters: The state of training, such as `corpus_count`, under gensim 4's attribute names.
        wv: The words' vectors, with their counts and locks.
        dv: The documents' vectors.
        arrays: The output rows `syn1` and `syn1neg`, where the model has them.
        codes: With `syn1`, each word's Huffman code from the root down. The probability of a 0 is
            the sigmoid of the score.
        points: The row of `syn1` for each of those steps.
        counts: Of each word and candidate phrase that a `Phrases` saw.
        phrasegrams: The score of each phrase of a `FrozenPhrases` or `Phraser`.
        own: A program's own attributes of a model.
    """

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    counters: dict[str, Any] = field(default_factory=dict)
    wv: Any = None
    dv: Any = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    codes: list[np.ndarray] | None = None
    points: list[np.ndarray] | None = None
    counts: dict[str, int] | None = None
    phrasegrams: dict[str, float] | None = None
    own: dict[str, Any] = field(default_factory=dict)


def read_gensim(source: Source, mmap: str | None = None) -> GensimFile:
    """Open a `Word2Vec`, `FastText`, `Doc2Vec`, `KeyedVectors` or `Phrases` that gensim saved.

    Args:
        source: The file, compressed or not. Its .npy or .npz files must be beside it.
        mmap: "r" or "c" maps the arrays in .npy files, read-only or copy-on-write.

    Returns:
        Its content.

    Raises:
        ValueError: The file holds something else, or is damaged, or lacks a side file.
    """
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        if not is_pickle(start):
            raise ValueError(
                f"{name_of(source)} is {'not a file saved by gensim' if start else 'empty'}"
            )
        return read_saved(source, stream, start, mmap)


def read_saved(
    source: Source,
    stream: IO[bytes],
    start: bytes,
    mmap: str | None,
    with_outputs: bool = True,
    cls: Any = KeyedVectors,
) -> GensimFile:
    """`read_gensim` for a `stream` from which `start` was read. Plain vectors become a `cls`."""
    if mmap not in (None, "r", "c"):
        raise ValueError(f'mmap must be None, "r" or "c", not {mmap!r}')
    path = name_of(source) if isinstance(source, str | os.PathLike) else None
    with naming_faults(name_of(source)):
        reader = BoundedReader(stream, start, source)
        saved = SavedObject(read_pickle(reader), path, mmap)
        reader.read(1)  # A compressed stream has its checksum at the end.
        if saved.class_name.startswith("fastvec."):
            raise UnsupportedFileError("is a pickle of fastvec's own objects: use pickle.load")
        # Attributes tell the kind, since a program's subclass has a name of its own.
        if holds_vectors(saved):
            wv = build_vectors(saved, cls)
            _set_locks(wv, saved, saved.part("trainables"))
            return GensimFile("old_model" if "alpha" in saved else "vectors", wv=wv)
        if holds_vectors(saved.part("wv")):
            return _model(saved, with_outputs, cls)
        if "delimiter" in saved and ("vocab" in saved or "phrasegrams" in saved):
            file = _phrases(saved)
            file.own = saved.own_attributes(_GENSIMS_PHRASES)
            return file
        raise UnsupportedFileError(
            f"is a pickle of {saved.class_name or 'some other value'}, and not of gensim's "
            "Word2Vec, FastText, Doc2Vec, KeyedVectors or Phrases"
        )


def _model(saved: SavedObject, with_outputs: bool, cls: Any) -> GensimFile:
    # gensim 3 keeps some attributes in two helpers, whose values are the ones that it uses.
    trainables, words = saved.part("trainables"), saved.part("wv")
    holders = [saved, saved.part("vocabulary"), trainables]
    documents = saved.part("dv" if "dv" in saved else "docvecs")
    kind = "doc2vec" if holds_vectors(documents) else "fasttext" if "min_n" in words else "word2vec"
    wv = build_vectors(words, cls)
    _set_locks(wv, words, trainables)
    settings = {"vector_size": wv.vector_size} | _numbers(
        holders, _SETTINGS + _FURTHER_SETTINGS[kind]
    )
    for name in "sample", "negative", "hs":  # gensim only asks whether these are true.
        if any(holder.is_none(name) for holder in holders):
            settings.setdefault(name, 0)
    file = GensimFile(kind, settings, _numbers(holders, _COUNTERS), wv)
    if kind == "fasttext":
        settings |= {"min_n": wv.min_n, "max_n": wv.max_n, "bucket": wv.bucket}
    elif type(comment := saved.raw("comment")) is str:
        settings["comment"] = comment
    if kind == "doc2vec":
        settings["dm"] = int(not settings.pop("sg", 0))
        settings["dm_mean"] = settings.pop("cbow_mean", 1)
    if not with_outputs:
        return file

    width, file.own = wv.vector_size, saved.own_attributes(_GENSIMS_NAMES)
    if kind == "doc2vec":
        file.dv = build_vectors(documents, cls)
        locks = (
            (trainables, "vectors_docs_lockf")
            if "trainables" in saved
            else (documents, "vectors_lockf")
        )
        file.dv.vectors_lockf = read_locks(*locks, len(file.dv))
        if file.dv.vector_size != width:
            raise ValueError("its words and its documents have vectors of different sizes")
        if settings["dm"] and settings.get("dm_concat"):
            width *= saved.get("dm_tag_count", int) + 2 * saved.get("window", int)
    holder = trainables if "trainables" in saved else saved
    for name, is_used in ("syn1", settings.get("hs")), ("syn1neg", settings.get("negative")):
        if is_used and name in holder:
            # A key that was added to the vectors has no output row.
            file.arrays[name] = rows = holder.floats(name, None, width)
            if len(rows) > len(wv) or len(rows) == 0 < len(wv):
                raise ValueError(
                    f"its {name} has the shape {rows.shape}, which does not fit the rest"
                )
    if "syn1" in file.arrays:
        file.codes, file.points = read_tree(words, wv.index_to_key[: len(file.arrays["syn1"])])
    return file


def _set_locks(wv: Any, words: SavedObject, trainables: SavedObject) -> None:
    if "min_n" not in words:
        holder = trainables if "vectors_lockf" in trainables else words
        wv.vectors_lockf = read_locks(holder, "vectors_lockf", len(wv))
    # gensim 3 has a matrix for each of these, as large as the vectors, which gensim 4 drops too.
    elif "key_to_index" in words:
        wv.vectors_vocab_lockf = read_locks(words, "vectors_vocab_lockf", len(wv))
        wv.bucket_locks = read_locks(words, "vectors_ngrams_lockf", len(wv.used_buckets))


def _numbers(holders: list[SavedObject], names: tuple[str, ...]) -> dict[str, Any]:
    """The attributes of those names. A later holder's value takes the place of an earlier one's."""
    return {
        name: holder.get(name, int | float)
        for name in names
        for holder in holders
        if name in holder
    }


def _phrases(saved: SavedObject) -> GensimFile:
    # gensim 3 has UTF-8 bytes for text, and on Python 2 those were strings.
    is_python2 = "common_terms" in saved and type(saved.raw("delimiter")) is str

    def text(value: Any) -> str:
        if type(value) not in (str, bytes):
            raise ValueError("one of its words is not text")
        value = value.encode("latin-1") if is_python2 and type(value) is str else value
        return value if type(value) is str else value.decode()

    delimiter, scoring = text(saved.raw("delimiter")), saved.raw("scoring") or "default"
    name = "connector_words" if "connector_words" in saved else "common_terms"
    settings = _numbers([saved], ("min_count", "threshold", "max_vocab_size", "progress_per"))
    settings["delimiter"] = delimiter
    settings["connector_words"] = frozenset(
        map(text, saved.get(name, frozenset | set | list | tuple, ()))
    )
    if type(scoring) is Record:
        settings["scoring"] = _SCORERS.get(scoring.name)
    else:
        settings["scoring"] = scoring if scoring in ("default", "npmi") else None
    counters = _numbers([saved], ("corpus_word_count", "min_reduce"))
    if "phrasegrams" not in saved:
        counts = saved.get("vocab", dict)
        if not all(type(count) is int and 0 <= count < 2**63 for count in counts.values()):
            raise ValueError("one of its counts is not a whole number")
        return GensimFile(
            "phrases", settings, counters, counts={text(k): n for k, n in counts.items()}
        )

    scores = {}
    for key, score in saved.get("phrasegrams", dict).items():
        score = score[-1] if type(score) is tuple and score else score  # It once followed a count.
        if type(score) not in (int, float):
            raise ValueError("one of its scores is not a number")
        parts = key if type(key) is tuple else (key,)
        if (
            len(parts) > 1
            and sum(len(text(part)) + len(delimiter) for part in parts) > _LONGEST_PHRASE
        ):
            raise ValueError(f"one of its phrases is longer than {_LONGEST_PHRASE:,} characters")
        scores[delimiter.join(map(text, parts))] = float(score)
    return GensimFile("frozen_phrases", settings, counters, phrasegrams=scores)
