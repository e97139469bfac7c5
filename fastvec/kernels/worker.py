"""A worker: it claims a chunk of the corpus, draws its text, trains on it, and merges its hot rows.

It does so chunk after chunk without the GIL, and never waits for another worker.
"""

from collections.abc import Callable

import numpy as np

from fastvec.kernels.addresses import address, fetch_and_add
from fastvec.kernels.draws import GOLDEN, Text, draw_text, random_bits
from fastvec.kernels.jit import inline, kernel, routine
from fastvec.kernels.merge import Copies, add_changes, combine, take_copy
from fastvec.kernels.sgd import Method, train_text
from fastvec.kernels.simd import maximum, minimum
from fastvec.kernels.structs import Float32s, Float64, Int64s, Matrix, Struct, UInt64s

RAMP = 1 / 32
"""At most this share of the run so far passes between two merges of a thread.

Early on, vectors grow exponentially, and the summed changes of private copies do not compound.
"""


class ChunkQueue(Struct):
    """The tokens `begin:end` of an epoch, which one worker or many claim in chunks."""

    cursor: Int64s  # Where the next chunk starts. Moving it past `end` stops all workers.
    begin: int
    end: int
    chunk: int
    # The epoch's chunk i is the corpus's chunk `i * stride % shuffled`, for i below `shuffled`.
    stride: int
    shuffled: int
    key: np.uint64
    # The rate is `rate - fall * token`, but at least `floor`. It is updated every `batch` tokens.
    rate: Float64
    fall: Float64
    batch: Float64
    floor: Float64
    has_diverged: bool


class HotCopies(Struct):
    """One thread's copies of a table's most used rows, with the hottest first."""

    copies: Copies
    before: Matrix  # Each copy as it was taken.
    # A row is copied only if the interval between merges is at least this long.
    least_intervals: Float32s


class MergeSchedule(Struct):
    """When threads merge their hot rows. Its clock counts the tokens of the whole run."""

    threads: int
    least_interval: int  # The fewest and the most tokens that a thread trains between two merges.
    most_interval: int
    earlier: int  # The number of tokens in earlier epochs.
    measured_until: int  # From this time on the curvature is too old, and all rows are shared.


class Worker(Struct):
    queue: ChunkQueue
    text: Text
    methods: list[Method]
    words: int  # The number of centres trained since `plan.collect` last read this.

    has_hot_rows: bool
    renew: Callable[[int, bool], None]
    schedule: MergeSchedule
    hot: list[HotCopies]
    taken: int  # The epoch's token at which the copies were taken.
    interval: int  # They are merged after this many of this worker's tokens.
    patience: int  # They are also merged after this many tokens of all workers together.
    tokens: int  # The number of tokens that they have trained on.
    exposure: float  # The sum of the rate over those tokens.


@routine
def renew_hot_rows(worker: Worker, now: int, goes_on: bool) -> None:
    """Merge the worker's copies at the epoch's token `now`, and take new ones if it `goes_on`.

    A thread can sleep for any time, so its change is damped by what the others have really done.
    """
    schedule = worker.schedule
    overlap = maximum(now - worker.taken, worker.tokens) / maximum(worker.tokens, 1)
    clock = schedule.earlier + now
    interval = minimum(int(clock * RAMP) // schedule.threads, schedule.most_interval)
    if not goes_on or interval < schedule.least_interval or clock >= schedule.measured_until:
        interval = 0
    for number in range(len(worker.hot)):
        table = worker.hot[number]
        copies, count, size = table.copies, table.copies.counts[0], table.copies.size
        for slot in range(count):
            combine(address(copies.private, slot), True, address(table.before, slot), -1, size)
            copies.detours[copies.held[slot]] = 0
        add_changes(copies, 0, count, worker.exposure, overlap)
        count = 0
        while count < len(table.least_intervals) and table.least_intervals[count] <= interval:
            take_copy(copies, count)
            combine(address(table.before, count), False, address(copies.private, count), 1, size)
            count += 1
        copies.counts[0] = count
    worker.taken, worker.interval, worker.patience = now, interval, 2 * schedule.threads * interval
    worker.tokens = worker.exposure = 0


@inline
def _train_chunk(worker: Worker, begin: int, end: int, key: np.uint64, rate: float) -> bool:
    text = worker.text
    draw_text(text, begin, end, key)
    worker.words += text.stop - text.first
    is_sound = True
    for number in range(len(worker.methods)):
        is_sound = is_sound and train_text(worker.methods[number], rate)
    return is_sound


@kernel
def train_chunks(worker: Worker, pause: int) -> bool:
    """Claim chunks and train on them.

    Returns True after a chunk that starts at token `pause` or later, and must then be called again.
    Returns False once the queue is empty or training has diverged, with its hot rows merged.
    """
    queue, cursor = worker.queue, address(worker.queue.cursor, 0)
    while True:
        claimed = fetch_and_add(cursor, queue.chunk)
        begin = minimum(maximum(claimed, queue.begin), queue.end)
        end = minimum(claimed + queue.chunk, queue.end)
        is_due = (worker.tokens >= worker.interval) | (begin - worker.taken >= worker.patience)
        if worker.has_hot_rows & (is_due | (begin == end)):
            worker.renew(begin, begin < end)
        if begin == end:
            return False
        rate = queue.rate - queue.fall * queue.batch * int(begin / queue.batch + 1e-9)
        rate = rate if rate > queue.floor else queue.floor
        worker.text.restarts = worker.words == 0
        worker.tokens += end - begin
        worker.exposure += rate * (end - begin)
        number, shift = begin // queue.chunk, 0
        if number < queue.shuffled:
            shift = (number * queue.stride % queue.shuffled - number) * queue.chunk
        if not _train_chunk(worker, begin + shift, end + shift, queue.key, np.float32(rate)):
            queue.has_diverged = True
            fetch_and_add(cursor, queue.end)
        elif begin >= pause:
            return True


class Documents(Struct):
    """The documents to infer. Each is one sentence of the corpus, with a key for its draws."""

    keys: UInt64s
    rates: Float32s  # The learning rate of each epoch.
    # `infer_documents` resumes at this document, in this epoch, after `done` of its tokens.
    document: int
    epoch: int
    done: int


@kernel
def infer_documents(worker: Worker, documents: Documents, tokens: int) -> bool:
    """Train each document alone, and pause after about `tokens` tokens. False means divergence."""
    offsets, chunk = worker.text.offsets, worker.queue.chunk
    while tokens > 0 and documents.document < len(documents.keys):
        document, epoch = documents.document, documents.epoch
        start, stop = offsets[document], offsets[document + 1]
        begin = start + documents.done
        worker.text.restarts, end = True, minimum(begin + chunk, stop)
        # With this key, draws follow from a token's place in its document, not in the batch.
        key = random_bits(documents.keys[document], epoch) - np.uint64(start) * GOLDEN
        if begin < end and not _train_chunk(worker, begin, end, key, documents.rates[epoch]):
            return False
        tokens, documents.done = tokens - 1 - (end - begin), end - start
        if end == stop:
            is_last = epoch + 1 == len(documents.rates)
            documents.done, documents.epoch = 0, 0 if is_last else epoch + 1
            documents.document += is_last
    return True
