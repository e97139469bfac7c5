import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus
from fastvec.models.phrases import Phrases
from tests.twins import phrases as twin


@given(st.lists(st.lists(st.sampled_from("aabbcxy"), max_size=12), min_size=1), st.booleans())
def test_kernels_agree_with_their_twins(text, has_connectors):
    corpus, connectors = Corpus.from_sentences(text), {"x", "y"} if has_connectors else set()
    keys = corpus.index_to_key
    arrays = corpus.ids, corpus.offsets, np.array([key in connectors for key in keys], bool)
    counts = twin.count(*arrays)
    spelled = {run: "_".join(keys[word] for word in run) for run in counts}
    phrases = Phrases(corpus, 1, 0.1, connector_words=connectors)
    assert phrases.vocab == {spelled[run]: count for run, count in counts.items()}

    frozen = phrases.freeze()
    chosen = [run for run in counts if spelled[run] in frozen.phrasegrams]
    ids, offsets = twin.join(*arrays, {run: len(keys) + k for k, run in enumerate(chosen)})
    names = keys + [spelled[run] for run in chosen]
    assert list(frozen[corpus]) == [[names[i] for i in row] for row in np.split(ids, offsets[1:-1])]
