import io
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus, LineSentence
from fastvec.corpus import as_corpus, encoding, pruning, sentences, sources
from fastvec.corpus.pruning import count_words, rereadable
from fastvec.corpus.vocabulary import OTHER_WORDS
from fastvec.settings import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

LINES = st.lists(st.lists(st.sampled_from("abcdefghé"), min_size=1, max_size=9), min_size=1)


def as_file(lines):
    return io.BytesIO("\n\n".join(map(" ".join, lines)).encode())


def rule(word, count, min_count):
    return {"a": RULE_KEEP, "b": RULE_DISCARD}.get(word, RULE_DEFAULT)


@given(LINES, st.integers(1, 9), st.sampled_from([None, rule]), st.integers(1, 40))
def test_pruning_is_gensims_wherever_parts_end(lines, most, trim_rule, size):
    gensim = pytest.importorskip("gensim")

    def expected(lines):
        model = gensim.models.Word2Vec(max_vocab_size=most)
        model.scan_vocab(lines, trim_rule=trim_rule)
        return list(model.raw_vocab.items())

    def found(*source):
        counted = count_words(*source, most, trim_rule)
        assert counted[2:4] == (len(lines), sum(map(len, lines)))
        return list(zip(counted.keys, counted.counts.tolist(), strict=True))

    with (
        mock.patch.object(sources, "BLOCK_BYTES", size),
        mock.patch.object(sentences, "BATCH_TOKENS", size),
        mock.patch.object(pruning, "_LONGEST_LINE", 4),
    ):
        corpus = Corpus.from_sentences(lines)
        assert found(iter(lines), None) == found(corpus, None) == expected(lines)
        cut = gensim.models.word2vec.LineSentence(as_file(lines), 4)
        assert found(None, as_file(lines)) == expected(cut)


@given(LINES, st.integers(1, 40))
def test_unknown_words_share_one_key_and_keep_their_places(lines, size):
    known = {"a": 0, "é": 1, "z": 2}
    expected = [[word if word in known else OTHER_WORDS for word in line] for line in lines]
    with (
        mock.patch.object(sources, "BLOCK_BYTES", size),
        mock.patch.object(sentences, "BATCH_TOKENS", size),
        mock.patch.object(sentences, "FEW_WORDS", 2),
        mock.patch.object(encoding, "FEW_WORDS", 2),
    ):
        for source in (lines, None), (None, as_file(lines)), (LineSentence(as_file(lines)), None):
            corpus = as_corpus(*source, 1, known)
            assert list(corpus) == expected and len(corpus.index_to_key) <= 3


def test_what_can_be_read_only_once_is_read_twice(tmp_path):
    lines = [["a", "b"], ["c"]]

    class Wrapper:
        def __iter__(self, once=iter(lines)):  # noqa: B008
            return once

    (tmp_path / "a.txt").write_text("a b")
    for source in [
        (iter(lines), None),
        (Wrapper(), None),
        (list(map(iter, lines)), None),
        (None, as_file(lines)),
        (None, iter([tmp_path / "a.txt", io.StringIO("c")])),
    ]:
        with rereadable(*source) as again:
            assert count_words(*again, 10).keys == ["a", "b", "c"]
            assert list(as_corpus(*again, 1)) == lines
    with rereadable(lines, None) as (same, _):
        assert same is lines


def test_memory_does_not_follow_the_distinct_words(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(encoding, "FEW_WORDS", 1000)
    file = as_file([[f"once{number}", "often"] for number in range(40_000)])
    Corpus.from_file(io.StringIO("compiled first"))
    tracemalloc.start()
    try:
        counted = count_words(None, file, 1000)
        file.seek(0)
        corpus = as_corpus(None, file, 1, {"often": 0})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert dict(zip(counted.keys, counted.counts, strict=True))["often"] == 40_000
    np.testing.assert_array_equal(corpus.counts, [40_000, 40_000])
    assert peak < 4e6  # Holding every word takes 7 MB.
