import heapq
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.models.predictions import leaf_probabilities
from fastvec.reference import huffman as twin
from fastvec.training.tables import huffman_paths

COUNTS = st.lists(st.integers(1, 9) | st.integers(1, 2**45), min_size=2, max_size=70).map(np.array)


def links_of(counts):
    starts, links = huffman_paths(counts)
    return [links[a:b].tolist() for a, b in itertools.pairwise(starts)]


@given(COUNTS)
def test_paths_match_the_twin(counts):
    assert links_of(counts) == twin.huffman_paths(counts)


@given(COUNTS)
def test_codes_are_optimal_and_prefix_free(counts):
    codes = ["".join(str(link % 2) for link in path) for path in links_of(counts)]
    assert not any(b.startswith(a) for a, b in itertools.pairwise(sorted(codes)))
    heap, least = sorted(counts.tolist()), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        least += joined
    assert sum(int(count) * len(code) for count, code in zip(counts, codes, strict=True)) == least


@given(COUNTS)
def test_leaf_probabilities_sum_to_one(counts):
    rows = np.random.default_rng(0).normal(size=(len(counts) + 1, 5))
    assert leaf_probabilities(rows[0], rows[1:], huffman_paths(counts)).sum() == pytest.approx(1)
