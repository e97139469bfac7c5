"""The helpers of `gensim.test.utils` for temporary files. Its sample corpora are not here."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["get_tmpfile", "temporary_file"]


def get_tmpfile(suffix: str) -> str:
    """Name a file in a new temporary folder, which is never deleted.

    Args:
        suffix: The file's name.

    Returns:
        Its path. The file is not created.
    """
    return os.path.join(tempfile.mkdtemp(), suffix)


@contextmanager
def temporary_file(name: str = "") -> Iterator[str]:
    """Name a file in a temporary folder, which is deleted after the `with` block.

    Args:
        name: The file's name.

    Yields:
        Its path. The file is not created.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield os.path.join(folder, name)
