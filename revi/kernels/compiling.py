"""How kernels are compiled, cached, and specialised to a ball."""

from __future__ import annotations

import functools
import hashlib
import inspect
import types
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import compiler, compiler_machinery, lowering, typed_passes
from numba.extending import overload
from numpy.typing import NDArray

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

    It is compiled apart for each class of its first argument, which is the ball's
    parameters where a ball applies.
    """

    @functools.cache
    def compiled(kind: type) -> Callable[..., Any]:
        # Numba's cache misses edits to callees in other files, and two processes that add
        # different signatures to one cache index can mix them up. The name settles both.
        copy = types.FunctionType(function.__code__, function.__globals__)
        copy.__qualname__ = f"{function.__name__}_{kind.__name__}_{_digest(kind)}"
        try:
            return cast(Function, numba.njit(**_COMMON, _nrt=False, cache=True)(copy))
        except RuntimeError:  # No folder can be written, so each process compiles.
            return cast(Function, numba.njit(**_COMMON, _nrt=False)(copy))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(arguments[0].__class__)(*arguments)

    return cast(Function, call)


@functools.cache
def _digest(kind: type) -> str:
    """Fingerprint all the source that a kernel for this kind of ball can reach."""
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("kernels/*.py"), *package.glob("balls/*.py")])
    own = {
        inspect.getfile(function)
        for base in kind.__mro__
        for function in _IMPLEMENTATIONS.get(base, {}).values()
    }
    files += filter(Path.exists, map(Path, sorted(own)))  # A user's ball lives elsewhere.
    source = b"".join(file.read_bytes() for file in files)
    checked = b"checked" if numba.core.config.BOUNDSCHECK else b""
    return hashlib.sha256(source + checked).hexdigest()[:12]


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
