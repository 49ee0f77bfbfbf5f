"""Scores predictions for the rows of the search's folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.core.decision import UNCHANGED, Calibration, Decision
from bayesoptuna.core.trial import Member
from bayesoptuna.data.split import Fold, Rows
from bayesoptuna.data.target import Target
from bayesoptuna.models.decisions.steps import decided
from bayesoptuna.models.decisions.tuning import tuned_decision
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import Metric
from bayesoptuna.space import Floats

# The share of the loss that is given up to predict each row a microsecond sooner.
LOSS_FOR_WORK = 2e-4


class FoldScorer:
    """Holds the training rows' target, with classes as their indices in `labels`, and their weights.

    `metric` is what the search reports, and `guide` what it ranks its trials by.
    """

    def __init__(self, target: Target, train: Rows, folds: list[Fold], metric: Metric, guide: Metric) -> None:
        self.folds, self.metric, self.guide, self.positive = folds, metric, guide, target.positive_class
        self.target: NDArray[Any] = target.values[train]
        self.labels: NDArray[Any] = np.empty(0)
        if target.class_sizes:
            self.target, self.labels = pd.factorize(self.target, sort=True)
        place = 1 if self.positive is None else list(self.labels).index(self.positive)
        self.train = Truth(self.target, len(self.labels), place, self.labels, target.weights_of(train))
        self.truths = [self.train.take(scored) for _, scored in folds]
        # The scored rows of all folds, one fold after another.
        self.scored = self.train.take(np.concatenate([scored for _, scored in folds]))

    def labelled(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """The target of these rows, with the original class labels."""
        values: NDArray[Any] = self.target[rows]
        return self.labels[values] if len(self.labels) else values

    def by_fold(self, metric: Metric, values: Floats, decision: Decision = UNCHANGED) -> list[float]:
        """Each fold's score, from the predictions of all folds or of the first few, one after another."""
        parts = np.split(values, np.cumsum([len(truth.values) for truth in self.truths[:-1]]))
        return [
            float(metric.fast_score(truth, decided(decision, part, truth.positive)))
            for truth, part in zip(self.truths, parts, strict=True)
            if len(part)
        ]

    def tuned(self, values: Floats, calibration: Calibration | None = None) -> Decision:
        """The decision that suits the probabilities of the first folds, after this calibration."""
        calibrated = decided(Decision(calibration), values, self.scored.positive).probabilities()
        found = tuned_decision(self.metric, self.scored.take(slice(len(values))), calibrated)
        return replace(found, calibration=calibration)

    def pooled(self, values: Floats) -> float:
        """The guide's score of all folds' rows together."""
        return float(self.guide.fast_score(self.scored, Averages(values)))

    def merit(self, guide_score: float, prediction_work: float) -> float:
        """The score, less a little for a model that is slow to predict. It chooses rounds and an ensemble's members."""
        return guide_score - LOSS_FOR_WORK * prediction_work * abs(self.guide.loss(guide_score))


def weighted_mean(values: Sequence[Floats], members: Sequence[Member]) -> Floats:
    """The members' mean prediction, summed as scikit-learn's voting estimators sum it, so that ties fall alike."""
    weights = [member.weight for member in members]
    if values[0].ndim == 1:
        return np.asarray(np.average(np.asarray(values).T, axis=1, weights=weights))
    return np.asarray(np.average(np.asarray(values), axis=0, weights=weights))
