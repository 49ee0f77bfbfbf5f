"""Scores predictions for the rows of the search's folds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.core.config import Label
from bayesoptuna.core.trial import Member, Trial
from bayesoptuna.data.split import Fold
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import Metric
from bayesoptuna.models.threshold import score_at, tuned_threshold
from bayesoptuna.space import Floats

# The share of the loss that is given up to predict each row a microsecond sooner.
LOSS_FOR_WORK = 2e-4


class FoldScorer:
    """Holds the training rows' target, with classes as their indices in `labels`.

    `metric` is what the search reports, and `guide` what it ranks its trials by.
    """

    def __init__(
        self, target: NDArray[Any], folds: list[Fold], metric: Metric, guide: Metric, positive: Label | None
    ) -> None:
        self.folds, self.metric, self.guide, self.scorer = folds, metric, guide, metric.scorer(positive)
        self.target: NDArray[Any]
        self.labels: NDArray[Any]
        is_classification = metric.task_type == "classification"
        self.target, self.labels = (
            pd.factorize(target, sort=True) if is_classification else (target, np.empty(0))
        )
        place = 1 if positive is None else list(self.labels).index(positive)
        self.truths = [
            Truth(self.target[scored], len(self.labels), place, self.labels) for _, scored in folds
        ]
        self._all = Truth(
            np.concatenate([truth.values for truth in self.truths]), len(self.labels), place, self.labels
        )

    def labelled(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """The target of these rows, with the original class labels."""
        values: NDArray[Any] = self.target[rows]
        return self.labels[values] if len(self.labels) else values

    def by_fold(self, metric: Metric, values: Floats, threshold: float | None = None) -> list[float]:
        """Each fold's score, from the predictions of all folds or of the first few, one after another."""
        parts = np.split(values, np.cumsum([len(truth.values) for truth in self.truths[:-1]]))
        return [
            score_at(threshold, metric, truth, part)
            for truth, part in zip(self.truths, parts, strict=True)
            if len(part)
        ]

    def threshold_for(self, values: Floats) -> float | None:
        """The decision threshold for the probabilities of the first folds. Only a guided search tunes one."""
        if self.guide is self.metric or not self.metric.has_best_threshold(len(self.labels)):
            return None
        return tuned_threshold(
            self.metric, replace(self._all, values=self._all.values[: len(values)]), values
        )

    def at_best_threshold(self, trial: Trial, outputs: Sequence[Floats]) -> Trial:
        """The trial with its scores at the threshold that suits its out-of-fold probabilities, if that is another."""
        if (
            not sum(map(len, outputs))
            or (threshold := self.threshold_for(values := np.concatenate(outputs))) is None
        ):
            return trial
        scores = self.by_fold(self.metric, values, threshold)
        return replace(
            trial,
            score=fmean(scores),
            fold_scores=scores,
            guide_scores=[*trial.ranking_scores],
            threshold=threshold,
        )

    def pooled(self, values: Floats) -> float:
        """The guide's score of all folds' rows together."""
        return float(self.guide.fast_score(self._all, Averages(values)))

    def merit(self, guide_score: float, prediction_work: float) -> float:
        """The score, less a little for a model that is slow to predict. It chooses rounds and an ensemble's members."""
        return guide_score - LOSS_FOR_WORK * prediction_work * abs(self.guide.loss(guide_score))


def weighted_mean(values: Sequence[Floats], members: Sequence[Member]) -> Floats:
    """The members' mean prediction, summed as scikit-learn's voting estimators sum it, so that ties fall alike."""
    weights = [member.weight for member in members]
    if values[0].ndim == 1:
        return np.asarray(np.average(np.asarray(values).T, axis=1, weights=weights))
    return np.asarray(np.average(np.asarray(values), axis=0, weights=weights))
