"""Ctrl-C while Numba compiles or loads a kernel."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event


class _BeforeEachPass(event.Listener):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def on_start(self, _: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            self._action()

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def between_passes() -> Iterator[None]:
    """Hold Ctrl-C back until the compiler's next pass starts, or the block ends.

    LLVM calls back into Python. An exception in such a call is lost, and so is the compiled code.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []

    def deliver() -> None:
        if held:
            held.clear()
            handler(signal.SIGINT, None)

    signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        with event.install_listener("numba:run_pass", _BeforeEachPass(deliver)):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()
