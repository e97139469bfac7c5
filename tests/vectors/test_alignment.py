import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors, Word2Vec
from fastvec.vectors import FastTextKeyedVectors
from fastvec.vectors.alignment import shift

WORDS = [f"w{n}" for n in range(2000)]
COUNTS = 100_000 // np.arange(1, 2001)
VECTORS = np.random.default_rng(0).standard_normal((2000, 12), np.float32)
ROTATION = np.linalg.qr(np.random.default_rng(1).standard_normal((12, 12)))[0].astype(np.float32)


def test_align_finds_the_rotation_from_the_shared_words():
    wv = KeyedVectors.from_arrays(WORDS, VECTORS.copy(), COUNTS)
    other = KeyedVectors.from_arrays(["gnu", *WORDS[49:0:-1]], 3 * VECTORS[50:0:-1] @ ROTATION)
    aligned = wv.align(other)
    assert_allclose(aligned[WORDS], VECTORS @ ROTATION, atol=1e-5)
    other["w1"] = np.ones(12)
    assert_allclose(wv.align(other, WORDS[2:50]).vectors, aligned.vectors, atol=1e-5)
    aligned["new"] = np.ones(12)
    assert wv.index_to_key == WORDS and aligned.get_vecattr("w1", "count") == COUNTS[1]
    assert_array_equal(wv.vectors, VECTORS)


def test_subwords_turn_with_their_words():
    wv = FastTextKeyedVectors.from_subwords(WORDS[:50], VECTORS[:50], VECTORS, 2, 3, 2000)
    aligned = wv.align(KeyedVectors.from_arrays(WORDS[:50], wv.vectors @ ROTATION))
    aligned.adjust_vectors()
    assert_allclose(aligned[["w1", "gnu"]], wv[["w1", "gnu"]] @ ROTATION, atol=1e-5)


@pytest.mark.parametrize(
    ("keys", "vectors", "message"),
    [
        (WORDS, VECTORS[:, :5], "size 12 with size 5"),
        (["gnu"], VECTORS[:1], "no key in common"),
        (WORDS[:5], VECTORS[:5], "5 shared keys"),
        (WORDS, VECTORS * np.nan, "NaN"),
    ],
)
def test_what_cannot_be_aligned_is_refused(keys, vectors, message):
    with pytest.raises(ValueError, match=message):
        KeyedVectors.from_arrays(WORDS, VECTORS).align(KeyedVectors.from_arrays(keys, vectors))


@pytest.mark.parametrize("counts", [COUNTS, None])
def test_shift_finds_swapped_words_and_not_rare_ones(counts):
    noise = np.random.default_rng(2).standard_normal((2000, 12)) * (20 / np.sqrt(COUNTS))[:, None]
    moved, swapped = VECTORS + noise, [3, 20, 50, 70]
    moved[swapped] = moved[swapped[::-1]]
    first = KeyedVectors.from_arrays(WORDS, VECTORS, counts)
    second = KeyedVectors.from_arrays(WORDS, moved @ ROTATION, counts)
    if counts is not None:
        second = second.vectors_for_all(sorted(WORDS), copy_vecattrs=True)
    found = shift(first, second, None)
    assert {each.word for each in found[:4]} == {WORDS[row] for row in swapped}
    assert WORDS.index(max(found, key=lambda each: each.distance).word) > 500


def test_shift_leaves_out_zero_vectors_and_words_under_the_least_count():
    first, second = (KeyedVectors.from_arrays(WORDS, VECTORS.copy(), COUNTS) for _ in "ab")
    second.vectors[0] = 0
    found = shift(first, second, None, min_count=1000)
    assert {each.word for each in found} == set(WORDS[1:100]) and found[0].score < 0.01
    with pytest.raises(ValueError, match="counts"):
        shift(first, KeyedVectors.from_arrays(WORDS, VECTORS), min_count=2)


def test_a_model_stands_for_its_vectors_and_other_objects_are_named():
    model = Word2Vec([["a", "b", "c"]] * 9, vector_size=2)
    np.testing.assert_allclose(model.wv.align(model).vectors, model.wv.vectors, atol=1e-6)
    with pytest.raises(TypeError, match=r"not builtins\.dict.*from_gensim"):
        model.wv.align({})
