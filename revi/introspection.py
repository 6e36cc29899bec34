"""What a user's function uses from outside itself."""

from __future__ import annotations

import types
from collections.abc import Iterator
from typing import Any


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    """Yield some code, and that of the functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_code(constant)


def names_in(function: types.FunctionType) -> list[str]:
    """Return the global names and the attributes that a function uses."""
    return sorted({name for code in nested_code(function.__code__) for name in code.co_names})


def members(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """Return the part of a namespace that has these names."""
    return {name: namespace[name] for name in names if name in namespace}


def enclosed(function: types.FunctionType) -> list[Any]:
    """Return the values that a function takes from the functions around it."""
    return [cell.cell_contents for cell in function.__closure__ or ()]
