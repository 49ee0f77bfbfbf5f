"""The scores that end a search on a table: those on the test rows, and the one to report."""

import math
from collections.abc import Mapping
from statistics import fmean

import numpy as np
from scipy import stats

from bayesoptuna.automl.diagnostics import error_of_mean
from bayesoptuna.automl.estimates.bootstrap import resampling_groups
from bayesoptuna.automl.estimates.every_row import around, every_row_estimate
from bayesoptuna.automl.estimates.holdout_metrics import (
    LabelledOutput,
    bootstrapped,
    labelled_output,
    score_of,
)
from bayesoptuna.automl.problem import Problem
from bayesoptuna.core.events import FinalEstimate, HeldOut
from bayesoptuna.core.history import History
from bayesoptuna.data.split import Rows
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.space import Floats

# With this many, the test score is precise enough, and needs no correction.
ENOUGH_TEST_ROWS = 1000


class FinalScores:
    """Scores the final model's `output` for the test rows, which is None if there are none."""

    def __init__(self, problem: Problem, history: History, output: ModelOutput | None) -> None:
        self._problem, self._history, self._split = problem, history, problem.dataset.split
        self._metric, self._test = problem.setup.metric, self._labelled(output) if output else None

    def held_out(self, others: Mapping[str, ModelOutput]) -> HeldOut:
        """`others` are the outputs of the baseline and, if it was fitted, of the untuned model."""
        assert self._test is not None
        scores = {name: score_of(self._labelled(each), self._metric) for name, each in others.items()}
        baseline, untuned = (
            scores[name] if math.isfinite(scores.get(name, math.nan)) else None
            for name in ("baseline", "untuned")
        )
        best = bootstrapped(self._test, self._groups(self._split.test), [self._metric])[self._metric.name]
        return (
            HeldOut(best.value, baseline, untuned, best.low, best.high)
            if best
            else HeldOut(None, baseline, untuned)
        )

    def estimate(self, out_of_fold: Floats | None, may_be_nested: bool = True) -> FinalEstimate | None:
        """The score to report, given the best trial's predictions. The test scores must have been recorded."""
        split, history = self._split, self._history
        outer = history.outer_scores
        if may_be_nested and len(outer) == self._problem.config.full_folds:
            margin = float(stats.t.ppf(0.975, len(outer) - 1)) * error_of_mean(outer)
            return FinalEstimate(around(fmean(outer), margin, self._metric), "nested", len(split.train))
        on_test = history.held_out.estimate if history.held_out else None
        from_test = FinalEstimate(on_test, "test", len(split.test)) if on_test else None
        # In a time split, the folds are fitted on less of the past, and say less about the future.
        if out_of_fold is None or (
            on_test and (len(split.test) >= ENOUGH_TEST_ROWS or split.rule.time_column)
        ):
            return from_test
        scoring = self._problem.scoring()
        # Classes are numbered alike only if the final model and the folds know the same ones.
        test = self._test if self._test and self._test.labels == list(scoring.labels) else None
        rows = np.concatenate(
            [*(split.train[scored] for _, scored in split.folds), *[split.test] * bool(test)]
        )
        found = every_row_estimate(history, scoring, out_of_fold, test, self._groups(rows))
        return FinalEstimate(found, "out_of_fold", len(rows)) if found else from_test

    def _labelled(self, output: ModelOutput) -> LabelledOutput:
        target, test = self._split.target, self._split.test
        return labelled_output(output, target.values[test], target.positive_class, target.weights_of(test))

    def _groups(self, positions: Rows) -> Rows | None:
        if self._split.rule.is_shuffled:
            return None
        rows = self._problem.setup.table.typed.typed.take(self._split.target.rows[positions])
        return resampling_groups(rows, self._split.rule, self._problem.setup.builder.preprocessing.columns)
