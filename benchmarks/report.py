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

from benchmarks import (
    calls,
    classifiers,
    cores,
    counts,
    neighbours,
    other_inputs,
    other_trainers,
    phrases,
    recipe,
    scale,
    startup,
    word2vec,
)
from benchmarks.shared import Setup
from benchmarks.timing import Table
from fastvec import ptb
from fastvec.cli.output import print_table
from fastvec.storage.streams import reading

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
USUAL: dict[str, Callable[[Setup], Table]] = {
    "recipe": recipe.measure,
    "word2vec": word2vec.against_gensim,
    "phrases": phrases.measure,
    "glove": other_trainers.glove,
    "softmax": other_trainers.softmax,
    "counts": counts.measure,
    "startup": startup.measure,
    "calls": calls.measure,
}
JOBS = USUAL | {
    "word2vec-300": partial(word2vec.against_gensim, vector_size=300),
    "recipe-short": partial(recipe.measure, epochs=(3,)),
    "neighbours": neighbours.measure,
    "subwords": other_inputs.subwords,
    "documents": other_inputs.documents,
    "classifiers": classifiers.measure,
    "workers": word2vec.many_workers,
    "cores": cores.measure,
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
    parser.add_argument("--documents", help="JSON lines with text, topic, and split: train or test")
    parser.add_argument("--glove", metavar="FOLDER", help="of Stanford's built GloVe programs")
    parser.add_argument(
        "--fasttext", metavar="PYTHON", help="one that has fasttext-numpy2 and fasttext-new"
    )
    parser.add_argument("--languages", metavar="MODEL", help="fastText's lid.176.ftz")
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
        rounds = arguments.rounds or (1 if arguments.corpus else 3)
        others = arguments.documents, arguments.glove, arguments.fasttext, arguments.languages
        setup = Setup(str(plain), arguments.sets, rounds, *others)
        for job in arguments.jobs:
            table = JOBS[job](setup)
            publish(job if job == "documents" else f"{job} on {name}", table)
            if job == "recipe":
                recipe.draw(table, name, PAGE.parent / "images" / f"quality-{name}.png")


if __name__ == "__main__":
    main()
