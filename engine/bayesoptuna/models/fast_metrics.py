"""The metrics without scikit-learn's input checks, which take longer than many fits. Classes are numbered from 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesoptuna.models.fast_paths.base import Prediction
from bayesoptuna.space import Floats


@dataclass(frozen=True)
class Truth:
    """The true target of the scored rows, the number of classes (0 for regression) and the positive class.

    `labels` are the classes as the table has them, which only a user's own scorer needs.
    """

    values: NDArray[Any]
    classes: int
    positive: int
    labels: Any = ()


FastScore = Callable[[Truth, Prediction], Any]


def accuracy(truth: Truth, prediction: Prediction) -> Any:
    return np.count_nonzero(prediction.point() == truth.values) / len(truth.values)


def _counts(truth: Truth, prediction: Prediction) -> tuple[NDArray[Any], ...]:
    """Three counts for each class: true positives, actual rows and predicted rows."""
    predicted = prediction.point()
    return tuple(
        np.bincount(rows, minlength=truth.classes)
        for rows in (predicted[predicted == truth.values], truth.values, predicted)
    )


def balanced_accuracy(truth: Truth, prediction: Prediction) -> Any:
    right, actual, _ = _counts(truth, prediction)
    occurs = actual > 0
    recalls = right[occurs] / actual[occurs]
    return recalls.mean()


def f1(truth: Truth, prediction: Prediction) -> Any:
    right, actual, predicted = (count[truth.positive] for count in _counts(truth, prediction))
    return 2 * right / max(1, actual + predicted)


def f1_macro(truth: Truth, prediction: Prediction) -> Any:
    right, actual, predicted = _counts(truth, prediction)
    seen = actual + predicted > 0
    return np.mean(2 * right[seen] / (actual + predicted)[seen])


def f1_weighted(truth: Truth, prediction: Prediction) -> Any:
    right, actual, predicted = _counts(truth, prediction)
    return np.average(2 * right / np.maximum(1, actual + predicted), weights=actual)


def _area(is_positive: NDArray[np.bool_], scores: Floats) -> Any:
    """The ROC AUC: the share of positive-negative pairs that are in the right order, with ties counting half."""
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    halves = (
        negatives.searchsorted(positives, "left").sum() + negatives.searchsorted(positives, "right").sum()
    )
    return halves / np.float64(2 * len(positives) * len(negatives))


def roc_auc(truth: Truth, prediction: Prediction) -> Any:
    return _area(truth.values == 1, prediction.ranking(1))


def roc_auc_ovr(truth: Truth, prediction: Prediction) -> Any:
    probabilities = prediction.probabilities()
    classes = range(truth.classes) if truth.classes > 2 else [1]
    return np.mean([_area(truth.values == number, probabilities[:, number]) for number in classes])


def average_precision(truth: Truth, prediction: Prediction) -> Any:
    """The mean, over the positive rows, of the precision among rows ranked at least as high."""
    scores = -prediction.ranking(truth.positive)
    positives = np.sort(scores[truth.values == truth.positive])
    return np.mean(
        positives.searchsorted(positives, "right") / np.sort(scores).searchsorted(positives, "right")
    )


def neg_log_loss(truth: Truth, prediction: Prediction) -> Any:
    probabilities, tiny = prediction.probabilities(), np.finfo(float).eps
    if truth.classes == 2:
        given = np.where(truth.values == 1, probabilities[:, 1], 1 - probabilities[:, 1])
    else:
        given = probabilities[np.arange(len(truth.values)), truth.values]
    return np.log(np.clip(given, tiny, 1 - tiny)).mean()


def neg_brier_score(truth: Truth, prediction: Prediction) -> Any:
    """The mean squared distance between the probabilities and the true class, halved for two classes."""
    probabilities = prediction.probabilities()
    given = probabilities[np.arange(len(truth.values)), truth.values]
    distance = np.einsum("ij,ij", probabilities, probabilities) / len(given) - 2 * given.mean() + 1
    return -distance / 2 if truth.classes == 2 else -distance


def neg_mean_squared_error(truth: Truth, prediction: Prediction) -> Any:
    residuals = truth.values - prediction.point()
    return -(residuals @ residuals) / len(residuals)


def neg_root_mean_squared_error(truth: Truth, prediction: Prediction) -> Any:
    return -np.sqrt(-neg_mean_squared_error(truth, prediction))


def neg_mean_absolute_error(truth: Truth, prediction: Prediction) -> Any:
    return -np.abs(truth.values - prediction.point()).mean()


def r2(truth: Truth, prediction: Prediction) -> Any:
    if len(truth.values) < 2:
        return np.nan
    error, variance = -neg_mean_squared_error(truth, prediction), truth.values.var()
    return 1 - error / variance if variance else float(error == 0)
