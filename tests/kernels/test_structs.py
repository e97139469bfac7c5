import gc
import pickle
import weakref
from collections.abc import Callable
from functools import partial

import numpy as np
import pytest

from fastvec.kernels.jit import kernel, routine
from fastvec.kernels.structs import Float32s, Float64, Int32s, Matrix, Room, Struct
from fastvec.models.matrices import randomize


class Numbers(Struct):
    flag: bool
    count: int
    single: float
    double: Float64
    bits: np.uint64


class Holder(Struct):
    parts: list[Numbers]
    given: Int32s
    room: Float32s
    rows: Matrix
    scale: Callable[[int], float]


@routine
def scaled(numbers, value):
    return numbers.single * value


@kernel
def use(holder):
    for k in range(len(holder.given)):
        holder.room[k] = holder.scale(holder.given[k])
    last = holder.parts[len(holder.parts) - 1]
    last.flag, last.count, last.double = not last.flag, last.count - 1, last.double / 3
    last.bits = last.bits >> 1


def test_python_and_kernels_see_the_same_values():
    parts = [Numbers(single=0.5), Numbers(count=-(2**40), double=1e300, bits=2**64 - 1)]
    given, scale = np.int32([3, -8]), partial(scaled, parts[0])
    use(holder := Holder(parts=parts, given=given, room=Room(3), scale=scale))
    assert holder.room.tolist() == [1.5, -4, 0]
    for last in parts[1], pickle.loads(pickle.dumps(parts[1])):
        found = last.flag, last.count, last.double, last.bits
        assert found == (True, -(2**40) - 1, 1e300 / 3, 2**63 - 1)


def test_rooms_start_on_cache_lines_and_do_not_overlap():
    holder = Holder(given=Room(3), room=Room(17), rows=Room(2, 16))
    arrays = holder.given, holder.room, holder.rows
    for number, array in enumerate(arrays):
        array[:] = number
    assert [(array.ctypes.data % 64, *np.unique(array)) for array in arrays] == [
        (0, 0),
        (0, 1),
        (0, 2),
    ]


@pytest.mark.parametrize("wrong", [np.zeros(4, np.int64), np.zeros(4, np.int32)[::2]])
def test_an_array_that_a_kernel_would_misread_is_refused(wrong):
    with pytest.raises(TypeError, match="given"):
        Holder(given=wrong)


def test_addresses_are_never_copied():
    with pytest.raises(TypeError, match="addresses"):
        pickle.dumps(Holder(room=Room(1)))


def test_an_array_lives_exactly_as_long_as_its_struct():
    gc.disable()
    try:
        holder = Holder(given=np.zeros(4, np.int32))
        holder.scale, array = partial(scaled, Numbers()), weakref.ref(holder.given)
        assert array() is not None
        del holder
        assert array() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (400_001, 3), (6000, 100)])
def test_first_weights_are_numpys_uniform_numbers(shape, workers):
    found = np.zeros((shape[0], shape[1] + 1), np.float32)
    randomize(found[:, :-1], 0, 5, workers)
    expected = (np.random.default_rng(5).random(shape, np.float32) * 2 - 1) / shape[1]
    np.testing.assert_array_equal(found, np.pad(expected, [(0, 0), (0, 1)]))
