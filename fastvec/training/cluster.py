"""Lanes on the workers of a Dask cluster.

Each worker holds a shard and a replica of the model. In a round it trains a stretch of its shard,
and deals the rows that it changed out by number. Each worker merges its share, and all add every
share to their replica. No task changes its inputs, so Dask can redo whatever a dead worker held.
"""

import operator
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels.layout import Layout, native_lanes
from fastvec.kernels.merge import add_changes
from fastvec.training.lanes import Copies, round_bounds
from fastvec.training.merge import MergeRule, Stiffness
from fastvec.training.plan import Matrices, Plan
from fastvec.training.reading import NoPairError, has_pair
from fastvec.training.schedule import Run, Tally
from fastvec.training.threads import Report, Stretch, train_stretch

Changes = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each matrix, some row numbers and those rows' changes."""

_ROUNDS_AHEAD = 2


def common_layout(client: Any, vector_size: int) -> Layout:
    """One for all workers, since replicas may move between them."""
    return Layout.of(vector_size, min(client.run(native_lanes).values()))


@dataclass(frozen=True)
class Round:
    run: Run
    start: float
    stop: float
    shards: int


def _train(
    plan: Plan,
    shard: Corpus,
    rows: np.ndarray,
    replica: Matrices,
    locks: np.ndarray,
    round: Round,
    lane: int,
    threads: int,
    measure: bool,
) -> dict[Any, Any]:
    copies = Copies(plan, 1)
    own, borrow = copies.lend(0, replica)
    stretch = Stretch.of(plan.read(shard, rows), round.run, round.start, round.stop, lane)
    result: dict[Any, Any] = {
        "tally": train_stretch(plan, own, locks, stretch, threads, int, borrow)
    }
    if measure:
        exposure = sum(stretch.rates) / 2 * (stretch.end - stretch.begin)
        stiffness = MergeRule(plan).stiffness(own, borrow)
        result["stiffness"] = {name: each.times(exposure) for name, each in stiffness.items()}
    for share in range(round.shards):
        among = range(share, len(plan.counts), round.shards)
        result[share] = {name: copies.collect(name, replica[name], among) for name in replica}
    return result


def _merge(
    plan: Plan, shares: list[Changes], stiffness: dict[str, Stiffness], lanes: int
) -> Changes:
    merged = {}
    for name in stiffness:
        rows = np.unique(np.concatenate([share[name][0] for share in shares]))
        total = plan.layout.zeros(len(rows))
        for changed, changes in (share[name] for share in shares):
            add_changes(total, rows.searchsorted(changed).astype(np.int32), changes)
        stiffness[name].damp(plan.layout, total, rows, plan.visits[name], lanes)
        merged[name] = rows, total
    return merged


def _advance(plan: Plan, replica: Matrices, merged: list[Changes]) -> Matrices:
    advanced = {name: plan.layout.pad(matrix) for name, matrix in replica.items()}
    for share in merged:
        for name, (rows, changes) in share.items():
            add_changes(advanced[name], rows, changes)
    return advanced


class Cluster:
    """Trains epochs on a `ShardedCorpus`. The client holds the model between epochs."""

    def __init__(self, plan: Plan, corpus: Any, rows: np.ndarray) -> None:
        if plan.settings.softmax:
            raise ValueError("a cluster trains with the negative or the hierarchical loss")
        self.plan, self._corpus, self._on = plan, corpus, corpus.placement
        self._lanes = range(len(corpus.shards))
        self._sent_plan = self._on.send(0, plan)
        self._rows = [self._on.send(k, rows[corpus.numberings[k]]) for k in self._lanes]
        pairs = [self._on.submit(k, has_pair, corpus.shards[k], self._rows[k]) for k in self._lanes]
        if not any(pair.result() for pair in pairs):
            raise NoPairError
        # Shards of unequal size crowd each other less than their number suggests.
        self._largest = int(np.argmax(corpus.sizes))
        self._crowd = round(corpus.total_words / max(corpus.sizes))

    def epoch(self, matrices: Matrices, locks: np.ndarray, run: Run, report: Report) -> Tally:
        on, tokens, total = self._on, self._corpus.total_words, Tally()
        start, sent_locks = on.send(0, matrices), on.send(0, locks)
        replicas = [on.submit(k, _advance, self._sent_plan, start, []) for k in self._lanes]
        bounds = round_bounds(
            run, tokens, len(self.plan.counts), self._crowd, self._threads(self._largest)
        )
        pending: deque[tuple[list[Any], int]] = deque()
        for begin, end in bounds:
            on.refresh()
            replicas, tallies = self._submit_round(
                replicas, sent_locks, Round(run, begin, end, len(replicas))
            )
            pending.append((tallies, round(end * tokens) - round(begin * tokens)))
            while len(pending) > (0 if end == bounds[-1][1] else _ROUNDS_AHEAD):
                tallies, done = pending.popleft()
                for tally in tallies:
                    total = total.plus(tally.result())
                report(done)
        for name, matrix in replicas[0].result().items():
            matrices[name][:] = matrix
        return total

    def _threads(self, lane: int) -> int:
        settings = self.plan.settings
        return 1 if settings.deterministic else settings.workers or self._on.threads(lane)

    def _submit_round(
        self, replicas: list[Any], locks: Any, round: Round
    ) -> tuple[list[Any], list[Any]]:
        on, plan = self._on, self._sent_plan
        results = []
        for k, shard in enumerate(self._corpus.shards):
            threads = self._threads(k)
            given = (
                plan,
                shard,
                self._rows[k],
                replicas[k],
                locks,
                round,
                k,
                threads,
                k == self._largest,
            )
            results.append(on.submit(k, _train, *given))

        def part(lane: int, name: Any) -> Any:
            return on.submit(lane, operator.getitem, results[lane], name)

        stiffness = part(self._largest, "stiffness")
        merged = [
            on.submit(
                share, _merge, plan, [part(k, share) for k in self._lanes], stiffness, self._crowd
            )
            for share in self._lanes
        ]
        advanced = [on.submit(k, _advance, plan, replicas[k], merged) for k in self._lanes]
        return advanced, [part(k, "tally") for k in self._lanes]
