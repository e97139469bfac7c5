"""The patch cannot be undone, so each test has a process of its own."""

import os
import re
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

import fastvec
from fastvec.gensim_compat.patch import names

DATA = Path(__file__).parents[1] / "data"
PRELUDE = """
import pickle, sys
import numpy as np
import fastvec
SENTENCES = [[f"w{(line + place * place) % 9}" for place in range(8)] for line in range(40)]
OPTIONS = dict(vector_size=12, min_count=1, workers=1, epochs=2)
def raised(code):
    try:
        exec(code, globals())
    except Exception as error:
        return error
"""
needs_gensim = pytest.mark.skipif(not find_spec("gensim"), reason="gensim is not installed")


@pytest.fixture
def run(tmp_path):
    def run(program, *, gensim, prelude=PRELUDE):
        (tmp_path / "program.py").write_text(prelude + textwrap.dedent(program), "utf-8")
        path = [DATA.parents[1]] + ([] if gensim else [DATA / "without_gensim"])
        result = subprocess.run(
            [sys.executable, "program.py"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result

    return run


@pytest.mark.parametrize("way", ["imports", "patch", pytest.param("gensim", marks=needs_gensim)])
def test_a_tutorial_runs_and_logs_each_epoch(run, way):
    program = (DATA / "tutorial.py").read_text("utf-8")
    if way == "imports":
        program, prelude = program.replace("gensim", "fastvec"), ""
    else:
        prelude = "import fastvec; fastvec.patch_gensim()\n"
    result = run(program, gensim=way == "gensim", prelude=prelude)
    assert result.stdout.strip() == "fastvec.models.doc2vec"
    assert re.findall(r"^INFO : epoch (\d+) of (\d+)", result.stderr, re.MULTILINE) == [
        (str(epoch + 1), str(epochs)) for epochs in (7, 1, 8, 30) for epoch in range(epochs)
    ]


@needs_gensim
def test_gensim_has_each_name_that_the_patch_gives():
    for table in names.REPLACED, names.FURTHER:
        for module, listed in table.items():
            theirs = vars(pytest.importorskip(f"gensim.{module}"))
            assert set(listed.split()) <= set(theirs)


def test_without_gensim_it_imports_has_a_version_and_says_what_it_lacks(run):
    program = """
        import importlib.metadata, importlib.util, inspect, logging
        assert importlib.util.find_spec("gensim") is None
        assert isinstance(raised("importlib.metadata.version('gensim')"), ImportError)
        fastvec.patch_gensim()
        fastvec.patch_gensim()
        assert importlib.util.find_spec("gensim") and importlib.util.find_spec("gensim.models")
        import gensim
        assert importlib.metadata.version("gensim") == gensim.__version__ == "4.4.0"
        from gensim.models.keyedvectors import KeyedVectors
        assert KeyedVectors is fastvec.KeyedVectors and "numba" not in sys.modules
        assert gensim.models.doc2vec.Doc2Vec is gensim.models.Doc2Vec is fastvec.Doc2Vec
        for module in "", ".models", ".utils", *(f".models.{each}" for each in (
            "basemodel", "callbacks", "doc2vec", "fasttext", "keyedvectors", "phrases", "word2vec"
        )):
            exec(f"from gensim{module} import *", {})
            assert inspect.getmembers(sys.modules["gensim" + module])
            assert not hasattr(sys.modules["gensim" + module], "anything_else")

        for code, name in {
            "from gensim.models import LdaModel": "gensim.models.LdaModel",
            "gensim.models.LdaModel": "gensim.models.LdaModel",
            "from gensim.models.ldamodel import LdaModel": "gensim.models.ldamodel",
            "from gensim import corpora": "gensim.corpora",
            "import gensim.downloader as api": "gensim.downloader",
            "from gensim.utils import SaveLoad": "gensim.utils.SaveLoad",
            "gensim.models.basemodel.BaseTopicModel()": "topic models",
        }.items():
            error = raised(code)
            assert isinstance(error, ImportError) and f"fastvec has no {name}:" in str(error), code

        logging.basicConfig(stream=sys.stdout, level=logging.INFO)
        logging.getLogger("gensim").setLevel(logging.WARNING)
        gensim.models.Word2Vec(SENTENCES, **OPTIONS)
        logging.getLogger("gensim.models.word2vec").setLevel(logging.INFO)
        gensim.models.Word2Vec(SENTENCES, **OPTIONS)
    """
    assert run(program, gensim=False).stdout.count("epoch 2 of 2") == 1


def test_without_gensim_workers_import_it_too(run):
    program = """
        def in_worker(wv):
            from importlib.metadata import version
            from gensim.models import KeyedVectors
            return version("gensim"), isinstance(wv, KeyedVectors)

        if __name__ == "__main__":
            import joblib, multiprocessing
            fastvec.patch_gensim()
            wv = fastvec.KeyedVectors(3)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(in_worker, [wv]) == ("4.4.0", True)
            assert joblib.Parallel(2)([joblib.delayed(in_worker)(wv)]) == [("4.4.0", True)]
    """
    run(program, gensim=False)


@needs_gensim
def test_with_gensim_its_other_models_and_its_own_files_go_on_working(run):
    program = """
        import gensim
        from gensim.models import FastText as Theirs
        assert Theirs.__module__ == "gensim.models.fasttext"
        fastvec.patch_gensim()
        fastvec.patch_gensim()
        for module, name in {
            "word2vec": "Word2Vec", "fasttext": "FastText", "doc2vec": "Doc2Vec",
            "keyedvectors": "KeyedVectors", "phrases": "Phrases",
        }.items():
            exec(f"from gensim.models.{module} import {name} as found")
            assert found is getattr(gensim.models, name) is getattr(fastvec, name)
            assert found is getattr(getattr(gensim.models, module), name)

        # The readers take the fast path, and cut lines as gensim's do.
        with open("long.txt", "w") as file:
            file.write("a b " * 12_500)
        for name in "LineSentence", "PathLineSentences", "Text8Corpus":
            reader = pickle.loads(pickle.dumps(getattr(gensim.models.word2vec, name)("long.txt")))
            assert reader.is_plain and [len(each) for each in reader] == [10_000, 10_000, 5_000]

        texts = gensim.models.Phrases(SENTENCES, threshold=0.1)[SENTENCES]
        words = gensim.corpora.Dictionary(texts)
        gensim.models.LdaModel([words.doc2bow(each) for each in texts], 2, words).save("lda")
        lda = gensim.models.LdaModel.load("lda")
        coherence = gensim.models.CoherenceModel(lda, texts=texts, coherence="c_w2v", topn=3)
        assert -1 <= coherence.get_coherence() <= 1
        from gensim.models.poincare import PoincareModel
        tree = PoincareModel([(0, n) for n in range(1, 9)] + [(9, 10)], size=2, negative=1)
        tree.train(1)
        tree.save("tree")
        assert PoincareModel.load("tree").kv.distance(1, 2) == tree.kv.distance(1, 2)

        theirs = Theirs(corpus_file="long.txt", bucket=100, **OPTIONS)
        assert np.abs(theirs.wv.vectors_ngrams).max() > 1 / 12  # They started below that.
        theirs.save("theirs", sep_limit=0)
        for each in gensim.utils.SaveLoad.load("theirs"), gensim.models.FastText.load("theirs"):
            assert np.allclose(fastvec.KeyedVectors.from_gensim(each)["ab"], theirs.wv["ab"])
        plain = fastvec.KeyedVectors.from_arrays(["ab"], np.ones((1, 3)))
        for wv in plain, fastvec.KeyedVectors.from_gensim(theirs):
            copy = pickle.loads(pickle.dumps(wv.to_gensim()))
            assert isinstance(copy, gensim.utils.SaveLoad) and np.allclose(copy["ab"], wv["ab"])
            copy.save(type(copy).__name__)
        assert sys.modules["gensim.models.fasttext"].FastText is fastvec.FastText
    """
    run(program, gensim=True)
    plain_program = """
        from gensim.models import FastText, KeyedVectors
        assert (KeyedVectors.load("KeyedVectors")["ab"] == 1).all()
        wv = KeyedVectors.load("FastTextKeyedVectors")
        assert np.allclose(wv["ab"], FastText.load("theirs").wv["ab"])
    """
    run(plain_program, gensim=True)


@needs_gensim
def test_gensims_objects_in_a_programs_own_pickle_become_ours(run, tmp_path):
    import pickle

    from gensim import models

    sentences = [[f"w{(line + n * n) % 9}" for n in range(8)] + ["</s>"] for line in range(40)]
    options = {"vector_size": 12, "min_count": 1, "workers": 1, "sample": 0, "epochs": 20}
    documents = [models.doc2vec.TaggedDocument(words, [n]) for n, words in enumerate(sentences)]
    phrases = models.Phrases(sentences, threshold=-0.5, scoring="npmi")
    objects = {
        "tree": models.Word2Vec(sentences, hs=1, negative=0, **options),
        "subwords": models.FastText(sentences, bucket=100, **options),
        "documents": models.Doc2Vec(documents, dm=0, **options),
        "phrases": [phrases, phrases.freeze()],
    }
    assert fastvec.KeyedVectors.from_gensim(objects["documents"].dv).key_to_index[39] == 39
    objects["tree"].note = "kept"
    expected = [
        objects["tree"].score(sentences[:5]),
        objects["subwords"].wv[["w1", "unseen", "</s>"]],
        objects["documents"].dv.vectors,
        phrases[sentences[0]],
    ]
    (tmp_path / "objects").write_bytes(pickle.dumps((objects, expected)))
    program = f"""
        fastvec.patch_gensim()
        with open("objects", "rb") as file:
            objects, (scores, words, tags, phrased) = pickle.load(file)
        tree, subwords, documents, phrases = pickle.loads(pickle.dumps(objects)).values()
        sentences = [each + ["</s>"] for each in SENTENCES]
        assert np.allclose(tree.score(sentences[:5]), scores, rtol=0.03) and tree.note == "kept"
        subwords.wv.adjust_vectors()
        assert np.allclose(subwords.wv[["w1", "unseen", "</s>"]], words, atol=1e-5)
        assert (documents.dv.vectors == tags).all() and not documents.dm
        assert [each[sentences[0]] for each in phrases] == [phrased] * 2 != [sentences[0]] * 2
        for model in tree, subwords, documents, *phrases:
            model.save("saved")
            assert type(type(model).load("saved")) is getattr(fastvec, type(model).__name__)
        assert subwords.train(sentences)[0] > 0 and documents.infer_vector(["w1"]).any()
        with open({str(DATA / "gensim/3.8.3/phrases.model")!r}, "rb") as file:
            assert "Phrases.load" in str(raised("pickle.load(file)"))
    """
    run(program, gensim=False)
