import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fastvec
from fastvec import (
    analogy,
    convert_one_hot,
    cooccurrence,
    cos_similarity,
    create_co_matrix,
    create_contexts_target,
    most_similar,
    ppmi,
    preprocess,
    ptb,
    truncated_svd,
)

CORPUS, WORD_TO_ID, ID_TO_WORD = preprocess("You say goodbye and I say hello.")
PUBLISHED = {
    "you": {"i": 0.7016, "we": 0.6388, "anybody": 0.5868, "do": 0.5613, "'ll": 0.5126},
    "year": {"month": 0.6957, "quarter": 0.6915, "earlier": 0.6661, "last": 0.6328, "third": 0.623},
    "car": {"luxury": 0.6767, "auto": 0.634, "vehicle": 0.5973, "cars": 0.5888, "truck": 0.5693},
    "toyota": {
        "motor": 0.7481,
        "nissan": 0.7147,
        "motors": 0.6946,
        "lexus": 0.6554,
        "honda": 0.6343,
    },
}


def printed(capsys):
    header, *lines = capsys.readouterr().out.splitlines()
    return header, {word: float(score) for word, score in (line.split(": ") for line in lines)}


def test_preprocess():
    assert CORPUS.tolist() == [0, 1, 2, 3, 4, 1, 5, 6]
    assert dict(enumerate(["you", "say", "goodbye", "and", "i", "hello", "."])) == ID_TO_WORD
    assert {word: number for number, word in ID_TO_WORD.items()} == WORD_TO_ID
    assert preprocess(" You  say\tgoodbye\r\nand I say hello .\n")[1] == WORD_TO_ID


def test_create_co_matrix():
    counts = create_co_matrix(CORPUS, 8)
    assert (counts.dtype, counts.shape) == (np.int32, (8, 8))
    assert counts[1].tolist() == [1, 0, 1, 0, 1, 1, 0, 0]
    assert create_co_matrix(list(CORPUS), 7, window_size=2)[1].tolist() == [1, 0, 1, 2, 1, 1, 1]
    assert create_co_matrix([], 2).tolist() == [[0, 0], [0, 0]]


def test_cos_similarity():
    counts = create_co_matrix(CORPUS, 7)
    assert cos_similarity(counts[0], counts[4]) == 0.7071067758832467
    assert cos_similarity([0, 0], [1, 2]) == 0
    assert cos_similarity(*np.full((2, 3), 2**30, np.int32)) == pytest.approx(1)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_most_similar(form, capsys):
    most_similar("you", WORD_TO_ID, ID_TO_WORD, form(create_co_matrix(CORPUS, 7)))
    header, scores = printed(capsys)
    assert header == "[query]you"
    assert list(scores) == ["goodbye", "i", "hello", "say", "and"]
    assert list(scores.values()) == pytest.approx([0.7071067758832467] * 3 + [0, 0], abs=1e-15)


def test_analogy(capsys):
    _, word_to_id, id_to_word = preprocess("man king woman boy queen")
    vectors = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 0], [1, 0, 0], [0, 1, 1]])
    analogy("man", "king", "woman", word_to_id, id_to_word, vectors)
    header, scores = printed(capsys)
    assert header == "[analogy]man:king = woman:?"
    assert list(scores.items()) == [("queen", pytest.approx(2**0.5)), ("boy", 0)]


def test_unknown_words(capsys):
    most_similar("cat", WORD_TO_ID, ID_TO_WORD, np.eye(7))
    analogy("you", "dog", "i", WORD_TO_ID, ID_TO_WORD, np.eye(7))
    assert capsys.readouterr().out == "cat is not found\ndog is not found\n"


def test_contexts_and_one_hot():
    contexts, target = create_contexts_target(CORPUS)
    assert contexts.tolist() == [[0, 2], [1, 3], [2, 4], [3, 1], [4, 5], [1, 6]]
    assert target.tolist() == [1, 2, 3, 4, 1, 5]
    assert create_contexts_target(CORPUS, 2)[0][0].tolist() == [0, 1, 3, 4]
    assert create_contexts_target(CORPUS, 4)[0].shape == (0, 8)
    for ids in contexts, target:
        one_hot = convert_one_hot(ids, 7)
        assert one_hot.dtype == np.int32
        np.testing.assert_array_equal(one_hot, np.eye(7)[ids])


@pytest.mark.parametrize("function", [create_co_matrix, convert_one_hot])
def test_bad_ids(function):
    for ids in [0, 7], [0, -1]:
        with pytest.raises(ValueError, match=f"id {ids[1]} is out of range"):
            function(ids, 7)
    with pytest.raises(TypeError, match="integer ids"):
        function([0.5], 7)


def test_dense_results_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match=r"fastvec\.cooccurrence"):
        create_co_matrix(CORPUS, 5_000_000)
    with pytest.raises(MemoryError, match="one-hot"):
        convert_one_hot(CORPUS, 10**13)


def test_the_published_neighbours_on_ptb(capsys):
    pytest.importorskip("treebank", reason="needs the [ptb] extra")
    corpus, word_to_id, id_to_word = ptb.load_data("train")
    counts = cooccurrence(corpus, 2)
    scores = ppmi(counts)
    assert (counts.nnz, counts.sum(), scores.nnz) == (962_242, 3_718_350, 834_067)
    u, s, _ = truncated_svd(scores, 100)
    assert s[[0, 99]] == pytest.approx([641.53, 107.41], rel=0.01)
    in_top_five = 0
    for query, neighbours in PUBLISHED.items():
        most_similar(query, word_to_id, id_to_word, u, top=10)
        _, found = printed(capsys)
        assert {word: found.get(word) for word in neighbours} == pytest.approx(neighbours, abs=0.05)
        in_top_five += len(neighbours.keys() & list(found)[:5])
    assert in_top_five >= 17


def test_the_example_runs(capsys):
    pytest.importorskip("treebank", reason="needs the [ptb] extra")
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "count_based.py"))
    output = capsys.readouterr().out
    assert "0.7071067758832467" in output
    assert "nissan: " in output.partition("[query]toyota")[2]


def test_analogy_prints_the_answers_score_first(capsys):
    word_to_id = {"a": 0, "b": 1, "c": 2, "d": 3}
    matrix = np.array([[1.0, 0], [1, 0], [0, 2], [0, 0.5]])
    fastvec.analogy("a", "b", "c", word_to_id, dict(enumerate(word_to_id)), matrix, answer="d")
    assert capsys.readouterr().out.splitlines()[1:] == ["==>d:0.5", "d: 0.5"]


def test_word2vec_takes_the_array_of_ids():
    corpus, word_to_id, _ = fastvec.preprocess("You say goodbye and I say hello.")
    settings = {"vector_size": 12, "window": 1, "min_count": 1, "sample": 0}
    model, listed = (fastvec.Word2Vec(each, **settings) for each in (corpus, [corpus.tolist()]))
    assert (model.wv[corpus] == listed.wv[corpus]).all() and len(model.wv) == len(word_to_id)
    with pytest.raises(TypeError, match="from_ids"):
        fastvec.Word2Vec(corpus.tolist(), **settings)
