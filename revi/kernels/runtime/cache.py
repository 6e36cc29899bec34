"""Compiled kernels on disk. The cache never serves other code, and never stops a solve.

Numba's own cache sees only edits to a function's own file, and one index without a lock lists all
its signatures and processors. So each compiled form gets files of its own, under a name that
digests everything that its code depends on.
"""

from __future__ import annotations

import contextlib
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.registry import cpu_target

PACKAGE = Path(__file__).parents[2]


def _edit_times() -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in sorted(PACKAGE.rglob("[!.]*.py"))}


# Taken at import: a digest taken later could name the code in memory after a newer file.
_EDIT_TIMES = _edit_times()
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _EDIT_TIMES))).hexdigest()


class KernelCache(NullCache):
    """The cache of one kernel. Whatever goes wrong with the disk, it is compiled in memory."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        self._function = function
        self._on_miss = on_miss

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        try:
            compiled = self._files(signature).load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError, RuntimeError):
                self._files(signature).flush()
        if compiled is None:
            self._on_miss()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Numba raises RuntimeError where no folder can be written, and OSError on a full disk.
        with contextlib.suppress(OSError, RuntimeError):
            self._files(signature).save_overload(signature, compiled)

    def _files(self, signature: Any) -> Any:
        if _edit_times() != _EDIT_TIMES:  # A module imported since then may hold the edit.
            return NullCache()
        settings = numba.core.config
        key = (
            _SOURCE_DIGEST,
            str(signature),
            cpu_target.target_context.codegen().magic_tuple(),  # The system and the processor.
            numba.__version__,
            llvmlite.__version__,
            settings.BOUNDSCHECK,
            int(settings.OPT),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        named = types.FunctionType(self._function.__code__, self._function.__globals__)
        named.__qualname__ = f"{self._function.__name__}_{digest}"
        return FunctionCache(named)
