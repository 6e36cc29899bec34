"""How kernels are compiled, cached, and specialised to a ball."""

from __future__ import annotations

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import compiler, compiler_machinery, lowering, typed_passes
from numba.extending import overload
from numpy.typing import NDArray

from revi.kernels import interrupts
from revi.kernels.cache import PACKAGE, KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

EPSILON = float(np.finfo(np.float64).eps)


class _CompactLower(lowering.Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        # Loops over a row are short. Unrolling them slows both the compiler and the kernel.
        self.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(typed_passes.NativeLowering):
    _name = "revi_compact_lowering"
    lowering_class = _CompactLower


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_CompactLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in manager.passes
        ]
        manager.finalize()
        return [manager]


_COMMON: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}
_INTERNAL = {**_COMMON, "no_cpython_wrapper": True}
# Counting references to arrays costs more than a narrow row's arithmetic does.
_NO_ALLOCATION = {**_INTERNAL, "_nrt": False}
_INLINED = {**_NO_ALLOCATION, "forceinline": True}


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call, and that makes no array."""
    return cast(Function, numba.njit(**_NO_ALLOCATION)(function))


def inlined(function: Function) -> Function:
    """Compile a `kernel` that is copied into each of its callers."""
    return cast(Function, numba.njit(**_INLINED)(function))


def spliced(function: Function) -> Function:
    """Like `inlined`, for a long function with one or two callers: it is never compiled alone."""
    return cast(Function, numba.njit(**_NO_ALLOCATION, inline="always")(function))


def allocating(function: Function) -> Function:
    """Compile a `kernel` that may make arrays."""
    return cast(Function, numba.njit(**_INTERNAL, _nrt=True)(function))


def entry(function: Function) -> Function:
    """Compile a kernel that Python calls, and keep it on disk.

    It takes numbers, arrays and tuples of those, and returns numbers or a plain tuple of them.
    Numba converts anything else by calling Python, and crashes if Ctrl-C is pending then.

    It is compiled apart for each class of its first argument, which is the ball's
    parameters where a ball applies.
    """

    @functools.cache
    def compiled(kind: type) -> Callable[..., Any]:
        dispatcher = numba.njit(**_COMMON, _nrt=False)(function)
        dispatcher.compile = interrupts.between_passes()(dispatcher.compile)
        if _is_ours(kind):
            dispatcher._cache = KernelCache(function)
        return cast(Function, dispatcher)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(arguments[0].__class__)(*arguments)

    return cast(Function, call)


def _is_ours(kind: type) -> bool:
    """Say whether this ball's kernels are all in the package, which the cache's digest covers."""
    return all(
        Path(inspect.getfile(function)).is_relative_to(PACKAGE)
        for base in kind.__mro__
        for function in _IMPLEMENTATIONS.get(base, {}).values()
    )


_IMPLEMENTATIONS: dict[type, dict[Callable[..., Any], Callable[..., Any]]] = defaultdict(dict)


def by_ball(default: Function) -> Function:
    """Declare an inlined kernel that a ball may replace, with `implements`.

    The class of the first argument picks the code while compiling, so the choice costs nothing
    and the result can be cached.
    """

    def choose(*arguments: Any) -> Callable[..., Any]:
        for kind in arguments[0].instance_class.__mro__:
            if default in _IMPLEMENTATIONS.get(kind, {}):
                return _IMPLEMENTATIONS[kind][default]
        return default

    overload(default, jit_options=_INLINED, strict=False)(choose)
    return default


def implements(method: Callable[..., Any], kind: type) -> Callable[[Function], Function]:
    """Make a function the `by_ball` kernel `method`, for parameters of the class `kind`."""

    def register(function: Function) -> Function:
        _IMPLEMENTATIONS[kind][method] = function
        return function

    return register
