import pickle
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import fastvec
from fastvec import Corpus, cooccurrence
from fastvec.training.glove import Grid

GloVe = partial(fastvec.GloVe, vector_size=12)


def test_it_learns_topics_and_gives_the_sum_of_both_vectors(topics, purity):
    model = GloVe(topics, epochs=40)
    assert purity(model.wv) > 0.9 and (np.diff(model.losses[::5]) < 0).all()
    both = model.word_vectors("input").vectors + model.word_vectors("output").vectors
    np.testing.assert_array_equal(model.wv.vectors, both)


def test_its_loss_is_the_papers_on_distance_weighted_counts(topics):
    corpus = Corpus.from_sentences(topics)
    model = GloVe(corpus, min_count=1, window=4, x_max=7, epochs=3)
    model.alpha = 0
    model.train(corpus, epochs=1)
    cells = cooccurrence(corpus, 4, weighting="distance").tocoo()
    rows = np.array([model.wv.key_to_index[key] for key in corpus.index_to_key])
    words, contexts = model.inputs[rows[cells.row]], model.outputs[rows[cells.col]]
    fitted = (words[:, :-1] * contexts[:, :-1]).sum(axis=1) + words[:, -1] + contexts[:, -1]
    weighted = np.minimum(1, cells.data / 7) ** 0.75 * (fitted - np.log(cells.data)) ** 2
    assert model.losses[-1] == pytest.approx(weighted.mean() / 2, rel=1e-4)


def test_the_same_bytes_at_any_number_of_workers(topics):
    runs = [GloVe(topics.reshape(-1, 120), epochs=2, workers=workers) for workers in (1, 2, 7)]
    assert len({(run.wv.vectors.tobytes(), *run.losses) for run in runs}) == 1


def test_the_grid_holds_each_cell_once_and_its_diagonals_share_nothing():
    matrix = sparse.csr_array(np.random.default_rng(0).integers(0, 3, (400, 400)))
    grid, found = Grid(matrix, 1, 1.5, 0.75, 1, 2), np.zeros(matrix.shape)
    assert grid.size > 2
    for p, q in np.ndindex(grid.size, grid.size):
        block = slice(*grid.ends[p, q : q + 2])
        assert (grid.bands[grid.places[block]] == (p, q)).all()
        np.add.at(found, tuple(grid.places[block].T), np.exp(grid.targets[block, 0]))
    logs, weights = grid.targets.T
    np.testing.assert_allclose(weights, np.minimum(1, np.exp(logs) / 1.5) ** 0.75, rtol=1e-5)
    np.testing.assert_allclose(found, matrix.toarray(), rtol=1e-6)


def test_it_trains_from_a_matrix(topics, purity):
    matrix = cooccurrence(topics, 10, weighting="distance")
    numbered = GloVe(sparse.coo_matrix(matrix), epochs=40)
    named = GloVe(matrix, keys=[str(row) for row in range(600)], epochs=40)
    assert purity(numbered.wv) > 0.9
    np.testing.assert_array_equal(named.wv["5"], numbered.wv[5])


def test_a_resumed_run_gives_the_bytes_of_an_unbroken_one(topics, tmp_path):
    def stop(model):
        if model.epochs_trained == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        GloVe(
            topics,
            epochs=4,
            checkpoint=tmp_path / "half",
            callbacks=[SimpleNamespace(on_epoch_begin=stop)],
        )
    resumed, whole = (
        pickle.loads(pickle.dumps(fastvec.GloVe.load(tmp_path / "half", "r"))),
        GloVe(topics, epochs=4),
    )
    with pytest.raises(ValueError, match="not the data"):
        resumed.resume(topics[1:])
    resumed.resume(topics)
    assert (resumed.wv.vectors.tobytes(), resumed.losses) == (
        whole.wv.vectors.tobytes(),
        whole.losses,
    )


def test_a_model_of_format_1_opens_and_goes_on_training():
    model = fastvec.GloVe.load(Path(__file__).parents[1] / "data" / "glove-v1.fastvec")
    assert (model.wv.index_to_key, model.x_max, model.is_unfinished) == (["a", "é", 7], 3, True)
    for k, name in enumerate(model.MATRICES):
        np.testing.assert_array_equal(getattr(model, name), k + np.arange(39).reshape(3, 13) / 64)
    model.resume([["a", "é", "a", 7, "é", "a"]])
    assert len(model.losses) == 2


@pytest.mark.parametrize(
    ("given", "settings", "cause"),
    [
        ([], {}, "no words"),
        ([["a", "b"]], {}, "min_count=5"),
        ([["a"]] * 5, {}, "no pair"),
        (["a b"], {}, "list of tokens"),
        ([], {"x_max": 0}, "x_max"),
        ([], {"epochs": 0}, "epochs"),
        (np.eye(3, dtype=int), {}, "ambiguous"),
        (sparse.csr_array((2, 3)), {}, "square"),
        (sparse.csr_array([[1, -1], [0, 1]]), {}, "negative"),
        (sparse.csr_array([[1, np.nan], [0, 1]]), {}, "finite"),
        (sparse.eye(2), {"keys": ["a"]}, "2 rows"),
    ],
)
def test_bad_input(given, settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        GloVe(given, **settings)


def test_divergence_raises(topics):
    with pytest.raises(FloatingPointError, match="diverged"):
        GloVe(topics, alpha=1e6)


def test_a_refused_corpus_leaves_the_model_free_for_another(topics):
    model = fastvec.GloVe(vector_size=12, epochs=1)
    with pytest.raises(ValueError, match="no pair"):
        model.train([["a"], ["b"]] * 6)
    with pytest.raises(ValueError, match="train it first"):
        model.word_vectors("sum")
    with pytest.raises(TypeError, match="id_to_word"):
        model.train(sparse.csr_array(np.ones((2, 2))), keys={"a": 0, "b": 1})
    model.train(topics)
    assert len(model.wv) == 600
