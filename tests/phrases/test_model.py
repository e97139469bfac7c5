import copy
import gc
import json
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastvec import Corpus, LineSentence
from fastvec.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from fastvec.phrases import counts as strings
from fastvec.phrases import joining
from fastvec.phrases.table import apply_tables
from fastvec.storage.container import load_container, save_container

TEXT = [
    line.split()
    for line in [
        "the new york times wrote",
        "new york times",
        "i like the bank of england",
        "bank of england",
        "",
        "new york is big",
    ]
]
JOINED = ["the", "new_york", "times", "wrote"]
SMALL = {"min_count": 1, "threshold": 1}


def share(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count / worda_count + len_vocab / (corpus_word_count + wordb_count + min_count)


# Tokens that hold delimiters make different runs spell the same string.
TOKENS = st.sampled_from([*"aaabbbc", "of", "of", "the", "a_b", "b_c", "a_of", "ab", "_", "a_", ""])
TEXTS = st.lists(st.lists(TOKENS, max_size=12), max_size=12)
SCORING = [("default", 0.01), ("default", 0.7), ("npmi", -1), ("npmi", 0.1), (share, 0.8)]


@st.composite
def arguments(draw):
    scoring, threshold = draw(st.sampled_from(SCORING))
    return {
        "scoring": scoring,
        "threshold": threshold,
        "min_count": draw(st.sampled_from([1, 1, 1.5, 2])),
        "max_vocab_size": draw(st.sampled_from([1000, 1000, 20, 6])),
        "delimiter": draw(st.sampled_from(["_", "_", "__", " ", "_b", ""])),
        "connector_words": draw(st.sampled_from([(), ("of", "the"), ("of", "", "a_b")])),
    }


@pytest.fixture(scope="module")
def gensim():
    return pytest.importorskip("gensim.models.phrases")


@pytest.fixture(scope="module", autouse=True)
def short_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strings, "_STEP_TOKENS", 7)
        patch.setattr(joining, "_STEP_TOKENS", 7)
        patch.setattr(strings, "require_memory", lambda *_: None)
        yield


def assert_same_corpus(found, sentences):
    expected = Corpus.from_sentences(sentences)
    assert found.index_to_key == expected.index_to_key
    for name in "ids", "offsets", "counts":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


def assert_same_output(ours, theirs, text):
    expected = [theirs[sentence] for sentence in text]
    assert [ours[sentence] for sentence in text] == expected
    assert list(ours[text]) == expected
    assert_same_corpus(ours[Corpus.from_sentences(text)], expected)
    assert list(ours.find_phrases(text).items()) == list(theirs.find_phrases(text).items())
    for sentence in text:
        assert list(ours.analyze_sentence(sentence)) == list(theirs.analyze_sentence(sentence))


@settings(max_examples=120)
@given(arguments(), st.lists(TEXTS, min_size=1, max_size=3))
@pytest.mark.parametrize("few_tokens", [0, 10**9])
@pytest.mark.parametrize(("free_lookups", "direct_tokens"), [(0, 0), (10**9, 10**9)])
def test_counts_scores_and_output_are_gensims(
    gensim, free_lookups, direct_tokens, few_tokens, arguments, texts
):
    limits = {"_FREE_LOOKUPS": free_lookups, "_MOST_DIRECT_TOKENS": direct_tokens}
    limits["_FEW_TOKENS"] = few_tokens
    with mock.patch.multiple("fastvec.phrases.model", **limits):
        assert_same_as_gensim(gensim, arguments, texts)


def assert_same_as_gensim(gensim, arguments, texts):
    ours, theirs = Phrases(**arguments), gensim.Phrases(**arguments)
    for text in texts:
        for model in ours, theirs:
            model.add_vocab(text + text[::2])
        assert list(ours.vocab.items()) == list(theirs.vocab.items())
        assert (str(ours), ours.min_reduce) == (str(theirs), theirs.min_reduce)
        assert ours.corpus_word_count == theirs.corpus_word_count
        assert_same_output(ours, theirs, texts[0] + texts[-1])
    if arguments["delimiter"]:
        assert list(ours.export_phrases().items()) == list(theirs.export_phrases().items())
        assert_same_output(ours.freeze(), theirs.freeze(), texts[0] + texts[-1])


def test_two_passes_over_longer_text_are_gensims(gensim, topics):
    ours = theirs = topics[:1500].astype(str).tolist()
    arguments = {"min_count": 2, "threshold": 3, "connector_words": ["0", "1", "2"]}
    for _ in range(2):
        ours = Phrases(ours, **arguments)[ours]
        theirs = gensim.Phrases(theirs, **arguments)[theirs]
    expected = list(theirs)
    assert list(ours) == expected
    assert_same_corpus(corpus := Corpus.from_sentences(ours), expected)
    assert len(corpus.phrases) == 2 and all(table.scores for table in corpus.phrases)
    assert ENGLISH_CONNECTOR_WORDS == gensim.ENGLISH_CONNECTOR_WORDS


def test_every_source_gives_the_same_phrases(tmp_path):
    (path := tmp_path / "text.txt").write_text("\n".join(map(" ".join, TEXT)))
    expected = Phrases(TEXT, **SMALL).export_phrases()
    assert expected["new_york"] == (3 - 1) / (3 * 3) * 23
    for source in iter(TEXT), LineSentence(path), Corpus.from_file(path):
        assert Phrases(source, **SMALL).export_phrases() == expected
    phrases = Phrases(corpus_file=path, **SMALL)
    assert phrases.find_phrases(corpus_file=path).keys() == {"new_york", "bank_of"}
    assert next(iter(phrases[LineSentence(path)])) == JOINED


def test_sentences_are_joined_lazily_and_again():
    frozen = Phraser(Phrases(TEXT, **SMALL))
    joined = frozen[TEXT]
    assert list(joined) == list(joined) == list(frozen[iter(TEXT)])
    assert (len(joined), joined[0], next(iter(joined[:1]))) == (len(TEXT), JOINED, JOINED)
    assert frozen[iter(TEXT[0])] == frozen[np.array(TEXT[0])] == JOINED
    assert next(iter(frozen[iter(lambda: TEXT[0], None)])) == JOINED
    assert frozen[[]] == []


@pytest.mark.parametrize("freeze", [False, True])
def test_a_corpus_remembers_its_tokenizer_and_phrases(freeze):
    corpus = Corpus.from_texts(" ".join(sentence).title() for sentence in TEXT)
    for _ in range(2):
        phrases = Phrases(corpus, **SMALL, connector_words=ENGLISH_CONNECTOR_WORDS)
        corpus = (phrases.freeze() if freeze else phrases)[corpus]
    assert (corpus.tokenizer, len(corpus.phrases)) == ("words", 2)
    assert "bank_of_england" in corpus.index_to_key
    assert [apply_tables(corpus.phrases, sentence) for sentence in TEXT] == list(corpus)


def test_a_model_reads_phrased_sentences_on_ids():
    frozen = Phrases(TEXT, **SMALL).freeze()
    (table,) = Corpus.from_sentences(frozen[TEXT]).phrases
    assert table.scores == frozen.phrasegrams


def test_edits_take_effect():
    phrases = Phrases(TEXT, **SMALL)
    frozen = phrases.freeze()
    assert phrases[TEXT[0]] == JOINED
    del phrases.vocab["new_york"], frozen.phrasegrams["new_york"]
    assert phrases[TEXT[0]] == frozen[TEXT[0]] == ["the", "new", "york_times", "wrote"]
    phrases.threshold = frozen.threshold = 100
    assert phrases[TEXT[0]] == frozen[TEXT[0]] == next(iter(frozen[Corpus.from_sentences(TEXT)]))
    assert phrases[TEXT[0]] == TEXT[0]
    phrases.vocab["times_wrote"] = 50
    assert phrases.score_candidate("times", "wrote", []) == ("times_wrote", 49 / 2 * 22)
    phrases.vocab = Counter(a=1, b=1, a_b=99)
    assert phrases[["a", "b"]] == ["a_b"]
    assert [key in phrases.vocab for key in ("a", "b_a", "c", 1)] == [True, False, False, False]


@pytest.mark.parametrize(
    "add",
    [
        lambda frozen: frozen.phrasegrams.__setitem__("a_b", 9),
        lambda frozen: frozen.phrasegrams.__ior__({"a_b": 9}),
        lambda frozen: frozen.phrasegrams.setdefault("a_b", 9),
        lambda frozen: frozen.phrasegrams.update(a_b=9),
        lambda frozen: setattr(frozen, "phrasegrams", {"a_b": 9}),
    ],
)
def test_a_phrase_can_be_added_after_use(add):
    frozen = Phrases(TEXT, **SMALL).freeze()
    assert frozen[["a", "b"]] == ["a", "b"]
    add(frozen)
    assert frozen[["a", "b"]] == ["a_b"]


@pytest.mark.parametrize(
    "change",
    [
        lambda phrases: phrases.add_vocab([["new", "york", "city"]]),
        lambda phrases: phrases.vocab.add(Phrases([["new", "york", "city"]]).vocab),
        lambda phrases: phrases.vocab.update(new_york=9, city=1),
        lambda phrases: phrases.vocab.pop("new_york"),
        lambda phrases: phrases.vocab.prune(3),
        lambda phrases: phrases.vocab.clear(),
    ],
)
def test_listed_counts_follow_every_change(change):
    listed, unlisted = Phrases(TEXT), Phrases(TEXT)
    before = dict(snapshot := listed.vocab.items())
    for phrases in listed, unlisted:
        change(phrases)
    keys = [*before, "city", "york_city", "york_new", "", 5]
    expected = [(unlisted.vocab.get(key), key in unlisted.vocab) for key in keys]
    for _ in range(2):
        assert [(listed.vocab.get(key), key in listed.vocab) for key in keys] == expected
        assert dict(listed.vocab) == dict(unlisted.vocab) != before
        with pytest.raises(KeyError):
            listed.vocab["york_new"]
    assert dict(snapshot) == before


def test_counts_can_be_edited_in_a_loop_over_them():
    counts = Phrases(TEXT).vocab
    doubled = {key: 2 * count for key, count in counts.items()}
    for key in counts:
        counts[key] *= 2
    assert dict(counts) == doubled


def test_an_unseen_word_does_not_take_the_count_of_the_empty_token():
    phrases = Phrases([["abc", "", "a"]], delimiter="", min_count=1, threshold=0.1)
    assert phrases[["a", "bc"]] == ["a", "bc"]


def test_lookups_take_no_memory():
    phrases = Phrases(TEXT, **SMALL)
    size = len(pickle.dumps(phrases))
    assert phrases[["never", "seen"]] == ["never", "seen"]
    assert (phrases.vocab["new_york"], phrases.vocab.get("unknown")) == (3, None)
    assert len(phrases.vocab)
    assert not phrases.vocab._listing
    assert len(pickle.dumps(phrases)) == size


def test_text_that_fails_adds_nothing():
    phrases = Phrases(TEXT)
    with pytest.raises(TypeError, match="made of strings"):
        phrases.add_vocab([["new", "york"], [5]])
    assert dict(phrases.vocab) == dict(Phrases(TEXT).vocab)


def test_a_sentence_between_updates_needs_no_pass_over_the_counts(monkeypatch):
    phrases = Phrases([*TEXT, list(map(str, range(1000)))], **SMALL)
    monkeypatch.delattr(strings.StringCounts, "at_least")
    phrases.add_vocab(TEXT[-1:])
    assert phrases[TEXT[0]] == JOINED


@pytest.mark.parametrize("scoring", ["default", "npmi", share])
def test_saving_and_pickling_keep_everything(tmp_path, scoring):
    live = Phrases(TEXT, 1, 0.5, np.inf, "\n", scoring=scoring, connector_words=["of"])
    for original in live, live.freeze():
        original[TEXT[0]]
        original.save(tmp_path / "phrases")
        loaded = Phrases.load(tmp_path / "phrases", scoring=share)
        for again in loaded, pickle.loads(pickle.dumps(original)), copy.deepcopy(original):
            assert (str(again), again.scoring) == (str(original), original.scoring)
            assert again.find_phrases(TEXT) == original.find_phrases(TEXT) != {}
            if original is live:
                again.add_vocab([["new", "day"]])
                assert list(again.vocab) == [*live.vocab, "day", "new\nday"]


def test_a_scoring_function_is_not_read_from_a_file(tmp_path):
    phrases = Phrases(TEXT, **SMALL, scoring=share)
    phrases.save(path := tmp_path / "phrases")
    with pytest.raises(ValueError, match="scoring=function"):
        Phrases.load(path)
    phrases.freeze().save(path)
    assert Phraser.load(path).phrasegrams == phrases.export_phrases()


@pytest.mark.parametrize("version", ["3.8.3", "4.4.0"])
def test_gensims_files_join_the_same_phrases(version):
    folder = Path(__file__).parents[1] / "data" / "gensim" / version
    tokens = ["red", "fox", "of", "bay", "of", "owls"]
    for name, kind in ("phrases.model", Phrases), ("frozen.model", FrozenPhrases):
        phrases = Phrases.load(folder / name)
        assert type(phrases) is kind
        assert phrases[tokens] == ["red_fox", "of", "bay_of_owls"]
        scores = {"red_fox": 0.4039234324146619, "bay_of_owls": 1}
        assert phrases.find_phrases([tokens]) == pytest.approx(scores, rel=1e-12)
    facts = json.loads((folder / "expected.json").read_text("utf-8"))["scorer.model.gz"]
    phrases = Phrases.load(
        folder / "scorer.model.gz",
        scoring=lambda worda_count, bigram_count, **_: bigram_count / worda_count,
    )
    assert phrases.vocab == facts["counts"]
    assert list(phrases[facts["text"]]) == facts["phrased"] != facts["text"]
    with pytest.raises(ValueError, match=r"word2vec\.model is a word2vec file"):
        Phrases.load(folder / "word2vec.model")


@pytest.mark.parametrize("edge", [-1, 3 << 32, 1000])
def test_counts_that_point_outside_are_refused(tmp_path, edge):
    Phrases(TEXT).save(path := tmp_path / "phrases")
    saved = load_container(path, ("phrases",))
    saved.arrays["nodes"][3, 0] = edge
    save_container(path, "phrases", saved.arrays, saved.metadata)
    with pytest.raises(ValueError, match="damaged"):
        Phrases.load(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"min_count": 0}, "min_count"),
        ({"threshold": 0}, "threshold"),
        ({"threshold": float("nan")}, "threshold"),
        ({"scoring": "npmi"}, "at most 1"),
        ({"scoring": "pmi"}, "'default' or 'npmi'"),
        ({"scoring": lambda a, b: 1}, "worda_count"),
        ({"max_vocab_size": -1}, "max_vocab_size"),
        ({"delimiter": b"_"}, "delimiter"),
        ({"connector_words": "of"}, "not one string"),
        ({"sentences": ["new york"]}, "split"),
        ({"sentences": [[1, 2]]}, "strings, not of 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Phrases(**arguments)


def test_a_string_is_not_taken_for_its_letters():
    phrases = Phrases(TEXT)
    with pytest.raises(TypeError, match="split it first"):
        phrases["new york"]
    with pytest.raises(TypeError, match="split it first"):
        list(phrases[[["new"], "new york"]])
    assert gc.isenabled()


def test_one_thread_may_join_while_another_counts():
    phrases, sentence = Phrases(TEXT, **SMALL), ["new", "york"] * 200

    def count():
        for n in range(300):
            phrases.add_vocab([[f"w{n}_{k}" for k in range(200)]])

    with ThreadPoolExecutor(3) as pool:
        counters = [pool.submit(count) for _ in range(2)]
        while not all(each.done() for each in counters):
            assert set(phrases[sentence]) <= {"new", "york", "new_york", "york_new"}
    assert [each.result() for each in counters] == [None, None]
    assert {phrases.vocab[f"w{n}_7"] for n in range(300)} == {2}


def test_counts_with_fractions_are_refused_and_not_cut():
    phrases = Phrases(TEXT, **SMALL)
    with pytest.raises(ValueError, match="whole numbers"):
        phrases.vocab = {key: count / 2 for key, count in phrases.vocab.items()}
    assert phrases.vocab["new_york"] == 3


def test_a_phrase_is_added_to_the_index_that_exists(monkeypatch):
    frozen = Phrases(TEXT, **SMALL).freeze()
    assert frozen[["a", "b"]] == ["a", "b"]
    monkeypatch.delattr("fastvec.phrases.table._index_endings")
    frozen.phrasegrams["a_b"] = 1e9
    assert frozen[["a", "b"]] == ["a_b"]
