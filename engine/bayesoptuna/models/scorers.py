"""Applies a scikit-learn scorer to predictions that have already been made."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator

from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Prediction
from bayesoptuna.space import Floats

Scorer = Callable[[Any, Any, Any], float]


class _FixedPredictions(BaseEstimator):  # type: ignore[misc]
    """Stands in for the fitted model. A regressor's `classes` are empty."""

    def __init__(self, prediction: Prediction, classes: NDArray[Any]) -> None:
        self.prediction, self.classes = prediction, classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if len(self.classes) else "regressor"
        return tags

    @property
    def classes_(self) -> NDArray[Any]:
        return self.classes

    def predict(self, _rows: Any) -> NDArray[Any]:
        return self.classes[self.prediction.point()] if len(self.classes) else self.prediction.point()

    def predict_proba(self, _rows: Any) -> NDArray[Any]:
        return self.prediction.probabilities()


def score_predictions(scorer: Scorer, truth: Truth, prediction: Prediction, classes: Any) -> float:
    """The scorer's value. Classes are given as their indices in `classes`, and the scorer sees no columns."""
    classes, no_columns = np.asarray(classes), range(len(truth.values))
    actual = classes[truth.values] if len(classes) else truth.values
    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        return float(
            weighted(scorer, truth.weights)(_FixedPredictions(prediction, classes), no_columns, actual)
        )


def weighted(scorer: Any, weights: Floats | None) -> Any:
    return scorer if weights is None else partial(scorer, sample_weight=weights)
