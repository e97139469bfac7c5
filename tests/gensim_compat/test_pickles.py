import collections
import io
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastvec.gensim_compat.pickles import read_pickle
from fastvec.storage.bounded import BoundedReader

KEYS = st.text() | st.binary() | st.integers(-(2**63), 2**63) | st.none() | st.booleans()
VALUES = st.recursive(
    KEYS | st.floats(allow_nan=False) | st.integers(),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.frozensets(KEYS)
        | st.sets(KEYS)
        | st.dictionaries(KEYS | st.tuples(KEYS), inner)
    ),
    max_leaves=8,
)


def read(data):
    return read_pickle(BoundedReader(io.BytesIO(data)))


@given(VALUES)
def test_plain_values_come_back_in_every_protocol(value):
    for protocol in range(6):
        assert read(pickle.dumps(value, protocol)) == value


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_come_back(protocol):
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    for array in matrix, matrix.T, matrix.astype(">f8"), matrix[:0], np.array(["a", "月亮"]):
        first, again = read(pickle.dumps([array, array], protocol))
        assert_array_equal(first, array)
        assert first is again and first.flags.writeable
    ragged = np.array([np.ones(2), np.ones(3)], object)
    assert [len(row) for row in read(pickle.dumps(ragged, protocol))] == [2, 3]
    others = [np.int64(7), np.float32(0.5), np.str_("a"), collections.defaultdict(int, a=1)]
    assert read(pickle.dumps(others, protocol)) == [7, 0.5, "a", {"a": 1}]


def test_a_name_imports_nothing():
    record = read(b"ccolorsys_never_imported\nfunction\n(K\x01tR.")
    assert (record.name, record.arguments) == ("colorsys_never_imported.function", (1,))
    assert read(b"cthis\ns\n.").name == "this.s" and "this" not in sys.modules


HOSTILE = {
    "huge bytes": b"\x8e" + (2**60).to_bytes(8, "little"),
    "huge integer": b"\x8b\xff\xff\xff\x7f",
    "deep key": b"})" + b"\x85" * 100_000 + b"Ns.",
    "key that doubles": b"})" + b"2\x86" * 100 + b"Ns.",
    "one string, built often": (
        b"c_codecs\nencode\n\x94X\0\0\1\0" + bytes(65536) + b"\x8c\x06latin1\x86\x94"
    )
    + b"h\0h\1R" * 50_000
    + b".",
    "extension": b"\x82\x01.",
    "persistent id": b"NQ.",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_pickles_are_refused(name):
    with pytest.raises((ValueError, EOFError)):
        read(HOSTILE[name])


def test_a_huge_memo_index_takes_no_memory():
    assert read(b"K\x07r\xff\xff\xff\x7f0j\xff\xff\xff\x7f.") == 7
