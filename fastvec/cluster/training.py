"""Training on a Dask cluster, where each worker holds a shard and a replica of the model.

In a round, a worker trains its replica on part of its shard. The changed rows are dealt out among
the workers by row number, each worker merges its share, and all add every merged share to their
replica. No task changes its inputs, so Dask can redo whatever a dead worker held.
"""

import operator
from collections import deque
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from fastvec.cluster.shards import ShardedCorpus
from fastvec.corpus import Corpus
from fastvec.kernels.layout import padded_zeros
from fastvec.kernels.merge import Copies, CopyList, merge_part
from fastvec.kernels.structs import Room
from fastvec.training.curvature import Curvature, Curvatures, new_damping
from fastvec.training.examples import NoPairError, has_example
from fastvec.training.hot_rows import demand_of
from fastvec.training.plan import Plan
from fastvec.training.replicas import round_bounds
from fastvec.training.schedule import Report, Run, Tally
from fastvec.training.tables import Table, Tables
from fastvec.training.threads import Threads

Changes = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each table, some row numbers and those rows' changes."""

_ROUNDS_AHEAD = 2  # The client submits so many rounds beyond the one that it waits for.


@dataclass(frozen=True)
class Round:
    """The part of an epoch from the fraction `start` to `stop`, on so many `shards`."""

    run: Run
    start: float
    stop: float
    shards: int


def _train(
    plan: Plan,
    shard: Corpus,
    rows: np.ndarray,
    replica: Tables,
    round: Round,
    number: int,
    threads: int,
    measure: bool,
) -> dict[int | str, Any]:
    """Train a replica for one round.

    The result has the `Changes` of each share under its number, the "tally", and with `measure` the
    "curvatures".
    """
    # Dask's inputs must not change, so the threads train a full copy of the model.
    own = {name: Table(_padded(table.matrix), table.locks) for name, table in replica.items()}
    examples, run = plan.examples(shard, rows), round.run
    back_end = Threads(plan, examples, run, threads, lambda: demand_of(plan, len(examples)))
    tally = back_end.epoch(own, run, lambda _: None, (round.start, round.stop), number)
    result: dict[int | str, Any] = {share: {} for share in range(round.shards)}
    result["tally"] = tally
    if measure:
        exposure = run.exposure(round.start, round.stop) * len(examples)
        found = Curvatures(plan, for_replicas=True).measure(own)
        result["curvatures"] = {name: each.times(exposure) for name, each in found.items()}
    for name, table in own.items():
        table.matrix -= replica[name].matrix
        changed = np.flatnonzero(table.matrix.any(axis=1)).astype(np.int32)
        for share in range(round.shards):
            dealt = changed[changed % round.shards == share]
            result[share][name] = dealt, table.read(dealt)
    return result


def _padded(matrix: np.ndarray) -> np.ndarray:
    copy = padded_zeros(*matrix.shape)
    copy[:] = matrix
    return copy


def _merge(
    plan: Plan, shares: list[Changes], curvatures: dict[str, Curvature], sizes: list[int]
) -> Changes:
    """Add up all replicas' changes to one share of the rows, with damping.

    `sizes` has the tokens of each replica's shard. The curvatures are scaled to the largest.
    """
    # Small shards count as whole replicas here, since too much damping cannot diverge.
    merged, visits = {}, plan.inputs[-1].replica_visits(plan.visits, sum(map(bool, sizes)))
    for name, (_, first) in shares[0].items():
        rows, size = np.unique(np.concatenate([share[name][0] for share in shares])), first.shape[1]
        total = np.zeros((len(rows), size), np.float32)
        curvatures[name].write_to(damping := new_damping(visits[name][rows], size))
        for share, tokens in compress(zip(shares, sizes, strict=True), sizes):
            changed, changes = share[name]
            copies = Copies(
                size=size,
                shared=total,
                private=_padded(changes),  # The kernel overwrites it, and `changes` is Dask's.
                held=rows.searchsorted(changed).astype(np.int32),
                detours=Room(len(rows)),
                counts=np.full(1, len(changed), np.int64),
                damping=damping,
            )
            # Even a small shard fully corrects a frequent row, so each is damped by its own size.
            merge_part(CopyList(copies=[copies]), 0, tokens / max(sizes), sum(sizes) / tokens)
        merged[name] = rows, total
    return merged


def _advance(replica: Tables, merged: list[Changes]) -> Tables:
    advanced = {name: Table(table.matrix.copy(), table.locks) for name, table in replica.items()}
    for share in merged:
        for name, (rows, changes) in share.items():
            advanced[name].matrix[rows] += changes
    return advanced


class Cluster:
    """Trains epochs on a `ShardedCorpus`. The client holds the model between epochs."""

    def __init__(self, plan: Plan, corpus: ShardedCorpus, rows: np.ndarray) -> None:
        if plan.settings.softmax:
            raise ValueError("a cluster trains with the negative or the hierarchical loss")
        self._plan, self._all_rows = plan, rows
        self._deal(corpus)

    def _deal(self, corpus: ShardedCorpus) -> None:
        plan, rows, self._corpus, self._on = self._plan, self._all_rows, corpus, corpus.placement
        self._numbers = range(len(corpus.shards))
        self._sent_plan = self._on.send(0, plan)
        self._rows = [self._on.send(k, rows[corpus.numberings[k]]) for k in self._numbers]
        pairs = [
            self._on.submit(k, has_example, corpus.shards[k], self._rows[k], True)
            for k in self._numbers
        ]
        if not any(pair.result() for pair in pairs):
            raise NoPairError
        self._largest = int(np.argmax(corpus.sizes))

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        wider = self._corpus if self._plan.settings.deterministic else self._corpus.spread()
        if wider is not self._corpus:  # Workers have joined.
            self._deal(wider)
        on, tokens, total = self._on, self._corpus.total_words, Tally()
        start = on.send(0, tables)
        replicas = [on.submit(k, _advance, start, []) for k in self._numbers]
        words, threads = len(self._plan.sampling.counts), self._threads(self._largest)
        # Small shards count as less than a replica each, and so need fewer rounds.
        bounds = round_bounds(run, tokens, words, round(tokens / max(self._corpus.sizes)), threads)
        pending: deque[tuple[list[Any], int]] = deque()
        for begin, end in bounds:
            on.refresh()
            replicas, tallies = self._submit_round(replicas, Round(run, begin, end, len(replicas)))
            pending.append((tallies, round(end * tokens) - round(begin * tokens)))
            while len(pending) > (0 if end == bounds[-1][1] else _ROUNDS_AHEAD):
                tallies, done = pending.popleft()
                for tally in tallies:
                    total = total.plus(tally.result())
                report(done)
        for name, table in replicas[0].result().items():
            tables[name].matrix[:] = table.matrix
        return total

    def _threads(self, number: int) -> int:
        settings = self._plan.settings
        return 1 if settings.deterministic else settings.workers or self._on.threads(number)

    def _submit_round(self, replicas: list[Any], round: Round) -> tuple[list[Any], list[Any]]:
        on, plan, sizes = self._on, self._sent_plan, self._corpus.sizes
        results = []
        for k, shard in enumerate(self._corpus.shards):
            given = plan, shard, self._rows[k], replicas[k], round, k, self._threads(k)
            results.append(on.submit(k, _train, *given, k == self._largest))

        def part(number: int, name: int | str) -> Any:
            return on.submit(number, operator.getitem, results[number], name)

        curvatures = part(self._largest, "curvatures")
        merged = []
        for share in self._numbers:
            shares = [part(k, share) for k in self._numbers]
            merged.append(on.submit(share, _merge, plan, shares, curvatures, sizes))
        advanced = [on.submit(k, _advance, replicas[k], merged) for k in self._numbers]
        return advanced, [part(k, "tally") for k in self._numbers]
