"""Text without spaces, and tokenizers that are functions. The sentences are model-written."""

import sys
import threading
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastvec
from fastvec import Corpus, KeyedVectors, tokenize
from fastvec.cli.main import main
from fastvec.unspaced import has_unspaced_script, is_unspaced

pytest.importorskip("icu4py")

SPLIT = {
    "Chinese": "我们 今天 学习 中文 。",
    "Japanese": "東京 で ラーメン を 注文 する 。",
    "Thai": "วัน นี้ อากาศ ดี มาก สำหรับ ทุก คน",
}
TEXTS = ["我们今天学习中文。", "他们明天购买汽车。", "我们明天学习音乐，他们今天购买电脑。"] * 20


@pytest.mark.parametrize("language", SPLIT)
def test_icu_finds_words_and_split_text_is_left_alone(language):
    words = SPLIT[language].split()
    found = tokenize("".join(words), "icu")
    assert "".join(found) == "".join(words) and len(set(found) & set(words)) >= len(words) - 2
    assert not is_unspaced(SPLIT[language])
    assert is_unspaced("".join(words) + "それはとても美味しい" * (language == "Japanese"))


def test_other_scripts_beside_them_are_split_as_words():
    found = tokenize("Don't用Python3学习中文，\u200b中文\u200b音乐 3.50!", "icu")
    assert found == ["don't", "用", "python3", "学习", "中文", "，", "中文", "音乐", "3.50", "!"]


@given(st.text().filter(lambda text: not has_unspaced_script(" ".join(tokenize(text)))))
def test_without_those_scripts_icu_is_words(text):
    assert tokenize(text, "icu") == tokenize(text, "words")


@given(st.lists(st.text("我们学习中文ラーメンภาษาไทย。aB \n\u200b\u0301", max_size=30), max_size=5))
def test_a_corpus_has_the_tokens_of_its_texts(texts):
    assert list(Corpus.from_texts(texts, tokenize="icu")) == [tokenize(t, "icu") for t in texts]


def test_a_few_quotations_do_not_make_a_text_unspaced():
    assert not is_unspaced("the poem begins with 床前明月光 and goes on " + "in English " * 30)


@pytest.mark.parametrize("way", ["texts", "file", "column", "command", "sklearn"])
def test_every_way_in_takes_icu_by_itself(way, tmp_path, capsys):
    (text := tmp_path / "t.txt").write_text("\n".join(TEXTS), "utf-8")
    (table := tmp_path / "t.csv").write_text("\n".join(["text", *TEXTS]), "utf-8")
    if way == "command":
        assert main(["train", str(text), "--vector-size", "12", "-o", f"{text}.fastvec"]) == 0
        assert "ICU" in capsys.readouterr().err
        wv = KeyedVectors.load(f"{text}.fastvec")
    elif way == "sklearn":
        vectorizer = pytest.importorskip("fastvec.sklearn").TextVectorizer(vector_size=12)
        wv = vectorizer.fit(TEXTS).vectors_
    else:
        source = {"texts": TEXTS, "file": text, "column": table}[way]
        wv = fastvec.train(source, vector_size=12, column="text" if way == "column" else None)
    assert wv.tokenizer == "icu" and wv.tokenize("他们学习音乐。") == ["他们", "学习", "音乐", "。"]
    assert {"他们", "学习", "音乐"} < set(wv.index_to_key)
    assert not wv.embed(["天空非常蓝。"]).any()


def test_text_that_the_user_has_split_stays_as_it_is(tmp_path):
    lines = ["自然语言 处理 是 人工智能 的 方向 。"] * 9
    (path := tmp_path / "t.txt").write_text("\n".join(lines), "utf-8")
    for source in lines, path:
        assert set(fastvec.train(source, vector_size=12).index_to_key) == set(lines[0].split())


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(ImportError, match=r"\[icu\] extra"):
        fastvec.train(TEXTS, vector_size=12)


@pytest.mark.parametrize("tokenizer", [None, "words"])
def test_an_unspaced_query_is_not_reduced_to_its_punctuation(tokenizer):
    wv = KeyedVectors.from_arrays(["我们", "学习", "。"], np.eye(3))
    wv.tokenizer = tokenizer
    with pytest.warns(match='wv.tokenizer` to "icu"'):
        assert not wv.embed(["我们学习。"]).any()
    with warnings.catch_warnings(action="error"):
        assert wv.embed(["我们 喜欢 学习 。"]).all()
        wv.tokenizer = "icu"
        assert wv.embed(["我们学习。"]).all()


class Cutter:
    """Like jieba's tokenizer, it returns the spaces too, and cannot be copied."""

    def __init__(self):
        self.lock = threading.RLock()

    def cut(self, text):
        return (text[at : at + 2] for at in range(0, len(text), 2))


def test_a_function_splits_texts_files_and_queries(tmp_path):
    cut, lines = Cutter().cut, ["aabb  c d", "  ", "bbaa"]
    (path := tmp_path / "t.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    expected = [["aa", "bb", "c ", "d"], [], ["bb", "aa"]]
    assert list(Corpus.from_texts([*lines, None], tokenize=cut)) == [*expected, []]
    assert list(Corpus.from_file(path, tokenize=cut, keep_blank=True)) == expected
    corpus = Corpus.from_file(path, tokenize=cut)
    assert list(corpus) == expected[::2] and corpus.blank_lines.tolist() == [1]
    corpus.save(tmp_path / "c")
    assert list(Corpus.load(tmp_path / "c")) == expected[::2]

    wv = fastvec.train(path, tokenize=cut, min_count=1, vector_size=2)
    assert wv.align(wv).tokenize("bbaaxx") == ["bb", "aa", "xx"]
    wv.save(tmp_path / "v")
    loaded = KeyedVectors.load(tmp_path / "v")
    with pytest.raises(ValueError, match=r"Cutter\.cut, which a file cannot hold: set `wv\.tok"):
        loaded.embed(["aabb"])
    assert (loaded.embed([["aa", "bb"]]) == wv.embed(["aabb"])).all()
    loaded.tokenizer = cut
    assert (loaded.embed(["aabb"]) == wv.embed(["aabb"])).all()


@pytest.mark.parametrize("function", [str.lower, len, lambda text: [text, 1]])
def test_a_function_must_return_strings_in_a_list(function):
    with pytest.raises(TypeError, match="list of strings"):
        tokenize("a b", function)
