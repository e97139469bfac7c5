"""fastText's .bin, held against the program itself."""

import gzip
import io
import random
import shutil
import struct
import subprocess
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import KeyedVectors, load_facebook_vectors
from fastvec.formats.fasttext import FastTextModel, read_model, write_model
from fastvec.vectors.formats import save_vectors
from fastvec.vectors.subwords import FastTextKeyedVectors

SEEN = ["a", "river", "naïve", "река", "月亮", "🦊🦉"]
UNSEEN = ["rivers", "b", "naïveté", "реки", "月光", "🦊", "zzzzzz"]
HEADER_BYTES = 92


def fasttext(*arguments, text=b""):
    if not shutil.which("fasttext"):
        pytest.skip("needs the fasttext program")
    command = ["fasttext", *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout


def train(folder, method, options, encoding="utf-8", words=SEEN):
    lines = [" ".join(random.Random(n).choices(words, k=8)) for n in range(300)]
    if method == "supervised":
        lines = [f"__label__{n % 2} {line}" for n, line in enumerate(lines)]
    (folder / "text").write_bytes("\n".join(lines).encode(encoding))
    options = f"-dim 6 -bucket 300 -thread 1 -epoch 2 -t 0.5 -verbose 0 {options}".split()
    fasttext(method, "-input", folder / "text", "-output", folder / "m", *options)
    return folder / "m.bin"


def assert_as_printed(wv, path, words, encoding="utf-8"):
    printed = fasttext("print-word-vectors", path, text="\n".join(words).encode(encoding))
    expected = np.array([line.split()[1:] for line in printed.splitlines()], float)
    # It prints five digits. The absolute part is for the order of float32 sums.
    assert_allclose(wv[words], expected, rtol=5.1e-5, atol=1e-7)
    assert expected.any()


def our_vectors(words=SEEN, bucket=5000, size=6):
    wv = FastTextKeyedVectors(size, 1, 4, bucket)
    wv.index_to_key, wv.key_to_index = list(words), {word: n for n, word in enumerate(words)}
    wv.resize_vectors()
    wv.expandos["count"] = np.arange(len(words), 0, -1) * 10
    return wv


def model_of(wv, *rest):
    return FastTextModel(wv.to_contents(), *rest)


def vectors_of(model):
    return KeyedVectors.from_contents(model.contents)


def content(model, **options):
    write_model(stream := io.BytesIO(), model, **options)
    return stream.getvalue()


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    return train(tmp_path_factory.mktemp("fasttext"), "skipgram", "-loss hs -minn 1 -maxn 4 -ws 3")


def test_its_model_gives_its_vectors(theirs):
    assert_as_printed(KeyedVectors.load(theirs), theirs, [*SEEN, "</s>", *UNSEEN])


def test_its_model_is_read_whole_and_written_back_the_same(theirs):
    model = read_model(theirs, with_outputs=True)
    given = {"vector_size": 6, "window": 3, "epochs": 2, "min_count": 5, "sample": 0.5, "max_n": 4}
    assert model.settings == given | {"sg": 1, "hs": 1, "negative": 0, "bucket": 300, "min_n": 1}
    assert model.total_words == vectors_of(model).expandos["count"].sum() == 300 * 9 - 1
    assert model.outputs.any(axis=1).tolist() == [True] * len(SEEN) + [False]
    model.settings["negative"] = 5  # fastText keeps the number even where it has no use for it.
    assert content(model) == theirs.read_bytes()


def test_our_model_gives_our_vectors_there(tmp_path):
    wv = our_vectors([*SEEN, "</s>"])
    write_model(tmp_path / "m.bin", model_of(wv, {"hs": 1}))
    assert_as_printed(wv, tmp_path / "m.bin", [*SEEN, "</s>", *UNSEEN])


def test_a_classifier_gives_its_words(tmp_path):
    path = train(tmp_path, "supervised", "-minn 2 -maxn 3 -wordNgrams 2")
    model = read_model(path, with_outputs=True)
    assert sorted(vectors_of(model).index_to_key) == sorted([*SEEN, "</s>"])
    assert model.outputs is None
    assert_as_printed(vectors_of(model), path, SEEN + UNSEEN)


def test_words_in_another_encoding_keep_their_vectors(tmp_path):
    words = ["река", "ёж", "river"]
    path = train(tmp_path, "cbow", "-loss hs -minn 1 -maxn 3", "cp1251", words)
    model = read_model(path, with_outputs=True, encoding="cp1251")
    with pytest.warns(match="2 of its words are not valid utf-8"):
        escaped = load_facebook_vectors(path)
    assert_allclose(escaped[r"\xb8\xe6"], vectors_of(model)["ёж"], atol=1e-7)
    assert_as_printed(vectors_of(model), path, words, "cp1251")
    write_model(path, model, "cp1251")
    assert_as_printed(vectors_of(model), path, words, "cp1251")


def test_each_opens_the_others_file_with_gensim(tmp_path):
    gensim = pytest.importorskip("gensim.models.fasttext")
    wv, path = our_vectors(), str(tmp_path / "m.bin")
    save_vectors(wv, path, "fasttext")
    model = gensim.load_facebook_model(path)
    assert_allclose(model.wv[SEEN + UNSEEN], wv[SEEN + UNSEEN], atol=1e-7)
    gensim.save_facebook_model(model, path)
    assert_allclose(KeyedVectors.load(path)[SEEN + UNSEEN], wv[SEEN + UNSEEN], atol=1e-7)


def test_buckets_without_a_row_take_no_memory_again(tmp_path):
    wv, outputs = our_vectors(), np.ones((len(SEEN) - 1, 6), np.float32)
    write_model(tmp_path / "m.bin.gz", model_of(wv, {"hs": 1}, outputs, 99))
    model = read_model(tmp_path / "m.bin.gz", with_outputs=True)
    assert (
        vectors_of(model).used_buckets.tolist() == sorted(wv.used_buckets)
        and model.total_words == 99
    )
    assert_array_equal(vectors_of(model)[SEEN + UNSEEN], wv[SEEN + UNSEEN])
    assert_array_equal(model.outputs, np.vstack([outputs, np.zeros(6)]))
    first = KeyedVectors.load(tmp_path / "m.bin.gz", limit=2)
    assert first.index_to_key == SEEN[:2]
    assert_array_equal(first[SEEN[:2] + UNSEEN], wv[SEEN[:2] + UNSEEN])


def test_a_model_from_before_the_signature():
    wv = our_vectors(bucket=50)
    data = content(model_of(wv))
    inputs = HEADER_BYTES + sum(len(word.encode()) + 10 for word in SEEN)
    outputs = inputs + 17 + 4 * 6 * (len(SEEN) + 50)
    old = data[8:84] + data[HEADER_BYTES:inputs] + data[inputs + 1 : outputs] + data[outputs + 1 :]
    assert_array_equal(KeyedVectors.load(io.BytesIO(old))[SEEN + UNSEEN], wv[SEEN + UNSEEN])

    # Those models gave the end of a sentence n-grams too. With one bucket, they are its row.
    wv = our_vectors(["</s>", "a"], bucket=1)
    data, ngrams = content(model_of(wv)), 4 + 5 + 4 + 3
    old = data[8:84] + data[HEADER_BYTES:117] + data[118:206] + data[207:]
    expected = (wv.vectors_vocab[0] + ngrams * wv.bucket_vectors[0]) / (ngrams + 1)
    assert_allclose(KeyedVectors.load(io.BytesIO(old))["</s>"], expected, atol=1e-7)


def test_a_classifier_of_version_11_has_no_ngrams():
    data = bytearray(content(model_of(wv := our_vectors())))
    struct.pack_into("<i", data, 4, 11)
    struct.pack_into("<i", data, 36, 3)
    struct.pack_into("<q", data, len(data) - 4 * 6 * len(SEEN) - 16, 0)
    assert_array_equal(KeyedVectors.load(io.BytesIO(data)).vectors, wv.vectors_vocab)


def test_many_words_cross_the_readers_buffers():
    words = [f"w{n}" for n in range(9000)] + ["long" * 20_000]
    wv = KeyedVectors.from_arrays(words, np.ones((len(words), 1)), range(len(words)))
    save_vectors(wv, stream := io.BytesIO(), "fasttext")
    loaded = KeyedVectors.load(io.BytesIO(stream.getvalue()))
    assert loaded.index_to_key == words
    assert_array_equal(loaded.expandos["count"], range(len(words)))


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_truncated_model_is_an_error(tmp_path, suffix):
    data, path = content(model_of(our_vectors(bucket=9))), tmp_path / f"m.bin{suffix}"
    for end in [*range(4, len(data), 23), len(data) - 1]:
        path.write_bytes(gzip.compress(data[:end]) if suffix else data[:end])
        with pytest.raises(ValueError, match=f"m.bin{suffix} is truncated"):
            KeyedVectors.load(path)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_loading_does_not_hold_the_matrix_twice(tmp_path, suffix):
    wv, path = our_vectors(bucket=50_000, size=100), tmp_path / f"m.bin{suffix}"
    wv.used_buckets, wv.bucket_vectors = np.arange(50_000), np.ones((50_000, 100), np.float32)
    write_model(path, model_of(wv))
    load_facebook_vectors(path)  # What this imports is not counted.
    tracemalloc.start()
    try:
        load_facebook_vectors(path)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * wv.bucket_vectors.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("words", [["a\0b"], [1, "1"], ["月"]])
def test_a_word_that_would_not_read_back_is_refused(words):
    with pytest.raises(ValueError, match="cannot save the key"):
        content(model_of(our_vectors(words)), encoding="latin-1")
