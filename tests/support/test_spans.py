import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastvec._support.ragged import spans, starts_of


@given(st.lists(st.integers(0, 30), max_size=20), st.integers(1, 40))
def test_spans_cover_all_lists_and_pass_the_step_by_at_most_their_last(sizes, step):
    found = spans(starts_of(np.array(sizes, np.int32)), step)
    assert [at for span in found for at in range(span.start, span.stop)] == [*range(len(sizes))]
    assert all(sizes[span] and sum(sizes[span][:-1]) <= step for span in found)
