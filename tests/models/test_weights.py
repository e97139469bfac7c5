"""Every model has one copy of its weights: the arrays that its user sees."""

import copy
import logging
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import Corpus, Doc2Vec, FastText, GloVe, Phrases, Word2Vec
from fastvec.models import base

KINDS = [Word2Vec, FastText, Doc2Vec, GloVe]
WITH_TREE = [Word2Vec, FastText, Doc2Vec]
TREE = {"hs": 1, "negative": 0}


@pytest.fixture(scope="module")
def corpus(topics):
    return Corpus.from_sentences(topics[:1500].astype(str).tolist())


def make(kind, corpus, **settings):
    return kind(corpus, **{"vector_size": 12, "epochs": 1, "workers": 1, "min_count": 1} | settings)


def matrices(model):
    """Each array that trains, as its owner and its name."""
    own = ["vectors_vocab", "bucket_vectors"] if isinstance(model, FastText) else ["vectors"]
    found = [(model, name) for name in model.MATRICES if hasattr(model, name)]
    found += [(model.wv, name) for name in own if not isinstance(model, GloVe)]
    return [*found, (model.dv, "vectors")] if isinstance(model, Doc2Vec) else found


def values(model):
    return [np.array(getattr(*each)) for each in [*matrices(model), (model.wv, "vectors")]]


def assert_same(first, second):
    for one, other in zip(values(first), values(second), strict=True):
        assert_array_equal(one, other)


@pytest.fixture
def mid_epoch(monkeypatch):
    """Call a function once, between two chunks of the next run, as a signal's handler would be."""

    def arrange(function):
        waiting, progress_bar = [function], base.progress_bar

        def reporting(*arguments):
            bar = progress_bar(*arguments)
            bar.update = lambda _: waiting and waiting.pop()()
            return bar

        monkeypatch.setattr(base, "progress_bar", reporting)

    return arrange


@pytest.mark.parametrize("kind", KINDS)
def test_a_save_a_copy_and_a_query_in_an_epoch_hold_what_was_learned(
    kind, corpus, mid_epoch, tmp_path
):
    model, seen = make(kind, corpus), {}
    before, keys = values(model), model.wv.index_to_key

    def look():
        model.save(tmp_path / "m")
        seen["copies"] = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
        seen["vectors"] = model.wv[keys], model.wv.vectors.copy(), copy.deepcopy(model.wv).vectors

    def look_from_a_thread():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(look).result()

    mid_epoch(look_from_a_thread)
    model.train(corpus)
    saved = kind.load(tmp_path / "m")
    for start, middle, end in zip(before, values(saved), values(model), strict=True):
        assert (start != middle).any() and (middle != end).any()
    for vectors in seen["vectors"]:
        assert_array_equal(vectors, saved.wv.vectors)
    for twin in seen["copies"]:
        assert_same(twin, saved)
    for twin in *seen["copies"], saved:
        twin.resume(corpus)
        assert twin.epochs_trained == 2
        assert_same(twin, seen["copies"][0])


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_epoch_keeps_what_it_learned(kind, corpus, mid_epoch):
    model, seen = make(kind, corpus), []

    def interrupt():
        seen.append(copy.deepcopy(model))
        raise KeyboardInterrupt

    before = model.wv.vectors.copy()
    mid_epoch(interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.train(corpus)
    assert_same(model, seen[0])
    assert (model.wv.vectors != before).any() and model.is_unfinished


@pytest.mark.parametrize("kind", KINDS)
def test_memory_maps_get_the_training(kind, corpus, tmp_path):
    model = make(kind, corpus)
    twin, mapped = copy.deepcopy(model), [*matrices(model), (model.wv, "vectors")]
    for number, (owner, name) in enumerate(mapped):
        np.save(tmp_path / f"{number}.npy", getattr(owner, name))
        setattr(owner, name, np.load(tmp_path / f"{number}.npy", "r+"))
    paths = [getattr(*each).filename for each in mapped]
    for each in model, twin:
        each.train(corpus)
    for path, expected in zip(paths, values(twin), strict=True):
        assert_array_equal(np.load(path), expected)


def test_a_memory_map_that_cannot_train_in_place_is_refused(corpus, tmp_path):
    model = make(Word2Vec, corpus)
    model.wv.vectors = np.memmap(tmp_path / "v", np.float64, "w+", shape=model.wv.vectors.shape)
    with pytest.raises(ValueError, match=r"memory map.*float32"):
        model.train(corpus)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mmap", ["r", "c"])
def test_a_mapped_file_trains_alike_and_stays_as_it_is(kind, corpus, mmap, tmp_path):
    model = make(kind, corpus)
    model.save(tmp_path / "m")
    content, mapped = (tmp_path / "m").read_bytes(), kind.load(tmp_path / "m", mmap)
    for each in model, mapped:
        each.train(corpus)
    assert_same(model, mapped)
    assert (tmp_path / "m").read_bytes() == content


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_trainer_is_refused_and_changes_nothing(kind, corpus, mid_epoch):
    model, errors = make(kind, corpus), []
    alone = copy.deepcopy(model)
    alone.train(corpus)

    def intrude():
        with ThreadPoolExecutor(1) as pool:
            errors.append(pool.submit(model.train, corpus, epochs=7).exception())
            errors.append(pool.submit(model.resume, corpus).exception())

    mid_epoch(intrude)
    model.train(corpus)
    assert ["being trained already" in str(error) for error in errors] == [True, True]
    assert_same(model, alone)
    model.train(corpus)
    assert model.epochs_trained == 3


# Sorting


def by_word(model, keys):
    """All that belongs to each word."""
    rows = [model.wv.key_to_index[key] for key in keys]
    names = {"syn1", "bucket_vectors"}
    found = [getattr(*each) for each in matrices(model) if each[1] not in names]
    found = [matrix[rows] for matrix in found if len(matrix) == len(rows)]
    tree = getattr(model, "tree", None)
    return [*found, model.wv[keys], model.wv.vectors_lockf[rows], tree.leaves[rows] if tree else 0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", ["new", "loaded", "copied"])
def test_sorting_keeps_each_word_with_all_its_rows(kind, way, corpus, tmp_path):
    model = make(kind, corpus, **{} if kind is GloVe else {"hs": 1, "sorted_vocab": 0})
    model.wv.vectors_lockf = np.linspace(0, 1, len(model.wv), dtype=np.float32)
    model.save(tmp_path / "m")
    model = {"new": model, "loaded": kind.load(tmp_path / "m", "r")}.get(way) or copy.deepcopy(
        model
    )
    keys = list(model.wv.index_to_key)
    before = by_word(model, keys)
    model.wv.sort_by_descending_frequency()
    assert model.wv.index_to_key != keys
    for found, expected in zip(by_word(model, keys), before, strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_goes_on_alike_after_a_callback_sorts(kind, corpus):
    """The tree draws no noise, so the numbers of the rows make no difference."""

    def sort(model):
        if model.epochs_trained == 1:
            model.wv.sort_by_descending_frequency()
            if kind is Doc2Vec:
                model.dv.sort_by_descending_frequency()

    settings = {"epochs": 3} | ({} if kind is GloVe else TREE)
    plain = make(kind, corpus, **settings)
    model = make(kind, corpus, callbacks=[SimpleNamespace(on_epoch_end=sort)], **settings)
    for name in ("wv", "dv") if kind is Doc2Vec else ("wv",):
        found, expected = getattr(model, name), getattr(plain, name)
        assert found.index_to_key != expected.index_to_key
        assert_allclose(found[expected.index_to_key], expected.vectors, atol=1e-4)


def test_glove_trains_a_key_that_was_added_and_sorted_in(corpus):
    model = make(GloVe, corpus)
    model.wv.add_vector("added", np.ones(12))
    model.wv.sort_by_descending_frequency()
    model.train([["added", "1"]] * 5)
    assert 0 < np.abs(model.wv["added"]).max() < 1


# The tree after an update


def loss_on(model, corpus):
    twin = copy.deepcopy(model)
    twin.train(corpus, start_alpha=0, end_alpha=0, compute_loss=True)
    return twin.losses[-1]


@pytest.mark.parametrize("kind", WITH_TREE)
def test_updates_keep_what_the_tree_learned_and_files_keep_the_tree(kind, corpus, tmp_path):
    model = make(kind, corpus, sample=0, epochs=4, **TREE)
    model.epochs, nodes = 1, model.syn1.copy()
    before, news = loss_on(model, corpus), [[f"new{n}" for n in range(20)] * 30]
    for part in [news[0][:5] * 200], news:
        model.build_vocab(Corpus.from_sentences(part), update=True)
    assert_array_equal(model.syn1[: len(nodes)], nodes)
    assert loss_on(model, corpus) == pytest.approx(before, rel=0.005)
    model.save(tmp_path / "m")
    loaded, news = kind.load(tmp_path / "m"), Corpus.from_sentences(news)
    assert loss_on(loaded, corpus) == loss_on(model, corpus)
    unlearned = loss_on(loaded, news)
    loaded.train(news, epochs=5)
    assert loss_on(loaded, news) < 0.7 * unlearned


def test_many_updates_give_a_shallow_tree_whose_chances_sum_to_one(corpus):
    model = make(Word2Vec, corpus, **TREE)
    deepest = model.tree.deepest
    for number in range(300):
        model.build_vocab_from_freq({f"new{number}": 1}, update=True)
    model.wv.add_vector("added", np.ones(12))
    model.wv.sort_by_descending_frequency()
    assert sum(dict(model.predict_output_word(["1"], None)).values()) == pytest.approx(1)
    assert len(model.tree) == len(model.wv) and model.tree.deepest <= deepest + 4


# Small runs


@pytest.mark.parametrize("kind", WITH_TREE)
def test_the_textbooks_sentence_trains_at_default_settings(kind):
    sentence = Corpus.from_texts(["you say goodbye and i say hello"])
    model = kind(min_count=1, vector_size=12)
    model.build_vocab(sentence)
    before = model.wv.vectors.copy()
    model.train(sentence)
    assert (model.wv.vectors != before).any(axis=1).all()


@pytest.mark.parametrize("kind", WITH_TREE)
def test_an_empty_batch_leaves_a_trained_model_alone(kind, corpus):
    model = make(kind, corpus)
    twin = copy.deepcopy(model)
    for batch in [], Corpus.from_sentences([[]]), Corpus.from_texts(["no known word"]):
        with pytest.warns(UserWarning, match="nothing was trained"):
            assert model.train(batch)[0] == 0
    assert_same(model, twin)


@pytest.mark.parametrize("settings", [{"sg": 1}, TREE, {"deterministic": True}], ids=str)
def test_a_tiny_run_does_no_work_in_proportion_to_the_vocabulary(settings):
    def calls_and_memory(words):
        model = Word2Vec(vector_size=12, min_count=1, sample=0, epochs=1, **settings)
        model.build_vocab_from_freq(dict.fromkeys(range(words), 9))
        model.wv.vectors[20:] = np.nan  # Which any pass over the matrix would find.
        batch, calls = [model.wv.index_to_key[:20]], []
        model.train(batch)
        tracemalloc.start()
        sys.setprofile(lambda *_: calls.append(0))
        try:
            model.train(batch)
        finally:
            sys.setprofile(None)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return np.array([len(calls), peak])

    small, large = calls_and_memory(1000), calls_and_memory(100_000)
    assert (large - small < [50, 20_000]).all()


# What all models report and remember


@pytest.mark.parametrize("kind", KINDS)
def test_epochs_reach_callbacks_the_log_and_the_bar(kind, corpus, caplog, capsys, monkeypatch):
    calls = []
    hooks = {hook: lambda _, hook=hook: calls.append(hook) for hook in base.HOOKS}
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with caplog.at_level(logging.INFO):
        make(kind, corpus, epochs=2, callbacks=[SimpleNamespace(**hooks)], progress=True)
    assert calls == [base.HOOKS[number] for number in (0, 1, 2, 1, 2, 3)]
    assert [message[:12] for message in caplog.messages] == ["epoch 1 of 2", "epoch 2 of 2"]
    assert "training" in capsys.readouterr().err


@pytest.mark.parametrize("kind", WITH_TREE)
@pytest.mark.parametrize(
    "mode", [{"hs": 1}, {"workers": 3, "deterministic": True}, {"max_vocab_size": 500}], ids=str
)
def test_a_checkpoint_resumes_to_the_bytes_of_an_unbroken_run(kind, corpus, mode, tmp_path):
    def stop(model):
        if model.epochs_trained == 1:
            raise KeyboardInterrupt

    stopping = [SimpleNamespace(on_epoch_begin=stop)]
    with pytest.raises(KeyboardInterrupt):
        make(kind, corpus, epochs=2, checkpoint=tmp_path / "m", callbacks=stopping, **mode)
    resumed = kind.load(tmp_path / "m")
    resumed.resume(corpus)
    assert_same(resumed, make(kind, corpus, epochs=2, **mode))


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_keep_the_corpuss_tokenizer_and_phrases(kind, tmp_path):
    texts = Corpus.from_texts([f"In New York, {n % 9} and {n % 7}." for n in range(60)])
    corpus = Phrases(texts, threshold=0.1)[texts]
    models = [make(kind, corpus)]
    if kind is not GloVe:
        corpus.save(tmp_path / "corpus")
        models += [make(kind, None, max_vocab_size=15) for _ in range(4)]
        models[1].build_vocab(corpus)
        models[2].build_vocab(corpus_file=tmp_path / "corpus")
        models[3].reset_from(models[0])
        models[4].scan_vocab(corpus)
    models[0].save(tmp_path / "m")
    expected = next(iter(corpus))
    assert any("_" in token for token in expected)
    for wv in *(m.wv for m in models), kind.load(tmp_path / "m").wv, models[0].word_vectors("sum"):
        assert wv.tokenize("In NEW York, 0 and 0.") == expected
