"""One run's queue of jobs in a pool. The pool's condition guards every field."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bayesoptuna.search.execution.base import Job
from bayesoptuna.search.execution.payload import Payload


@dataclass(eq=False)
class Share:
    """How much of the pool one executor has used, or all the executors of one search or comparison."""

    running: int = 0
    served_seconds: float = 0.0


class PoolExecutor:
    """The `Executor` that a `Pool` opens. At most `width` of its jobs run at once."""

    def __init__(
        self,
        changed: threading.Condition,
        blocked_reason: Callable[[], str],
        payload: Payload,
        width: float,
        gigabytes: float | None,
        shares: tuple[Share, Share],
    ) -> None:
        self.payload, self.gigabytes, self.blocked_reason = payload, gigabytes, blocked_reason
        self.share_group, self.own = shares
        self.queue: list[Job[Any]] = []
        self.last_job_seconds = 0.0
        self.closed = False
        self._changed, self.width = changed, width
        self._is_held = False
        self._unfinished = 0
        self._evaluating = 0
        self._queued_seconds = 0.0
        self._counted_at = time.monotonic()

    def submit(self, job: Job[Any]) -> None:
        with self._changed:
            self.queue.append(job)
            self.count(unfinished=1)
            self._changed.notify()

    def wait(self, done: threading.Event, seconds: float) -> None:
        done.wait(seconds)

    def hold(self, is_held: bool) -> None:
        with self._changed:
            self._is_held = is_held
            self._changed.notify_all()

    def queued_seconds(self) -> float:
        self.count()
        return self._queued_seconds

    def close(self) -> None:
        with self._changed:
            self.closed, self.queue = True, []
            self._changed.notify_all()

    def count(self, unfinished: int = 0, evaluating: int = 0) -> None:
        """Adjust the counts of unfinished and running jobs, and add up the time spent waiting with none running."""
        with self._changed:
            now = time.monotonic()
            if self._unfinished and not self._evaluating:
                self._queued_seconds += now - self._counted_at
            self._counted_at = now
            self._unfinished += unfinished
            self._evaluating += evaluating

    def can_start(self) -> bool:
        wanted = [job for job in self.queue if not job.cancelled]
        if len(wanted) < len(self.queue):
            self.count(unfinished=len(wanted) - len(self.queue))
            self.queue = wanted
        return bool(self.queue) and self.own.running < self.width and not self._is_held

    def claim(self) -> tuple[float, ...]:
        """This executor's sort key for the next free worker. The lowest is served first."""
        return (
            self.share_group.running,
            self.share_group.served_seconds,
            self.own.running,
            self.own.served_seconds,
        )
