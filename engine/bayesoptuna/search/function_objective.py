"""A user's function as an objective, and the executor that runs it in the caller's own process."""

import inspect
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event
from typing import Any

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.search.execution.base import Job, run_timed, take_first
from bayesoptuna.search.objective import Measurement, Objective
from bayesoptuna.space import Params


class FunctionObjective(Objective):
    """One task for each seed. The seed is passed on only if the function has an argument called `seed`."""

    def __init__(self, function: Callable[..., Any], seeds: Sequence[int]) -> None:
        self._function = function
        self._seeds = seeds
        self._takes_seed = False
        # Some built-in callables have no signature.
        with suppress(ValueError):
            self._takes_seed = "seed" in inspect.signature(function).parameters

    @property
    def task_count(self) -> int:
        return len(self._seeds)

    def measure(self, params: Params, sweep: Sweep, task: int, warm_state: Any = None) -> Measurement:
        extra = {"seed": self._seeds[task]} if self._takes_seed else {}
        value = self._function(dict(params), **extra)
        if not hasattr(value, "__float__"):
            raise TypeError(f"the objective must return a number, not {value!r}")
        return Measurement([float(value)])


class InlineExecutor:
    """Runs jobs on the thread that waits for them. It cannot end a job, so it has no time-outs."""

    def __init__(self, payload: object) -> None:
        self._payload = payload
        self._queue: list[Job] = []
        self._is_held = False
        self._held_seconds = 0.0

    def submit(self, job: Job) -> None:
        self._queue.append(job)

    def wait(self, done: Event, seconds: float) -> None:
        if self._is_held:
            started = time.monotonic()
            done.wait(seconds)
            self._held_seconds += time.monotonic() - started
            return
        job = take_first(self._queue)
        if not job.cancelled:
            job.on_done(run_timed(job.call, self._payload))

    def hold(self, is_held: bool) -> None:
        self._is_held = is_held

    def blocked_reason(self) -> str:
        return ""

    def queued_seconds(self) -> float:
        return self._held_seconds

    def close(self) -> None:
        self._queue.clear()
