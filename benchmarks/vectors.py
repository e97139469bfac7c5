"""Loading and querying vectors, beside gensim: `python -m benchmarks.vectors`."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fastvec import KeyedVectors
from fastvec.cli.output import print_table
from fastvec.vectors.formats import save_vectors

JOBS = ("text", "batch", "single", "open")


def measure(
    count: int = 400_000, size: int = 100, rounds: int = 3, jobs: tuple[str, ...] = JOBS
) -> list[dict[str, Any]]:
    """One row for each job. `target` is the least wanted of baseline_seconds / seconds."""
    from gensim.models.keyedvectors import Word2VecKeyedVectors as Gensim

    vectors = np.random.default_rng(0).standard_normal((count, size), np.float32) / 4
    ours = KeyedVectors.from_arrays([f"word{row}" for row in range(count)], vectors)
    theirs = ours.to_gensim()
    theirs.fill_norms()
    queries = ours.index_to_key[:: max(1, count // 1000)][:1000]
    rows = []

    def race(
        job: str, name: str, baseline: Callable, run: Callable, target: float, repeat: int = 1
    ) -> None:
        times = [(_seconds(baseline, repeat), _seconds(run, repeat)) for _ in range(rounds)]
        slow, fast = map(statistics.median, zip(*times, strict=True))
        rows.append(
            {
                "job": job,
                "baseline": name,
                "baseline_seconds": slow,
                "seconds": fast,
                "target": target,
            }
        )

    with tempfile.TemporaryDirectory() as folder:
        text, binary, own = (str(Path(folder, f"v.{end}")) for end in ("txt", "bin", "fastvec"))
        if "text" in jobs:
            save_vectors(ours, text)
            race(
                "load text",
                "gensim",
                lambda: Gensim.load_word2vec_format(text),
                lambda: KeyedVectors.load(text),
                target=3,
            )
        if "batch" in jobs:
            race(
                f"{len(queries):,} queries",
                "gensim, in a loop",
                lambda: [theirs.most_similar(query) for query in queries],
                lambda: ours.most_similar_batch(queries),
                target=10,
            )
        if "single" in jobs:
            race(
                "one query",
                "gensim, norms cached",
                lambda: theirs.most_similar(queries[-1]),
                lambda: ours.most_similar(queries[-1]),
                target=0.5,
                # In runs of 50: BLAS threads spin for a while after one side's call, which
                # takes a core from the other side's.
                repeat=50,
            )
        if "open" in jobs:
            save_vectors(ours, binary)
            save_vectors(ours, own)
            race(
                "open our own format",
                "gensim, binary",
                lambda: Gensim.load_word2vec_format(binary, binary=True),
                lambda: KeyedVectors.load(own),
                target=10,
            )
    return rows


def _seconds(job: Callable, repeat: int) -> float:
    start = time.perf_counter()
    results = [job() for _ in range(repeat)]  # Kept, as freeing them is no part of the job.
    return (time.perf_counter() - start) / len(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400_000, help="vectors")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    arguments = parser.parse_args()
    table: list[tuple] = [("job", "baseline", "its seconds", "our seconds", "ratio", "target")]
    for row in measure(arguments.count, rounds=arguments.rounds, jobs=tuple(arguments.jobs)):
        job, baseline, slow, fast, target = row.values()
        table.append((job, baseline, slow, fast, f"{slow / fast:.2f}", target))
    print_table(table)


if __name__ == "__main__":
    main()
