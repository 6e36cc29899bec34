"""How kernels are declared, and specialised to a ball."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from revi.kernels.runtime.pipeline import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",  # Dividing by 0 gives inf, as it does in NumPy.
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Counting references to arrays costs more than a narrow row's arithmetic does.
}
_INTERNAL = {**OPTIONS, "no_cpython_wrapper": True, "pipeline_class": KernelCompiler}
_INLINED = {**_INTERNAL, "forceinline": True}


def _jit(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(**options)(function)
    find_template = dispatcher.get_call_template
    # Numba would compile it again for each constant that it is called with.
    dispatcher.get_call_template = lambda arguments, named: find_template(
        tuple(map(numba.types.unliteral, arguments)), named
    )
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call. It makes no array."""
    return _jit(function, _INTERNAL)


def inlined(function: Function) -> Function:
    """Compile a `kernel` that is copied into each of its callers."""
    return _jit(function, _INLINED)


def allocating(function: Function) -> Function:
    """Compile a `kernel` that may make arrays."""
    return _jit(function, {**_INTERNAL, "_nrt": True})


IMPLEMENTATIONS: dict[type, dict[Callable[..., Any], Callable[..., Any]]] = defaultdict(dict)


def by_class(default: Function) -> Function:
    """Declare an inlined kernel that the class of its first argument may replace.

    That argument is a NamedTuple, such as a ball's arrays. The code is picked while compiling, so
    the choice costs nothing.
    """

    def choose(*arguments: Any) -> Callable[..., Any]:
        for kind in arguments[0].instance_class.__mro__:
            if default in IMPLEMENTATIONS[kind]:
                return IMPLEMENTATIONS[kind][default]
        return default

    overload(default, jit_options=_INLINED, strict=False)(choose)
    return default


def implements(method: Callable[..., Any], kind: type) -> Callable[[Function], Function]:
    """Make a function the `by_class` kernel `method`, for the class `kind`."""

    def register(function: Function) -> Function:
        IMPLEMENTATIONS[kind][method] = function
        return function

    return register
