"""`Word2Vec` as programs written for gensim use it, against gensim where there is one answer."""

import copy
import gzip
import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastvec
from fastvec import KeyedVectors, Word2Vec
from fastvec.corpus import corpus as corpus_module
from fastvec.corpus import sources

gensim = pytest.importorskip("gensim.models.word2vec")

OPTIONS = {"vector_size": 12, "min_count": 1, "workers": 1, "epochs": 2}


def make_sentences(seed, words, lines=150):
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, words + 1)
    lengths = rng.integers(0, 14, lines)
    return [[f"w{n}" for n in rng.choice(words, k, p=chances / chances.sum())] for k in lengths]


TEXT, MORE = make_sentences(0, 80), make_sentences(1, 120, 60)


def ours(sentences=TEXT, **options):
    return Word2Vec(sentences, **OPTIONS | options)


def both(sentences=None, **options):
    return ours(sentences, **options), gensim.Word2Vec(sentences, **OPTIONS | options)


def words_of(model):
    return [(key, model.wv.get_vecattr(key, "count")) for key in model.wv.index_to_key]


def state_of(model):
    names = "alpha min_alpha epochs compute_loss corpus_count corpus_total_words train_count"
    arrays = [model.wv.vectors, model.wv.vectors_lockf]
    arrays += [getattr(model, name) for name in ("syn1", "syn1neg") if hasattr(model, name)]
    values = [getattr(model, name) for name in names.split()]
    return words_of(model), values, [array.tolist() for array in arrays]


def rule(word, count, min_count):
    return {"w0": 1, "w70": 2, "w71": 2}.get(word, 0)


class Hooks:
    """Not derived from gensim's class, which any object with its hooks may replace."""

    def __init__(self, **actions):
        for hook in "on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end":
            setattr(self, hook, actions.get(hook, lambda model: None))


# The vocabulary


@pytest.mark.parametrize("trim_rule", [None, rule])
@pytest.mark.parametrize(
    "options",
    [
        {"min_count": 0},
        {"min_count": 4},
        {"sorted_vocab": 0},
        {"max_final_vocab": 20},
        {"max_final_vocab": 500, "min_count": 3},
        {"max_vocab_size": 30},
        {"max_vocab_size": 10**6},
    ],
    ids=str,
)
def test_vocabulary_and_its_update_are_gensims(options, trim_rule):
    mine, theirs = both(**options)
    for sentences, update in (TEXT, False), (MORE, True):
        for model in mine, theirs:
            model.build_vocab(sentences, update=update, trim_rule=trim_rule, keep_raw_vocab=True)
        assert words_of(mine) == words_of(theirs)
        for name in "corpus_count", "corpus_total_words", "effective_min_count", "raw_vocab":
            assert getattr(mine, name) == getattr(theirs, name)
        assert mine.syn1neg.shape == mine.wv.vectors.shape == theirs.wv.vectors.shape
        if not update:
            assert_array_equal(mine.wv.vectors, theirs.wv.vectors)


def test_vocabulary_from_frequencies_is_gensims():
    mine, theirs = both(min_count=2, max_vocab_size=2)
    for counts, update in ({"a": 3, "b": 1, "c": 9, "d": 3}, False), ({"a": 1, "e": 7}, True):
        given = dict(counts)
        for model in mine, theirs:
            model.build_vocab_from_freq(given, corpus_count=4, update=update)
        assert (words_of(mine), mine.corpus_count, given) == (words_of(theirs), 4, counts)


@pytest.mark.parametrize("sample", [0, 1e-2, 20])
def test_the_steps_of_build_vocab_report_as_gensims(sample):
    mine, theirs = both(min_count=3, sample=sample)
    assert mine.scan_vocab(TEXT) == theirs.scan_vocab(TEXT)
    assert mine.prepare_vocab() == theirs.prepare_vocab()
    mine.prepare_weights()
    assert mine.train(TEXT)[1] == 2 * sum(map(len, TEXT))


def test_a_dry_run_keeps_the_counts_and_the_trained_model():
    model = ours()
    before = words_of(model), model.wv.vectors.tolist()
    model.build_vocab(MORE, dry_run=True)
    assert sum(model.raw_vocab.values()) == sum(map(len, MORE))
    assert (words_of(model), model.wv.vectors.tolist()) == before


def test_an_update_keeps_what_was_learned_and_trains_new_words():
    model = ours()
    model.freeze(["w3"])
    model.wv.add_vectors(["added"], np.ones((1, 12)))
    vectors, outputs = model.wv.vectors.copy(), model.syn1neg.copy()
    model.build_vocab(MORE, update=True)
    assert_array_equal(model.wv.vectors[: len(vectors)], vectors)
    assert_array_equal(model.syn1neg[: len(outputs)], outputs)
    start = model.wv.vectors.copy()
    model.sample = 0
    model.train(MORE)
    moved = (model.wv.vectors != start).any(axis=1)
    assert moved[len(vectors) :].mean() > 0.9
    assert not moved[model.wv.get_index("w3")]


def test_reset_from_copies_the_vocabulary_of_either_librarys_model():
    for other in both(MORE):
        model, before = ours(), words_of(other)
        model.reset_from(other)
        assert (words_of(model), model.corpus_count) == (before, other.corpus_count)
        assert not model.syn1neg.any()
        model.build_vocab(TEXT, update=True)
        assert words_of(other) == before


# Training


@pytest.mark.parametrize("sample", [0, 1e-2])
def test_train_returns_effective_and_raw_words(sample):
    results = []
    for model in both(min_count=4, sample=sample):
        model.build_vocab(TEXT)
        results.append(model.train(TEXT, total_examples=len(TEXT), epochs=20))
        assert (model.epochs, model.train_count) == (20, 1)
    (effective, raw), expected = results
    assert raw == expected[1]
    assert effective == pytest.approx(expected[0], rel=0.03 if sample else 0)


@pytest.mark.parametrize("size", [{"total_examples": 150}, {"total_words": 2000}])
def test_the_rate_follows_the_arguments_of_train(size):
    model, rates = ours(), []
    hooks = Hooks(on_epoch_begin=lambda model: rates.append(model.min_alpha_yet_reached))
    model.train(TEXT, epochs=4, start_alpha=0.05, end_alpha=0.01, callbacks=[hooks], **size)
    assert rates == pytest.approx([0.05, 0.04, 0.03, 0.02])
    assert (model.alpha, model.min_alpha) == (0.05, 0.01)
    before = model.wv.vectors.copy()
    model.train(TEXT, start_alpha=0, end_alpha=0, **size)
    assert_array_equal(model.wv.vectors, before)


def test_a_larger_declared_corpus_slows_the_fall_of_the_rate():
    distances = []
    for total in len(TEXT), 100 * len(TEXT):
        model = ours(None, batch_words=10)  # The rate falls only from batch to batch.
        model.build_vocab(TEXT)
        model.train(TEXT, total_examples=total, epochs=1)
        distances.append(np.abs(model.syn1neg).sum())
    assert distances[1] > 1.3 * distances[0]


def test_each_train_reads_afresh_and_once():
    class Changing:
        reads, sentences = 0, TEXT

        def __iter__(self):
            self.reads += 1
            return iter(self.sentences)

    corpus = Changing()
    model = ours(corpus)
    corpus.sentences = MORE
    assert model.train(corpus, epochs=3)[1] == 3 * sum(map(len, MORE))
    assert corpus.reads == 2
    assert state_of(ours(iter(TEXT))) == state_of(ours())


def test_seeds():
    assert state_of(ours(seed=7)) == state_of(ours(seed=7)) != state_of(ours(seed=8))
    assert state_of(ours(seed=None)) != state_of(ours(seed=None))


def test_no_sentence_is_cut():
    steady = {"alpha": 0.02, "min_alpha": 0.02}  # The batch size shapes a falling rate.
    assert state_of(ours(batch_words=2, **steady)) == state_of(ours(**steady))
    model = ours(None, sample=0)
    sentence = ["a", "b"] * 6000 + ["c", "d"] * 20
    model.build_vocab([sentence])
    start = model.wv["d"].copy()
    assert model.train([sentence], epochs=1) == (len(sentence), len(sentence))
    assert (model.wv["d"] != start).all()


@pytest.mark.parametrize("sg", [0, 1])
def test_both_losses_train_together(sg):
    model = ours(sg=sg, hs=1, negative=3, sample=0)
    assert model.syn1.shape == model.syn1neg.shape == model.wv.vectors.shape
    assert model.syn1[:-1].any(axis=1).all()
    assert model.syn1neg.any(axis=1).all()


@pytest.mark.parametrize("sg", [0, 1])
def test_the_loss_is_gensims_sum_over_the_latest_call(sg):
    totals = []
    for model in both(sg=sg, sample=0):
        seen = []
        hooks = Hooks(on_epoch_end=lambda m, seen=seen: seen.append(m.get_latest_training_loss()))
        model.build_vocab(TEXT)
        for _ in range(2):
            model.train(TEXT, total_examples=150, epochs=3, compute_loss=True, callbacks=[hooks])
        assert seen[0] < seen[1] < seen[2] > seen[3]
        totals.append(seen[-1])
    assert totals[0] == pytest.approx(totals[1], rel=0.1)


# Callbacks


def test_hooks_run_in_gensims_order():
    orders = []
    for kind in Word2Vec, gensim.Word2Vec:
        calls = []
        names = vars(Hooks())
        hooks = Hooks(**{name: lambda _, n=name, c=calls: c.append(n) for name in names})
        kind(TEXT, callbacks=[hooks], **OPTIONS)
        orders.append(calls)
    assert orders[0] == orders[1]
    assert len(orders[0]) == 6


def test_a_model_saved_by_a_hook_is_that_epochs_and_watching_changes_nothing(tmp_path):
    copies = []

    def save(model):
        model.save(tmp_path / f"{len(copies)}.model")
        copies.append(copy.deepcopy(model))

    model = ours(callbacks=[Hooks(on_epoch_end=save)], hs=1)
    assert state_of(model) == state_of(ours(hs=1))
    first, last = (Word2Vec.load(tmp_path / f"{epoch}.model") for epoch in range(2))
    assert state_of(first) == state_of(copies[0]) != state_of(last)
    assert_array_equal(last.wv.vectors, model.wv.vectors)
    first.resume(TEXT)
    assert state_of(first) == state_of(model)


@pytest.mark.parametrize("hook", ["on_epoch_begin", "on_epoch_end"])
def test_a_hooks_edits_are_trained_on(hook):
    def edit(model):
        if model.epochs_trained == 1:
            model.wv.vectors = np.full_like(model.wv.vectors, 0.25)
            model.wv.vectors_lockf = np.zeros(1)
            model.syn1neg[:] = 3

    model = ours(callbacks=[Hooks(**{hook: edit})], epochs=3, alpha=1e-3)
    assert (model.wv.vectors == 0.25).all()
    assert 2 < model.syn1neg.mean() < 3


def test_a_hook_stops_training_by_raising():
    def stop(model):
        raise StopIteration

    model = ours(None)
    model.build_vocab(TEXT)
    start = model.wv.vectors.copy()
    with pytest.raises(StopIteration):
        model.train(TEXT, callbacks=[Hooks(on_epoch_end=stop)])
    assert model.epochs_trained == 1
    assert (model.wv.vectors != start).any()


# Predictions


@pytest.mark.parametrize("cbow_mean", [0, 1])
def test_predict_output_word_is_gensims(cbow_mean):
    mine, theirs = both(TEXT, cbow_mean=cbow_mean)
    rng = np.random.default_rng(0)
    mine.wv.vectors[:] = theirs.wv.vectors[:] = rng.normal(0, 0.5, mine.wv.vectors.shape)
    mine.syn1neg[:] = theirs.syn1neg[:] = rng.normal(0, 0.5, mine.syn1neg.shape)
    for topn in 5, 1000, None:
        got, expected = (m.predict_output_word(["w1", "?", "w9", 3], topn) for m in (mine, theirs))
        assert [word for word, _ in got] == [word for word, _ in expected]
        assert dict(got) == pytest.approx(dict(expected), rel=1e-4)
    assert mine.predict_output_word(["w1"], 0) == mine.predict_output_word(["w1"], -1) == []
    assert mine.predict_output_word(["?"]) is None


def exact_score(model, sentence):
    """From the tree and weights of a gensim model."""
    words, total = [word for word in sentence if word in model.wv], 0.0
    for at, word in enumerate(words):
        context = words[max(0, at - model.window) : at] + words[at + 1 : at + 1 + model.window]
        inputs = np.reshape([model.wv[each] for each in context], (-1, 12))
        if not model.sg:
            inputs = inputs.sum(axis=0) / (max(len(context), 1) if model.cbow_mean else 1)
        code, point = (model.wv.get_vecattr(word, name) for name in ("code", "point"))
        total -= np.logaddexp(0, inputs @ model.syn1[point].T * (2.0 * code - 1)).sum()
    return total


@pytest.mark.parametrize("options", [{"sg": 1}, {"cbow_mean": 1}, {"cbow_mean": 0}], ids=str)
def test_score_is_gensims(options):
    mine, theirs = both(hs=1, negative=0, window=3, **options)
    rng = np.random.default_rng(0)
    # Counts whose sums do not tie give both the same tree, apart from the numbers of its nodes.
    counts = {f"w{n}": int(count) for n, count in enumerate(rng.integers(1, 10**6, 40))}
    for model in mine, theirs:
        model.build_vocab_from_freq(counts)
    mine.wv.vectors[:] = theirs.wv.vectors[:] = rng.normal(0, 0.3, (40, 12))
    theirs.syn1[:] = rng.normal(0, 0.3, (40, 12))
    starts, links = mine.tree.paths
    for row in range(40):
        path = links[starts[row] : starts[row + 1]]
        code, point = (theirs.wv.get_vecattr(row, name) for name in ("code", "point"))
        mine.syn1[path >> 1] = theirs.syn1[point] * np.where(code == path & 1, 1, -1)[:, None]
    assert_allclose(mine.score(TEXT), [exact_score(theirs, each) for each in TEXT], rtol=1e-5)
    # gensim's table of logarithms is read up to three places too low: 2.5% for a score near 0.
    assert_allclose(mine.score(TEXT), theirs.score(TEXT, len(TEXT)), rtol=0.025)
    assert_array_equal(mine.score(TEXT, 7), mine.score(TEXT)[:7])
    assert mine.score([]).shape == (0,)
    assert mine.score([["?"], []]).tolist() == [0, 0]


# Copies and files


@pytest.mark.parametrize("way", ["pickle", "deepcopy", "file", "map"])
def test_a_copy_is_whole_and_apart_and_trains_alike(way, tmp_path):
    options = {"hs": 1, "sg": 1, "window": 2, "ns_exponent": -0.5, "sample": 0.01, "seed": 5}
    options |= {"compute_loss": True, "comment": "note", "shrink_windows": False}
    model = ours(freeze=["w2"], callbacks=[Hooks()], trim_rule=lambda *_: 0, **options)
    if way in ("file", "map"):
        model.save(tmp_path / "model")
        twin = Word2Vec.load(tmp_path / "model", mmap="r" if way == "map" else None)
    else:
        twin = copy.deepcopy(model) if way == "deepcopy" else pickle.loads(pickle.dumps(model))
    before = state_of(model)
    assert state_of(twin) == before
    assert {name: getattr(twin, name) for name in options} == options
    assert twin.get_latest_training_loss() == model.get_latest_training_loss() > 0
    twin.train(MORE)
    assert state_of(model) == before
    model.train(MORE)
    assert state_of(twin) == state_of(model) != before


def test_a_model_without_a_vocabulary_is_saved_too(tmp_path):
    ours(None, window=2).save(tmp_path / "model")
    model = Word2Vec.load(tmp_path / "model")
    model.build_vocab(TEXT)
    model.train(TEXT)
    assert state_of(model) == state_of(ours(window=2))


def test_misuses_of_load_raise_gensims_type(tmp_path):
    model = ours()
    model.save(tmp_path / "model")
    with pytest.raises(AttributeError, match="on the class"):
        model.load(tmp_path / "model")
    model.wv.save(tmp_path / "vectors")
    with pytest.raises(AttributeError, match="is a vectors file"):
        Word2Vec.load(tmp_path / "vectors")


def test_vectors_answer_when_their_dict_is_replaced_as_spec2vec_does():
    wv, light = ours().wv, KeyedVectors(12)
    names = "vector_size", "index_to_key", "key_to_index", "vectors"
    light.__dict__ = {name: getattr(wv, name) for name in names} | {"norms": None}
    assert light.most_similar("w1") == wv.most_similar("w1")
    assert_array_equal(light[[0, "w2"]], wv[[0, "w2"]])


# Refusals


@pytest.mark.parametrize(
    "options",
    [{"null_word": 1}, {"hs": 0, "negative": 0}, {"workers": 0}, {"window": 0}, {"epochs": 0}],
    ids=str,
)
def test_what_cannot_be_honoured_raises(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ours(**options)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (RuntimeError, lambda model: model.build_vocab([])),
        (RuntimeError, lambda model: model.build_vocab(MORE, min_count=10**6)),
        (TypeError, lambda model: model.build_vocab(MORE, unknown=1)),
        (TypeError, lambda model: model.build_vocab(["a string"], update=True)),
        (ZeroDivisionError, lambda model: model.build_vocab(MORE, trim_rule=lambda *_: 1 / 0)),
        (ValueError, lambda model: model.build_vocab_from_freq({"a": -1})),
        (ValueError, lambda model: model.train(TEXT, epochs=9, compute_loss=True, end_alpha=-1)),
        (TypeError, lambda model: model.train(TEXT, epochs=9, callbacks=[print])),
        (TypeError, lambda model: model.train(TEXT, corpus_file="corpus.txt")),
        (RuntimeError, lambda model: model.reset_from(ours(None))),
        (RuntimeError, lambda model: model.score(TEXT)),
        (KeyError, lambda model: model.start_from(ours(seed=2), freeze=["w1", "?"])),
    ],
)
def test_a_refused_call_changes_nothing(error, call):
    model = ours()
    before = state_of(model)
    with pytest.raises(error):
        call(model)
    assert state_of(model) == before


def test_an_update_after_a_change_of_size_changes_nothing():
    model = ours()
    before, model.vector_size = state_of(model), 20
    with pytest.raises(ValueError, match="vector_size"):
        model.build_vocab(MORE, update=True)
    assert state_of(model) == before


def test_training_needs_a_vocabulary_of_the_models_own():
    model = ours(None)
    with pytest.raises(RuntimeError, match="build_vocab"):
        model.train(TEXT)
    with pytest.raises(RuntimeError, match="build_vocab"):
        model.build_vocab(TEXT, update=True)
    model.wv = ours().wv
    with pytest.raises(ValueError, match="start_from"):
        model.train(TEXT)


# Readers and integer tokens

READERS = [
    ("LineSentence", "1.txt", {}),
    ("LineSentence", "2.txt.gz", {"max_sentence_length": 3}),
    ("LineSentence", "1.txt", {"limit": 20}),
    ("PathLineSentences", "", {}),
    ("PathLineSentences", "", {"max_sentence_length": 4, "limit": 9}),
    ("Text8Corpus", "1.txt", {"max_sentence_length": 50}),
    ("Text8Corpus", "2.txt.gz", {}),
]


@pytest.mark.parametrize("block_bytes", [37, 1 << 20])
@pytest.mark.parametrize(("name", "file", "options"), READERS)
def test_readers_are_gensims_and_fast(name, file, options, block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
    (tmp_path / "1.txt").write_bytes("\r\n".join(map(" ".join, [*TEXT, ["é", "日本"]])).encode())
    (tmp_path / "2.txt.gz").write_bytes(gzip.compress("\n".join(map("\t ".join, MORE)).encode()))
    mine, theirs = (getattr(m, name)(str(tmp_path / file), **options) for m in (fastvec, gensim))
    expected = list(theirs)
    assert list(mine) == list(mine) == expected
    for attribute in {"fname", "input_files"} & set(vars(theirs)):
        assert getattr(mine, attribute) == getattr(theirs, attribute)
    from_lists = state_of(ours(expected))
    monkeypatch.setattr(corpus_module, "encode_sentences", None)
    assert state_of(ours(mine)) == from_lists


def test_a_reader_yields_before_it_has_read_everything():
    stream = io.BytesIO(b"a b c\n" * sources.BLOCK_BYTES)
    assert next(iter(fastvec.LineSentence(stream))) == ["a", "b", "c"]
    assert stream.tell() <= 2 * sources.BLOCK_BYTES


def test_a_reader_with_its_own_iteration_is_iterated():
    class Upper(fastvec.LineSentence):
        def __iter__(self):
            return ([word.upper() for word in words] for words in super().__iter__())

    assert set(ours(Upper(io.StringIO("a b\nb c"))).wv.index_to_key) == {"A", "B", "C"}


def test_walks_train_as_their_lists_do_with_no_loop_over_tokens(monkeypatch):
    walks = np.random.default_rng(0).integers(0, 30, (50, 10)) * 7
    mine, theirs = both(walks.tolist())
    assert words_of(mine) == [
        *zip(theirs.wv.index_to_key, theirs.wv.expandos["count"], strict=True)
    ]
    assert state_of(ours(list(walks))) == state_of(mine)
    assert 1 not in mine.wv
    monkeypatch.setattr(corpus_module, "encode_sentences", None)
    assert state_of(ours(walks)) == state_of(mine)


# Existing vectors


@pytest.mark.parametrize("options", [{"sg": 0}, {"sg": 1}, {"hs": 1, "negative": 0}], ids=str)
def test_locks_scale_a_words_steps(options):
    model = ours(None, sample=0, **options)
    model.build_vocab(TEXT)
    start = model.wv.vectors.copy()
    model.wv.vectors_lockf = np.ones(len(model.wv))
    model.wv.vectors_lockf[:2] = 0, 1e-3
    model.train(TEXT)
    moved = np.abs(model.wv.vectors - start).sum(axis=1)
    assert moved[0] == 0 < moved[1] < moved[2] / 100


@pytest.mark.parametrize("form", ["vectors", "model", "gensim", "file"])
def test_starting_from_vectors_and_freezing_them(form, tmp_path):
    other = ours(MORE, min_count=5)
    other.wv.save_word2vec_format(tmp_path / "vectors.txt")
    source = {"vectors": other.wv, "model": other, "gensim": other.wv.to_gensim()}
    source = source.get(form, tmp_path / "vectors.txt")
    before = state_of(other)
    frozen = ours(start_from=source, freeze=True)
    shared = [word for word in other.wv.index_to_key if word in frozen.wv]
    assert_array_equal(frozen.wv[shared], other.wv[shared])
    partly = ours(start_from=source, freeze=["w1"], sample=0)
    assert [word for word in shared if (partly.wv[word] == other.wv[word]).all()] == ["w1"]
    assert state_of(other) == before


@pytest.mark.parametrize(
    ("batch", "cause", "read"), [([["hello", 1]], "no pair", 18), ([], "no words", 0)]
)
def test_a_trained_model_passes_over_a_batch_with_nothing_to_learn(topics, batch, cause, read):
    model = fastvec.Word2Vec(topics, vector_size=12, epochs=1)
    before = state_of(model)
    with pytest.warns(UserWarning, match=cause):
        assert model.train(batch, epochs=9, start_alpha=0.5, compute_loss=True) == (0, read)
    assert state_of(model) == before
    model.init_weights()
    with pytest.raises(ValueError, match=cause):
        model.train(batch)


def test_training_goes_on_after_a_key_is_added(topics):
    model = fastvec.Word2Vec(topics, vector_size=12, epochs=1)
    before = model.syn1neg.copy()
    model.wv.add_vector("<unk>", np.ones(12))
    assert model.word_vectors("sum")["<unk>"].tolist() == [1] * 12
    model.train(topics, start_alpha=0, end_alpha=0)
    np.testing.assert_array_equal(model.syn1neg, np.vstack([before, np.zeros(12)]))


def test_files_left_out_of_input_files_are_not_read(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    sentences = fastvec.PathLineSentences(tmp_path)
    sentences.input_files.remove(str(tmp_path / "a"))
    assert list(sentences) == list(fastvec.Corpus.from_sentences(sentences)) == [["b"]]
