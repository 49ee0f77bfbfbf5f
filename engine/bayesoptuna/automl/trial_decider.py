"""Gives a finished trial its calibration and its threshold, and keeps the best trial's predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesoptuna.automl.out_of_fold import OutOfFold
from bayesoptuna.automl.problem import Problem
from bayesoptuna.core.decision import Decision
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.decisions.calibration import fitted_calibration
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
        if is_best:
            self._predictions.add(trial.number, np.concatenate(outputs))
        # An ensembler lets go of predictions itself. The earlier best is needed until this trial has been recorded.
        if is_best and best and not self._problem.makes_ensembles:
            self._predictions.drop(range(best.number))
        return self.decided(trial, outputs, is_best)

    def decided(self, trial: Trial, outputs: Sequence[Floats], may_be_fitted: bool = True) -> Trial:
        """The trial with its decision and the scores that follow. One that `may_be_fitted` is also calibrated."""
        is_guided = self.scoring.guide is not self.scoring.metric
        if not (sum(map(len, outputs)) and (may_be_fitted or is_guided) and self._gives_probabilities(trial)):
            return trial
        values = np.concatenate(outputs)
        decision = self._decision(values, may_be_fitted)
        if not decision:
            return trial
        scores = self.scoring.by_fold(self.scoring.metric, values, decision)
        return replace(trial.rescored(scores), decision=decision)

    def _decision(self, values: Floats, may_be_fitted: bool) -> Decision:
        scoring = self.scoring
        is_uneven, calibration = self._problem.dataset.target.is_imbalanced, None
        # The steps that calibrate or weigh classes take a fixed number of them, which every fit must therefore have.
        if may_be_fitted and self._setup.has_every_class and self._may_calibrate:
            may_shift = is_uneven or bool(scoring.metric.costs)
            calibration = fitted_calibration(scoring.scored, values, may_shift)
        if len(scoring.labels) == 2 or (is_uneven and self._setup.has_every_class):
            return scoring.tuned(values, calibration)
        return Decision(calibration)

    @property
    def _may_calibrate(self) -> bool:
        return self._problem.config.calibrate and self._setup.table.own_estimator is None

    def _gives_probabilities(self, trial: Trial) -> bool:
        if not (len(self.scoring.labels) and self._setup.keeps_probabilities):
            return False
        return bool(self._setup.builder.folds_to_calibrate) or hasattr(
            self._setup.builder.model(trial.params), "predict_proba"
        )
