"""The commands that read a file of vectors."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest

from fastvec import KeyedVectors
from fastvec.cli.main import main
from fastvec.cli.output import printable


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    vectors = np.float32([[1, 0, 0], [1, 0.5, 0], [1, 0, 1], [1, 0.5, 1], [-1, 0, 0], [0, 1, 0]])
    KeyedVectors.from_arrays(["man", "woman", "king", "queen", "\x1b[2J", 7], vectors).save("v")
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_similar(run):
    assert run("similar v man -n 2") == (0, "man\n  woman  0.8944\n  king   0.7071\n", "")
    answers = json.loads(run("similar v 7 man -n 1 --json")[1])
    assert answers["7"] == [{"word": "woman", "similarity": pytest.approx(0.2**0.5, abs=1e-6)}]
    for line in ("similar v man", "similar v man --json"):
        assert "\x1b" not in run(line)[1] and "[2J" in run(line)[1]


def test_all_neighbours_as_tsv_stay_text(run, tmp_path):
    KeyedVectors.from_arrays(["=1+1", "007", "a\tb"], np.float32([[1, 0], [2, 1], [0, 1]])).save(
        "w"
    )
    assert run("similar w --all -n 1 -o n.tsv") == (0, "", "")
    assert (tmp_path / "n.tsv").read_text().splitlines() == [
        "key\trank\tneighbour\tcosine",
        "'=1+1\t1\t'007\t0.894427",
        "'007\t1\t'=1+1\t0.894427",
        "a\\tb\t1\t'007\t0.447214",
    ]


def test_neighbours_as_parquet(run):
    parquet = pytest.importorskip("pyarrow.parquet")
    assert run("similar v 7 man -n 2 -o n.parquet")[0] == 0
    table = parquet.read_table("n.parquet").to_pydict()
    assert table.pop("cosine") == pytest.approx([0.2**0.5, 1 / 3, 0.8**0.5, 0.5**0.5])
    assert table == {
        "key": ["7", "7", "man", "man"],
        "rank": [1, 2, 1, 2],
        "neighbour": ["woman", "queen", "woman", "king"],
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "or --all"),
        ("man --all", "or --all"),
        ("--all", "-o FILE"),
        ("--all -o v", "input too"),
        ("--all -o n.csv", ".tsv"),
    ],
)
def test_similar_refuses_an_unclear_request(run, line, cause):
    status, _, error = run(f"similar v {line}")
    assert status == 1 and cause in error


def test_words_may_follow_an_option(run):
    assert run("similar v -n 2 man") == run("similar v man -n 2")


def test_a_terminal_that_lacks_a_character_gets_its_code(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert printable("café") == r"caf\xe9"


def test_analogy(run):
    assert run("analogy v man king woman")[1].startswith("queen")
    assert json.loads(run("analogy v man king woman --json")[1])[0]["word"] == "queen"


def test_evaluate(run, tmp_path):
    (tmp_path / "pairs.tsv").write_text("man\twoman\t9\nman\tking\t5\nman\tgnu\t1\n")
    (tmp_path / "questions.txt").write_text(": s\na b c d\n")
    rows = [line.split() for line in run("evaluate v pairs.tsv questions.txt")[1].splitlines()]
    assert rows[1:] == [
        ["pairs", "similarity", "1.0000", "66.7%", "2/3"],
        ["questions", "analogy", "-", "0.0%", "0/1"],
    ]
    assert json.loads(run("evaluate v pairs.tsv --json")[1])[0]["coverage"] == 2 / 3


def test_evaluate_takes_the_column_of_ratings(run, tmp_path):
    (tmp_path / "set").write_text("a,b,ann,bob\nman,woman,9,1\nman,king,5,2\n")
    assert "'ann', 'bob'" in run("evaluate v set")[2]
    for column, score in ("ann", 1), ("4", -1):
        (result,) = json.loads(run(f"evaluate v set --column {column} --json")[1])
        assert result["score"] == pytest.approx(score)


def test_shift(run):
    keys, vectors = ["\x1b[2J", *range(49)], np.random.default_rng(0).normal(size=(50, 3))
    KeyedVectors.from_arrays(keys, vectors).save("a")
    vectors[0] *= -1
    KeyedVectors.from_arrays(keys, -vectors).save("b")
    (moved,) = json.loads(run("shift a b -n 1 --json")[1])
    assert moved["word"] == keys[0] and moved["distance"] > 1.9
    assert len({*moved["before"], *moved["after"]}) == 6
    lines = run("shift a b")[1].splitlines()
    assert len(lines) == 21 and lines[1].startswith(r"\x1b[2J")


def test_convert(run, tmp_path):
    assert run("convert v v.bin.gz")[0] == run("convert v.bin.gz --format glove g")[0] == 0
    assert (tmp_path / "g").read_text().startswith("man 1.0 0.0 0.0\nwoman 1.0 0.5 0.0\n")


def test_plot(run, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("plot v man king 7 -o map.png") == (0, "", "")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("similar v quen", "did you mean 'queen'"),
        ("similar v 0", "not present"),
        ("similar missing man", "missing"),
        ("convert v v", "input too"),
        ("convert v nowhere/v", "does not exist"),
    ],
)
def test_errors_take_one_line(run, line, message):
    status, output, error = run(line)
    assert (status, output, error.count("\n")) == (1, "", 1) and message in error


def test_a_query_imports_nothing_heavy(run):
    script = (
        "import sys; from fastvec.cli.main import main; main(['similar', 'v', 'man']);"
        "print({'numba', 'scipy', 'smart_open', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "woman" in output and output.endswith("set()\n")
