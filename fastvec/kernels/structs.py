"""`Struct`: named values that Python fills in, and that a kernel gets as one pointer.

Numba passes a tuple of arrays as dozens of separate values, which is slow to compile and to call.
A struct also holds routines, so a loop that calls them is compiled once for all their kinds.
"""

import ctypes
import operator
import struct
import typing
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr, signature
from numba.extending import NativeValue, models, register_model, unbox

from fastvec.kernels.addresses import ADDRESS, Span
from fastvec.kernels.jit import entry_point
from fastvec.kernels.layout import LINE_BYTES

Float64 = Annotated[float, np.float64]
Int32s = Annotated[np.ndarray, np.int32]
Int64s = Annotated[np.ndarray, np.int64]
UInt8s = Annotated[np.ndarray, np.uint8]
UInt32s = Annotated[np.ndarray, np.uint32]
UInt64s = Annotated[np.ndarray, np.uint64]
Float32s = Annotated[np.ndarray, np.float32]
Float64s = Annotated[np.ndarray, np.float64]
Addresses = Annotated[np.ndarray, ADDRESS]
Matrix = Annotated[np.ndarray, None]
"""Rows of float32, with any gap between them. Kernels reach a row by `address`."""

_NUMBERS = {
    bool: (types.boolean, "?"),
    int: (types.int64, "q"),
    float: (types.float32, "f"),
    Float64: (types.float64, "d"),
    np.uint64: (types.uint64, "Q"),
}


class Room(NamedTuple):
    """A request for an array of zeros in the struct's own memory, aligned to a cache line."""

    length: int
    row_floats: int = 0  # Only a `Matrix` needs this.


class _Field(NamedTuple):
    kind: Any  # The field's Numba type.
    family: type  # The class of that type, which is quicker to test.
    offset: int
    packing: struct.Struct
    item_bytes: int  # Of an array's items, or 0.


class Struct:
    """Subclasses declare fields by annotations, and one that is not given is zero.

    A field is a number (`float` is float32), an array by one of the aliases above, a struct, a list
    of structs, or a `Callable`. The last takes a `jit.routine` whose first argument is a struct,
    bound by `functools.partial`. Kernels may assign the numbers, and Python then reads those.
    """

    _fields: ClassVar[dict[str, _Field]]
    _size: ClassVar[int]
    _numba_type_: ClassVar[Any]
    _address: int
    _memory: memoryview

    def __init_subclass__(cls) -> None:
        cls._fields, cls._size = {}, 0
        for name, annotation in cls.__annotations__.items():
            kind = _numba_type(annotation)
            words = {Span: "Pnn", _Bound: "PP", _StructType: "P"}.get(type(kind))
            packing = struct.Struct(words or _NUMBERS[annotation][1])
            cls._fields[name] = _Field(
                kind, type(kind), cls._size, packing, getattr(kind, "item_bytes", 0)
            )
            cls._size += max(8, packing.size)
        offsets = tuple((name, each.kind, each.offset) for name, each in cls._fields.items())
        cls._numba_type_ = _StructType(cls.__name__, offsets)

    def __init__(self, **values: Any) -> None:
        rooms, others, size, fields = [], [], self._size, self._fields
        for name, value in values.items():
            if type(value) is Room:
                _, _, offset, packing, item_bytes = fields[name]
                (length, row_floats), size = value, size + -size % LINE_BYTES
                rooms.append((packing, offset, size, length, step := item_bytes or 4 * row_floats))
                size += length * step
            else:
                others.append((name, value))
        # The margins keep another thread's data off this struct's first and last cache lines.
        whole = np.zeros(size + 3 * LINE_BYTES, np.uint8).data
        start = ctypes.addressof(ctypes.c_char.from_buffer(whole))  # This is quicker than NumPy's.
        skip = LINE_BYTES + -start % LINE_BYTES
        own = vars(self)
        own["_memory"], own["_address"] = memory, start = whole[skip:], start + skip
        for packing, offset, at, length, step in rooms:
            packing.pack_into(memory, offset, start + at, length, step)
        assign = self.__setattr__
        for name, value in others:
            assign(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        """Write a field to the struct's memory, and keep alive whatever it points to."""
        kind, family, offset, packing, _ = self._fields[name]
        words: tuple[Any, ...]
        if family is _StructType:
            vars(self)[name], words = value, (value._address,)
        elif family is Span:
            array = value
            if type(value) is list:
                addresses = [each._address for each in value]
                array = vars(self)[f"_{name}"] = np.array(addresses, np.intp)
            if array.dtype != kind.numpy_type or (kind.item and not array.flags.c_contiguous):
                raise TypeError(f"{name} cannot be {array.dtype} with the strides {array.strides}")
            length, step = (array.size, 0) if kind.item else (len(array), array.strides[0])
            vars(self)[name], words = value, (array.ctypes.data, length, step)
        elif family is _Bound:
            (state,) = value.args
            if state is not self:  # A cycle would keep a model's arrays until the next collection.
                vars(self)[name] = value
            words = _code(value.func, kind, state._numba_type_), state._address
        else:
            words = (value,)
        packing.pack_into(self._memory, offset, *words)

    def __reduce__(self) -> tuple[Any, ...]:
        if any(field.family in (Span, _Bound, _StructType) for field in self._fields.values()):
            raise TypeError(f"a {type(self).__name__} holds addresses, so it cannot be copied")
        return partial(type(self), **{name: getattr(self, name) for name in self._fields}), ()

    def __getattr__(self, name: str) -> Any:
        """A number, or a view of a `Room`. Python's own look-up finds the other fields."""
        if name not in self._fields:
            raise AttributeError(name)
        kind, family, offset, packing, _ = self._fields[name]
        values = packing.unpack_from(self._memory, offset)
        if family is not Span:
            return values[0]
        start, length, step = values
        items = np.frombuffer(
            self._memory[start - self._address :][: length * step], kind.numpy_type
        )
        vars(self)[name] = view = items if kind.item else items.reshape(length, step // 4)
        return view


@cache
def _code(routine: Any, kind: "_Bound", state: Any) -> int:
    """The address of a routine's machine code, for a field that binds it to this type of struct."""
    return entry_point(routine, kind.result(state, *kind.arguments))


def _numba_type(annotation: Any) -> Any:
    if annotation in _NUMBERS:
        return _NUMBERS[annotation][0]
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return Span(from_dtype(np.dtype(parts[1])) if isinstance(parts[1], type) else parts[1])
    if origin is list:
        return Span(_numba_type(parts[0]))
    if origin is Callable:
        return _Bound(tuple(map(_numba_type, parts[0])), _numba_type(parts[1]))
    if annotation in (None, type(None)):
        return types.none
    return annotation._numba_type_


class _StructType(types.Type):
    def __init__(self, name: str, fields: tuple[tuple[str, Any, int], ...]) -> None:
        self.fields = {field: (kind, offset) for field, kind, offset in fields}
        super().__init__(name)


class _Bound(types.Callable):
    """The address of a routine, and that of the struct which is its first argument."""

    def __init__(self, arguments: tuple[Any, ...], result: Any) -> None:
        self.arguments, self.result = arguments, result
        super().__init__(f"Bound{arguments} -> {result}")

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        return signature(self.result, *self.arguments, recvr=self)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, _: Any) -> Any:
        return operator.call


register_model(_StructType)(models.OpaqueModel)


@register_model(_Bound)
class _BoundModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Bound) -> None:
        super().__init__(manager, kind, [("code", ADDRESS), ("state", ADDRESS)])


@unbox(_StructType)
def _unbox(_: Any, value: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(value, "_address")
    pointer = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(pointer)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, owner: _StructType, name: str) -> Any:
        return owner.fields[name][0] if name in owner.fields else None


def _field_pointer(context: Any, builder: Any, owner: _StructType, value: Any, name: str) -> Any:
    kind, offset = owner.fields[name]
    at = builder.gep(value, [cgutils.int32_t(offset)])
    return builder.bitcast(at, context.get_data_type(kind).as_pointer())


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, owner: _StructType, value: Any, name: str) -> Any:
    kind, pointer = owner.fields[name][0], _field_pointer(context, builder, owner, value, name)
    if isinstance(kind, types.Number | types.Boolean):
        return context.unpack_value(builder, kind, pointer)
    # Only Python assigns these, so LLVM need not load them again after each store.
    loaded = builder.load(pointer)
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    owner, given = signature.args
    kind, pointer = owner.fields[name][0], _field_pointer(context, builder, owner, args[0], name)
    context.pack_value(builder, kind, context.cast(builder, args[1], given, kind), pointer)


@lower_builtin(operator.call, _Bound, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    code, state = cgutils.unpack_tuple(builder, args[0], 2)
    result, given = signature.return_type, (ADDRESS, *signature.args[1:])
    convention = context.call_conv
    function = builder.bitcast(code, convention.get_function_type(result, given).as_pointer())
    status, value = convention.call_function(builder, function, result, given, [state, *args[1:]])
    if context.enable_boundscheck:  # Nothing else raises in a kernel.
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
    return value
