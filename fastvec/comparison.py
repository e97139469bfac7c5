"""Every method on one corpus, side by side."""

import dataclasses
import platform
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from fastvec import __version__, recipes
from fastvec.corpus import Corpus
from fastvec.models.methods import VARIANTS
from fastvec.storage.atomic import PathName
from fastvec.vectors import KeyedVectors
from fastvec.vectors.evaluation import Evaluation, evaluate

NEIGHBOURS = 5
FEWEST_ITEMS = 20  # A score on fewer pairs or questions is mostly chance.


@dataclass(frozen=True)
class Score(Evaluation):
    """`score` is the mean of `by_seed`. With several, `spread` is their standard deviation."""

    spread: float | None
    by_seed: list[float | None]

    @classmethod
    def of(cls, runs: Sequence[Evaluation]) -> "Score":
        by_seed = [run.score if run.covered >= FEWEST_ITEMS else None for run in runs]
        scores = [score for score in by_seed if score is not None]
        mean = statistics.fmean(scores) if scores else None
        spread = statistics.stdev(scores) if len(scores) > 1 else None
        first = dataclasses.replace(runs[0], score=mean)
        return cls(**vars(first), spread=spread, by_seed=by_seed)


@dataclass(frozen=True)
class Result:
    """The time is the median over the seeds. The settings and neighbours are the first seed's."""

    method: str
    settings: dict[str, Any]
    seconds: float
    words_per_second: float  # Each token counts once, however many epochs there are.
    scores: list[Score]
    neighbours: dict[str, list[Any] | None]  # A word outside the vocabulary has None.


def measure(
    name: str,
    settings: dict[str, Any],
    seeds: Sequence[int],
    corpus: Corpus,
    words: Sequence[str],
    sets: Sequence[PathName],
) -> Result:
    """Train one method with each seed, and score it. The time leaves out compiling."""
    # A rehearsal on a small random corpus compiles the kernels before the clock starts.
    rehearsal = Corpus.from_ids(np.random.default_rng(0).integers(1200, size=5000))
    brief = {"vector_size": 16} if name == "ppmi-svd" else {"epochs": 1}
    _train(name, rehearsal, settings | brief | {"min_count": 1, "workers": 2})
    times, runs = [], []
    for seed in reversed(seeds):  # The first seed's vectors are then left at the end.
        began = time.perf_counter()
        wv, used = _train(name, corpus, settings | {"seed": seed})
        times.append(time.perf_counter() - began)
        runs.append([evaluate(wv, path) for path in sets])
    neighbours = {
        word: [key for key, _ in wv.most_similar(word, topn=NEIGHBOURS)] if word in wv else None
        for word in words
    }
    seconds, scores = statistics.median(times), list(map(Score.of, zip(*runs[::-1], strict=True)))
    return Result(name, used, seconds, corpus.total_words / seconds, scores, neighbours)


def _train(
    name: str, corpus: Corpus, shared: dict[str, Any]
) -> tuple[KeyedVectors, dict[str, Any]]:
    """Train with those of the shared settings that a method has. Return all that it used too."""
    if name == "recipe":
        wv = recipes.train(corpus, progress=True, **{n: shared[n] for n in shared if n != "alpha"})
        return wv, {**(wv.recipe or {}), "workers": shared.get("workers")}
    method, fixed = VARIANTS[name]
    declared = method.settings.declarations()
    given = fixed | {n: shared[n] for n in shared if n in declared}
    return method.train(corpus, given).wv, dataclasses.asdict(method.checked(given))


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    return {"fastvec": __version__, "python": platform.python_version(), **libraries}


def draw_chart(results: Sequence[Result], path: PathName) -> None:
    """Draw a panel for each set, with each method's score and its spread against its time."""
    from fastvec.vectors.figures import Picture, drawable

    figure, count = Picture(), len(results[0].scores)
    columns = min(count, 2)
    rows = -(-count // columns)
    figure.set(size_inches=(2.4 + 4 * columns, 3.2 * rows), layout_engine="constrained")
    titles, style = drawable([score.name for score in results[0].scores])
    for k, first in enumerate(results[0].scores):
        axes = figure.add_subplot(rows, columns, k + 1)
        for result, marker in zip(results, "*os^vD<>PX", strict=False):
            score, spread = result.scores[k].score, result.scores[k].spread
            height = np.nan if score is None else score
            axes.errorbar(
                result.seconds, height, spread, fmt=marker, capsize=3, label=result.method
            )
        axes.set_title(titles[k], style)
        axes.set_xlabel("seconds")
        axes.set_ylabel("accuracy" if first.kind == "analogy" else "Spearman's rho")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.save(path)
