"""Runs one trial's tasks on an executor, and prunes it or collects its scores."""

import math
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from bayesoptuna.core.suggestion import Suggestion, variants
from bayesoptuna.core.trial import Curve, Failure, Trial, TrialState
from bayesoptuna.search.curve_pruning import CurvePruner
from bayesoptuna.search.execution.base import Job, JobQueue, JobResult
from bayesoptuna.search.objective import FoldOutput, Measurement, Objective, Task, best_place, measure_task
from bayesoptuna.search.pruning import Pruner
from bayesoptuna.space import Floats

# A trial that has survived this many folds will probably need them all, so the rest need not wait their turn.
FOLDS_BEFORE_FULL_PRIORITY = 2
HURRY_SECONDS = 1.0
TOO_SLOW = "Timed out: it was too slow for the time budget."


def _run_task[ObjectiveT: Objective](
    measure: Callable[[ObjectiveT, Task], Measurement], task: Task, objective: ObjectiveT
) -> Measurement:
    return measure(objective, task)


class RunningTrial[ObjectiveT: Objective]:
    """A trial whose tasks have been submitted to an executor. `done` is set when it ends.

    Results are judged in task order, so the verdict does not depend on which worker answers first. `timeout` limits
    the time of all its tasks together. Under a `pruner`, tasks that may not be needed run only on workers with nothing
    else to do. With a `rival`, the trial is first compared with that one on a sample of the rows.

    A function that reports a learning curve is judged by the `curve_pruner`. Its new points go to `on_curve`.
    """

    def __init__(
        self,
        executor: JobQueue[ObjectiveT],
        number: int,
        suggestion: Suggestion,
        task_count: int,
        timeout: float | None,
        pruner: Pruner | None = None,
        warm_states: Sequence[Any] = (),
        measure: Callable[[ObjectiveT, Task], Measurement] = measure_task,
        rival: Trial | None = None,
        trials_at_once: float = math.inf,
        curve_pruner: CurvePruner | None = None,
        on_curve: Callable[[Curve], None] = lambda _points: None,
    ) -> None:
        self._curve_pruner, self._on_curve = curve_pruner, on_curve
        self._rival, self._jobs_at_once = rival, trials_at_once * task_count
        self.done = threading.Event()
        self._executor, self._number, self._task_count = executor, number, task_count
        self._warm_states, self._measure = dict(enumerate(warm_states)), measure
        self._proposed = self._suggestion = suggestion
        # The earlier trial whose trees this one does not fit again.
        self.builds_on = suggestion.extends if any(warm_states) else None
        self._timeout, self._pruner = timeout or math.inf, pruner
        self._lock = threading.Lock()
        self._jobs: dict[int, Job[ObjectiveT]] = {}
        self._spent: list[JobResult[Measurement]] = []
        self._results: dict[int, JobResult[Measurement]] = {}
        self._measurements: list[Measurement] = []
        self._work = 0.0
        self._began, self._ended = math.inf, 0.0
        self._state: TrialState = "complete"
        self._failure: Failure | None = None
        self._error: str | None = None
        with self._lock:
            self._submit_missing()

    def wait(self) -> Self:
        while not self.done.is_set():
            self._executor.wait(self.done, 0.1)
        return self

    def renumber(self, number: int) -> None:
        with self._lock:
            self._number = number
            self._reprioritise()

    def time_out(self) -> None:
        running = JobResult[Measurement](wall_seconds=self.seconds_so_far() - self._seconds_used())
        with self._lock:
            if not self.done.is_set():
                self._spend(running)
                self._fail("timeout", TOO_SLOW)

    def hurry(self) -> None:
        """Let a running sweep on the only fold end with the values that it has scored, and wait a moment for that."""
        job = self._jobs.get(0)
        if (
            job
            and job.share_done
            and not job.is_hurried
            and self._task_count == 1
            and self._suggestion.sweep
            and not self._rival
        ):
            job.is_hurried = True
            self._executor.wait(self.done, HURRY_SECONDS)

    def prune(self) -> None:
        """Ask a function that reports a learning curve to end."""
        for job in list(self._jobs.values()):
            job.is_hurried = True

    def cancel(self) -> None:
        # The jobs refer back to this, and such a cycle would keep the executor's table in memory.
        jobs, self._jobs = self._jobs, {}
        for job in list(jobs.values()):
            job.cancelled = True

    def trial(self) -> Trial:
        params, scores, ranking = self._proposed.params, list[float](), list[float]()
        if self._state != "failed":
            place, ranking = self._best_variant()
            ranking = list(filter(math.isfinite, ranking))
            scores = [output.score for output in self.outputs()] or ranking
            params = variants(self._suggestion.params, self._suggestion.sweep)[place]
        first = self._measurements[0] if self._measurements else Measurement([])
        return Trial(
            number=self._number,
            state=self._state,
            params=params,
            proposed=self._proposed.params,
            prior=self._proposed.prior,
            score=statistics.fmean(scores) if scores else None,
            fold_scores=scores,
            guide_scores=[] if ranking == scores else ranking,
            error=self._error,
            failure=self._failure,
            converged=all(measurement.converged for measurement in self._measurements),
            work=self._work if scores else 0.0,
            cpu_seconds=sum(result.cpu_seconds for result in self._spent),
            wall_seconds=self._seconds_used(),
            cut_after=first.cut_after,
            values=first.values,
            curve=first.curve,
        )

    def predictions(self) -> list[Floats]:
        return [] if self._state == "failed" else [output.values for output in self.outputs()]

    def outputs(self) -> list[FoldOutput]:
        """The best variant's output on each task so far, if the objective keeps any."""
        place = self._best_variant()[0] if self._measurements else 0
        return [found.outputs[place] for found in self._measurements if place in found.outputs]

    def span(self, now: float) -> tuple[float, float]:
        """When the trial began and ended, on a clock that currently reads `now`."""
        began, ended = (
            round(max(0.0, now - (time.monotonic() - at)), 4) for at in (self._began, self._ended)
        )
        return began, ended

    def warm_states(self) -> list[Any]:
        return [measurement.warm_state for measurement in self._measurements]

    def saved_model(self) -> str | None:
        return self._measurements[0].saved_model if self.is_complete else None

    def seconds_so_far(self) -> float:
        """The time of its tasks, including those that are running."""
        with self._lock:
            begun = [job.running_since for job in self._jobs.values()]
        return self._seconds_used() + sum(time.monotonic() - at for at in begun if at is not None)

    def share_done(self) -> float:
        with self._lock:
            running = sum(job.share_done for task, job in self._jobs.items() if task not in self._results)
            return 0.0 if self._rival else (len(self._results) + running) / self._task_count

    @property
    def is_complete(self) -> bool:
        return self.done.is_set() and self._state == "complete"

    def _seconds_used(self) -> float:
        return sum(result.wall_seconds for result in list(self._spent))

    def _seconds_left(self) -> float:
        return self._timeout - self._seconds_used()

    def _submit_missing(self) -> None:
        for task in range(self._task_count):
            if task not in self._results:
                params, sweep = self._suggestion.params, self._suggestion.sweep
                call = partial(
                    _run_task,
                    self._measure,
                    Task(params, task, sweep, self._warm_states.get(task), self._rival, self._curve_pruner),
                )
                receive = partial(self._receive, task)
                job = Job(
                    call,
                    receive,
                    self._priority(task),
                    self._seconds_left,
                    self._jobs_at_once,
                    self._on_curve,
                )
                self._jobs[task] = job
                self._executor.submit(job)

    def _priority(self, task: int) -> tuple[int, ...]:
        passed = len(self._measurements)
        may_be_needless = self._pruner is not None and task > passed and passed < FOLDS_BEFORE_FULL_PRIORITY
        return (1, task - passed, self._number) if may_be_needless else (0, self._number, task)

    def _receive(self, task: int, result: JobResult[Measurement]) -> None:
        with self._lock:
            if self.done.is_set():
                return
            self._results[task] = result
            self._spend(result)
            is_cut_short = self._suggestion.sweep and (job := self._jobs.get(task)) and job.is_hurried
            if result.value is None and is_cut_short:
                self._fail("timeout", TOO_SLOW)
            if result.failure == "timeout" or self._seconds_left() < 0:
                self._fail("timeout", f"Timed out: it needed more than {self._timeout:g} s.")
            while not self.done.is_set() and len(self._measurements) in self._results:
                self._judge(self._results[len(self._measurements)])
            self._reprioritise()

    def _spend(self, result: JobResult[Measurement]) -> None:
        self._spent.append(result)
        self._ended = time.monotonic()
        self._began = min(self._began, self._ended - result.wall_seconds)

    def _reprioritise(self) -> None:
        for task, job in self._jobs.items():
            job.priority = self._priority(task)

    def _judge(self, result: JobResult[Measurement]) -> None:
        if result.value is None:
            return self._fail(result.failure or "error", result.error)
        if self._rival and not result.value.scores:
            self._rival, self._results = None, {}
            return self._submit_missing()
        self._measurements.append(result.value)
        self._work += result.value.work
        if result.value.is_pruned:
            return self._end("pruned")
        place, scores = self._best_variant()
        for score in [*scores, *(output.score for output in self.outputs())]:
            if not math.isfinite(score):
                return self._fail("error", f"The score is {score}, not a finite number.")
        if self._rival:
            return self._end("pruned")
        is_exact = not any(place in measurement.inexact for measurement in self._measurements)
        if len(scores) < self._task_count:
            return (
                self._end("pruned")
                if is_exact and self._pruner and self._pruner.should_stop(scores)
                else None
            )
        return self._end("complete") if is_exact else self._measure_exactly(place)

    def _best_variant(self) -> tuple[int, list[float]]:
        by_task = np.array([measurement.scores for measurement in self._measurements])
        totals = np.sum(
            [measurement.merits or measurement.scores for measurement in self._measurements], axis=0
        )
        place = best_place(totals)
        return place, by_task[:, place].tolist()

    def _measure_exactly(self, place: int) -> None:
        """Start again with the chosen variant alone, keeping those of its scores that were exact."""
        self._suggestion = Suggestion(variants(self._suggestion.params, self._suggestion.sweep)[place])
        self._results = {
            task: JobResult(found.of_variant(place))
            for task, found in enumerate(self._measurements)
            if place not in found.inexact
        }
        self._measurements, self._pruner = [], None
        self._submit_missing()

    def _fail(self, failure: Failure, error: str | None) -> None:
        self._failure, self._error = failure, error
        self._end("failed")

    def _end(self, state: TrialState) -> None:
        self._state = state
        self.cancel()
        self.done.set()
