"""A search on a table from start to finish: the trials, the references and the final model."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from operator import methodcaller

from sklearn.pipeline import Pipeline

from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.automl.shortlist import meta_record_of
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_resisted
from bayesoptuna.core.events import Baselines, Event, HeldOut, StateChange
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.search.execution.base import Call, Executor, run_all
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.final_executor import FinalFitExecutor
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.reevaluation import FRESH_ROUNDS, confirm, unconfirmed
from bayesoptuna.search.running_trial import RunningTrial


class PipelineSearch:
    """`watched` scores the references early, for someone who follows the run, instead of at its end.

    Searches of one `share_group` share one search's part of the workers.
    """

    def __init__(
        self, problem: Problem, journal: Journal, watched: bool = False, share_group: str = ""
    ) -> None:
        self._problem = problem
        self._journal = journal
        self._watched = watched
        self._share_group = share_group
        self._references: list[RunningTrial] = []

    def run(self, replay: Sequence[Trial] = ()) -> SearchResult | None:
        """None if the run was stopped before any trial was complete."""
        journal, objective = self._journal, self._problem.objective()
        with (
            journal.running(),
            self._executor(objective) as executor,
            journal.subscribed(partial(self._follow, executor)),
        ):
            ending = SearchLoop(journal, executor, objective.task_count, self._problem.hints(), replay).run()
            with ctrl_c_resisted("Fitting the best model"):
                result = self._finish(journal.history.best, executor) if journal.history.best else None
        journal.record(StateChange(ending))
        return result

    def confirm(self, count: int) -> None:
        if trials := unconfirmed(self._journal.history, count):
            objective = self._problem.objective(fresh_rounds=FRESH_ROUNDS)
            with self._executor(objective) as executor:
                confirm(
                    self._journal, FinalFitExecutor(executor, self._journal), objective.task_count, trials
                )

    def _executor(self, payload: object) -> closing[Executor]:
        return open_executor(payload, self._problem.config, self._share_group)

    def _finish(self, best: Trial, executor: Executor) -> SearchResult:
        journal, problem = self._journal, self._problem
        journal.record(StateChange("finishing"))
        self._start_references(executor)
        for running in self._references:
            while not running.done.is_set():
                FinalFitExecutor(executor, journal).wait(running.done, 0.1)
        self._record_references()
        self.confirm(problem.config.confirm_top)
        model, outputs = self._fit_best(best)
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
            baseline_outputs=outputs,
        )
        journal.keep_files(result.save_fitted)
        if meta_record := meta_record_of(journal.history):
            journal.record(meta_record)
        for notice in diagnose(journal.history):
            journal.record(notice)
        return result

    def _follow(self, executor: Executor, event: Event) -> None:
        if self._watched and isinstance(event, Trial) and event.state == "complete":
            self._start_references(executor)
            if all(running.done.is_set() for running in self._references):
                self._record_references()

    def _start_references(self, executor: Executor) -> None:
        if self._references or self._journal.history.references:
            return
        config = self._problem.config
        # They take their turn behind the trials that are already waiting.
        turn = len(self._journal.history.trials) + 2
        baseline = self._problem.baseline()
        running = partial(RunningTrial, executor, turn, Suggestion({}), config.cv, config.trial_timeout)
        self._references = [
            running(call_for=lambda _, task: methodcaller("measure_model", baseline, task)),
            running(),
        ]

    def _record_references(self) -> None:
        if self._journal.history.references:
            return
        baseline, untuned = (running.wait().trial() for running in self._references)
        self._journal.record(Baselines(baseline.fold_scores, untuned.fold_scores))
        if untuned.error:
            message = f"The untuned model could not be scored, so there is no gain to show. {untuned.error}"
            self._journal.record(Notice("untuned_failed", message))

    def _fit_best(self, best: Trial) -> tuple[Pipeline, dict[str, ModelOutput]]:
        """With what the untuned model and the baseline say of the test rows."""
        problem, references = self._problem, self._journal.history.references
        has_test, others = len(problem.dataset.split.test) > 0, {}
        if has_test and references and references.untuned:
            others["untuned"] = problem.builder.pipeline({})
        if has_test:
            others["baseline"] = Pipeline([("model", problem.baseline())])
        calls: list[Call] = [
            methodcaller(
                "fit_and_score", problem.pipeline_space.builder_for(best.params).pipeline(best.params)
            )
        ]
        calls += [methodcaller("score_and_predict", model) for model in others.values()]
        with self._executor(problem.final_fit()) as executor:
            fitted, *scored = run_all(FinalFitExecutor(executor, self._journal), calls)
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
        return model, {name: outputs for name, (_, outputs) in found.items()}
