"""What a fitted model says of some rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.space import Floats


@dataclass(frozen=True)
class Guesses:
    """`chances` and `margins`, where the model has them, have a column for each of its `classes`."""

    predicted: NDArray[Any]
    classes: NDArray[Any] | None = None
    chances: Floats | None = None
    margins: Floats | None = None

    def take(self, rows: NDArray[Any]) -> "Guesses":
        chances, margins = (None if part is None else part[rows] for part in (self.chances, self.margins))
        return Guesses(self.predicted[rows], self.classes, chances, margins)

    def columns(self) -> dict[str, NDArray[Any]]:
        """As they are added to a table."""
        if self.chances is None or self.classes is None:
            return {"predicted": self.predicted}
        named = zip((f"probability_{label}" for label in self.classes), self.chances.T, strict=True)
        return {"predicted": self.predicted, **dict(named)}


def guesses_of(model: Any, rows: pd.DataFrame) -> Guesses:
    with warnings.catch_warnings(action="ignore"):
        chances, margins = (
            getattr(model, method)(rows) if hasattr(model, method) else None
            for method in ("predict_proba", "decision_function")
        )
        predicted, classes = model.predict(rows), getattr(model, "classes_", None)
    if margins is not None and margins.ndim == 1:
        margins = np.column_stack([-margins, margins])
    return Guesses(predicted, classes, chances, margins)
