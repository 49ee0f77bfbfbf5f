"""Runs jobs in the caller's own process."""

import time
from threading import Event
from typing import Any

from bayesoptuna.search.execution.base import Job, curve_listener, is_cancelled_check, run_timed, take_first


class InlineExecutor:
    """Runs jobs on the thread that waits for them. It cannot end a job, so it has no time-outs."""

    def __init__(self, payload: object) -> None:
        self._payload = payload
        self._queue: list[Job[Any]] = []
        self._is_held = False
        self._held_seconds = 0.0

    def submit(self, job: Job[Any]) -> None:
        self._queue.append(job)

    def wait(self, done: Event, seconds: float) -> None:
        if self._is_held:
            started = time.monotonic()
            done.wait(seconds)
            self._held_seconds += time.monotonic() - started
            return
        job = take_first(self._queue)
        if not job.cancelled:
            with curve_listener.set(job.on_curve), is_cancelled_check.set(lambda: job.is_hurried):
                job.on_done(run_timed(job.call, self._payload))

    def hold(self, is_held: bool) -> None:
        self._is_held = is_held

    def blocked_reason(self) -> str:
        return ""

    def queued_seconds(self) -> float:
        return self._held_seconds

    def close(self) -> None:
        self._queue.clear()
