"""One file in a zip archive, as GloVe and fastText publish their vectors."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO


@contextmanager
def open_member(file: IO[bytes], name: str, member: str) -> Iterator[IO[bytes]]:
    """Open the named `member` of the archive `file`. An empty name means its only member."""
    with ExitStack() as stack:
        if "://" in name:  # The index is at the end, and a server may only send from the start.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
            names = [each.filename for each in archive.infolist() if not _is_hidden(each)]
            if not member and names and all(each.endswith(".npy") for each in names):
                file.seek(0)  # NumPy's .npz is a zip too, and has its own reader.
                yield file
                return
            if member not in names and (member or len(names) != 1):
                listed = ", ".join(f"{each!r:.80}" for each in names[:20]) or "no file"
                example = f": name one, as in {name}/{names[0]:.80}" if names else ""
                raise ValueError(f"{name} holds {listed}{example}")
            try:
                stream = stack.enter_context(archive.open(member or names[0]))
            except RuntimeError as error:  # It has a password, or an unknown kind of compression.
                raise ValueError(f"{name} cannot be unpacked: {error}") from None
            yield stream
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{name} is truncated or damaged: {error}") from None


def _is_hidden(entry: zipfile.ZipInfo) -> bool:
    """Whether this entry is a folder, a dot file, or one that macOS adds to an archive."""
    parts = entry.filename.split("/")
    return entry.is_dir() or parts[0] == "__MACOSX" or parts[-1].startswith(".")
