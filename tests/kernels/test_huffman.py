import heapq
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.models.predictions import leaf_probabilities
from fastvec.reference import huffman as twin
from fastvec.training.tree import Tree

COUNTS = st.lists(st.integers(0, 9) | st.integers(1, 2**45), min_size=1, max_size=70).map(np.int64)


def links_of(tree):
    starts, links = tree.paths
    return [links[a:b].tolist() for a, b in itertools.pairwise(starts)]


@given(COUNTS)
def test_paths_match_the_twin(counts):
    tree, expected = Tree.huffman(counts), twin.huffman_paths(counts)
    assert links_of(tree) == links_of(pickle.loads(pickle.dumps(tree))) == expected
    assert tree.deepest == max(map(len, expected))


@given(COUNTS)
def test_codes_are_optimal_and_prefix_free(counts):
    codes = ["".join(str(link % 2) for link in path) for path in links_of(Tree.huffman(counts + 1))]
    assert not any(b.startswith(a) for a, b in itertools.pairwise(sorted(codes)))
    heap, least = sorted((counts + 1).tolist()), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        least += joined
    assert (counts + 1) @ list(map(len, codes)) == least


def test_words_with_no_count_form_no_chain():
    assert Tree.huffman(np.zeros(1024, np.int64)).deepest == 10


@given(COUNTS, st.integers(1, 70))
def test_a_grown_tree_keeps_every_path_and_is_whole(counts, before):
    old = Tree.huffman(counts[:before])
    tree = old.grown(counts)
    assert len(tree) == len(counts)
    for path, longer in zip(links_of(old), links_of(tree), strict=False):
        assert longer[: len(path)] == path
    assert links_of(Tree.checked(tree.leaves, tree.nodes)) == links_of(tree)
    rows = np.random.default_rng(0).normal(size=(len(counts) + 1, 5))
    assert leaf_probabilities(rows[0], rows[1:], tree).sum() == pytest.approx(1)


@pytest.mark.parametrize("step", [1, 700])
@pytest.mark.parametrize("power", [-1, 0, 1], ids=["rarer", "alike", "commoner"])
def test_depth_stays_logarithmic_over_many_updates(step, power):
    """In the tokens, as in Huffman's own tree."""
    counts = np.int64(np.arange(1.0, 2101) ** power * (2100 if power < 0 else 1))
    tree = Tree.huffman(counts[:1])
    for size in range(step, len(counts) + 1, step):
        tree = tree.grown(counts[:size])
    assert len(tree) == len(counts) and tree.deepest <= 2 * np.log2(counts.sum())


@pytest.mark.parametrize(
    ("leaves", "nodes"),
    [
        ([1, 2, 4], [-1, 0]),  # A node that does not exist.
        ([1, 2, 2], [-1, 0]),  # Two words in one place.
        ([1, 2, -2], [-1, 0]),
        ([1, 2], [-1, 0]),  # A branch that leads nowhere.
        ([0, 1, 3], [-1, 2]),  # A node that is its own parent.
        ([0, 1, 3, 5], [-1, 4, 2]),  # Two that are each other's.
        ([0, 1, 3], [2, -1]),  # A root that is not first.
        ([-1, 1], [0]),
        ([], []),
    ],
)
def test_arrays_that_are_no_tree_are_refused(leaves, nodes):
    with pytest.raises(ValueError, match="no binary tree"):
        Tree.checked(np.int32(leaves), np.int32(nodes))


def test_a_long_chain_is_refused_before_its_paths_are_listed():
    nodes = np.arange(-1, 2 * 10**5 - 1, 2)
    with pytest.raises(ValueError, match="levels deep"):
        Tree.checked(np.append(nodes + 1, nodes[-1] + 2), nodes)
