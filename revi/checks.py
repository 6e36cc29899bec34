"""Checks of arguments, with errors that name the value and the remedy."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Sequence
from contextvars import ContextVar

import numpy as np

from revi.array_types import Floats, Seed

MAX_CELLS = 2_000_000_000  # Numbers in one result: 16 GB of doubles.
MAX_SIZE = 1e300  # A few such numbers can be added without overflow.
MAX_THREADS = 1024
SUM_TOLERANCE = 1e-6  # Probabilities in single precision miss a sum of 1 by less.
DEFAULT_THREADS: ContextVar[int | None] = ContextVar("threads", default=None)


def whole(name: str, value: object, low: int = 0, high: int = 10**15) -> int:
    """Return `value` as an int in `[low, high]`. A float such as 1e6 counts if it is whole."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not (low <= value <= high and value == math.floor(value)):  # type: ignore[operator]
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


def real(name: str, value: object) -> float:
    """Return `value` as a finite float."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def positive(name: str, value: object) -> float:
    """Return `value` as a finite float above 0."""
    number = real(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be above 0, not {value!r}.")
    return number


def fraction(name: str, value: object) -> float:
    """Return `value` as a float strictly between 0 and 1."""
    number = real(name, value)
    if not 0 < number < 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}.")
    return number


def discount(value: object) -> float:
    """Return a discount in [0, 1]."""
    number = real("discount", value)
    if not 0 <= number <= 1:
        raise ValueError(f"discount must be from 0 to 1, not {value!r}. A usual value is 0.99.")
    return number


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    """Return `value`, which must be one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def unmasked(name: str, value: object) -> None:
    """Refuse an array with masked entries, or a list of such. NumPy would drop the mask."""
    parts: Sequence[object] = [value]
    if isinstance(value, list | tuple) and value and isinstance(value[0], np.ndarray):
        parts = value
    for part in parts:
        if isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part):
            place = np.argwhere(np.ma.getmaskarray(part))[0].tolist()
            raise ValueError(
                f"{name} has masked entries, such as {place}, and a mask is not read. Say what "
                "they are with .filled(). To forbid an action, use available=."
            )


def numeric(name: str, value: object) -> Floats:
    """Return `value` as an array of doubles, which may be the caller's own."""
    unmasked(name, value)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    raise TypeError(f"{name} must hold real numbers, not {array.dtype} such as {array.flat[:1]}.")


def finite(name: str, value: object, shape: tuple[int, ...] | None = None) -> Floats:
    """Return a new array of finite doubles, of this shape if one is given."""
    array = np.array(numeric(name, value), order="C")
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
    require(name, array, np.abs(array) <= MAX_SIZE, "a finite number, of size at most 1e300")
    return array


def require(name: str, array: np.ndarray, holds: np.ndarray | np.bool_, what: str) -> None:
    """Raise an error that names the first item of `array` for which `holds` is false."""
    if not holds.all():
        place = np.unravel_index(np.argmin(holds), holds.shape)
        index = f"[{', '.join(map(str, place))}]" if place else ""
        raise ValueError(f"{name}{index} is {array[place]}. It must be {what}.")


def distributions(name: str, value: object, shape: tuple[int, ...] | None = None) -> Floats:
    """Return probabilities that sum to 1 along the last axis."""
    array = finite(name, value, shape)
    require(name, array, array >= 0, "a probability, so not negative")
    sums = array.sum(axis=-1)
    require(f"The sum of {name}", sums, abs(sums - 1) <= SUM_TOLERANCE, "1: divide by the sum")
    return np.asarray(array / sums[..., None])


def fits(what: str, cells: int) -> None:
    """Refuse a result that no memory would hold."""
    if cells > MAX_CELLS:
        raise ValueError(
            f"{what} is {cells:,} numbers, and the limit is {MAX_CELLS:,}. Ask for less."
        )


def threads(value: int | None) -> int:
    """Return how many threads to use: by default, one for each core that this process has."""
    if value is None:
        value = DEFAULT_THREADS.get()
    if value is not None:
        return whole("threads", value, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Process pools such as joblib's and Dask's set this, so that workers share the machine.
    setting = os.environ.get("OMP_NUM_THREADS", "")
    allowed = int(setting) if setting.isdigit() else MAX_THREADS
    return max(1, min(cores or 1, allowed))


def seed_sequence(seed: Seed) -> np.random.SeedSequence:
    """Return a fresh root of random streams, for an int, a SeedSequence, a Generator or None."""
    if isinstance(seed, np.random.SeedSequence):  # A copy, since spawning changes the original.
        return child_seed(seed)
    if isinstance(seed, np.random.Generator):
        return np.random.SeedSequence(seed.integers(2**63, size=2).tolist())
    try:
        return np.random.SeedSequence(seed)
    except (TypeError, ValueError) as error:
        raise type(error)(f"seed must be None or a whole number from 0, not {seed!r}.") from None


def child_seed(root: np.random.SeedSequence, *key: int) -> np.random.SeedSequence:
    """Return the stream of `root` that has this key, whichever others were made before it."""
    return np.random.SeedSequence(root.entropy, spawn_key=(*root.spawn_key, *key))


def rounded_up(number: float) -> str:
    """Return two digits that are not below `number`, for a message that names a setting to use."""
    return f"{1.06 * number:.1e}"
