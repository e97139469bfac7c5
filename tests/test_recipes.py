import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastvec
from fastvec import Corpus, KeyedVectors, recipes
from fastvec.corpus import any_source

PROSE = ["The cat sat, and the dog ran.", "", "A dog ran; the Cat sat!", "the cat, the dog"] * 20


def topic_sentences(count, words=40, topics=10):
    """Half of a sentence is its topic's words, and half is words that all topics share."""
    random = np.random.default_rng(0)
    own = random.integers(words, size=(count, 10)) + words * random.integers(
        topics, size=(count, 1)
    )
    is_shared = random.random(own.shape) < 0.5
    rows = np.where(is_shared, -1 - random.integers(5, size=own.shape), own)
    return [[f"t{w // words}w{w}" if w >= 0 else f"the{-w}" for w in row] for row in rows]


def topic_cosines(wv):
    """The mean cosine within topics, and between them."""
    words = [word for word in wv.index_to_key if not word.startswith("the")]
    units = np.array([wv.get_vector(word, norm=True) for word in words])
    topics = np.array([word.split("w")[0] for word in words])
    is_same, cosines = topics[:, None] == topics, units @ units.T
    return cosines[is_same & ~np.eye(len(words), dtype=bool)].mean(), cosines[~is_same].mean()


def test_a_small_corpus_gets_vectors_that_tell_its_topics_apart():
    wv = fastvec.train(topic_sentences(3000))
    within, between = topic_cosines(wv)
    assert within > 0.4 and abs(between) < 0.1
    np.testing.assert_allclose(wv.vectors.mean(axis=0), 0, atol=1e-5)


def test_little_memory_counts_a_sample_and_trains_on_all(monkeypatch):
    monkeypatch.setattr(recipes, "usable_memory", lambda: 13_000_000)
    wv = fastvec.train([*topic_sentences(10_000), ["late", "words"] * 5])
    assert wv.recipe["counted_tokens"] == 20_000
    assert wv["late"].any() and topic_cosines(wv)[0] > 0.4


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.integers(4, 60))
def test_a_sample_has_no_pair_that_the_corpus_lacks(lengths, most):
    total = sum(lengths)
    offsets = np.cumsum([0, *lengths])
    corpus = Corpus(list(range(total)), None, np.arange(total), offsets)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipes, "_BLOCK_TOKENS", 4)
        sample = recipes.even_sample(corpus, most)
    assert min(total, most) // 3 <= sample.total_words <= most
    assert sample.counts.max(initial=0) <= 1
    for sentence in filter(None, sample):
        assert sentence == list(range(sentence[0], sentence[-1] + 1))
        assert len(set(offsets.searchsorted(sentence, "right"))) == 1


def test_the_rule_follows_the_corpus_and_the_memory():
    small, usual, large = map(recipes.skipgram_settings, (10_000, 5_000_000, 100_000_000))
    assert small["sample"] > usual["sample"] == large["sample"]
    assert small["epochs"] == usual["epochs"] > large["epochs"]
    assert recipes.counted_tokens(2**31) < recipes.counted_tokens(2**35) < 100_000_000


def test_every_kind_of_source_gives_the_same_sentences(tmp_path):
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    polars = pytest.importorskip("polars")
    text, table = tmp_path / "raw.txt", tmp_path / "table.csv"
    text.write_text("\n".join(PROSE))
    frame = pandas.DataFrame({"id": range(len(PROSE) + 1), "body": [None, *PROSE]})
    frame.to_csv(table)
    tokens = [fastvec.tokenize(line) for line in PROSE]
    columns = frame["body"], arrow.array([None, *PROSE]), pandas.Series([None, *tokens])
    plain = text, str(text), [text], io.StringIO(text.read_text()), PROSE, iter(PROSE), iter(tokens)
    tables = table, frame, arrow.table({"body": PROSE}), polars.DataFrame({"body": PROSE})
    cases = [(each, None) for each in plain + columns] + [(each, "body") for each in tables]
    for source, column in cases:
        corpus = any_source.read_any(source, column, "utf-8", None, 1, False)
        assert list(filter(None, corpus)) == list(filter(None, tokens))
    assert fastvec.train(frame, column="body").get_vecattr("cat", "count") == 60


def test_tokenized_text_keeps_its_tokens(tmp_path):
    path = tmp_path / "tokens.txt"
    path.write_text("Mr. <unk> of New_York , u.s. likes C++ .\n" * 9)
    wv = fastvec.train(path)
    assert set(wv.index_to_key) == set(path.read_text().split()) and wv.embed(["Likes!"]).any()
    path.write_text("\n".join(PROSE))
    assert "sat," in fastvec.train(path, tokenize="whitespace")
    assert fastvec.train(path).tokenizer == "words"


@pytest.mark.parametrize("line", ["அவன் வந்தான், அவன், வந்தான்", "यह घर है। घर, है", "یہ گھر، گھر ہے"])
def test_raw_prose_is_known_in_any_script(line):
    assert any_source.is_raw(corpus := Corpus.from_texts([line], tokenize="whitespace"))
    assert (
        list(any_source.retokenized(corpus, "words")) == [fastvec.tokenize(line)] != [line.split()]
    )


@given(st.lists(st.text("aB ,'’1.é", max_size=12), max_size=8))
def test_splitting_the_words_again_is_tokenizing_the_text(texts):
    texts = [*texts, "a a, " * 30]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(any_source, "BATCH_TOKENS", 3)
        corpus = any_source.retokenized(Corpus.from_texts(texts, tokenize="whitespace"), "words")
    assert list(corpus) == [fastvec.tokenize(text) for text in texts]


@pytest.mark.parametrize("sentence", ["a a", "a b", "you say goodbye and i say hello"])
def test_fewer_words_than_dimensions(sentence):
    wv = fastvec.train([sentence.split()], min_count=1)
    assert wv.vectors.shape == (len(set(sentence.split())), 100)
    assert np.isfinite(wv.vectors).all() and wv.vectors.any(axis=1).all()


def test_the_recipe_and_the_phrases_are_saved(tmp_path):
    texts = [
        " ".join([*words[:5], "(New York)", *words[5:]]) for words in topic_sentences(3000)[::20]
    ]
    texts += [" ".join(f"rare{i}x{j}" for j in range(30)) for i in range(300)]
    fastvec.train(texts, phrases=True, vector_size=8, seed=np.int64(3)).save(tmp_path / "v.fv")
    wv = KeyedVectors.load(tmp_path / "v.fv")
    assert wv.recipe.items() >= {"vector_size": 8, "seed": 3, "epochs": 8}.items()
    assert [word for word in wv.index_to_key if "new" in word or "york" in word] == ["new_york"]
    np.testing.assert_allclose(wv.embed(["NEW york"])[0], wv["new_york"])


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (["mistyped.py", __file__], {}, "pathlib.Path"),
        ({__file__}, {}, "pathlib.Path"),
        ("a long text " * 99, {}, "texts in a list"),
        ([f"第{n}句没有空格，很长{n}。" for n in range(9)], {"tokenize": "words"}, "no spaces"),
        ({"body": PROSE}, {}, r"\['body'\]"),
        (PROSE, {"column": "body"}, "needs a table"),
        ([["a", "b"]], {"tokenize": "words"}, "tokens already"),
        (["one short text"], {}, "min_count"),
        (["a", "b"] * 9, {}, "two words"),
        ([], {}, "no word"),
        ("missing.txt", {"vector_size": 0}, "vector_size"),
    ],
)
def test_a_fault_is_named(source, options, cause):
    with pytest.raises(ValueError, match=cause):
        fastvec.train(source, **options)


@pytest.mark.parametrize(
    ("text", "is_raw"),
    [
        ("The dog barked. A cat saw it running.", True),
        ("Thanks!!! See the dog...", True),
        ('He said "don\'t go," (twice).', True),
        ("Mr. Smith , of the U.S. , left .", False),
        ("[CLS] <unk> new_york ##ing 3.50 c++", False),
    ],
)
def test_raw_prose_has_more_marks_on_words_than_alone(text, is_raw):
    assert any_source.is_raw(Corpus.from_texts([text], tokenize="whitespace")) == is_raw


def test_subwords_are_centred_with_their_words(topics, purity, tmp_path):
    texts = [[f"{word}" for word in sentence] for sentence in topics.tolist()]
    wv = fastvec.train(texts, vector_size=12, subwords=True)
    assert purity(wv) > 0.9 and wv.recipe["subwords"] and wv["9999"].any()
    np.testing.assert_allclose(wv.vectors.mean(axis=0), 0, atol=1e-5)
    wv.save(tmp_path / "v")
    assert (KeyedVectors.load(tmp_path / "v")["9999"] == wv["9999"]).all()


def test_a_deterministic_recipe_depends_on_neither_cores_nor_memory(topics, monkeypatch):
    first = fastvec.train(topics, vector_size=12, deterministic=True)
    monkeypatch.setattr("joblib.cpu_count", lambda: 5)
    monkeypatch.setattr("fastvec.recipes.usable_memory", lambda: 1)
    second = fastvec.train(topics, vector_size=12, deterministic=True)
    assert first.vectors.tobytes() == second.vectors.tobytes() and first.recipe["deterministic"]


@pytest.mark.parametrize("given", [{"window": 2}, {"epochs": 1}, {"sample": 0}, {"negative": 2}])
def test_a_given_setting_overrides_the_recipe(topics, given):
    usual, changed = (
        fastvec.train(topics[:900], vector_size=12, workers=1, **g) for g in ({}, given)
    )
    assert changed.recipe == usual.recipe | given != usual.recipe
    assert (changed.vectors != usual.vectors).any()
    with pytest.raises(ValueError, match=next(iter(given))):
        fastvec.train("no file is read", **dict.fromkeys(given, -1))


@pytest.mark.parametrize("subwords", [False, True])
def test_words_that_meet_no_other_do_not_become_synonyms(subwords):
    alone = [chr(0x4E00 + k) * 3 for k in range(20)]
    wv = fastvec.train(topic_sentences(1000) + [[word] for word in alone] * 10, subwords=subwords)
    assert max(wv.similarity(alone[0], word) for word in alone[1:]) < 0.5
