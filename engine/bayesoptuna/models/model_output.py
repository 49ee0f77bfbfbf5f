"""A fitted model's predictions for some rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.space import Floats


@dataclass(frozen=True)
class ModelOutput:
    """Predicted values or classes. `probabilities` and `decision_scores`, if any, have a column for each class."""

    predicted: NDArray[Any]
    classes: NDArray[Any] | None = None
    probabilities: Floats | None = None
    decision_scores: Floats | None = None

    def take(self, rows: NDArray[Any]) -> ModelOutput:
        probabilities, decision_scores = (
            None if part is None else part[rows] for part in (self.probabilities, self.decision_scores)
        )
        return ModelOutput(self.predicted[rows], self.classes, probabilities, decision_scores)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The predictions and probabilities as named columns, to add to a table."""
        if self.probabilities is None or self.classes is None:
            return {"predicted": self.predicted}
        named = zip((f"probability_{label}" for label in self.classes), self.probabilities.T, strict=True)
        return {"predicted": self.predicted, **dict(named)}


def model_output(model: Any, rows: pd.DataFrame, only_predictions: bool = False) -> ModelOutput:
    with warnings.catch_warnings(action="ignore"):
        probabilities, decision_scores = (
            getattr(model, method)(rows) if hasattr(model, method) and not only_predictions else None
            for method in ("predict_proba", "decision_function")
        )
        predicted, classes = model.predict(rows), getattr(model, "classes_", None)
    if decision_scores is not None and decision_scores.ndim == 1:
        decision_scores = np.column_stack([-decision_scores, decision_scores])
    return ModelOutput(predicted, classes, probabilities, decision_scores)


@dataclass(frozen=True)
class ClassIndices:
    """A fitted model's `Prediction` for some rows, with each class as its index in `labels`. A regressor has none."""

    model: Any
    rows: Any
    labels: NDArray[Any]

    def point(self) -> NDArray[Any]:
        predicted = np.ravel(self.model.predict(self.rows))
        return np.asarray(pd.Index(self.labels).get_indexer(predicted) if len(self.labels) else predicted)

    def probabilities(self) -> Floats:
        """A class that the model has not seen gets 0."""
        values = np.zeros((self.rows.shape[0], len(self.labels)))
        values[:, pd.Index(self.labels).get_indexer(self.model.classes_)] = self.model.predict_proba(
            self.rows
        )
        return values

    def ranking(self, positive: int) -> Floats:
        if not hasattr(self.model, "decision_function"):
            return self.probabilities()[:, positive]
        return np.asarray(self.model.decision_function(self.rows) * (1 if positive else -1))


@dataclass(frozen=True)
class GradedOutput:
    """What changes by degrees when a row does: a column of `values` for each class, or one of predicted values."""

    meaning: str
    classes: list[Any]
    values: Floats


def graded_output(model: Any, rows: pd.DataFrame) -> GradedOutput:
    """The predicted values, or else the probabilities, the decision scores or the votes, whichever the model has."""
    classes = np.asarray(getattr(model, "classes_", [])).tolist()
    with warnings.catch_warnings(action="ignore"):
        if not classes:
            return GradedOutput("Prediction", [], np.reshape(model.predict(rows), (-1, 1)))
        if hasattr(model, "predict_proba"):
            return GradedOutput("Probability", classes, model.predict_proba(rows))
    found = model_output(model, rows)
    if found.decision_scores is not None:
        return GradedOutput("Decision score", classes, found.decision_scores)
    return GradedOutput("Predicted share", classes, (found.predicted[:, None] == found.classes).astype(float))
