"""Whether a query is worth loading Numba for. If not, its kernel's NumPy twin answers.

The two round differently, so a program does not change from one to the other as it goes.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_FEW_ITEMS = 64  # NumPy answers for so many queries or words in less time than Numba takes to load.
_is_brief = ContextVar("is_brief", default=False)


@contextlib.contextmanager
def brief_process() -> Iterator[None]:
    """A context for a process that ends after a few queries, as the command does."""
    token = _is_brief.set(True)
    try:
        yield
    finally:
        _is_brief.reset(token)


def wants_kernels(items: int) -> bool:
    """Whether to use kernels for so many queries or words."""
    return items > _FEW_ITEMS or not _is_brief.get()
