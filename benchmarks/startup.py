"""Whole processes, as a user at a terminal waits for them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.shared import Setup
from benchmarks.timing import RACE_HEADINGS, THREADS, Table, race, take_turns

GENSIM_SCRIPT = f"""
import sys, gensim
model = gensim.models.Word2Vec(corpus_file=sys.argv[1], sg=1, workers={THREADS})
model.wv.save_word2vec_format(sys.argv[2])
"""


def process(*arguments: object, cold: bool = False) -> Callable[[], None]:
    def run() -> None:
        with tempfile.TemporaryDirectory() as empty:
            # An installed package has its bytecode, so this one may write its own.
            variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
            if cold:
                variables["NUMBA_CACHE_DIR"] = empty
            command = [sys.executable, *map(str, arguments)]
            subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)

    return run


def measure(setup: Setup) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        text, own = Path(folder, "v.txt"), Path(folder, "v.fastvec")
        options = "--method", "skipgram", "--workers", THREADS
        train = "-m", "fastvec", "train", setup.corpus, *options, "-o"
        process(*train, own)()
        jobs = [
            process("-c", GENSIM_SCRIPT, setup.corpus, text),
            process(*train, text, cold=True),
            process(*train, text),
        ]
        (theirs, cold, warm), _ = take_turns(jobs, setup.rounds)
        table: Table = [RACE_HEADINGS]
        compiling = f"{cold - warm:.1f} s of compiling"
        for job, ours, note in ("fastvec train", warm, ""), ("its first run", cold, compiling):
            figures = f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.1f}×"
            table.append((job, "a gensim script", *figures, note))
        word = text.read_text("utf-8").split("\n", 2)[1].split()[0]
        for job in ["--help"], ["similar", own, word]:
            rivals = process("-c", "import numpy"), process("-m", "fastvec", *job)
            table.append(race(f"fastvec {job[0]}", "import numpy", *rivals, 9))
    return table
