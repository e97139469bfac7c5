"""Libraries that only some features need."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{feature} needs fastvec's [{extra}] extra: {error}") from error
