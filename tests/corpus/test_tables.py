"""Tables as people save them: the right cells, or an error that names the cause."""

import csv
import io
import json

import numpy as np
import pandas
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import fastvec
from fastvec import Corpus, LineSentence
from fastvec.corpus.any_source import read_items


def cells(content, column="text"):
    corpus = Corpus.from_file(io.StringIO(content), column=column, tokenize="whitespace")
    return [" ".join(row) for row in corpus]


@pytest.mark.parametrize(
    "content",
    [
        "ID,Text\n1,good car\n2,bad\n",
        "Text,text\nx,good car\ny,bad\n",
        "text\nid,text,n\n1,good car,5\n2,bad,1\n",
        "text,,\nid,text,n\n1,good car,5\n2,bad,1\n",
        "Reviews, March\nid,text\n1,good car\n2,bad\n",
        "Reviews, March, text\nBy Ann\n\nid;text\n1;good car\n2;bad\n",
        ",Reviews,\nid,text,n\n1,good car,5\n2,bad,1\n",
        "sep=;\nid;text\n1;good car\n2;bad\n",
        ",text\n0,good car\n1,bad\n",
        "id,text\n1,good car,\n2,bad,\n",
        "id,text,,\n1,good car\n2,bad\n",
        "id, text\n1, good car\n2, bad\n",
        "id,text\r\r\n1,good\rcar\r\r\n2,bad\r\r\n",
        'id,text\r1,"good\ncar"\r2,bad\r',
        'id\ttext\n1\t"good\n\tcar"\n2\tbad\n',
    ],
)
def test_the_heading_is_found(content):
    assert cells(content) == ["good car", "bad"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,text,n\n1,first\nsecond,5\n2,bad,1\n", "line 2: the row has 2 cells"),
        ("id,text,n\n1,good,5\nbad,1\n", "line 3: the row has 2 cells"),
        ("id,text,note\n1,good,\n2,bad, really,\n", "line 3: the row has 4 cells"),
        ("id,text\n1,2,good\n2,3,bad\n", "line 2: the row has 3 cells"),
        ("id,kind\n1,text\n2,image\n", "no column 'text'.*'kind'"),
        (",kind\n0,text\n1,image\n", "no column 'text'.*'kind'"),
        ("text\nid,body\n1,good\n2,bad\n", "no column 'text'.*'body'"),
        ("text,\nid,body\n1,good\n2,bad\n", "no column 'text'.*'body'"),
        ("TEXT,Text\na,b\n", "more than one column"),
        ('id\ttext\n1\t"a\n2\tb\nc"\n', "line 2: a double quote"),
        ("id,text\n1,\"['a', 'b']\"\n2,plain\n", "line 3.*lists of tokens"),
        ("id,text\n1,[1.2345679e+09 1.0e+00]\n", "line 2.*rounded"),
        ('text\n"Hi" he said\n', "line 2: the line's end expected"),
        ("id,text\n1,['a' ... 'b']\n", "line 2.*cut short"),
        ('{"text": "a"}\n{"text": ["a"]}\n', "line 2.*must be a string"),
    ],
)
def test_a_table_that_reads_in_two_ways_is_refused(content, cause):
    with pytest.raises(ValueError, match=cause):
        Corpus.from_file(io.StringIO(content), column="text")


@given(st.lists(st.tuples(*[st.text('a "', min_size=1, max_size=4)] * 2), min_size=1, max_size=6))
def test_stray_quotes_never_change_the_number_of_a_tsvs_rows(rows):
    content = "id\ttext\tnote\n" + "".join(f"1\t{text}x\t{note}\n" for text, note in rows)
    assert len(cells(content)) == len(rows)


def test_a_quotation_over_several_rows_of_a_tsv_keeps_them():
    content = 'id\ttext\n1\t"I went\n2\tIt rained\n3\tI slept"\n4\tEnd\n'
    assert cells(content) == ['"I went', "It rained", 'I slept"', "End"]


@pytest.mark.parametrize("separator", ",;")
def test_a_csv_with_no_suffix_is_refused_unless_a_tokenizer_is_named(tmp_path, separator):
    content = 'id,text\n1,"good car"\n2,bad\n'.replace(",", separator)
    (tmp_path / "part-0").write_text(content)
    for source in tmp_path / "part-0", io.StringIO(content):
        with pytest.raises(ValueError, match=r"is CSV.*name a tokenizer"):
            Corpus.from_file(source)
    assert len(Corpus.from_file(tmp_path, tokenize="whitespace")) == 3
    assert len(Corpus.from_sentences(LineSentence(io.StringIO(content)))) == 3
    assert len(Corpus.from_file(io.StringIO("Yes, it is.\nNo, it is not.\n"))) == 2


def test_a_column_of_quoted_lines_is_a_csv(tmp_path):
    (tmp_path / "a.csv").write_text("text\n" + '"good car\nand cheap"\n' * 3)
    with pytest.raises(ValueError, match="is CSV"):
        Corpus.from_file(tmp_path)


@pytest.mark.parametrize("rows", [[["It's", 'a "b"', "é😀/\\"], [], ["U.S."]], [[3, 1], [], [-2]]])
@pytest.mark.parametrize("way", ["csv", "arrays", "dumps", "jsonl", "parquet"])
def test_lists_of_tokens_are_read_as_from_a_frame(tmp_path, rows, way):
    form = {"arrays": np.array, "dumps": json.dumps}.get(way, list)
    frame, path = pandas.DataFrame({"id": range(4), "t": [None, *map(form, rows)]}), tmp_path / way
    if way == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_parquet if way == "parquet" else frame.to_csv)(path)
    corpus = Corpus.from_file(path, column="T")
    assert (list(corpus), corpus.tokenizer) == ([[], *rows], None)
    with pytest.raises(ValueError, match="tokenize is for texts"):
        Corpus.from_file(path, column="t", tokenize="words")


def test_a_frame_that_was_read_from_a_csv_gives_its_lists():
    saved = pandas.DataFrame({"t": [["Good", "car"], None, ["bad", "car"]]}).to_csv()
    frame = pandas.read_csv(io.StringIO(saved))
    wv = fastvec.train(frame, column="t", min_count=1, vector_size=12)
    assert set(wv.index_to_key) == {"Good", "bad", "car"}


def test_a_text_may_start_as_a_list_does():
    file = io.StringIO()
    csv.writer(file).writerows([["id", "text"], [1, "[1]"], [2, "['a'] is a list"]])
    assert cells(file.getvalue()) == ["[1]", "['a'] is a list"]


def test_a_folder_of_parts_goes_in_natural_order_without_its_notes(tmp_path):
    for number in range(12):
        parquet.write_table(pyarrow.table({"Text": [str(number)]}), tmp_path / f"part.{number}.pq")
    for name in "_metadata", "_common_metadata":
        parquet.write_metadata(pyarrow.schema({"Text": "string"}), tmp_path / name)
    assert Corpus.from_file(tmp_path, column="text").index_to_key == list(map(str, range(12)))


@pytest.mark.parametrize("label", ["columns", "read", "to_corpus", "column_names"])
def test_a_series_is_a_column_whatever_its_labels(label):
    texts = pandas.Series(["a b a b", "b c b c"], index=["first", label])
    wv = fastvec.train(texts, vector_size=12, min_count=1)
    assert wv.embed(texts).any(axis=1).tolist() == [True, True]
    assert len(Corpus.from_sentences(texts.str.split())) == 2


def test_a_long_cell_is_read_under_pythons_default_limit():
    csv.field_size_limit(1 << 17)
    assert cells("id,text\n1," + "a" * 200_000 + "\n") == ["a" * 200_000]


def test_a_row_may_be_longer_than_a_line_of_vectors(monkeypatch):
    monkeypatch.setattr("fastvec.storage.lines.LONGEST_LINE", 50)
    monkeypatch.setattr("fastvec.corpus.sources.BLOCK_BYTES", 32)
    assert cells(json.dumps([{"text": "good car"}] * 20)) == ["good car"] * 20


@pytest.mark.parametrize("items", [[[10], [11, 12], [10, 12]], [["a"], ["b c", "d"], ["a", "d"]]])
@pytest.mark.parametrize(
    "collect",
    [
        lambda group: list(group.to_numpy(str if group.dtype.kind != "i" else int)),
        lambda group: group.unique(),
        lambda group: group.convert_dtypes().unique(),
        lambda group: group.astype("category").unique(),
        lambda group: [*group.astype(float if group.dtype.kind == "i" else object), None, np.nan],
        lambda group: set(group.tolist()),
        lambda group: tuple(group.tolist()),
    ],
)
def test_baskets_are_read_however_a_frame_printed_them(items, collect):
    saved = pandas.DataFrame({"t": [str(collect(pandas.Series(row))) for row in items]}).to_csv()
    column = pandas.read_csv(io.StringIO(saved))["t"]
    for corpus in Corpus.from_file(io.StringIO(saved), column="t"), read_items(column, None, 1):
        assert list(map(sorted, corpus)) == items
        assert set(map(type, corpus.index_to_key)) == {type(items[0][0])}


@pytest.mark.parametrize(
    "text", ["(2019)", "(1,000)", "[None]", "[...]", "[3.5]", "{}", "(see 'a', 'b')"]
)
def test_a_text_in_brackets_is_no_list(text):
    assert cells(f'id,text\n1,"{text}"\n2,bad\n') == [text, "bad"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "milk|bread|eggs"),
        ("a.csv", "milk;bread"),
        ("a.tsv", "milk,bread"),
        ("a.tsv", "Text; more"),
        ("a.tsv", '"Hi" he said'),
    ],
)
def test_the_cells_of_a_lone_column_may_hold_other_separators(tmp_path, name, text):
    (tmp_path / name).write_text("text\n" + f"{text}\n" * 9)
    corpus = Corpus.from_file(tmp_path / name, column="text", tokenize="whitespace")
    assert list(corpus) == [text.split()] * 9


def test_quotes_that_never_end_leave_a_tsv_its_rows():
    assert cells("text\tnote\n" + '12"\t"x\n' * 500) == ['12"'] * 500


def test_several_frames_are_refused_by_name():
    frames = pandas.read_csv(io.StringIO("text\na b\nc d\n"), chunksize=1)
    with pytest.raises(TypeError, match="several tables"):
        fastvec.train(frames, column="text")
    with pytest.raises(TypeError, match="not the DataFrame"):
        Corpus.from_sentences([pandas.DataFrame({"text": ["a b"]})])


def test_a_codec_that_is_not_for_text_is_refused():
    with pytest.raises(LookupError, match="not a text encoding"):
        Corpus.from_file(io.BytesIO(b"6162"), encoding="hex")
