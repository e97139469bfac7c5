"""Every method on one corpus, side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastvec.corpus import Corpus
from fastvec.models.methods import Method
from fastvec.storage.atomic import PathName
from fastvec.vectors.evaluation import Evaluation, evaluate
from fastvec.vectors.plot import new_figure, save_figure

NEIGHBOURS = 5


@dataclass(frozen=True)
class Result:
    method: str
    seconds: float
    words_per_second: float  # Each token counts once, however many epochs there are.
    scores: list[Evaluation]
    neighbours: dict[str, list[Any] | None]  # A word outside the vocabulary has None.


def measure(
    name: str,
    method: Method,
    settings: dict[str, Any],
    corpus: Corpus,
    words: Sequence[str],
    sets: Sequence[PathName],
) -> Result:
    """Train one method, and find its scores and neighbours. The time leaves out compiling."""
    # A rehearsal on a small random corpus compiles the kernels before the clock starts.
    rehearsal = Corpus.from_ids(np.random.default_rng(0).integers(1200, size=5000))
    brief = {"epochs": 1} if "epochs" in method.settings.declarations() else {"vector_size": 16}
    method.train(rehearsal, settings | brief | {"min_count": 1, "workers": 2})
    began = time.perf_counter()
    wv = method.train(corpus, settings).wv
    seconds = time.perf_counter() - began
    neighbours = {
        word: [key for key, _ in wv.most_similar(word, topn=NEIGHBOURS)] if word in wv else None
        for word in words
    }
    scores = [evaluate(wv, path) for path in sets]
    return Result(name, seconds, corpus.total_words / seconds, scores, neighbours)


def draw_chart(results: Sequence[Result], path: PathName) -> None:
    """Draw a panel for each set, with each method's score against its time."""
    figure, count = new_figure(), len(results[0].scores)
    columns = min(count, 2)
    rows = -(-count // columns)
    figure.set(size_inches=(2.4 + 4 * columns, 3.2 * rows), layout_engine="constrained")
    for k, first in enumerate(results[0].scores):
        axes = figure.add_subplot(rows, columns, k + 1)
        for result, marker in zip(results, "os^vD<>PX", strict=False):
            score = result.scores[k].score
            height = np.nan if score is None else score
            axes.plot(result.seconds, height, marker, label=result.method)
        axes.set_title(first.name, parse_math=False)
        axes.set_xlabel("seconds")
        axes.set_ylabel("accuracy" if first.kind == "analogy" else "Spearman's rho")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    save_figure(figure, path)
