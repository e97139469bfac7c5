"""Document n is line n, however the file is read."""

import pickle

import numpy as np
import pytest

from fastvec import Corpus, Doc2Vec, KeyedVectors, Phrases, TaggedLineDocument
from fastvec.cli.main import main

SMALL = {"vector_size": 12, "min_count": 1, "sample": 0, "workers": 1, "epochs": 2}
LINES = ["", "oil\rrose", "", " ", "wheat fell", "oil fell", ""]
FILLED = [False, True, False, False, True, True, False]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n"])
def test_every_way_in_gives_the_same_numbers(tmp_path, ending):
    (path := tmp_path / "a.txt").write_bytes("".join(line + ending for line in LINES).encode())
    (corpus := Corpus.from_file(path)).save(tmp_path / "saved")
    sources = corpus, pickle.loads(pickle.dumps(corpus)), Phrases(corpus)[corpus]
    found = [Doc2Vec(each, **SMALL).dv for each in (*sources, TaggedLineDocument(path))]
    found += [Doc2Vec(corpus_file=each, **SMALL).dv for each in (path, tmp_path / "saved")]
    options = ["--method", "doc2vec", "--vector-size", "12", "--min-count", "1"]
    assert main(["train", str(path), "-o", str(tmp_path / "v.fastvec"), *options]) == 0
    for dv in *found, KeyedVectors.load(tmp_path / "v.fastvec"):
        assert dv.index_to_key == list(range(7)) and dv.vectors.any(axis=1).tolist() == FILLED


@pytest.mark.parametrize("most", [None, 100])
def test_a_further_file_gets_further_numbers_and_each_keeps_its_own(tmp_path, most):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("oil rose\nwheat fell\noil fell\n")
    second.write_text("we won\nwe lost\n" if most is None else "we won it\nwe lost\n")
    model = Doc2Vec(corpus_file=first, max_vocab_size=most, **SMALL)
    model.build_vocab(corpus_file=second, update=True)
    model.save(tmp_path / "model")
    model = Doc2Vec.load(tmp_path / "model")

    def moved_by(files):
        before = model.dv.vectors.copy()
        model.train(corpus_file=files)
        return np.flatnonzero((model.dv.vectors != before).any(axis=1)).tolist()

    assert (moved_by(second), moved_by(first)) == ([3, 4], [0, 1, 2])
    assert moved_by([second, first]) == [0, 1, 2, 3, 4]
    first.write_text(first.read_text() + "wheat rose\n")
    model.build_vocab(corpus_file=first, update=True)
    assert moved_by(first) == [0, 1, 2, 5] and len(model.dv) == 6
