"""On workers in this process, which start and stop quickly."""

import json
import logging

import numpy as np
import pytest
from distributed import Client, LocalCluster

from fastvec import Corpus, ShardedCorpus
from fastvec.cluster import placement
from fastvec.cluster.shards import as_shards

TEXT = "".join(f"w{number} x{number % 7}\n" for number in range(300))


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=False,
            silence_logs=logging.CRITICAL,
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    return tmp_path / "a.txt"


def sentences_of(corpus):
    return [sentence for shard in corpus.shards for sentence in shard.result(timeout=120)]


def scale(client, count):
    """Workers go as if they had crashed, without handing their data on."""
    cluster = client.cluster
    if not count:
        for address in client.nthreads():
            cluster.sync(cluster.scheduler.remove_worker, address, stimulus_id="test")
    cluster.scale(count)
    cluster.sync(cluster._correct_state)


def test_tasks_go_on_after_all_workers_restart(client, path):
    corpus = ShardedCorpus.from_file(path, client)
    sent = ShardedCorpus.from_corpus(Corpus.from_file(path), client)
    scale(client, 0)
    waiting = corpus.placement.submit(1, len, corpus.shards[1])
    scale(client, 2)
    assert sentences_of(corpus) == sentences_of(sent) == list(Corpus.from_file(path))
    assert 0 < waiting.result(timeout=120) < 300


@pytest.mark.parametrize("saved", [False, True])
def test_a_redone_reading_notices_a_changed_file(client, path, saved):
    def write(text):
        if saved:
            Corpus.from_texts(text.splitlines()).save(path)
        else:
            path.write_text(text)

    write(TEXT)
    corpus = ShardedCorpus.from_file(path, client)
    write(TEXT.replace("w8 x1\nw9 x2", "w8 x2\nw9 x1"))  # The same size, words and counts.
    scale(client, 0)
    scale(client, 1)
    with pytest.raises(ValueError, match=r"a\.txt has changed"):
        sentences_of(corpus)


def test_workers_that_are_starting_or_that_join_later_get_shards(client, path):
    client.cluster.scale(3)
    corpus = ShardedCorpus.from_file(path, client)
    assert len(corpus.shards) == 3 and corpus.spread() is corpus
    scale(client, 4)
    client.wait_for_workers(4)
    wider = as_shards(client, corpus, None)
    assert len(wider.shards) == 4 and all(wider.sizes) and corpus.spread() is wider
    assert sentences_of(wider) == sentences_of(corpus)
    path.write_text(TEXT.replace("w8 x1\nw9 x2", "w8 x2\nw9 x1"))
    scale(client, 5)
    with pytest.raises(ValueError, match="has changed"):
        wider.spread()


def test_a_scheduler_of_unknown_size_is_starting_while_workers_have_just_joined(
    client, monkeypatch
):
    with Client(client.scheduler.address, set_as_default=False) as plain:
        monkeypatch.setattr(placement, "_SETTLE_SECONDS", 1000)
        assert placement._is_starting(plain)
        monkeypatch.setattr(placement, "_SETTLE_SECONDS", 0)
        assert not placement._is_starting(plain)


def test_shards_hold_what_one_machine_reads(client, tmp_path):
    rows = [{"text": "War, and peace."}, {"text": None}] + [{"id": 1}] * 20
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "b.csv").write_text('id,text\n1,"two\nlines"\n2,\n')
    sharded = ShardedCorpus.from_file(tmp_path, client, column="text")
    whole = Corpus.from_file(tmp_path, column="text")
    assert (sentences_of(sharded), sharded.tokenizer, len(whole)) == (list(whole), "words", 24)
    np.testing.assert_array_equal(sharded.counts, whole.counts)
    with pytest.raises(ValueError, match="no column 'body'"):
        ShardedCorpus.from_file(tmp_path / "a.jsonl", client, column="body")
    with pytest.raises(ValueError, match="is CSV"):
        ShardedCorpus.from_file(tmp_path / "b.csv", client)

    (path := tmp_path / "c.txt").write_bytes(b"ab\r\n\r\ncd\r\n")
    blanks = ShardedCorpus.from_file(path, client, keep_blank=True)
    assert sentences_of(blanks) == [["ab"], [], ["cd"]]
    path.write_bytes(b"a b\n" * 99 + b"\xff\n")
    with pytest.raises(ValueError, match="line 100,"):
        ShardedCorpus.from_file(path, client)
