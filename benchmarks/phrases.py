"""Learning and joining phrases against gensim."""

from typing import Any

from gensim.models import phrases as gensims
from gensim.models.word2vec import LineSentence

from benchmarks.shared import Setup
from benchmarks.timing import RACE_HEADINGS, THREADS, Table, race
from fastvec import Corpus
from fastvec.models.phrases import Phrases


def same_phrases(theirs: Any, ours: Any) -> str:
    verdict = "the same" if theirs.phrasegrams == ours.phrasegrams else "DIFFERENT"
    return f"{verdict} {len(ours.phrasegrams):,} phrases and scores"


def same_tokens(theirs: Any, ours: Any) -> str:
    return "the same tokens" if theirs == list(ours) else "DIFFERENT tokens"


def measure(setup: Setup) -> Table:
    """At the default settings. To learn is to count and freeze."""
    path = setup.corpus
    sentences = list(LineSentence(path, max_sentence_length=2**62))

    def their_learning(text: Any = None) -> Any:
        return gensims.Phrases(text or LineSentence(path, max_sentence_length=2**62)).freeze()

    def our_learning() -> Any:
        return Phrases(corpus_file=path, workers=THREADS).freeze()

    def their_file() -> Any:
        return list(their_learning()[LineSentence(path, max_sentence_length=2**62)])

    def our_file() -> Corpus:
        corpus = Corpus.from_file(path, workers=THREADS)
        return Phrases(corpus).freeze()[corpus]

    def their_lists() -> Any:
        return list(their_learning(sentences)[sentences])

    def our_lists() -> Any:
        return list(Phrases(sentences).freeze()[sentences])

    our_file()  # This loads the kernels.
    jobs = {
        "learn from the file": (their_learning, our_learning, same_phrases),
        "learn and join, file to a model's input": (their_file, our_file, same_tokens),
        "learn and join, lists to lists": (their_lists, our_lists, same_tokens),
    }
    rows = [
        race(job, "gensim", theirs, ours, setup.rounds, note)
        for job, (theirs, ours, note) in jobs.items()
    ]
    return [RACE_HEADINGS, *rows]
