import json
import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from fastvec import Doc2Vec, FastText, KeyedVectors, Word2Vec
from fastvec.cli.main import main
from fastvec.models.fasttext import load_facebook_model

COMMAND = [sys.executable, "-m", "fastvec", "train", "--vector-size", "12"]


@pytest.fixture
def train(topics_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["train", str(topics_file), "--vector-size", "12", "--tokenize", "whitespace"]
    return lambda *options: main([*command, *options])


@pytest.mark.parametrize(
    "options",
    [
        "-o v.txt",
        "-o v.bin --method cbow --loss hierarchical --deterministic",
        "-o v.txt.gz --method cbow --loss softmax --vectors concat",
        "-o v.fastvec --method glove --epochs 40",
        "-o v --method ppmi-svd --format glove",
        "-o v.vec --subwords --method cbow",
        "-o v.txt --window none",
    ],
)
def test_each_method_writes_good_vectors_and_is_silent_off_a_terminal(
    train, purity, capsys, options
):
    assert train(*options.split()) == 0
    wv = KeyedVectors.load(options.split()[1])
    assert purity(wv) > 0.9 and wv.vector_size == (24 if "concat" in options else 12)
    assert capsys.readouterr() == ("", "")


def test_options_reach_the_model(train, topics_file):
    options = (
        "-o v.txt --workers 1 --window 2 --negative 3 --seed 9 --no-share-negatives --sample 0"
    )
    train(*options.split())
    settings = {"window": 2, "negative": 3, "seed": 9, "share_negatives": False, "sample": 0}
    model = Word2Vec(corpus_file=topics_file, vector_size=12, sg=1, workers=1, **settings)
    np.testing.assert_array_equal(KeyedVectors.load("v.txt").vectors, model.wv.vectors)


@pytest.mark.parametrize("output", ["v.bin", "v.fastvec"])
def test_subwords_reach_the_file(train, topics_file, output):
    options = f"-o {output} --subwords --workers 1 --epochs 1 --min-n 2 --max-n 3 --bucket 900"
    assert train(*options.split()) == 0
    settings = {"sg": 1, "workers": 1, "epochs": 1, "min_n": 2, "max_n": 3, "bucket": 900}
    model, words = FastText(corpus_file=topics_file, vector_size=12, **settings), ["5", "5999"]
    np.testing.assert_allclose(KeyedVectors.load(output)[words], model.wv[words], atol=1e-6)
    if output == "v.bin":
        np.testing.assert_array_equal(load_facebook_model(output).syn1neg, model.syn1neg)


@pytest.mark.parametrize("phrases", [[], ["--phrases"]])
def test_doc2vec_writes_a_vector_for_each_line(tmp_path, monkeypatch, phrases):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lines").write_text("a b c a\n\nb c a b\n" * 9)
    options = "train lines -o v.fastvec --method doc2vec --no-dm --vector-size 12 --sample 0"
    assert main([*options.split(), *phrases]) == 0
    dv = KeyedVectors.load("v.fastvec")
    assert dv.index_to_key == list(range(27))
    assert dv.vectors.any(axis=1).tolist() == [True, False, True] * 9
    if not phrases:
        model = Doc2Vec(corpus_file="lines", dm=0, vector_size=12, sample=0)
        np.testing.assert_array_equal(dv.vectors, model.dv.vectors)


@pytest.mark.parametrize("method", ["cbow", "glove", "ppmi-svd"])
def test_a_column_and_its_phrases_are_remembered(topics, tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    texts = [" ".join(map(str, row)) + " New York" * int(row[0] % 40 == 0) for row in topics[:2000]]
    (tmp_path / "t.csv").write_text("id,text\n" + "".join(f'id,"{text}!"\n' for text in texts))
    options = f"train t.csv -o v.fastvec --column text --phrases --vector-size 12 --method {method}"
    assert main(options.split()) == 0
    wv = KeyedVectors.load("v.fastvec")
    assert "id" not in wv and "new_york" in wv and wv.tokenize("NEW YORK") == ["new_york"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o nowhere/v.txt", "nowhere"),
        ("-o v.txt --window 0", "window"),
        ("-o v.txt --min-count 99999", "min_count"),
        ("-o v.txt --alpha 1e4", "diverged"),
        ("-o v.txt --method glove --negative 5", "--negative does not apply"),
        ("-o v.txt --loss hierarchical --negative 5", "conflicts"),
        ("-o v.txt --loss hierarchical --vectors sum", "no output vector"),
        ("-o v.txt --resume", "--checkpoint"),
        ("-o v.txt --checkpoint v.txt", "another name"),
        ("-o v.txt --encoding klingon", "klingon"),
        ("-o v.txt --min-n 2", "--min-n needs --subwords"),
        ("-o v.txt --method doc2vec --subwords", "--subwords does not apply"),
        ("-o v.txt --method doc2vec --vectors sum", "--vectors does not apply"),
        ("-o v.txt --method glove --window none", "window"),
    ],
)
def test_a_fault_is_one_line_and_writes_nothing(train, capsys, tmp_path, options, cause):
    assert train(*options.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())


def test_neither_the_corpus_nor_a_strange_file_is_overwritten(train, topics_file, tmp_path):
    before, notes = topics_file.read_bytes(), tmp_path / "notes"
    notes.write_text("mine")
    assert train("-o", str(topics_file)) == train("-o", "v.txt", "--checkpoint", "notes") == 1
    assert (topics_file.read_bytes(), notes.read_text()) == (before, "mine")


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.01)


def test_a_killed_run_resumes_to_the_same_bytes(train, topics_file, tmp_path, capsys):
    options = ["--workers", "1", "--epochs", "60", "--checkpoint", "state"]
    process = subprocess.Popen([*COMMAND, topics_file, "-o", "v.bin", *options])
    wait_for(tmp_path / "state", process)
    process.kill()
    process.wait()
    assert Word2Vec.load("state").is_unfinished
    assert (
        train("-o", "v.bin", *options)
        == train("-o", "v.bin", *options, "--resume", "--window", "9")
        == 1
    )
    assert re.search("add --resume.*--window 9", capsys.readouterr().err, re.DOTALL)
    assert train("-o", "v.bin", *options, "--resume") == train("-o", "whole.bin", *options[:4]) == 0
    assert (tmp_path / "v.bin").read_bytes() == (tmp_path / "whole.bin").read_bytes()


def test_a_terminal_shows_progress_and_ctrl_c_ends_with_one_line(topics_file, tmp_path):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [*COMMAND, topics_file, "-o", tmp_path / "v.txt", "--epochs", "1000000"]
    variables, shown = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, b""
    process = subprocess.Popen(command, stderr=terminal, env=variables)
    os.close(terminal)
    while b"M words/s" not in shown and b"k words/s" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    while b"interrupted" not in shown:
        shown += os.read(screen, 4096)
    assert b"Compiling" in shown and b"Traceback" not in shown and not (tmp_path / "v.txt").exists()


def test_help_imports_neither_numpy_nor_numba(python):
    code = """
        import contextlib, sys
        from fastvec.cli.main import main
        with contextlib.suppress(SystemExit):
            main(["train", "--help"])
        print({"numba", "numpy"} & set(sys.modules))
    """
    assert python(code).endswith("set()")


def test_compare(topics_file, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = [f"{a}\t{b}\t{int(a % 8 == b % 8)}" for a in range(16) for b in range(16, 32)]
    (tmp_path / "pairs$.tsv").write_text("\n".join(pairs))
    options = "--vector-size 12 --epochs 20 --words 3 absent --sets pairs$.tsv"
    options += " -o r.json --chart c.png"
    assert main(["compare", str(topics_file), *options.split()]) == 0
    results, printed = (
        json.loads((tmp_path / "r.json").read_text())["methods"],
        capsys.readouterr().out,
    )
    assert len(results) == 8 and "softmax" not in printed and "not in the vocabulary" in printed
    for result in results:
        assert result["method"] in printed and result["scores"][0]["score"] > 0.4
        assert int(result["neighbours"]["3"][0]) % 8 == 3
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    main(
        [
            "compare",
            str(topics_file),
            *["--vector-size", "12", "--epochs", "1", "--methods", "glove", "--softmax", "--json"],
        ]
    )
    names = [result["method"] for result in json.loads(capsys.readouterr().out)["methods"]]
    assert names == ["glove", "skipgram-softmax", "cbow-softmax"]


def test_compare_goes_on_past_a_method_that_fails(topics_file, capsys):
    assert (
        main(
            [
                "compare",
                str(topics_file),
                "--vector-size",
                "12",
                "--min-count",
                "500",
                "--alpha",
                "1e4",
            ]
        )
        == 0
    )
    printed = capsys.readouterr()
    assert "ppmi-svd" in printed.out and "glove is left out: training diverged" in printed.err


def test_a_checkpoint_under_the_home_folder_is_found(train, tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if sys.platform == "win32" else "HOME", str(tmp_path))
    (tmp_path / "notes").write_text("mine")
    assert train("-o", "v.txt", "--checkpoint=~/notes", "--resume") == 1
    assert (tmp_path / "notes").read_text() == "mine"


def test_no_output_joins_or_replaces_an_input(topics_file, tmp_path, monkeypatch, capsys, link):
    monkeypatch.chdir(tmp_path)
    text = topics_file.read_bytes()
    (tmp_path / "parts").mkdir()
    (tmp_path / "in.txt").write_bytes(text)
    link(tmp_path / "parts" / "link", tmp_path / "in.txt")
    for command, cause in (
        ("train parts -o v --checkpoint parts/run", "would join the folder"),
        ("train parts -o in.txt", "input too"),
        ("plot in.txt -o in.txt", "input too"),
    ):
        assert main(command.split()) == 1 and cause in capsys.readouterr().err
    with open("in.txt") as stream:
        done = subprocess.run([*COMMAND, "-", "-o", "in.txt"], stdin=stream, capture_output=True)
    assert b"input too" in done.stderr and (tmp_path / "in.txt").read_bytes() == text


def test_resuming_names_the_option_that_differs(train, capsys):
    common = "-o", "v", "--checkpoint", "run", "--resume"
    assert train(*common, "--method", "cbow", "--loss", "hierarchical") == 0
    for options, cause in (
        ("", "run has --method cbow"),
        ("--method cbow --loss hierarchical --min-count 2", "run has --min-count 5"),
        ("--method cbow", "run has --loss hierarchical"),
        ("--method cbow --loss hierarchical --vectors sum", "no output vector"),
    ):
        assert train(*common, *options.split()) == 1 and cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("--window 2", "", "run has --window 2"),
        ("--window none", "", "run has --window"),
        ("--subwords --max-n 4", "--subwords", "run has --max-n 4"),
        ("--subwords", "", "fasttext file"),
        ("--method doc2vec --no-dm", "--method doc2vec", "run has --"),
        ("--method glove --x-max 3", "--method glove", "run has --x-max 3"),
        ("--method glove", "", "glove file"),
    ],
)
def test_resuming_checks_the_defaults_too(train, tmp_path, capsys, first, second, cause):
    common = ["--checkpoint", "run", "--resume", "--epochs", "1"]
    assert train("-o", "v", *common, *first.split()) == 0
    assert train("-o", "other", *common, *second.split()) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "other").exists()
    assert train("-o", "same", *common, *first.split()) == 0
    assert (tmp_path / "same").read_bytes() == (tmp_path / "v").read_bytes()


@pytest.mark.parametrize("method", ["skipgram", "glove", "doc2vec"])
def test_resuming_checks_the_corpus_and_how_it_is_read(tmp_path, monkeypatch, capsys, method):
    monkeypatch.chdir(tmp_path)
    text = "A a b c\nc b a A\n" * 9
    command = (
        f"train text -o v --checkpoint run --resume --vector-size 12 --method {method}".split()
    )
    (tmp_path / "text").write_text(text)
    assert main(command) == 0
    for changed, options in (
        (text + "rare\n", []),
        (text.replace("b", "d"), []),
        (text.replace("b c", "c b"), []),
        (text.replace(" c\nc", "\nc c" if method != "skipgram" else " c c"), []),
        (text, ["--tokenize", "words"]),
    ):
        (tmp_path / "text").write_text(changed)
        assert main(command + options) == 1 and "cannot resume" in capsys.readouterr().err, changed


def test_a_missing_codec_is_named_before_training(train, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "lz4", None)
    assert train("-o", "v.txt.lz4", "--checkpoint", "run") == 1
    assert "smart_open[lz4]" in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [[], ["--epochs", "2"], ["--method", "ppmi-svd"]])
def test_no_training_option_changes_the_tokens(tmp_path, monkeypatch, capsys, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("The car, the Truck.\nA car is red, a truck is blue.\n" * 9)
    command = ["train", "a.txt", "-o", "v.fastvec", "--vector-size", "12", *options]
    command[5] = "2" if "ppmi-svd" in options else "12"
    assert main(command) == 0 and "car," not in KeyedVectors.load("v.fastvec")
    (line,) = capsys.readouterr().err.splitlines()
    assert "as words" in line and "--tokenize whitespace" in line
    assert main([*command, "--tokenize", "whitespace"]) == 0
    assert "car," in KeyedVectors.load("v.fastvec") and not capsys.readouterr().err


def test_compare_over_seeds_can_be_repeated(topics_file, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = [f"{a}\t{b}\t{a * b % 7}" for a in range(16) for b in range(16, 32)]
    (tmp_path / "many.tsv").write_text("\n".join(pairs))
    (tmp_path / "few.tsv").write_text("\n".join(pairs[:5]))
    line = f"compare {topics_file} --vector-size 12 --epochs 1 --workers 1 --methods recipe glove"
    line += " --sets many.tsv few.tsv --chart c.png -o r.json"
    assert main(f"{line} --seed 4 --seeds 3".split()) == 0 and "±" in capsys.readouterr().out
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["seeds"] == [4, 5, 6] and report["corpus"]["tokens"] == 72_000
    assert report["versions"]["numpy"] == np.__version__
    assert main(f"{line} --seed 5".split()) == 0 and "±" not in capsys.readouterr().out
    again = json.loads((tmp_path / "r.json").read_text())["methods"]
    for result, alone in zip(report["methods"], again, strict=True):
        many, few = result["scores"]
        assert (result["settings"]["epochs"], result["settings"]["seed"]) == (1, 4)
        assert many["score"] == pytest.approx(np.mean(many["by_seed"]))
        assert many["spread"] == pytest.approx(np.std(many["by_seed"], ddof=1)) and many["spread"]
        assert many["by_seed"][1] == alone["scores"][0]["score"]
        assert (few["score"], few["covered"]) == (None, 5)
