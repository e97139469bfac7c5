"""Counting words in bounded memory, for `max_vocab_size`."""

import itertools
import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np

from fastvec._support.checks import real_number
from fastvec.corpus.columns import is_column
from fastvec.corpus.corpus import Corpus, RemoteCorpus, has_to_corpus, require_one_source
from fastvec.corpus.encoding import Format, file_parts
from fastvec.corpus.parts import Part, cut_sentences
from fastvec.corpus.readers import LineSentence
from fastvec.corpus.sentences import sentence_parts
from fastvec.corpus.sources import (
    Source,
    Sources,
    is_file,
    is_saved,
    label,
    list_sources,
    no_words,
    read_chunks,
)
from fastvec.corpus.spellings import listed
from fastvec.corpus.vocabulary import TrimRule, retained
from fastvec.phrases.table import PhraseTable
from fastvec.text import Tokenizer

_LONGEST_LINE = 10_000  # gensim takes a longer line of a file for several sentences.


class WordCounts(NamedTuple):
    """The words that survived pruning with their counts, and facts about the whole corpus."""

    keys: Sequence[Any]
    counts: np.ndarray
    sentences: int
    total_words: int
    tokenizer: Tokenizer | None = None
    phrases: tuple[PhraseTable, ...] = ()


def count_words(
    sentences: Any,
    corpus_file: Sources | None,
    most: float | None,
    trim_rule: TrimRule | None = None,
) -> WordCounts:
    """Count words in one pass, and prune the rare ones as gensim does.

    After each sentence that leaves over `most` words, those below a floor are forgotten, unless
    `trim_rule` keeps them. The floor starts at 1, and rises by 1 each time. A word that comes again
    is counted from 0. If `most` is None or 0, no word is forgotten.
    """
    require_one_source(sentences, corpus_file)
    most = real_number("max_vocab_size", most, 0) if most else np.inf
    sources = [] if corpus_file is None else list_sources(corpus_file)
    if len(sources) == 1 and is_saved(sources[0]):
        sentences = Corpus.from_file(sources)
    elif corpus_file is not None:
        counted = _count(file_parts(sources, Format(), 1, 0), most, trim_rule, _LONGEST_LINE)
        if not counted.total_words:
            raise no_words(sources)
        return counted._replace(tokenizer="whitespace")
    corpus = Corpus.from_sentences(sentences) if has_to_corpus(sentences) else sentences
    if not isinstance(corpus, Corpus | RemoteCorpus):
        counted = _count(sentence_parts(corpus, 0), most, trim_rule, None)
        is_text = isinstance(corpus, LineSentence) and corpus.is_plain
        return counted._replace(tokenizer="whitespace" if is_text else None)
    if len(corpus.lazy_keys) <= most:
        counted = WordCounts(corpus.lazy_keys, corpus.counts, len(corpus), corpus.total_words)
    elif isinstance(corpus, RemoteCorpus):
        raise ValueError("max_vocab_size cannot prune on a cluster: use max_final_vocab")
    else:
        counted = _count(sentence_parts(corpus, 0), most, trim_rule, None)
    return counted._replace(tokenizer=corpus.tokenizer, phrases=corpus.phrases)


def _count(
    parts: Iterable[Part], most: float, trim_rule: TrimRule | None, longest: int | None
) -> WordCounts:
    """Count and prune. Each part must have a reader of its own, so that it lists all its words."""
    seen: Counter[Any] = Counter()
    floor, sentences, total_words, unended = 1, 0, 0, 0
    for _, new_words, ids, ends in parts:
        words = listed(new_words)
        if len(seen) + len(words) - sum(map(seen.__contains__, words)) <= most:
            seen.update(dict(zip(words, np.bincount(ids).tolist(), strict=True)))
        else:
            tokens, begin = list(map(words.__getitem__, ids.tolist())), 0
            # The part's first sentence began `unended` tokens before the part did.
            bounds = np.concatenate([[-unended], ends, [len(ids)]], dtype=np.int64)
            checks = (cut_sentences(bounds, longest) if longest else bounds)[1:-1]
            for end in checks[checks >= 0].tolist():
                seen.update(tokens[begin:end])
                begin = end
                if len(seen) > most:
                    seen = _pruned(seen, floor, trim_rule)
                    floor += 1
            seen.update(tokens[begin:])
        unended = len(ids) - int(ends[-1]) if len(ends) else unended + len(ids)
        sentences, total_words = sentences + len(ends), total_words + len(ids)
    return WordCounts(list(seen), _counts(seen), sentences, total_words)


def _counts(seen: Counter[Any]) -> np.ndarray:
    return np.fromiter(seen.values(), np.int64, len(seen))


def _pruned(seen: Counter[Any], floor: int, trim_rule: TrimRule | None) -> Counter[Any]:
    keys = list(seen)
    kept = retained(keys, _counts(seen), floor, trim_rule).tolist()
    return Counter({key: seen[key] for key in map(keys.__getitem__, kept)})


@contextmanager
def rereadable(sentences: Any, corpus_file: Sources | None) -> Iterator[tuple[Any, Sources | None]]:
    """Yield a model's two arguments in a form that can be read twice: to count, and to train.

    A generator, a stream or a pipe is copied to a temporary file, which lasts as long as the block.
    """
    require_one_source(sentences, corpus_file)
    with ExitStack() as stack:

        def new_file() -> IO[bytes]:
            return stack.enter_context(tempfile.TemporaryFile())

        if corpus_file is not None:
            files: list[Any] = [
                source if is_file(source) else _copy_stream(source, new_file())
                for source in list_sources(corpus_file)
            ]
            yield None, files
        elif _is_repeatable(sentences):
            yield sentences, None
        elif has_to_corpus(sentences):
            yield Corpus.from_sentences(sentences), None
        else:
            yield _copy_sentences(sentences, new_file()), None


def _is_repeatable(sentences: Any) -> bool:
    """Whether a second pass is sure to give the same. An unknown iterable may wrap a generator."""
    if isinstance(sentences, LineSentence):
        return sentences.is_plain and all(map(is_file, list_sources(sentences.files)))
    if isinstance(sentences, list | tuple):
        return not any(issubclass(kind, Iterator) for kind in set(map(type, sentences)))
    return isinstance(sentences, Corpus | RemoteCorpus | np.ndarray) or is_column(sentences)


class _Replay:
    """An iterable that calls `start` for each pass."""

    def __init__(self, start: Callable[[], Iterator[Any]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Any]:
        return self._start()


def _copy_stream(source: Source, file: IO[bytes]) -> _Replay:
    """Copy a stream to `file`. Each pass over the result rewinds it, and yields it as a source."""
    for chunk in read_chunks(source):
        file.write(chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk)

    def start() -> Iterator[Any]:
        file.seek(0)
        yield SimpleNamespace(read=file.read, name=label(source))

    return _Replay(start)


def _copy_sentences(sentences: Any, file: IO[bytes]) -> _Replay:
    count = 0
    for _, words, ids, ends in sentence_parts(sentences, 0):
        pickle.dump((words, ids, ends), file)
        count += 1

    def start() -> Iterator[list[Any]]:
        file.seek(0)
        for _ in range(count):
            words, ids, ends = pickle.load(file)
            tokens = list(map(words.__getitem__, ids.tolist()))
            yield from (tokens[a:b] for a, b in itertools.pairwise([0, *ends.tolist()]))

    return _Replay(start)
