"""How every kernel is compiled and cached."""

import contextlib
import hashlib
import pickle
import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from numba import __version__ as numba_version
from numba import config, njit, types
from numba.core.caching import FunctionCache
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fastvec._support.garbage import collection_paused
from fastvec.kernels.compiler import LeanCompiler

# `_nrt=False` drops reference counting, so kernels cannot allocate: callers pass the buffers.
# No blanket `fastmath`: it would remove checks for NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_NOT_FOR_PYTHON = {"no_cpython_wrapper": True}

_SOURCES = {path: path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) [^(\n]*(?:\([^)]*\))?", re.MULTILINE)


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function that Python calls, without the GIL, and cache its machine code.

    It may be a closure over plain values.
    """
    # Numba's cache watches one file only. The name keys it on its imports and on this variant.
    variant = [cell.cell_contents for cell in function.__closure__ or ()]
    sources = _with_imports(Path(function.__code__.co_filename))
    digest = hashlib.sha256(sources + repr((variant, config.BOUNDSCHECK)).encode())
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
    with _compiling():
        compiled = njit(pipeline_class=LeanCompiler, **_OPTIONS, **options)(function)
    compiled.compile = _compiling()(compiled.compile)
    with contextlib.suppress(RuntimeError, OSError):  # No writable folder: compile in each process.
        compiled._cache = _OptionalCache(function)
    return compiled


def routine(function: Callable[..., Any]) -> Any:
    """Like `kernel`, for a function that kernels call through a field of a `Struct`."""
    return kernel(function, **_NOT_FOR_PYTHON)


def entry_point(routine: Any, signature: Any) -> int:
    """The address of a routine's machine code for a Numba signature."""
    routine.compile(signature)
    compiled = routine.overloads[signature.args]
    with global_compiler_lock:
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def inline(function: Callable[..., Any]) -> Any:
    """Let kernels call a function, which is compiled into each of them.

    `njit` would first optimize it and make machine code for it alone, which nothing ever runs.
    """

    @cache
    def compiled(*arguments: Any) -> Any:
        flags, context = Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, _OPTIONS | _NOT_FOR_PYTHON)
        flags.forceinline = flags.no_compile = True
        typing = cpu_target.typing_context
        return compile_extra(
            typing, context, function, arguments, None, flags, {}, None, LeanCompiler
        )

    class Template(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, _: Any) -> Any:
            return compiled(*arguments).signature

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compiled(*signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    return function


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Numba makes millions of objects, and looking for garbage among them takes a tenth longer.

    `NUMBA_DISABLE_JIT` does not apply meanwhile, since kernels cannot run as Python.
    """
    with global_compiler_lock, collection_paused():
        was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = was_disabled


@cache
def _with_imports(module: Path) -> bytes:
    """The source of a module and of the kernel modules that it imports, directly or not.

    A module outside this package is taken to import them all.
    """
    reached = [module] if module in _SOURCES else list(_SOURCES)
    for path in reached:
        words = set(re.findall(r"\w+", b" ".join(_IMPORT.findall(_SOURCES[path])).decode()))
        reached += [
            other
            for other in _SOURCES
            if other not in reached and (other.stem in words or other.stem == "__init__")
        ]
    return b"".join(_SOURCES[path] for path in reached)


class _OptionalCache(FunctionCache):
    """Numba's cache, where any failure only means compiling again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports all that it needs to compile, for a quarter second.
            return self._load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                self.flush()  # A damaged index would stop every later save.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


class _CheckedFiles:
    """Stores machine code with a checksum and its key.

    Numba would run damaged code. It also writes its index first, so a failed write or a race
    between processes leaves the index naming another signature's file.
    """

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, code: Any) -> None:
        content = dumps(((numba_version, key), code))
        self._files.save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        if (entry := self._files.load(key)) is None or entry[0] != zlib.crc32(entry[1]):
            return None
        owner, code = pickle.loads(entry[1])
        return code if owner == (numba_version, key) else None
