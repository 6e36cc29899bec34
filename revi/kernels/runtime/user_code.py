"""Compiling a user's function, with the functions that it calls.

Numba freezes what a function reads from outside itself. So the compiled code is kept only in
memory, and only for as long as all of that is unchanged.
"""

from __future__ import annotations

import inspect
import pickle
import types
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from revi.array_types import Floats
from revi.introspection import enclosed, members, names_in
from revi.kernels.runtime.entries import address_of, compile_for
from revi.kernels.runtime.loops import WatchedCompiler

_KNOWN_TO_NUMBA = ("numpy", "numba", "math", "cmath", "operator", "random", "heapq", "builtins")
_NOT_THE_USERS = (*_KNOWN_TO_NUMBA, "scipy")  # Numba then names the call that it lacks.
_OPTIONS = {"error_model": "numpy", "boundscheck": True, "pipeline_class": WatchedCompiler}
_COMPILED: dict[Any, Any] = {}


def address_of_users(function: Callable[..., Any], signature: Any) -> int:
    """Return the address of a kernel `(p, v, radius, q)` that writes `function(p, v, radius)`."""
    key = tuple(_describe(function, set()))
    if key not in _COMPILED:
        _COMPILED[key] = _compile(function, signature)
    return address_of(_COMPILED[key])


def _compile(function: Callable[..., Any], signature: Any) -> Any:
    compiled = _jitted(function, {})

    @numba.njit(nogil=True)
    def write(p: Floats, v: Floats, radius: float, q: Floats) -> None:
        found = compiled(p, v, radius)
        if len(found) != q.size:
            raise ValueError("The ball's q is no distribution: it is not as long as p.")
        for j in range(q.size):
            q[j] = found[j]

    try:
        compile_for(write, signature)
    except (numba.core.errors.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        if compiled.nopython_signatures:  # It is what the function returns that is wrong.
            result = compiled.nopython_signatures[0].return_type
            raise ValueError(
                f"{function.__name__} returns {result}. It must return one array, q, like p."
            ) from None
        raise ValueError(
            f"Numba cannot compile {function.__name__}. It must keep to the NumPy that Numba "
            f"supports, with no SciPy.\n{error}"
        ) from None
    return write


def _users_function(thing: Any) -> types.FunctionType | None:
    """Return the Python function behind `thing`, if Numba does not know it already."""
    function = getattr(thing, "py_func", thing)
    if inspect.isfunction(function) and not _is_known(function.__module__):
        return function
    return None


def _is_known(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _NOT_THE_USERS


def _describe(thing: Any, seen: set[Any], names: list[str] | None = None) -> Iterator[Any]:
    """Yield all that compiling `thing` would freeze. `names` are the attributes in use."""
    function = _users_function(thing)
    if function is not None:
        yield function.__code__
        if function not in seen:
            seen.add(function)
            names = names_in(function)
            outside = members(function.__globals__, names).values()
            for other in (*outside, *enclosed(function), *(function.__defaults__ or ())):
                yield from _describe(other, seen, names)
    elif inspect.ismodule(thing) and not _is_known(thing.__name__):
        if (thing, *(names or ())) not in seen:
            seen.add((thing, *(names or ())))
            for member in members(vars(thing), names or []).values():
                yield from _describe(member, seen, names)
    elif isinstance(thing, tuple):
        yield tuple(part for item in thing for part in _describe(item, seen, names))
    elif isinstance(thing, np.ndarray | np.generic | int | float | complex | str):
        yield pickle.dumps(thing)
    else:
        yield id(thing)


def _jitted(thing: Any, done: dict[Any, Any], names: list[str] | None = None) -> Any:
    """Return a copy of `thing` in which each of the user's functions is compiled afresh."""
    function = _users_function(thing)
    if function is not None:
        if function not in done:
            names = names_in(function)
            namespace = dict(function.__globals__)
            cells = tuple(types.CellType() for _ in function.__closure__ or ())
            copy = types.FunctionType(
                function.__code__, namespace, function.__name__, function.__defaults__, cells
            )
            done[function] = numba.njit(copy, **_OPTIONS)
            for name, member in members(function.__globals__, names).items():
                namespace[name] = _jitted(member, done, names)
            for cell, original in zip(cells, enclosed(function)):
                cell.cell_contents = _jitted(original, done, names)
        return done[function]
    if inspect.ismodule(thing) and not _is_known(thing.__name__):
        key = (thing, *(names or ()))
        if key not in done:
            done[key] = types.ModuleType(thing.__name__)
            for name, member in members(vars(thing), names or []).items():
                setattr(done[key], name, _jitted(member, done, names))
        return done[key]
    return thing
