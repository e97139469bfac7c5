"""Raw texts, in memory and in tables."""

import csv
import gzip
import io
import json
import pickle
import re
import sys
import unicodedata
from unittest import mock

import numpy as np
import pandas
import pyarrow
import pytest
import regex
from hypothesis import assume, given
from hypothesis import strategies as st
from pyarrow import parquet

from fastvec import Corpus, LineSentence
from fastvec.corpus import sources
from fastvec.text import tokenize

# Characters whose treatment depends on their neighbours, and several kinds of space.
LETTERS = st.sampled_from(
    [*"aAΣİe3'’.,!=\"😀\u0301\u0338\u200d\u0600\ufeff \t\n\r\u2000\x85;", "🇫🇷"]
)
TEXTS = ['She said, "Go!"', "Two\nlines; one café", "", "3.50"]
SENTENCES = [
    ["she", "said", ",", '"', "go", "!", '"'],
    ["two", "lines", ";", "one", "café"],
    [],
    ["3.50"],
]
ROWS = [{"id": number, "text": text or None} for number, text in enumerate(TEXTS)]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def delimited(texts=TEXTS, **dialect):
    rows = [("id", "text"), *enumerate(texts)]
    csv.writer(file := io.StringIO(newline=""), **dialect).writerows(rows)
    return file.getvalue()


def as_parquet(rows=ROWS):
    parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO(), row_group_size=3)
    return file.getvalue()


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@given(
    st.lists(st.lists(LETTERS | st.just("\ud83d"), max_size=25).map("".join), max_size=6),
    st.sampled_from(["words", "whitespace"]),
    st.integers(1, 60),
)
def test_a_corpus_has_the_tokens_of_each_text_as_a_query(texts, method, block):
    with mock.patch.object(sources, "BLOCK_BYTES", block):
        corpus = Corpus.from_texts(iter(texts), tokenize=method, workers=2)
    expected = Corpus.from_sentences([tokenize(text, method) for text in texts])
    assert (list(corpus), corpus.index_to_key) == (list(expected), expected.index_to_key)


@pytest.mark.parametrize(
    "column",
    [
        list,
        pandas.Series,
        lambda texts: pandas.Series(texts, dtype="string"),
        lambda texts: pandas.Series(texts, dtype="category"),
        lambda texts: pytest.importorskip("polars").Series(texts),
        lambda texts: pyarrow.chunked_array([texts[:1], texts[1:]]),
        lambda texts: np.ma.masked_equal(TEXTS, ""),
    ],
)
def test_a_missing_value_is_an_empty_text(column):
    assert list(Corpus.from_texts(column([text or None for text in TEXTS]))) == SENTENCES


@pytest.mark.parametrize(
    "texts", ["a b", [["a", "b"]], [b"a"], pandas.DataFrame(ROWS), pyarrow.Table.from_pylist(ROWS)]
)
def test_what_is_not_a_column_of_strings_is_refused(texts):
    with pytest.raises(TypeError, match="must be a"):
        Corpus.from_texts(texts)


def test_the_tokenizer_is_saved_and_pickled(tmp_path):
    for corpus, tokenizer in [
        (Corpus.from_texts(TEXTS), "words"),
        (Corpus.from_file(io.StringIO("a b")), "whitespace"),
        (Corpus.from_sentences(SENTENCES), None),
    ]:
        corpus.save(tmp_path / "saved")
        again = Corpus.from_file(tmp_path / "saved", tokenize=tokenizer)
        assert again.tokenizer == pickle.loads(pickle.dumps(corpus)).tokenizer == tokenizer


TABLES = {
    "a.csv": delimited(),
    "excel.CSV": delimited(delimiter=";").encode("utf-8-sig"),
    "mac.csv": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "doubled.csv": delimited(lineterminator="\r\r\n"),
    "titled.csv": "Report,\n\n" + delimited() + "\n",
    "one.csv": 'text\n"She said, ""Go!"""\n"Two\nlines; one café"\n\n3.50',
    "a.csv.gz": gzip.compress(delimited().encode(), mtime=0),
    "a.tsv": delimited(delimiter="\t"),
    "a.jsonl": JSON_LINES.replace('"3.50"', "3.50") + "\n",
    "a.ndjson": JSON_LINES.replace(', "text": null', "").encode("utf-8-sig"),
    "part-00000": JSON_LINES,
    "a.json": json.dumps(ROWS, indent=2),
    "a.parquet": as_parquet(),
    "a.parquet.gz": gzip.compress(as_parquet(), mtime=0),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_its_column_and_is_refused_without_one(tmp_path, name):
    path = saved(tmp_path, name, TABLES[name])
    corpus = Corpus.from_file(path, column="text")
    assert (list(corpus), corpus.tokenizer) == (SENTENCES, "words")
    with pytest.raises(ValueError, match=f"{name} has no column 'body'.*'text'"):
        Corpus.from_file(path, column="body")
    for read in Corpus.from_file, lambda path: list(LineSentence(path)):
        with pytest.raises(ValueError, match=f"{name} is (CSV|TSV|JSON|Parquet).*--column"):
            read(path)


@given(st.lists(st.lists(LETTERS).map("".join)), st.sampled_from(",;\t"), st.integers(1, 60))
def test_any_cell_survives_wherever_chunks_are_cut(texts, separator, block):
    texts = [text.replace("\ufeff", "") for text in [*texts, "end"]]
    # In a TSV, a tab after a line break can make the same bytes two rows with stray quotes.
    assume(separator != "\t" or not any(re.search(r"[\r\n].*\t", text) for text in texts))
    file = io.BytesIO(delimited(texts, delimiter=separator).encode("utf-16"))
    with mock.patch.object(sources, "BLOCK_BYTES", block):
        corpus = Corpus.from_file(file, column="text", encoding="utf-16", tokenize="whitespace")
    assert list(corpus) == [text.split() for text in texts]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.parquet"])
def test_plain_text_under_a_tables_name_is_read(tmp_path, name):
    path = saved(tmp_path, name, "[a] b\nc, d\ne, f, g\n")
    assert list(Corpus.from_file(path)) == [["[a]", "b"], ["c,", "d"], ["e,", "f,", "g"]]


@pytest.mark.parametrize("content", ["tea\nmilk,eggs\nham,eggs,tea\n", 'text\n"a, b"\nc\n'])
def test_a_ragged_or_narrow_csv_is_still_one(tmp_path, content):
    with pytest.raises(ValueError, match="is CSV"):
        Corpus.from_file(saved(tmp_path, "a.csv", content))


def test_a_tsv_without_quoting_and_a_long_cell(tmp_path):
    content = f'id\ttext\n1\t"Go" home\n2\t"Open\n3\t{"long " * 40_000}\n4\tsay "no" now\n'
    corpus = Corpus.from_file(saved(tmp_path, "a.tsv", content), column="text")
    assert list(map(len, corpus)) == [4, 2, 40_000, 5]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'id,text\n1,"a\nb"\n2,c, d\n', "line 4: the row has 3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,b\n', "line 3.*double quote"),
        ("a.csv", "text,text\na,b\n", "more than one"),
        ("a.csv", "id,text\n1,café\n".encode("cp1252"), "line 2.*encoding"),
        ("a.csv", "id,text\n", "no words"),
        ("a.csv", "", "no words"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b', "line 2"),
        ("a.jsonl", '["a"]', "line 1.*object"),
        ("a.jsonl", '{"text": [["a"]]}', "line 1.*string or an integer"),
        ("a.parquet", as_parquet()[:-20], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        Corpus.from_file(saved(tmp_path, name, content), column="text")


def test_a_table_on_standard_input(monkeypatch):
    for content in as_parquet(), JSON_LINES.encode(), delimited().encode():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert list(Corpus.from_file("-", column="text")) == SENTENCES


@given(st.lists(st.sampled_from([*"🇫🇷a !\u0301\u200d\ufe0f"])).map("".join))
def test_a_flag_is_one_token_as_unicode_has_it(text):
    parts = regex.split(r"((?=[\p{P}\p{S}])\X)", unicodedata.normalize("NFC", text))
    assert tokenize(text) == " ".join(parts).split()
