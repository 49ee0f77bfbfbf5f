"""After the search: fit on all training rows and score the test rows, once."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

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
        return self.score(self.fit(pipeline).pipeline)

    def fit(self, pipeline: Pipeline) -> Fitted:
        with warnings.catch_warnings(action="ignore"):
            return Fitted(None, pipeline.fit(self.train.features, self.train.target))

    def score(self, fitted: Pipeline) -> Fitted:
        score = math.nan
        # Some metrics are undefined on test rows that lack a class.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            score = float(self.scorer(fitted, self.test.features, self.test.target))
        return Fitted(score if math.isfinite(score) else None, fitted)

    def fit_baseline(self, pipeline: Pipeline) -> Fitted:
        """Fit a baseline and keep its test predictions.

        The model itself is dropped, as it serves only for comparison.
        """
        return Fitted(
            self.fit_best(pipeline).test_score, test_output=model_output(pipeline, self.test.features)
        )


def member_pipelines(ensemble: Pipeline) -> list[Pipeline]:
    """Each member of an unfitted ensemble behind the shared steps, so that workers can fit them side by side."""
    return [Pipeline([*ensemble.steps[:-1], ("member", member)]) for _, member in ensemble[-1].estimators]


def assembled(ensemble: Pipeline, fitted: Sequence[Pipeline]) -> Pipeline:
    """The ensemble as its own `fit` would leave it, from its fitted `member_pipelines`."""
    vote = ensemble[-1]
    vote.estimators_ = [pipeline[-1] for pipeline in fitted]
    vote.named_estimators_ = Bunch(**dict(zip(vote.named_estimators, vote.estimators_, strict=True)))
    if is_classifier(vote):
        vote.le_ = LabelEncoder().fit(vote.estimators_[0].classes_)
        vote.classes_ = vote.le_.classes_
    return Pipeline([*fitted[0].steps[:-1], ("model", vote)])
