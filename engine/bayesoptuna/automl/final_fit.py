"""After the search: fit on all training rows and score the test rows, once."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from bayesoptuna.models.model_output import ModelOutput, model_output


@dataclass(frozen=True)
class FinalFit:
    scorer: Any
    x_train: pd.DataFrame
    y_train: NDArray[Any]
    x_test: pd.DataFrame
    y_test: NDArray[Any]

    def fit_and_score(self, pipeline: Pipeline) -> tuple[Pipeline, float | None]:
        score = math.nan
        with warnings.catch_warnings(action="ignore"):
            pipeline.fit(self.x_train, self.y_train)
            # Some metrics are undefined on test rows that lack a class.
            with suppress(ValueError):
                score = float(self.scorer(pipeline, self.x_test, self.y_test))
        return pipeline, score if math.isfinite(score) else None

    def score_and_predict(self, pipeline: Pipeline) -> tuple[float | None, ModelOutput]:
        """For a model that is only there to be compared with, and is not kept."""
        return self.fit_and_score(pipeline)[1], model_output(pipeline, self.x_test)
