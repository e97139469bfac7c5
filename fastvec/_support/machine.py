"""What this process may use: cores, memory and threads."""

import contextlib
import operator
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 1024
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Count the cores that this process may use.

    Returns:
        Their number, by its affinity and its container's quota.
    """
    from joblib import cpu_count

    return cpu_count()


def worker_count(workers: int | None) -> int:
    """Check a number of threads.

    Args:
        workers: None means every usable core, and so does -1.

    Returns:
        The number to start.
    """
    if workers is None or workers == -1:
        return usable_cores()
    if not hasattr(workers, "__index__") or not 1 <= workers <= MOST_WORKERS:
        raise ValueError(
            f"workers must be a whole number from 1 to {MOST_WORKERS}, or None for every core, "
            f"not {workers!r}"
        )
    return operator.index(workers)


def usable_memory() -> int:
    """Find how much memory this process may use.

    Returns:
        The bytes of the machine, or the lowest limit of a container or job that it runs in.
    """
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _memory_limits():
        with contextlib.suppress(OSError, ValueError):  # No such file, or the word "max".
            limits.append(int(path.read_text()))
    return min(limits)


def _memory_limits() -> Iterator[Path]:
    """Where Linux may state a limit: for this process's control group, and for each above it."""
    lines = ["0::/", "0:memory:/"]
    with contextlib.suppress(OSError):
        lines += _OWN_GROUPS.read_text(errors="surrogateescape").splitlines()
    for line in lines:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in group, *group.parents:
            if not controllers:
                yield _GROUPS / folder / "memory.max"
            elif "memory" in controllers.split(","):  # Version 1 has a tree for each controller.
                yield _GROUPS / "memory" / folder / "memory.limit_in_bytes"


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse a job at once, before the system kills it halfway.

    Args:
        size: The bytes that it needs.
        what: Its name, for the `MemoryError`.
        remedy: What the user can change.
    """
    if size > (limit := usable_memory()):
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, "
            f"and this machine has {limit / 1e9:,.1f} GB: {remedy}"
        )


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blas_threads(count: int) -> contextlib.AbstractContextManager[Any]:
    """Limit the threads of NumPy's matrix products.

    Args:
        count: How many they may use.

    Returns:
        A context in which the limit holds.
    """
    return _blas().limit(limits=count, user_api="blas")


class Crew:
    """The calling thread and `size - 1` others, which sleep between jobs and end with the crew.

    A job costs a few microseconds a thread, where an executor's futures cost several times that.
    """

    def __init__(self, size: int) -> None:
        self.size, self._threads = size, list[threading.Thread]()
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._dismiss = weakref.finalize(self, _dismiss, self._tasks, self._threads)

    def run(self, work: Callable[[int], object], stop: Callable[[], object] = bool) -> None:
        """Call `work` with each number below `size`. After an error, `stop` must end them soon.

        The calling thread takes number 0, so Ctrl-C and signal handlers run when that is in Python.
        An error ends the crew.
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
            # All start first, since a new thread is slow to report in while the cores are busy.
            while len(self._threads) < self.size - 1:
                thread = threading.Thread(None, _serve, "fastvec", [self._tasks], daemon=True)
                thread.start()
                self._threads.append(thread)
            for number in range(1, self.size):
                self._tasks.put(partial(task, number))
            work(0)
            for _ in range(1, self.size):
                if error := ended.get():
                    raise error
        except BaseException:
            stop()
            self._dismiss()
            for thread in self._threads:
                thread.join()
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


def _serve(tasks: SimpleQueue[Callable[[], None] | None]) -> None:
    while task := tasks.get():
        task()
        del task  # It would keep the crew's owner alive.


def _dismiss(
    tasks: SimpleQueue[Callable[[], None] | None], threads: list[threading.Thread]
) -> None:
    for _ in range(len(threads) + 1):  # Ctrl-C can come between a thread's start and its listing.
        tasks.put(None)


def for_each(function: Callable[[Item], object], items: Sequence[Item], workers: int) -> None:
    """Call a function with each item, on up to so many threads."""
    if (threads := min(workers, len(items))) > 1:
        Crew(threads).map(function, items)
    else:
        for item in items:
            function(item)


def thread_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    stopped: threading.Event | None = None,
) -> Iterator[Result]:
    """`map` on threads, in order, taking items only a little ahead of the results.

    An error or Ctrl-C waits for the items in progress alone, so keep each item short, or have it
    watch `stopped`.

    Args:
        function: Gets one item.
        items: They are read on the calling thread.
        workers: The number of threads.
        stopped: An event to set when the threads should stop.

    Returns:
        The results.
    """
    if workers == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers, "fastvec")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if stopped:
            stopped.set()
        pool.shutdown(cancel_futures=True)
