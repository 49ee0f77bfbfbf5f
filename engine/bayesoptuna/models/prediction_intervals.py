"""Conformal prediction intervals, from a regressor's out-of-fold errors relative to their expected size."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import Pipeline

from bayesoptuna.models.preprocessing import LARGEST_NUMBER, columns_in, first_steps
from bayesoptuna.models.stored_model import is_of_installed_version
from bayesoptuna.space import Floats

INTERVALS_FILE = "intervals.joblib"
DEFAULT_COVERAGE = 0.9
# So many rows place a quantile to within half a percent.
MOST_ROWS = 5000
TREES, MOST_TRIED = 60, 30
# The expected error is raised by this share of the mean error, so that no interval is nearly empty.
LEAST_SHARE = 0.1


@dataclass(frozen=True)
class PredictionIntervals:
    """A `forest` that predicts the size of an error, from the prediction and the matrix that `steps` make.

    `ratios` are the out-of-fold errors over their expected size plus `least`, in ascending order.
    """

    steps: Pipeline
    forest: Any
    least: float
    ratios: Floats

    @classmethod
    def fitted(
        cls, model: Pipeline, rows: pd.DataFrame, predicted: Floats, actual: Floats
    ) -> PredictionIntervals:
        """Learn from the out-of-fold predictions for these rows."""
        steps, errors = first_steps(model), np.abs(actual - predicted)
        matrix = _matrix(steps, rows, predicted)
        forest = ExtraTreesRegressor(
            TREES,
            min_samples_leaf=max(5, round(0.25 * math.sqrt(len(errors)))),
            max_features=min(matrix.shape[1], MOST_TRIED),
            bootstrap=True,
            oob_score=True,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):
            forest.fit(matrix, errors)
        least = LEAST_SHARE * float(errors.mean()) or 1.0
        # Only the trees that were grown without a row say what to expect of it, as they would for a new one.
        return cls(steps, forest, least, np.sort(errors / (forest.oob_prediction_ + least)))

    @classmethod
    def load(cls, folder: Path) -> PredictionIntervals | None:
        return (
            cls(**joblib.load(path))
            if (path := folder / INTERVALS_FILE).exists() and is_of_installed_version(path)
            else None
        )

    def save(self, folder: Path) -> None:
        joblib.dump(vars(self), folder / INTERVALS_FILE)

    def can_cover(self, coverage: float) -> bool:
        return self._rank(coverage) <= len(self.ratios)

    def columns(self, rows: pd.DataFrame, predicted: Floats, coverage: float) -> dict[str, Floats]:
        """The limits between which the actual value lies for this share of new rows."""
        expected = self.forest.predict(_matrix(self.steps, rows, predicted)) + self.least
        margin = self.ratios[self._rank(coverage) - 1] * expected
        return {"predicted_low": predicted - margin, "predicted_high": predicted + margin}

    def _rank(self, coverage: float) -> int:
        return math.ceil(round((len(self.ratios) + 1) * coverage, 9))


def _matrix(steps: Pipeline, rows: pd.DataFrame, predicted: Floats) -> Floats:
    """The numbers among the prepared columns, and the prediction. Free text comes last, and is left out."""
    with warnings.catch_warnings(action="ignore"):
        prepared = steps.transform(rows)
    if isinstance(prepared, pd.DataFrame):
        # A user's own pipeline gets the table's columns as they are.
        prepared = prepared[columns_in(steps, "numbers")].apply(pd.to_numeric, errors="coerce")
    elif texts := len(columns_in(steps, "texts")):
        prepared = prepared[:, :-texts]
    return np.clip(np.column_stack([np.asarray(prepared, float), predicted]), -LARGEST_NUMBER, LARGEST_NUMBER)
