"""Replace a file in one step, so that a kill or a full disk leaves the old one whole."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathName = str | os.PathLike[str]


def descriptor_of(path: PathName) -> int | None:
    """The open descriptor that a name such as /dev/stdout stands for."""
    name = os.path.abspath(path)
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]+)", name):
        return int(numbered[1])
    return {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def is_stream(path: PathName) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor, which must not be replaced."""
    if descriptor_of(path) is not None:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def check_writable(path: PathName) -> None:
    """Raise now the `OSError` that saving to `path` would raise after the work is done."""
    with _naming(path):
        target = _target(path)
        if not is_stream(target):
            _create_sibling(target, "").unlink()


@contextmanager
def atomic_path(path: PathName) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    with _naming(path):
        target = _target(path)
        # The suffix is that of the name given, since a link's target may have another.
        temporary = None if is_stream(target) else _create_sibling(target, Path(path).suffix)
    if temporary is None:
        yield target
        return
    try:
        with _naming(path, only=temporary):
            mode = stat.S_IMODE((target if target.exists() else temporary).stat().st_mode)
            temporary.chmod(mode | stat.S_IRUSR | stat.S_IWUSR)
            yield temporary
            with open(temporary, "r+b") as written:
                os.fsync(written.fileno())
            temporary.chmod(mode)
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _target(path: PathName) -> Path:
    name = os.path.expanduser(path)
    target = Path(name if is_stream(name) else os.path.realpath(name))
    if target.is_dir() or name.endswith(os.sep):
        raise OSError(errno.EISDIR, "it is a directory")
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"the folder {target.parent} does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "permission denied")
    return target


def _create_sibling(target: Path, suffix: str) -> Path:
    sibling = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp{suffix[:16]}")
    sibling.touch(exist_ok=False)
    return sibling


@contextmanager
def _naming(path: PathName, only: Path | None = None) -> Iterator[None]:
    """Put the user's path in an error, unless it is about some other file than `only`."""
    try:
        yield
    except OSError as error:
        if not error.errno or (only and error.filename not in (None, str(only))):
            raise
        renamed = type(error)(f"cannot write {path}: {error.strerror or error}")
        renamed.errno = error.errno
        raise renamed from None
