"""Run benchmarks, and write their tables and charts into docs/performance.md."""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gensim.test.utils import datapath

from benchmarks import counts, cycles, other_trainers, scale, startup, vectors, word2vec
from benchmarks.shared import Setup
from benchmarks.timing import THREADS, Table
from fastvec import ptb
from fastvec.cli.output import print_table
from fastvec.storage.streams import reading
from fastvec.vectors.plot import new_figure, save_figure

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
USUAL: dict[str, Callable[[Setup], Table]] = {
    "word2vec": word2vec.against_gensim,
    "glove": other_trainers.glove,
    "softmax": other_trainers.softmax,
    "counts": counts.measure,
    "startup": startup.measure,
    "vectors": vectors.measure,
}
JOBS = USUAL | {
    "word2vec-300": partial(word2vec.against_gensim, vector_size=300),
    "workers": word2vec.many_workers,
    "cycles": cycles.measure,
    "large": scale.large,
    "cluster-speed": scale.cluster_speed,
    "cluster-quality": scale.cluster_quality,
}
GENSIMS_SETS = [
    datapath(name) for name in ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")
]


def kernel_table(path: str) -> Table:
    """From pytest-benchmark's JSON, where each group has a kernel and its twin."""
    groups: dict[str, list[float]] = defaultdict(list)
    for each in json.loads(Path(path).read_text())["benchmarks"]:
        groups[each["group"]].append(each["stats"]["median"] * 1e3)
    rows = [
        (name, f"{ours:.3g}", f"{twin:.4g}", f"{twin / ours:.1f}×")
        for name, (ours, twin) in groups.items()
    ]
    return [("kernel", "ms", "NumPy twin, ms", "ratio"), *rows]


def publish(name: str, table: Table) -> None:
    """Replace the table that is marked with this name, or add one at the end."""
    print(f"\n{name}")
    print_table([[str(cell) for cell in row] for row in table])
    rows = table[0], ["---"] * len(table[0]), *table[1:]
    lines = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
    mark = f"<!-- {name} -->\n"
    page, found = re.subn(
        re.escape(mark) + r"(\|.*\n)*", lambda _: mark + lines, PAGE.read_text("utf-8")
    )
    PAGE.write_text(page if found else f"{page}\n## {name}\n\n{mark}{lines}", "utf-8")


def draw(table: Table, corpus: str) -> None:
    rows = [[str(cell) for cell in row] for row in table[1:] if "unshared" not in str(row[0])]
    figure = new_figure()
    figure.set(size_inches=(8, 3.6), layout_engine="constrained")
    axes = figure.add_subplot()
    theirs = [min(float(row[1]), float(row[2])) for row in rows]
    bars = axes.barh([k - 0.2 for k in range(len(rows))], theirs, 0.38, color="0.7", label="gensim")
    axes.bar_label(bars, [f"{each:.1f} s" for each in theirs], padding=3)
    bars = axes.barh(
        [k + 0.2 for k in range(len(rows))], [float(row[3]) for row in rows], 0.38, label="fastvec"
    )
    labels = [f"{row[3]} s, {row[4]} as fast; quality {row[7]} against {row[6]}" for row in rows]
    axes.bar_label(bars, labels, padding=3, fontsize=9)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(
        xlabel=f"seconds from file to vectors, {THREADS} threads", xlim=(0, 1.15 * max(theirs))
    )
    axes.set_title(f"Word2vec on {corpus}", parse_math=False)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    save_figure(figure, PAGE.parent / "images" / f"speed-{corpus}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", help="one sentence a line (default: PTB)")
    parser.add_argument(
        "--sets", nargs="+", default=GENSIMS_SETS, help="default: those that gensim ships"
    )
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(USUAL))
    parser.add_argument("--rounds", type=int, help="default: 3 on PTB, and otherwise 1")
    parser.add_argument(
        "--kernels", metavar="JSON", help="pytest-benchmark's results, to publish too"
    )
    arguments = parser.parse_args()
    if arguments.kernels:
        publish("kernels", kernel_table(arguments.kernels))
    name = re.sub(r"\W", "-", Path(arguments.corpus or "ptb").name.split(".")[0])
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "corpus.txt")  # gensim's faster mode reads no compressed file.
        if arguments.corpus:
            with reading(arguments.corpus) as stream:
                plain.write_bytes(stream.read())
        else:
            plain.write_bytes(ptb.text())
        setup = Setup(
            str(plain), arguments.sets, arguments.rounds or (1 if arguments.corpus else 3)
        )
        for job in arguments.jobs:
            table = JOBS[job](setup)
            publish(job if job == "vectors" else f"{job} on {name}", table)
            if job == "word2vec":
                draw(table, name)


if __name__ == "__main__":
    main()
