"""Warm worker processes, shared fairly between the runs of one process."""

import atexit
import itertools
import threading
import time
from functools import cache

import cloudpickle
from loky import cpu_count

from bayesoptuna.evaluation.jobs import Job, JobResult, take_first
from bayesoptuna.evaluation.worker import Worker, WorkerDiedError

ATTEMPTS = 3
# A new worker takes over a second to load its libraries, so a cancelled job may first try to end by itself.
CANCEL_GRACE_SECONDS = 1.0

CRASHED = JobResult(
    failure="crash", error=f"The worker process died {ATTEMPTS} times on this task, perhaps out of memory."
)


def worker_count(n_jobs: int | None) -> int:
    return int(cpu_count()) if n_jobs in (None, -1) else int(n_jobs or 1)


class PoolLane:
    """The pool's condition guards every field."""

    def __init__(self, pool: "WorkerPool", key: int, pickled_subject: bytes, width: int) -> None:
        self.key = key
        self.pickled_subject = pickled_subject
        self.width = width
        self.queue: list[Job] = []
        self.running = 0
        self.served_seconds = 0.0
        self.closed = False
        self._pool = pool
        self._is_held = False
        self._unfinished = 0
        self._evaluating = 0
        self._queued_seconds = 0.0
        self._counted_at = time.monotonic()

    def submit(self, job: Job) -> None:
        with self._pool.changed:
            self.queue.append(job)
            self.count(unfinished=1)
            self._pool.changed.notify()

    def wait(self, done: threading.Event, seconds: float) -> None:
        done.wait(seconds)

    def hold(self, is_held: bool) -> None:
        with self._pool.changed:
            self._is_held = is_held
            self._pool.changed.notify_all()

    def queued_seconds(self) -> float:
        self.count()
        return self._queued_seconds

    def close(self) -> None:
        with self._pool.changed:
            self.closed = True
            self._pool.lanes.pop(self.key, None)
            self._pool.changed.notify_all()

    def count(self, unfinished: int = 0, evaluating: int = 0) -> None:
        with self._pool.changed:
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
        return bool(self.queue) and self.running < self.width and not self._is_held


class WorkerPool:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.lanes: dict[int, PoolLane] = {}
        self.closing = False
        self._keys = itertools.count()
        self._slots: list[_Slot] = []

    def grow(self, workers: int) -> None:
        with self.changed:
            self._slots += [_Slot(self) for _ in range(workers - len(self._slots))]

    def open_lane(self, subject: object, n_jobs: int | None) -> PoolLane:
        width = worker_count(n_jobs)
        self.grow(width)
        pickled = cloudpickle.dumps(subject)
        with self.changed:
            lane = PoolLane(self, next(self._keys), pickled, width)
            # A newcomer starts level with the others instead of being owed their whole past.
            lane.served_seconds = min((other.served_seconds for other in self.lanes.values()), default=0.0)
            self.lanes[lane.key] = lane
        return lane

    def next_lane(self) -> PoolLane | None:
        ready = [lane for lane in self.lanes.values() if lane.can_start()]
        return min(ready, key=lambda lane: (lane.running, lane.served_seconds), default=None)

    def close(self) -> None:
        """Keep workers from being replaced while the interpreter ends them."""
        self.closing = True


class _Slot:
    """A thread that feeds one worker, and replaces it when it dies or overruns."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._worker = Worker()
        threading.Thread(target=self._serve, daemon=True, name="bayesoptuna-slot").start()

    def _serve(self) -> None:
        while not self._pool.closing:
            with self._pool.changed:
                self._pool.changed.wait_for(lambda: self._pool.next_lane() or self._stale_subjects())
                stale, lane = self._stale_subjects(), self._pool.next_lane()
                if lane is not None:
                    job = take_first(lane.queue)
                    lane.running += 1
            self._forget(stale)
            if lane is not None:
                self._see_through(lane, job)

    def _see_through(self, lane: PoolLane, job: Job) -> None:
        started = time.monotonic()
        result = self._run_with_retries(lane, job)
        if not job.cancelled and not lane.closed and not self._pool.closing:
            job.on_done(result)
        with self._pool.changed:
            lane.running -= 1
            lane.served_seconds += time.monotonic() - started
            lane.count(unfinished=-1)

    def _run_with_retries(self, lane: PoolLane, job: Job) -> JobResult:
        for _ in range(ATTEMPTS):
            try:
                return self._run(lane, job)
            except WorkerDiedError:
                self._replace_worker()
        return CRASHED

    def _run(self, lane: PoolLane, job: Job) -> JobResult:
        if lane.key not in self._worker.subjects:
            loaded = self._worker.load(lane.key, lane.pickled_subject)
            if loaded.failure:
                return loaded
        started = wanted_at = time.monotonic()
        cancel_once = cache(self._worker.cancel)

        def give_up() -> bool:
            nonlocal wanted_at
            now = time.monotonic()
            if job.cancelled or lane.closed:
                cancel_once()
                return now - wanted_at > CANCEL_GRACE_SECONDS
            wanted_at = now
            return now - started > job.seconds_left()

        lane.count(evaluating=1)
        try:
            result = self._worker.run(lane.key, job.call, give_up)
        finally:
            lane.count(evaluating=-1)
        if result is None:
            seconds = time.monotonic() - started
            self._replace_worker()
            return JobResult(failure="timeout", cpu_seconds=seconds, wall_seconds=seconds)
        return result

    def _stale_subjects(self) -> set[int]:
        return self._worker.subjects - self._pool.lanes.keys()

    def _forget(self, keys: set[int]) -> None:
        try:
            for key in keys:
                self._worker.forget(key)
        except WorkerDiedError:
            self._replace_worker()

    def _replace_worker(self) -> None:
        if not self._pool.closing:
            self._worker.kill()
            self._worker = Worker()


@cache
def shared_pool() -> WorkerPool:
    """This process's pool. Its workers stay warm from one search to the next."""
    pool = WorkerPool()
    atexit.register(pool.close)
    return pool
