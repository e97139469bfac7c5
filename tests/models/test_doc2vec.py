import copy
import gzip
import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastvec
from fastvec import Corpus, KeyedVectors
from fastvec.models.doc2vec import TaggedDocument, TaggedLineDocument
from fastvec.training import inference

Doc2Vec = partial(fastvec.Doc2Vec, vector_size=12, min_count=1)
TREE = {"hs": 1, "negative": 0}
CONCAT = {"dm_concat": 1, "window": 2}
VARIANTS = [
    {"dm": 0},
    {"dm": 0, "dbow_words": 1, **TREE},
    {"dm": 1},
    {"dm": 1, "dm_mean": 0, "hs": 1},
    CONCAT,
]


@pytest.fixture(scope="module")
def texts():
    """Document d has the topic d % 8, and so has word w."""
    random = np.random.default_rng(0)
    strays = random.integers(8, size=(480, 60)) * (random.random((480, 60)) < 0.3)
    words = 8 * random.integers(30, size=strays.shape) + (np.arange(480)[:, None] + strays) % 8
    return words.astype(str).tolist()


def tagged(texts, tags=lambda number: [number]):
    return [TaggedDocument(words, tags(number)) for number, words in enumerate(texts)]


@pytest.fixture(scope="module", params=VARIANTS, ids=str)
def trained(request, texts):
    return Doc2Vec(tagged(texts[:400]), workers=1, epochs=20, compute_loss=True, **request.param)


@pytest.fixture(scope="module")
def model(texts):
    return Doc2Vec(tagged(texts[:400]), workers=1)


def content(model):
    model.save(stream := io.BytesIO())
    return stream.getvalue()


def test_it_learns_the_documents_topics(trained, purity):
    assert purity(trained.dv) > 0.85 and trained.losses[-1] < trained.losses[0]
    words = trained.wv.vectors_for_all(map(str, range(240)))
    assert (purity(words) > 0.85) == bool(trained.dm or trained.dbow_words)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_threads_learn_them_too(texts, purity, variant, deterministic):
    model = Doc2Vec(tagged(texts), workers=3, epochs=20, deterministic=deterministic, **variant)
    assert purity(model.dv) > 0.85


# Tags


@pytest.mark.parametrize("variant", [{"dm": 0}, {"dm": 1}, CONCAT | {"dm_tag_count": 2}], ids=str)
def test_each_of_several_tags_learns_its_documents(texts, variant):
    documents = tagged(texts, lambda n: [f"topic{n % 8}/{n // 8 % 2}", np.int64(n)])
    model = Doc2Vec(documents, epochs=20, **variant)
    dv, topic_of = model.dv, np.array(model.wv.index_to_key[:240]).astype(int) % 8
    assert dv.index_to_key[:480] == list(range(480)) and len(dv) == 496
    assert (dv.get_vecattr("topic0/0", "doc_count"), dv.get_vecattr(7, "word_count")) == (30, 60)
    for topic in range(8):
        if variant == {"dm": 0}:  # Each tag predicts alone, so each must know its topic's words.
            for tag in f"topic{topic}/0", f"topic{topic}/1", topic:
                assert (topic_of[np.argsort(model.syn1neg @ dv[tag])[-10:]] == topic).all()
            assert dv.most_similar(topic, clip_end=480)[0][0] % 8 == topic
        else:
            assert dv.most_similar(f"topic{topic}/0", clip_start=480)[0][0] == f"topic{topic}/1"
    assert (
        (dv.vectors != Doc2Vec(documents, alpha=0, min_alpha=0, **variant).dv.vectors).any(1).all()
    )


def test_a_tag_without_a_known_word_has_zeros(texts):
    documents = [
        TaggedDocument(texts[0], [4]),
        TaggedDocument([], [1.0]),
        TaggedDocument(["?"], "s"),
    ]
    model = Doc2Vec([*documents, TaggedDocument(texts[0], [])], min_count=2)
    assert model.dv.index_to_key == [0, 1, 2, 3, 4, "s"] and content(model)
    assert np.flatnonzero(model.dv.vectors.any(axis=1)).tolist() == [4]
    assert_array_equal(model[[4, texts[0][0]]], [model.dv[4], model.wv[texts[0][0]]])


def test_documents_with_no_tags_at_all_train_their_words(texts, purity):
    model = Doc2Vec(tagged(texts, lambda _: []), epochs=20, workers=2)
    assert not len(model.dv) and purity(model.wv) > 0.85


@pytest.mark.parametrize("variant", [{"dm": 0, **TREE}, CONCAT], ids=str)
def test_an_update_adds_words_and_tags_and_keeps_the_others(texts, variant):
    model = Doc2Vec(tagged(texts[:40]), **variant)
    words, tags = model.wv.vectors.copy(), model.dv.vectors.copy()
    more = [TaggedDocument(["fresh", *texts[41]], ["new"]), TaggedDocument(texts[42], [41])]
    model.build_vocab(more, update=True)
    assert model.dv.index_to_key == [*range(42), "new"] and "fresh" in model.wv
    assert_array_equal(model.wv.vectors[: len(words)], words)
    start = model.dv.vectors.copy()
    model.train(more)
    assert_array_equal(model.dv.vectors[:40], tags)
    assert np.flatnonzero((model.dv.vectors != start).any(axis=1)).tolist() == [41, 42]


def test_a_refused_vocabulary_leaves_no_tags_behind(texts):
    model = Doc2Vec(tagged(texts[:3]))
    with pytest.raises(ValueError, match="min_count"):
        model.build_vocab([TaggedDocument(["a"], ["other"])], min_count=9)
    model.init_weights()
    assert model.dv.index_to_key == [0, 1, 2]


def test_unknown_tags_are_reported_and_frozen_ones_stay(texts):
    model = Doc2Vec(tagged(texts[:3]))
    before, model.dv.vectors_lockf = model.dv.vectors.copy(), np.array([1, 0, 1])
    with pytest.warns(UserWarning, match="2 tags, such as 3"):
        model.train(tagged(texts[:5]))
    assert (model.dv.vectors != before).any(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize("most", [None, 10_000])
def test_lines_of_a_file_are_numbered_as_a_list_is_and_blank_ones_count(texts, tmp_path, most):
    lines, path = [[], *texts[:9], [], *texts[9:20], []], tmp_path / "lines.gz"
    path.write_bytes(gzip.compress("".join(" ".join(each) + "\r\n" for each in lines).encode()))
    assert list(TaggedLineDocument(path)) == tagged(lines)
    make = partial(Doc2Vec, workers=1, epochs=2, max_vocab_size=most)
    expected = make(tagged(lines)).dv.vectors
    for source in TaggedLineDocument(path), iter(tagged(lines)), Corpus.from_sentences(lines):
        assert_array_equal(make(source).dv.vectors, expected)
    model = make()
    model.build_vocab(corpus_file=path)
    model.train(corpus_file=path)
    assert_array_equal(model.dv.vectors, expected)
    assert model.corpus_count == len(lines)


@pytest.mark.parametrize(
    ("documents", "settings", "cause"),
    [
        ("corpus.txt", {}, "corpus_file"),
        ([["a", "b"]], {}, "TaggedDocument"),
        ([TaggedDocument("a b", [0])], {}, "list of tokens"),
        ([TaggedDocument(["a", "b"], [-1])], {}, "-1 must be a string"),
        ([TaggedDocument(["a", "b"], [10**15])], {}, "number the documents from 0"),
        ([TaggedDocument(["a", "b"], [0, 1])], CONCAT, "document 0 has 2"),
        ([TaggedDocument(["a", "b"], [])], {"dm": 0}, "no tag"),
        ([], {"dm_concat": 1, "window": None}, "needs a window"),
        ([], {"loss": "softmax"}, "hierarchical"),
        ([], {"client": object()}, "one machine"),
        ([], {}, "no words"),
    ],
)
def test_bad_input(documents, settings, cause):
    with pytest.raises((TypeError, ValueError, MemoryError), match=cause):
        Doc2Vec(documents, **settings)


# Inference


def test_a_new_document_lands_in_its_topic(trained, texts):
    nearest = [trained.dv.most_similar([v])[0][0] for v in trained.infer_vectors(texts[400:])]
    assert np.mean(np.array(nearest) % 8 == np.arange(80) % 8) > 0.95


def test_any_batch_on_any_threads_gives_the_same_bytes_and_changes_nothing(trained, texts):
    batch = [[], texts[0][:1], ["?"], texts[1] * 70, *(t[: n % 60] for n, t in enumerate(texts))]
    trained.workers = 3
    before = content(trained)
    with ThreadPoolExecutor(3) as pool:
        singles = np.array(list(pool.map(trained.infer_vector, batch[:70])))
    together = trained.infer_vectors(batch)
    assert together[:70].tobytes() == singles.tobytes()
    assert trained.infer_vectors(tagged(batch[::-1]))[::-1].tobytes() == together.tobytes()
    assert content(trained) == before


def test_inference_reads_nothing_that_it_has_not_written(trained, texts, monkeypatch):
    batch = [texts[0], texts[1][:2], []]
    expected = trained.infer_vectors(batch)
    monkeypatch.setattr(np, "empty", lambda shape, dtype=float: np.full(shape, 2**30, dtype))
    assert_array_equal(trained.infer_vectors(batch), expected)


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_inference_follows_every_change_to_the_model(texts, loss):
    """A copy keeps nothing from earlier calls, so it gives the right answer."""
    model, name = Doc2Vec(tagged(texts), loss=loss), "syn1neg" if loss == "negative" else "syn1"
    changes = [
        lambda: setattr(model, name, getattr(model, name) * 2),
        lambda: np.negative(model.wv.vectors, out=model.wv.vectors),
        lambda: setattr(model, "window", 2),
        lambda: setattr(model, "seed", 7),
        lambda: model.train(tagged(texts), epochs=1),
        lambda: model.build_vocab(tagged([["new", "1"] * 999]), update=True),
        model.wv.sort_by_descending_frequency,
    ]
    for change in changes:
        before = model.infer_vectors(texts[:3])[0]
        change()
        assert_array_equal(
            after := model.infer_vector(texts[0]), copy.deepcopy(model).infer_vector(texts[0])
        )
        assert (after != before).any()


def test_a_mapped_file_infers_the_same_in_place(trained, texts, tmp_path):
    trained.save(tmp_path / "m")
    mapped = fastvec.Doc2Vec.load(tmp_path / "m", mmap="r")
    assert_array_equal(mapped.infer_vectors(texts[:9]), trained.infer_vectors(texts[:9]))
    assert not mapped.wv.vectors.flags.writeable and mapped.settings == trained.settings
    assert_array_equal(mapped.dv[[0, 399]], trained.dv[[0, 399]])


def test_unknown_words_make_no_difference_and_alone_give_zeros(model, texts):
    assert_array_equal(model.infer_vector(["?", *texts[0], "!"]), model.infer_vector(texts[0]))
    assert model.infer_vectors([[], ["?"]]).tolist() == [[0] * 12] * 2
    assert model.infer_vector([]).tolist() == [0] * 12 and model.infer_vectors([]).shape == (0, 12)
    assert model.similarity_unseen_docs(texts[0], ["?"]) == 0
    assert model.similarity_unseen_docs(texts[0], texts[8]) > model.similarity_unseen_docs(
        *texts[:2]
    )


def test_no_document_is_cut(texts):
    model = Doc2Vec(tagged(texts), dm=0, sample=0)
    long = [word for text in texts[::8] for word in text] * 3
    long += [word for text in texts[1::8] for word in text]
    assert model.dv.most_similar([model.infer_vector(long, epochs=1)])[0][0] % 8 == 1
    assert model.train([TaggedDocument(long, [0])], epochs=1) == (14_400, 14_400)


def test_the_rates_and_epochs_may_be_given(model, texts):
    given = {"alpha": 0.1}, {"min_alpha": 0.02}, {"epochs": 40}
    lengths = [np.linalg.norm(model.infer_vector(texts[0], **each)) for each in ({}, *given)]
    assert lengths[0] < min(lengths[1:]) and (model.alpha, model.epochs) == (0.025, 10)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.infer_vector("1 2 3"),
        lambda model: model.infer_vector(b"1 2 3"),
        lambda model: model.infer_vectors(["1", "2"]),
        lambda model: model.infer_vectors("1 2 3"),
        lambda model: model.infer_vectors(b"1 2 3"),
    ],
)
def test_a_string_is_no_document(model, call):
    with pytest.raises(TypeError):
        call(model)


def test_a_set_gives_the_same_vector_in_any_order(texts):
    model = Doc2Vec(tagged(texts), window=None, epochs=20)
    vectors = model.infer_vectors([texts[3], sorted(texts[3]), texts[3][::-1]])
    assert len(np.unique(vectors, axis=0)) == 1
    nearest, _ = model.dv.neighbours(model.infer_vectors(texts), topn=1)
    assert (nearest[:, 0] % 8 == np.arange(len(texts)) % 8).mean() > 0.85


# Files


@pytest.mark.parametrize("binary", [False, True])
def test_words_and_tags_in_word2vecs_format(texts, tmp_path, binary):
    model = Doc2Vec(tagged(texts[:9], lambda n: [n or "é"]), **CONCAT)
    model.save_word2vec_format(tmp_path / "v", True, fvocab=tmp_path / "counts", binary=binary)
    wv = KeyedVectors.load_word2vec_format(tmp_path / "v", tmp_path / "counts", binary)
    words, tags = model.wv.index_to_key[:-1], model.dv.index_to_key
    assert wv.index_to_key == [*words, *(f"*dt_{tag}" for tag in tags)]
    assert_array_equal(wv.vectors, np.vstack([model.wv[words], model.dv.vectors]))
    assert wv.get_vecattr(words[0], "count") == model.wv.get_vecattr(words[0], "count")
    with pytest.raises(ValueError, match="prefix"):
        model.save_word2vec_format(tmp_path / "v", True, prefix="")


def test_a_model_without_a_vocabulary_is_saved_too(texts, model, tmp_path):
    Doc2Vec(workers=1).save(tmp_path / "m")
    loaded = fastvec.Doc2Vec.load(tmp_path / "m")
    with pytest.raises(ValueError, match="build_vocab"):
        loaded.infer_vector(texts[0])
    loaded.reset_from(model)
    loaded.train(tagged(texts[:400]))
    assert_array_equal(loaded.dv.vectors, model.dv.vectors)


def test_tags_alone_need_no_window_and_leave_the_words_untrained(topics, tmp_path):
    corpus, settings = fastvec.Corpus.from_sentences(topics[:99]), {"vector_size": 12, "workers": 1}
    models = [fastvec.Doc2Vec(corpus, dm=0, window=window, **settings) for window in (0, 5)]
    np.testing.assert_array_equal(models[0].dv.vectors, models[1].dv.vectors)
    with pytest.raises(ValueError, match="window must be at least 1"):
        fastvec.Doc2Vec(dm=0, dbow_words=1, window=0)
    models[0].save(tmp_path / "model")
    with pytest.warns(UserWarning, match="never trained its word vectors"):
        fastvec.KeyedVectors.load(tmp_path / "model")


def test_inference_pauses_inside_a_long_document_and_gives_the_same_bytes(topics, monkeypatch):
    model = fastvec.Doc2Vec(fastvec.Corpus.from_sentences(topics[:99]), vector_size=12)
    book, calls, kernel = topics[:3000].ravel(), [], inference.infer_documents
    whole = model.infer_vector(book, epochs=1)
    monkeypatch.setattr(
        inference, "infer_documents", lambda a, b, _: not calls.append(1) and kernel(a, b, 1)
    )
    np.testing.assert_array_equal(model.infer_vector(book, epochs=1), whole)
    assert len(calls) > 3


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_mask_is_not_taken_for_rows_0_and_1(texts, kind):
    model = Doc2Vec(tagged(texts[:20]), epochs=1)
    for call in model.__getitem__, model.freeze, model.predict_output_word:
        with pytest.raises(TypeError, match="a mask of True and False"):
            call(kind([False, True] * 10))
    assert_array_equal(model[kind([3, 1])], model.dv.vectors[[3, 1]])
