"""Keep a command from writing over what it reads."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def check_outputs(outputs: list[str | None], inputs: list[str]) -> None:
    """Check that each output can be written, and overwrites neither an input nor another output."""
    from fastvec.storage.streams import check_target, zip_member

    inputs = [(zip_member(name) or [name])[0] for name in inputs]
    taken = [path for name in inputs for path in _real_paths(name)]
    for output in filter(None, outputs):
        if output == "-":
            raise ValueError("for standard output, write to /dev/stdout")
        check_target(output)
        path = _real(output)
        is_piped_in = "-" in inputs and _is_standard_input(path)
        if is_piped_in or any(_is_same(path, other) for other in taken):
            raise ValueError(f"{output} is an input too, or another output: give it another name")
        if any(other in path.parents for other in taken):
            raise ValueError(f"{output} would join the folder that is read: put it elsewhere")
        taken.append(path)


def _real(name: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(name)))


def _real_paths(name: str) -> Iterator[Path]:
    """List the paths that an input stands for, with the targets of a folder's links."""
    if name and name != "-":
        yield (path := _real(name))
        if path.is_dir():
            yield from map(_real, filter(Path.is_symlink, path.rglob("*")))


def _is_standard_input(path: Path) -> bool:
    with contextlib.suppress(OSError):  # There is no such file, or no standard input.
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(0))
    return False


def _is_same(path: Path, other: Path) -> bool:
    with contextlib.suppress(OSError):  # One of them is not there yet.
        return path.samefile(other)
    return path == other
