"""Each SGD kernel against its twin, on the same draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.kernels.block import new_block
from fastvec.kernels.layout import Layout
from fastvec.kernels.outputs import Negatives, Tree
from fastvec.kernels.word2vec import Inputs, Pace, Text, cbow_kernel, skipgram_kernel
from fastvec.reference import draws
from fastvec.reference import word2vec as twin
from fastvec.training.tables import huffman_paths

GUARD = 7.5
# One register, an odd size, and several strips; in the registers of AVX2 and of AVX-512.
LAYOUTS = [(1, 8), (37, 16), (211, 8)]


def guarded(layout, values):
    """A padded copy between two rows that nothing may touch."""
    whole = layout.zeros(len(values) + 2)
    whole[[0, -1]] = GUARD
    whole[1:-1, : values.shape[1]] = values
    return whole


def random_text(random, words, window):
    offsets = np.cumsum([0, *random.integers(1, 30, 4)])
    ids, keep = random.integers(words, size=offsets[-1]), np.full(words, 2**31)
    arrays = draws.draw_windows(ids, offsets, np.arange(words), keep, window, True, 5)
    return Text(*(array.astype(np.int32) for array in arrays), 1, len(ids) - 1)


@pytest.mark.parametrize(("size", "lanes"), LAYOUTS)
@pytest.mark.parametrize("hierarchical", [False, True])
@pytest.mark.parametrize("skipgram", [False, True])
@given(
    seed=st.integers(0, 2**32),
    words=st.integers(2, 40),
    window=st.integers(1, 25),
    negatives=st.integers(1, 19),
    centres=st.integers(1, 3),
    contexts=st.integers(1, 16),
    pull=st.sampled_from([0.01, 0.04, 3.0]),
    average=st.booleans(),
    locked=st.booleans(),
)
def test_kernel_matches_twin(
    size,
    lanes,
    hierarchical,
    skipgram,
    seed,
    words,
    window,
    negatives,
    centres,
    contexts,
    pull,
    average,
    locked,
):
    random, layout = np.random.default_rng(seed), Layout.of(size, lanes)
    text = random_text(random, words, window)
    x, y = random.normal(0, 0.7 / size**0.5, (2, words, size)).astype(np.float32)
    locks = random.choice(np.float32([0, 0.5, 1]), words) if locked else np.ones(1, np.float32)
    noise = random.integers(words, size=(len(text.words), negatives), dtype=np.int32)
    paths = huffman_paths(random.integers(1, 1000, words) ** 3)
    pace = Pace(
        0.01, 5e-5, 1 if skipgram and hierarchical else centres, contexts, pull, average, True
    )

    def loss_on(outputs):
        return Tree(outputs, outputs[:0], *paths) if hierarchical else Negatives(outputs, noise)

    inputs, outputs, block = guarded(layout, x), guarded(layout, y), new_block(layout, 16, 40)
    kernel = (skipgram_kernel if skipgram else cbow_kernel)(layout, hierarchical)
    kernel(text, Inputs(inputs[1:-1], locks), loss_on(outputs[1:-1]), pace, block)
    x, y = x.astype(float), y.astype(float)
    expected = (twin.skipgram if skipgram else twin.cbow)(text, Inputs(x, locks), loss_on(y), pace)

    for found, wanted in (inputs, x), (outputs, y):
        np.testing.assert_allclose(found, guarded(layout, wanted), rtol=1e-4, atol=2e-5)
        assert not found[1:-1, size:].any()
    assert block.loss.sum() == pytest.approx(expected, rel=1e-4)


def test_private_top_rows_stand_in_for_the_shared_ones():
    random, layout = np.random.default_rng(0), Layout.of(37, 16)
    text, paths = random_text(random, 30, 4), huffman_paths(np.arange(1, 31))
    start = random.normal(0, 0.1, (2, 30, 37))
    results = []
    for private in 0, 5:
        x, y = map(layout.pad, start)
        top = layout.pad(y[:private])
        cbow_kernel(layout, True)(
            text,
            Inputs(x, np.ones(1, np.float32)),
            Tree(y, top, *paths),
            Pace(0.1, 0.0, 2, 1, 3.0, True, False),
            new_block(layout, 2, 30),
        )
        np.testing.assert_array_equal(y[:private], layout.pad(start[1])[:private])
        results.append(np.vstack([x, top, y[private:]]))
    np.testing.assert_array_equal(*results)


def test_huge_scores_give_finite_steps_and_loss():
    layout = Layout.of(1, 8)
    x, y = layout.pad(np.float32([[1e3], [-1e3]])), layout.pad(np.float32([[1e3], [1e3]]))
    text = Text(*np.int32([[0, 1], [0, 0], [2, 2]]), 0, 2)
    block, noise = new_block(layout, 2, 4), np.int32([[1], [0]])
    skipgram_kernel(layout, False)(
        text,
        Inputs(x, np.ones(1, np.float32)),
        Negatives(y, noise),
        Pace(1e-3, 0.0, 1, 2, 3.0, True, True),
        block,
    )
    assert np.isfinite(x).all() and np.isfinite(y).all()
    assert block.loss.sum() == pytest.approx(60, rel=1e-4)  # Two wrong pairs, at the clipped score.
