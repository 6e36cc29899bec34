"""Entry points: kernels that are compiled apart, and kept on disk.

Python calls one directly. Another kernel calls it by its address, so what does not depend on the
ball is compiled once, and reaches each ball's own code through a number.
"""

from __future__ import annotations

import functools
import gc
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast, get_type_hints

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from revi.kernels.runtime import interrupts
from revi.kernels.runtime.cache import PACKAGE, KernelCache
from revi.kernels.runtime.compiling import IMPLEMENTATIONS, OPTIONS
from revi.kernels.runtime.pipeline import EntryCompiler
from revi.kernels.runtime.signatures import numba_type

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Entry(Generic[Arguments, Result]):
    """A kernel whose annotations are its signature.

    Where its first argument is a NamedTuple, it is compiled apart for each subclass of that.
    """

    def __init__(self, function: Callable[Arguments, Result], for_python: bool) -> None:
        self._function = function
        self._for_python = for_python
        self._dispatchers: dict[type, Any] = {}
        self._addresses: dict[type, int] = {}

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return cast(Result, self.compiled(type(arguments[0]))(*arguments, **options))

    def address(self, kind: type) -> int:
        """Return where the code for this class of first argument is."""
        if kind not in self._addresses:
            self._addresses[kind] = address_of(self.compiled(kind))
        return self._addresses[kind]

    @functools.cached_property
    def signature(self) -> Any:
        """Numba's types for the arguments and the result."""
        *arguments, result = get_type_hints(self._function, include_extras=True).values()
        # Numba makes a NamedTuple by calling Python, and crashes if Ctrl-C is pending then.
        assert not (self._for_python and hasattr(result, "_fields")), "Return a plain tuple."
        return numba_type(result)(*map(numba_type, arguments))

    def compiled(self, kind: type) -> Any:
        """Return the code for this class of first argument, from disk if it is there."""
        if kind not in self._dispatchers:
            first, *others = self.signature.args
            if issubclass(kind, tuple):
                first = numba_type(kind)
            options = {**OPTIONS, "no_cpython_wrapper": not self._for_python}
            dispatcher = numba.njit(**options, pipeline_class=EntryCompiler)(self._function)
            if _is_in_package(kind):
                dispatcher._cache = KernelCache(self._function, on_miss=_say_compiling)
            compile_for(dispatcher, self.signature.return_type(first, *others))
            self._dispatchers.setdefault(kind, dispatcher)
        return self._dispatchers[kind]


def entry(function: Callable[Arguments, Result]) -> Entry[Arguments, Result]:
    """Declare an entry point that Python, or another kernel, calls."""
    return Entry(function, for_python=True)


def linked(function: Callable[Arguments, Result]) -> Entry[Arguments, Result]:
    """Declare an entry point that only other kernels call."""
    return Entry(function, for_python=False)


def by_address(target: Entry[Arguments, Result]) -> Callable[Concatenate[int, Arguments], Result]:
    """Return a kernel that takes one of `target`'s addresses and its arguments, and calls it."""

    def typed(context: Any, address: Any, *given: Any) -> Any:
        wanted = target.signature

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.cast(builder, value, kind, wanted_kind)
                for value, kind, wanted_kind in zip(
                    cgutils.unpack_tuple(builder, values[1]), given, wanted.args, strict=True
                )
            ]
            convention = context.call_conv
            function_type = convention.get_function_type(wanted.return_type, wanted.args)
            function = builder.inttoptr(values[0], function_type.as_pointer())
            status, result = convention.call_function(
                builder, function, wanted.return_type, wanted.args, arguments
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return wanted.return_type(types.int64, types.StarArgTuple.from_types(given)), generate

    return cast(Callable[Concatenate[int, Arguments], Result], intrinsic(typed))


def compile_for(dispatcher: Any, signature: Any) -> None:
    """Compile a Numba function for this signature, and no other."""
    was_collecting = gc.isenabled()
    gc.disable()  # The compiler makes millions of objects, and scanning them slows it by a tenth.
    try:
        with interrupts.between_passes():
            dispatcher.compile(signature)
    finally:
        if was_collecting:
            gc.enable()
    dispatcher.disable_compile()


def address_of(dispatcher: Any) -> int:
    """Return the address of a function that has one signature."""
    (compiled,) = dispatcher.overloads.values()
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _is_in_package(kind: type) -> bool:
    """Say whether all of a class's kernels are in files that the cache's digest covers."""
    return all(
        Path(inspect.getfile(function)).is_relative_to(PACKAGE)
        for base in kind.__mro__
        for function in IMPLEMENTATIONS[base].values()
    )


@functools.cache
def _say_compiling() -> None:
    print("revi is compiling kernels for their first use, and keeps them.", file=sys.stderr)
