"""Decides which queued runs may start, and gives each a thread. The dashboard's runner and `compare` both use it."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from bayesoptuna.search.context import StopFlag

POLL_SECONDS = 0.025
# The limit for one comparison, since each run holds a copy of its rows in every worker.
RUNS_AT_ONCE = 12

# Something to do for the run with the given id.
RunTask = Callable[[str], None]


class QueuedRun(NamedTuple):
    """A run that has not ended. `group` is the id of its comparison, or else its own."""

    id: str
    group: str
    state: str


class RunThreads:
    """Runs tasks on threads: at most one for each run, and `limit` in all."""

    def __init__(self, limit: float = math.inf) -> None:
        self._limit = limit
        self._threads: dict[str, threading.Thread] = {}

    def busy(self) -> set[str]:
        self._threads = {run_id: thread for run_id, thread in self._threads.items() if thread.is_alive()}
        return set(self._threads)

    def start(self, tasks: Mapping[str, RunTask]) -> None:
        """Start the task of each run that has no thread."""
        busy = self.busy()
        for run_id, task in tasks.items():
            if run_id not in busy and len(self._threads) < self._limit:
                self._threads[run_id] = threading.Thread(target=task, args=(run_id,), daemon=True)
                self._threads[run_id].start()


class Scheduler:
    """Admits runs in queue order, up to `places` at a time. A whole comparison takes one place."""

    def __init__(self, places: int = 1) -> None:
        self.threads = RunThreads()
        self._places = places
        # Runs that have a thread, but gave up their place during a pause.
        self._requeued: set[str] = set()

    def admit(self, runs: Sequence[QueuedRun], is_blocked: bool = False) -> list[str]:
        """The ids of the runs that may be active.

        A paused run gives up its place, unless the disk or the cluster `is_blocked`.
        """
        requeued = {run.id for run in runs if run.state == "queued" and run.id in self._requeued}
        started = self.threads.busy() - requeued
        going: list[list[QueuedRun]] = []
        waiting: list[list[QueuedRun]] = []
        for group in by_group(runs).values():
            (going if any(run.id in started or run.state != "queued" for run in group) else waiting).append(
                group
            )
        taken = sum(is_blocked or any(run.state != "paused" for run in group) for group in going)
        going += waiting[: max(0, self._places - taken)]
        admitted = [run.id for group in going for run in group[:RUNS_AT_ONCE]]
        self._requeued -= requeued.intersection(admitted)
        return admitted

    def requeue(self, run_id: str, mark_queued: Callable[[], None], stop: StopFlag) -> None:
        """Block a run's own thread until the run is admitted again, or is stopped."""
        self._requeued.add(run_id)
        mark_queued()
        while run_id in self._requeued and not stop.is_set():
            time.sleep(POLL_SECONDS)
        self._requeued.discard(run_id)


def by_group(runs: Iterable[QueuedRun]) -> dict[str, list[QueuedRun]]:
    groups: dict[str, list[QueuedRun]] = {}
    for run in runs:
        groups.setdefault(run.group, []).append(run)
    return groups
