"""A search on a table from start to finish: the trials, the baselines and the final model."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from sklearn.pipeline import Pipeline

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.ensemble import GreedyEnsembler
from bayesoptuna.automl.final_fit import FinalFit, assembled, member_pipelines
from bayesoptuna.automl.out_of_fold import OutOfFold
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.automl.shortlist import meta_record_of
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_resisted
from bayesoptuna.core.events import Baselines, Event, HeldOut
from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.execution.base import Executor, PayloadT, run_all
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.execution.local import worker_count
from bayesoptuna.search.final_executor import FinalFitExecutor
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.reevaluation import FRESH_ROUNDS
from bayesoptuna.search.run import SearchRun
from bayesoptuna.search.running_trial import RunningTrial

# The most CPU time that the untuned model may be expected to take, as a share of the time budget.
UNTUNED_SHARE = 0.2


class PipelineSearch(SearchRun[CrossValidationObjective]):
    """Runs a search on a table. Afterwards `result` is set, unless it was stopped before any trial was complete.

    A `watched` search scores the baselines early, for the person who follows it. Searches of one `share_group`
    together get one search's share of the workers.
    """

    def __init__(
        self,
        problem: Problem,
        context: RunContext,
        watched: bool = False,
        share_group: str = "",
        resumed: SearchResult | None = None,
    ) -> None:
        super().__init__(context)
        self.result: SearchResult | None = None
        self._problem, self._watched, self._share_group = problem, watched, share_group
        self._baselines: list[RunningTrial[CrossValidationObjective]] = []
        self._predictions = OutOfFold(context, resumed.out_of_fold if resumed else {})

    def objective(self) -> CrossValidationObjective:
        return self._problem.objective()

    def fresh_objective(self) -> CrossValidationObjective:
        return self._problem.objective(fresh_rounds=FRESH_ROUNDS)

    def open_executor(self, payload: PayloadT) -> closing[Executor[PayloadT]]:
        return open_executor(payload, self._problem.config, self._share_group)

    def search(
        self, executor: Executor[CrossValidationObjective], task_count: int, replay: Sequence[Trial]
    ) -> Ending:
        with self.journal.subscribed(partial(self._score_baselines_early, executor)):
            problem, ensembler = self._problem, None
            if problem.setup.chooses_model and problem.config.ensemble:
                ensembler = GreedyEnsembler(problem.scoring(), self.journal.history, self._predictions)
            return SearchLoop(
                self.context,
                executor,
                task_count,
                problem.hints(),
                replay,
                ensembler,
                self._finishing_seconds,
            ).run()

    def _finishing_seconds(self) -> float:
        """About how long the final fit will take, by how long the best trial's folds took."""
        trials, best, config = self.journal.history.trials, self.journal.history.best, self._problem.config
        fitted = [trials[member.trial] for member in best.members] or [best] if best else []
        # A fit on all rows has cv / (cv - 1) times the rows of one fold's fit.
        seconds = [trial.wall_seconds / (config.cv - 1) for trial in fitted]
        return max(sum(seconds) / worker_count(config.n_jobs), *seconds, 0.0)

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
        # With a time budget they must not be left for the end.
        is_wanted = self._watched or self._problem.config.time_budget
        if is_wanted and isinstance(event, Trial) and event.state == "complete":
            self._start_baselines(executor)
            if all(running.done.is_set() for running in self._baselines):
                self._record_baselines()

    def _start_baselines(self, executor: Executor[CrossValidationObjective]) -> None:
        if self._baselines or self.journal.history.references:
            return
        folds, timeout = self._problem.config.cv, self._problem.config.trial_timeout
        # The baselines take their turn behind the trials that are already waiting.
        turn = len(self.journal.history.trials) + 2
        measures = [CrossValidationObjective.measure_baseline, CrossValidationObjective.measure]
        self._baselines = [
            RunningTrial(executor, turn, Suggestion({}), folds, timeout, measure=measure)
            for measure in measures[: 1 + self._can_afford_untuned()]
        ]

    def _can_afford_untuned(self) -> bool:
        """A search of all models with little time spends it on trials, not on the model that it is compared with."""
        setup, config = self._problem.setup, self._problem.config
        if not (setup.chooses_model and config.time_budget):
            return True
        return (config.cv + 1) * setup.builder.typical_work() / 1e6 <= UNTUNED_SHARE * config.time_budget

    def _record_baselines(self) -> None:
        if self.journal.history.references:
            return
        baseline, *others = (running.wait().trial() for running in self._baselines)
        self.journal.record(Baselines(baseline.fold_scores, others[0].fold_scores if others else []))
        if not others:
            message = "The time budget is too short to score the untuned model as well, so there is no gain to show."
            self.journal.record(Notice("untuned_skipped", message, "Raise `time_budget` to see it."))
        elif error := others[0].error:
            message = f"The untuned model could not be scored, so there is no gain to show. {error}"
            self.journal.record(Notice("untuned_failed", message))

    def _fit_result(self) -> SearchResult:
        """Fit the best pipeline and the baselines on all training rows, and score them on the test rows."""
        problem, history = self._problem, self.journal.history
        setup, rows, split = problem.setup, problem.dataset.target.rows, problem.dataset.split
        assert history.best is not None
        best = setup.pipeline_space.pipeline(history.runnable_params(history.best))
        others = {}
        if len(split.test) and history.references and history.references.untuned:
            others["untuned"] = setup.builder.pipeline({})
        if len(split.test):
            others["baseline"] = Pipeline([("model", setup.metric.baseline())])
        # An ensemble's members are fitted side by side.
        parts = member_pipelines(best) if history.best.members else []
        calls = [partial(FinalFit.fit, pipeline=part) for part in parts] or [
            partial(FinalFit.fit_best, pipeline=best)
        ]
        with self.open_executor(final_fit := problem.final_fit()) as executor:
            baseline_calls = [partial(FinalFit.fit_baseline, pipeline=each) for each in others.values()]
            results = run_all(FinalFitExecutor(executor, self.context), [*calls, *baseline_calls])
        own, rest = results[: len(calls)], results[len(calls) :]
        if errors := [result.error for result in own if result.value is None]:
            raise SearchFailedError(f"The best trial could not be fitted on all training rows. {errors[0]}")
        done = [result.value for result in own if result.value]
        fitted = final_fit.score(assembled(best, [each.pipeline for each in done])) if parts else done[0]
        baselines = {name: result.value for name, result in zip(others, rest, strict=True) if result.value}
        if len(split.test):
            scores = {name: baseline.test_score for name, baseline in baselines.items()}
            self.journal.record(HeldOut(fitted.test_score, scores.get("baseline"), scores.get("untuned")))
        return SearchResult(
            history,
            problem.table,
            fitted.pipeline,
            rows[split.train],
            rows[split.test],
            split.folds,
            run_id=self.context.run_id,
            out_of_fold=self._predictions.values,
            own_estimator=setup.table.own_estimator,
            baseline_outputs={name: each.test_output for name, each in baselines.items() if each.test_output},
        )
