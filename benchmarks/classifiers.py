"""Classifiers beside fastText's C++ package and its Rust port, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.shared import Setup
from benchmarks.timing import THREADS, Table
from fastvec import tokenize
from fastvec.storage.streams import reading

# The C++ package can stop with NaN after other work, so it is timed once in a fresh process.
_TIMER = """
import importlib, json, sys, time
module, (job, folder, options) = importlib.import_module(sys.argv[1]), json.loads(sys.argv[2])
lines = open(f"{folder}/lines", encoding="utf-8").read().splitlines()
for is_warm_up in [True] * sys.argv[1].startswith("fastvec") + [False]:
    model = None if job == "train" else module.load_model(options)
    began = time.perf_counter()
    if job == "train":
        model = module.train_supervised(f"{folder}/train", verbose=0, **options)
    elif job == "batch":
        model.predict(lines)
    else:
        for line in lines:
            model.predict(line)
    seconds = time.perf_counter() - began
print(json.dumps([seconds, model.test(f"{folder}/test")[1] if job == "train" else None]))
"""
_PROGRAMS = "fasttext", "fasttext_new", "fastvec.fasttext"
_LINES, _ROUNDS = 100_000, 5
_LONG = {"epoch": 25, "lr": 0.5}
_TRAININGS = {}, _LONG, _LONG | {"wordNgrams": 2}, _LONG | {"minn": 2, "maxn": 4}


def measure(setup: Setup) -> Table:
    if not (setup.documents and setup.fasttext and setup.languages):
        raise SystemExit("this job needs --documents, --fasttext and --languages")
    jobs = {
        f"train, {', '.join(f'{name}={value}' for name, value in options.items()) or 'defaults'}": (
            "train",
            options | {"thread": THREADS},
        )
        for options in _TRAININGS
    } | {
        f"predict, {_LINES:,} lines at once": ("batch", setup.languages),
        "predict, the same one by one": ("single", setup.languages),
    }
    table: Table = [
        ("job", "C++", "Rust", "fastvec", "over C++", "over Rust", "accuracy: C++, ours")
    ]
    with tempfile.TemporaryDirectory() as folder:
        _write_inputs(setup, Path(folder))
        for name, (job, options) in jobs.items():
            task = json.dumps([job, folder, options])
            turns = [[_timed(setup, each, task) for each in _PROGRAMS] for _ in range(_ROUNDS)]
            times = [median(turn[k][0] for turn in turns) for k in range(len(_PROGRAMS))]
            scores = [median(turn[k][1] for turn in turns) for k in (0, 2) if job == "train"]
            ratios = (f"{theirs / times[2]:.1f}×" for theirs in times[:2])
            table.append(
                (name, *(f"{t:.3g}" for t in times), *ratios, ", ".join(f"{s:.3f}" for s in scores))
            )
    return table


def _write_inputs(setup: Setup, folder: Path) -> None:
    with reading(setup.documents) as stream:
        rows = list(map(json.loads, stream))
    for split in "train", "test":
        lines = (
            f"__label__{row['topic']} {' '.join(tokenize(row['text']))}\n"
            for row in rows
            if row["split"] == split
        )
        (folder / split).write_text("".join(lines), "utf-8")
    lines = Path(setup.corpus).read_text("utf-8").splitlines(keepends=True)
    (folder / "lines").write_text("".join(lines[:_LINES]), "utf-8")


def _timed(setup: Setup, program: str, task: str) -> list[float]:
    python = sys.executable if program.startswith("fastvec") else setup.fasttext
    command = [python, "-P", "-c", _TIMER, program, task]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
