"""Every public call, beside gensim's where it has one, on a small and on a large model."""

import io
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import gensim.models
import numpy as np
import pandas
import polars
from gensim.test.utils import datapath

import fastvec.models
from benchmarks.shared import Setup
from benchmarks.timing import THREADS, Table
from fastvec.cli.main import main

Calls = dict[str, Callable[[], Any]]

SHAPES = (10_000, 100), (200_000, 300)
_LINES = 30_000
_TURN_SECONDS = 0.03
# gensim's BLAS threads spin for a while after a call, and would take a core from our turn.
_PAUSE_SECONDS = 0.12


def vector_calls(models: ModuleType, folder: Path, count: int, size: int) -> Calls:
    keys = [f"w{row}" for row in range(count)]
    rows = np.random.default_rng(0).standard_normal((count, size), np.float32)
    wv, few, some = models.KeyedVectors(size), keys[:5], keys[:1000]
    wv.add_vectors(keys, rows)
    wv.save(own := str(folder / "own.kv"))
    wv.save_word2vec_format(binary := str(folder / "v.bin"), binary=True)
    is_ours, pickled = models is fastvec.models, pickle.dumps(wv)

    def message() -> str:
        try:
            return wv["w12x4"]
        except KeyError as error:
            return str(error)

    def in_one_call(queries: list[str]) -> Any:
        return wv.most_similar_batch(queries) if is_ours else list(map(wv.most_similar, queries))

    calls: Calls = {
        "most_similar": lambda: wv.most_similar("w1"),
        "most_similar, an analogy": lambda: wv.most_similar(keys[:2], keys[2:3]),
        "most_similar, topn=1000": lambda: wv.most_similar("w1", topn=1000),
        "most_similar, topn=None": lambda: wv.most_similar("w1", topn=None),
        "most_similar_batch, 20": partial(in_one_call, keys[:20]),
        "most_similar_cosmul": lambda: wv.most_similar_cosmul(keys[:2], keys[2:3]),
        "similar_by_vector": lambda: wv.similar_by_vector(rows[1]),
        "rank": lambda: wv.rank("w1", "w2"),
        "distances": lambda: wv.distances("w1"),
        "relative_cosine_similarity": lambda: wv.relative_cosine_similarity("w1", "w2"),
        "str(KeyError)": message,
        "get_normed_vectors": wv.get_normed_vectors,
        "norms": lambda: (wv.fill_norms(), wv.norms),
        "add_vectors, all": lambda: models.KeyedVectors(size).add_vectors(keys, rows),
        "save": lambda: wv.save(own),
        "load": lambda: models.KeyedVectors.load(own),
        "load, mapped": lambda: models.KeyedVectors.load(own, mmap="r"),
        "load, binary": lambda: models.KeyedVectors.load_word2vec_format(binary, binary=True),
        "save, binary": lambda: wv.save_word2vec_format(binary, binary=True),
        "unpickle": lambda: pickle.loads(pickled),
    }
    if count > 50_000:
        return calls
    wv.save_word2vec_format(text := str(folder / "v.txt"))
    theirs = gensim.models.KeyedVectors(size)
    theirs.add_vectors(keys, rows)
    theirs.save(gensims := str(folder / "gensim.kv"))
    # Apart from the files, these do not depend on the number of keys.
    return calls | {
        "load, text": lambda: models.KeyedVectors.load_word2vec_format(text),
        "save, text": lambda: wv.save_word2vec_format(text),
        "load, gensim's pickle": lambda: models.KeyedVectors.load(gensims),
        "intersect_word2vec_format": lambda: _intersect(wv, text),
        "wv[key]": lambda: wv["w1"],
        "wv[1,000 keys]": lambda: wv[some],
        "get_vector(norm=True)": lambda: wv.get_vector("w1", norm=True),
        "similarity": lambda: wv.similarity("w1", "w2"),
        "n_similarity, 5 and 5": lambda: wv.n_similarity(few, keys[5:10]),
        "doesnt_match, 5": lambda: wv.doesnt_match(few),
        "get_mean_vector, 1,000": lambda: wv.get_mean_vector(some),
        "most_similar_to_given, 1,000": lambda: wv.most_similar_to_given("w1", some),
        "distances, 1,000": lambda: wv.distances("w1", some),
        "cosine_similarities": lambda: wv.cosine_similarities(rows[0], rows),
        "vectors_for_all, 1,000": lambda: wv.vectors_for_all(some),
        "wmdistance, 10 and 10": lambda: wv.wmdistance(keys[:10], keys[10:20]),
        "wv[key] = vector": partial(wv.__setitem__, "w9", rows[9]),
    }


def _intersect(wv: Any, path: str) -> None:
    wv.vectors_lockf = np.ones(len(wv), np.float32)
    wv.intersect_word2vec_format(path)


def model_calls(models: ModuleType, folder: Path, text: list[list[str]]) -> Calls:
    once, sentence = {"epochs": 1, "workers": THREADS}, next(s for s in text if len(s) == 12)
    subwords = models.FastText(text[:3000], bucket=100_000, **once)
    unseen = [word + "xy" for word in subwords.wv.index_to_key[:200]]
    tagged = [models.doc2vec.TaggedDocument(words, [n]) for n, words in enumerate(text[:3000])]
    documents, long_text = models.Doc2Vec(tagged, workers=THREADS), sum(text[:30], [])  # noqa: RUF017
    tree, model = models.Word2Vec(text, hs=1, negative=0, **once), models.Word2Vec(text, **once)
    model.save(saved := str(folder / "model"))
    small, phrases, growing = (models.Phrases(each) for each in (text[:1000], text, text))
    frozen, known = phrases.freeze(), model.wv.index_to_key
    connected = {"scoring": "npmi", "threshold": 0.5}
    connected["connector_words"] = models.phrases.ENGLISH_CONNECTOR_WORDS
    return {
        "FastText wv[unseen]": lambda: subwords.wv[unseen[50]],
        "FastText wv[200 unseen]": lambda: subwords.wv[unseen],
        "FastText get_sentence_vector": lambda: subwords.wv.get_sentence_vector(sentence),
        "FastText most_similar(unseen)": lambda: subwords.wv.most_similar(unseen[50]),
        "infer_vector, 12 words": lambda: documents.infer_vector(sentence),
        "infer_vector, 500 words": lambda: documents.infer_vector(long_text),
        "score, one sentence": lambda: tree.score([sentence], 1),
        "score, 1,000 sentences": lambda: tree.score(text[:1000], 1000),
        "predict_output_word": lambda: model.predict_output_word(known[50:54]),
        "train, one sentence": lambda: model.train([sentence], total_examples=1, epochs=1),
        "train, 100 sentences": lambda: model.train(text[:100], total_examples=100, epochs=1),
        "build_vocab": lambda: models.Word2Vec().build_vocab(text),
        "build_vocab, update by one sentence": lambda: tree.build_vocab([sentence], update=True),
        "Word2Vec, 100 sentences": lambda: models.Word2Vec(text[:100], workers=THREADS),
        "Word2Vec save": lambda: model.save(saved),
        "Word2Vec load": lambda: models.Word2Vec.load(saved),
        "evaluate_word_pairs": lambda: model.wv.evaluate_word_pairs(datapath("wordsim353.tsv")),
        "evaluate_word_analogies": lambda: model.wv.evaluate_word_analogies(
            datapath("questions-words.txt")
        ),
        "a loop over phrases.vocab": lambda: [small.vocab[key] for key in small.vocab],
        "add_vocab, one sentence": lambda: growing.add_vocab([sentence]),
        "add_vocab and then applying it": lambda: (
            growing.add_vocab([sentence]),
            growing[sentence],
        ),
        "phrases[sentence]": lambda: phrases[sentence],
        "frozen[sentence]": lambda: frozen[sentence],
        "find_phrases, 1,000 sentences": lambda: phrases.find_phrases(text[:1000]),
        "export_phrases": phrases.export_phrases,
        "Phrases, 100 sentences": lambda: models.Phrases(text[:100]),
        "Phrases and joining, lists": lambda: list(models.Phrases(text).freeze()[text]),
        "the same, npmi and connectors": lambda: list(
            models.Phrases(text, **connected).freeze()[text]
        ),
    }


def ways_in(models: ModuleType, folder: Path, text: list[list[str]]) -> Calls:
    """One epoch of CBOW. gensim gets the lists of a generator or a column."""
    (path := folder / "text.txt").write_text("".join(" ".join(s) + "\n" for s in text), "utf-8")
    train, is_ours = partial(models.Word2Vec, epochs=1, workers=THREADS), models is fastvec.models
    series, column = pandas.Series(text), polars.Series(text)
    long_documents = [
        models.doc2vec.TaggedDocument([word for s in text[n : n + 100] for word in s], [n // 100])
        for n in range(0, len(text), 100)
    ]
    calls: Calls = {
        "Word2Vec from a file": lambda: train(corpus_file=str(path)),
        "Word2Vec from lists": lambda: train(text),
        "Word2Vec from a generator": lambda: train(iter(text) if is_ours else list(iter(text))),
        "Word2Vec from pandas": lambda: train(series),
        "Word2Vec from Polars": lambda: train(column if is_ours else column.to_list()),
        "Doc2Vec from lists of long documents": lambda: models.Doc2Vec(
            long_documents, workers=THREADS
        ),
    }
    if not is_ours:
        return calls
    wv, lines = train(text).wv, [" ".join(words) for words in text[:1000]]
    wv.save(saved := str(folder / "vectors.fastvec"))

    def command(*words: object) -> None:
        with redirect_stdout(io.StringIO()):
            assert main(list(map(str, words))) == 0

    return calls | {
        "embed, one text": lambda: wv.embed(lines[0]),
        "embed, 1,000 texts": lambda: wv.embed(lines),
        "neighbours, 1,000 keys": lambda: wv.neighbours(wv.index_to_key[:1000]),
        "align": lambda: wv.align(wv),
        "the command similar, in a warm process": partial(
            command, "similar", saved, wv.index_to_key[9]
        ),
    }


def seconds(call: Callable[[], Any]) -> float:
    """The median time of as many calls as fit in a turn."""
    times = [0.0]
    while sum(times) < _TURN_SECONDS:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))


def races(corpus: str, only: str = "") -> Iterator[tuple[str, float, float | None]]:
    """Each call whose name holds `only`, with our seconds and gensim's, as the best of three."""
    with open(corpus, encoding="utf-8") as lines:
        text = [words for line in islice(lines, _LINES) if (words := line.split())]
    groups = {"": partial(model_calls, text=text), " ": partial(ways_in, text=text)}
    for count, size in SHAPES:
        groups[f"; {count:,} × {size}"] = partial(vector_calls, count=count, size=size)
    for suffix, group in groups.items():
        with tempfile.TemporaryDirectory() as home:
            sides = [
                group(m, Path(tempfile.mkdtemp(dir=home))) for m in (fastvec.models, gensim.models)
            ]
            for name in (name for name in sides[0] if only in name + suffix):
                calls, turns = [side[name] for side in sides if name in side], []
                while len(turns) < (2 if turns and max(turns[-1]) > 0.5 else 3):
                    time.sleep(_PAUSE_SECONDS)
                    turns.append([seconds(call) for call in calls])
                ours, theirs, *_ = *np.min(turns, axis=0), None
                yield (name + suffix).strip(), ours, theirs


def measure(setup: Setup) -> Table:
    rows = sorted(races(setup.corpus), key=lambda row: row[2] / row[1] if row[2] else np.inf)
    return [
        ("call", "gensim, ms", "fastvec, ms", "ratio"),
        *(
            (
                name,
                _ms(theirs) if theirs else "",
                _ms(ours),
                f"{theirs / ours:.2f}×" if theirs else "",
            )
            for name, ours, theirs in rows
        ),
    ]


def _ms(seconds: float) -> str:
    return np.format_float_positional(1000 * seconds, 3, fractional=False, trim="-")
