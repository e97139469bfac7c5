import pickle
import tarfile
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastvec import Corpus, ptb
from fastvec.corpus import encoding, parts
from fastvec.corpus.sentences import encode_sentences, encode_walks
from fastvec.phrases.table import PhraseTable
from fastvec.storage import spool
from fastvec.storage.container import save_container
from fastvec.storage.keys import pack_keys

SENTENCES = st.lists(st.lists(st.text(max_size=3) | st.integers(-3, 3), max_size=6), max_size=8)


@given(SENTENCES)
def test_sentences_survive_a_generator_a_pickle_and_a_file(tmp_path_factory, sentences):
    corpus, path = Corpus.from_sentences(iter(sentences)), tmp_path_factory.getbasetemp() / "saved"
    corpus.save(path)
    for same in corpus, pickle.loads(pickle.dumps(corpus)), Corpus.load(path):
        assert list(same) == sentences
        assert same.counts.sum() == same.total_words == sum(map(len, sentences))


def test_a_generator_may_reuse_its_list():
    def sentences():
        sentence = []
        for word in "abc":
            sentence[:] = [word]
            yield sentence

    assert list(Corpus.from_sentences(sentences())) == [["a"], ["b"], ["c"]]


@given(arrays(np.int64, (4, 3), elements=st.integers(0, 9) | st.sampled_from([-1, 2**62])))
def test_walks_are_numbered_as_their_lists_are(walks):
    expected = Corpus.from_sentences(walks.tolist())
    for same in walks, np.asfortranarray(walks), list(walks):
        corpus = Corpus.from_sentences(same)
        assert corpus.index_to_key == expected.index_to_key and list(corpus) == walks.tolist()
        assert {type(key) for key in corpus.index_to_key} == {int}


def test_ids_keep_their_numbering_and_are_copied():
    ids = np.int32([4, 0, 4])
    corpus = Corpus.from_ids(ids)
    ids[0] = 99
    assert (corpus.ids.tolist(), corpus.counts.tolist(), len(corpus)) == (
        [4, 0, 4],
        [1, 0, 0, 0, 2],
        1,
    )
    assert list(Corpus.from_ids([[1], [0]], {0: "a", 1: "b"})) == [["b"], ["a"]]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Corpus.from_sentences([["a"], "b c"]), "list of tokens, not the str"),
        (lambda: Corpus.from_sentences("corpus.txt"), "corpus_file"),
        (lambda: Corpus.from_sentences([1, 2]), "list of tokens, not the int"),
        (lambda: Corpus.from_sentences([[["a"]]]), "token must be"),
        (lambda: Corpus.from_ids([0, -1]), "id -1 is out of range"),
        (lambda: Corpus.from_ids([2**40]), "out of range"),
        (lambda: Corpus.from_ids([2], "ab"), "id 2 is out of range"),
        (lambda: Corpus.from_ids([0], "aa"), "twice"),
        (lambda: Corpus.from_ids([0.5]), "integers"),
        (lambda: Corpus.from_ids([]), "no words"),
    ],
)
def test_bad_input(build, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        build()


@pytest.mark.parametrize(
    ("ids", "offsets"), [([0, 2], [0, 2]), ([0, 1], [0, 3]), ([0, 1], [0, 2, 1, 2]), ([0], [])]
)
def test_a_saved_corpus_that_would_crash_a_kernel_is_refused(tmp_path, ids, offsets):
    arrays = {"ids": np.int32(ids), "offsets": np.int64(offsets), **pack_keys(["a", "b"])}
    save_container(tmp_path / "bad", "corpus", arrays, {})
    with pytest.raises(ValueError, match="damaged"):
        Corpus.load(tmp_path / "bad")


def test_a_corpus_of_format_1_opens_also_as_a_corpus_file():
    path = Path(__file__).parents[1] / "data" / "corpus-v1.fastvec"
    assert list(Corpus.load(path)) == list(Corpus.from_file(path)) == [["a", "é", "a"], [], [7]]


def test_ptb():
    ids, word_to_id, id_to_word = ptb.load_data("train")
    assert (len(ids), len(word_to_id), id_to_word[0], word_to_id["<eos>"]) == (
        929_589,
        10_000,
        "aer",
        24,
    )
    assert [len(ptb.load_data(split)[0]) for split in ("valid", "test")] == [73_760, 82_430]


def test_ptb_checks_its_text(monkeypatch):
    monkeypatch.setattr("treebank.penn", {"train": "something else\n"})
    with pytest.raises(ValueError, match="does not hold PTB"):
        ptb.text()


def test_ptb_from_the_users_folder(tmp_path):
    (tmp_path / "ptb.train.txt").write_bytes(b" a b \r\n c a \r\n")
    (tmp_path / "ptb.test.txt").write_text("c b")
    assert ptb.load_data("train", tmp_path)[0].tolist() == [0, 1, 2, 3, 0, 2]
    assert ptb.load_data("test", tmp_path)[0].tolist() == [3, 1, 2]


def test_a_saved_corpus_is_not_taken_for_text(topics_file):
    saved = Path(__file__).parents[1] / "data" / "corpus-v1.fastvec"
    for paths, tokenize in ([saved], "words"), ([topics_file, saved], "whitespace"):
        with pytest.raises(ValueError, match="is a fastvec file, not text"):
            Corpus.from_file(paths, tokenize=tokenize)


def test_a_compressed_saved_corpus_opens_and_a_tar_archive_is_named(topics_file, tmp_path):
    Corpus.from_sentences([["a", "b"]]).save(tmp_path / "saved.gz")
    assert list(Corpus.from_file(tmp_path / "saved.gz")) == [["a", "b"]]
    with tarfile.open(tmp_path / "c.tar.gz", "w:gz") as archive:
        archive.add(topics_file)
    with pytest.raises(ValueError, match="tar archive"):
        Corpus.from_file(tmp_path / "c.tar.gz")


@given(arrays(np.int64, (4, 3), elements=st.integers(-1, 3)))
def test_padding_is_no_word(walks):
    rows = [[node for node in row if node >= 0] for row in walks.tolist()]
    expected, masked = Corpus.from_sentences(rows), np.ma.masked_equal(walks, -1)
    floats, arrow = np.where(walks < 0, np.nan, walks), pyarrow.array(masked.tolist())
    for padded in masked, floats, arrow:
        for same in padded, list(padded), list(map(list, padded)):
            corpus = Corpus.from_sentences(same)
            assert (list(corpus), corpus.index_to_key) == (rows, expected.index_to_key)
            assert all(type(key) is int for key in corpus.index_to_key)
    assert list(Corpus.from_ids(masked)) == rows


def test_arrow_scalars_are_the_words_that_they_hold():
    column = pyarrow.array([["war", "and", "peace"], None])
    corpus = Corpus.from_sentences([["war"], *column, list(column[0])])
    assert (corpus.index_to_key, len(corpus)) == (["war", "and", "peace"], 4)
    assert corpus.counts.tolist() == [3, 2, 2]


@pytest.mark.parametrize("spill_bytes", [100, 1 << 20])
def test_a_saved_corpus_is_checked_and_then_free_of_its_file(tmp_path, monkeypatch, spill_bytes):
    monkeypatch.setattr(spool, "SPILL_BYTES", spill_bytes)
    lines, path = [["a", "b", "c"]] * 1000, tmp_path / "saved"
    Corpus.from_sentences(lines).save(path)
    corpus = Corpus.load(path)
    with open(path, "r+b") as file:
        file.seek(-5000, 2)
        file.write(bytes(400))
    assert list(corpus) == lines
    with pytest.raises(ValueError, match="saved is truncated or damaged"):
        Corpus.load(path)


def test_arrays_given_to_the_constructor_cannot_change_under_a_kernel():
    ids, offsets = np.int32([0, 1]), np.int64([0, 2])
    corpus = Corpus(["a", "b"], None, ids, offsets)
    ids[0] = offsets[1] = 99
    assert list(corpus) == [["a", "b"]]
    with pytest.raises(ValueError, match="id 99"):
        Corpus(["a", "b"], None, ids, corpus.offsets)


def test_phrases_are_saved_and_pickled(tmp_path):
    corpus = Corpus.from_sentences([["new_york"]])
    corpus.phrases = (PhraseTable({"new_york": 12.0}),)
    corpus.save(tmp_path / "saved")
    again = Corpus.load(tmp_path / "saved"), pickle.loads(pickle.dumps(corpus))
    assert [each.phrases for each in again] == [corpus.phrases] * 2


def test_no_array_has_the_default_integer(narrow_integers):
    walks = np.ma.masked_equal(np.int64([[2**40, -1], [3, 2**40]]), -1)
    assert list(Corpus.from_sentences(walks)) == [[2**40], [3, 2**40]]
    cut = parts.cut_sentences(np.int64([0, 2**33]), 2**31)
    assert cut.tolist() == [0, 2**31, 2**32, 3 * 2**31, 2**33]
    encoded = [encode_sentences([["a", None]]), encode_walks(walks)]
    encoded.append(encoding.encode_texts(["a b"], "words", 1))
    assert {(each.counts.dtype.name, each.offsets.dtype.name) for each in encoded} == {
        ("int64", "int64")
    }
