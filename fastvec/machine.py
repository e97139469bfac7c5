"""What this process may use: cores, memory and threads."""

import contextlib
import operator
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 1024
_CONTAINER_MEMORY = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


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
        The bytes of the machine or of its container, whichever is less.
    """
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_MEMORY:
        with contextlib.suppress(OSError, ValueError):  # No such container, or the word "max".
            limits.append(int(Path(path).read_text()))
    return min(limits)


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
