"""The objective of a search on a table: one task for each fold."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from bayesoptuna.evaluation.cache import Cache
from bayesoptuna.evaluation.objective import Measurement
from bayesoptuna.models.recipe import Recipe
from bayesoptuna.space import Floats, Params
from bayesoptuna.tables.split import Fold


@dataclass(frozen=True)
class PreparedFold:
    x_fit: Floats
    y_fit: NDArray[Any]
    x_score: Floats
    y_score: NDArray[Any]

    @property
    def nbytes(self) -> int:
        return self.x_fit.nbytes + self.x_score.nbytes


class FoldObjective:
    """Holds the training rows only, so nothing in a search can see the test rows."""

    def __init__(
        self, features: pd.DataFrame, target: NDArray[Any], folds: list[Fold], recipe: Recipe, scorer: Any
    ) -> None:
        self._features = features
        self._target = target
        self._folds = folds
        self._recipe = recipe
        self._scorer = scorer
        self._cache = Cache()

    @property
    def task_count(self) -> int:
        return len(self._folds)

    def measure(self, params: Params, task: int) -> Measurement:
        model = self._recipe.model(params)
        measurement = self.measure_model(model, task)
        return Measurement(measurement.score, self._recipe.work(model), measurement.converged)

    def measure_model(self, model: Any, task: int) -> Measurement:
        with warnings.catch_warnings(record=True, action="always") as caught:
            fold = self._cache.get(task, lambda: self._prepare(task))
            model.fit(fold.x_fit, fold.y_fit)
            score = float(self._scorer(model, fold.x_score, fold.y_score))
        converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return Measurement(score, converged=converged)

    def _prepare(self, task: int) -> PreparedFold:
        fit_rows, score_rows = self._folds[task]
        preprocess = Pipeline(self._recipe.preprocessing.steps())
        x_fit = preprocess.fit_transform(self._features.iloc[fit_rows])
        x_score = preprocess.transform(self._features.iloc[score_rows])
        for matrix in (x_fit, x_score):
            # Every later trial shares these, so a model that writes to its input must copy it first.
            np.asarray(matrix).flags.writeable = False
        return PreparedFold(x_fit, self._target[fit_rows], x_score, self._target[score_rows])
