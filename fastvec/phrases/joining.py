"""Joining the phrases of a whole corpus, on its ids."""

import functools
import itertools
from collections.abc import Callable, Collection, Container

import numpy as np

from fastvec._support.ragged import spans
from fastvec.corpus import Corpus
from fastvec.kernels.phrases import find_runs, join_runs
from fastvec.phrases.counts import StringCounts
from fastvec.storage.spool import Spool

_STEP_TOKENS = 1 << 18


def join_corpus(
    corpus: Corpus,
    candidates: Collection[str],
    delimiter: str,
    connector_words: Container[str],
    judge: Callable[[str, str, str], object] | None = None,
) -> Corpus:
    """Do what `table.join_phrases` does to every sentence, and number the tokens as first seen.

    `judge` gets a candidate and its first and last words, and returns None to refuse it.
    """
    index = dict(zip(corpus.index_to_key, itertools.count()))
    for phrase in candidates:
        index.setdefault(phrase, len(index))
    keys = list(index)
    # The trie stores each phrase's id plus one in place of a count, which must be positive.
    phrases = StringCounts(delimiter, {phrase: index[phrase] + 1 for phrase in candidates})
    tokens = phrases.tokens(corpus.index_to_key, connector_words)

    @functools.cache
    def is_accepted(phrase: int, first: int, last: int) -> bool:
        return judge is None or judge(keys[phrase], keys[first], keys[last]) is not None

    numbers, numbered = np.full(len(keys), -1, np.int32), 0
    with Spool(np.int32) as ids, Spool(np.int64) as offsets:
        offsets.append([0])
        for span in spans(corpus.offsets, _STEP_TOKENS):
            part = corpus.offsets[span.start : span.stop + 1]
            runs = np.empty((part[-1] - part[0], 5), np.int64)
            new_ids, new_ends = np.empty(len(runs), np.int32), np.empty(len(part) - 1, np.int64)
            runs = runs[: find_runs(phrases.trie, tokens, corpus.ids, part, runs)]
            runs[:, 2] -= 1
            if judge:
                asked = runs[:, 2].tolist(), *corpus.ids[runs[:, :2].T].tolist()
                runs = runs[np.fromiter(map(is_accepted, *asked), bool, len(runs))]
            numbered = join_runs(
                tokens.kinds, corpus.ids, part, runs, numbers, numbered, new_ids, new_ends
            )
            offsets.append(new_ends + len(ids))
            ids.append(new_ids[: new_ends[-1]])
        new_keys = [keys[old] for old in np.argsort(numbers)[len(keys) - numbered :].tolist()]
        origin = corpus.tokenizer, (), corpus.blank_lines
        return Corpus(new_keys, None, ids.array(), offsets.array(), *origin)
