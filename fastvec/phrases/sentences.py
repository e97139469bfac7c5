"""Sentences whose phrases are joined as they are read."""

import gc
import itertools
from collections.abc import Iterator
from typing import Any

from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.sentences import as_tokens
from fastvec.text import is_missing

_BATCH_SENTENCES = 1 << 13


class PhrasedSentences:
    """What `phrases[sentences]` gives. It can be read as often as the sentences can.

    Args:
        obj: `Phrases` or `FrozenPhrases`.
        corpus: Lists of tokens.
    """

    def __init__(self, obj: Any, corpus: Any) -> None:
        self.obj, self.corpus = obj, corpus

    def to_corpus(self, workers: int | None = None) -> Corpus:
        """Read the sentences once and join on ids, as a model does.

        Args:
            workers: The threads that read files. None means every core.

        Returns:
            A corpus that remembers the phrases.
        """
        return self.obj[as_corpus(self.corpus, None, workers)]

    def __iter__(self) -> Iterator[list[str]]:
        join, accept = self.obj._join, self.obj._accept
        joined = (
            join(
                sentence if type(sentence) is list else list(as_tokens(not_text(sentence))), accept
            )
            for sentence in self.corpus
        )
        return _in_batches(joined) if isinstance(self.corpus, list | tuple) else joined

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: int | slice) -> Any:
        found = self.corpus[index]
        return [] if is_missing(found) else self.obj[found]


def _in_batches(sentences: Iterator[list[str]]) -> Iterator[list[str]]:
    """Build many lists at a time, with the garbage collector paused.

    New lists set off collections that visit every token in memory, and take longer than joining.
    """
    size = 1
    while True:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            batch = list(itertools.islice(sentences, size))
        finally:
            if was_enabled:
                gc.enable()
        if not batch:
            return
        yield from batch
        size = min(2 * size, _BATCH_SENTENCES)


def not_text(tokens: Any) -> Any:
    """Refuse a string, whose letters would be taken for tokens.

    Args:
        tokens: What was given as a sentence.

    Returns:
        The same.
    """
    if isinstance(tokens, str | bytes):
        raise TypeError(
            f"a sentence must be a list of tokens, not the string {tokens!r:.40}: split it first"
        )
    return tokens
