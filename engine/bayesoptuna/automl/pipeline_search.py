"""A search on a table from start to finish: the trials, the baselines and the final model."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from sklearn.pipeline import Pipeline

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.final_fit import FinalFit
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.automl.shortlist import meta_record_of
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_resisted
from bayesoptuna.core.events import Baselines, Event, HeldOut
from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.execution.base import Executor, PayloadT, run_all
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.final_executor import FinalFitExecutor
from bayesoptuna.search.reevaluation import FRESH_ROUNDS
from bayesoptuna.search.run import SearchRun
from bayesoptuna.search.running_trial import RunningTrial


class PipelineSearch(SearchRun[CrossValidationObjective]):
    """Runs a search on a table. Afterwards `result` is set, unless it was stopped before any trial was complete.

    A `watched` search scores the baselines early, for the person who follows it. Searches of one `share_group`
    together get one search's share of the workers.
    """

    def __init__(
        self, problem: Problem, context: RunContext, watched: bool = False, share_group: str = ""
    ) -> None:
        super().__init__(context)
        self.result: SearchResult | None = None
        self._problem, self._watched, self._share_group = problem, watched, share_group
        self._baselines: list[RunningTrial[CrossValidationObjective]] = []

    def objective(self) -> CrossValidationObjective:
        return self._problem.objective()

    def fresh_objective(self) -> CrossValidationObjective:
        return self._problem.objective(fresh_rounds=FRESH_ROUNDS)

    def hints(self) -> ObjectiveHints:
        return self._problem.hints()

    def open_executor(self, payload: PayloadT) -> closing[Executor[PayloadT]]:
        return open_executor(payload, self._problem.config, self._share_group)

    def search(
        self, executor: Executor[CrossValidationObjective], task_count: int, replay: Sequence[Trial]
    ) -> Ending:
        with self.journal.subscribed(partial(self._score_baselines_early, executor)):
            return super().search(executor, task_count, replay)

    def finish(self, executor: Executor[CrossValidationObjective], ending: Ending) -> None:
        with ctrl_c_resisted("Fitting the best model"):
            self.journal.lifecycle.begin_finishing()
            self._start_baselines(executor)
            for running in self._baselines:
                while not running.done.is_set():
                    FinalFitExecutor(executor, self.context).wait(running.done, 0.1)
            self._record_baselines()
            self.confirm(self._problem.config.confirm_top)
            self.result = self._fit_result()
            if self.context.keep_files:
                self.context.keep_files(self.result.save_fitted)
            if meta_record := meta_record_of(self.journal.history):
                self.journal.record(meta_record)
            for notice in diagnose(self.journal.history):
                self.journal.record(notice)

    def _score_baselines_early(self, executor: Executor[CrossValidationObjective], event: Event) -> None:
        if self._watched and isinstance(event, Trial) and event.state == "complete":
            self._start_baselines(executor)
            if all(running.done.is_set() for running in self._baselines):
                self._record_baselines()

    def _start_baselines(self, executor: Executor[CrossValidationObjective]) -> None:
        if self._baselines or self.journal.history.references:
            return
        folds, timeout = self._problem.config.cv, self._problem.config.trial_timeout
        # The baselines take their turn behind the trials that are already waiting.
        turn = len(self.journal.history.trials) + 2
        self._baselines = [
            RunningTrial(executor, turn, Suggestion({}), folds, timeout, measure=measure)
            for measure in (CrossValidationObjective.measure_baseline, CrossValidationObjective.measure)
        ]

    def _record_baselines(self) -> None:
        if self.journal.history.references:
            return
        baseline, untuned = (running.wait().trial() for running in self._baselines)
        self.journal.record(Baselines(baseline.fold_scores, untuned.fold_scores))
        if untuned.error:
            message = f"The untuned model could not be scored, so there is no gain to show. {untuned.error}"
            self.journal.record(Notice("untuned_failed", message))

    def _fit_result(self) -> SearchResult:
        """Fit the best pipeline and the baselines on all training rows, and score them on the test rows."""
        problem, history = self._problem, self.journal.history
        setup, rows, split = problem.setup, problem.dataset.target.rows, problem.dataset.split
        assert history.best is not None
        best = setup.pipeline_space.builder_for(history.best.params).pipeline(history.best.params)
        others = {}
        if len(split.test) and history.references and history.references.untuned:
            others["untuned"] = setup.builder.pipeline({})
        if len(split.test):
            others["baseline"] = Pipeline([("model", setup.metric.baseline())])
        calls = [partial(FinalFit.fit_best, pipeline=best)]
        calls += [partial(FinalFit.fit_baseline, pipeline=pipeline) for pipeline in others.values()]
        with self.open_executor(problem.final_fit()) as executor:
            fitted, *rest = run_all(FinalFitExecutor(executor, self.context), calls)
        if fitted.value is None:
            raise SearchFailedError(
                f"The best trial could not be fitted on all training rows. {fitted.error}"
            )
        baselines = {name: result.value for name, result in zip(others, rest, strict=True) if result.value}
        if len(split.test):
            scores = {name: baseline.test_score for name, baseline in baselines.items()}
            self.journal.record(
                HeldOut(fitted.value.test_score, scores.get("baseline"), scores.get("untuned"))
            )
        return SearchResult(
            history,
            problem.table,
            fitted.value.pipeline,
            rows[split.train],
            rows[split.test],
            split.folds,
            run_id=self.context.run_id,
            own_estimator=setup.table.own_estimator,
            baseline_outputs={name: each.test_output for name, each in baselines.items() if each.test_output},
        )
