"""Open what gensim 4 and 3.8 saved, without gensim and without running code from the file."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastvec.contents import Contents, Subwords
from fastvec.gensim_compat.pickles import Record, read_pickle
from fastvec.gensim_compat.saved_objects import SavedObject
from fastvec.gensim_compat.saved_vectors import holds_vectors, read_locks, read_tree, read_vectors
from fastvec.storage.attributes import attribute_names
from fastvec.storage.bounded import OpenFile, UnsupportedFileError, naming_faults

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
    file_name load_fasttext_format"""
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
    """What gensim saved, the same for each of its versions, under the names that gensim 4 uses."""

    # "word2vec", "fasttext", "doc2vec", "vectors", "phrases", "frozen_phrases", or "old_model" for
    # one from before gensim 1.0, of which only the vectors are read.
    kind: str
    # Functions are left out. `scoring` is "default", "npmi", or None for a program's own function.
    settings: dict[str, Any] = field(default_factory=dict)
    counters: dict[str, Any] = field(default_factory=dict)  # Such as `corpus_count`.
    wv: Contents | None = None
    dv: Contents | None = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # `syn1` and `syn1neg`.
    # With `syn1`: each word's Huffman code from the root down, and the row of each of those steps.
    # The probability of a 0 is the sigmoid of the score.
    codes: list[np.ndarray] | None = None
    points: list[np.ndarray] | None = None
    counts: dict[str, int] | None = None  # Of each word and candidate that a `Phrases` saw.
    phrasegrams: dict[str, float] | None = None  # The scores of a `FrozenPhrases`.
    own: dict[str, Any] = field(default_factory=dict)  # A program's own attributes of a model.


def read_saved(file: OpenFile, mmap: str | None = None, whole: bool = True) -> GensimFile:
    """Read a pickle, and the .npy or .npz files beside it. Unless `whole`, of a model only `wv`."""
    if mmap not in (None, "r", "c"):
        raise ValueError(f'mmap must be None, "r" or "c", not {mmap!r}')
    path = file.name if isinstance(file.source, str | os.PathLike) else None
    with naming_faults(file.name):
        reader = file.reader()
        saved = SavedObject(read_pickle(reader), path, mmap)
        reader.read(1)  # A compressed stream has its checksum at the end.
        if saved.class_name.startswith("fastvec."):
            raise UnsupportedFileError("is a pickle of fastvec's own objects: use pickle.load")
        # Attributes tell the kind, since a program's subclass has a name of its own.
        if holds_vectors(saved):
            wv = read_vectors(saved)
            _set_locks(wv, saved, saved.part("trainables"))
            return GensimFile("old_model" if "alpha" in saved else "vectors", wv=wv)
        if holds_vectors(saved.part("wv")):
            return _model(saved, whole)
        if "delimiter" in saved and ("vocab" in saved or "phrasegrams" in saved):
            phrases = _phrases(saved)
            phrases.own = saved.own_attributes(_GENSIMS_PHRASES)
            return phrases
        raise UnsupportedFileError(
            f"is a pickle of {saved.class_name or 'some other value'}, and not of gensim's "
            "Word2Vec, FastText, Doc2Vec, KeyedVectors or Phrases"
        )


def _model(saved: SavedObject, whole: bool) -> GensimFile:
    # gensim 3 keeps some attributes in two helpers, whose values are the ones that it uses.
    trainables, words = saved.part("trainables"), saved.part("wv")
    holders = [saved, saved.part("vocabulary"), trainables]
    documents = saved.part("dv" if "dv" in saved else "docvecs")
    kind = "doc2vec" if holds_vectors(documents) else "fasttext" if "min_n" in words else "word2vec"
    wv = read_vectors(words)
    _set_locks(wv, words, trainables)
    settings = {"vector_size": wv.width} | _numbers(holders, _SETTINGS + _FURTHER_SETTINGS[kind])
    for name in "sample", "negative", "hs":  # gensim only asks whether these are true.
        if any(holder.is_none(name) for holder in holders):
            settings.setdefault(name, 0)
    file = GensimFile(kind, settings, _numbers(holders, _COUNTERS), wv)
    if kind == "fasttext" and wv.subwords:
        settings |= wv.subwords.ngrams.sizes
    elif type(comment := saved.raw("comment")) is str:
        settings["comment"] = comment
    if kind == "doc2vec":
        settings["dm"] = int(not settings.pop("sg", 0))
        settings["dm_mean"] = settings.pop("cbow_mean", 1)
    if not whole:
        return file

    width, file.own = wv.width, saved.own_attributes(_GENSIMS_NAMES)
    if kind == "doc2vec":
        file.dv = read_vectors(documents)
        if "trainables" in saved:
            file.dv.locks = read_locks(trainables, "vectors_docs_lockf", len(file.dv.keys))
        else:
            file.dv.locks = read_locks(documents, "vectors_lockf", len(file.dv.keys))
        if file.dv.width != width:
            raise ValueError("its words and its documents have vectors of different sizes")
        if settings["dm"] and settings.get("dm_concat"):
            width *= saved.get("dm_tag_count", int) + 2 * saved.get("window", int)
    holder = trainables if "trainables" in saved else saved
    for name, is_used in ("syn1", settings.get("hs")), ("syn1neg", settings.get("negative")):
        if is_used and name in holder:
            # A key that was added to the vectors has no output row.
            file.arrays[name] = rows = holder.floats(name, None, width)
            if len(rows) > len(wv.keys) or (wv.keys and not len(rows)):
                raise ValueError(
                    f"its {name} has the shape {rows.shape}, which does not fit the rest"
                )
    if "syn1" in file.arrays:
        file.codes, file.points = read_tree(words, wv.keys[: len(file.arrays["syn1"])])
    return file


def _set_locks(wv: Contents, words: SavedObject, trainables: SavedObject) -> None:
    if wv.subwords is None:
        holder = trainables if "vectors_lockf" in trainables else words
        wv.locks = read_locks(holder, "vectors_lockf", len(wv.keys))
    # gensim 3 has a matrix for each of these, as large as the vectors, which gensim 4 drops too.
    elif "key_to_index" in words:
        wv.locks = read_locks(words, "vectors_vocab_lockf", len(wv.keys))
        word_rows, ngrams = wv.subwords
        locks = read_locks(words, "vectors_ngrams_lockf", len(ngrams.used))
        wv.subwords = Subwords(word_rows, ngrams._replace(locks=locks))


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
    connectors = saved.get(name, frozenset | set | list | tuple, ())
    settings["connector_words"] = frozenset(map(text, connectors))
    if type(scoring) is Record:
        settings["scoring"] = _SCORERS.get(scoring.name)
    else:
        settings["scoring"] = scoring if scoring in ("default", "npmi") else None
    counters = _numbers([saved], ("corpus_word_count", "min_reduce"))
    if "phrasegrams" not in saved:
        counts = saved.get("vocab", dict)
        if not all(type(count) is int and 0 <= count < 2**63 for count in counts.values()):
            raise ValueError("one of its counts is not a whole number")
        counts = {text(key): count for key, count in counts.items()}
        return GensimFile("phrases", settings, counters, counts=counts)

    scores = {}
    for key, score in saved.get("phrasegrams", dict).items():
        score = score[-1] if type(score) is tuple and score else score  # It once followed a count.
        if type(score) not in (int, float):
            raise ValueError("one of its scores is not a number")
        parts = key if type(key) is tuple else (key,)
        lengths = (len(text(part)) + len(delimiter) for part in parts)
        if len(parts) > 1 and sum(lengths) > _LONGEST_PHRASE:
            raise ValueError(f"one of its phrases is longer than {_LONGEST_PHRASE:,} characters")
        scores[delimiter.join(map(text, parts))] = float(score)
    return GensimFile("frozen_phrases", settings, counters, phrasegrams=scores)
