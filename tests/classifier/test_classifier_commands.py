import csv
import gzip
import io
import json
import shlex
import subprocess
import sys
import threading

import pytest

import fastvec.fasttext as ft
from fastvec import KeyedVectors
from fastvec.cli.main import main

ROWS = [("Good, truly\ngood!", "5"), ("Bad.", "=1+1"), ("so-so", "007")] * 8 + [("Unrated", "")]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with open("reviews.csv", "w", newline="") as file:
        csv.writer(file).writerows([("text", "stars"), *ROWS])
    (tmp_path / "new.txt").write_text("GOOD\n\nbad\nso-so")
    (tmp_path / "lines.txt").write_text("__label__a good\n__label__b bad\n" * 9)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


TRAIN = "train reviews.csv --column text --label stars --vector-size 12"


def test_a_table_trains_predicts_and_scores(run, tmp_path):
    assert "1 of 25 texts have no label" in run(f"{TRAIN} -o m.fastvec").err
    lines = [line.split("\t") for line in run("predict m.fastvec new.txt -k 2").out.splitlines()]
    assert [lines[n][0] for n in (0, 2, 3)] == ["5", "'=1+1", "'007"] and len(lines) == 4
    assert all(len(cells) == 4 and 1 >= float(cells[1]) >= float(cells[3]) for cells in lines)
    run("predict m.fastvec reviews.csv --column text -o out.jsonl --threshold 0.9")
    found = [
        json.loads(line)["labels"] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ]
    assert found[:-1] == [[label] for _, label in ROWS[:-1]] and len(found) == 25
    assert "1.0000" in run("evaluate m.fastvec reviews.csv --column text --label stars").out
    facts = json.loads(run("info m.fastvec --json").out)
    assert (facts["kind"], facts["labels"], facts["tokenizer"]) == ("classifier", 3, "words")
    assert "good" in KeyedVectors.load("m.fastvec")
    assert ft.load_model("m.fastvec").predict("GOOD!")[0] == ("5",)
    with pytest.raises(ValueError, match="does not split texts by 'words'"):
        ft.load_model("m.fastvec").save_model("m.bin")


def test_labels_that_the_model_lacks_count_as_wrong(run, tmp_path):
    run(f"{TRAIN} -o m.fastvec")
    rows = [
        {"t": "good", "y": 5.0},
        {"t": "bad", "y": ["x", "=1+1"]},
        {"t": "good", "y": "new"},
        {"t": "a"},
    ]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = run("evaluate m.fastvec test.jsonl --column t --label y --json")
    (scores,) = json.loads(result.out)
    assert (scores["accuracy"], scores["texts"]) == (
        2 / 3,
        3,
    ) and "lacks 2 of the labels" in result.err
    assert scores["labels"]["5"] == {"precision": 0.5, "recall": 1, "f1score": 2 / 3, "texts": 1}


def test_a_pipe_gives_both_columns(run, tmp_path, monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO((tmp_path / "reviews.csv").read_bytes()))
    monkeypatch.setattr("sys.stdin", piped)
    run(f"{TRAIN.replace('reviews.csv', '-')} -o piped.fastvec --deterministic")
    run(f"{TRAIN} -o m.fastvec --deterministic")
    assert (tmp_path / "piped.fastvec").read_bytes() == (tmp_path / "m.fastvec").read_bytes()


def test_a_pipe_that_is_no_plain_text_is_refused(run, tmp_path, monkeypatch):
    run(f"{TRAIN} -o m.fastvec")
    table = (tmp_path / "reviews.csv").read_bytes()
    causes = {table: "--column", b'{"text": "a"}\n': "--column", gzip.compress(b"good\n"): "gzip"}
    for content, cause in causes.items():
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert cause in run("predict m.fastvec -", 1).err
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"paid 1,000 in\nowed 2,000\n")))
    assert len(run("predict m.fastvec -").out.splitlines()) == 2


def test_lines_are_answered_as_they_come(run):
    run(f"{TRAIN} -o m.fastvec")
    command = [sys.executable, "-m", "fastvec", "predict", "m.fastvec", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        (timer := threading.Timer(120, process.kill)).start()
        for text, label in (b"\xef\xbb\xbfgood\r\n", b"5\t"), (b"bad\n", b"'=1+1\t"):
            process.stdin.write(text)
            process.stdin.flush()
            assert process.stdout.readline().startswith(label)
        timer.cancel()


@pytest.mark.parametrize("name", ["m.bin", "m.fastvec"])
def test_all_commands_read_a_cell_alike(run, tmp_path, name):
    rows = [
        (["good", "one"], "5.0"),
        ("good", "5"),
        (["bad"], "1"),
        ("a </s> b", "2"),
        ("a </s> c", "3"),
    ]
    with open("cells.csv", "w", newline="") as file:
        csv.writer(file).writerows([("t", "y"), *rows])
    run(f"train cells.csv --column t --label y --vector-size 12 -o {name}")
    lines = run(f"predict {name} cells.csv --column t").out.replace("__label__", "").splitlines()
    assert [line.split()[0] for line in lines] == ["5", "5", "1", "2", "3"]
    assert "with --label" in run(f"evaluate {name} cells.csv --column t", 1).err


def test_fasttexts_lines_and_files(run):
    run(f"{TRAIN} -o m.bin --word-ngrams 2 --bucket 99")
    assert ft.load_model("m.bin").predict("Bad.")[0] == ("__label__=1+1",)
    assert "1.0000" in run("evaluate m.bin reviews.csv --column text --label stars").out
    for name, options in ("m.bin", "--loss hierarchical"), ("m.fastvec", "--tokenize words"):
        run(f"train lines.txt --label __label__ --vector-size 12 -o {name} {options}")
        assert json.loads(run(f"evaluate {name} lines.txt --json").out)[0]["accuracy"] == 1
        assert run(f"predict {name} new.txt").out.splitlines()[2].startswith("__label__b\t")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} -o m.txt", "saved as .fastvec, or as .bin"),
        (f"{TRAIN} -o m.bin --tokenize words", "cannot hold --tokenize words"),
        (f"{TRAIN} -o m.fastvec --window 3", "--window does not apply to a classifier"),
        (f"{TRAIN} -o m.fastvec --label rating", "has no column 'rating'"),
        ("train reviews.csv --label stars -o m.fastvec", "give --column and --label"),
        ("train reviews.csv --label text -o m.fastvec", "give --column and --label"),
        ("train lines.txt --word-ngrams 2 -o m.fastvec", "--word-ngrams needs --label"),
        ("predict own.fastvec reviews.csv", "--column text"),
        ("predict own.fastvec new.txt -o new.txt", "is an input too"),
        ("predict new.txt new.txt", "wrong file format"),
        ("evaluate own.fastvec reviews.csv --column text", "with --label"),
    ],
)
def test_mistakes_are_named(run, line, message):
    run(f"{TRAIN} -o own.fastvec")
    assert message in run(line, 1).err
