"""What the benchmarks of a corpus share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from benchmarks.timing import THREADS
from fastvec import KeyedVectors, Word2Vec
from fastvec.vectors.evaluation import evaluate

VARIANTS: dict[str, dict[str, Any]] = {
    "skip-gram, negative": {"sg": 1},
    "CBOW, negative": {"sg": 0},
    "skip-gram, hierarchical": {"sg": 1, "hs": 1, "negative": 0},
    "CBOW, hierarchical": {"sg": 0, "hs": 1, "negative": 0},
}
_ANALOGY_WORDS = 30_000


@dataclass(frozen=True)
class Setup:
    corpus: str
    sets: list[str]
    rounds: int
    documents: str | None = None
    glove: str | None = None
    fasttext: str | None = None
    languages: str | None = None

    def train(self, **settings: Any) -> Word2Vec:
        """From the file to vectors."""
        return Word2Vec(corpus_file=self.corpus, **{"workers": THREADS} | settings)

    def quality(self, wv: Any) -> str:
        """The mean score on the similarity sets, and that on the analogy sets."""
        wv = KeyedVectors.from_arrays(wv.index_to_key, wv.vectors)
        scores: dict[str, list[float]] = {"similarity": [], "analogy": []}
        for path in self.sets:
            result = evaluate(wv, path, _ANALOGY_WORDS)
            if result.kind == "similarity":
                result = evaluate(wv, path, None)
            if result.score is not None:
                scores[result.kind].append(result.score)
        return " / ".join(f"{np.mean(each):.3f}" if each else "-" for each in scores.values())


def warm_up(**settings: Any) -> None:
    """Load or compile the kernels of these settings."""
    Word2Vec([["a", "b"] * 9], **{"workers": THREADS, "sample": 0} | settings)


def peak_memory(job: Callable[[], Any]) -> tuple[int, Any]:
    """The process's most bytes that no file backs while a job runs, and the job's result."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            memory = psutil.Process().memory_info()
            peak[0] = max(peak[0], memory.rss - getattr(memory, "shared", 0))

    threading.Thread(target=watch, daemon=True).start()
    result = job()
    done.set()
    return peak[0], result
