"""A classifier's predictions, from a line's bytes to its likeliest labels in one call.

Each thread remembers the words that it has met, with the sum of each one's rows. So a word's
n-grams are hashed once, and after that a token costs one look-up and one addition.
"""

import math
from collections.abc import Callable

import numpy as np

from fastvec.kernels.addresses import Address, address
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import LINE_BYTES, LINE_FLOATS, native_registers
from fastvec.kernels.merge import combine
from fastvec.kernels.ngrams import add_ngrams_at, list_word_ngrams, word_hash
from fastvec.kernels.simd import fma, load, minimum, prefetch, sum_lanes, zeros
from fastvec.kernels.structs import (
    Addresses,
    Float32s,
    Float64,
    Float64s,
    Int32s,
    Int64s,
    Matrix,
    Struct,
    UInt8s,
)
from fastvec.kernels.tokenizer import Tokens, WordIndex

_LANES = native_registers()[0]
_LABEL, _END = -1, -2  # These stand for a word's number of rows.


class Dictionary(Struct):
    """A model's words and then its labels, in an open-addressed hash table."""

    # Entry i is `spellings[ends[i]:ends[i + 1]]`. The labels' prefix and `</s>` follow the last.
    spellings: UInt8s
    ends: Int64s
    slots: Int32s  # Each is an entry plus 1, or 0 if it is free. Their number is a power of two.
    words: int
    end: int  # The entry of `</s>`, or -1.
    end_hash: int


class Network(Struct):
    """A classifier. Nothing in it changes, so threads share it."""

    dictionary: Dictionary
    size: int
    word_rows: Matrix
    ngram_rows: Matrix
    min_n: int
    max_n: int
    word_ngrams: int
    bucket_rows: Int32s  # Each bucket's row plus 1, or 0 if it has none.
    is_pruned: bool  # If so, a bucket with no row is left out of the mean. Otherwise it is zeros.

    outputs: Matrix  # Its rows are padded with zeros.
    is_softmax: bool
    # In a tree, node n's branches lead to `children[2n]` and `children[2n + 1]`. Label l is ~l.
    children: Int32s
    # By fastText's rules, labels in a text are skipped, `</s>` ends it, and the sigmoid is coarse.
    as_fasttext: bool
    floor: Float64  # This is added to a probability before its logarithm is taken.


class Reading(Struct):
    """One thread's words and buffers."""

    network: Network
    tokens: Tokens
    find_tokens: Callable[[], None]
    scan: Callable[[WordIndex], None]
    classify: Callable[[int, Float64], int]

    met: WordIndex
    sums: Addresses  # For each word that was met: the sum of its rows, their number, and its hash.
    sizes: Int32s
    hashes: Int32s
    own_sums: Matrix  # Room for the sums of words that have n-grams. Its last row stays zero.
    bracketed: UInt8s
    line: Int32s  # The hashes of one line's words.
    buckets: Int32s

    hidden: Matrix  # Row 0 stays after a call, as the last line's vector. Row 1 is spare.
    scores: Float32s  # Each label's score, or those of the nodes that wait in a tree's search.
    waiting: Int32s
    # Line i has `counts[i]` results from place `i * k` on. They are a heap while it is searched.
    counts: Int32s
    labels: Int32s
    chances: Float64s


@inline
def _is_same(dictionary: Dictionary, entry: int, text: UInt8s, begin: int, length: int) -> bool:
    start, same = dictionary.ends[entry], 0
    if dictionary.ends[entry + 1] - start != length:
        return False
    while same < length and dictionary.spellings[start + same] == text[begin + same]:
        same += 1
    return same == length


@inline
def _slot(dictionary: Dictionary, text: UInt8s, begin: int, end: int, hash: int) -> int:
    """The slot that holds a word, or else the free one where it would go."""
    slots, mask = dictionary.slots, len(dictionary.slots) - 1
    slot = (hash ^ hash >> 15) & mask
    while slots[slot] and not _is_same(dictionary, slots[slot] - 1, text, begin, end - begin):
        slot = slot + 1 & mask
    return slot


@kernel
def fill_slots(dictionary: Dictionary) -> None:
    text, ends = dictionary.spellings, dictionary.ends
    for entry in range(len(ends) - 3):
        hash = word_hash(text, ends[entry], ends[entry + 1])
        dictionary.slots[_slot(dictionary, text, ends[entry], ends[entry + 1], hash)] = entry + 1


@inline
def _zero_row(reading: Reading) -> Address:
    return address(reading.own_sums, len(reading.own_sums) - 1)


@inline
def _add_buckets(reading: Reading, count: int, total: Address) -> int:
    """Add the rows of `reading.buckets[:count]` to `total`, and return how many count in a mean."""
    network, buckets, present = reading.network, reading.buckets, 0
    for k in range(count):
        buckets[present] = row = network.bucket_rows[buckets[k]]
        present += row > 0
    for k in range(present):
        prefetch(
            address(network.ngram_rows, buckets[minimum(k + 4, present - 1)] - 1),
            zeros(1, 64),
            False,
        )
        combine(total, True, address(network.ngram_rows, buckets[k] - 1), 1, network.size)
    return present if network.is_pruned else count


@inline
def _meet(reading: Reading, word: int) -> None:
    """Find a new word in the dictionary, and add up its rows."""
    network, text, dictionary = reading.network, reading.met.spellings, reading.network.dictionary
    begin, end = reading.met.starts[word], reading.met.starts[word + 1] - 1
    hash = reading.hashes[word] = word_hash(text, begin, end)
    entry = dictionary.slots[_slot(dictionary, text, begin, end, hash)] - 1
    is_known, zero = 0 <= entry < dictionary.words, _zero_row(reading)
    row = address(network.word_rows, entry) if is_known else zero
    reading.sums[word], reading.sizes[word] = row, is_known
    prefix = len(dictionary.ends) - 3
    length = minimum(dictionary.ends[prefix + 1] - dictionary.ends[prefix], end - begin)
    is_end = _is_same(dictionary, prefix + 1, text, begin, end - begin)
    if network.as_fasttext and is_end:
        reading.sizes[word] = _END
    elif (
        network.as_fasttext
        and not is_known
        and (entry >= 0 or _is_same(dictionary, prefix, text, begin, length))
    ):
        reading.sizes[word] = _LABEL
    elif network.max_n and not is_end:
        total, bracketed, length = (
            address(reading.own_sums, word),
            reading.bracketed,
            end - begin + 2,
        )
        for k in range(begin, end):
            bracketed[1 + k - begin] = text[k]
        bracketed[0], bracketed[length - 1] = 0x3C, 0x3E
        combine(total, False, row, 1, network.size)
        sizes, count = (network.min_n, network.max_n, len(network.bucket_rows)), 0
        for first in range(length):
            count = add_ngrams_at(bracketed, (0, length), first, sizes, reading.buckets, count)
            if first + 1 == length or count + network.max_n > len(reading.buckets):
                reading.sizes[word] += _add_buckets(reading, count, total)
                count = 0
        reading.sums[word] = total


@inline
def _number_tokens(reading: Reading) -> None:
    """Give further tokens their ids. If no more words fit, all are forgotten first."""
    met, done = reading.met, reading.tokens.done
    known = met.size
    reading.scan(met)
    if reading.tokens.done == done:
        for slot in range(len(met.slots)):
            met.slots[slot] = 0
        met.size = known = 0
        reading.scan(met)
    for word in range(known, met.size):
        _meet(reading, word)


@inline
def _find_hidden(reading: Reading, first: int, stop: int) -> bool:
    """Average the rows of the tokens `first:stop`. Returns whether they have any."""
    network, tokens, hidden = reading.network, reading.tokens, address(reading.hidden, 0)
    size, end = network.size, network.dictionary.end
    row = address(network.word_rows, end) if end >= 0 else _zero_row(reading)
    combine(hidden, False, row, 1, size)
    rows, words, is_over = int(end >= 0), 0, False
    for token in range(first, stop):
        if token == tokens.done:
            _number_tokens(reading)
        word = tokens.ids[token]
        is_over |= reading.sizes[word] == _END
        if reading.sizes[word] >= 0 and not is_over:
            combine(hidden, True, reading.sums[word], 1, size)
            rows, reading.line[words] = rows + reading.sizes[word], reading.hashes[word]
            words += 1
    reading.line[words], bucket = network.dictionary.end_hash, len(network.bucket_rows)
    count = list_word_ngrams(reading.line, words + 1, network.word_ngrams, bucket, reading.buckets)
    rows += _add_buckets(reading, count, hidden)
    combine(hidden, False, hidden, 1 / (rows + (rows == 0)), size)
    return rows > 0


@inline
def _dot(x: Address, y: Address, size: int) -> float:
    """Both rows are padded with zeros."""
    total = line = zeros(_LANES, LINE_FLOATS)
    for offset in range(0, 4 * size, LINE_BYTES):
        total = fma(load(x + offset, line), load(y + offset, line), total)
    return sum_lanes(total)


@inline
def _score(reading: Reading, output: int) -> float:
    network = reading.network
    return _dot(address(reading.hidden, 0), address(network.outputs, output), network.size)


@inline
def _rise(reading: Reading, first: int, hole: int, label: int, score: float) -> None:
    """Put a result in the heap that starts at `first`, at `hole` or above. The worst is on top."""
    labels, scores = reading.labels, reading.chances
    while hole and scores[first + (hole - 1 >> 1)] > score:
        parent = hole - 1 >> 1
        labels[first + hole], scores[first + hole] = labels[first + parent], scores[first + parent]
        hole = parent
    labels[first + hole], scores[first + hole] = label, score


@inline
def _move_worst(reading: Reading, first: int, last: int) -> None:
    """Move the heap's top to its place `last`.

    A coarse sigmoid makes ties common. This order of moves settles them as fastText's heap does.
    """
    labels, scores, hole = reading.labels, reading.chances, 0
    label, score = labels[first + last], scores[first + last]
    labels[first + last], scores[first + last] = labels[first], scores[first]
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and scores[first + child + 1] <= scores[first + child]
        labels[first + hole], scores[first + hole] = labels[first + child], scores[first + child]
        hole = child
    _rise(reading, first, hole, label, score)


@inline
def _offer(reading: Reading, first: int, count: int, k: int, label: int, score: float) -> int:
    """Keep a result if it is among the best `k`, and return the heap's new size."""
    if count == k and score < reading.chances[first]:
        return count
    _rise(reading, first, count, label, score)
    if count == k:
        _move_worst(reading, first, k)
    return minimum(count + 1, k)


@inline
def _logarithm(network: Network, chance: float) -> np.float32:
    return np.float32(math.log(np.float32(chance + network.floor)))


@inline
def _search_labels(reading: Reading, first: int, k: int, threshold: float) -> int:
    network, scores, count = reading.network, reading.scores, 0
    top, total = np.float32(-np.inf), 0.0
    for label in range(len(network.outputs)):
        scores[label] = score = _score(reading, label)
        top = score if score > top else top
    for label in range(len(network.outputs)):
        score = scores[label]
        if network.is_softmax:
            scores[label] = math.exp(score - top)
        elif not network.as_fasttext:
            scores[label] = 1 / (1 + math.exp(-score))
        elif -8 <= score <= 8:  # fastText looks the sigmoid up in a table of 512 steps.
            scores[label] = 1 / (1 + math.exp(8 - int((score + np.float32(8)) * 32) / 32))
        else:
            scores[label] = score > 0
        total += scores[label]
    for label in range(len(network.outputs)):
        chance = np.float32(scores[label] / total) if network.is_softmax else scores[label]
        if chance >= np.float32(threshold):
            count = _offer(reading, first, count, k, label, _logarithm(network, chance))
    return count


@inline
def _search_tree(reading: Reading, first: int, k: int, threshold: float) -> int:
    """Go down depth first, and leave a branch once it cannot reach the best `k`."""
    network, waiting, scores = reading.network, reading.waiting, reading.scores
    least = _logarithm(network, threshold) if threshold >= 0 else np.float32(-np.inf)
    waiting[0], scores[0], depth, count = 0 if len(network.outputs) > 1 else -1, 0, 1, 0
    while depth:
        depth -= 1
        node, score = waiting[depth], scores[depth]
        if score < least or (count == k and score < reading.chances[first]):
            continue
        if node < 0:
            count = _offer(reading, first, count, k, ~node, score)
        else:
            chance = np.float32(1 / (1 + math.exp(_score(reading, node))))  # It is branch 1's.
            waiting[depth], waiting[depth + 1] = (
                network.children[2 * node + 1],
                network.children[2 * node],
            )
            scores[depth] = score + _logarithm(network, chance)
            scores[depth + 1] = score + _logarithm(network, np.float32(1) - chance)
            depth += 2
    return count


@kernel
def classify_tokens(reading: Reading, k: int, threshold: float) -> int:
    """Find the best `k` labels for each line of `reading.tokens`. Returns the last line's count."""
    tokens, begin, count = reading.tokens, 0, 0
    tokens.done = 0
    for line in range(tokens.lines):
        first, end, count = line * k, int(np.int64(tokens.line_ends[line])), 0
        if _find_hidden(reading, begin, end):
            if len(reading.network.children):
                count = _search_tree(reading, first, k, threshold)
            else:
                count = _search_labels(reading, first, k, threshold)
        for last in range(count - 1, 0, -1):
            _move_worst(reading, first, last)
        for at in range(first, first + count):
            reading.chances[at] = np.float32(math.exp(reading.chances[at]))
        reading.counts[line], begin = count, end
    return count


@inline
def _take_text(reading: Reading, text: bytes) -> None:
    tokens = reading.tokens
    for at in range(len(text)):
        tokens.text[at] = text[at]
    tokens.text[len(text)], tokens.length = 0x0A, len(text) + 1


@kernel
def classify_text(reading: Reading, text: bytes, k: int, threshold: float) -> int:
    """`classify_tokens` for lines of text. The last has no line feed."""
    _take_text(reading, text)
    reading.find_tokens()
    return reading.classify(k, threshold)


@kernel
def compose_words(reading: Reading, text: bytes, is_sentence: bool) -> None:
    """Make `hidden` a word's vector, or the mean of a sentence's word vectors at length 1."""
    tokens, hidden, size = reading.tokens, address(reading.hidden, 0), reading.network.size
    _take_text(reading, text)
    tokens.count, tokens.done, tokens.bounds[0], tokens.bounds[1] = 1, 0, 0, len(text)
    if is_sentence:
        reading.find_tokens()
    combine(hidden, False, _zero_row(reading), 1, size)
    total, vector = 0, address(reading.hidden, 1)
    for token in range(tokens.count):
        if token == tokens.done:
            _number_tokens(reading)
        word = tokens.ids[token]
        combine(vector, False, reading.sums[word], 1, size)
        length = math.sqrt(_dot(vector, vector, size)) if is_sentence else reading.sizes[word]
        if length > 0:
            combine(hidden, True, vector, 1 / length, size)
            total += 1
    combine(hidden, False, hidden, 1 / (total + (total == 0)), size)
