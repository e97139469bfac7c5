"""Which input rows stand for a text: its words, their character n-grams, and n-grams of words."""

from typing import NamedTuple

import numpy as np

from fastvec._support.machine import require_memory
from fastvec._support.ragged import members_of, spans, starts_of, sum_by_member
from fastvec.classifier.labelled import Labelled, spellings, starts_with
from fastvec.corpus.parts import BATCH_TOKENS
from fastvec.corpus.spellings import keys_at
from fastvec.corpus.vocabulary import rows_of
from fastvec.kernels.bags import NO_ENTRY, BagMaker, Bags, make_bags
from fastvec.kernels.ngrams import hash_words
from fastvec.kernels.structs import Room
from fastvec.settings import ClassifierSettings
from fastvec.storage.spool import Spool
from fastvec.subwords.ngrams import ngram_buckets
from fastvec.subwords.table import END_OF_SENTENCE


class Features(NamedTuple):
    """The input rows are those of the `words`, and then those of the `used` buckets."""

    bags: Bags
    words: list[bytes]
    used: np.ndarray
    counts: np.ndarray  # How often each row occurs.
    mean_rows: float  # In a text.
    most_rows: int

    @property
    def texts(self) -> int:
        return len(self.bags.starts) - 1


class _Vocabulary(NamedTuple):
    """Its ids are those of the corpus, then one for `</s>`, and then those of any given words."""

    keys: list[bytes]
    counts: np.ndarray
    is_word: np.ndarray
    kept: np.ndarray  # The ids that have a row, in the order of their rows.
    rows: np.ndarray  # Each id's own row, or -1.


def find_features(
    data: Labelled, order: np.ndarray, settings: ClassifierSettings, given: list[str]
) -> Features:
    """Make the bags of the texts with the numbers `order`.

    The words that are `given` get a row however rare they are, and so does `</s>`.
    """
    corpus, bucket, longest = data.corpus, settings.bucket, data.corpus.longest_sentence + 1
    keys, counts, is_word, kept, own_rows = _vocabulary(data, settings.min_count, given)
    require_memory(12.0 * bucket, f"bucket={bucket}", "lower it")
    bucket_rows, word_ngrams = np.zeros(bucket, np.int32), settings.word_ngrams if bucket else 1

    # Character n-grams are listed once for each word, so that bags stay as short as their texts.
    has_ngrams = is_word & (counts > 0) if settings.max_n else np.zeros(len(keys), bool)
    hashed = np.flatnonzero(has_ngrams)
    starts, buckets = ngram_buckets(keys_at(keys, hashed), settings.min_n, settings.max_n, bucket)
    used, places = np.unique(buckets, return_inverse=True)
    bucket_rows[used] = len(kept) + np.arange(len(used))
    has_row = own_rows[hashed] >= 0
    members = np.insert(bucket_rows[buckets], starts[:-1][has_row], own_rows[hashed][has_row])
    member_starts = starts + starts_of(has_row)
    entry_of = np.where(own_rows < 0, NO_ENTRY, own_rows).astype(np.int32)
    entry_of[hashed] = ~np.arange(len(hashed))

    most_new = min(bucket, corpus.total_words * (word_ngrams - 1))
    maker = BagMaker(
        ids=corpus.ids,
        offsets=corpus.offsets,
        end=len(corpus.index_to_key),
        entry_of=entry_of,
        listed_at=Room(len(keys)),
        word_ngrams=word_ngrams,
        is_word=is_word.view(np.uint8),
        hashes=Room(len(keys)),
        line=Room(longest),
        buckets=Room(longest * (word_ngrams - 1)),
        bucket_rows=bucket_rows,
        rows=len(kept) + len(used),
        counts=np.concatenate([counts[kept], np.zeros(len(used) + most_new, np.int64)]),
    )
    maker.counts[len(kept) : maker.rows] = sum_by_member(starts, places, counts[hashed], len(used))
    if word_ngrams > 1:
        hash_words(*laid_out(keys), maker.hashes)
    bags, sizes = _make_bags(maker, order, np.diff(member_starts))
    bags.member_starts, bags.members = member_starts, members
    bags.label_starts = starts_of(np.diff(data.starts)[order])
    bags.labels = members_of(data.starts, data.labels, order)
    used = np.flatnonzero(bucket_rows).astype(np.int32)
    used[bucket_rows[used] - len(kept)] = used.copy()
    words = keys_at(keys, kept)
    return Features(bags, words, used, maker.counts[: maker.rows], sizes.mean(), int(sizes.max()))


def _make_bags(
    maker: BagMaker, order: np.ndarray, word_sizes: np.ndarray
) -> tuple[Bags, np.ndarray]:
    """Returns the bags, and each one's number of rows if the entry ~w has `word_sizes[w]`."""
    rooms = (np.diff(maker.offsets)[order] + 1) * maker.word_ngrams
    starts, sizes = [np.zeros(1, np.int64)], []
    with Spool(np.int32) as entries, Spool(np.float32) as repeats:
        for span in spans(starts_of(rooms), BATCH_TOKENS):
            numbers, room = order[span], rooms[span]
            maker.entries, maker.repeats = (np.empty(room.sum(), kind) for kind in ("i4", "f4"))
            maker.ends = ends = np.empty(len(numbers), np.int64)
            make_bags(maker, numbers)
            starts.append(ends + len(entries))
            entries.append(made := maker.entries[: ends[-1]])
            repeats.append(maker.repeats[: ends[-1]])
            if len(word_sizes):
                ends = np.where(made < 0, word_sizes.take(~made, mode="clip"), 1).cumsum()[ends - 1]
            sizes.append(np.diff(ends, prepend=0))
        bags = Bags(starts=np.concatenate(starts), entries=entries.array(), repeats=repeats.array())
    return bags, np.concatenate(sizes)


def _vocabulary(data: Labelled, min_count: float, given: list[str]) -> _Vocabulary:
    corpus, end = data.corpus, len(data.corpus.index_to_key)
    keys = [*map(str, corpus.index_to_key), END_OF_SENTENCE]
    is_given = np.fromiter(map(set(given).__contains__, keys), bool, len(keys))
    present = set(keys) if given else set()
    keys += [word for word in dict.fromkeys(given) if word not in present]
    counts = np.zeros(len(keys), np.int64)
    counts[:end], counts[end] = corpus.counts, len(corpus)
    is_word, spelled = np.ones(len(keys), bool), keys.index(END_OF_SENTENCE)
    if data.prefix is not None:
        is_word = ~starts_with(keys, data.prefix)
        is_word[spelled] = False
    is_word[end] = True
    is_kept = is_word.copy()
    is_kept[:end] &= (is_given | (counts[: end + 1] >= max(min_count, 1)))[:end]
    # A text may spell `</s>` out. Where that is a word, it shares the row of the texts' end.
    is_kept[spelled] = spelled == end
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    rows = rows_of(kept, len(keys))
    rows[spelled] = rows[end] if is_word[spelled] else -1
    return _Vocabulary(spellings(keys), counts, is_word, kept, rows)


def laid_out(words: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The words as one text, in which word i is `text[ends[i]:ends[i + 1]]`."""
    ends = starts_of(np.fromiter(map(len, words), np.int64, len(words)))
    return np.frombuffer(bytearray().join(words), np.uint8), ends
