import itertools
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus, FastText, Word2Vec, ptb
from fastvec.training.replicas import round_bounds
from fastvec.training.schedule import Run

DIGESTS = """
    import os, sys, zlib
    if sys.argv[2] == "pinned":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    from fastvec import Word2Vec
    for workers in 2, 4, 8, None:
        for sg, loss in (0, "negative"), (1, "negative"), (0, "hierarchical"), (1, "hierarchical"):
            model = Word2Vec(corpus_file=sys.argv[1], vector_size=12, epochs=2, sg=sg, loss=loss,
                             workers=workers, deterministic=True, compute_loss=True)
            print(zlib.crc32(model.wv.vectors), model.losses)
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_same_bytes_in_other_processes_and_on_one_core(python, topics_file):
    free, pinned = (python(DIGESTS, topics_file, how).splitlines() for how in ("free", "pinned"))
    assert free == pinned and len(set(free)) == 16


@pytest.fixture(scope="module")
def treebank():
    return ptb.load_corpus()


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_sixteen_replicas_learn_ptb_as_one_does_at_a_high_rate(treebank, sg, loss):
    settings = {
        "vector_size": 12,
        "epochs": 2,
        "alpha": 0.05,
        "compute_loss": True,
        "sg": sg,
        "loss": loss,
    }

    def final_loss(**mode):
        model = Word2Vec(treebank, **settings, **mode)
        model.train(treebank, epochs=1, start_alpha=0, end_alpha=0)
        return model.losses[-1]

    assert final_loss(workers=16, deterministic=True) < 1.01 * final_loss(workers=1)


def test_many_replicas_of_subwords_stay_stable_on_repeated_text(treebank):
    sentences = list(itertools.islice(treebank, 10_000))
    text = Corpus.from_sentences(sentences + [sentences[2] + sentences[3]] * 10_000)
    settings = {"sg": 1, "vector_size": 32, "bucket": 50_000, "epochs": 3, "compute_loss": True}
    alone, many = (
        FastText(text, workers=count, deterministic=count > 1, **settings) for count in (1, 16)
    )
    assert many.losses[-1] < 1.1 * alone.losses[-1]


@given(st.integers(1, 200), st.integers(0, 199), st.integers(1, 10**10), st.integers(1, 64))
def test_rounds_cover_each_epoch_once(epochs, done, tokens, replicas):
    starts, stops = np.transpose(
        round_bounds(Run(epochs, 0.1, 0, 1, "", done=done % epochs), tokens, 1000, replicas)
    )
    assert (
        (starts[0], stops[-1]) == (0, 1)
        and (starts[1:] == stops[:-1]).all()
        and (starts < stops).all()
    )
