"""A search on a table from start to finish: the trials, the baselines and the final model."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from sklearn.pipeline import Pipeline

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.ensemble import GreedyEnsembler
from bayesoptuna.automl.final_fit import FinalFit
from bayesoptuna.automl.out_of_fold import OutOfFold
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.references import References
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.automl.shortlist import meta_record_of
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.signals import ctrl_c_resisted
from bayesoptuna.core.events import Event, HeldOut
from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.deadline import Deadline, Overheads
from bayesoptuna.search.execution.base import Executor, run_all
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.execution.local import worker_count
from bayesoptuna.search.final_executor import FinalFitExecutor
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.reevaluation import FRESH_ROUNDS
from bayesoptuna.search.run import SearchRun

# The least time that the untuned model gets once the trials have ended, and all that it gets after a stop.
UNTUNED_GRACE_SECONDS = 1.0
CONVERSIONS = 2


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
        self._references, self._created = References(problem, self.journal), time.monotonic()
        self._predictions = OutOfFold(context, resumed.out_of_fold if resumed else {})

    def objective(self) -> CrossValidationObjective:
        return self._problem.objective()

    def fresh_objective(self) -> CrossValidationObjective:
        return self._problem.objective(fresh_rounds=FRESH_ROUNDS)

    def open_executor[PayloadT](self, payload: PayloadT) -> closing[Executor[PayloadT]]:
        return open_executor(payload, self._problem.config, self._share_group)

    def loop(
        self, executor: Executor[CrossValidationObjective], task_count: int, replay: Sequence[Trial]
    ) -> SearchLoop:
        problem, history, ensembler = self._problem, self.journal.history, None
        if problem.setup.chooses_model and problem.config.ensemble:
            ensembler = GreedyEnsembler(
                problem.scoring(), history, self._predictions, problem.setup.pipeline_space
            )
        # A resumed search keeps the starting points of its first budget.
        hints, opening = problem.hints(history.plan.config.time_budget), time.monotonic() - self._created
        overheads = Overheads(
            problem.seconds_taken + opening, _final_fit_timer(problem, self._references, opening)
        )
        return SearchLoop(self.context, executor, task_count, hints, replay, ensembler, overheads)

    def search(self, executor: Executor[CrossValidationObjective], loop: SearchLoop) -> Ending:
        def score_references(event: Event) -> None:
            # With a time budget they must not be left for the end.
            is_wanted = self._watched or self._problem.config.time_budget
            if is_wanted and isinstance(event, Trial) and event.state == "complete":
                self._references.start(executor)

        with self.journal.subscribed(score_references):
            return loop.run()

    def finish(
        self, executor: Executor[CrossValidationObjective], ending: Ending, deadline: Deadline
    ) -> None:
        with ctrl_c_resisted("Fitting the best model"):
            self.journal.lifecycle.begin_finishing()
            is_timed = self._problem.config.clock == "wall"
            spare = 0.0 if ending == "stopped" else deadline.spare_seconds() if is_timed else math.inf
            self._references.finish(
                FinalFitExecutor(executor, self.context), max(UNTUNED_GRACE_SECONDS, spare)
            )
            self.confirm(self._problem.config.confirm_top)
            self.result = self._fit_result()
            if self.context.keep_files:
                self.context.keep_files(self.result.save_fitted)
            if meta_record := meta_record_of(self.journal.history):
                self.journal.record(meta_record)
            for notice in diagnose(self.journal.history):
                self.journal.record(notice)

    def _fit_result(self) -> SearchResult:
        """Fit the best pipeline and the baselines on all training rows, and score them on the test rows."""
        problem, history = self._problem, self.journal.history
        setup, rows, split = problem.setup, problem.dataset.target.rows, problem.dataset.split
        assert history.best is not None
        best, others = setup.pipeline_space.own_steps(history.runnable_params(history.best)), {}
        if len(split.test) and history.references and history.references.untuned:
            others["untuned"] = Pipeline(setup.builder.own_steps({}))
        if len(split.test):
            others["baseline"] = Pipeline([("model", setup.metric.baseline())])
        # An ensemble's members are fitted side by side.
        members = [member for _, member in best[-1].estimators] if history.best.members else []
        calls = [partial(FinalFit.fit, own_steps=member) for member in members] or [
            partial(FinalFit.fit_best, own_steps=best)
        ]
        with self.open_executor(final_fit := problem.final_fit()) as executor:
            baseline_calls = [partial(FinalFit.fit_baseline, own_steps=each) for each in others.values()]
            results = run_all(FinalFitExecutor(executor, self.context), [*calls, *baseline_calls])
        own, rest = results[: len(calls)], results[len(calls) :]
        if errors := [result.error for result in own if result.value is None]:
            raise SearchFailedError(f"The best trial could not be fitted on all training rows. {errors[0]}")
        done = [result.value for result in own if result.value]
        fitted = final_fit.assemble(best[-1], done) if members else done[0]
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


def _final_fit_timer(
    problem: Problem, references: References, opening_seconds: float
) -> Callable[[Sequence[float]], float]:
    """A function that estimates the final fit's seconds from those of the trials that it fits again."""
    split, workers = problem.dataset.split, worker_count(problem.config.n_jobs)
    growth = len(split.train) / sum(len(fitted) for fitted, _ in split.folds)

    def seconds(trial_seconds: Sequence[float]) -> float:
        fits = [growth * each for each in (*trial_seconds, references.untuned_seconds())]
        # The rows are converted and sent to the workers, as they were before the first trial.
        return CONVERSIONS * opening_seconds + max(sum(fits) / workers, *fits)

    return seconds
