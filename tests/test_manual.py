"""Each page's Python examples and `fastvec` commands run, in order, on small files."""

import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastvec
from fastvec import settings, wordnet
from fastvec.cli.main import main
from fastvec.models.methods import METHODS, WITH_SUBWORDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NAMED_WORDS = """the car truck year month you good man woman king queen paris france rome italy
    new york times oil wheat prices"""
WORDS = NAMED_WORDS.split() + [f"word{number}" for number in range(300)]
# Each vector size compiles its own kernels, and fastText's files have a row for every bucket.
SMALL_DEFAULTS = {"vector_size": 12, "bucket": 1000}


def examples(page):
    """Each as the number of its first line, its language, and its code."""
    text = page.read_text("utf-8")
    for block in re.finditer(r"^( *)```(python|sh)\n(.*?)^\1```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, block.start(3)) + 1
        code = re.sub(f"(?m)^{block[1]}", "", block[3])
        if block[2] == "python":
            yield line, "python", code
        else:
            for command in re.findall(r"(?m)^(?:.*\| )?fastvec .*", code.replace("\\\n", "")):
                yield line, "sh", command


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples take for granted."""
    folder, random = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    lines = [" ".join(random.choice(WORDS[n % 2 :: 2], 12)) + "\n" for n in range(600)]
    (folder / "parts").mkdir()
    for name in "corpus.txt", "novel.txt", "parts/1.txt", "parts/2.txt":
        (folder / name).write_text("".join(lines))
    for name in "corpus.txt.gz", "corpus.gz":
        (folder / name).write_bytes(gzip.compress("".join(lines).encode()))
    rows = [{"text": line.strip(), "label": n % 2} for n, line in enumerate(lines)]
    (folder / "news.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    table = "".join(f"{row['text']},{row['label']}\n" for row in rows)
    (folder / "reviews.csv").write_text("text,label\n" + table)
    labelled = [f"__label__{n % 2} {line}" for n, line in enumerate(lines)]
    (folder / "labelled.txt").write_text("".join(labelled))

    vectors = random.standard_normal((len(WORDS), 12), np.float32)
    wv = fastvec.KeyedVectors.from_arrays(WORDS, vectors)
    wv.save_word2vec_format(folder / "vectors.txt")
    wv.save_word2vec_format(folder / "glove.6B.100d.txt", write_header=False)
    subwords = fastvec.FastText(min_count=1, **SMALL_DEFAULTS)
    subwords.build_vocab([WORDS])
    fastvec.save_facebook_model(subwords, folder / "cc.en.300.bin.gz")
    for name in "wordsim353.tsv", "simlex999.txt":
        pairs = [f"{WORDS[n]}\t{WORDS[n + 1]}\t{n % 7}.5\n" for n in range(20)]
        (folder / name).write_text("".join(pairs))
    (folder / "questions-words.txt").write_text(": all\nman king woman queen\n")
    (folder / "node2vec.py").write_text("from gensim.models import Word2Vec as Node2Vec\n")
    return folder


@pytest.fixture
def small_defaults(monkeypatch):
    for method in *METHODS.values(), *WITH_SUBWORDS.values():
        declared = method.settings.declarations()
        for name in SMALL_DEFAULTS.keys() & declared.keys():
            small = declared[name]._replace(default=SMALL_DEFAULTS[name])
            monkeypatch.setitem(declared, name, small)
    assert settings.Word2VecSettings.with_defaults({})["vector_size"] == 12


@pytest.fixture
def scheduler():
    distributed = pytest.importorskip("distributed")
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address


def run_command(line, monkeypatch):
    *before, command = line.split("| ")
    if before:
        _, source = shlex.split(before[0])
        with (gzip.open if source.endswith(".gz") else open)(source, "rt") as stream:
            monkeypatch.setattr("sys.stdin", stream)
            return run_command(command, monkeypatch)
    assert main(shlex.split(command, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, files, small_defaults, tmp_path, monkeypatch, request, python):
    if page.name == "wordnet.md" and not wordnet.available():
        pytest.skip("needs the WordNet database")
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    names = {
        "KeyedVectors": fastvec.KeyedVectors,
        "Word2Vec": fastvec.Word2Vec,
        "sentences": list(fastvec.LineSentence("corpus.txt")),
        "wv": fastvec.KeyedVectors.load("vectors.txt"),
    }
    for line, language, code in examples(page):
        if "tcp://" in code:
            code = re.sub(r"tcp://[\w.:]+", request.getfixturevalue("scheduler"), code)
        code = code.replace("/data/", f"{Path.cwd().as_posix()}/")
        if language == "sh":
            run_command(code, monkeypatch)
        elif "patch_gensim" in code:  # Which lasts as long as its process.
            python(code, PYTHONPATH=str(ROOT))
        else:
            exec(compile("\n" * (line - 1) + code, page, "exec"), names)
            if "client" in names:
                request.addfinalizer(names["client"].close)
