"""On a real cluster of separate processes."""

import gzip
import itertools
import os
from types import SimpleNamespace
from unittest import mock

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from fastvec import Corpus, FastText, KeyedVectors, ShardedCorpus, Word2Vec, cooccurrence
from fastvec.cli.main import main
from fastvec.cluster.training import Cluster


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 3,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def shards_of(corpus):
    return [list(shard.result()) for shard in corpus.shards]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_one_file_is_split_at_line_ends(client, tmp_path, ending):
    lines = [f"é{number} " * (number % 7) for number in range(100)]
    (tmp_path / "a.txt").write_bytes(ending.join(lines).encode("utf-8-sig"))
    whole, sharded = Corpus.from_file(tmp_path), ShardedCorpus.from_file(tmp_path / "a.txt", client)
    parts = shards_of(sharded)
    assert all(parts) == (ending != "\r")  # Such a file goes to one worker whole.
    assert [sentence for part in parts for sentence in part] == list(whole)
    assert (sharded.index_to_key, len(sharded)) == (whole.index_to_key, len(whole))
    np.testing.assert_array_equal(sharded.counts, whole.counts)


@pytest.mark.parametrize("weighting", ["flat", "distance"])
def test_counts_of_shards_add_up_exactly(client, topics, topics_file, tmp_path, weighting):
    (tmp_path / "more.gz").write_bytes(gzip.compress(b"new 1 2 new"))
    files = [topics_file, tmp_path / "more.gz"]
    for given, whole in (files, Corpus.from_file(files)), (topics, topics):
        found = cooccurrence(given, 3, weighting=weighting, client=client)
        assert (found != cooccurrence(whole, 3, weighting=weighting)).nnz == 0


@pytest.mark.parametrize("variant", [{"sg": 1}, {"loss": "hierarchical", "workers": 2}])
def test_it_learns_without_the_client_reading(client, topics_file, purity, monkeypatch, variant):
    monkeypatch.setattr("fastvec.corpus.encoding.read_blocks", None)
    model = Word2Vec(corpus_file=topics_file, client=client, vector_size=12, **variant)
    assert purity(model.wv) > 0.97 and model.corpus_total_words == 72_000


@pytest.mark.parametrize("variant", [{"sg": 1}, {"loss": "hierarchical"}])
def test_uneven_shards_learn_as_one_machine_does(client, tmp_path, variant):
    words = np.random.default_rng(0).zipf(1.3, (20_000, 12)) % 2000
    for name, part in zip("abc", np.split(words, [3000, 17_000]), strict=True):
        np.savetxt(tmp_path / f"{name}.txt.gz", part, "w%d")
    settings = {"vector_size": 16, "epochs": 2, "compute_loss": True, "workers": 1, **variant}
    sharded = ShardedCorpus.from_file(tmp_path, client)
    assert list(sharded.sizes) == [36_000, 168_000, 36_000]
    alone = Word2Vec(corpus_file=tmp_path, **settings)
    assert Word2Vec(sharded, **settings).losses[-1] < 1.03 * alone.losses[-1]


def test_subwords_learn_and_resume_to_the_same_bytes(client, topics_file, purity, tmp_path):
    def keep(model):
        if model.epochs_trained == 4:
            model.save(tmp_path / "half")

    settings = {"sg": 1, "deterministic": True, "callbacks": [SimpleNamespace(on_epoch_end=keep)]}
    whole = FastText(corpus_file=topics_file, client=client, vector_size=12, **settings)
    assert purity(whole.wv) > 0.97
    resumed = FastText.load(tmp_path / "half")
    assert (resumed.wv.bucket_vectors != whole.wv.bucket_vectors).any(axis=1).all()
    resumed.resume(corpus_file=topics_file, client=client)
    assert resumed.wv.vectors.tobytes() == whole.wv.vectors.tobytes()


def test_workers_with_no_share_of_the_corpus(client):
    model = Word2Vec([["a", "b", "c"] * 9], client=client, vector_size=12, sample=0, epochs=1)
    assert model.syn1neg.any()


def test_a_file_that_one_worker_cannot_see_is_named(client, tmp_path):
    if not os.path.exists("/proc/self/cwd"):
        pytest.skip("needs a path that differs from process to process")
    (tmp_path / "private.txt").write_text("a b")
    *seeing, blind = client.nthreads()
    client.run(os.chdir, tmp_path, workers=seeing)
    with pytest.raises(FileNotFoundError, match=f"{blind} cannot read .*private.txt"):
        Word2Vec(corpus_file="/proc/self/cwd/private.txt", client=client)


def test_the_command(client, topics_file, tmp_path, purity):
    options = ["--scheduler", client.scheduler.address, "--vector-size", "12"]
    assert main(["train", str(topics_file), "-o", str(tmp_path / "out.txt"), *options]) == 0
    assert purity(KeyedVectors.load(tmp_path / "out.txt")) > 0.97


def test_a_killed_worker_costs_no_data(client, topics_file, monkeypatch):
    def train():
        model = Word2Vec(client=client, vector_size=12, sample=0, min_count=1, sg=1)
        model.build_vocab(corpus_file=topics_file)
        return model.train(corpus_file=topics_file, epochs=2), model.wv.vectors.tobytes()

    unbroken, rounds, submit = train(), itertools.count(), Cluster._submit_round
    victim = min(client.run(os.getpid).items())[1]

    def kill_midway(*args):
        if next(rounds) == 8:
            psutil.Process(victim).kill()
        return submit(*args)

    monkeypatch.setattr(Cluster, "_submit_round", kill_midway)
    assert train() == unbroken and unbroken[0] == (144_000, 144_000)
    client.wait_for_workers(3)
    assert victim not in client.run(os.getpid).values()


def test_workers_open_their_parts_of_a_saved_corpus(client, topics, tmp_path):
    whole = Corpus.from_sentences(topics)
    whole.save(tmp_path / "saved")
    sharded = ShardedCorpus.from_file(tmp_path / "saved", client)
    parts = shards_of(sharded)
    assert all(parts) and [sentence for part in parts for sentence in part] == list(whole)
    np.testing.assert_array_equal(sharded.every(7), whole.every(7))


def test_a_run_resumes_on_the_cluster_or_off_it(client, topics_file, tmp_path):
    def keep(model):
        if model.epochs_trained == 1:
            model.save(tmp_path / "half")

    settings = {"vector_size": 12, "epochs": 2, "callbacks": [SimpleNamespace(on_epoch_end=keep)]}
    whole = Word2Vec(corpus_file=topics_file, client=client, **settings)
    resumed = Word2Vec.load(tmp_path / "half")
    resumed.resume(corpus_file=topics_file, client=client)
    assert resumed.wv.vectors.tobytes() == whole.wv.vectors.tobytes()
    assert Word2Vec.load(tmp_path / "half").resume(corpus_file=topics_file)[1] == 72_000


def test_an_adaptive_cluster_starts_and_joblib_does_not_count_its_threads(monkeypatch):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=0, threads_per_worker=7, processes=False, **options)
    with cluster, cluster.get_client() as own:
        cluster.adapt(maximum=1, interval="50ms")
        assert len(ShardedCorpus.from_corpus(Corpus.from_texts(["a b", "c"]), own)) == 2
        vectorizer = pytest.importorskip("fastvec.sklearn").TextVectorizer(n_jobs=2)
        monkeypatch.setattr(
            "fastvec.recipes.train", train := mock.Mock(return_value=KeyedVectors(2))
        )
        with joblib.parallel_config("dask"):
            vectorizer.fit(["a b"])
        assert train.call_args.kwargs["workers"] == 2
