"""Numba's compiler, less the work that these kernels do not need."""

from functools import cache
from typing import Any

from numba.core import lowering, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.ssa import reconstruct_ssa

# Kernels have no inner functions, `with` blocks or unrolled tuples, and need no array rewrites.
# They count no references either, so no variable has to be deleted.
_SKIPPED = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.InlineInlinables,
    untyped_passes.LiteralUnroll,
    untyped_passes.WithLifting,
    untyped_passes.DeadBranchPrune,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.IRProcessing,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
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
        passes.passes = [
            (_REPLACED.get(kind, kind), description)
            for kind, description in passes.passes
            if kind not in _SKIPPED
        ]
        passes.finalize()
        return [passes]


class _Lower(lowering.Lower):
    """Turns typed code into LLVM's, without debugging data or special forms for constants."""

    def lower_binop(self, result: Any, expression: Any, operator: Any) -> Any:
        context, signature = self.context, self.fndesc.calltypes[expression]
        operands = [
            context.cast(self.builder, self.loadvar(each.name), self.typeof(each.name), kind)
            for each, kind in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        typing = _cached_typing(context.typing_context)
        function = typing.resolve_value_type(operator)
        resolved = typing.resolve_function_type(function, signature.args, {})
        value = context.get_function(function, resolved)(self.builder, operands)
        return context.cast(self.builder, value, signature.return_type, result)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        return super().alloca_lltype(f"${name}", lltype)  # Numba describes no "$" variable.


@register_pass(mutates_CFG=True, analysis_only=False)
class _LeanLowering(typed_passes.NativeLowering):
    _name, lowering_class = "fastvec_lowering", _Lower


@register_pass(mutates_CFG=False, analysis_only=False)
class _LeanSsa(untyped_passes.ReconstructSSA):
    """Numba's pass also finds each variable's lifetime, which only generators and `del` need."""

    _name = "fastvec_ssa"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _LeanPhis(typed_passes.PreLowerStripPhis):
    """This leaves out the lifetimes too."""

    _name = "fastvec_phis"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = self._strip_phi_nodes(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


_REPLACED = {lean.__base__: lean for lean in (_LeanSsa, _LeanPhis, _LeanLowering)}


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
