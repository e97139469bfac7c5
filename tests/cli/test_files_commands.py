"""`fastvec convert` and `fastvec info`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from fastvec import Corpus, KeyedVectors
from fastvec.cli.main import main
from fastvec.models.phrases import Phrases
from fastvec.storage.container import save_container
from fastvec.vectors.formats import save_vectors

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wv = KeyedVectors.from_arrays(["sun", "moon", "月"], np.ones((3, 2), np.float32))
    wv.tokenizer, wv.recipe = "words", {"method": "\x1b[2J", "epochs": 3}
    wv.save("v")
    return lambda line: (main(line.split()), *capsys.readouterr())


def info(run, name):
    return json.loads(run(f"info {name} --json")[1])


@pytest.mark.parametrize("format", ["text", "binary", "glove", "fasttext", "npz", "parquet"])
@pytest.mark.parametrize("name", ["out", "out.gz"])
def test_info_knows_what_convert_writes(run, format, name):
    if format == "parquet":
        pytest.importorskip("pyarrow")
    assert run(f"convert v {name} --format {format}") == (0, "", "")
    expected = {"format": format, "keys": 3, "vector_size": 2, "bytes": Path(name).stat().st_size}
    assert info(run, name).items() >= expected.items()


def test_info_prints_how_vectors_were_made(run):
    lines = [line.split() for line in run("info v")[1].splitlines()]
    assert lines[:2] == [["format", "fastvec"], ["kind", "vectors"]]
    assert lines[-4:] == [
        ["tokenizer", "words"],
        ["recipe"],
        ["method", r"\x1b[2J"],
        ["epochs", "3"],
    ]


def test_info_on_models_and_a_corpus(run):
    shutil.copytree(DATA, "data")
    for kind in "word2vec", "glove":
        facts = info(run, f"data/{kind}-v1.fastvec")
        assert (facts["kind"], facts["version"]) == (kind, 1)
        assert facts["settings"]["vector_size"] == facts["vector_size"]
    Corpus.from_sentences([["a", "b", "a"], ["c"]]).save("corpus")
    expected = {"kind": "corpus", "keys": 3, "tokens": 4, "sentences": 2}
    assert info(run, "corpus").items() >= expected.items()
    facts = info(run, "data/gensim/3.8.3/doc2vec.model")
    assert (facts["format"], facts["documents"], facts["settings"]["dm"]) == ("gensim", 5, 1)
    facts = info(run, "data/gensim/4.4.0/frozen.model")
    assert (facts["phrases"], facts["settings"]["connector_words"]) == (2, ["of"])


def test_info_reads_only_the_start_of_a_file_with_a_header(run):
    Path("big").write_bytes(b"3000000 2\nsun 1 2\n" + b"not read\n" * 200_000 + b"\xff")
    assert info(run, "big")["keys"] == 3_000_000
    Path("glove").write_bytes(b"sun 1 2\n\n" * 200_000)
    assert info(run, "glove")["keys"] == 200_000


def test_a_cut_off_key_and_a_limit(run):
    save_vectors(KeyedVectors.load("v"), "v.bin")
    Path("v.bin").write_bytes(Path("v.bin").read_bytes().replace("月".encode(), b"\xe6\x9c"))
    status, _, error = run("convert v.bin out")
    assert status == 1 and "--unicode-errors" in error
    assert run("convert v.bin out --unicode-errors replace")[0] == 0
    assert KeyedVectors.load("out").index_to_key == ["sun", "moon", "\ufffd"]
    assert run("convert v.bin out --limit 2")[0] == 0
    assert KeyedVectors.load("out").index_to_key == ["sun", "moon"]


def test_the_projectors_labels_never_replace_the_input(run):
    Path("v").rename("v.metadata.tsv")
    assert "input too" in run("convert v.metadata.tsv v.tsv")[2]
    assert len(KeyedVectors.load("v.metadata.tsv")) == 3


def test_gensims_files_convert_without_gensim_or_numba(run, python):
    code = """
        import sys
        from fastvec.cli.main import main
        main(["convert", sys.argv[1], "out.bin", "--format", "fasttext"])
        print({"gensim", "numba"} & set(sys.modules))
    """
    assert python(code, source := DATA / "gensim" / "3.8.3" / "fasttext.model") == "set()"
    assert np.array_equal(KeyedVectors.load("out.bin")["foxes"], KeyedVectors.load(source)["foxes"])


def test_the_documents_of_a_model(run):
    shutil.copy(DATA / "gensim" / "3.8.3" / "doc2vec.model", "theirs")
    assert run("convert theirs dv.npz --documents")[0] == 0
    dv = KeyedVectors.load("dv.npz")
    assert dv.index_to_key == [0, 1, 2, "north", "юг"]
    save_container("ours", "doc2vec", KeyedVectors.load("v").to_arrays() | dv.to_arrays("dv."), {})
    assert info(run, "ours")["documents"] == 5
    assert run("convert ours dv.npz --documents --limit 4")[0] == 0
    assert np.array_equal(KeyedVectors.load("dv.npz").vectors, dv.vectors[:4])
    assert "no Doc2Vec" in run("convert dv.npz out --documents")[2]


def test_info_on_our_phrases(run):
    Phrases.load(DATA / "gensim" / "4.4.0" / "frozen.model").save("phrases.gz")
    facts = info(run, "phrases.gz")
    assert (facts["kind"], facts["phrases"], facts["settings"]["scoring"]) == ("phrases", 2, "npmi")
