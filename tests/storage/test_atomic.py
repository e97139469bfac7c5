import errno
import os
import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from fastvec.storage.atomic import atomic_path, check_writable
from fastvec.storage.streams import reading, writing

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "v.txt.gz"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        assert temporary.suffix == ".gz"
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_links_are_followed_and_modes_kept(tmp_path):
    real, link, new, plain = (tmp_path / name for name in ("real", "link", "new", "plain"))
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    plain.touch()
    for path in (link, new):
        with atomic_path(path) as temporary:
            temporary.write_text("new")
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert new.stat().st_mode == plain.stat().st_mode


def test_unwritable_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"v\.txt.*does not exist"):
        check_writable(tmp_path / "missing" / "v.txt")
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        check_writable(tmp_path)
    with pytest.raises(IsADirectoryError, match="new"):
        check_writable(f"{tmp_path}/new/")
    check_writable(tmp_path / ("x" * 250))
    assert not list(tmp_path.iterdir())


@posix_only
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    with writing(pipe) as stream:
        stream.write(b"data")
    reader.join(10)
    assert received == [b"data"] and pipe.is_fifo()


@posix_only
@pytest.mark.parametrize("name", ["v.txt", "v.fastvec", "v.bin.gz"])
def test_running_out_of_room_leaves_the_old_file(tmp_path, name):
    (path := tmp_path / name).write_text("old")
    script = """
import resource, sys, numpy as np
from fastvec import KeyedVectors
from fastvec.vectors.formats import save_vectors
wv = KeyedVectors.from_arrays(range(1000), np.random.default_rng(0).random((1000, 50), "f4"))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
try:
    save_vectors(wv, sys.argv[1])
except OSError as error:
    print(error.errno, error)
"""
    done = subprocess.run([sys.executable, "-Bc", script, path], capture_output=True, text=True)
    assert done.stdout.startswith(f"{errno.EFBIG} cannot write {path}"), done
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_redirected_descriptor_keeps_what_comes_before_and_after(tmp_path):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        log.write(b"before ")
        with writing(f"/dev/fd/{log.fileno()}") as stream:
            stream.write(b"vectors")
        log.write(b" after")
    assert (tmp_path / "log").read_bytes() == b"before vectors after"


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
def test_appending(tmp_path, suffix):
    for part in (b"one", b"two"):
        with writing(tmp_path / f"v{suffix}", append=True) as stream:
            stream.write(part)
    with reading(tmp_path / f"v{suffix}") as stream:
        assert stream.read() == b"onetwo"


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.mark.parametrize(
    ("call", "number"),
    [
        ("chmod", errno.EPERM),
        ("chmod", errno.ENOTSUP),
        ("fsync", errno.EINVAL),
        ("replace", errno.EBUSY),
        ("replace", errno.ENOSYS),
    ],
)
def test_a_mount_that_lacks_an_operation_takes_a_save(tmp_path, monkeypatch, call, number):
    monkeypatch.setattr(os, call, refusing(number))
    for content in b"the first", b"second":
        with writing(tmp_path / "v") as stream:
            stream.write(content)
        assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_a_writable_file_in_a_read_only_folder_takes_a_save(tmp_path, monkeypatch):
    (path := tmp_path / "v").write_text("old")
    (spare := tmp_path / "spare").mkdir()
    touch = Path.touch
    monkeypatch.setattr(tempfile, "tempdir", str(spare))
    monkeypatch.setattr(
        Path,
        "touch",
        lambda file, *args, **options: (touch if file.parent == spare else refusing(errno.EROFS))(
            file, *args, **options
        ),
    )
    check_writable(path)
    with writing(path) as stream:
        stream.write(b"new")
    assert path.read_text() == "new" and not list(spare.iterdir())
    with pytest.raises(OSError, match=r"cannot write .*other"):
        check_writable(tmp_path / "other")


def test_a_failed_copy_keeps_the_finished_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "replace", refusing(errno.EBUSY))
    monkeypatch.setattr("shutil.copyfile", refusing(errno.ENOSPC))
    with pytest.raises(OSError, match="is in") as raised, writing(tmp_path / "v") as stream:
        stream.write(b"new")
    assert Path(str(raised.value).rpartition(" is in ")[2]).read_text() == "new"


@pytest.mark.parametrize(("old", "append"), [(b"", False), (b"old", True)])
def test_an_empty_or_appended_file_is_written_in_place(tmp_path, old, append):
    (path := tmp_path / "v").write_bytes(old)
    with open(path, "rb", buffering=0) as holder:
        with pytest.raises(KeyboardInterrupt), writing(path, append) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt
        with writing(path, append) as stream:
            stream.write(b"new")
            assert list(tmp_path.iterdir()) == [path]
        assert holder.read() == old + b"new"


@pytest.mark.skipif(sys.platform == "darwin", reason="needs the process's memory maps")
def test_a_mapped_file_is_not_copied_over(tmp_path, monkeypatch):
    (path := tmp_path / "v").write_bytes(b"old")
    mapped = np.memmap(path, mode="r")
    monkeypatch.setattr(os, "replace", refusing(errno.EBUSY))
    with pytest.raises(OSError, match="memory-mapped"), writing(path) as stream:
        stream.write(b"new")
    assert mapped.tobytes() == b"old"
