"""Each thread's copies of the hot rows. The workers take turns here, so that nothing is lost."""

import contextlib
import itertools

import numpy as np
import pytest

from fastvec import Word2Vec, ptb
from fastvec.kernels.worker import train_chunks
from fastvec.training import hot_rows, threads
from fastvec.training.curvature import Curvature

VARIANTS = [{"sg": sg, "hs": hs, "negative": 5 - 5 * hs} for hs in (0, 1) for sg in (1, 0)]


@pytest.fixture(scope="module")
def treebank():
    return ptb.load_corpus()


@pytest.fixture
def in_turns(monkeypatch):
    """Run all workers on this thread. A schedule yields the one that trains the next chunk."""

    def arrange(schedule, watch=lambda workers: None):
        def lead(self, tables, *_):
            queue, workers = self._queue, self._workers
            for number in schedule(len(workers)):
                self._hot.measure(tables, min(int(queue.cursor[0]), queue.end))
                if not train_chunks(workers[number], 0):
                    break
                watch(workers)
            for worker in workers:
                train_chunks(worker, 0)

        monkeypatch.setattr(threads.Threads, "_lead", lead)
        monkeypatch.setattr(threads.Crew, "run", lambda _, work, stop: work(0))

    return arrange


def loss_of(model, corpus):
    model.workers = 1
    model.train(corpus, epochs=1, start_alpha=0, end_alpha=0, compute_loss=True)
    return model.losses[-1]


def on_real_cores(count):
    return itertools.cycle(range(count))


def on_two_cores(count):
    """Two workers run at a time, and are then put to sleep for long with whatever they hold."""
    for first in itertools.cycle(range(0, count, 2)):
        yield from [first, first + 1] * 23


@pytest.mark.parametrize("schedule", [on_real_cores, on_two_cores])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_32_workers_learn_what_one_does(treebank, variant, schedule, in_turns, monkeypatch):
    settings, copies = {"vector_size": 12, "epochs": 4, "alpha": 0.05} | variant, []
    models = [Word2Vec(treebank, workers=1, **settings)]
    in_turns(schedule, lambda workers: copies.append(workers[-1].hot[0].copies.counts[0]))
    models.append(Word2Vec(treebank, workers=32, **settings))
    monkeypatch.undo()
    losses = [loss_of(model, treebank) for model in models]
    assert max(copies) > 10 and losses[1] < 1.005 * losses[0]


@pytest.mark.parametrize("workers", [1, 16])
def test_a_corpus_sorted_by_language_trains_like_a_shuffled_one(
    treebank, workers, in_turns, monkeypatch
):
    lines = [
        [f"{12 * number // 24_000}:{word}" for word in sentence]
        for number, sentence in zip(range(24_000), treebank, strict=False)
    ]
    shuffled = [lines[number] for number in np.random.default_rng(0).permutation(len(lines))]
    models = [Word2Vec(shuffled, vector_size=12, workers=1)]
    if workers > 1:
        in_turns(on_real_cores)
    models.append(Word2Vec(lines, vector_size=12, workers=workers))
    monkeypatch.undo()
    losses = [loss_of(model, shuffled) for model in models]
    assert losses[1] < 1.05 * losses[0]


def test_the_most_visited_rows_are_private(treebank, in_turns):
    seen = []
    in_turns(on_real_cores, lambda workers: seen.append(workers[0]))
    Word2Vec(treebank, vector_size=12, sg=1, workers=2, sorted_vocab=0)
    assert len(seen[-1].hot) == 2
    for table in seen[-1].hot:
        visits, held = table.copies.damping.visits, table.copies.held
        assert visits[held].min() >= np.delete(visits, held).max()


@pytest.mark.parametrize("stops_early", [False, True])
def test_at_a_low_rate_every_change_reaches_the_table_once(treebank, stops_early, monkeypatch):
    """The inputs are frozen and the outputs stay tiny, so the order of the steps does not count."""

    def outputs(uses):
        def report(self, tokens):
            calls.append(self)
            if stops_early and len(calls) == 8:
                raise KeyboardInterrupt

        calls = []
        monkeypatch.setattr(hot_rows, "_USES_PER_MERGE", uses)
        monkeypatch.setattr("fastvec._support.progress.HiddenBar.update", report)
        monkeypatch.setattr(threads.Crew, "run", lambda _, work, stop: work(0))
        model = Word2Vec(vector_size=12, hs=1, negative=0, workers=2, alpha=1e-7, min_alpha=1e-7)
        model.build_vocab(treebank)
        model.freeze(model.wv.index_to_key)
        with pytest.raises(KeyboardInterrupt) if stops_early else contextlib.nullcontext():
            model.train(treebank)
        return model.syn1

    private, shared = outputs(8), outputs(10**9)
    assert (private != shared).any()
    np.testing.assert_allclose(private, shared, atol=1e-3 * np.abs(shared).max())


def test_rows_are_shared_while_the_curvature_is_out_of_date(treebank, in_turns, monkeypatch):
    counts, measure = [], hot_rows.HotRows.measure

    def early_only(self, tables, token):
        return measure(self, tables, token) if self.schedule.earlier + token < 300_000 else 0

    monkeypatch.setattr(hot_rows.HotRows, "measure", early_only)
    in_turns(on_real_cores, lambda workers: counts.append(workers[0].hot[0].copies.counts[0]))
    Word2Vec(treebank, vector_size=12, hs=1, negative=0, workers=2, epochs=2)
    assert any(counts) and not any(counts[len(counts) // 2 :])


def test_curvature_finds_the_strong_directions():
    random = np.random.default_rng(0)
    basis, roots = np.linalg.qr(random.normal(size=(40, 40)))[0], 0.7 ** np.arange(40)
    found = Curvature.of(roots[:, None] * basis)
    np.testing.assert_allclose(found.values[:10], roots[:10] ** 2, rtol=1e-3)
    np.testing.assert_allclose(np.abs(found.directions[:10] @ basis[:10].T), np.eye(10), atol=1e-2)
