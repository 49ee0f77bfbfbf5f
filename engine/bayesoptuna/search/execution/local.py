"""The pool of worker processes on the local machine."""

import threading
import time
from functools import cache
from typing import Any

from loky import cpu_count

from bayesoptuna.search.execution.base import Job
from bayesoptuna.search.execution.pool import Pool
from bayesoptuna.search.execution.pool_executor import PoolExecutor
from bayesoptuna.search.execution.worker import Worker

# When every worker's job is older than this, a search with shorter ones gets a spare worker.
LONG_JOB_SECONDS = 0.5
SPARE_POLL_SECONDS = 0.02


def worker_count(n_jobs: int | None) -> int:
    return int(cpu_count()) if n_jobs in (None, -1) else int(n_jobs or 1)


class LocalPool(Pool):
    def __init__(self) -> None:
        super().__init__()
        self._workers: list[Worker] = []
        self._idle_spare: Worker | None = None

    def grow(self, workers: int) -> None:
        with self._changed:
            while len(self._workers) < workers:
                self._workers.append(Worker())
                self.add(self._workers[-1])

    def keep_a_spare(self) -> None:
        """Start lending spare workers to searches that are stuck behind long jobs.

        A job cannot be interrupted, so a small search could otherwise wait for minutes.
        """
        threading.Thread(target=self._lend_spares, daemon=True, name="bayesoptuna-spares").start()

    def _width(self, n_jobs: int | None) -> float:
        self.grow(worker_count(n_jobs))
        return worker_count(n_jobs)

    def _threads(self, executor: PoolExecutor, job: Job[Any]) -> int:
        """The job's share of the cores that its run may use. Beside another search it gets one, as threads that wait
        for each other are very slow on a busy machine.
        """
        if job.jobs_at_once > executor.width / 2:
            return 1
        with self._changed:
            others = (each for each in self._open_executors() if each is not executor)
            if any(each.queue or each.own.running for each in others):
                return 1
            jobs = max(job.jobs_at_once, executor.own.running + len(executor.queue))
        return max(1, int(executor.width // jobs))

    def _lend_spares(self) -> None:
        """Give each stuck search its own spare worker, since a spare's job may turn out to be long too."""
        while not self._is_closing:
            time.sleep(SPARE_POLL_SECONDS)
            with self._changed:
                if executor := self._stuck_executor():
                    spare = self._idle_spare or Worker()
                    self._idle_spare = None
                    threading.Thread(
                        target=self._lend, args=(spare, self._take(spare, executor)), daemon=True
                    ).start()
                elif self._idle_spare and self._stale(self._idle_spare):
                    self._idle_spare.close()
                    self._idle_spare = None

    def _lend(self, spare: Worker, taken: tuple[PoolExecutor, Job[Any]] | None) -> None:
        while taken:
            self._work(spare, taken)
            with self._changed:
                self._changed.notify_all()
                taken = self._take(spare, self._stuck_executor())
        with self._changed:
            if self._idle_spare:
                self._idle_spare.close()
            self._idle_spare = spare

    def _stuck_executor(self) -> PoolExecutor | None:
        """An executor with short jobs and none running, if every worker is busy with a long job."""
        if any(worker not in self._busy_since for worker in self._workers):
            return None
        if time.monotonic() - max(self._busy_since.values(), default=0) < LONG_JOB_SECONDS:
            return None
        return self._next_executor(
            lambda executor: not executor.share_group.running and executor.last_job_seconds < LONG_JOB_SECONDS
        )


@cache
def shared_pool() -> LocalPool:
    """This process's pool. Its workers stay warm from one search to the next."""
    return LocalPool()
