"""The one thread pool, and ways to call a function on its threads."""

import itertools
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import cache, partial
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Callable[[], None]


class Crew:
    """The calling thread and `size - 1` helpers, which sleep between jobs and end with the crew.

    `run` costs a few microseconds a thread, where `ThreadPoolExecutor` costs several times that.
    """

    def __init__(self, size: int) -> None:
        self.size, self._threads = size, list[threading.Thread]()
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._dismiss = weakref.finalize(self, _dismiss, self._tasks, self._threads)

    def run(self, work: Callable[[int], object], stop: Callable[[], object] = lambda: None) -> None:
        """Call `work` with each number below `size`, all at the same time.

        The calling thread takes number 0, so it sees Ctrl-C whenever that call is in Python. After
        an error, `stop` is called and must make the other calls return soon. The crew then ends.
        """
        ended: SimpleQueue[BaseException | None] = SimpleQueue()

        def task(number: int) -> None:
            try:
                work(number)
                ended.put(None)
            except BaseException as error:
                stop()
                ended.put(error)

        try:
            # All helpers start before any work does, since a thread starts slowly on busy cores.
            self._start_helpers(self.size - 1)
            for number in range(1, self.size):
                self._tasks.put(partial(task, number))
            work(0)
            for _ in range(1, self.size):
                if error := ended.get():
                    raise error
        except BaseException:
            stop()
            self.close()
            raise

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The function's result for each item. Each thread takes the next item when it is free."""
        waiting, results = deque(enumerate(items)), dict[int, Result]()

        def work(_: int) -> None:
            while True:
                try:
                    number, item = waiting.popleft()
                except IndexError:
                    return
                results[number] = function(item)

        self.run(work, waiting.clear)
        return [results[number] for number in range(len(items))]

    def submit(self, function: Callable[[Item], Result], item: Item) -> Future[Result]:
        """Have a helper call `function(item)`, while the calling thread goes on."""
        future: Future[Result] = Future()

        def task() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(item))
                except BaseException as error:
                    future.set_exception(error)

        self._tasks.put(task)
        self._start_helpers(min(len(self._threads) + 1, self.size - 1))
        return future

    def close(self) -> None:
        """End the helpers, and wait until they have finished the tasks that they were given."""
        self._dismiss()
        if not sys.is_finalizing():  # Python has stopped the helpers by then.
            for thread in self._threads:
                thread.join()

    def _start_helpers(self, count: int) -> None:
        while len(self._threads) < count:
            thread = threading.Thread(None, _serve, "fastvec", [self._tasks], daemon=True)
            thread.start()
            self._threads.append(thread)


def _serve(tasks: SimpleQueue[Task | None]) -> None:
    while task := tasks.get():
        task()
        del task  # A finished task would keep the crew's owner alive.


def _dismiss(tasks: SimpleQueue[Task | None], threads: list[threading.Thread]) -> None:
    # One spare None ends a thread that had started, but was not yet listed, when Ctrl-C came.
    for _ in range(len(threads) + 1):
        tasks.put(None)


def for_each(function: Callable[[Item], object], items: Sequence[Item], workers: int) -> None:
    """Call a function with each item, on at most `workers` threads."""
    if (threads := min(workers, len(items))) > 1:
        Crew(threads).map(function, items)
    else:
        for item in items:
            function(item)


def at_once(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call a function with each item on a thread of its own, for a job of under a millisecond.

    The helpers are kept between calls. The caller takes back any item that none has begun.
    """
    crew = _kept_crew()
    crew.size = max(crew.size, len(items))
    offered = [(item, crew.submit(function, item)) for item in items[1:]]
    results = [function(items[0])]
    return results + [function(item) if each.cancel() else each.result() for item, each in offered]


@cache
def _kept_crew() -> Crew:
    return Crew(1)


if hasattr(os, "register_at_fork"):  # A child process has none of its parent's threads.
    os.register_at_fork(after_in_child=_kept_crew.cache_clear)


def thread_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    stopped: threading.Event | None = None,
) -> Iterator[Result]:
    """Map on threads, in order. The calling thread reads the items, a little ahead of the results.

    An error or Ctrl-C sets `stopped` and waits for the calls in progress, so each call must be
    short or must watch that event.
    """
    if workers == 1:
        yield from map(function, items)
    else:
        yield from _map_on_helpers(function, items, workers, stopped)


def pipelined(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map one item after another on a helper, while the calling thread fetches the next ones.

    The calling thread maps the first item itself, so that a short job starts no thread.
    """
    rest = iter(items)
    yield from map(function, itertools.islice(rest, 1))
    yield from _map_on_helpers(function, rest, 1, None)


def _map_on_helpers(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    helpers: int,
    stopped: threading.Event | None,
) -> Iterator[Result]:
    crew, pending = Crew(helpers + 1), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(crew.submit(function, item))
            if len(pending) > 2 * helpers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        if stopped:
            stopped.set()
        crew.close()
