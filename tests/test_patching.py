"""The patch cannot be undone, so each test has a process of its own."""

import subprocess
import sys
import textwrap

import pytest

pytest.importorskip("gensim")

PRELUDE = """
import pickle, sys
import numpy as np
import fastvec
SENTENCES = [[f"w{(line + place * place) % 9}" for place in range(8)] for line in range(40)]
OPTIONS = dict(vector_size=12, min_count=1, workers=1, epochs=2)
"""


@pytest.fixture
def run(tmp_path):
    def run(program):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return run


def test_every_way_of_importing_gives_our_classes_and_only_when_asked(run):
    run("""
        ours = fastvec.Word2Vec, fastvec.KeyedVectors
        assert "gensim" not in sys.modules
        import gensim
        assert gensim.models.Word2Vec.__module__ == "gensim.models.word2vec"

        fastvec.patch_gensim()
        fastvec.patch_gensim()
        assert (gensim.models.Word2Vec, gensim.models.KeyedVectors) == ours
        from gensim.models import keyedvectors, word2vec
        assert (word2vec.Word2Vec, keyedvectors.KeyedVectors) == ours
        from gensim.models.keyedvectors import KeyedVectors
        from gensim.models.word2vec import FAST_VERSION, Word2Vec
        assert (Word2Vec, KeyedVectors) == ours

        model = Word2Vec(SENTENCES, **OPTIONS)
        theirs = model.wv.to_gensim()
        assert isinstance(theirs, gensim.utils.SaveLoad)
        assert theirs.most_similar("w1")[0][0] == model.wv.most_similar("w1")[0][0]
        back = KeyedVectors.from_gensim(pickle.loads(pickle.dumps(theirs)))
        assert back.index_to_key == model.wv.index_to_key
        assert (back.vectors == model.wv.vectors).all()

        # The readers take the fast path, and still suit the models that cannot take long lines.
        with open("long.txt", "w") as file:
            file.write("a b " * 12_500)
        for reader in word2vec.LineSentence, word2vec.PathLineSentences, word2vec.Text8Corpus:
            sentences = pickle.loads(pickle.dumps(reader("long.txt")))
            assert sentences.is_plain
            assert [len(each) for each in sentences] == [10_000, 10_000, 5_000]
    """)


def test_other_models_work_and_their_files_pass_between_patched_and_plain_programs(run):
    train = """
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument
        from gensim.models import FastText
        def train(name):
            documents = [TaggedDocument(words, [n]) for n, words in enumerate(SENTENCES)]
            models = Doc2Vec(documents, **OPTIONS), FastText(SENTENCES, bucket=100, **OPTIONS)
            for model in models:
                model.save(name + type(model).__name__, sep_limit=0)
            with open(name, "wb") as file:
                pickle.dump(models, file)
        def load(name):
            with open(name, "rb") as file:
                pickled = pickle.load(file)
            loaded = Doc2Vec.load(name + "Doc2Vec"), FastText.load(name + "FastText")
            for first, second in zip(pickled, loaded):
                assert (first.wv.vectors == second.wv.vectors).all()
                assert isinstance(second.wv, sys.modules["gensim.utils"].SaveLoad)
            assert loaded[0].infer_vector(["w1", "w2"]).shape == (12,)
            loaded[1].train(SENTENCES, total_examples=40, epochs=1)
            return loaded
    """
    run(
        train
        + """
        train("plain")
        fastvec.patch_gensim()
        train("patched")
        load("plain")
        fasttext = load("patched")[1]
        assert (fastvec.KeyedVectors.from_gensim(fasttext)["w1"] == fasttext.wv["w1"]).all()
        from gensim.models.poincare import PoincareKeyedVectors
        assert not issubclass(PoincareKeyedVectors, fastvec.KeyedVectors)
    """
    )
    run(
        train
        + """\n        load("patched")\n        assert "fastvec.patching" not in sys.modules"""
    )
