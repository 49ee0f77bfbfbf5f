"""A search on a table from start to finish: the trials, the references and the final model."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from operator import methodcaller

from sklearn.pipeline import Pipeline

from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.automl.shortlist import lesson_of
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_resisted
from bayesoptuna.core.events import Event, HeldOut, References, StateChange
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.model_output import Guesses
from bayesoptuna.search.execution.base import Call, Lane, run_all
from bayesoptuna.search.execution.factory import open_lane
from bayesoptuna.search.final_executor import FinishingLane
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.loop import Search
from bayesoptuna.search.reevaluation import FRESH_ROUNDS, confirm, unconfirmed
from bayesoptuna.search.running_trial import Attempt


class Tuning:
    """`watched` scores the references early, for someone who follows the run, instead of at its end.

    Searches of one `team` share one search's part of the workers.
    """

    def __init__(self, problem: Problem, journal: Journal, watched: bool = False, team: str = "") -> None:
        self._problem = problem
        self._journal = journal
        self._watched = watched
        self._team = team
        self._references: list[Attempt] = []

    def run(self, replay: Sequence[Trial] = ()) -> SearchResult | None:
        """None if the run was stopped before any trial was complete."""
        journal, objective = self._journal, self._problem.objective()
        with journal.running(), self._lane(objective) as lane, journal.heard_by(partial(self._follow, lane)):
            ending = Search(journal, lane, objective.task_count, self._problem.guide(), replay).run()
            with ctrl_c_resisted("Fitting the best model"):
                result = self._finish(journal.history.best, lane) if journal.history.best else None
        journal.record(StateChange(ending))
        return result

    def confirm(self, count: int) -> None:
        if trials := unconfirmed(self._journal.history, count):
            objective = self._problem.objective(fresh_rounds=FRESH_ROUNDS)
            with self._lane(objective) as lane:
                confirm(self._journal, FinishingLane(lane, self._journal), objective.task_count, trials)

    def _lane(self, subject: object) -> closing[Lane]:
        return open_lane(subject, self._problem.config, self._team)

    def _finish(self, best: Trial, lane: Lane) -> SearchResult:
        journal, problem = self._journal, self._problem
        journal.record(StateChange("finishing"))
        self._start_references(lane)
        for attempt in self._references:
            while not attempt.done.is_set():
                FinishingLane(lane, journal).wait(attempt.done, 0.1)
        self._record_references()
        self.confirm(problem.config.confirm_top)
        model, guesses = self._fit_best(best)
        rows, split = problem.dataset.target.rows, problem.dataset.split
        result = SearchResult(
            journal.history,
            problem.table,
            model,
            rows[split.train],
            rows[split.test],
            split.folds,
            run_id=journal.run_id,
            own_estimator=problem.own_estimator,
            reference_guesses=guesses,
        )
        journal.keep_files(result.save_fitted)
        if lesson := lesson_of(journal.history):
            journal.record(lesson)
        for notice in diagnose(journal.history):
            journal.record(notice)
        return result

    def _follow(self, lane: Lane, event: Event) -> None:
        if self._watched and isinstance(event, Trial) and event.state == "complete":
            self._start_references(lane)
            if all(attempt.done.is_set() for attempt in self._references):
                self._record_references()

    def _start_references(self, lane: Lane) -> None:
        if self._references or self._journal.history.references:
            return
        config = self._problem.config
        # They take their turn behind the trials that are already waiting.
        turn = len(self._journal.history.trials) + 2
        baseline = self._problem.baseline()
        attempt = partial(Attempt, lane, turn, Suggestion({}), config.cv, config.trial_timeout)
        self._references = [
            attempt(call_for=lambda _, task: methodcaller("measure_model", baseline, task)),
            attempt(),
        ]

    def _record_references(self) -> None:
        if self._journal.history.references:
            return
        baseline, untuned = (attempt.wait().trial() for attempt in self._references)
        self._journal.record(References(baseline.fold_scores, untuned.fold_scores))
        if untuned.error:
            message = f"The untuned model could not be scored, so there is no gain to show. {untuned.error}"
            self._journal.record(Notice("untuned_failed", message))

    def _fit_best(self, best: Trial) -> tuple[Pipeline, dict[str, Guesses]]:
        """With what the untuned model and the baseline say of the test rows."""
        problem, references = self._problem, self._journal.history.references
        has_test, others = len(problem.dataset.split.test) > 0, {}
        if has_test and references and references.untuned:
            others["untuned"] = problem.recipe.pipeline({})
        if has_test:
            others["baseline"] = Pipeline([("model", problem.baseline())])
        calls: list[Call] = [
            methodcaller("fit_and_score", problem.cookbook.recipe_for(best.params).pipeline(best.params))
        ]
        calls += [methodcaller("score_and_guess", model) for model in others.values()]
        with self._lane(problem.final_fit()) as lane:
            fitted, *scored = run_all(FinishingLane(lane, self._journal), calls)
        if fitted.failure:
            raise SearchFailedError(
                f"The best trial could not be fitted on all training rows. {fitted.error}"
            )
        model, test_score = fitted.value
        found = {
            name: result.value for name, result in zip(others, scored, strict=True) if not result.failure
        }
        if has_test:
            baseline, untuned = (
                found[name][0] if name in found else None for name in ("baseline", "untuned")
            )
            self._journal.record(HeldOut(test_score, baseline, untuned))
        return model, {name: guesses for name, (_, guesses) in found.items()}
