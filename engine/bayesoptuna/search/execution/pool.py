"""Warm workers, shared fairly between the runs of one process."""

import atexit
import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol
from weakref import WeakValueDictionary

import cloudpickle

from bayesoptuna.search.execution.base import Job, JobResult, take_first
from bayesoptuna.search.execution.payload import Payload, pack
from bayesoptuna.search.execution.pool_executor import PoolExecutor, Share
from bayesoptuna.search.execution.worker import WorkerDiedError, WorkerRequest

ATTEMPTS = 3
# A machine that leaves a cluster is seldom the task's fault.
ATTEMPTS_ON_LOST_MACHINES = 10

CRASHED = JobResult[Any](
    failure="crash", error="The worker process died again and again on this task, perhaps out of memory."
)

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())


class WorkerHandle(Protocol):
    """A `Worker`, here or on another machine. Once it `is_gone`, it gets no more jobs."""

    @property
    def payloads(self) -> set[str]: ...

    @property
    def is_gone(self) -> bool: ...

    def load(self, payload: Payload) -> JobResult[Any]: ...

    def run(self, request: WorkerRequest) -> JobResult[Any]: ...

    def forget(self, key: str) -> None: ...


class Pool:
    """Shares workers among executors, with a thread to feed each worker.

    `blocked_reason` says why there are no workers, or is empty.
    """

    def __init__(self) -> None:
        self.blocked_reason = ""
        self._changed = threading.Condition()
        self._executors: list[PoolExecutor] = []
        self._share_groups = WeakValueDictionary[str, Share]()
        self._busy_since: dict[WorkerHandle, float] = {}
        self._is_closing = False
        atexit.register(self.close)

    def open_executor(
        self, payload: object, n_jobs: int | None, gigabytes: float | None = None, share_group: str = ""
    ) -> PoolExecutor:
        """Open a queue for jobs on `payload`.

        The executors of one `share_group` together get one share of the workers.
        """
        width, held = self._width(n_jobs), pack(secrets.token_hex(8), payload)
        with self._changed:
            ours = self._share_groups.setdefault(
                share_group, _level_with(executor.share_group for executor in self._open_executors())
            )
            own = _level_with(
                executor.own for executor in self._open_executors() if executor.share_group is ours
            )
            executor = PoolExecutor(
                self._changed, lambda: self.blocked_reason, held, width, gigabytes, (ours, own)
            )
            self._executors.append(executor)
        return executor

    def add(self, worker: WorkerHandle) -> None:
        threading.Thread(target=self._feed, args=(worker,), daemon=True, name="bayesoptuna-slot").start()

    def _width(self, n_jobs: int | None) -> float:
        return math.inf if n_jobs in (None, -1) else n_jobs or 1

    def _threads(self, executor: PoolExecutor, job: Job[Any]) -> int:
        return 1

    def _open_executors(self) -> list[PoolExecutor]:
        self._executors = [executor for executor in self._executors if not executor.closed]
        return self._executors

    def _feed(self, worker: WorkerHandle) -> None:
        while not (self._is_closing or worker.is_gone):
            with self._changed:
                self._changed.wait_for(lambda: worker.is_gone or self._stale(worker) or self._next_executor())
                taken = None if worker.is_gone else self._take(worker, self._next_executor())
                if worker.is_gone:
                    self._changed.notify()
            self._work(worker, taken)

    def _next_executor(self, may_go: Callable[[PoolExecutor], bool] = lambda _: True) -> PoolExecutor | None:
        ready = [executor for executor in self._open_executors() if executor.can_start() and may_go(executor)]
        return min(ready, key=PoolExecutor.claim, default=None)

    def _stale(self, worker: WorkerHandle) -> set[str]:
        with self._changed:
            return worker.payloads - {executor.payload.key for executor in self._open_executors()}

    def _take(
        self, worker: WorkerHandle, executor: PoolExecutor | None
    ) -> tuple[PoolExecutor, Job[Any]] | None:
        if executor is None:
            return None
        executor.share_group.running += 1
        executor.own.running += 1
        self._busy_since[worker] = time.monotonic()
        return executor, take_first(executor.queue)

    def _work(self, worker: WorkerHandle, taken: tuple[PoolExecutor, Job[Any]] | None) -> None:
        for key in self._stale(worker):
            worker.forget(key)
        if taken is None:
            return
        executor, job = taken
        result = _attempt(worker, executor, job, self._threads(executor, job))
        if result is None:
            executor.submit(job)
        elif not (job.cancelled or executor.closed or self._is_closing):
            job.on_done(result)
        with self._changed:
            executor.last_job_seconds = time.monotonic() - self._busy_since.pop(worker)
            for share in (executor.share_group, executor.own):
                share.running -= 1
                share.served_seconds += executor.last_job_seconds
            executor.count(unfinished=-1)
            if result is None:
                self._changed.notify_all()

    def close(self) -> None:
        """Stop feeding workers. They end with the interpreter, and that must not be taken for a crash."""
        self._is_closing = True


def _level_with(others: Iterable[Share]) -> Share:
    """A new share that starts level with the least served of `others`, so that it cannot claim their past time."""
    return Share(served_seconds=min((share.served_seconds for share in others), default=0.0))


def _attempt(
    worker: WorkerHandle, executor: PoolExecutor, job: Job[Any], threads: int
) -> JobResult[Any] | None:
    """Run a job on a worker. Returns None if the worker died and the job should be tried again."""
    executor.count(evaluating=1)
    try:
        if (loaded := worker.load(executor.payload)).failure:
            return loaded
        call, job.running_since = cloudpickle.dumps(job.call), time.monotonic()
        return worker.run(
            WorkerRequest(
                executor.payload,
                call,
                job.seconds_left,
                lambda: job.cancelled or executor.closed,
                executor.gigabytes,
                threads,
                partial(setattr, job, "share_done"),
                lambda: job.is_hurried,
                job.on_curve,
            )
        )
    except WorkerDiedError:
        log.warning("A worker %s during a task.", "left the cluster" if worker.is_gone else "died")
        job.worker_losses.append(worker.is_gone)
        is_out_of_attempts = (
            job.worker_losses.count(False) >= ATTEMPTS or len(job.worker_losses) >= ATTEMPTS_ON_LOST_MACHINES
        )
        return CRASHED if is_out_of_attempts else None
    except Exception as error:
        # Such as a result that cannot be unpickled. The job must get some answer.
        return JobResult(failure="crash", error=f"{type(error).__name__}: {error}")
    finally:
        job.running_since = None
        executor.count(evaluating=-1)
