"""The default back end: threads share the tables, and write without locks (Recht et al., 2011)."""

from collections.abc import Callable
from functools import partial

from fastvec._support.machine import usable_cores
from fastvec._support.threads import Crew
from fastvec.kernels.worker import Worker, train_chunks
from fastvec.training.examples import Examples
from fastvec.training.hot_rows import Demand, HotRows, first_use
from fastvec.training.plan import LONGEST_CHUNK, Workload, assign, collect, halt
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Tables, same_arrays

_SHORTEST_CHUNK = 512
_CHUNKS_PER_THREAD = 64  # An epoch has so many chunks a thread, so that all finish together.
# A core trains `Plan.quick_tokens` in the time that it takes to set up about so many threads.
_STARTS_PER_PAUSE = 256


class Threads:
    """The calling thread is one of the workers, and comes back to Python between its chunks."""

    def __init__(
        self,
        plan: Workload,
        examples: Examples,
        run: Run,
        threads: int,
        find_demand: Callable[[], Demand | None],
    ) -> None:
        """`find_demand` is called only for a long run. If it returns None, no row is hot."""
        tokens, longest = len(examples), LONGEST_CHUNK
        if threads > 1:
            even = int(tokens * plan.token_size) // (threads * _CHUNKS_PER_THREAD)
            longest = min(longest, max(_SHORTEST_CHUNK, even))
        longest = max(1, int(longest / plan.token_size))
        self._plan, self._examples = plan, examples
        self._queue = plan.new_queue(examples, run, longest)
        quick = plan.quick_tokens(examples.reach)
        worthwhile = 1 + tokens * run.epochs * _STARTS_PER_PAUSE // quick
        threads = max(1, min(threads, worthwhile, -(-tokens // self._queue.chunk)))
        self._crew, self._workers = Crew(threads), list[Worker]()
        self._tables: Tables | None = None
        self._hot: HotRows | None = None
        # A short run does without private rows, since finding them would take as long as training.
        is_long = threads > 1 and tokens * run.epochs >= 2 * first_use(threads, self._queue.chunk)
        self._demand = find_demand() if is_long else None
        cores = min(threads, usable_cores()) if threads > 1 else 1
        self._pause = min(quick * cores, tokens // 2)

    def epoch(
        self,
        tables: Tables,
        run: Run,
        report: Report,
        fractions: tuple[float, float] = (0, 1),
        stream: int = 0,
    ) -> Tally:
        """A cluster's replica trains one round, between two `fractions`, with its own `stream`."""
        if self._tables is None or not same_arrays(self._tables, tables):
            self._make_workers(tables)
        queue, workers, tokens = self._queue, self._workers, len(self._examples)
        begin, end = (int(fraction * tokens) for fraction in fractions)
        assign(queue, run, tokens, begin, end, stream)
        if self._hot:
            self._hot.schedule.earlier = run.done * tokens

        def work(number: int) -> None:
            if number == 0:
                self._lead(tables, begin, report)
            else:
                train_chunks(workers[number], end)

        self._crew.run(work, partial(halt, queue))
        if queue.has_diverged:
            raise DivergenceError
        return collect(workers)

    def _lead(self, tables: Tables, done: int, report: Report) -> None:
        """Train like the others, but pause for progress, Ctrl-C and the curvature."""
        queue, hot, worker, goes_on = self._queue, self._hot, self._workers[0], True
        try:
            while goes_on:
                pause = done + self._pause
                if hot:
                    pause = min(pause, hot.measure(tables, done))
                goes_on = train_chunks(worker, pause)
                if not queue.has_diverged:
                    before, done = done, min(int(queue.cursor[0]), queue.end)
                    report(done - before)
        finally:
            halt(queue)
            if worker.tokens and goes_on:
                train_chunks(worker, 0)  # After an error, this call only merges the hot rows.

    def _make_workers(self, tables: Tables) -> None:
        plan, queue, threads = self._plan, self._queue, self._crew.size
        if self._demand and self._hot is None:
            self._hot = HotRows(self._demand, tables, threads, queue.chunk, plan.token_size)
        self._tables, self._workers = tables, []
        for _ in range(threads):
            rows = {name: table.rows() for name, table in tables.items()}
            self._workers.append(worker := plan.new_worker(self._examples, queue, rows))
            if self._hot:
                self._hot.equip(worker, rows)
