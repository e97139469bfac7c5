"""The default back end: threads share the tables, and write without locks (Recht et al., 2011)."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastvec.training.curvature import least_rounds
from fastvec.training.examples import Examples
from fastvec.training.hot_rows import HotCopies, HotRows
from fastvec.training.plan import Plan, Stretch
from fastvec.training.schedule import Report, Run, Tally
from fastvec.training.tables import Tables

Result = TypeVar("Result")

_SHORTEST_CHUNK = 1024
# Early on, vectors grow exponentially, and a sum of private copies cannot compound. So the chunks
# between two merges are at most this share of the run so far.
_RAMP = 1 / 16
_CHUNKS_PER_THREAD = 16  # In an epoch, at least.


def on_threads(work: Callable[[int, threading.Event], Result], threads: int) -> list[Result]:
    """Call `work` with each thread's number, and an event that is set once any of them fails.

    The caller's thread is number 0, so Ctrl-C and signal handlers run between two of its chunks.
    """
    stopped = threading.Event()

    def guarded(number: int) -> Result:
        try:
            return work(number, stopped)
        except BaseException:
            stopped.set()
            raise

    if threads == 1:
        return [work(0, stopped)]
    with ThreadPoolExecutor(threads - 1, "fastvec") as pool:
        try:
            others = [pool.submit(guarded, number) for number in range(1, threads)]
            return [work(0, stopped), *(other.result() for other in others)]
        finally:
            stopped.set()


class Threads:
    def __init__(
        self, plan: Plan, examples: Examples, threads: int, tokens: int, stretches: float
    ) -> None:
        """The run has about so many `stretches`, of so many `tokens` each."""
        self._plan, self._examples, self._hot = plan, examples, None
        self._done = 0  # Tokens of the run that threads have taken.
        self._merged = 0  # Those whose changes the shared rows hold.
        self._chunk = plan.chunk_tokens(examples.reach)
        # Private rows merge between chunks. A run too short for enough of those does without, and
        # so does one for which finding the hot rows would take as long as training.
        least_tokens = 2 * least_rounds(threads) * threads * _SHORTEST_CHUNK
        has_hot_rows = tokens * stretches >= least_tokens and tokens > len(plan.sampling.counts)
        if threads > 1:
            share = tokens // (threads * _CHUNKS_PER_THREAD)
            self._chunk = min(self._chunk, max(_SHORTEST_CHUNK, share))
        chunks = -(-tokens // self._chunk)
        self._threads = max(1, min(threads, chunks))
        if self._threads > 1 and has_hot_rows:
            self._hot = HotRows(plan, self._chunk)

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        parts = (Stretch.of(self._examples, run, *part) for part in run.steady_parts())
        return Tally.total(self.train(tables, part, report) for part in parts)

    def train(self, tables: Tables, stretch: Stretch, report: Report) -> Tally:
        hot, taking, begin = self._hot, threading.Lock(), stretch.begin

        def next_part() -> Stretch | None:
            nonlocal begin
            with taking:
                size = self._chunk
                if hot:
                    size = min(size, max(_SHORTEST_CHUNK, int(self._done * _RAMP / self._threads)))
                part = stretch.part(begin, begin + size)
                begin, self._done = part.end, self._done + part.tokens
            return part if part.tokens else None

        def work(_: int, stopped: threading.Event) -> Tally:
            tally = Tally()
            while not stopped.is_set() and (part := next_part()):
                merged, copies = self._merged, HotCopies(hot, tables, part.tokens) if hot else None
                tally = tally.plus(self._plan.train(copies.tables if copies else tables, part))
                if hot and copies:
                    hot.measure(copies.tables, self._done)
                    # A thread can sleep for any time, so count what the others did meanwhile.
                    with taking:
                        self._merged += part.tokens
                        copies.merge(part.exposure, round((self._merged - merged) / part.tokens))
                report(part.tokens)
            return tally

        return Tally.total(on_threads(work, self._threads))
