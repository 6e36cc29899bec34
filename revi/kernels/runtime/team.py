"""Threads and Ctrl-C inside a kernel.

A leader posts a job of several blocks on a board, and whoever is free claims the next block. The
leader waits only for blocks that were claimed, so a helper that starts late, or never, costs
nothing. Threads live for one call: Numba's own pools hang after a fork, or abort when two
threads call them.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from revi.array_types import Ints
from revi.kernels import tuning
from revi.kernels.runtime.compiling import inlined, kernel

_WORK, _NEXT_CHECK, _CANCELLED = range(3)  # Places on a meter.
_NEXT, _DONE, _BLOCKS = 0, 8, 16  # Places on a board, a cache line apart.


def new_meter() -> Ints:
    """Return one thread's count of work, by which it looks for Ctrl-C."""
    return np.array([0, tuning.WORK_BETWEEN_CHECKS, False], np.int64)


def cancel(meters: list[Ints]) -> None:
    """Make the kernels that hold these meters raise InterruptedError soon."""
    for meter in meters:
        meter[_CANCELLED] = 1


def new_board(n_blocks: int) -> Ints:
    """Return a board with no job on it."""
    board = np.zeros(_BLOCKS + 1, np.int64)
    board[_NEXT] = board[_BLOCKS] = n_blocks
    return board


@contextlib.contextmanager
def helpers(
    shifts: Sequence[Callable[[], object]], meters: list[Ints], finish: bool = False
) -> Iterator[None]:
    """Run each of `shifts` on a thread of its own. At the block's end they `finish`, or stop.

    `meters` are those of all the kernels at work, the caller's too. If a shift raises, they are
    all cancelled, and the caller gets that exception.
    """
    errors: list[BaseException] = []

    def serve(shift: Callable[[], object]) -> None:
        try:
            shift()
        except BaseException as error:
            if not any(meter[_CANCELLED] for meter in meters):
                errors.append(error)
                cancel(meters)

    threads = [threading.Thread(target=serve, args=(shift,)) for shift in shifts]
    try:
        for thread in threads:
            thread.start()
        yield
        if finish:
            for thread in threads:
                thread.join()
    except InterruptedError:
        if not errors:
            raise
    finally:
        cancel(meters)
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0] from None


def until_cancelled(help_out: Callable[[], object], meter: Ints) -> None:
    """Repeat a kernel that returns whenever it has found nothing to do for a while."""
    while not meter[_CANCELLED]:
        help_out()
        time.sleep(5e-5)  # Let others have the core.


def _atomic(emit: Callable[..., Any]) -> Any:
    def typed(context: Any, array: Any, at: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            data = context.make_array(array)(context, builder, given[0]).data
            return emit(builder, builder.gep(data, [given[1]]), given[2])

        return types.int64(array, types.int64, types.int64), generate

    return intrinsic(typed)


_fetch_add = _atomic(lambda builder, at, value: builder.atomic_rmw("add", at, value, "acq_rel"))
_exchange = _atomic(lambda builder, at, value: builder.atomic_rmw("xchg", at, value, "acq_rel"))
_read = _atomic(lambda builder, at, _: builder.load_atomic(at, "acquire", 8))


@intrinsic
def run_signal_handlers(context: Any) -> Any:
    """Let Python handle pending signals, and pass on what a handler raises."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        python = context.get_python_api(builder)
        kind = ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        lock = python.gil_ensure()
        raised = builder.call(check, [])
        python.gil_release(lock)
        with builder.if_then(cgutils.is_not_null(builder, raised), likely=False):
            context.call_conv.return_exc(builder)

    return types.void(), generate


@inlined
def is_cancelled(meter: Ints) -> bool:
    """Say whether another thread has asked this one to stop."""
    return bool(_read(meter, _CANCELLED, 0))


@inlined
def work_done(meter: Ints) -> int:
    """Return the outcomes that this thread has read."""
    return int(meter[_WORK])


@inlined
def heed_interrupt(meter: Ints, work: int) -> None:
    """Count work, and every so often raise KeyboardInterrupt if Ctrl-C was pressed."""
    meter[_WORK] += work
    if meter[_WORK] > meter[_NEXT_CHECK]:
        meter[_NEXT_CHECK] = meter[_WORK] + tuning.WORK_BETWEEN_CHECKS
        run_signal_handlers()
        if is_cancelled(meter):
            raise InterruptedError


@inlined
def post(board: Ints) -> None:
    """Open a new job's blocks to all."""
    board[_DONE] = 0
    _exchange(board, _NEXT, 0)


@inlined
def claim(board: Ints) -> int:
    """Return the number of a block to work on, or -1 if none is left."""
    if _read(board, _NEXT, 0) >= board[_BLOCKS]:
        return -1
    block = _fetch_add(board, _NEXT, 1)
    return block if block < board[_BLOCKS] else -1


@inlined
def hand_in(board: Ints) -> None:
    """Report a claimed block done."""
    _fetch_add(board, _DONE, 1)


@inlined
def block_start(board: Ints, block: int, size: int) -> int:
    """Return where a block starts, among `size` items."""
    return int(block * size // board[_BLOCKS])


@kernel
def wait_for_blocks(board: Ints, meter: Ints) -> None:
    """Wait until all of the job's blocks are done."""
    while _read(board, _DONE, 0) != board[_BLOCKS]:
        heed_interrupt(meter, 1)
