"""A name for a piece of work, which changes whenever its settings or its code do.

The user's functions are described by their bytecode and by the globals that they read. A digest of
source files would not do: a notebook has none, and a global can change while its file does not.
"""

from __future__ import annotations

import dis
import functools
import hashlib
import importlib.metadata
import importlib.util
import io
import pickle
import site
import sys
import sysconfig
import types
import uuid
from pathlib import Path
from typing import Any

from revi.introspection import enclosed, members, names_in, nested_code

_OURS = tuple(Path(__file__).parents[2] / package for package in ("revi", "reproduce", "theory"))
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_INSTALLED = tuple(map(Path, _LIBRARIES))
_DECORATED = (property, staticmethod, classmethod, functools.cached_property)


def fingerprint(work: object) -> str:
    """Return a digest of `work`, the user's code that it reaches, this package and the libraries.

    Files that the user's code reads as it runs are not seen.
    """
    stream = io.BytesIO()
    try:
        _Describer(stream).dump(work)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, RecursionError):
        return uuid.uuid4().hex  # What cannot be described is never taken for something else.
    return hashlib.sha256(_environment() + stream.getvalue()).hexdigest()[:32]


@functools.cache
def _environment() -> bytes:
    """Return a digest of our source, and of the versions of Python and of every library."""
    files = [file for folder in _OURS for file in sorted(folder.rglob("*.py"))]
    source = b"".join(file.read_bytes() for file in files)
    libraries = {f"{found.name} {found.version}" for found in importlib.metadata.distributions()}
    versions = repr((sys.version, sorted(libraries)))
    return hashlib.sha256(source + versions.encode()).digest()


class _Describer(pickle.Pickler):
    """Pickles the user's functions, classes and modules by their content, never to be loaded."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.seen: set[object] = set()

    def persistent_id(self, thing: Any) -> list[str] | None:
        if type(thing) in (set, frozenset):  # Its order changes from one process to the next.
            return sorted(map(fingerprint, thing))
        return None

    def reducer_override(self, thing: Any) -> Any:
        parts = self._parts(thing)
        if parts is None:
            return NotImplemented  # It is pickled as usual.
        return tuple, (parts,)

    def _parts(self, thing: Any) -> list[Any] | None:
        """Return what decides how a piece of code behaves, or None for anything else."""
        if isinstance(thing, type):
            return self._class_parts(thing)
        if callable(thing):
            thing = getattr(thing, "py_func", thing)  # The function behind Numba's.
        if isinstance(thing, types.FunctionType):
            return self._function_parts(thing)
        if isinstance(thing, types.CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames]
        if isinstance(thing, types.ModuleType):
            return [thing.__name__, self._sources(thing.__name__)]
        if isinstance(thing, _DECORATED):
            return [getattr(thing, name, None) for name in ("fget", "__func__", "func")]
        return None

    def _class_parts(self, cls: type) -> list[Any] | None:
        if _is_known_by_name(cls):
            return None
        if cls in self.seen:
            return [cls.__qualname__]
        self.seen.add(cls)
        own = {
            name: member
            for name, member in vars(cls).items()
            if callable(member) or not name.startswith(("__", "_abc"))
        }
        return [cls.__qualname__, cls.__bases__, own]

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        if _is_known_by_name(function) or function in self.seen:
            return [function.__module__, function.__qualname__]
        self.seen.add(function)
        return [
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            enclosed(function),
            _globals_used(function.__globals__, names_in(function)),
            self._imported_by(function.__code__),
        ]

    def _imported_by(self, code: types.CodeType) -> list[Any]:
        """Return the source of the user's modules that some code imports."""
        return [
            self._sources(instruction.argval)
            for part in nested_code(code)
            for instruction in dis.get_instructions(part)
            if instruction.opname == "IMPORT_NAME"
        ]

    def _sources(self, module_name: str) -> list[Any]:
        """Return the source of a user's module or package, and of those that it imports."""
        package = module_name.partition(".")[0]
        if not package or package in self.seen:
            return []
        self.seen.add(package)
        sources: list[Any] = []
        for file in _users_files(package):
            source = file.read_bytes()
            sources += [source, self._imported_by(compile(source, file, "exec"))]
        return sources


def _globals_used(namespace: dict[str, Any], names: list[str]) -> list[dict[str, Any]]:
    """Return what has these names, there and in each of the user's modules that they lead to."""
    namespaces = [namespace]
    for space in namespaces:  # It grows as they are found.
        for member in members(space, names).values():
            if is_users_module(member) and not any(vars(member) is seen for seen in namespaces):
                namespaces.append(vars(member))
    return [members(space, names) for space in namespaces]


def is_users_module(thing: object) -> bool:
    """Say whether this is a module that is neither installed nor ours."""
    file = vars(thing).get("__file__") if isinstance(thing, types.ModuleType) else None
    return file is not None and _is_users(file)


def _is_known_by_name(thing: type | types.FunctionType) -> bool:
    """Say whether a name, with `_environment`, fixes a class or a function."""
    if "<" in thing.__qualname__:  # It was made inside a function, or is a lambda.
        return False
    module_name = thing.__module__ or ""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file is None:  # Typed in, or made by exec, unless it is part of Python.
        return module_name.partition(".")[0] in sys.stdlib_module_names
    return not _is_users(file)


def _users_files(package: str) -> list[Path]:
    """Return the files of a top-level module or package, if it is the user's."""
    if package in sys.modules:
        spec = getattr(sys.modules[package], "__spec__", None)
    else:
        spec = importlib.util.find_spec(package)
    if spec is None:
        return []
    if spec.submodule_search_locations:
        folders = [Path(folder) for folder in spec.submodule_search_locations if _is_users(folder)]
        return [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    if spec.origin and spec.origin.endswith(".py") and _is_users(spec.origin):
        return [Path(spec.origin)]
    return []


def _is_users(path: str) -> bool:
    return not any(Path(path).is_relative_to(folder) for folder in _OURS + _INSTALLED)
