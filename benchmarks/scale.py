"""Corpora far larger than the one given, made by repeating it: on threads, and on a cluster."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.shared import VARIANTS, Setup, peak_memory, warm_up
from benchmarks.timing import THREADS, Table, in_new_process, take_turns
from fastvec import Corpus, Word2Vec
from fastvec.training.replicas import round_bounds
from fastvec.training.schedule import Run


def repeated(setup: Setup, tokens: int, path: Path) -> int:
    """Write the corpus over and over, to about `tokens`. Returns how many times."""
    times = max(1, round(tokens / Corpus.from_file(setup.corpus).total_words))
    path.write_bytes((Path(setup.corpus).read_bytes() + b"\n") * times)
    return times


def million_words(path: Path) -> None:
    """50 million tokens drawn by Zipf's law."""
    random, totals = np.random.default_rng(0), np.cumsum(1 / np.arange(10, 1_000_010))
    with open(path, "w") as file:
        for _ in range(50):
            ids = totals.searchsorted(random.random((50_000, 20)) * totals[-1])
            file.writelines(" ".join(map(str, line)) + "\n" for line in ids.tolist())


def _watched(path: Path, min_count: int) -> list[float]:
    """One epoch from the file, in a fresh process, with its peak memory that no file backs."""
    warm_up(sg=1)
    train = partial(Word2Vec, sg=1, epochs=1, min_count=min_count, workers=THREADS)
    began = time.perf_counter()
    peak, model = peak_memory(partial(train, corpus_file=path))
    seconds = time.perf_counter() - began
    tokens, size = model.corpus_total_words, model.estimate_memory()["total"]
    rates = (tokens / each / 1e6 for each in (model.total_train_time, seconds))
    return [tokens / 1e6, len(model.wv), *rates, size / 1e6, peak / 1e6]


def large(setup: Setup) -> Table:
    """Medians of runs that take turns."""
    rates, sizes = ("million words/s, training", "with reading"), ("model, MB", "peak, MB")
    with tempfile.TemporaryDirectory() as folder:
        tenth, whole, wide = (Path(folder, name) for name in ("tenth", "whole", "wide"))
        # The count that keeps the same words grows with the repeats.
        runs = [
            (tenth, 5 * repeated(setup, 10**7, tenth)),
            (whole, 5 * repeated(setup, 10**8, whole)),
        ]
        million_words(wide)
        runs.append((wide, 1))
        turns = [[in_new_process(_watched, *run) for run in runs] for _ in range(setup.rounds)]
    formats = ".0f", ",.0f", ".2f", ".2f", ",.0f", ",.0f"
    rows = [list(map(format, row, formats)) for row in np.median(turns, axis=0)]
    return [("million tokens", "words", *rates, *sizes), *rows]


def _cluster(workers: int) -> Any:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        memory_limit=0,
    )


def _sent(client: Any) -> int:
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def cluster_speed(setup: Setup) -> Table:
    """Skip-gram on 40 million tokens, from the file, on workers of one thread."""
    table: Table = [("workers", "seconds", "rounds", "MB a worker sends in a round", "quality")]
    with tempfile.TemporaryDirectory() as folder, _cluster(1) as one, _cluster(2) as two:
        path = Path(folder, "corpus")
        train = partial(
            Word2Vec, corpus_file=path, sg=1, min_count=5 * repeated(setup, 4 * 10**7, path)
        )
        with Client(one) as first, Client(two) as second:
            for client in first, second:
                Word2Vec(corpus_file=setup.corpus, sg=1, epochs=1, client=client)
            before = [_sent(first), _sent(second)]
            times, models = take_turns(
                [partial(train, client=first), partial(train, client=second)], 1
            )
            for count, client, seconds, model, old in zip(
                (1, 2), (first, second), times, models, before, strict=True
            ):
                runs = (Run(model.epochs, 0, 0, 0, "", done=done) for done in range(model.epochs))
                rounds = sum(
                    len(round_bounds(run, model.corpus_total_words, len(model.wv), count))
                    for run in runs
                )
                each = (_sent(client) - old) / rounds / count / 1e6
                table.append(
                    (count, f"{seconds:.1f}", rounds, f"{each:.0f}", setup.quality(model.wv))
                )
    return table


def cluster_quality(setup: Setup) -> Table:
    table: Table = [("workers", *VARIANTS)]
    for count in 2, 8:
        with _cluster(count) as cluster, Client(cluster) as client:
            models = (
                setup.train(client=client, workers=1, **variant) for variant in VARIANTS.values()
            )
            table.append((count, *(setup.quality(model.wv) for model in models)))
    return table
