"""Changes to Numba's compiler. `docs/performance.md` has what they are worth.

- Numba makes machine code of every function, and again inside each caller. Here only an entry
  point gets any, and it is optimised once.
- Kernels use a small part of Python, so the passes for the rest are left out.
- Numba compiles `min`, `max` and `int` once for each type. Here they are instructions.
- An index is never negative, so no code is spent on counting from an array's end, and an item of
  a vector is one load or store.
- Loops over a row are short. Unrolling them would slow both the compiler and the kernel.
"""

from __future__ import annotations

import operator
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba import types
from numba.core import codegen, compiler, compiler_machinery, ir, lowering
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic

_LEFT_OUT = (
    untyped.FindLiterallyCalls,
    untyped.InlineClosureLikes,
    untyped.InlineInlinables,
    untyped.LiteralPropagationSubPipelinePass,
    untyped.LiteralUnroll,
    untyped.MakeFunctionToJitFunction,
    untyped.WithLifting,
    typed.NopythonRewrites,
)


def _extreme(compare: Any) -> Any:
    def typed_call(context: Any, *numbers: Any) -> Any:
        kinds = types.StarArgTuple.from_types(numbers)

        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            values = [builder.extract_value(given[0], i) for i in range(len(kinds))]
            return do_minmax(context, builder, list(kinds), values, compare)

        return context.unify_types(*kinds)(kinds), generate

    return intrinsic(typed_call)


@intrinsic
def _whole(context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.cast(builder, given[0], number, types.int64)

    return types.int64(number), generate


_INSTRUCTIONS = {"min": _extreme(operator.lt), "max": _extreme(operator.gt), "int": _whole}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UseInstructions(untyped.FixupArgs):
    _name = "revi_instructions"

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                value = assignment.value
                if isinstance(value, ir.Global) and value.name in _INSTRUCTIONS:
                    value.value = _INSTRUCTIONS[value.name]
        return bool(super().run_pass(state))


class _Lower(lowering.Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")

    def lower_getitem(self, result: Any, expression: Any, array: Any, at: Any, call: Any) -> Any:
        if not self._is_one_number(call):
            return super().lower_getitem(result, expression, array, at, _unsigned_index(call))
        kind = call.args[0].dtype
        item = self.context.unpack_value(self.builder, kind, self._pointer(array, at))
        return self.context.cast(self.builder, item, kind, result)

    def lower_setitem(self, array: Any, at: Any, value: Any, call: Any) -> Any:
        if not self._is_one_number(call):
            return super().lower_setitem(array, at, value, _unsigned_index(call))
        kind = call.args[0].dtype
        item = self._load_as(value, kind)
        return self.context.pack_value(self.builder, kind, item, self._pointer(array, at))

    def _is_one_number(self, call: Any) -> bool:
        """Say whether this is an unchecked access to one number of a contiguous vector."""
        array, index = call.args[:2]
        return (
            isinstance(array, types.Array)
            and (array.ndim, array.layout) == (1, "C")
            and isinstance(array.dtype, types.Number)
            and isinstance(index, types.Integer)
            and not self.context.enable_boundscheck
        )

    def _pointer(self, array: Any, at: Any) -> Any:
        model = self.context.data_model_manager[self.typeof(array.name)]
        data = model.get(self.builder, self.loadvar(array.name), "data")
        return self.builder.gep(data, [self._load_as(at, types.uint64)])

    def _load_as(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)


def _unsigned_index(call: Any) -> Any:
    array, index, *rest = call.args
    if isinstance(array, types.Array) and isinstance(index, types.Integer):
        return call.replace(args=(array, types.uint64, *rest))
    return call


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed.NativeLowering):
    _name = "revi_lowering"
    lowering_class = _Lower


class _EntryLibrary(codegen.JITCodeLibrary):
    """An entry point's code, with private copies of what it calls: LLVM drops unused arguments."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _LinkOnlyLibrary(_EntryLibrary):
    """A function's intermediate code, which its entry point optimises."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def numbas_passes(state: Any, replaced: dict[type, type], left_out: tuple[type, ...] = ()) -> Any:
    """Return Numba's own pipeline, with some passes replaced or left out."""
    manager = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
    manager.passes = [
        (replaced.get(step, step), description)
        for step, description in manager.passes
        if step not in left_out
    ]
    manager.finalize()
    return manager


class EntryCompiler(compiler.CompilerBase):
    """Compiles a function, with all that it calls, to machine code."""

    library_class: type = _EntryLibrary

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        replaced: dict[type, type] = {
            typed.NativeLowering: _Lowering,
            untyped.FixupArgs: _UseInstructions,
        }
        return [numbas_passes(state, replaced, _LEFT_OUT)]


class KernelCompiler(EntryCompiler):
    """Compiles a function just far enough to be linked into an entry point."""

    library_class = _LinkOnlyLibrary
