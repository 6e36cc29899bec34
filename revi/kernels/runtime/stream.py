"""NumPy's default random stream, PCG64, inside a kernel.

Numba can take a `Generator`, but it unpacks one by calling Python, and crashes on Ctrl-C there.
It also calls through a pointer for each draw, where these few instructions are inlined.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from revi.array_types import Ints

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_HALF, _WHOLE = ir.IntType(64), ir.IntType(128)


def new_stream(seed: np.random.SeedSequence) -> Ints:
    """Return the state and the increment of ``np.random.PCG64(seed)``, low halves first."""
    numbers = np.random.PCG64(seed).state["state"]
    halves = [divmod(numbers[name], 2**64)[::-1] for name in ("state", "inc")]
    return np.array(halves, np.uint64).ravel().view(np.int64)


@intrinsic
def uniform(context: Any, stream: Any) -> Any:
    """Advance the stream, and return a number in [0, 1) as `Generator.random` does."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        data = context.make_array(stream)(context, builder, given[0]).data
        places = [builder.gep(data, [_HALF(i)]) for i in range(4)]

        def join(low: Any, high: Any) -> Any:
            low, high = (builder.zext(builder.load(half), _WHOLE) for half in (low, high))
            return builder.or_(low, builder.shl(high, _WHOLE(64)))

        state = builder.add(builder.mul(join(*places[:2]), _WHOLE(_MULTIPLIER)), join(*places[2:]))
        low = builder.trunc(state, _HALF)
        high = builder.trunc(builder.lshr(state, _WHOLE(64)), _HALF)
        builder.store(low, places[0])
        builder.store(high, places[1])

        kind = ir.FunctionType(_HALF, [_HALF] * 3)
        rotate_right = cgutils.get_or_insert_function(builder.module, kind, "llvm.fshr.i64")
        folded = builder.xor(low, high)
        bits = builder.call(rotate_right, [folded, folded, builder.lshr(high, _HALF(58))])
        whole = builder.sitofp(builder.lshr(bits, _HALF(11)), ir.DoubleType())
        return builder.fmul(whole, ir.DoubleType()(2.0**-53))

    return types.float64(stream), generate
