"""One trial on its way through a lane."""

import math
import statistics
import threading
from collections.abc import Sequence
from functools import partial

from bayesoptuna.evaluation.early_stopping import StoppingRule
from bayesoptuna.evaluation.jobs import Call, Job, JobResult, Lane
from bayesoptuna.evaluation.objective import Measurement
from bayesoptuna.space import Params
from bayesoptuna.trial import Failure, Trial, TrialState


class Attempt:
    """Results are judged in task order, so the verdict does not depend on which worker answers first.

    `timeout` limits the time of all its tasks together.
    """

    def __init__(
        self,
        lane: Lane,
        number: int,
        tasks: Sequence[Call],
        timeout: float | None,
        rule: StoppingRule | None = None,
    ) -> None:
        self.done = threading.Event()
        self._lane = lane
        self._number = number
        self._tasks = tasks
        self._timeout = timeout or math.inf
        self._rule = rule
        self._lock = threading.Lock()
        self._jobs: list[Job] = []
        self._results: dict[int, JobResult] = {}
        self._measurements: list[Measurement] = []
        self._state: TrialState = "complete"
        self._failure: Failure | None = None
        self._error: str | None = None
        with self._lock:
            for _ in range(1 if rule else len(tasks)):
                self._submit_next()

    def wait(self) -> "Attempt":
        while not self.done.is_set():
            self._lane.wait(self.done, 0.1)
        return self

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancelled = True

    def trial(self, params: Params) -> Trial:
        measurements = [] if self._state == "failed" else self._measurements
        scores = [measurement.score for measurement in measurements]
        return Trial(
            number=self._number,
            state=self._state,
            params=params,
            proposed=params,
            score=statistics.fmean(scores) if scores else None,
            fold_scores=scores,
            error=self._error,
            failure=self._failure,
            converged=all(measurement.converged for measurement in measurements),
            work=sum(measurement.work for measurement in measurements),
            cpu_seconds=sum(result.cpu_seconds for result in self._results.values()),
            wall_seconds=self._seconds_used(),
        )

    def _seconds_used(self) -> float:
        return sum(result.wall_seconds for result in list(self._results.values()))

    def _seconds_left(self) -> float:
        return self._timeout - self._seconds_used()

    def _submit_next(self) -> None:
        task = len(self._jobs)
        job = Job(self._tasks[task], partial(self._receive, task), (self._number, task), self._seconds_left)
        self._jobs.append(job)
        self._lane.submit(job)

    def _receive(self, task: int, result: JobResult) -> None:
        with self._lock:
            if self.done.is_set():
                return
            self._results[task] = result
            if result.failure == "timeout" or self._seconds_left() < 0:
                self._fail("timeout", f"Timed out: it needed more than {self._timeout:g} s.")
            while not self.done.is_set() and len(self._measurements) in self._results:
                self._judge(self._results[len(self._measurements)])

    def _judge(self, result: JobResult) -> None:
        if result.failure:
            return self._fail(result.failure, result.error)
        if not math.isfinite(result.value.score):
            return self._fail("error", f"The score is {result.value.score}, not a finite number.")
        self._measurements.append(result.value)
        if len(self._measurements) == len(self._tasks):
            return self._end("complete")
        if self._rule is None:
            return None
        if self._rule.should_stop([measurement.score for measurement in self._measurements]):
            return self._end("pruned")
        return self._submit_next()

    def _fail(self, failure: Failure, error: str | None) -> None:
        self._failure, self._error = failure, error
        self._end("failed")

    def _end(self, state: TrialState) -> None:
        self._state = state
        self.cancel()
        self.done.set()
