"""The cores and the memory that this process may use."""

import contextlib
import operator
import os
import sys
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

MOST_WORKERS = 1024
_SURE_BYTES = 16 << 20  # Any process that runs NumPy has so much, and finding the limit is slow.
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_blas_lock, _blas_requests, _blas_restorer = threading.Lock(), list[int](), contextlib.ExitStack()


def usable_cores() -> int:
    """Count the cores that this process's affinity and its container's quota allow."""
    from joblib import cpu_count

    return cpu_count()


def threads_for_brief_job(useful: int) -> int:
    """At most `useful` threads. A container's quota is ignored, since it is slow to find."""
    if useful < 2:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(useful, cores or 1)


def worker_count(workers: int | None) -> int:
    """Check a number of threads. None and -1 mean every usable core."""
    if workers is None or workers == -1:
        return usable_cores()
    if not hasattr(workers, "__index__") or not 1 <= workers <= MOST_WORKERS:
        raise ValueError(
            f"workers must be a whole number from 1 to {MOST_WORKERS}, or None for every core, "
            f"not {workers!r}"
        )
    return operator.index(workers)


def usable_memory() -> int:
    """The machine's memory in bytes, or the lower limit of an enclosing container or job."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _memory_limits():
        with contextlib.suppress(OSError, ValueError):  # The file may be missing, or say "max".
            limits.append(int(path.read_text()))
    return min(limits)


def _memory_limits() -> Iterator[Path]:
    """List the files that may hold a limit of this process's control group, or of one above it."""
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
    """Refuse a job that needs `size` bytes at once, before the system kills it halfway."""
    if size > _SURE_BYTES and size > (limit := usable_memory()):
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, "
            f"and this machine has {limit / 1e9:,.1f} GB: {remedy}"
        )


@cache
def _blas(with_scipy: bool) -> Any:
    """The libraries that are loaded now. SciPy brings a BLAS of its own, maybe later."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """A context in which NumPy's matrix products use at most `count` threads.

    The limit is global to the process. Where several threads ask at once, the lowest holds, and the
    last to leave restores what the first found.
    """
    with _blas_lock:
        _blas_requests.append(count)
        limit = _blas("scipy.linalg" in sys.modules).limit(
            limits=min(_blas_requests), user_api="blas"
        )
        if len(_blas_requests) == 1:
            _blas_restorer.enter_context(limit)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_requests.remove(count)
            if _blas_requests:
                _blas("scipy.linalg" in sys.modules).limit(
                    limits=min(_blas_requests), user_api="blas"
                )
            else:
                _blas_restorer.close()
