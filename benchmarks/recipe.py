"""Quality against seconds: `fastvec.train`, and skip-gram for more and more epochs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import fastvec
from benchmarks.shared import Setup
from benchmarks.timing import THREADS, Table, take_turns
from benchmarks.word2vec import gensim_from_file
from fastvec.vectors.figures import Picture

RECIPE = "fastvec.train"


def measure(setup: Setup, epochs: tuple[int, ...] = (3, 20)) -> Table:
    """The recipe's runs come between gensim's. The ratio is to the recipe's seconds."""
    recipe = partial(fastvec.train, setup.corpus, workers=THREADS)
    recipe()
    jobs: dict[tuple[str, object], Callable[[], Any]] = {(RECIPE, ""): recipe}
    for count in epochs:
        jobs["fastvec skip-gram", count] = partial(setup.train, sg=1, epochs=count)
        jobs["gensim skip-gram", count] = partial(
            gensim_from_file, setup.corpus, sg=1, epochs=count
        )
    turns = [each for job in jobs.values() for each in dict.fromkeys((job, recipe))]
    seconds, results = take_turns(turns, setup.rounds)
    rows = [
        (*name, f"{each:.1f}", f"{each / seconds[0]:.1f}×", setup.quality(result.wv))
        for name, each, result in zip(jobs, seconds, results, strict=True)
    ]
    return [("job", "epochs", "seconds", "over the recipe's", "quality"), *rows]


def draw(table: Table, corpus: str, path: Path) -> None:
    figure = Picture()
    figure.set(size_inches=(9, 3.8), layout_engine="constrained")
    styles = {RECIPE: "*C1", "fastvec skip-gram": "o-C0", "gensim skip-gram": "s-C7"}
    for k, axes in enumerate(figure.subplots(1, 2)):
        for name, style in styles.items():
            rows = [[str(cell) for cell in row] for row in table if row[0] == name]
            points = [(float(row[2]), float(row[4].split("/")[k])) for row in rows]
            size, label = 16 if name == RECIPE else 6, None if k else name
            axes.plot(*zip(*points, strict=True), style, markersize=size, label=label)
            for row, point in zip(rows, points, strict=True):
                text = f"{row[1]} epochs\n" * bool(row[1]) + f"{row[2]} s"
                where = {"textcoords": "offset points", "va": "top", "fontsize": 9}
                axes.annotate(text, point, (9, -2), **where)
        axes.set(xscale="log", xlabel=f"seconds from file to vectors, {THREADS} threads")
        axes.set_title(f"{('Word similarity', 'Analogies')[k]} on {corpus}", parse_math=False)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.22, 0.2)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.save(path)
