import bz2
import gzip
import lzma
import os
import threading
import time

import pytest

from fastvec.storage.streams import reading

TEXTS = [f"stream {number}\n".encode() * 50 for number in range(3)]


def read(path, content):
    path.write_bytes(content)
    with reading(path) as stream:
        return stream.read()


@pytest.mark.parametrize(("codec", "name"), [(bz2, "a.bz2"), (lzma, "a.xz"), (gzip, "a.gz")])
def test_damage_to_a_later_stream_never_ends_the_file(tmp_path, codec, name):
    first, second, third = map(codec.compress, TEXTS)
    assert read(tmp_path / name, first + second + codec.compress(b"") + third) == b"".join(TEXTS)
    for at in range(0, len(second), 3):
        changed = second[:at] + bytes([second[at] ^ 0x10]) + second[at + 1 :]
        try:
            # A few bytes, such as gzip's time, do not bear on the content.
            assert read(tmp_path / name, first + changed + third) == b"".join(TEXTS)
        except ValueError as error:
            assert name in str(error)
        with pytest.raises(ValueError, match=name):
            read(tmp_path / name, first + second[: max(1, at)])


def test_xz_streams_may_be_padded(tmp_path):
    padded = b"".join(lzma.compress(text) + bytes(100_000) for text in TEXTS)
    assert read(tmp_path / "a.xz", padded) == b"".join(TEXTS)


@pytest.mark.skipif(os.name != "posix", reason="needs non-blocking pipes")
@pytest.mark.parametrize(("mode", "buffering"), [("rb", -1), ("rb", 0), ("r", -1)])
def test_a_pause_in_a_non_blocking_pipe_is_not_its_end(mode, buffering):
    source, sink = os.pipe()
    os.set_blocking(source, False)

    def write():
        for word in b"one ", b"two":
            time.sleep(0.05)
            os.write(sink, word)
        os.close(sink)

    threading.Thread(target=write, daemon=True).start()
    with open(source, mode, buffering) as file:
        with reading(file) as stream:
            assert stream.read(100) in (b"one two", "one two")
        assert not os.get_blocking(source)
