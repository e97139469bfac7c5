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
"""The share of the run so far that may pass between a thread's merges.

Early on, vectors grow exponentially, and a sum of private copies cannot compound.
"""


class Job(Struct):
    """The tokens `begin:end` of an epoch, which one worker or many claim in chunks."""

    cursor: Int64s  # Where the next chunk starts. Moving it past `end` stops all workers.
    begin: int
    end: int
    chunk: int
    # The epoch's chunk i is the corpus's chunk `i * stride % shuffled`, for i below `shuffled`.
    stride: int
    shuffled: int
    key: np.uint64
    # The rate falls by `fall` for each token, but only after each `batch`, and not below `floor`.
    rate: Float64
    fall: Float64
    batch: Float64
    floor: Float64
    has_diverged: bool


class HotTable(Struct):
    """One thread's copies of a table's most used rows, with the hottest first."""

    copies: Copies
    before: Matrix  # Each copy as it was taken.
    least_shares: Float32s  # A row is worth a copy if that trains on so many tokens.


class HotRun(Struct):
    """What the threads that keep hot rows have in common. Its clock counts the run's tokens."""

    threads: int
    least_share: int  # The fewest and the most tokens that a thread trains between two merges.
    most_share: int
    earlier: int  # The clock at the job's token 0.
    measured_until: int  # From this time on the curvature is too old, and all rows are shared.


class Worker(Struct):
    job: Job
    text: Text
    methods: list[Method]
    words: int  # The centres that it has trained in this job.

    has_hot_rows: bool
    renew: Callable[[int, bool], None]
    run: HotRun
    hot: list[HotTable]
    taken: int  # The job's token at which the copies were taken.
    share: int  # They are due after so many of this worker's tokens,
    patience: int  # or so many of all workers'.
    tokens: int  # They have trained on so many,
    exposure: float  # and this is the sum of the rate over those.


@routine
def renew_hot_rows(worker: Worker, now: int, goes_on: bool) -> None:
    """Merge the worker's copies at the job's token `now`, and take new ones if it `goes_on`.

    A thread can sleep for any time, so its change is damped by what the others have really done.
    """
    run, overlap = (
        worker.run,
        maximum(now - worker.taken, worker.tokens) / maximum(worker.tokens, 1),
    )
    clock = run.earlier + now
    share = minimum(int(clock * RAMP) // run.threads, run.most_share)
    if not goes_on or share < run.least_share or clock >= run.measured_until:
        share = 0
    for number in range(len(worker.hot)):
        table = worker.hot[number]
        copies, count, size = table.copies, table.copies.counts[0], table.copies.size
        for slot in range(count):
            combine(address(copies.private, slot), True, address(table.before, slot), -1, size)
            copies.detours[copies.held[slot]] = 0
        add_changes(copies, 0, count, worker.exposure, overlap)
        count = 0
        while count < len(table.least_shares) and table.least_shares[count] <= share:
            take_copy(copies, count)
            combine(address(table.before, count), False, address(copies.private, count), 1, size)
            count += 1
        copies.counts[0] = count
    worker.taken, worker.share, worker.patience = now, share, 2 * run.threads * share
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
    """Returns True after a chunk from token `pause` on, and must then be called again.

    At the job's end or at divergence it returns False, with all that it learned in the shared rows.
    """
    job, cursor = worker.job, address(worker.job.cursor, 0)
    while True:
        claimed = fetch_and_add(cursor, job.chunk)
        begin = minimum(maximum(claimed, job.begin), job.end)
        end = minimum(claimed + job.chunk, job.end)
        is_due = (worker.tokens >= worker.share) | (begin - worker.taken >= worker.patience)
        if worker.has_hot_rows & (is_due | (begin == end)):
            worker.renew(begin, begin < end)
        if begin == end:
            return False
        rate = job.rate - job.fall * job.batch * int(begin / job.batch + 1e-9)
        rate = rate if rate > job.floor else job.floor
        worker.text.restarts = worker.words == 0
        worker.tokens += end - begin
        worker.exposure += rate * (end - begin)
        number, shift = begin // job.chunk, 0
        if number < job.shuffled:
            shift = (number * job.stride % job.shuffled - number) * job.chunk
        if not _train_chunk(worker, begin + shift, end + shift, job.key, np.float32(rate)):
            job.has_diverged = True
            fetch_and_add(cursor, job.end)
        elif begin >= pause:
            return True


class Documents(Struct):
    """Each is one sentence of a worker's corpus, and has a key for its draws."""

    keys: UInt64s
    rates: Float32s  # For each epoch.
    # Where `infer_documents` goes on: a document, its epoch, and the tokens done of that.
    document: int
    epoch: int
    done: int


@kernel
def infer_documents(worker: Worker, documents: Documents, tokens: int) -> bool:
    """Train each document alone, and pause after about so many tokens. False means divergence."""
    offsets, chunk = worker.text.offsets, worker.job.chunk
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
