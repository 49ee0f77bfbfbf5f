"""The decision threshold: the probability from which a model of two classes predicts the positive one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from bayesoptuna.core.config import Label
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import Metric
from bayesoptuna.space import Floats

# Even steps in log odds, from about 0.0001 to 0.9999.
CANDIDATES = [float(f"{each:.4g}") for each in expit(np.arange(-9, 9.1, 0.25))]
# A few rows make the scores jagged, so they are smoothed over about this many steps to each side.
SMOOTHING = 1.5
# Another threshold must gain this much over √rows, which for accuracy is about one standard error.
LEAST_GAIN = 0.5


@dataclass(frozen=True)
class Thresholded(Averages):
    """Probabilities whose predicted class follows from a `threshold` on that of the `positive` class."""

    threshold: float
    positive: int

    def point(self) -> NDArray[Any]:
        return np.where(self.values[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)


def score_at(threshold: float | None, metric: Metric, truth: Truth, values: Floats) -> float:
    """The score of predictions or probabilities. With no `threshold`, the likeliest class is predicted."""
    prediction = Averages(values) if threshold is None else Thresholded(values, threshold, truth.positive)
    return float(metric.fast_score(truth, prediction))


def tuned_threshold(metric: Metric, truth: Truth, probabilities: Floats) -> float | None:
    """The threshold that does best on these rows, or None if the likeliest class does about as well."""
    usual, chances = score_at(None, metric, truth, probabilities), np.sort(probabilities[:, truth.positive])
    # Thresholds with no row between them predict alike, so only the first of them is scored.
    _, first, alike = np.unique(chances.searchsorted(CANDIDATES), return_index=True, return_inverse=True)
    distinct: Sequence[float] = [score_at(CANDIDATES[place], metric, truth, probabilities) for place in first]
    scores = np.nan_to_num(np.take(distinct, alike), nan=usual)
    best = int(np.argmax(gaussian_filter1d(scores, SMOOTHING, mode="nearest")))
    is_better = scores[best] - usual > LEAST_GAIN / math.sqrt(len(chances))
    # The two ends predict one class for all rows. An own scorer that is content with that counts one kind of mistake.
    at_ends = [score_at(end, metric, truth, probabilities) for end in (0.0, math.inf) if metric.own_scorer]
    return CANDIDATES[best] if is_better and not any(score >= scores[best] for score in at_ends) else None


def with_threshold(fitted: Pipeline, threshold: float | None, positive: Label | None) -> Pipeline:
    """The pipeline with its fitted model inside a `FixedThresholdClassifier`, as fitting that would leave it."""
    if threshold is None:
        return fitted
    *steps, (name, model) = fitted.steps
    deciding = FixedThresholdClassifier(
        model, threshold=threshold, pos_label=positive, response_method="predict_proba"
    )
    deciding.estimator_ = model
    return Pipeline([*steps, (name, deciding)])
