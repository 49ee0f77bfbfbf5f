"""The job, which is the unit of work, and the interface of the executors that run jobs."""

import math
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Protocol

from bayesoptuna.core.trial import Curve, Failure

LONGEST_ERROR = 10_000

# Set by whatever runs jobs, if it can tell a running one that it has been cancelled.
is_cancelled_check: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled_check", default=lambda: False)
# Set likewise: what a job tells its share of work done and its learning curve, and how many threads it may use.
progress_listener: ContextVar[Callable[[float], None]] = ContextVar(
    "progress_listener", default=lambda _: None
)
curve_listener: ContextVar[Callable[[Curve], None]] = ContextVar("curve_listener", default=lambda _: None)
thread_count: ContextVar[int] = ContextVar("thread_count", default=1)


@dataclass(frozen=True)
class JobResult[ValueT]:
    """What a job returned, or else why it failed."""

    value: ValueT | None = None
    failure: Failure | None = None
    error: str | None = None
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0


@dataclass(eq=False)
class Job[PayloadT]:
    """A `call` to apply to an executor's payload.

    The executor starts the lowest `priority` first, and priorities may change while jobs wait. `on_done` may run on
    any thread, and does not run once the job is cancelled. If its run expects only `jobs_at_once`, it may be given
    several threads.
    """

    call: Callable[[PayloadT], object]
    on_done: Callable[[JobResult[Any]], None]
    priority: tuple[int, ...] = ()
    seconds_left: Callable[[], float] = lambda: math.inf
    jobs_at_once: float = math.inf
    on_curve: Callable[[Curve], None] = lambda _points: None
    cancelled: bool = False
    # A hurried job is signalled as if it were cancelled, but is not killed, and its result is wanted.
    is_hurried: bool = False
    share_done: float = 0.0
    # When a worker took the job, on the monotonic clock, or None unless it is running.
    running_since: float | None = None
    # An entry for each worker lost while running this job: True if its whole machine left the cluster.
    worker_losses: list[bool] = field(default_factory=list)


class JobQueue[PayloadT](Protocol):
    """Runs jobs on one payload, such as a table's folds or a user's function."""

    def submit(self, job: Job[PayloadT]) -> None: ...

    def wait(self, done: Event, seconds: float) -> None:
        """Let jobs run until `done` is set, or for about `seconds`."""


class Executor[PayloadT](JobQueue[PayloadT], Protocol):
    """One run's job queue, which the run can also pause and close."""

    def hold(self, is_held: bool) -> None:
        """Pause or resume the queue. While it is held, running jobs finish and no other starts."""

    def blocked_reason(self) -> str:
        """Why no job can start, or "" if one can."""

    def queued_seconds(self) -> float:
        """The total time for which jobs have waited while none was running."""

    def close(self) -> None:
        """Cancel what is left and let go of the payload."""


def raise_if_cancelled() -> None:
    """Raise if the current job is cancelled. A long job calls this between steps, so its worker need not be killed."""
    if is_cancelled_check.get()():
        raise InterruptedError("The job was cancelled.")


def report_progress(share: float) -> None:
    """Say how much of the current job is done, and raise if it is cancelled."""
    progress_listener.get()(share)
    raise_if_cancelled()


def take_first(queue: list[Job[Any]]) -> Job[Any]:
    job = min(queue, key=lambda waiting: waiting.priority)
    queue.remove(job)
    return job


def run_timed[PayloadT, ValueT](call: Callable[[PayloadT], ValueT], payload: PayloadT) -> JobResult[ValueT]:
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        value, error = call(payload), None
    except Exception as raised:
        value, error = None, f"{type(raised).__name__}: {raised}".strip()[:LONGEST_ERROR]
    failure: Failure | None = None if error is None else "error"
    return JobResult(value, failure, error, time.process_time() - cpu, time.perf_counter() - wall)


def run_all[PayloadT, ValueT](
    executor: JobQueue[PayloadT], calls: Sequence[Callable[[PayloadT], ValueT]]
) -> list[JobResult[ValueT]]:
    """Run `calls` side by side, with no time limit, and wait for them all."""
    results: dict[int, JobResult[ValueT]] = {}
    done = Event()

    def collector(position: int) -> Callable[[JobResult[ValueT]], None]:
        def collect(result: JobResult[ValueT]) -> None:
            results[position] = result
            if len(results) == len(calls):
                done.set()

        return collect

    for position, call in enumerate(calls):
        executor.submit(Job(call, collector(position), (position,), jobs_at_once=len(calls)))
    while not done.is_set():
        executor.wait(done, 0.1)
    return [results[position] for position in range(len(calls))]
