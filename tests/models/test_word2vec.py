import contextlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fastvec
from fastvec import Corpus
from fastvec._support import machine
from fastvec.kernels.worker import train_chunks
from fastvec.training import replicas, threads

Word2Vec = partial(fastvec.Word2Vec, vector_size=12)
VARIANTS = [{"sg": sg, "loss": loss} for loss in ("negative", "hierarchical") for sg in (1, 0)]
SOFTMAX = [{"sg": sg, "loss": "softmax"} for sg in (1, 0)]
OTHERS = [
    {"sg": 1, "share_negatives": False},
    {"share_negatives": False, "cbow_mean": 0},
    {"sg": 1, "hs": 1, "negative": 23, "window": 40},
]


@pytest.mark.parametrize("workers", [1, 8])
@pytest.mark.parametrize("variant", VARIANTS + SOFTMAX + OTHERS, ids=str)
def test_it_learns_topics_and_its_loss_falls(topics, purity, variant, workers):
    workers = min(workers, 2) if variant in SOFTMAX else workers
    model = Word2Vec(topics, workers=workers, compute_loss=True, **variant)
    assert purity(model.wv) > 0.97
    assert len(model.losses) == 5 and model.losses[-1] < model.losses[0]
    assert model.wv.vectors.flags.c_contiguous and model.wv.vectors.dtype == np.float32


@pytest.mark.parametrize(
    ("variant", "first_loss"),
    [
        ({"sg": 1, "negative": 1}, 2 - 1 / 64),
        ({"loss": "hierarchical"}, 6),
        ({"loss": "softmax"}, 6),
    ],
)
def test_loss_is_the_mean_per_prediction(variant, first_loss):
    """With outputs at zero, each decision among 64 equally frequent words costs one bit."""
    ids = np.random.default_rng(0).permutation(np.arange(64_000) % 64).reshape(-1, 8)
    model = Word2Vec(ids, alpha=0, min_alpha=0, sample=0, epochs=1, compute_loss=True, **variant)
    assert model.losses[0] / np.log(2) == pytest.approx(first_loss, abs=3e-3)


@pytest.mark.parametrize(
    "mode", [{"workers": 1}, {"workers": 7}, {"workers": 5, "deterministic": True}]
)
@pytest.mark.parametrize("shape", [(1, -1), (-1, 3)])
def test_every_token_and_pair_is_visited(topics, mode, shape):
    ids = topics.reshape(shape)
    model = Word2Vec(sg=1, sample=0, min_count=1, window=1, compute_loss=True, **mode)
    model.build_vocab(ids)
    assert model.train(ids, epochs=1) == (ids.size, ids.size)
    assert model.running_training_loss / model.losses[0] == pytest.approx(2 * (ids.size - len(ids)))


def test_one_long_line_is_shared_among_the_threads(topics, monkeypatch):
    together, trained = threading.Barrier(2, timeout=30), {}

    def train_in_pairs(worker, _):
        """Each chunk waits for another, until one worker finds no more."""
        while train_chunks(worker, 0):
            with contextlib.suppress(threading.BrokenBarrierError):
                together.wait()
        together.abort()
        trained[threading.get_ident()] = worker.words

    monkeypatch.setattr(threads, "train_chunks", train_in_pairs)
    Word2Vec(topics.reshape(1, -1), workers=2, epochs=1, sample=0, min_count=1)
    assert len(trained) == 2 and min(trained.values()) > 0.48 * topics.size


def test_one_worker_gives_the_same_bytes_in_every_process(python, topics_file):
    code = """
        import sys, zlib, fastvec
        path, seed = sys.argv[1:]
        model = fastvec.Word2Vec(corpus_file=path, vector_size=12, workers=1, seed=int(seed))
        print(zlib.crc32(model.wv.vectors))
    """
    first, again = (python(code, topics_file, 1, PYTHONHASHSEED=salt) for salt in "12")
    assert first == again != python(code, topics_file, 2)


def test_default_workers_follow_the_cores_and_the_corpus(topics, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: 64)
    assert Word2Vec().workers == 64
    assert Word2Vec(topics, epochs=1).workers == 3
    assert Word2Vec(topics % 30, epochs=1).workers == 1
    assert Word2Vec(topics % 30, epochs=1, workers=4).workers == 4


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_default_workers_follow_affinity(python):
    code = """
        import os, fastvec
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(fastvec.Word2Vec().workers)
    """
    assert python(code) == "1"


@pytest.mark.parametrize("in_place", [True, False])
def test_edits_between_epochs_take_effect(topics, in_place):
    def edit(model):
        if model.epochs_trained == 1:
            vectors, outputs = (
                each if in_place else each.astype(float)
                for each in (model.wv.vectors, model.syn1neg)
            )
            vectors[:] = outputs[:] = 0  # From here, every gradient is zero.
            model.wv.vectors, model.syn1neg = vectors, outputs

    model = Word2Vec(topics, callbacks=[SimpleNamespace(on_epoch_end=edit)])
    assert not model.wv.vectors.any() and not model.syn1neg.any()


def test_settings_are_checked_again_at_each_run(topics):
    model = Word2Vec(topics, epochs=1)
    before, model.alpha, model.min_alpha = model.wv.vectors.copy(), 0, 0
    model.train(topics)
    np.testing.assert_array_equal(model.wv.vectors, before)
    for name, value in {"alpha": -0.002, "window": 0, "vector_size": 13}.items():
        kept = getattr(model, name)
        setattr(model, name, value)
        with pytest.raises(ValueError, match=name):
            model.train(topics)
        setattr(model, name, kept)


@pytest.mark.parametrize(
    "bad",
    [
        {"vector_size": 0},
        {"window": 2.5},
        {"window": 2**31},
        {"negative": -1},
        {"negative": 0},
        {"alpha": float("nan")},
        {"min_alpha": -1},
        {"epochs": 0},
        {"sample": -1},
        {"workers": 0},
        {"sg": 2},
        {"seed": -1},
        {"min_count": "5"},
        {"loss": "nce"},
        {"loss": "softmax", "negative": 5},
        {"loss": "negative", "hs": 1},
        {"loss": "hierarchical", "hs": 0},
        {"deterministic": True, "loss": "softmax"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named_before_the_corpus_is_read(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Word2Vec(corpus_file="missing.txt", **bad)


@pytest.mark.parametrize(
    ("sentences", "cause"),
    [
        ([], "no words"),
        ([["a", "b"]], "min_count=5 removes every word"),
        ([["a"], ["b"]] * 5, "no pair"),
    ],
)
def test_a_corpus_with_nothing_to_learn(sentences, cause):
    with pytest.raises(ValueError, match=cause):
        Word2Vec(sentences)


def test_a_model_too_big_for_memory_is_refused(topics):
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*vector_size.*min_count"):
        Word2Vec(topics, vector_size=10**10)


@pytest.mark.parametrize("mode", [*VARIANTS, SOFTMAX[0], {"deterministic": True, "hs": 1}], ids=str)
def test_divergence_raises_and_leaves_the_vectors_finite(topics, mode):
    model = Word2Vec(alpha=1e4, workers=2, **mode)
    model.build_vocab(topics)
    with pytest.raises(FloatingPointError, match=r"diverged.*alpha"):
        model.train(topics[:2000])
    assert np.isfinite(model.wv.vectors).all()


@pytest.mark.parametrize("deterministic", [False, True])
def test_an_error_in_a_thread_reaches_the_caller(topics, monkeypatch, deterministic):
    def fail_off_the_main_thread(*arguments):
        assert threading.current_thread() is threading.main_thread(), "a helper failed"
        return train_chunks(*arguments)

    monkeypatch.setattr(replicas, "usable_cores", lambda: 2)
    monkeypatch.setattr(
        replicas if deterministic else threads, "train_chunks", fail_off_the_main_thread
    )
    with pytest.raises(AssertionError, match="a helper failed"):
        Word2Vec(topics, workers=2, deterministic=deterministic)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("deterministic", [False, True])
def test_ctrl_c_leaves_the_rest_of_the_epoch_undone(topics, monkeypatch, deterministic):
    workers, is_heard = set(), threading.Event()

    def hear(*_):
        is_heard.set()
        raise KeyboardInterrupt

    def interrupt(worker, pause):
        """Each worker trains one chunk, and goes on in its own way once the signal has come."""
        if worker not in workers:
            workers.add(worker)
            train_chunks(worker, 0)
            if threading.current_thread() is threading.main_thread():
                signal.pthread_kill(threading.get_ident(), signal.SIGINT)
            is_heard.wait(5)
            time.sleep(0.2)
        return train_chunks(worker, pause)

    monkeypatch.setattr(replicas if deterministic else threads, "train_chunks", interrupt)
    monkeypatch.setattr("fastvec.training.plan.PAUSE_WORK", 2**17)
    old = signal.signal(signal.SIGINT, hear)
    try:
        with pytest.raises(KeyboardInterrupt):
            Word2Vec(topics, workers=2, epochs=1, sample=0, deterministic=deterministic)
    finally:
        signal.signal(signal.SIGINT, old)
    assert 0 < sum(worker.words for worker in workers) <= 2 * max(w.queue.chunk for w in workers)


def test_full_softmax_learns_the_textbooks_sentence():
    sentence = ["you", "say", "goodbye", "and", "i", "say", "hello", "."]
    model = Word2Vec(
        [sentence], loss="softmax", window=1, min_count=1, sample=0, epochs=300, alpha=0.1
    )
    word, chance = model.predict_output_word(["you", "goodbye"])[0]
    assert word == "say" and chance > 0.9


@pytest.mark.parametrize("loss", ["negative", "hierarchical", "softmax"])
def test_predictions_sum_to_one_and_keep_to_the_topic(topics, loss):
    chances = Word2Vec(topics, loss=loss).predict_output_word([3, 11, 19], topn=600)
    assert sum(chance for _, chance in chances) == pytest.approx(1)
    assert {word % 8 for word, _ in chances[:10]} == {3}


def test_both_vectors_of_a_word(topics):
    model = Word2Vec(topics, epochs=1)
    inputs, outputs = model.wv.vectors, model.syn1neg
    kinds = {
        "input": inputs,
        "output": outputs,
        "sum": inputs + outputs,
        "concat": np.hstack([inputs, outputs]),
    }
    for kind, expected in kinds.items():
        wv = model.word_vectors(kind)
        np.testing.assert_array_equal(wv[model.wv.index_to_key], expected)
        assert not np.shares_memory(wv.vectors, expected)
    with pytest.raises(ValueError, match="no output vector per word"):
        Word2Vec(topics, epochs=1, loss="hierarchical").word_vectors("sum")


@pytest.mark.parametrize(
    "mode",
    [{"workers": 1, "hs": 1}, {"workers": 3, "deterministic": True}, {"workers": 1, "seed": None}],
)
def test_a_resumed_run_gives_the_bytes_of_an_unbroken_one(topics, tmp_path, mode):
    def keep(model):
        if model.epochs_trained == 2:
            model.save(tmp_path / "half")

    whole = Word2Vec(
        topics, compute_loss=True, callbacks=[SimpleNamespace(on_epoch_end=keep)], **mode
    )
    resumed = fastvec.Word2Vec.load(tmp_path / "half", mmap="r")
    reordered = np.vstack([topics[:-2], topics[:-3:-1]])
    for other in topics[1:], np.where(topics == 5, 9999, topics), reordered:
        with pytest.raises(ValueError, match="not the data"):
            resumed.resume(other)
    assert resumed.resume(topics)[1] == 3 * topics.size
    assert resumed.wv.vectors.tobytes() == whole.wv.vectors.tobytes()
    assert resumed.losses == whole.losses and resumed.resume(topics) == (0, 0)


@pytest.mark.parametrize("kind", [fastvec.Word2Vec, fastvec.GloVe])
def test_a_checkpoint_replaces_only_a_model(topics_file, tmp_path, kind):
    text, path = topics_file.read_bytes(), tmp_path / "mine.txt"
    path.write_bytes(text)
    with pytest.raises(ValueError, match=r"would overwrite .*mine\.txt"):
        kind(corpus_file=path, checkpoint=path)
    assert path.read_bytes() == text
    (tmp_path / "run").touch()
    for epochs in 1, 2:
        kind(corpus_file=path, vector_size=12, epochs=epochs, checkpoint=tmp_path / "run")
    assert kind.load(tmp_path / "run").epochs_trained == 2


def test_a_model_of_format_1_opens_and_goes_on_training():
    model = fastvec.Word2Vec.load(Path(__file__).parents[1] / "data" / "word2vec-v1.fastvec")
    assert (model.wv.index_to_key, model.window, model.hs, model.is_unfinished) == (
        ["a", "é", 7],
        2,
        1,
        True,
    )
    start = np.arange(36).reshape(3, 12) / 64
    for found, expected in (
        (model.wv.vectors, start),
        (model.syn1, -start),
        (model.syn1neg, start / 2),
    ):
        np.testing.assert_array_equal(found, expected)
    assert model.resume(Corpus.from_sentences([["a", "é", "a", 7, "é", "a"]]))[1] == 6
    assert len(model.losses) == 2 and (model.wv.vectors != start).any()


def test_after_divergence_a_lower_rate_trains(topics, purity):
    model = Word2Vec(alpha=1e4)
    model.build_vocab(topics)
    with pytest.raises(FloatingPointError):
        model.train(topics)
    model.train(topics, start_alpha=0.025)
    assert purity(model.wv) > 0.97


def test_ctrl_c_between_epochs_keeps_what_was_learned(topics, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    steady = {"workers": 1, "min_alpha": 0.025}
    expected, model = Word2Vec(topics, epochs=1, **steady), Word2Vec(**steady)
    model.build_vocab(topics)
    monkeypatch.setattr("fastvec.models.base.dataclasses", SimpleNamespace(replace=stop))
    with pytest.raises(KeyboardInterrupt):
        model.train(topics)
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


def test_a_window_wider_than_any_sentence_is_cut_into_the_same_chunks(topics):
    settings = {"sg": 1, "shrink_windows": False, "workers": 1, "epochs": 1}
    wide, whole = (Word2Vec(topics, window=window, **settings) for window in (9_999_999, 12))
    np.testing.assert_array_equal(wide.wv.vectors, whole.wv.vectors)


def test_a_corpus_whose_keys_were_cut_is_refused(topics):
    corpus, model = Corpus.from_sentences(topics), Word2Vec(topics, epochs=1, max_final_vocab=5e2)
    corpus.index_to_key = corpus.index_to_key[:-1]
    with pytest.raises(ValueError, match="index_to_key"):
        model.train(corpus)


def test_only_the_training_thread_may_build_a_vocabulary(topics):
    class Update:
        def on_epoch_end(self, model):
            with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="being trained"):
                pool.submit(model.build_vocab, [["other"] * 9]).result()
            model.build_vocab([["new"] * 9], update=True)

    model = fastvec.Word2Vec(vector_size=12, epochs=2)
    model.build_vocab(topics[:99])
    model.callbacks = [Update()]
    model.train(topics[:99])
    assert "new" in model.wv and "other" not in model.wv
