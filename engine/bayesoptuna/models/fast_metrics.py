"""The metrics without scikit-learn's input checks, which take longer than many fits. Classes are numbered from 0."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesoptuna.models.fast_paths.base import Prediction
from bayesoptuna.space import Floats


@dataclass(frozen=True)
class Truth:
    """The true target of the scored rows, the number of classes (0 for regression) and the positive class.

    `labels` are the classes as the table has them, which only a user's own scorer needs. Without `weights`, all rows
    count alike.
    """

    values: NDArray[Any]
    classes: int
    positive: int
    labels: Any = ()
    weights: Floats | None = None

    def take(self, rows: Any) -> Truth:
        return replace(self, values=self.values[rows], weights=self.weights_of(rows))

    def weights_of(self, rows: Any) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def mean(self, of_each_row: NDArray[Any]) -> Any:
        return of_each_row.mean() if self.weights is None else of_each_row @ self.weights / self.weights.sum()


FastScore = Callable[[Truth, Prediction], Any]


def accuracy(truth: Truth, prediction: Prediction) -> Any:
    return truth.mean(prediction.point() == truth.values)


def _counts(truth: Truth, prediction: Prediction) -> tuple[NDArray[Any], ...]:
    """Three counts for each class: true positives, actual rows and predicted rows."""
    predicted = prediction.point()
    is_right = predicted == truth.values
    return (
        np.bincount(predicted[is_right], truth.weights_of(is_right), truth.classes),
        np.bincount(truth.values, truth.weights, truth.classes),
        np.bincount(predicted, truth.weights, truth.classes),
    )


def _f1_of_each_class(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return np.asarray(2 * right / np.maximum(np.finfo(float).tiny, actual + predicted))


def balanced_accuracy(truth: Truth, prediction: Prediction) -> Any:
    right, actual, _ = _counts(truth, prediction)
    occurs = actual > 0
    recalls = right[occurs] / actual[occurs]
    return recalls.mean()


def f1(truth: Truth, prediction: Prediction) -> Any:
    return _f1_of_each_class(*_counts(truth, prediction))[truth.positive]


def f1_macro(truth: Truth, prediction: Prediction) -> Any:
    # A class counts if any row has it, even one without weight.
    seen = np.bincount(np.concatenate([truth.values, prediction.point()]), minlength=truth.classes) > 0
    return _f1_of_each_class(*_counts(truth, prediction))[seen].mean()


def f1_weighted(truth: Truth, prediction: Prediction) -> Any:
    right, actual, predicted = _counts(truth, prediction)
    return _f1_of_each_class(right, actual, predicted) @ actual / actual.sum()


def neg_cost(false_negative: float, false_positive: float, truth: Truth, prediction: Prediction) -> Any:
    costs = np.where(truth.values == truth.positive, false_negative, false_positive)
    return -truth.mean(costs * (prediction.point() != truth.values))


def _weight_below(scores: Floats, weights: Floats | None, limits: Floats, side: Any) -> NDArray[Any]:
    """For each limit, the weight of the rows with a lower score. On the "right" side, equal scores count too."""
    if weights is None:
        return np.asarray(np.sort(scores).searchsorted(limits, side))
    order = np.argsort(scores)
    return np.asarray(np.append(0, weights[order].cumsum())[scores[order].searchsorted(limits, side)])


def _area(truth: Truth, positive: int, scores: Floats) -> Any:
    """The ROC AUC: the share of positive-negative pairs that are in the right order, with ties counting half."""
    is_positive = truth.values == positive
    others = partial(_weight_below, scores[~is_positive], truth.weights_of(~is_positive))
    limits = np.append(scores[is_positive], np.inf)
    # The last limit counts all negative rows.
    halves = others(limits, "left") + others(limits, "right")
    return truth.take(is_positive).mean(halves[:-1]) / np.float64(halves[-1])


def roc_auc(truth: Truth, prediction: Prediction) -> Any:
    return _area(truth, 1, prediction.ranking(1))


def roc_auc_ovr(truth: Truth, prediction: Prediction) -> Any:
    probabilities = prediction.probabilities()
    classes = range(truth.classes) if truth.classes > 2 else [1]
    return np.mean([_area(truth, number, probabilities[:, number]) for number in classes])


def average_precision(truth: Truth, prediction: Prediction) -> Any:
    """The mean, over the positive rows, of the precision among rows ranked at least as high."""
    scores, is_positive = -prediction.ranking(truth.positive), truth.values == truth.positive
    positives, own = truth.take(is_positive), scores[is_positive]
    found = _weight_below(own, positives.weights, own, "right")
    ranked = _weight_below(scores, truth.weights, own, "right")
    return positives.mean(found / np.maximum(np.finfo(float).tiny, ranked))


def neg_log_loss(truth: Truth, prediction: Prediction) -> Any:
    probabilities, tiny = prediction.probabilities(), np.finfo(float).eps
    if truth.classes == 2:
        given = np.where(truth.values == 1, probabilities[:, 1], 1 - probabilities[:, 1])
    else:
        given = probabilities[np.arange(len(truth.values)), truth.values]
    return truth.mean(np.log(np.clip(given, tiny, 1 - tiny)))


def neg_brier_score(truth: Truth, prediction: Prediction) -> Any:
    """The mean squared distance between the probabilities and the true class, halved for two classes."""
    probabilities = prediction.probabilities()
    given = probabilities[np.arange(len(truth.values)), truth.values]
    distance = truth.mean(np.einsum("ij,ij->i", probabilities, probabilities) - 2 * given) + 1
    return -distance / 2 if truth.classes == 2 else -distance


def neg_mean_squared_error(truth: Truth, prediction: Prediction) -> Any:
    return -truth.mean((truth.values - prediction.point()) ** 2)


def neg_root_mean_squared_error(truth: Truth, prediction: Prediction) -> Any:
    return -np.sqrt(-neg_mean_squared_error(truth, prediction))


def neg_mean_absolute_error(truth: Truth, prediction: Prediction) -> Any:
    return -truth.mean(np.abs(truth.values - prediction.point()))


def r2(truth: Truth, prediction: Prediction) -> Any:
    if len(truth.values) < 2:
        return np.nan
    error = -neg_mean_squared_error(truth, prediction)
    variance = truth.mean((truth.values - truth.mean(truth.values)) ** 2)
    return 1 - error / variance if variance else float(error == 0)
