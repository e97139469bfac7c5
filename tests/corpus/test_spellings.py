import io
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus, GloVe, PpmiSvd, Word2Vec
from fastvec.corpus.spellings import keys_at

WORDS = st.text(st.sampled_from("ab\0é東😀\ud83d\ude00"), min_size=1, max_size=12)


@given(st.lists(WORDS, min_size=1, max_size=30, unique=True), st.data())
def test_chosen_words_are_spelled_as_in_the_text(words, data):
    corpus = Corpus.from_texts([" ".join(words)], tokenize="whitespace")
    keys, ids = corpus.lazy_keys, data.draw(st.lists(st.integers(0, len(words) - 1)))
    assert keys_at(keys, np.array(ids, np.int64)) == [words[word] for word in ids]
    assert (len(keys), list(keys), keys[0], keys[-1]) == (len(words), words, words[0], words[-1])
    with pytest.raises(IndexError):
        keys[len(words)]
    assert pickle.loads(pickle.dumps(corpus)).index_to_key == corpus.index_to_key == words


def test_a_model_takes_words_that_were_renamed_in_the_corpus():
    corpus = Corpus.from_file(io.BytesIO(b"a a a b b c\n" * 5))
    corpus.index_to_key[0] = "first"
    assert Word2Vec(corpus, vector_size=4).wv.index_to_key == ["first", "b", "c"]
    corpus.index_to_key = ["x", "y", "z"]
    assert Word2Vec(corpus, vector_size=4).wv.index_to_key == ["x", "y", "z"]


@pytest.mark.parametrize("model", [Word2Vec, GloVe, PpmiSvd])
def test_words_too_rare_to_keep_take_no_memory_as_strings(model):
    rare = 100_000
    text = "a b\nc d\na d\n" * 50 + " ".join(f"rare{number}" for number in range(rare))
    model(Corpus.from_texts(text.split("\n")), vector_size=2, workers=1)  # This compiles.
    tracemalloc.start()
    try:
        corpus = Corpus.from_file(io.BytesIO(text.encode()), workers=1)
        assert len(model(corpus, vector_size=2, workers=1).wv) == 4
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 50 * rare  # A string alone takes more than this.
