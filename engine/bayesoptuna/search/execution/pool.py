"""Warm workers, shared fairly between the runs of one process."""

import atexit
import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from typing import Protocol
from weakref import WeakValueDictionary

import cloudpickle

from bayesoptuna.search.execution.base import Job, JobResult, take_first
from bayesoptuna.search.execution.pool_executor import PoolLane, Share
from bayesoptuna.search.execution.worker import Errand, Subject, WorkerDiedError

ATTEMPTS = 3
# A machine that leaves a cluster is seldom the task's fault.
ATTEMPTS_ON_LOST_MACHINES = 10

CRASHED = JobResult(
    failure="crash", error="The worker process died again and again on this task, perhaps out of memory."
)

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())


class Hand(Protocol):
    """A `Worker`, here or on another machine. Once it `is_gone`, it gets no more jobs."""

    @property
    def subjects(self) -> set[str]: ...

    @property
    def is_gone(self) -> bool: ...

    def load(self, subject: Subject) -> JobResult: ...

    def run(self, errand: Errand) -> JobResult: ...

    def forget(self, key: str) -> None: ...


class Pool:
    """Each worker is fed by a thread of its own. `hindrance` says why there is none, if so."""

    def __init__(self) -> None:
        self.hindrance = ""
        self._changed = threading.Condition()
        self._lanes: list[PoolLane] = []
        self._teams = WeakValueDictionary[str, Share]()
        self._busy_since: dict[Hand, float] = {}
        self._is_closing = False
        atexit.register(self.close)

    def open_lane(
        self, subject: object, n_jobs: int | None, gigabytes: float | None = None, team: str = ""
    ) -> PoolLane:
        """The lanes of one `team` count as one when the workers are shared out."""
        width, held = self._width(n_jobs), Subject(secrets.token_hex(8), cloudpickle.dumps(subject))
        with self._changed:
            ours = self._teams.setdefault(team, _level_with(lane.team for lane in self._open_lanes()))
            own = _level_with(lane.own for lane in self._open_lanes() if lane.team is ours)
            lane = PoolLane(self._changed, lambda: self.hindrance, held, width, gigabytes, (ours, own))
            self._lanes.append(lane)
        return lane

    def add(self, worker: Hand) -> None:
        threading.Thread(target=self._feed, args=(worker,), daemon=True, name="bayesoptuna-slot").start()

    def _width(self, n_jobs: int | None) -> float:
        return math.inf if n_jobs in (None, -1) else n_jobs or 1

    def _open_lanes(self) -> list[PoolLane]:
        self._lanes = [lane for lane in self._lanes if not lane.closed]
        return self._lanes

    def _feed(self, worker: Hand) -> None:
        while not (self._is_closing or worker.is_gone):
            with self._changed:
                self._changed.wait_for(lambda: worker.is_gone or self._stale(worker) or self._next_lane())
                taken = None if worker.is_gone else self._take(worker, self._next_lane())
                if worker.is_gone:
                    self._changed.notify()
            self._work(worker, taken)

    def _next_lane(self, may_go: Callable[[PoolLane], bool] = lambda _: True) -> PoolLane | None:
        ready = [lane for lane in self._open_lanes() if lane.can_start() and may_go(lane)]
        return min(ready, key=PoolLane.claim, default=None)

    def _stale(self, worker: Hand) -> set[str]:
        with self._changed:
            return worker.subjects - {lane.subject.key for lane in self._open_lanes()}

    def _take(self, worker: Hand, lane: PoolLane | None) -> tuple[PoolLane, Job] | None:
        if lane is None:
            return None
        lane.team.running += 1
        lane.own.running += 1
        self._busy_since[worker] = time.monotonic()
        return lane, take_first(lane.queue)

    def _work(self, worker: Hand, taken: tuple[PoolLane, Job] | None) -> None:
        for key in self._stale(worker):
            worker.forget(key)
        if taken is None:
            return
        lane, job = taken
        result = _attempt(worker, lane, job)
        if result is None:
            lane.submit(job)
        elif not (job.cancelled or lane.closed or self._is_closing):
            job.on_done(result)
        with self._changed:
            lane.last_job_seconds = time.monotonic() - self._busy_since.pop(worker)
            for share in (lane.team, lane.own):
                share.running -= 1
                share.served_seconds += lane.last_job_seconds
            lane.count(unfinished=-1)
            if result is None:
                self._changed.notify_all()

    def close(self) -> None:
        """The workers end with the interpreter, which must not be taken for crashes."""
        self._is_closing = True


def _level_with(others: Iterable[Share]) -> Share:
    """A newcomer is not owed the others' whole past."""
    return Share(served_seconds=min((share.served_seconds for share in others), default=0.0))


def _attempt(worker: Hand, lane: PoolLane, job: Job) -> JobResult | None:
    """None if it is to be tried again."""
    try:
        if (loaded := worker.load(lane.subject)).failure:
            return loaded
        call = cloudpickle.dumps(job.call)
        errand = Errand(
            lane.subject, call, job.seconds_left, lambda: job.cancelled or lane.closed, lane.gigabytes
        )
        lane.count(evaluating=1)
        try:
            return worker.run(errand)
        finally:
            lane.count(evaluating=-1)
    except WorkerDiedError:
        log.warning("A worker %s during a task.", "left the cluster" if worker.is_gone else "died")
        job.mishaps.append(worker.is_gone)
        is_hopeless = job.mishaps.count(False) >= ATTEMPTS or len(job.mishaps) >= ATTEMPTS_ON_LOST_MACHINES
        return CRASHED if is_hopeless else None
    except Exception as error:
        # Such as a result that cannot be unpickled. The job must get some answer.
        return JobResult(failure="crash", error=f"{type(error).__name__}: {error}")
