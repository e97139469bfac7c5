import bz2
import ctypes
import gzip
import io
import stat
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec import Corpus, LineSentence
from fastvec.corpus import sources
from fastvec.storage import spool
from tests.twins import tokenizer as twin

TEXT = "the cat sat\nthe café is in 東京\n"
SENTENCES = [line.split() for line in TEXT.splitlines()]
SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
# Neighbours of the wide spaces, and long words that differ only at one end.
PARTS = [
    *SPACES,
    "\r\n",
    *"aé\x84\xa1\u167f\u200b\u2027\u2030\u205e\u3001😀",
    "x" * 7,
    "y" * 8,
    "z" * 30,
]


@given(
    st.lists(st.sampled_from(PARTS), max_size=120).map("".join),
    st.integers(1, 64),
    st.integers(1, 3),
    st.booleans(),
)
def test_tokens_are_those_of_split_wherever_blocks_are_cut(text, block, workers, keep_blank):
    data = f"{text[:60]} a{text[60:]}".encode()
    with mock.patch.object(sources, "BLOCK_BYTES", block):
        corpus = Corpus.from_file(io.BytesIO(data), workers=workers, keep_blank=keep_blank)
    words, ids, offsets = twin.encode(data, keep_blank)
    assert corpus.index_to_key == words
    np.testing.assert_array_equal(corpus.ids, ids)
    np.testing.assert_array_equal(corpus.offsets, offsets)
    np.testing.assert_array_equal(corpus.counts, np.bincount(ids))


def test_words_that_differ_in_one_byte_or_in_length_are_distinct():
    lengths = [*range(1, 27), 254, 255, 256]
    words = [
        ("a" * at + other).ljust(size, "a")
        for size in lengths
        for at in range(size)
        for other in "b\0"
    ]
    corpus = Corpus.from_texts([" ".join(words)] * 2, tokenize="whitespace")
    assert (corpus.index_to_key, set(corpus.counts)) == (words, {2})


def test_many_words_and_a_token_longer_than_a_block():
    words = [f"{number:x}-{'q' * (number % 13)}" for number in range(150_000)] + ["é" * 1_500_000]
    corpus = Corpus.from_file(io.BytesIO(" ".join(words * 2).encode()), workers=2)
    assert (corpus.index_to_key, len(corpus), set(corpus.counts)) == (words, 1, {2})


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("bom.txt", TEXT.encode("utf-8-sig"), "utf-8"),
        (
            "joined.txt",
            b"".join(line.encode("utf-8-sig") for line in TEXT.splitlines(True)),
            "utf-8",
        ),
        ("crlf.txt", TEXT.replace("\n", "\r\n").encode(), "utf-8"),
        ("cr.txt", TEXT.replace("\n", "\r").encode(), "utf-8"),
        ("gaps.txt", TEXT.replace(" ", " \t\u3000").replace("\n", " \n \n").encode(), "utf-8"),
        ("unended.txt", TEXT.strip().encode(), "utf-8"),
        ("a.txt.gz", gzip.compress(TEXT.encode(), mtime=0), "utf-8"),
        ("a.txt.bz2", bz2.compress(TEXT.encode()), "utf-8"),
        ("wide.txt", TEXT.encode("utf-16"), "utf-16"),
        ("chinese.txt", TEXT.encode("gb18030"), "gb18030"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, data, encoding):
    (tmp_path / name).write_bytes(data)
    assert list(Corpus.from_file(tmp_path / name, encoding=encoding)) == SENTENCES


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("latin.txt", "a café".encode("cp1252"), "encoding"),
        ("wide.txt", TEXT.encode("utf-16"), "encoding"),
        ("unmarked.txt", "the cat sat\n".encode("utf-16-le"), "encoding"),
        ("empty.txt", b"", "no words"),
        ("blank.txt", b" \n\t\n", "no words"),
        ("cut.txt.gz", gzip.compress(TEXT.encode(), mtime=0)[:-12], "truncated"),
        ("packed.txt", gzip.compress(TEXT.encode(), mtime=0), "compressed"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        Corpus.from_file(tmp_path / name)


def test_files_folders_and_standard_input(tmp_path, monkeypatch):
    for name, text in {"b.txt": "c d", "a.txt": "a b", ".DS_Store": "junk"}.items():
        (tmp_path / name).write_text(text)
    assert list(Corpus.from_file(tmp_path)) == [["a", "b"], ["c", "d"]]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"e f")))
    assert list(Corpus.from_file([tmp_path / "b.txt", "-"])) == [["c", "d"], ["e", "f"]]
    with pytest.raises(FileNotFoundError, match="missing"):
        Corpus.from_file([tmp_path / "a.txt", tmp_path / "missing"])


def test_a_folder_gives_the_same_corpus_on_every_system(tmp_path):
    for name in "a", "B", "c":
        (tmp_path / name).write_text(name)
    if sys.platform == "win32":
        (hidden := tmp_path / "desktop.ini").write_text("junk")
        assert ctypes.windll.kernel32.SetFileAttributesW(str(hidden), stat.FILE_ATTRIBUTE_HIDDEN)
    assert list(Corpus.from_file(tmp_path)) == [["B"], ["a"], ["c"]]


def test_prose_is_lowered_and_loses_its_punctuation_in_any_script():
    text = "Don’t pay $3.50, «Привет»!\n你好，世界。 हिन्दी। Cafe\u0301"
    assert list(Corpus.from_file(io.StringIO(text), tokenize="words")) == [
        ["don't", "pay", "$", "3.50", ",", "«", "привет", "»", "!"],
        ["你好", "，", "世界", "。", "हिन्दी", "।", "café"],
    ]


def test_a_large_corpus_is_mapped_from_a_file_with_no_name(topics_file, tmp_path, monkeypatch):
    in_memory = Corpus.from_file(topics_file)
    monkeypatch.setattr(spool, "SPILL_BYTES", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    mapped = Corpus.from_file(topics_file)
    owner = mapped.ids
    while isinstance(owner, np.ndarray):
        owner = owner.base
    assert type(getattr(owner, "obj", owner)).__name__ == "_PrivateMap"
    assert list(mapped) == list(in_memory) and mapped.offsets.dtype == np.int64
    if sys.platform == "win32":  # There a file has a name until its last handle is closed.
        del mapped, owner
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-8", b"\xff"), ("cp1252", b"\x81"), ("utf-16-le", b"\x00\xdc")]
)
def test_a_bad_byte_is_given_its_line(tmp_path, monkeypatch, ending, encoding, bad):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 37)
    good = f"é b{ending}{ending}".encode(encoding) * 20
    (tmp_path / "a.txt").write_bytes(good)
    (tmp_path / "b.txt").write_bytes(good + bad + good + bad)
    for read in (
        lambda: Corpus.from_file(tmp_path, encoding=encoding, workers=2),
        lambda: Corpus.from_file(tmp_path, encoding=encoding, tokenize="words"),
        lambda: list(LineSentence(tmp_path, encoding=encoding)),
    ):
        with pytest.raises(ValueError, match=r"b\.txt, line 41, .*encoding"):
            read()
