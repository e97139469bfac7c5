"""Numba's compiler, less the work that these kernels do not need."""

from functools import cache
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import PassManager

# Kernels have no inner functions, `with` blocks or unrolled tuples, and need no array rewrites.
_SKIPPED = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.InlineInlinables,
    untyped_passes.LiteralUnroll,
    untyped_passes.WithLifting,
    typed_passes.NopythonRewrites,
)


class LeanCompiler(CompilerBase):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        """With the flag `forceinline`, the code is only linked into its callers."""
        super().__init__(_cached_typing(typing), target, library, *others)
        kind = _InlinedLibrary if self.state.flags.forceinline else _Library
        self.state.library = kind(target.codegen(), "fastvec")
        self.state.library.enable_object_caching()

    def define_pipelines(self) -> list[PassManager]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [each for each in passes.passes if each[0] not in _SKIPPED]
        passes.finalize()
        return [passes]


class _CachedTyping:
    """A typing context that works out each call's type once.

    Numba tries dozens of overloads for every operator in every round of inference.
    """

    def __init__(self, context: Any) -> None:
        self._context, self._found = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, *arguments, *dict(keywords).items()
        if self._found.get(key) is None:
            self._found[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._found[key]


_cached_typing = cache(_CachedTyping)


class _Library(JITCodeLibrary):
    """A library that is optimized once as a whole, and not also function by function."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _InlinedLibrary(_Library):
    """A library that is neither optimized nor made into machine code, since nothing runs it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
