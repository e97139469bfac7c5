"""`train`: good word vectors in one call, by a recipe that suits the corpus and the machine."""

import contextlib
from typing import Any

import numpy as np

from fastvec._support.machine import usable_memory
from fastvec.corpus import Corpus
from fastvec.corpus.any_source import read_any
from fastvec.corpus.spellings import keys_at
from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.models.fasttext import FastText
from fastvec.models.matrices import has_trained
from fastvec.models.ppmi_svd import NoAssociationError, PpmiSvd
from fastvec.models.word2vec import Word2Vec
from fastvec.phrases.model import Phrases
from fastvec.settings import Settings, Word2VecSettings
from fastvec.text import Tokenizer
from fastvec.vectors import KeyedVectors
from fastvec.vectors.table import copy_origin

_MOST_COUNTED = 20_000_000  # Beyond this many tokens, more counting gains less than training does.
# At worst a token adds ten cells to the counts, their PPMI and its transpose.
_BYTES_PER_TOKEN = 320
_MEMORY_IF_DETERMINISTIC = 8 << 30  # The result must not depend on the machine's own memory.
_BLOCK_TOKENS = 10_000
_START_LENGTH = 2.0  # A vector that skip-gram has trained is about this long.
_OUTPUT_WEIGHT = 0.5


def train(
    source: Any,
    *,
    vector_size: int = Settings.vector_size,
    min_count: float = Settings.min_count,
    column: str | None = None,
    tokenize: Tokenizer | None = None,
    phrases: bool = False,
    encoding: str = "utf-8",
    seed: int | None = Settings.seed,
    workers: int | None = None,
    progress: bool = False,
    subwords: bool = False,
    deterministic: bool = False,
    window: int | None = None,
    epochs: int | None = None,
    sample: float | None = None,
    negative: int | None = None,
) -> KeyedVectors:
    """Train word vectors, with settings that follow from the corpus's size and the memory.

    Skip-gram starts from the SVD of the corpus's PPMI matrix (Levy, Goldberg and Dagan, 2015). A
    word's vector is then its input vector plus half its output vector, less the mean of the trained
    words (Mu and Viswanath, 2018).

    Args:
        source: A file or folder, a list of `pathlib.Path`, texts, lists of tokens, a table with
            `column`, or a `Corpus`.
        vector_size: Dimensions.
        min_count: Rarer words are dropped.
        column: The texts' column in a data frame, or in CSV, TSV, JSON lines or Parquet.
        tokenize: A method or a function, as for `fastvec.tokenize`. The default is "icu" for text
            without spaces, "whitespace" for a file that is tokenized already, and else "words".
        phrases: Join frequent pairs, such as new_york.
        encoding: Of files.
        seed: Of all random draws. The same bytes also need `deterministic` or `workers=1`.
        workers: Threads; by default every usable core.
        progress: Show bars on a terminal or in a notebook.
        subwords: Train `FastText`, whose vectors have subwords and take no output vectors.
        deterministic: Give the same bytes on any number of cores.
        window: In place of the recipe's choice.
        epochs: The same.
        sample: The same.
        negative: The same.

    Returns:
        The words and their vectors, the most frequent first. `recipe` holds what was chosen.
    """
    given: dict[str, Any] = {"vector_size": vector_size, "min_count": min_count, "seed": seed}
    overrides = {"window": window, "epochs": epochs, "sample": sample, "negative": negative}
    overrides = {name: value for name, value in overrides.items() if value is not None}
    given |= {"workers": workers, "deterministic": deterministic}
    checked = Word2VecSettings.of(Word2VecSettings.with_defaults(given | overrides))
    corpus = read_any(source, column, encoding, tokenize, workers, progress)
    if phrases:
        corpus = with_phrases(corpus)
    chosen = skipgram_settings(corpus.total_words) | {n: getattr(checked, n) for n in overrides}
    model = (FastText if subwords else Word2Vec)(sg=1, progress=progress, **given, **chosen)
    model.build_vocab(corpus)
    if corpus.tokenizer in ("words", "icu") and not any(map(_is_word, model.wv.index_to_key)):
        raise EmptyVocabularyError(
            f"only punctuation occurs min_count={checked.min_count:g} times: lower it, or if the "
            'language has no spaces, pass tokenize="icu"'
        )
    memory = _MEMORY_IF_DETERMINISTIC if deterministic else usable_memory()
    counted = even_sample(corpus, counted_tokens(memory))
    with contextlib.suppress(NoAssociationError):  # Skip-gram then starts from random vectors.
        model.start_from(_svd_rows(model, counted))
    model.train(corpus)

    wv = _with_centred_subwords(model) if isinstance(model, FastText) else _with_outputs(model)
    recorded = "vector_size", "min_count", "seed", "negative", "deterministic"
    wv.recipe = {
        "method": "skipgram, started from PPMI and SVD",
        "counted_tokens": counted.total_words,
        **{name: getattr(checked, name) for name in recorded},
        **chosen,
        "subwords": bool(subwords),
        "vectors": "input, centred" if subwords else f"input + {_OUTPUT_WEIGHT} * output, centred",
    }
    return wv


def _with_outputs(model: Word2Vec) -> KeyedVectors:
    vectors = model.wv.vectors  # The sum is made in place, to save memory.
    # Untrained words, such as items only ever bought alone, would become alike if they all moved.
    is_trained = has_trained(vectors)
    model.syn1neg *= _OUTPUT_WEIGHT * is_trained
    vectors += model.syn1neg
    np.subtract(vectors, _centre(vectors, is_trained), out=vectors, where=is_trained)
    wv = KeyedVectors.from_arrays(model.wv.index_to_key, vectors, model.wv.expandos["count"])
    copy_origin(model.wv, wv)
    return wv


def _with_centred_subwords(model: FastText) -> KeyedVectors:
    """A word is a mean of rows, so moving the trained rows centres seen and unseen words alike."""
    wv = model.wv
    centre = _centre(wv.vectors, has_trained(wv.vectors))
    for rows in wv.vectors_vocab, wv.bucket_vectors:
        np.subtract(rows, centre, out=rows, where=has_trained(rows))
    wv.adjust_vectors()
    return wv


def _centre(vectors: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
    """The trained words' mean, or zeros for a single word, which would lose its vector."""
    total, count = vectors.sum(axis=0, dtype=np.float64, where=is_trained), is_trained.sum()
    return (total / count if count > 1 else 0 * total).astype(np.float32)


def with_phrases(corpus: Corpus) -> Corpus:
    """Join frequent pairs of words, but never a word with a punctuation mark."""
    frozen = Phrases(corpus).freeze()
    pairs = frozen.phrasegrams.items()
    frozen.phrasegrams = {key: score for key, score in pairs if all(map(_is_word, key.split("_")))}
    return frozen[corpus]


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def skipgram_settings(tokens: int) -> dict[str, Any]:
    """Choose the settings that differ from `Word2Vec`'s defaults, by the corpus's size."""
    tokens = max(tokens, 1)
    return {
        "window": 6,
        # The SVD has learnt frequent words well, so they are downsampled hard. The term 10 / tokens
        # spares the words that a small corpus has at most 26 times.
        "sample": min(max(1e-4, 10 / tokens), 0.01),
        # A large corpus shows each word often enough in fewer passes.
        "epochs": min(max(round(3e8 / tokens), 5), 8),
    }


def counted_tokens(memory: int) -> int:
    """The most tokens that are worth counting, and whose counts fit in half of `memory` bytes."""
    return max(_BLOCK_TOKENS, min(_MOST_COUNTED, memory // 2 // _BYTES_PER_TOKEN))


def even_sample(corpus: Corpus, most: int) -> Corpus:
    """Take at most `most` tokens, in evenly spaced blocks, since a corpus may be one long line.

    Words keep their ids, and a block's end also ends a sentence.
    """
    total, block = corpus.total_words, _BLOCK_TOKENS
    if total <= most:
        return corpus
    step = -(-total // (most // block))
    ids = np.concatenate([corpus.ids[begin : begin + block] for begin in range(0, total, step)])
    blocks, within = np.divmod(corpus.offsets, step)
    ends = (blocks * block + within)[within < block]
    offsets = np.union1d(ends, np.r_[0 : len(ids) : block, len(ids)])
    return Corpus(corpus.index_to_key, None, ids, offsets)


def _svd_rows(model: Word2Vec, counted: Corpus) -> KeyedVectors:
    """Compute initial vectors for the words that are frequent enough in the sample `counted`."""
    settings, share = model.settings, counted.total_words / model.corpus_total_words
    least = max(min(settings.min_count, 5), settings.min_count * share, 1)
    size = min(settings.vector_size, int(np.count_nonzero(counted.counts >= least)))
    if size < 2:
        raise NoAssociationError
    given = {"seed": settings.seed or 0, "workers": settings.workers, "progress": model.progress}
    wv = PpmiSvd(counted, vector_size=size, min_count=least, **given).wv
    lengths = np.linalg.norm(wv.vectors, axis=1, keepdims=True)
    kept = np.flatnonzero(lengths)  # A word that the SVD left out keeps its random start.
    rows = wv.vectors[kept] * (_START_LENGTH / lengths[kept])
    rows = np.pad(rows, ((0, 0), (0, settings.vector_size - size)))
    return KeyedVectors.from_arrays(keys_at(wv.index_to_key, kept), rows)
