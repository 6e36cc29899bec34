"""Annotations for arrays. A compiled entry point takes its signature from these."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

# After the type come the dtype and the number of axes that a kernel expects.
Floats = Annotated[NDArray[np.float64], np.float64, 1]
FloatRows = Annotated[NDArray[np.float64], np.float64, 2]
Float32s = Annotated[NDArray[np.float32], np.float32, 1]
Ints = Annotated[NDArray[np.integer[Any]], np.int64, 1]
Int32s = Annotated[NDArray[np.integer[Any]], np.int32, 1]
Bools = Annotated[NDArray[np.bool_], np.bool_, 1]

Policy = NDArray[Any]  # `(S,)` actions, or `(S, A)` probabilities.
Seed = int | np.random.SeedSequence | np.random.Generator | None


def for_kernel(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return an array as a kernel takes it: contiguous, aligned and writable. It may be a copy."""
    return np.require(array, dtype, ["C", "A", "W"])
