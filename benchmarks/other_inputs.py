"""Subword and document vectors, beside gensim's and the fastText program's."""

import json
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import gensim
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.shared import Setup, peak_memory
from benchmarks.timing import THREADS, Table, in_new_process, take_turns
from benchmarks.word2vec import gensim_from_file, gensim_from_lists
from fastvec import Doc2Vec, FastText, KeyedVectors, TaggedDocument
from fastvec.storage.streams import reading
from fastvec.utils import simple_preprocess


def _ours(corpus: str, sg: int) -> FastText:
    return FastText(corpus_file=corpus, sg=sg, workers=THREADS)


def _peak(corpus: str, sg: int) -> int:
    return peak_memory(partial(_ours, corpus, sg))[0]


def _gensims(mode: Any, corpus: str, sg: int) -> KeyedVectors:
    """Its words alone, since each model takes 800 MB."""
    wv = mode(corpus, gensim.models.FastText, sg=sg).wv
    return KeyedVectors.from_arrays(wv.index_to_key, wv.vectors)


def _program(corpus: str, sg: int, output: Path) -> None:
    """At gensim's default rate and subsampling, which are not its own."""
    options = {"input": corpus, "output": output, "lr": 0.025, "t": 1e-3, "thread": THREADS}
    words = [str(each) for name, value in options.items() for each in (f"-{name}", value)]
    subprocess.run(["fasttext", "skipgram" if sg else "cbow", *words, "-verbose", "0"], check=True)


def subwords(setup: Setup) -> Table:
    """Our runs come before, between and after the others'. The slow program runs once only."""
    table: Table = [("variant", "program", "seconds", "over ours", "quality", "peak, MB")]
    for name, sg in ("skip-gram", 1), ("CBOW", 0):
        FastText([["a", "b"] * 9], sg=sg, sample=0, workers=THREADS)
        with tempfile.TemporaryDirectory() as folder:
            ours, output = partial(_ours, setup.corpus, sg), Path(folder, "model")
            rivals = {
                "gensim, lists": partial(_gensims, gensim_from_lists, setup.corpus, sg),
                "gensim, file": partial(_gensims, gensim_from_file, setup.corpus, sg),
            }
            if sg and shutil.which("fasttext"):
                rivals["fasttext"] = partial(_program, setup.corpus, sg, output)
            jobs = [ours, *(job for rival in rivals.values() for job in (rival, ours))]
            seconds, results = take_turns(jobs, setup.rounds)
            for program, each, result in zip(("fastvec", *rivals), seconds, results, strict=True):
                wv = KeyedVectors.load(f"{output}.vec") if result is None else result.wv
                peak = in_new_process(_peak, setup.corpus, sg) if program == "fastvec" else 0
                figures = f"{each:.1f}", f"{each / seconds[0]:.1f}×", setup.quality(wv)
                table.append((name, program, *figures, f"{peak / 1e6:.0f}" if peak else ""))
    return table


def documents(setup: Setup) -> Table:
    """Accuracy is that of logistic regression on unit vectors, for the inferred test split."""
    if setup.documents is None:
        raise ValueError("this job needs --documents")
    with reading(setup.documents) as stream:
        rows = [json.loads(line) for line in stream]
    splits = [[row for row in rows if row["split"] == name] for name in ("train", "test")]
    known, new = ([simple_preprocess(row["text"]) for row in split] for split in splits)
    topics, answers = ([row["topic"] for row in split] for split in splits)
    tagged = [TaggedDocument(words, [number]) for number, words in enumerate(known)]

    def accuracy(model: Any, inferred: Any) -> str:
        classifier = LogisticRegression(C=10, max_iter=1000).fit(
            normalize(model.dv.vectors), topics
        )
        return f"{classifier.score(normalize(inferred), answers):.3f}"

    def one_by_one(model: Any) -> np.ndarray:
        return np.array([model.infer_vector(words) for words in new])

    table: Table = [("job", "gensim", "fastvec", "ratio", "gensim's accuracy", "ours")]
    with tempfile.TemporaryDirectory() as folder:
        path, rounds = Path(folder, "documents.txt"), max(5, setup.rounds)
        path.write_text("".join(" ".join(words) + "\n" for words in known), "utf-8")
        sources = {"documents": tagged}, {"corpus_file": str(path)}
        for dm in 0, 1:
            Doc2Vec(tagged, dm=dm, workers=THREADS).infer_vectors(new)
            kinds = gensim.models.Doc2Vec, Doc2Vec
            jobs = [partial(kind, dm=dm, workers=THREADS, **s) for s in sources for kind in kinds]
            seconds, models = take_turns(jobs, rounds)
            jobs = [partial(one_by_one, models[0]), partial(models[1].infer_vectors, new)]
            inferring, vectors = take_turns(jobs, rounds)
            scores = list(map(accuracy, models, vectors))
            times = {"train from lists": seconds[:2], "train from a file": seconds[2:]}
            for job, (theirs, ours) in (times | {"infer": inferring}).items():
                figures = f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.1f}×"
                table.append(
                    (f"dm={dm}, {job}", *figures, *(scores if job == "infer" else ("", "")))
                )
    return table
