"""Read a pickle as data. Nothing that it names is imported or called.

Each class or function that the file names becomes a `Record`, and so does each call of one. Our
own code builds sets, dictionaries, bytes and NumPy's arrays from checked arguments. The standard
unpickler would not do, even with `find_class` replaced: it allocates whatever sizes the file
claims, and a key of deeply nested tuples overflows its stack.
"""

import io
import math
import pickle
import pickletools
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastvec.storage.bounded import BoundedReader, UnsupportedFileError
from fastvec.storage.npy import checked_text, plain_dtype

_LONGEST_LINE = 1 << 28
_LONGEST_INTEGER = 255  # bytes
_LARGEST_KEY = 256  # items, in a tuple and the tuples within it
# A pickle can refer to one large value many times. gensim's build each byte three times at most.
_BUILT_PER_BYTE_READ = 8
_JOBLIB = (
    "is a file of joblib's: use joblib.load, after patch_gensim() if it holds gensim's objects"
)


class Record:
    """A class or function that a pickle names, or the result of calling one.

    `name` includes the module. `arguments` are None for the class or function itself. `state` is
    what the object's `__setstate__` would get, usually its attributes.
    """

    __slots__ = ("arguments", "memo_key", "name", "state")

    def __init__(self, name: str, arguments: tuple[Any, ...] | None = None) -> None:
        self.name, self.arguments = name, arguments
        self.state: Any = None
        self.memo_key: int | None = None


def read_pickle(reader: BoundedReader) -> Any:
    """Read one value of any protocol. Python 2's strings are decoded as Latin-1.

    A malformed pickle raises `ValueError`, and one that ends early `EOFError`.
    """
    try:
        return _Interpreter(reader).run()
    except (AttributeError, IndexError, KeyError, TypeError, struct.error):
        if not reader.peek(1):
            raise EOFError("it ends early") from None
        raise ValueError(f"its pickle makes no sense at byte {reader.tell():,}") from None


class _Interpreter:
    def __init__(self, reader: BoundedReader) -> None:
        self.reader = reader
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}
        self.built = self.allowed = 0

    def run(self) -> Any:
        values, actions, read = self._values(), self._actions(), self.reader.read
        stack, memo, stop = self.stack, self.memo, pickle.STOP
        memo_keys: dict[bytes, Callable[[], int]] = {
            pickle.MEMOIZE: memo.__len__,
            pickle.BINPUT: self._number("<B"),
            pickle.LONG_BINPUT: self._number("<I"),
            pickle.PUT: lambda: int(self._line()[:12]),
        }
        while (code := read(1)) != stop:
            if code in values:
                stack.append(values[code]())
            elif code in memo_keys:
                key = memo_keys[code]()
                value = memo[key] = stack[-1]
                if type(value) is Record:
                    value.memo_key = key
            else:
                actions[code]()
        return stack.pop()

    def _values(self) -> dict[bytes, Callable[[], Any]]:
        """For each opcode that leaves a value on the stack, what gives the value."""
        number, take, pop, memo = self._number, self.reader.take, self.stack.pop, self.memo

        def text(length: Callable[[], int], encoding: str = "utf-8") -> Callable[[], str]:
            return lambda: take(length()).decode(encoding, "surrogatepass")

        def pair() -> tuple[Any, Any]:
            return pop(-2), pop()

        def line(parse: Callable[[Any], Any]) -> Callable[[], Any]:
            return lambda: parse(io.BytesIO(self._line()))

        one, four, eight = number("<B"), number("<I"), number("<Q")
        return {
            pickle.NONE: lambda: None,
            pickle.NEWTRUE: lambda: True,
            pickle.NEWFALSE: lambda: False,
            pickle.BININT1: one,
            pickle.BININT2: number("<H"),
            pickle.BININT: number("<i"),
            pickle.LONG1: lambda: self._integer(one()),
            pickle.LONG4: lambda: self._integer(four()),
            pickle.BINFLOAT: number(">d"),
            pickle.SHORT_BINUNICODE: text(one),
            pickle.BINUNICODE: text(four),
            pickle.BINUNICODE8: text(eight),
            pickle.SHORT_BINSTRING: text(one, "latin-1"),
            pickle.BINSTRING: text(four, "latin-1"),
            pickle.SHORT_BINBYTES: lambda: take(one()),
            pickle.BINBYTES: lambda: take(four()),
            pickle.BINBYTES8: lambda: take(eight()),
            pickle.BYTEARRAY8: lambda: take(eight()),
            pickle.INT: line(pickletools.read_decimalnl_short),
            pickle.LONG: line(pickletools.read_decimalnl_long),
            pickle.FLOAT: line(pickletools.read_floatnl),
            pickle.UNICODE: lambda: self._line()[:-1].decode("raw-unicode-escape"),
            pickle.EMPTY_TUPLE: tuple,
            pickle.EMPTY_LIST: list,
            pickle.EMPTY_DICT: dict,
            pickle.EMPTY_SET: set,
            pickle.TUPLE1: lambda: (pop(),),
            pickle.TUPLE2: pair,
            pickle.TUPLE3: lambda: (pop(-3), pop(-2), pop()),
            pickle.TUPLE: lambda: tuple(self._marked()),
            pickle.LIST: self._marked,
            pickle.DICT: lambda: dict(self._pairs(self._marked())),
            pickle.FROZENSET: lambda: frozenset(self._keys(self._marked())),
            pickle.DUP: lambda: self.stack[-1],
            pickle.BINGET: lambda: memo[one()],
            pickle.LONG_BINGET: lambda: memo[four()],
            pickle.GET: lambda: memo[int(self._line()[:12])],
            pickle.GLOBAL: lambda: self._named(*[self._line()[:-1].decode() for _ in range(2)]),
            pickle.STACK_GLOBAL: lambda: self._named(*pair()),
            pickle.REDUCE: lambda: self._called(pop(-2), pop()),
            pickle.NEWOBJ: lambda: self._called(*pair()),
            pickle.NEWOBJ_EX: lambda: self._called(pop(-3), pair()[0]),
            pickle.BUILD: lambda: self._with_state(*pair()),
        }

    def _actions(self) -> dict[bytes, Callable[[], Any]]:
        """The other opcodes. Persistent ids, extensions and outside buffers are not supported."""
        stack, take, pop = self.stack, self.reader.take, self.stack.pop
        return {
            pickle.PROTO: partial(take, 1),
            pickle.FRAME: partial(take, 8),
            pickle.MARK: lambda: self.marks.append(len(stack)),
            pickle.POP: lambda: self.marks.pop() if self.marks[-1:] == [len(stack)] else pop(),
            pickle.POP_MARK: self._marked,
            pickle.APPEND: lambda: self._add(list, [pop()]),
            pickle.APPENDS: lambda: self._add(list, self._marked()),
            pickle.ADDITEMS: lambda: self._add(set, self._keys(self._marked())),
            pickle.SETITEM: lambda: self._add(dict, self._pairs([pop(-2), pop()])),
            pickle.SETITEMS: lambda: self._add(dict, self._pairs(self._marked())),
        }

    def _number(self, layout: str) -> Callable[[], Any]:
        unpack, size, read = struct.Struct(layout).unpack, struct.calcsize(layout), self.reader.read
        return lambda: unpack(read(size))[0]

    def _line(self) -> bytes:
        if not (line := self.reader.readline(_LONGEST_LINE)).endswith(b"\n"):
            raise EOFError("a line of its pickle has no end")
        return line

    def _integer(self, length: int) -> int:
        if length > _LONGEST_INTEGER:
            raise ValueError(f"it holds an integer of {length:,} bytes")
        return int.from_bytes(self.reader.take(length), "little", signed=True)

    def _marked(self) -> list[Any]:
        mark = self.marks.pop()
        items = self.stack[mark:]
        del self.stack[mark:]
        return items

    def _add(self, kind: Any, items: Any) -> None:
        target = self.stack[-1]
        if type(target) is kind:
            (target.extend if kind is list else target.update)(items)
        elif type(target) is not Record:  # Some class of container that we have no use for.
            raise TypeError

    def _pairs(self, items: list[Any]) -> Any:
        return zip(self._keys(items[::2]), items[1::2], strict=True)

    def _keys(self, keys: list[Any]) -> list[Any]:
        """Refuse keys whose hashes would recurse deeply, or could be made to collide."""
        for key in keys:
            parts = [] if type(key) in (str, bytes) else [key]
            for part in parts:
                is_group = type(part) in (tuple, frozenset)
                if is_group and len(parts) + len(part) <= _LARGEST_KEY:
                    parts += part
                elif is_group or (type(part) is int and part.bit_length() > 64):
                    raise ValueError("it holds a key that is too large")
        return keys

    def _spend(self, size: int) -> None:
        """Count the bytes that are built, and refuse far more than have been read."""
        self.built += size
        if self.built > self.allowed:
            self.allowed = _BUILT_PER_BYTE_READ * self.reader.tell() + (1 << 16)
            if self.built > self.allowed:
                raise ValueError("its pickle builds far more than it holds")

    def _named(self, module: Any, name: Any) -> Record:
        if type(module) is not str or type(name) is not str:
            raise TypeError
        self._spend(len(module) + len(name))
        module = module.replace("__builtin__", "builtins").replace("copy_reg", "copyreg")
        return Record(f"{module.replace('numpy._core', 'numpy.core')}.{name}")

    def _called(self, function: Any, arguments: Any) -> Any:
        if type(function) is not Record or type(arguments) is not tuple:
            raise TypeError
        match function.name, arguments:
            case "_codecs.encode", (str(text), "latin1"):
                self._spend(len(text))
                return text.encode("latin-1")
            case "copyreg._reconstructor", (Record() as kind, _, value):
                return Record(kind.name, value if type(value) is tuple else ())
            case "builtins.bytes", ():
                return b""
            case "builtins.set" | "builtins.frozenset", (list(items),):
                self._spend(len(items))
                return frozenset(self._keys(items))
            case "collections.defaultdict" | "collections.OrderedDict", () | (Record(),):
                return {}
            case "numpy.core.multiarray.scalar", (dtype, data):
                if (array := self._array(dtype, (), "C", data)) is not None:
                    return array.item()
            case "numpy.core.numeric._frombuffer", (data, dtype, shape, "C" | "F" as order):
                if (array := self._array(dtype, shape, order, data)) is not None:
                    return array
        return Record(function.name, arguments)

    def _with_state(self, target: Any, state: Any) -> Any:
        if type(target) is not Record:
            return target
        if target.name.endswith("joblib.numpy_pickle.NumpyArrayWrapper"):
            raise UnsupportedFileError(_JOBLIB)  # Its array follows as raw bytes.
        target.state = state
        match target.name, state:
            case "numpy.core.multiarray._reconstruct", (_, shape, dtype, bool(fortran), data):
                if (array := self._array(dtype, shape, "F" if fortran else "C", data)) is not None:
                    if target.memo_key is not None:
                        self.memo[target.memo_key] = array
                    return array
        return target

    def _array(self, dtype: Any, shape: Any, order: Any, data: Any) -> np.ndarray | None:
        """None for a type of array that vectors have no use for, which stays a record."""
        match dtype:
            case Record(name="numpy.dtype", arguments=(str(code), *_), state=(_, str(endian), *_)):
                pass
            case _:
                return None
        if type(shape) is not tuple or len(shape) > 32:
            raise TypeError
        if not all(type(size) is int and size >= 0 for size in shape):
            raise TypeError
        self._spend(len(code) + len(endian) + len(data))
        if code in ("O4", "O8") and type(data) is list:
            return np.fromiter(data, object, len(data)).reshape(shape)
        if (plain := plain_dtype(endian + code)) is None:
            return None
        data = data.encode("latin-1") if type(data) is str else data
        if type(data) not in (bytes, bytearray) or len(data) != math.prod(shape) * plain.itemsize:
            raise ValueError("an array does not have the size that it states")
        writable = data if type(data) is bytearray else bytearray(data)
        return checked_text(np.frombuffer(writable, plain).reshape(shape, order=order))
