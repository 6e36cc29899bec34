"""Sending a cell to a worker with the user's code as it is now.

Pickle sends a module's name alone. The worker would then use its own copy, which misses a reload
or a changed setting.
"""

from __future__ import annotations

import functools
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import cloudpickle

from revi.studies.fingerprint import is_users_module


def users_modules() -> list[ModuleType]:
    """Return the imported modules that are neither installed nor ours."""
    loaded = list(sys.modules.items())
    return [
        module for name, module in loaded if is_users_module(module) and module.__name__ == name
    ]


@dataclass(frozen=True)
class Shipped:
    """A cell that is pickled with the content of what it uses from these modules."""

    cell: Callable[[], Any]
    modules: list[ModuleType]

    def __call__(self) -> Any:
        return self.cell()

    def __reduce__(self) -> tuple[Any, ...]:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in self.modules if module.__name__ not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return pickle.loads, (cloudpickle.dumps(self.cell),)
        except (
            pickle.PicklingError,
            TypeError,
        ):  # It holds a lock, say, so goes by name.
            return functools.partial, (self.cell,)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
