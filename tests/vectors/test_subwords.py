import copy
import pickle
import shutil
import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import FastText, KeyedVectors
from fastvec._support.warmth import brief_process
from fastvec.subwords.ngrams import (
    compute_ngrams,
    compute_ngrams_bytes,
    ft_hash_bytes,
    ft_ngram_hashes,
    ngram_buckets,
)
from fastvec.subwords.table import NgramTable
from fastvec.vectors import FastTextKeyedVectors

SEEN = ["night", "nights", "café", "ночь", "夜晚", "🌙✨", "a", "</s>"]
UNSEEN = ["knight", "ночной", "晚上好", "x🌙é", "b"]


def random_subwords(words=SEEN, min_n=2, max_n=4, bucket=5000):
    wv = FastTextKeyedVectors(12, min_n, max_n, bucket)
    wv.index_to_key, wv.key_to_index = list(words), {word: n for n, word in enumerate(words)}
    wv.resize_vectors()
    wv.expandos["count"] = np.arange(len(words))
    order = np.random.default_rng(0).permutation(len(wv.used_buckets))
    wv.used_buckets, wv.bucket_vectors = wv.used_buckets[order], wv.bucket_vectors[order]
    return wv


@pytest.fixture
def wv():
    return random_subwords()


def naive_ngrams(word, min_n, max_n):
    text = f"<{word}>"
    return [
        text[start : start + n].encode("utf-8", "surrogatepass")
        for start in range(len(text) if word != "</s>" else 0)
        for n in range(max(min_n, 1), min(max_n, len(text) - start) + 1)
        if n > 1 or 0 < start < len(text) - 1
    ]


def naive_hash(data):
    state = 2166136261
    for byte in data:
        state = (state ^ (byte if byte < 128 else byte - 256)) * 16777619 % 2**32
    return state


@given(
    st.lists(st.text(max_size=8) | st.sampled_from([*SEEN, "\ud800"]), max_size=5),
    st.integers(0, 5),
    st.integers(0, 12),
    st.sampled_from([1, 1000, 2**31 - 1]),
)
def test_buckets_follow_the_definition(words, min_n, max_n, bucket):
    starts, buckets = ngram_buckets(words, min_n, max_n, bucket)
    assert (starts.dtype, buckets.dtype, starts[-1]) == (np.int64, np.int32, len(buckets))
    with brief_process():
        without_kernel = ngram_buckets(words, min_n, max_n, bucket)
    for found, expected in zip(without_kernel, (starts, buckets), strict=True):
        assert_array_equal(found, expected, strict=True)
    for word, start, end in zip(words, starts[:-1], starts[1:], strict=True):
        ngrams = naive_ngrams(word, min_n, max_n)
        assert compute_ngrams_bytes(word, min_n, max_n) == ngrams
        assert buckets[start:end].tolist() == [naive_hash(ngram) % bucket for ngram in ngrams]


def test_a_word_may_be_bytes_that_are_cut_off():
    expected = [naive_hash(ngram) % 999 for ngram in (b"<a", b"a\xe2\x82", b"\xe2\x82>")]
    assert ngram_buckets([b"a\xe2\x82"], 2, 2, 999)[1].tolist() == expected


def test_many_words_are_hashed_and_composed_as_single_ones():
    wv = random_subwords([f"w{n}é" for n in range(17_000)], bucket=300)
    for row in 0, 4095, 4096, 16_383, 16_384, 16_999:
        rows = [wv.used_buckets.tolist().index(bucket) for bucket in wv.buckets_word[row]]
        mean = np.vstack([wv.vectors_vocab[row], wv.bucket_vectors[rows]]).mean(axis=0)
        assert_allclose(wv.vectors[row], mean, atol=1e-7)


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs the fasttext program")
@pytest.mark.parametrize(("min_n", "max_n"), [(3, 6), (1, 2)])
def test_vectors_equal_those_of_the_fasttext_program(tmp_path, min_n, max_n):
    (tmp_path / "text").write_text((" ".join(SEEN[:-1]) + "\n") * 20, "utf-8")
    options = f"-dim 4 -bucket 500 -thread 1 -minCount 1 -epoch 1 -minn {min_n} -maxn {max_n}"
    # The softmax needs no table of negatives, which takes most of so small a run.
    line = f"fasttext skipgram -input text -output model -loss softmax {options}"
    subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True)
    printed = subprocess.check_output(
        ["fasttext", "print-word-vectors", "model.bin"],
        input=" ".join(SEEN + UNSEEN).encode(),
        cwd=tmp_path,
    )
    model = (tmp_path / "model.bin").read_bytes()
    start = model.index(struct.pack("<qq", len(SEEN) + 500, 4)) + 16
    matrix = np.frombuffer(model, "<f4", (len(SEEN) + 500) * 4, start).reshape(-1, 4)
    keys = KeyedVectors.load(tmp_path / "model.vec").index_to_key
    wv = FastTextKeyedVectors.from_subwords(
        keys, matrix[: len(keys)], matrix[len(keys) :], min_n, max_n, 500
    )
    expected = [list(map(float, line.split()[1:])) for line in printed.splitlines()]
    assert_allclose(wv[SEEN + UNSEEN], expected, rtol=1e-4, atol=1e-7)


@pytest.mark.filterwarnings("error")
def test_a_bucket_with_no_row_counts_as_zeros(wv):
    full = np.zeros((wv.bucket, 12), np.float32)
    full[wv.used_buckets] = wv.bucket_vectors
    buckets = ft_ngram_hashes("knight", 2, 4, wv.bucket)
    assert 0 < np.isin(buckets, wv.used_buckets).mean() < 1
    assert_allclose(wv["knight"], full[buckets].mean(axis=0), atol=1e-7)
    assert not wv["qq"].any() and not wv.get_vector("qq", norm=True).any()
    assert not random_subwords(min_n=5, max_n=5)[""].any()
    assert_array_equal(wv["</s>"], wv.vectors_vocab[-1])
    with pytest.raises(KeyError):
        random_subwords(bucket=0)["knight"]


def test_every_query_takes_an_unseen_word(wv):
    assert "knight" in wv and not wv.has_index_for("knight") and 99 not in wv
    plain = wv.vectors_for_all([*SEEN, "knight"], copy_vecattrs=True)
    assert type(plain) is KeyedVectors and plain.get_vecattr("knight", "count") == 0
    assert wv.vectors_for_all(["knight", "a"], allow_inference=False).index_to_key == ["a"]
    for query in (
        lambda v: dict(v.most_similar("knight")),
        lambda v: dict(v.most_similar_batch(["knight"])[0]),
        lambda v: dict(v.most_similar_cosmul(["knight", "a"], "café")),
        lambda v: dict(v.most_similar("night", among=["knight", "a"])),
        lambda v: v.most_similar_to_given("night", ["a", "knight"]),
        lambda v: [v.rank("knight", "a"), v.rank("night", "knight"), v.distance("knight", "a")],
        lambda v: v.distances("knight", ["a", "knight"]),
        lambda v: v.n_similarity(["knight"], ["a", "night"]),
        lambda v: v.doesnt_match(["knight", "night", "nights", "a"]),
        lambda v: v.matrix_for(["knight"])[0],
    ):
        assert query(wv) == pytest.approx(query(plain), abs=1e-6)
    assert_array_equal(wv.get_sentence_vector(["knight"]), plain.get_mean_vector(["knight"]))


def test_edits_survive_composing_again(wv):
    before = wv[SEEN + UNSEEN]
    wv.sort_by_descending_frequency()
    wv[["new", "night"]] = np.ones((2, 12))
    wv.adjust_vectors()
    assert wv.index_to_key == [*SEEN[::-1], "new"]
    assert_allclose(wv[["new", "night"]], 1, rtol=1e-6)
    assert_array_equal(wv[SEEN[1:] + UNSEEN], before[1:])


def test_look_ups_follow_training(wv):
    with wv.derived_from(wv.composed_vectors):
        before = wv.vectors
        wv.bucket_vectors += 1
        assert_array_equal(wv[SEEN], wv.vectors)
        assert (wv["night"] > before[0]).all()
    assert_array_equal(wv.vectors, wv.composed_vectors())


@pytest.mark.parametrize("mmap", [None, "r"])
def test_files_and_copies_keep_the_subwords(wv, tmp_path, mmap):
    wv.vectors_vocab_lockf = np.arange(len(wv), dtype=np.float32)
    wv.bucket_locks = np.arange(len(wv.used_buckets), dtype=np.float32)
    wv.save(tmp_path / "v")
    loaded = KeyedVectors.load(tmp_path / "v", mmap)
    for other in loaded, copy.deepcopy(wv), pickle.loads(pickle.dumps(wv, 0)):
        assert type(other) is FastTextKeyedVectors
        assert_array_equal(other[SEEN + UNSEEN], wv[SEEN + UNSEEN])
        for name in "vectors_vocab", "used_buckets", "vectors_vocab_lockf", "bucket_locks":
            assert_array_equal(getattr(other, name), getattr(wv, name))
    wv.used_buckets = np.zeros_like(wv.used_buckets)
    with pytest.raises(ValueError, match="distinct"):
        wv.save(tmp_path / "other")


def test_against_gensim():
    theirs = pytest.importorskip("gensim.models.fasttext")
    for word in SEEN[:-1]:
        assert compute_ngrams(word, 1, 4) == theirs.compute_ngrams(word, 1, 4)
        assert ft_ngram_hashes(word, 1, 4, 999) == theirs.ft_ngram_hashes(word, 1, 4, 999)
        assert ft_hash_bytes(word.encode()) == theirs.ft_hash_bytes(word.encode())
    wv = random_subwords(SEEN[:-1])
    converted = wv.to_gensim()
    converted.adjust_vectors()
    for other in converted, KeyedVectors.from_gensim(converted):
        assert_allclose(other[SEEN[:-1] + UNSEEN], wv[SEEN[:-1] + UNSEEN], atol=1e-7)


@given(st.lists(st.text(max_size=9) | st.binary(max_size=9) | st.just("</s>")), st.data())
def test_the_kernels_give_the_bytes_of_their_twins(words, data):
    sizes = data.draw(st.tuples(st.integers(0, 4), st.integers(0, 12), st.integers(1, 99)))
    used = (
        np.random.default_rng(0)
        .permutation(sizes[2])
        .astype(np.int32)[: data.draw(st.integers(0, 99))]
    )
    table = NgramTable.of(*sizes, used, np.random.default_rng(0).random((len(used), 5), np.float32))
    found = []
    for is_wanted in True, False:
        with pytest.MonkeyPatch.context() as patch:
            for module in "ngrams", "table":
                patch.setattr(
                    f"fastvec.subwords.{module}.wants_kernels", lambda _, so=is_wanted: so
                )
            found.append([*ngram_buckets(words, *sizes), table.means(words, None)])
    for by_kernel, by_twin in zip(*found, strict=True):
        assert by_kernel.dtype == by_twin.dtype and by_kernel.tobytes() == by_twin.tobytes()


def test_a_token_with_no_known_ngram_is_left_out_of_a_texts_mean():
    wv = FastText([["the", "car"]] * 9, vector_size=12).wv
    np.testing.assert_array_equal(wv.embed([["car", "?", "!"]]), wv.embed([["car"]]))
