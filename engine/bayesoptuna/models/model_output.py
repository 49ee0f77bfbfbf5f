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


def model_output(model: Any, rows: pd.DataFrame) -> ModelOutput:
    with warnings.catch_warnings(action="ignore"):
        probabilities, decision_scores = (
            getattr(model, method)(rows) if hasattr(model, method) else None
            for method in ("predict_proba", "decision_function")
        )
        predicted, classes = model.predict(rows), getattr(model, "classes_", None)
    if decision_scores is not None and decision_scores.ndim == 1:
        decision_scores = np.column_stack([-decision_scores, decision_scores])
    return ModelOutput(predicted, classes, probabilities, decision_scores)
