"""Numba's types for Python's annotations, and records that kernels change in place."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types

Record = TypeVar("Record")
Records = Sequence  # `Records[C]` is an array whose items have the fields that class C annotates.

_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64, type(None): types.none}


def new_records(kind: type[Record], count: int = 1) -> Records[Record]:
    """Return records of zeros."""
    return cast(Records[Record], np.zeros(count, _dtype_of(cast(type, kind))))


@functools.cache
def _dtype_of(kind: type) -> np.dtype[Any]:
    fields = get_type_hints(kind).items()
    return np.dtype(
        [(name, np.int64 if hint is int else hint) for name, hint in fields], align=True
    )


def numba_type(annotation: Any) -> Any:
    """Return the type of a number, an array, records, a tuple or a NamedTuple of those."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        _, dtype, n_axes = parts
        return types.Array(numba.from_dtype(np.dtype(dtype)), n_axes, "C")
    if origin is Records:
        return types.Array(numba.from_dtype(_dtype_of(parts[0])), 1, "C")
    if origin is tuple:
        return types.BaseTuple.from_types([numba_type(part) for part in parts])
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    fields = get_type_hints(annotation, include_extras=True)
    return types.BaseTuple.from_types([numba_type(hint) for hint in fields.values()], annotation)
