import contextlib
import os
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

# A shell's background job ignores SIGINT, and so would its children. The Ctrl-C tests need it.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def topics():
    """Sentences that mostly keep to one of 8 topics of 75 words. Word w has topic w % 8."""
    random = np.random.default_rng(0)
    odds = 1 / np.arange(3, 78)
    ranks = random.choice(75, (6000, 12), p=odds / odds.sum())
    strays = random.integers(8, size=ranks.shape) * (random.random(ranks.shape) < 0.15)
    return ranks * 8 + (random.integers(8, size=(6000, 1)) + strays) % 8


@pytest.fixture(scope="session")
def purity():
    """The share of words whose nearest neighbour is of their own topic. Chance is 1 in 8."""

    def measure(wv, groups=8):
        topic = np.array([int(key) % groups for key in wv.index_to_key])
        centred = wv.vectors - wv.vectors.mean(axis=0)
        unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        return (topic[(unit @ unit.T - 2 * np.eye(len(unit))).argmax(axis=1)] == topic).mean()

    return measure


@pytest.fixture(scope="session")
def topics_file(topics, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    np.savetxt(path, topics, "%d")
    return path


@pytest.fixture(scope="session")
def python():
    """Run code in a new process, and return what it prints."""

    def run(code, *args, **variables):
        command = [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def link():
    """Make a symbolic link, or skip. Windows needs a privilege, and Wine only pretends."""

    def make(path, target):
        with contextlib.suppress(OSError):
            path.symlink_to(target)
        if not path.is_symlink():
            pytest.skip("needs symbolic links")

    return make


@pytest.fixture
def narrow_integers(monkeypatch):
    """Python's integers become int32 in NumPy's usual calls, as on Windows before NumPy 2."""

    def narrowed(function):
        def call(*args, **keywords):
            result = function(*args, **keywords)
            given = [*args, *keywords.values()]
            if all(isinstance(each, int | tuple | list) for each in given):
                return result.astype(np.int32) if result.dtype == np.int64 else result
            return result

        return call

    for name in "arange", "array", "cumsum", "full", "prod":
        monkeypatch.setattr(np, name, narrowed(getattr(np, name)))
