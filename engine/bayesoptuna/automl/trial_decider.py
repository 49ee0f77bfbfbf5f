"""Gives a finished trial its calibration and its threshold, and keeps the predictions that are needed later."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from bayesoptuna.automl.out_of_fold import OutOfFold
from bayesoptuna.automl.problem import Problem
from bayesoptuna.core.decision import UNCHANGED, Calibration, Decision
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.decisions.calibration import fitted_calibration
from bayesoptuna.models.decisions.tuning import least_gain
from bayesoptuna.space import Floats


class TrialDecider:
    """No decision changes how trials are ranked, so most of the work is done only for a trial that is the best so far."""

    def __init__(self, problem: Problem, history: History, predictions: OutOfFold) -> None:
        self._problem, self._history, self._predictions = problem, history, predictions
        self._setup, self.scoring = problem.setup, problem.scoring()

    def of_trial(self, trial: Trial, outputs: Sequence[Floats]) -> Trial:
        """The trial that is to be recorded, given its predictions for each fold."""
        best = self._history.best
        is_best = self._history.plan.goal.better_of(best, trial) is trial
        may_be_member = self._problem.makes_ensembles and trial.state == "complete" and not trial.members
        if is_best or may_be_member:
            self._predictions.add(trial.number, np.concatenate(outputs))
        # An ensembler lets go of predictions itself. The earlier best is needed until this trial has been recorded.
        if is_best and best and not self._problem.makes_ensembles:
            self._predictions.drop(range(best.number))
        return replace(self.decided(trial, outputs, is_best), prediction_time=self._prediction_time(trial))

    def _prediction_time(self, trial: Trial) -> float | None:
        if trial.state != "complete" or self._setup.table.own_estimator is not None:
            return None
        if trial.members:
            return sum(self._history.trials[member.trial].prediction_time or 0.0 for member in trial.members)
        return float(
            f"{self._setup.pipeline_space.builder_for(trial.params).prediction_work(trial.params):.3g}"
        )

    def decided(self, trial: Trial, outputs: Sequence[Floats], may_be_fitted: bool = True) -> Trial:
        """The trial with its decision and the scores that follow. One that `may_be_fitted` is also calibrated."""
        is_guided = self.scoring.guide is not self.scoring.metric
        if not (sum(map(len, outputs)) and (may_be_fitted or is_guided) and self.gives_probabilities(trial)):
            return trial
        values = np.concatenate(outputs)
        decision = self._decision(values, may_be_fitted)
        if not decision:
            return trial
        scores = self.scoring.by_fold(self.scoring.metric, values, decision)
        return replace(trial.rescored(scores), decision=decision)

    def _decision(self, values: Floats, may_be_fitted: bool) -> Decision:
        scoring, metric = self.scoring, self.scoring.metric
        if not (may_be_fitted and self._may_calibrate):
            return self._tuned(values, None)
        may_shift = self._problem.dataset.target.is_imbalanced or bool(metric.costs)
        decision = self._tuned(values, fitted_calibration(scoring.scored, values, may_shift))
        if may_shift and decision.calibration and metric.uses_only_predictions:
            # A shift changes the likeliest class, and a metric such as recall has no threshold to make up for that.
            before, after = (fmean(scoring.by_fold(metric, values, each)) for each in (UNCHANGED, decision))
            if before - after > least_gain(metric, scoring.scored):
                return self._tuned(values, fitted_calibration(scoring.scored, values, may_shift=False))
        return decision

    def _tuned(self, values: Floats, calibration: Calibration | None) -> Decision:
        may_weigh_classes = self._problem.dataset.target.is_imbalanced and self._setup.has_every_class
        if len(self.scoring.labels) == 2 or may_weigh_classes:
            return self.scoring.tuned(values, calibration)
        return Decision(calibration)

    @property
    def _may_calibrate(self) -> bool:
        is_own = self._setup.table.own_estimator is not None
        return self._problem.config.calibrate and self._setup.has_every_class and not is_own

    def gives_probabilities(self, trial: Trial) -> bool:
        if not (len(self.scoring.labels) and self._setup.keeps_probabilities):
            return False
        return bool(self._setup.builder.folds_to_calibrate) or hasattr(
            self._setup.builder.model(trial.params), "predict_proba"
        )
