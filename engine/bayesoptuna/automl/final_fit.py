"""After the search: fit on all training rows and score the test rows, once."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.models.model_output import ModelOutput, model_output


@dataclass(frozen=True)
class Fitted:
    """The outcome of a final fit.

    `test_score` is None if there are no test rows, or the metric is undefined on them.
    """

    test_score: float | None
    pipeline: Pipeline | None = None
    test_output: ModelOutput | None = None


@dataclass(frozen=True)
class FinalFit:
    """Fits a pipeline on all training rows and scores it on the test rows. It is sent to a worker."""

    scorer: Any
    train: LabelledRows
    test: LabelledRows

    def fit_best(self, pipeline: Pipeline) -> Fitted:
        score = math.nan
        with warnings.catch_warnings(action="ignore"):
            pipeline.fit(self.train.features, self.train.target)
            # Some metrics are undefined on test rows that lack a class.
            with suppress(ValueError):
                score = float(self.scorer(pipeline, self.test.features, self.test.target))
        return Fitted(score if math.isfinite(score) else None, pipeline)

    def fit_baseline(self, pipeline: Pipeline) -> Fitted:
        """Fit a baseline and keep its test predictions.

        The model itself is dropped, as it serves only for comparison.
        """
        return Fitted(
            self.fit_best(pipeline).test_score, test_output=model_output(pipeline, self.test.features)
        )
