"""Replace a file in one step, so that a kill or a full disk leaves the old one whole."""

import errno
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathName = str | os.PathLike[str]

# With these, a mount or a folder says that it does not allow an operation at all.
_REFUSALS = {
    errno.EACCES,
    errno.EBUSY,
    errno.EINVAL,
    errno.ENOSYS,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.EPERM,
    errno.EROFS,
    errno.EXDEV,
}
_MAPPED = "it is memory-mapped, and cannot be renamed over"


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
        if not is_stream(target) and _size(target) != 0:
            _create_temporary(target, "").unlink()


@contextmanager
def atomic_path(path: PathName, append: bool = False) -> Iterator[Path]:
    """Yield a path to write to, such that `path` keeps its old content if the block fails.

    It is a temporary file, which then takes the place of `path`. If no old byte is at risk, because
    the file is empty or the block only appends, it is the file itself, so that whoever holds that
    open sees the new bytes.
    """
    with _naming(path):
        target = _target(path)
        size = None if is_stream(target) else _size(target)
    if is_stream(target):
        yield target
    elif size == 0 or (size and append):
        with _naming(path, only=target):
            try:
                yield target
                _sync(target)
            except BaseException:
                with suppress(OSError):
                    os.truncate(target, size)
                raise
    else:
        with _naming(path):
            # The suffix is that of the name given, since a link's target may have another.
            temporary = _create_temporary(target, Path(path).suffix)
        try:
            with _naming(path, only=temporary):
                yield temporary
                _sync(temporary)
                is_renamed = _rename(temporary, target)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
        if not is_renamed:
            with _naming(path):
                _copy_over(temporary, target)


def _target(path: PathName) -> Path:
    name = os.path.expanduser(path)
    target = Path(name if is_stream(name) else os.path.realpath(name))
    if target.is_dir() or name.endswith((os.sep, "/")):
        raise OSError(errno.EISDIR, "it is a directory")
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"the folder {target.parent} does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "permission denied")
    return target


def _size(target: Path) -> int | None:
    return target.stat().st_size if target.exists() else None


def _create_temporary(target: Path, suffix: str) -> Path:
    """Create an empty file that gives other users no more access than the target does."""
    name = f".{target.name[:40]}.{os.urandom(6).hex()}.tmp{suffix[:16]}"
    mode = stat.S_IMODE(target.stat().st_mode) | 0o600 if target.exists() else 0o666
    try:
        (temporary := target.with_name(name)).touch(mode, exist_ok=False)
    except OSError as error:
        if error.errno not in _REFUSALS or not target.exists():
            raise
        # A file can be writable in a folder that is not, as when it is mounted into a container.
        (temporary := Path(tempfile.gettempdir(), name)).touch(0o600, exist_ok=False)
    return temporary


def _sync(path: Path) -> None:
    with _if_allowed(), open(path, "r+b") as written:
        os.fsync(written.fileno())


def _rename(temporary: Path, target: Path) -> bool:
    if temporary.parent == target.parent:
        with suppress(OSError):  # There is no old file, or the mount has no modes.
            os.chmod(temporary, stat.S_IMODE(target.stat().st_mode))
        with _if_allowed():
            os.replace(temporary, target)
            return True
    return False


def _copy_over(temporary: Path, target: Path) -> None:
    """Overwrite a target that cannot be renamed over. If that fails, the temporary file stays."""
    import psutil

    try:
        # Vectors that are mapped from the old file would change under their user.
        maps: list = getattr(psutil.Process(), "memory_maps", list)()  # macOS lists no maps.
        if any(each.path == str(target) for each in maps):
            raise OSError(errno.EBUSY, _MAPPED)
        shutil.copyfile(temporary, target)
        _sync(target)
    except OSError as error:
        # Windows refuses to cut a file that any process maps, and calls that an invalid argument.
        is_mapped = os.name == "nt" and error.errno == errno.EINVAL
        cause = _MAPPED if is_mapped else error.strerror or error
        message = f"{cause}. What was to be saved is in {temporary}"
        raise OSError(error.errno or errno.EIO, message) from None
    temporary.unlink()


@contextmanager
def _if_allowed() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _REFUSALS:
            raise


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
