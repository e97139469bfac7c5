import pickle
import re
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastvec
from fastvec import KeyedVectors
from fastvec.models.fasttext import ft_ngram_hashes, load_facebook_model, save_facebook_model

FastText = partial(fastvec.FastText, vector_size=12, bucket=5000)
VARIANTS = [{"sg": sg, "loss": loss} for loss in ("negative", "hierarchical") for sg in (1, 0)]
STEMS = ["river", "naïve", "река", "月亮光", "🦊🦉🦊", "stone", "café", "cloud"]
UNSEEN = [f"{stem}ish" for stem in STEMS]


@pytest.fixture(scope="module")
def text(topics):
    """A word's stem tells its topic."""
    return [[f"{STEMS[word % 8]}{word // 8}" for word in row] for row in topics[:2000].tolist()]


@pytest.fixture(scope="module")
def model(text):
    return FastText(text, workers=1, epochs=2)


@pytest.mark.parametrize(
    "mode", [{"workers": 1}, {"workers": 4}, {"workers": 4, "deterministic": True}], ids=str
)
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_it_learns_topics_that_spelling_does_not_tell(topics, purity, variant, mode):
    model = FastText(topics.astype(str), compute_loss=True, **variant, **mode)
    assert purity(model.wv) > 0.9 and model.losses[-1] < model.losses[0]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_an_unseen_word_lands_in_the_topic_of_its_stem(text, variant):
    """Words of one topic but of another stem share no n-gram with it."""
    others = [[str(number_of(word)) for word in row] for row in text]
    mixed = [a[::2] + b[1::2] for a, b in zip(text, others, strict=True)]
    wv = FastText(mixed, bucket=10**6, **variant).wv
    numbers = [key for key in wv.index_to_key if key.isdigit()]
    for topic, word in enumerate(UNSEEN):
        assert word in wv and word not in wv.key_to_index
        assert int(wv.most_similar_to_given(word, numbers)) % 8 == topic


def number_of(word):
    stem = word.rstrip("0123456789")
    return 8 * int(word.removeprefix(stem)) + STEMS.index(stem)


def test_only_buckets_in_use_have_rows_and_a_word_is_the_mean_of_its_own(text):
    wv = FastText(text, bucket=2_000_000, epochs=1).wv
    hashes = {key: ft_ngram_hashes(key, 3, 6, 2_000_000) for key in wv.index_to_key}
    rows = dict(zip(wv.used_buckets.tolist(), wv.bucket_vectors, strict=True))
    assert rows.keys() == set().union(*hashes.values())
    for own, (key, buckets) in zip(wv.vectors_vocab, hashes.items(), strict=True):
        assert_allclose(wv[key], np.mean([own, *map(rows.get, buckets)], axis=0), atol=1e-6)
    assert not wv["zzzz"].any()


@pytest.mark.parametrize(
    "sizes", [{"max_n": 0}, {"bucket": 0}, {"min_n": 50, "max_n": 50}], ids=str
)
@pytest.mark.parametrize("mode", [{}, {"deterministic": True}], ids=str)
def test_without_ngrams_it_is_word2vec(topics, purity, sizes, mode, tmp_path):
    FastText(topics.astype(str), workers=2, **sizes, **mode).save(tmp_path / "m")
    wv = KeyedVectors.load(tmp_path / "m")
    assert purity(wv) > 0.97 and not len(wv.bucket_vectors)
    assert_array_equal(wv.vectors, wv.vectors_vocab)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("length", [400, 20_000])
def test_a_line_of_dashes_does_no_harm(topics, purity, variant, length):
    text = [[*map(str, row), *["-" * length] * (n % 40 == 0)] for n, row in enumerate(topics)]
    wv = FastText(text, workers=1, **variant).wv
    assert purity(wv.vectors_for_all(map(str, range(600)))) > 0.9


def test_integer_keys_train(topics, purity, tmp_path):
    FastText(topics, epochs=10, workers=1).save(tmp_path / "m")
    wv = fastvec.FastText.load(tmp_path / "m").wv
    assert purity(wv) > 0.97 and 5 in wv.key_to_index and 600 not in wv


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}], ids=str)
def test_an_update_keeps_every_vector_and_trains_the_new_words(text, settings):
    model = FastText(text, epochs=1, bucket=10**6, sample=0, **settings)
    keys, before, buckets = model.wv.index_to_key, model.wv.vectors, len(model.wv.used_buckets)
    more = [["riverbank", "quartz", *row] for row in text[:50]]
    model.build_vocab(more, update=True)
    assert_allclose(model.wv[keys], before, atol=1e-7)
    start = model.wv.bucket_vectors[buckets:].copy()
    model.train(more)
    assert len(start) and (model.wv.bucket_vectors[buckets:] != start).any(axis=1).all()


def test_a_key_that_was_added_keeps_its_vector_and_trains(model):
    model = pickle.loads(pickle.dumps(model))
    model.wv["quartz"] = np.ones(12)
    model.train([["quartz", "river1"]] * 9, start_alpha=0, end_alpha=0)
    assert_allclose(model.wv["quartz"], 1, rtol=1e-5)
    model.train([["quartz", "river1"]] * 9, start_alpha=0.025)
    assert model.wv["quartzes"].any()


def test_starting_from_vectors_and_freezing_them(text, model):
    frozen = ["river1", "река2"]
    other = FastText(text, start_from=model, freeze=frozen, seed=2, epochs=1)
    assert_allclose(other.wv[frozen], model.wv[frozen], atol=1e-5)
    assert np.abs(other.wv["stone1"] - model.wv["stone1"]).max() > 1e-3


def test_a_file_and_its_vectors_answer_for_unseen_words(model, tmp_path):
    model.save(tmp_path / "m.gz")
    loaded = fastvec.FastText.load(tmp_path / "m.gz")
    assert loaded.settings == model.settings
    for wv in loaded.wv, KeyedVectors.load(tmp_path / "m.gz"):
        assert_array_equal(wv[[*UNSEEN, "river1"]], model.wv[[*UNSEEN, "river1"]])


def test_a_model_without_a_vocabulary_is_saved_too(text, model, tmp_path):
    FastText(workers=1, epochs=2).save(tmp_path / "m")
    loaded = fastvec.FastText.load(tmp_path / "m")
    loaded.build_vocab(text)
    loaded.train(text)
    assert_array_equal(loaded.wv.vectors, model.wv.vectors)


@pytest.mark.parametrize(
    "bad", [{"min_n": -1}, {"bucket": 2**31}, {"loss": "softmax"}, {"word_ngrams": 2}], ids=str
)
def test_a_bad_setting_is_refused_before_the_corpus_is_read(bad):
    with pytest.raises((ValueError, NotImplementedError), match=next(iter(bad))):
        FastText(corpus_file="missing.txt", **bad)


# fastText's own files


def fasttext(*arguments, text=""):
    if not shutil.which("fasttext"):
        pytest.skip("needs the fasttext program")
    command = ["fasttext", *map(str, arguments)]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True)


def assert_as_printed(wv, path):
    words = [*UNSEEN, *(f"{stem}1" for stem in STEMS)]
    printed = fasttext("print-word-vectors", path, text="\n".join(words)).stdout
    expected = np.array([line.split()[1:] for line in printed.splitlines()], float)
    assert_allclose(wv[words], expected, rtol=5.1e-5, atol=3e-7)
    assert expected.any(axis=1).all()


def loss_on(model, text):
    model.train(text, epochs=1, start_alpha=0, end_alpha=0, compute_loss=True)
    return model.losses[-1]


@pytest.mark.parametrize(("method", "loss"), [("skipgram", "hs"), ("cbow", "hs"), ("cbow", "ns")])
def test_the_programs_model_gives_its_vectors_and_its_loss(text, method, loss, tmp_path):
    (tmp_path / "text").write_text("\n".join(map(" ".join, text)), "utf-8")
    options = f"-dim 12 -bucket 5000 -thread 1 -t 1 -ws 3 -verbose 1 -loss {loss}".split()
    log = fasttext(method, "-input", tmp_path / "text", "-output", tmp_path / "m", *options).stderr
    mean_loss = float(re.findall(rb"avg.loss: *([\d.]+)", log)[-1])
    model = load_facebook_model(tmp_path / "m.bin")
    assert_as_printed(model.wv, tmp_path / "m.bin")
    assert (model.sg, model.hs, model.window) == (method == "skipgram", loss == "hs", 3)
    # The program reports the mean over its run, in which the loss falls early.
    ended = [[*row, "</s>"] for row in text]
    assert 0.85 * mean_loss < loss_on(model, ended) < 1.02 * mean_loss
    save_facebook_model(model, tmp_path / "again.bin")
    outputs = 4 * 12 * len(model.wv)
    first, again = ((tmp_path / name).read_bytes()[-outputs:] for name in ("m.bin", "again.bin"))
    assert_array_equal(np.frombuffer(again, "<f4"), np.frombuffer(first, "<f4"))


@pytest.mark.parametrize("variant", VARIANTS[1:3], ids=str)
def test_our_model_opens_in_the_program_and_comes_back_whole(text, variant, tmp_path):
    model = FastText(text, epochs=2, workers=1, **variant)
    save_facebook_model(model, tmp_path / "m.bin")
    loaded = load_facebook_model(tmp_path / "m.bin")
    assert loss_on(loaded, text) == pytest.approx(loss_on(model, text), rel=1e-5)
    with pytest.raises(ValueError, match="load_facebook_model"):
        fastvec.FastText.load(tmp_path / "m.bin")
    assert_as_printed(model.wv, tmp_path / "m.bin")


def test_a_tree_that_the_format_cannot_hold_is_reported(text, tmp_path):
    model = FastText(text, epochs=1, loss="hierarchical")
    model.build_vocab([["quartz"] * 999], update=True)
    with pytest.warns(UserWarning, match="not syn1"):
        save_facebook_model(model, tmp_path / "m.bin")
    loaded = load_facebook_model(tmp_path / "m.bin")
    assert_allclose(loaded.wv.vectors, model.wv.vectors, atol=1e-7)
    assert not loaded.syn1.any()


def test_a_classifier_is_no_model_to_train_on(tmp_path):
    (tmp_path / "text").write_text("__label__a x y\n__label__b y z\n")
    fasttext("supervised", "-input", tmp_path / "text", "-output", tmp_path / "m", "-thread", 1)
    with pytest.raises(NotImplementedError, match="load_facebook_vectors"):
        load_facebook_model(tmp_path / "m.bin")


def test_under_gensims_names_row_b_is_bucket_b(topics, tmp_path):
    model = FastText(topics[:300], workers=1, epochs=1)
    wv, used = model.wv, len(model.wv.bucket_vectors)
    model.freeze([5])
    unseen, (_, rows), buckets = wv["5599"], wv.ngram_rows(["5599"]), wv.buckets
    model.save(tmp_path / "before")
    assert rows.tolist() == ft_ngram_hashes("5599", 3, 6, 5000) == buckets[rows].tolist()
    assert len(wv.bucket_vectors) == used < len(wv.vectors_ngrams) == len(buckets) == 5000
    np.testing.assert_allclose(wv.vectors_ngrams[rows].mean(axis=0), unseen, atol=1e-7)
    assert np.flatnonzero(wv.vectors_ngrams_lockf == 0).tolist() == sorted(wv.ngram_rows([5])[1])
    model.save(tmp_path / "after")
    again = [fastvec.Word2Vec.load(tmp_path / name) for name in ("before", "after")]
    assert len(again[1].wv.bucket_vectors) == used
    for each in model, *again:
        each.train(topics[:300])
        np.testing.assert_allclose(each.wv.vectors, wv.vectors, atol=1e-6)
    wv.vectors_ngrams[rows] = 1
    assert (wv["5599"] == 1).all()


def test_a_callback_may_read_or_assign_gensims_table(topics):
    class Assign:
        def on_epoch_end(self, model):
            assert model.wv.vectors_ngrams.flags.writeable == (model.epochs_trained > 1)
            model.wv.vectors_ngrams = model.wv.vectors_ngrams.copy()

    plain, edited = (FastText(topics[:300], workers=1, callbacks=c) for c in ([], [Assign()]))
    np.testing.assert_allclose(edited.wv.vectors, plain.wv.vectors, atol=1e-6)


def test_buckets_without_ngram_lengths_are_no_subwords():
    rows = np.ones((4, 2), np.float32)
    wv = fastvec.FastTextKeyedVectors.from_subwords(["a"], 3 * rows[:1], rows, 0, 0, 4)
    assert "unseen" not in wv and wv.embed(["a unseen"]).tolist() == [[3, 3]]


def test_gensims_older_name_opens_a_bin_file(topics, tmp_path):
    fastvec.save_facebook_model(model := FastText(topics[:50]), tmp_path / "m.bin")
    loaded = fastvec.FastText.load_fasttext_format(tmp_path / "m.bin")
    np.testing.assert_allclose(loaded.wv["5599"], model.wv["5599"], atol=1e-6)


def test_a_compressed_table_can_stand_in_for_gensims():
    class Table:
        shape, dtype = (7, 2), np.float16

        def __getitem__(self, row):
            return np.array([int(row), 1], self.dtype)

    wv = fastvec.FastTextKeyedVectors(2, 3, 3, 7)
    wv.vectors_ngrams = table = Table()
    assert wv.vectors_ngrams is table
    assert wv["ab"].tolist() == [np.mean(ft_ngram_hashes("ab", 3, 3, 7)), 1]
