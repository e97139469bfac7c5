import errno
import os
import stat
import subprocess
import sys
import threading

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
