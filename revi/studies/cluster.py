"""Running tasks on the Dask cluster that `joblib.parallel_config` names.

The tasks go to Dask's client directly. `joblib.Parallel` never hears of a task that Dask has given
up on, nor of the last worker's death, and so waits for ever. It also runs the tasks of a cluster
with one thread in the caller's own process, which a crash would end.
"""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from joblib.parallel import get_active_backend

if TYPE_CHECKING:
    from distributed import Client, Future

Result = TypeVar("Result")
_POLL_SECONDS = 0.02
_FETCH_SECONDS = 10
_RESUME = "With cache=, the finished cells are kept, and the same call resumes."


class Cluster(NamedTuple):
    """What ``joblib.parallel_config(backend="dask", ...)`` was given."""

    client: Client
    submit_options: dict[str, Any]
    seconds_without_workers: float  # How long a worker may take to start, or to be replaced.

    @classmethod
    def active(cls) -> Cluster | None:
        """Return the cluster in use, or None if joblib's backend is not Dask."""
        distributed = sys.modules.get("distributed")  # It is optional, and slow to import.
        backend, _ = get_active_backend()
        client = getattr(backend, "client", None)
        if distributed is None or not isinstance(client, distributed.Client):
            return None
        return cls(client, backend.submit_kwargs, backend.wait_for_workers_timeout or 0)

    def run(
        self, tasks: Mapping[int, Callable[[], Result]], keep: Callable[[Result], None]
    ) -> list[int]:
        """Pass each task's result to `keep` as it comes. Return the tasks that Dask gave up on.

        Dask gives up on a task once several workers have died while they held it.
        """
        from distributed import KilledWorker

        queued = deque(tasks)
        running: dict[Future, int] = {}
        given_up = []
        backend, _ = get_active_backend()
        try:
            with backend.retrieval_context():  # If the caller is a task too, this frees its thread.
                while queued or running:
                    # The scheduler holds a copy of each task's model, so send only a few ahead.
                    capacity = 2 * max(self._threads(), 1)
                    while queued and len(running) < capacity:
                        index = queued.popleft()
                        running[self._submit(tasks[index])] = index
                    for future in self._finished(running):
                        try:
                            result = future.result(timeout=_FETCH_SECONDS)
                        except TimeoutError:
                            if future.status == "error":
                                raise
                            continue  # Its worker is busy, or has died and taken the result along.
                        except KilledWorker:
                            given_up.append(running[future])
                        except CancelledError as error:
                            raise RuntimeError(
                                "The Dask cluster cancelled a cell, as it does when it is "
                                f"restarted or closed. {_RESUME}"
                            ) from error
                        else:
                            keep(result)
                        del running[future]
        finally:
            for future in running:  # After an interrupt, the cluster should not start these.
                future.release()
        return given_up

    def _submit(self, task: Callable[[], Any]) -> Future:
        # The arguments travel inside the task. Scattered ones would be lost with their worker.
        return self.client.submit(task, **{**self.submit_options, "pure": False})

    def _threads(self) -> int:
        return sum(self.client.nthreads().values())

    def _finished(self, running: Mapping[Future, int]) -> list[Future]:
        """Wait until some of these have ended, for as long as there is a worker to run them."""
        last_saw_a_worker = time.monotonic()
        while True:
            finished = [future for future in running if future.done()]
            if finished:
                return finished
            if self._threads():
                last_saw_a_worker = time.monotonic()
            elif time.monotonic() - last_saw_a_worker > self.seconds_without_workers:
                raise RuntimeError(
                    f"The Dask cluster has had no worker for {self.seconds_without_workers:g} "
                    f"seconds, with cells {sorted(running.values())} under way. One of them may "
                    "kill its workers. Start workers that are restarted when they die, or give "
                    f"joblib.parallel_config a longer wait_for_workers_timeout. {_RESUME}"
                )
            time.sleep(_POLL_SECONDS)
