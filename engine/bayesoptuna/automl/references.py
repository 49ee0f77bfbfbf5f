"""Scores the two models that a search is judged by: one that ignores every column, and the untuned model."""

import time

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.trial_decider import TrialDecider
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.decision import UNCHANGED
from bayesoptuna.core.events import Baselines
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.search.execution.base import JobQueue
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.running_trial import RunningTrial

# The most CPU time that the untuned model may be expected to take, as a share of the time budget.
UNTUNED_SHARE = 0.2


class References:
    """Cross-validates both models, once in a run, and records their scores."""

    def __init__(self, problem: Problem, journal: Journal, decider: TrialDecider) -> None:
        self._problem, self._journal, self._decider = problem, journal, decider
        self._running: list[RunningTrial[CrossValidationObjective]] = []

    def start(self, executor: JobQueue[CrossValidationObjective]) -> None:
        """Begin scoring, unless that has begun. If both scores are in, they are recorded."""
        if self._journal.history.references:
            return
        if not self._running:
            folds, timeout = self._problem.dataset.split.cv, self._problem.config.trial_timeout
            # They take their turn behind the trials that are already waiting.
            turn = len(self._journal.history.trials) + 2
            measures = [CrossValidationObjective.measure_baseline, CrossValidationObjective.measure]
            self._running = [
                RunningTrial(executor, turn, Suggestion({}), folds, timeout, measure=measure)
                for measure in measures[: 1 + self._can_afford_untuned()]
            ]
        if all(running.done.is_set() for running in self._running):
            self._record()

    def finish(self, executor: JobQueue[CrossValidationObjective], seconds: float) -> None:
        """Wait for the scores and record them. The untuned model is given up after `seconds`."""
        self.start(executor)
        if self._journal.history.references:
            return
        give_up_at = time.monotonic() + seconds
        for place, running in enumerate(self._running):
            while not running.done.is_set() and (place == 0 or time.monotonic() < give_up_at):
                executor.wait(running.done, 0.05)
        if not self._running[-1].done.is_set():
            self._running.pop().cancel()
        self._record()

    def untuned_seconds(self) -> float:
        """How long the untuned model's folds have taken."""
        return sum(running.seconds_so_far() for running in self._running[1:])

    def _can_afford_untuned(self) -> bool:
        """A search with little time spends it on trials, not on the model that it is compared with."""
        budget, fits = self._problem.config.seconds_per_search, self._problem.dataset.split.cv + 1
        return not budget or fits * self._problem.setup.builder.typical_work() / 1e6 <= UNTUNED_SHARE * budget

    def _record(self) -> None:
        baseline, *others = (
            self._decider.decided(each.trial(), each.predictions()) for each in self._running
        )
        untuned, decision = (others[0].fold_scores, others[0].decision) if others else ([], UNCHANGED)
        self._journal.record(Baselines(baseline.fold_scores, untuned, decision))
        if not others:
            message = "There was no time to score the untuned model as well, so there is no gain to show."
            self._journal.record(Notice("untuned_skipped", message, "Search for longer to see it."))
        elif error := others[0].error:
            message = f"The untuned model could not be scored, so there is no gain to show. {error}"
            self._journal.record(Notice("untuned_failed", message))
