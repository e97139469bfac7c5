"""Word2vec beside gensim, and beside itself in its other modes."""

from functools import partial
from typing import Any

import gensim

from benchmarks.shared import VARIANTS, Setup, warm_up
from benchmarks.timing import THREADS, Table, take_turns
from fastvec import Corpus


def gensim_from_file(corpus: str, kind: Any = gensim.models.Word2Vec, **settings: Any) -> Any:
    return kind(corpus_file=corpus, workers=THREADS, **settings)


def gensim_from_lists(corpus: str, kind: Any = gensim.models.Word2Vec, **settings: Any) -> Any:
    with open(corpus, encoding="utf-8") as file:
        return kind(sentences=[line.split() for line in file], workers=THREADS, **settings)


def against_gensim(setup: Setup, vector_size: int = 100) -> Table:
    """Our runs come before, between and after gensim's two."""
    headings = (
        "variant",
        "gensim, lists",
        "gensim, file",
        "fastvec",
        "ratio",
        "two threads over one",
    )
    table: Table = [(*headings, "gensim's quality", "our quality")]
    Corpus.from_file(setup.corpus)
    for name, variant in VARIANTS.items():
        settings = variant | {"vector_size": vector_size}
        warm_up(**settings)
        ours = [partial(setup.train, **settings), partial(setup.train, workers=1, **settings)]
        if "hs" not in variant and vector_size == 100:
            ours.append(partial(setup.train, share_negatives=False, **settings))
        lists, file = (
            partial(mode, setup.corpus, **settings)
            for mode in (gensim_from_lists, gensim_from_file)
        )
        seconds, models = take_turns([*ours, lists, ours[0], file, *ours], setup.rounds)
        theirs, their_quality = seconds[-2:], setup.quality(models[-2].wv)
        for k in range(0, len(ours), 2):
            label, scaling = (
                (f"{name}, unshared", "") if k else (name, f"{seconds[1] / seconds[0]:.2f}×")
            )
            times = [f"{each:.2f}" for each in (*theirs, seconds[k])]
            ratio = f"{min(theirs) / seconds[k]:.1f}×"
            table.append(
                (label, *times, ratio, scaling, their_quality, setup.quality(models[k].wv))
            )
    return table


def many_workers(setup: Setup) -> Table:
    """Quality needs no real cores, so any machine can try many workers."""
    headings = (
        "variant",
        "1 thread",
        "16 threads",
        "64 threads",
        "2 replicas",
        "8 replicas",
        "16 replicas",
    )
    table: Table = [(*headings, "2 replicas' speed", "speed with the loss")]
    for name, variant in VARIANTS.items():
        warm_up(deterministic=True, **variant)
        train = partial(setup.train, **variant)
        jobs = [train, partial(train, deterministic=True), partial(train, compute_loss=True)]
        (plain, *others), (_, two_replicas, _) = take_turns(jobs, setup.rounds)
        threads = [train(workers=count) for count in (1, 16, 64)]
        replicas = [two_replicas, *(train(workers=count, deterministic=True) for count in (8, 16))]
        scores = [setup.quality(model.wv) for model in threads + replicas]
        table.append((name, *scores, *(f"{plain / each:.0%}" for each in others)))
    return table
