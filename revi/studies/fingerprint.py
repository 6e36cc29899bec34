"""A name for a piece of work, which changes whenever its settings or its code do."""

from __future__ import annotations

import dis
import functools
import hashlib
import importlib.metadata
import importlib.util
import io
import pickle
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_OURS = tuple(Path(__file__).parents[2] / package for package in ("revi", "reproduce", "theory"))
_INSTALLED = tuple(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))


def fingerprint(work: Any) -> str:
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
    source = b"".join(
        file.read_bytes() for folder in _OURS for file in sorted(folder.rglob("*.py"))
    )
    versions = sorted(
        {f"{package.name} {package.version}" for package in importlib.metadata.distributions()}
    )
    return hashlib.sha256(source + repr((sys.version, versions)).encode()).digest()


def _is_users(module_name: str | None) -> bool:
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    if file is None:  # Typed in, or made by exec, unless it is part of Python.
        return (module_name or "").partition(".")[0] not in sys.stdlib_module_names
    return _is_users_file(file)


def _is_users_file(file: str) -> bool:
    return not any(Path(file).is_relative_to(folder) for folder in _OURS + _INSTALLED)


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


class _Describer(pickle.Pickler):
    """Pickles the user's functions, classes and modules by their content, never to be loaded."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.seen: set[Any] = set()

    def persistent_id(self, thing: Any) -> Any:
        # A set's order changes from one process to the next.
        return sorted(map(fingerprint, thing)) if type(thing) in (set, frozenset) else None

    def reducer_override(self, thing: Any) -> Any:
        thing = (
            getattr(thing, "py_func", thing)
            if callable(thing) and not isinstance(thing, type)
            else thing
        )
        if isinstance(thing, types.CodeType):
            return tuple, ((thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames),)
        if isinstance(thing, types.ModuleType):
            return tuple, ((thing.__name__, self._sources(thing.__name__)),)
        if isinstance(thing, property | staticmethod | classmethod | functools.cached_property):
            return tuple, ([getattr(thing, part, None) for part in ("fget", "__func__", "func")],)
        if not isinstance(thing, types.FunctionType | type):
            return NotImplemented
        if not _is_users(thing.__module__) and "<" not in thing.__qualname__:
            return (
                NotImplemented
                if isinstance(thing, type)
                else (str, (f"{thing.__module__}.{thing.__qualname__}",))
            )
        if thing in self.seen:
            return str, (thing.__qualname__,)
        self.seen.add(thing)
        if isinstance(thing, type):
            members = {
                name: member
                for name, member in vars(thing).items()
                if callable(member) or not name.startswith(("__", "_abc"))
            }
            return tuple, ((thing.__qualname__, thing.__bases__, members),)
        names = sorted({name for code in _nested(thing.__code__) for name in code.co_names})
        used = {name: thing.__globals__[name] for name in names if name in thing.__globals__}
        closed = [cell.cell_contents for cell in thing.__closure__ or ()]
        return tuple, (
            (
                thing.__code__,
                thing.__defaults__,
                thing.__kwdefaults__,
                closed,
                used,
                self._imported(thing.__code__),
            ),
        )

    def _imported(self, code: types.CodeType) -> list[Any]:
        steps = (step for part in _nested(code) for step in dis.get_instructions(part))
        return [self._sources(step.argval) for step in steps if step.opname == "IMPORT_NAME"]

    def _sources(self, module_name: str) -> list[Any]:
        """Return the source of a user's module or package, and of those that it imports."""
        top = module_name.partition(".")[0]
        if not top or top in self.seen:
            return []
        self.seen.add(top)
        spec = (
            getattr(sys.modules[top], "__spec__", None)
            if top in sys.modules
            else importlib.util.find_spec(top)
        )
        if spec is None:
            return []
        folders = spec.submodule_search_locations or ()
        found = [
            file
            for folder in folders
            if _is_users_file(folder)
            for file in sorted(Path(folder).rglob("*.py"))
        ]
        if (
            not folders
            and (spec.origin or "").endswith(".py")
            and _is_users_file(spec.origin or "")
        ):
            found = [Path(spec.origin or "")]
        return [
            (file.read_bytes(), self._imported(compile(file.read_bytes(), file, "exec")))
            for file in found
        ]
