"""Counting and joining phrases against their twins, on a Zipf-distributed corpus."""

import numpy as np
import pytest

from fastvec import Corpus
from fastvec.models.phrases import Phrases
from tests.twins import phrases as twin

WORDS, TOKENS = 10_000, 500_000


@pytest.fixture(scope="module")
def jobs():
    odds = 1 / np.arange(1, WORDS + 1)
    ids = np.random.default_rng(1).choice(WORDS, (TOKENS // 20, 20), p=odds / odds.sum())
    corpus = Corpus.from_ids(ids, [str(word) for word in range(WORDS)])
    arrays = corpus.ids, corpus.offsets, np.zeros(WORDS, bool)
    frozen = Phrases(corpus, threshold=0.5).freeze()
    pairs = [tuple(map(int, phrase.split("_"))) for phrase in frozen.phrasegrams]
    numbers = {pair: number for number, pair in enumerate(pairs, WORDS)}
    return {
        "count_strings": (lambda: Phrases(corpus), lambda: twin.count(*arrays)),
        "find_runs, join_runs": (lambda: frozen[corpus], lambda: twin.join(*arrays, numbers)),
    }


@pytest.mark.parametrize("side", [0, 1], ids=["kernel", "twin"])
@pytest.mark.parametrize("job", ["count_strings", "find_runs, join_runs"])
def test_phrase_kernel(benchmark, jobs, job, side):
    benchmark.group = job
    benchmark.pedantic(jobs[job][side], rounds=5, warmup_rounds=1)
