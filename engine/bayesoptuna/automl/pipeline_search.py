"""A search on a table from start to finish: the trials, the baselines and the final model."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.chosen_threshold import chosen_threshold
from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.decision_notices import decision_notices
from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.ensemble import GreedyEnsembler
from bayesoptuna.automl.estimates.final_scores import FinalScores
from bayesoptuna.automl.final_fit import FinalFit
from bayesoptuna.automl.final_fit_timer import FinalFitTimer
from bayesoptuna.automl.fitted_files import save_fitted
from bayesoptuna.automl.nested import run_nested
from bayesoptuna.automl.out_of_fold import OutOfFold
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.references import References
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.automl.shortlist import meta_record_of
from bayesoptuna.automl.trial_decider import TrialDecider
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_resisted
from bayesoptuna.core.decision import UNCHANGED
from bayesoptuna.core.events import Event, FinalSample
from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.deadline import Deadline, Overheads
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.final_executor import FinalFitExecutor
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.progress import ProgressRecorder
from bayesoptuna.search.reevaluation import FRESH_ROUNDS
from bayesoptuna.search.run import SearchRun

# The least time that the untuned model gets once the trials have ended, and all that it gets after a stop.
UNTUNED_GRACE_SECONDS = 1.0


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
        self._created = time.monotonic()
        self._predictions = OutOfFold(context, resumed.out_of_fold if resumed else {})
        self._decider = TrialDecider(problem, self.journal.history, self._predictions)
        self._references = References(problem, self.journal, self._decider)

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
        if problem.makes_ensembles:
            ensembler = GreedyEnsembler(
                self._decider, history, self._predictions, problem.setup.pipeline_space
            )
        # A resumed search keeps the starting points of its first budget.
        hints, opening = (
            problem.hints(history.plan.config.seconds_per_search),
            time.monotonic() - self._created,
        )
        self._timer = FinalFitTimer(problem, opening, self._references.untuned_seconds)
        overheads = Overheads(
            problem.seconds_taken + opening, self._timer.least_seconds, self._timer.wanted_seconds
        )
        return SearchLoop(
            self.context, executor, task_count, hints, replay, ensembler, overheads, self._decider.of_trial
        )

    def search(self, executor: Executor[CrossValidationObjective], loop: SearchLoop) -> Ending:
        def score_references(event: Event) -> None:
            # With a time budget they must not be left for the end.
            is_wanted = self._watched or self._problem.config.time_budget
            if is_wanted and isinstance(event, Trial) and event.state == "complete":
                self._references.start(executor)

        with self.journal.subscribed(score_references):
            ending = loop.run()
        self._saved_models = loop.saved_models
        return ending

    def finish(
        self, executor: Executor[CrossValidationObjective], ending: Ending, deadline: Deadline
    ) -> None:
        with ctrl_c_resisted("Fitting the best model"):
            self.journal.lifecycle.begin_finishing()
            progress = ProgressRecorder(self.journal, deadline.clock)
            is_timed = self._problem.config.clock == "wall"
            spare = 0.0 if ending == "stopped" else deadline.spare_seconds() if is_timed else math.inf
            self._references.finish(
                FinalFitExecutor(executor, self.context), max(UNTUNED_GRACE_SECONDS, spare)
            )
            self.confirm(self._problem.config.confirm_top)
            self._take_chosen_threshold()
            self.result, output = self._fit_result(executor, ending, deadline, progress)
            if self.context.keep_files:
                self.context.keep_files(partial(save_fitted, self.result))
            scores = FinalScores(self._problem, self.journal.history, output)
            if output:
                self.journal.record(scores.held_out(self.result.baseline_outputs))
        if self._problem.config.nested_cv:
            run_nested(self._problem, self.context, self._search_inside, ending == "stopped")
        with ctrl_c_resisted("Scoring the best model"):
            history = self.journal.history
            estimate = scores.estimate(self._predictions.values.get(self.result.best_trial.number))
            notices = (*decision_notices(history, self._problem.setup), *diagnose(history))
            for event in filter(None, [estimate, meta_record_of(history), *notices]):
                self.journal.record(event)
            progress.finish()

    def _search_inside(self, problem: Problem, context: RunContext) -> None:
        PipelineSearch(problem, context, share_group=self._share_group).run()

    def _take_chosen_threshold(self) -> None:
        best = self.journal.history.best
        threshold = self.journal.history.wanted_threshold or self._problem.config.threshold
        if best and threshold and self._decider.gives_probabilities(best):
            values = self._predictions.values[best.number]
            self.journal.record(chosen_threshold(self._decider.scoring, best, values, threshold))

    def _fit_result(
        self,
        executor: Executor[CrossValidationObjective],
        ending: Ending,
        deadline: Deadline,
        progress: ProgressRecorder,
    ) -> tuple[SearchResult, ModelOutput | None]:
        """Fit the best pipeline and the baselines. Also gives the best one's output for any test rows."""
        problem, history, began = self._problem, self.journal.history, deadline.clock()
        setup, rows, split = problem.setup, problem.dataset.target.rows, problem.dataset.split
        assert history.final is not None
        saved = [self._saved_models.get(number) for number in deadline.parts()]
        seconds = deadline.seconds_for_final_fit(is_stopped := ending == "stopped")
        count = self._timer.rows_within(deadline.trial_seconds(), seconds, any(saved), is_stopped)
        expected, final_fit = self._timer.seconds(deadline.trial_seconds(), count), self._final_fit(count)
        best = setup.pipeline_space.own_steps(history.runnable_params(history.final))
        vote = best[-1] if history.final.members else None
        has_untuned = len(split.test) and history.references and history.references.untuned
        fitted, untuned = final_fit.run(
            FinalFitExecutor(
                executor, self.context, lambda: progress.note(None, (deadline.clock() - began) / expected)
            ),
            [best] if vote is None else [member for _, member in vote.estimators],
            vote,
            Pipeline(setup.builder.own_steps({})) if has_untuned else None,
            (history.final.decision, history.references.decision if history.references else UNCHANGED),
            saved if split.is_only_fold(count) else (),
        )
        baselines = {"untuned": untuned} if untuned else {}
        if len(split.test):
            baselines["baseline"] = final_fit.blind_baseline()
        result = SearchResult(
            history,
            problem.table,
            fitted.pipeline,
            rows[split.train],
            rows[split.test],
            split.folds,
            run_id=self.context.run_id,
            out_of_fold=self._predictions.values,
            own_estimator=setup.table.own_estimator,
            own_metric=setup.metric if setup.metric.own_scorer else None,
            baseline_outputs=baselines,
        )
        return result, fitted.test_output

    def _final_fit(self, rows: int) -> FinalFit:
        split = self._problem.dataset.split
        if rows < len(split.train):
            message = f"The final model is fitted on a sample of {rows:,} of the {len(split.train):,} training rows."
            message += " It lacks the latest ones." * bool(
                split.rule.time_column and split.is_only_fold(rows)
            )
            advice = (
                "To use more of them, allow more time, or download the model that is refitted on all rows."
            )
            self.journal.record(FinalSample(rows))
            self.journal.record(Notice("final_fit_sampled", message, advice))
        # With as many rows as the trials had it gets the same ones, so that a saved model and a new fit agree.
        drawn = (
            split.folds[0][0] if split.is_only_fold(rows) else split.sample(np.arange(len(split.train)), rows)
        )
        return FinalFit(self._problem.setup, drawn)
