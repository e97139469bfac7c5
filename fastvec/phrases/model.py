"""`Phrases` and `FrozenPhrases`: words that belong together, joined into one token."""

import itertools
import logging
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastvec._support.checks import real_number
from fastvec._support.garbage import collection_paused
from fastvec.corpus import Corpus, LineSentence, as_corpus
from fastvec.corpus.columns import cells, is_column
from fastvec.corpus.sentences import as_tokens
from fastvec.corpus.sources import Sources
from fastvec.gensim_compat.saved_files import read_saved
from fastvec.phrases.counts import StringCounts, Unnumbered
from fastvec.phrases.joining import join_corpus
from fastvec.phrases.scorers import (
    SCORERS,
    Scorer,
    check_scorer,
    may_pass,
    npmi_scorer,
    original_scorer,
)
from fastvec.phrases.table import (
    Endings,
    PhraseScores,
    PhraseTable,
    Rater,
    join_phrases,
    pack_tables,
    unpack_tables,
)
from fastvec.storage.attributes import (
    attribute_names,
    pack_attributes,
    set_attributes,
    unpack_attributes,
)
from fastvec.storage.bounded import naming_faults, open_file
from fastvec.storage.container import read_container, save_container
from fastvec.storage.signatures import is_pickle
from fastvec.storage.streams import name_of
from fastvec.text import is_missing

logger = logging.getLogger("fastvec.models.phrases")

_ARTICLES = "a", "an", "the"
_CONJUNCTIONS = "and", "or"
_PREPOSITIONS = "at", "by", "for", "from", "in", "of", "on", "to", "with", "without"
ENGLISH_CONNECTOR_WORDS = frozenset(_ARTICLES + _CONJUNCTIONS + _PREPOSITIONS)
"""Words that often stand inside an English phrase, as in "bank of england"."""

_BATCH_SENTENCES = 1 << 13
_FEW_TOKENS = 500  # Up to so many tokens, in no more sentences, are counted without a `Corpus`.
_NO_LIMIT = 2**62
_LISTED_PER_LOOKUP = 100  # One lookup in the counts takes about as long as scanning this many.
_FREE_LOOKUPS = 200  # So many lookups take about as long as a scan of hardly any counts.
# Longer text is counted apart, so that an interruption leaves the counts as they were.
_MOST_DIRECT_TOKENS = 1 << 16
# These attributes are fastvec's own. Any other is saved as a user's.
_STATE_NAMES = attribute_names(
    """min_count threshold max_vocab_size delimiter progress_per workers scoring connector_words
    corpus_word_count min_reduce lifecycle_events _vocab _cache _phrasegrams"""
)


class _Joiner(ABC):
    """The methods that `Phrases` and `FrozenPhrases` share."""

    delimiter: str
    connector_words: frozenset[str]
    min_count: float
    threshold: float
    scoring: Scorer | None

    @abstractmethod
    def _matcher(self, tokens: list[str]) -> tuple[Endings, Rater]:
        """Return endings that cover at least this sentence's phrases, and a rater for them."""

    @abstractmethod
    def _score(self, phrase: str, first: str, last: str) -> float | None:
        """The candidate's score, or None if that is not above the threshold."""

    @abstractmethod
    def _join_corpus(self, corpus: Corpus) -> tuple[Corpus, dict[str, float]]:
        """Return the joined corpus, and the phrases that would join it again."""

    @abstractmethod
    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the arrays to save, and the settings that only this class has."""

    @abstractmethod
    def _restore(self, content: Any, settings: dict[str, Any]) -> None:
        """Take a file's counts or scores, and its settings."""

    def __getitem__(self, text: Any) -> Any:
        """Join the phrases in a sentence, or in many.

        Args:
            text: A list of tokens, a `Corpus`, or any other iterable of lists of tokens.

        Returns:
            For a list of tokens, a new list. For a `Corpus`, a new one that remembers these
            phrases. Otherwise `PhrasedSentences`, which joins as it is read.
        """
        if isinstance(text, Corpus):
            joined, scores = self._join_corpus(text)
            table = PhraseTable(scores, self.delimiter, frozenset(self.connector_words))
            joined.phrases = *text.phrases, table
            return joined
        if isinstance(text, LineSentence | PhrasedSentences):
            return PhrasedSentences(self, text)
        items = iter(text if type(text) is list else cells(_not_text(text)))
        start = list(itertools.islice(items, 1))
        if not start or isinstance(start[0], str):
            return self._join([*start, *items])
        return PhrasedSentences(self, itertools.chain(start, items) if items is text else text)

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Join the phrases in one sentence, and give their scores.

        Args:
            sentence: Its tokens.

        Returns:
            Each token of the new sentence, with its score if it is a phrase, and else None.
        """
        joined = self._join(_token_list(sentence), with_scores=True)
        return (each if isinstance(each, tuple) else (each, None) for each in joined)

    def score_candidate(
        self, word_a: str, word_b: str, in_between: Iterable[str]
    ) -> tuple[str, float] | tuple[None, None]:
        """Score one possible phrase.

        Args:
            word_a: Its first word.
            word_b: Its last word.
            in_between: The connector words between them.

        Returns:
            The phrase and its score, or `(None, None)` if that is not above the threshold.
        """
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self._score(phrase, word_a, word_b)
        return (None, None) if score is None else (phrase, score)

    def find_phrases(
        self, sentences: Any = None, *, corpus_file: Sources | None = None
    ) -> dict[str, float]:
        """List the phrases that would be joined in some text.

        Args:
            sentences: Lists of tokens, or a `Corpus`.
            corpus_file: In their place, text with one sentence a line.

        Returns:
            Each phrase with its score, in the order of the text.
        """
        if sentences is None or corpus_file is not None:
            sentences = as_corpus(sentences, corpus_file, None)
        scored = itertools.chain.from_iterable(map(self.analyze_sentence, cells(sentences)))
        return {phrase: score for phrase, score in scored if score is not None}

    def save(self, fname_or_handle: Any, *_: Any, **__: Any) -> None:
        """Write a file that holds no code, and so no scoring function of your own.

        Args:
            fname_or_handle: A path, or a file open for writing bytes.
            *_: gensim's further arguments, which have no effect.
            **__: The same.
        """
        arrays, settings = self._contents()
        names = [name for name, scorer in SCORERS.items() if scorer is self.scoring]
        settings |= {
            "min_count": self.min_count,
            "threshold": self.threshold,
            "scoring": names[0] if names else None,
            "delimiter": self.delimiter,
            "connector_words": sorted(self.connector_words),
        }
        arrays |= pack_attributes(self, _STATE_NAMES)
        save_container(fname_or_handle, "phrases", arrays, settings)

    @classmethod
    def load(
        cls, fname: str | os.PathLike[str], mmap: Any = None, *, scoring: Scorer | None = None
    ) -> Any:
        """Open what `save` wrote, or what gensim 4 or 3.8 saved. No code is run from the file.

        Args:
            fname: The file.
            mmap: Has no effect.
            scoring: The function again, for `Phrases` that were saved with one of your own.

        Returns:
            `Phrases` or `FrozenPhrases`, whichever was saved.
        """
        with open_file(fname) as opened:
            if is_pickle(opened.start):
                file = read_saved(opened, whole=False)
                kind, settings, own = file.kind, file.settings | file.counters, file.own
                content: Any = file.phrasegrams if file.counts is None else file.counts
            else:
                saved = read_container(*opened, ("phrases",), None)
                kind, settings = "frozen_phrases", saved.metadata
                with saved.checked():
                    own = unpack_attributes(saved.arrays)
                    if "nodes" in saved.arrays:
                        kind = "phrases"
                        content = StringCounts.from_arrays(settings["delimiter"], saved.arrays)
                    else:
                        content = unpack_tables(saved.arrays)[0].scores
        if kind not in ("phrases", "frozen_phrases"):
            raise ValueError(f"{name_of(fname)} is a {kind} file, where phrases is needed")
        if kind == "phrases" and not (settings.get("scoring") or scoring):
            raise ValueError(
                f"{name_of(fname)} was saved with a scoring function, and no code is read from a "
                "file: pass it again, as in Phrases.load(path, scoring=function)"
            )
        base: Any = Phrases if kind == "phrases" else FrozenPhrases
        model = object.__new__(cls if issubclass(cls, base) else base)
        with naming_faults(name_of(fname), KeyError, TypeError):
            scoring = check_scorer(settings["scoring"]) if settings["scoring"] else scoring
            model._restore(content, settings | {"scoring": scoring})
        set_attributes(model, own, _STATE_NAMES)
        return model

    def _join(self, tokens: list[str], with_scores: bool = False) -> list[Any]:
        """Join a sentence's phrases. With scores, each phrase is a pair of it and its score."""
        endings, rate = self._matcher(tokens)
        delimiter, connectors = self.delimiter, self.connector_words
        return join_phrases(tokens, endings, delimiter, connectors, rate, with_scores)

    def _join_all(self, sentences: Iterable[list[str]]) -> list[list[str]]:
        return list(map(self._join, sentences))


@dataclass
class _Derived:
    """What `Phrases` has computed from its counts and settings, which `basis` identifies."""

    basis: object
    vocab: StringCounts
    score: Callable[[int, int, int], float | None]  # As `Phrases._scorer` builds it.
    lookups: int = 0  # The tokens that were joined without an index.
    candidates: PhraseScores | None = None
    frequent: dict[str, int] = field(default_factory=dict)  # These counts are quicker to find.

    def rate(self, phrase: str, first: str, last: str) -> float | None:
        listed, counted = self.frequent.get, self.vocab.get
        return self.score(
            listed(phrase) or counted(phrase),
            listed(first) or counted(first),
            listed(last) or counted(last),
        )


class Phrases(_Joiner):
    """Counts words and pairs of words, and joins the pairs that score above a threshold.

    Follows Mikolov, Sutskever, Chen, Corrado and Dean (2013), "Distributed Representations of
    Words and Phrases and their Compositionality". For longer phrases, learn again from the output.

    Args:
        sentences: Lists of tokens, or a `Corpus`. Without text, call `add_vocab` later.
        min_count: A pair must occur more often than this, or with "npmi" at least as often.
        threshold: A phrase must score above this: above 0, or with "npmi" from -1 to 1.
        max_vocab_size: Past this many words and pairs, the rarest are dropped.
        delimiter: What stands between the tokens of a phrase.
        progress_per: Has no effect.
        scoring: "default" for `original_scorer`, "npmi" for `npmi_scorer`, or a function with
            their parameters.
        connector_words: Tokens that may stand inside a phrase, but at neither end, such as
            `ENGLISH_CONNECTOR_WORDS`.
        corpus_file: In place of `sentences`, text with one sentence a line.
        workers: The threads that read files. None means every core.

    Attributes:
        corpus_word_count: The tokens seen so far.
        min_reduce: The lowest count that will stay, when `add_vocab` next passes `max_vocab_size`.
    """

    scoring: Scorer

    def __init__(
        self,
        sentences: Any = None,
        min_count: float = 5,
        threshold: float = 10.0,
        max_vocab_size: float = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
        *,
        corpus_file: Sources | None = None,
        workers: int | None = None,
    ) -> None:
        real_number("min_count", min_count, above=0)
        if scoring == "npmi":
            real_number("threshold, with npmi,", threshold, -1, 1)
        elif not math.isinf(threshold) or (scoring == "default" and threshold < 0):
            real_number("threshold", threshold, above=0 if scoring == "default" else None)
        if max_vocab_size != math.inf:
            real_number("max_vocab_size", max_vocab_size, 0)
        if not isinstance(delimiter, str):
            raise TypeError(f"delimiter must be a string, not {delimiter!r}")
        if isinstance(connector_words, str):
            raise TypeError("connector_words must be a collection of words, not one string")
        self.min_count, self.threshold, self.max_vocab_size = min_count, threshold, max_vocab_size
        self.delimiter, self.progress_per, self.workers = delimiter, progress_per, workers
        self.scoring, self.connector_words = check_scorer(scoring), frozenset(connector_words)
        self._vocab, self.corpus_word_count, self.min_reduce = StringCounts(delimiter), 0, 1
        self._cache: _Derived | None = None
        if sentences is not None or corpus_file is not None:
            self.add_vocab(sentences, corpus_file=corpus_file)

    @property
    def vocab(self) -> StringCounts:
        """The count of each word and candidate phrase: a mapping that you can edit or replace.

        Looping over it holds a dictionary of it in memory until the counts change.
        """
        return self._vocab

    @vocab.setter
    def vocab(self, counts: Mapping[str, int]) -> None:
        self._vocab = StringCounts(self.delimiter, dict(counts.items()))

    def add_vocab(self, sentences: Any = None, *, corpus_file: Sources | None = None) -> None:
        """Count more text. If reading it fails, the counts stay as they were.

        Args:
            sentences: Lists of tokens, or a `Corpus`.
            corpus_file: In their place, text with one sentence a line.
        """
        corpus: Corpus | Unnumbered
        if corpus_file is None and _are_few(sentences):
            corpus = Unnumbered.of(sentences)
        else:
            corpus = as_corpus(sentences, corpus_file, self.workers)
        had_counts, size = bool(self._vocab), len(corpus.ids)
        # A token adds at most two strings, so this text would not be pruned if counted by itself.
        if had_counts and size <= _MOST_DIRECT_TOKENS and 2 * size <= self.max_vocab_size:
            floor = self._counts().count(corpus, self.connector_words, _NO_LIMIT)
        else:
            counts = StringCounts(self.delimiter)
            most = int(min(self.max_vocab_size, _NO_LIMIT))
            floor = counts.count(corpus, self.connector_words, most)
            if had_counts:
                self._counts().add(counts)
            else:
                self._vocab = counts
        if had_counts:
            self.min_reduce = max(self.min_reduce, floor)
            if len(self._vocab) > self.max_vocab_size:
                self._vocab.prune(self.min_reduce)
                self.min_reduce += 1
        self.corpus_word_count += size
        logger.info("counted %d tokens into %s", size, self)

    def export_phrases(self) -> dict[str, float]:
        """List every phrase, taking its words to be the first and last between its delimiters.

        Returns:
            Each phrase with its score, in the order in which they were first seen.
        """
        if not self.delimiter:
            raise ValueError("with no delimiter a phrase does not show its words: use find_phrases")
        return self._export(self._frequent())

    def freeze(self) -> "FrozenPhrases":
        """Keep the phrases without the counts.

        Returns:
            Phrases that are small and quick, and learn no more.
        """
        return FrozenPhrases(self)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self._vocab)} vocab, min_count={self.min_count}, "
            f"threshold={self.threshold}, max_vocab_size={self.max_vocab_size}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": None}

    def _frequent(self, with_all_long: bool = False) -> dict[str, int]:
        """The counts of at least the strings that may pass, and of their first and last words.

        `with_all_long` adds the frequent strings of over two words, whatever they score.
        """

        def keep(words: np.ndarray, *counts: Any) -> np.ndarray:
            totals = len(self._vocab), self.min_count, self.corpus_word_count
            likely = may_pass(self.scoring, self.threshold, counts, totals)
            return (words > 1) & likely | (words > 2) & with_all_long

        return self._counts().at_least(self._least_count(), keep)

    def _least_count(self) -> int:
        """Under our own scorers, a phrase that is rarer than `min_count` cannot pass."""
        is_original = self.scoring is original_scorer and self.threshold >= 0
        return (
            max(1, math.ceil(self.min_count)) if is_original or self.scoring is npmi_scorer else 1
        )

    def _counts(self) -> StringCounts:
        """Return the counts, whose strings are cut again if the delimiter has been changed."""
        if self._vocab.delimiter != self.delimiter:
            self.vocab = self._vocab
        return self._vocab

    def _export(self, frequent: dict[str, int]) -> dict[str, float]:
        scores, delimiter = {}, self.delimiter
        rate = replace(self._derived(), frequent=frequent).rate
        for phrase in frequent:
            words = phrase.split(delimiter)
            if len(words) > 1 and (score := rate(phrase, words[0], words[-1])) is not None:
                scores[phrase] = score
        return scores

    def _scorer(self) -> Callable[[int, int, int], float | None]:
        """Build a function from the counts of a phrase and its end words to a score that passes."""
        scoring, threshold, size = self.scoring, self.threshold, len(self._vocab)
        min_count, tokens = self.min_count, self.corpus_word_count

        def passing_score(together: int, first: int, last: int) -> float | None:
            if not (together and first and last):
                return None
            score = scoring(
                worda_count=first,
                wordb_count=last,
                bigram_count=together,
                len_vocab=size,
                min_count=min_count,
                corpus_word_count=tokens,
            )
            return None if score <= threshold else score

        return passing_score

    def _derived(self) -> _Derived:
        """Return the cache, which starts afresh if the counts or the settings have changed."""
        settings = self.min_count, self.threshold, self.scoring
        basis = self._counts().version, self.corpus_word_count, settings
        if not self._cache or self._cache.basis != basis:
            self._cache = _Derived(basis, self._vocab, self._scorer())
        return self._cache

    def _matcher(self, tokens: list[str]) -> tuple[Endings, Rater]:
        derived = self._derived()
        if (candidates := derived.candidates) is None:
            # A little text between calls of `add_vocab` must not pay for a pass over all counts.
            derived.lookups += len(tokens)
            if (derived.lookups - _FREE_LOOKUPS) * _LISTED_PER_LOOKUP < len(self._vocab):
                return self._look_up(tokens, derived)
            candidates = self._candidates()
        return candidates.endings(self.delimiter), derived.rate

    def _look_up(self, tokens: list[str], derived: _Derived) -> tuple[Endings, Rater]:
        """Do what `_matcher` does from the counts of just this sentence's words and runs."""
        try:
            runs = derived.vocab.runs(tokens, self.connector_words)
        except TypeError:  # The index lets tokens that are no strings pass through.
            return self._candidates().endings(self.delimiter), derived.rate
        join, score, least = self.delimiter.join, derived.score, self._least_count()
        scores = {}
        ends: dict[str, set[str]] = {}
        for first, last, together, of_first, of_last in runs:
            if together >= least and (passed := score(together, of_first, of_last)) is not None:
                scores[join(tokens[first : last + 1]), tokens[first], tokens[last]] = passed
                # `join_phrases` asks about the first word alone, and then with its connectors.
                for start in tokens[first], join(tokens[first:last]):
                    ends.setdefault(start, set()).add(tokens[last])
        return ends.get, lambda *candidate: scores.get(candidate)

    def _candidates(self) -> PhraseScores:
        """List every string that can be a phrase. `_score` decides on each where it is met."""
        derived = self._derived()
        if derived.candidates is None:
            frequent, delimiter = self._frequent(with_all_long=True), self.delimiter
            # A string with several delimiters has a score for each way of cutting it in two.
            several = (each for each in frequent if each.find(delimiter) < each.rfind(delimiter))
            scores = self._export(frequent) if delimiter else {}
            derived.frequent = frequent
            derived.candidates = PhraseScores(dict.fromkeys(several, math.nan) | scores)
        return derived.candidates

    def _score(self, phrase: str, first: str, last: str) -> float | None:
        return self._derived().rate(phrase, first, last)

    def _join_corpus(self, corpus: Corpus) -> tuple[Corpus, dict[str, float]]:
        scores: dict[str, float] = {}

        def judge(phrase: str, first: str, last: str) -> float | None:
            if (score := self._score(phrase, first, last)) is not None:
                scores[phrase] = score
            return score

        joiners = self.delimiter, self.connector_words
        return join_corpus(corpus, self._candidates(), *joiners, judge), scores

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        names = "max_vocab_size", "corpus_word_count", "min_reduce"
        return self._counts().to_arrays(), {name: getattr(self, name) for name in names}

    def _restore(self, content: Any, settings: dict[str, Any]) -> None:
        progress = {
            "corpus_word_count": int(settings.pop("corpus_word_count", 0)),
            "min_reduce": int(settings.pop("min_reduce", 1)),
        }
        # A user may have assigned a threshold that the constructor would refuse.
        threshold, settings["threshold"] = settings["threshold"], 1
        Phrases.__init__(self, **settings)
        if not isinstance(content, StringCounts):
            content = StringCounts(self.delimiter, content)
        vars(self).update(progress, threshold=threshold, _vocab=content)


class FrozenPhrases(_Joiner):
    """The phrases that `Phrases` found, without its counts.

    Args:
        phrases_model: The `Phrases` to take them from.

    Attributes:
        threshold: Only the phrases that score above this are joined.
    """

    def __init__(self, phrases_model: Phrases) -> None:
        self.min_count, self.threshold = phrases_model.min_count, phrases_model.threshold
        self.delimiter, self.scoring = phrases_model.delimiter, phrases_model.scoring
        self.connector_words = phrases_model.connector_words
        self.phrasegrams = phrases_model.export_phrases()

    @property
    def phrasegrams(self) -> dict[str, float]:
        """Each phrase with its score: a dictionary that you can edit or replace."""
        return self._phrasegrams

    @phrasegrams.setter
    def phrasegrams(self, scores: Mapping[str, float]) -> None:
        self._phrasegrams = PhraseScores(scores)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.phrasegrams)} phrases, "
            f"min_count={self.min_count}, threshold={self.threshold}>"
        )

    def _matcher(self, tokens: list[str]) -> tuple[Endings, Rater]:
        return self._phrasegrams.endings(self.delimiter), self._score

    def _join_all(self, sentences: Iterable[list[str]]) -> list[list[str]]:
        endings, rate = self._matcher([])  # They are the same for every sentence.
        delimiter, connectors = self.delimiter, self.connector_words
        return [join_phrases(tokens, endings, delimiter, connectors, rate) for tokens in sentences]

    def _score(self, phrase: str, first: str, last: str) -> float | None:
        score = self._phrasegrams.get(phrase, -math.inf)
        return score if score > self.threshold else None

    def _join_corpus(self, corpus: Corpus) -> tuple[Corpus, dict[str, float]]:
        scores = {key: score for key, score in self.phrasegrams.items() if score > self.threshold}
        return join_corpus(corpus, scores, self.delimiter, self.connector_words), scores

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        table = PhraseTable(self.phrasegrams, self.delimiter, self.connector_words)
        return pack_tables([table]), {}

    def _restore(self, content: Any, settings: dict[str, Any]) -> None:
        self.min_count, self.threshold = settings["min_count"], settings["threshold"]
        self.delimiter, self.scoring = settings["delimiter"], settings["scoring"]
        self.connector_words, self.phrasegrams = frozenset(settings["connector_words"]), content


Phraser = FrozenPhrases


class PhrasedSentences:
    """What `phrases[sentences]` gives. It can be read as often as the sentences can.

    The attributes have gensim's names: `obj` is the phrases, and `corpus` the sentences.
    """

    def __init__(self, obj: _Joiner, corpus: Any) -> None:
        self.obj, self.corpus = obj, corpus

    def to_corpus(self, workers: int | None = None) -> Corpus:
        """Read the sentences once and join phrases on ids, which is how a model reads them."""
        return self.obj[as_corpus(self.corpus, None, workers)]

    def __iter__(self) -> Iterator[list[str]]:
        lists = map(_token_list, cells(self.corpus))
        if isinstance(self.corpus, list | tuple) or is_column(self.corpus):
            return _in_batches(self.obj, lists)
        return map(self.obj._join, lists)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: int | slice) -> Any:
        found = self.corpus[index]
        if isinstance(index, int | np.integer) or is_missing(found):
            return self.obj._join(_token_list(found))
        return self.obj[found]


def _in_batches(phrases: _Joiner, sentences: Iterator[list[str]]) -> Iterator[list[str]]:
    """Join many sentences at a time, with the garbage collector paused.

    New lists set off collections that visit every token in memory, and take longer than joining.
    """
    size = 1
    while True:
        with collection_paused():
            batch = phrases._join_all(itertools.islice(sentences, size))
        if not batch:
            return
        yield from batch
        size = min(2 * size, _BATCH_SENTENCES)


def _are_few(sentences: Any) -> bool:
    """Whether these are a few short lists of plain strings."""
    return (
        type(sentences) is list
        and len(sentences) <= _FEW_TOKENS
        and set(map(type, sentences)) == {list}
        and sum(map(len, sentences)) <= _FEW_TOKENS
        and set(map(type, itertools.chain.from_iterable(sentences))) == {str}
    )


def _token_list(sentence: Any) -> list[str]:
    """A sentence's tokens as a list, which is empty if the sentence is missing."""
    return sentence if type(sentence) is list else list(as_tokens(_not_text(sentence)))


def _not_text(tokens: Iterable[Any]) -> Iterable[Any]:
    """Refuse a string as a sentence, since its letters would be taken for tokens."""
    if isinstance(tokens, str | bytes):
        raise TypeError(
            f"a sentence must be a list of tokens, not the string {tokens!r:.40}: split it first"
        )
    return tokens
