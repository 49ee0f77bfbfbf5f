"""Tunes which class is predicted from given probabilities: by a threshold, or by a weight for each class."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from bayesoptuna.core.decision import UNCHANGED, Decision
from bayesoptuna.models.decisions.steps import decided
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import Metric
from bayesoptuna.space import Floats

# Even steps in log odds, from about 0.0001 to 0.9999.
CANDIDATES = [float(f"{each:.4g}") for each in expit(np.arange(-9, 9.1, 0.25))]
# A few rows make the scores jagged, so they are smoothed over about this many steps to each side.
SMOOTHING = 1.5
# Other decisions than the usual ones must gain this much over √rows, which for accuracy is about one standard error.
LEAST_GAIN = 0.5
# A class's weight is its rarity to one of these powers. With 1, true probabilities give the best balanced accuracy.
POWERS = (0.25, 0.5, 0.75, 1.0)


def tuned_decision(metric: Metric, truth: Truth, probabilities: Floats) -> Decision:
    if not metric.has_best_threshold:
        return UNCHANGED
    if truth.classes == 2:
        return Decision(threshold=tuned_threshold(metric, truth, probabilities))
    return Decision(class_weights=tuned_class_weights(metric, truth, probabilities))


def tuned_threshold(metric: Metric, truth: Truth, probabilities: Floats) -> float | None:
    """The threshold that does best on these rows, unless the usual one does about as well.

    The usual one is where the costs break even. Without costs it is None, which predicts the likeliest class.
    """

    def score_at(threshold: float | None) -> float:
        prediction = decided(Decision(threshold=threshold), probabilities, truth.positive)
        return float(metric.fast_score(truth, prediction))

    usual, chances = score_at(metric.break_even), np.sort(probabilities[:, truth.positive])
    # Thresholds with no row between them predict alike, so only the first of them is scored.
    _, first, alike = np.unique(chances.searchsorted(CANDIDATES), return_index=True, return_inverse=True)
    distinct: Sequence[float] = [score_at(CANDIDATES[place]) for place in first]
    scores = np.nan_to_num(np.take(distinct, alike), nan=usual)
    best = int(np.argmax(gaussian_filter1d(scores, SMOOTHING, mode="nearest")))
    is_better = scores[best] - usual > least_gain(metric, truth)
    # The two ends predict one class for all rows. An own scorer that is content with that counts one kind of mistake.
    at_ends = [score_at(end) for end in (0.0, math.inf) if metric.own_scorer]
    is_used = is_better and not any(score >= scores[best] for score in at_ends)
    return CANDIDATES[best] if is_used else metric.break_even


def tuned_class_weights(metric: Metric, truth: Truth, probabilities: Floats) -> tuple[float, ...]:
    """The weights that do best on these rows, or none if the likeliest class does about as well.

    They follow from the classes' sizes, since rare classes have too few rows to tune each one's weight.
    """
    sizes = np.bincount(truth.values, truth.weights, truth.classes)
    rarity = sizes.max() / np.where(sizes > 0, sizes, sizes.max())
    choices = [np.round(rarity**power, 2) for power in (0, *POWERS)]
    usual, *scores = (metric.fast_score(truth, Averages(probabilities * each)) for each in choices)
    best = int(np.argmax(scores))
    return tuple(choices[best + 1].tolist()) if scores[best] - usual > least_gain(metric, truth) else ()


def least_gain(metric: Metric, truth: Truth) -> float:
    return LEAST_GAIN * math.sqrt(math.prod(metric.costs) / len(truth.values))
