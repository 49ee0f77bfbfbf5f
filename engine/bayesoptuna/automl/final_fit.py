"""After the search: fit on all training rows and score the test rows, once."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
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
    """Fits models on all training rows and scores them on the test rows. It is sent to a worker.

    Every model comes after the same `first_steps`, which a worker fits only once. `own_steps` are the rest.
    """

    scorer: Any
    first_steps: Pipeline
    train: LabelledRows
    test: LabelledRows

    def fit(self, own_steps: Pipeline) -> Fitted:
        first_steps, matrix = self._prepared
        with warnings.catch_warnings(action="ignore"):
            # A step may write to its input.
            own_steps.fit(
                matrix.copy() if isinstance(matrix, pd.DataFrame) else np.copy(matrix), self.train.target
            )
        return Fitted(None, Pipeline([*first_steps.steps, *own_steps.steps]))

    def fit_best(self, own_steps: Pipeline) -> Fitted:
        return self._score(self.fit(own_steps).pipeline)

    def fit_baseline(self, own_steps: Pipeline) -> Fitted:
        """Fit a baseline and keep its test predictions. The model is dropped, as it serves only for comparison."""
        is_blind = isinstance(own_steps[-1], DummyClassifier | DummyRegressor)
        fitted = (
            own_steps.fit(self.train.features, self.train.target)
            if is_blind
            else self.fit(own_steps).pipeline
        )
        return Fitted(self._score(fitted).test_score, test_output=model_output(fitted, self.test.features))

    def assemble(self, vote: Any, members: Sequence[Fitted]) -> Fitted:
        """Score the ensemble that its own `fit` would make, from members that were fitted side by side."""
        shared, steps = (
            len(self.first_steps),
            [member.pipeline.steps for member in members if member.pipeline],
        )
        vote.estimators_ = [Pipeline(own[shared:]) for own in steps]
        vote.named_estimators_ = Bunch(**dict(zip(vote.named_estimators, vote.estimators_, strict=True)))
        if is_classifier(vote):
            vote.le_ = LabelEncoder().fit(vote.estimators_[0].classes_)
            vote.classes_ = vote.le_.classes_
        return self._score(Pipeline([*steps[0][:shared], ("model", vote)]))

    @cached_property
    def _prepared(self) -> tuple[Pipeline, Any]:
        first_steps = clone(self.first_steps)
        with warnings.catch_warnings(action="ignore"):
            return first_steps, first_steps.fit_transform(self.train.features, self.train.target)

    def _score(self, fitted: Pipeline) -> Fitted:
        score = math.nan
        # Some metrics are undefined on test rows that lack a class.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            score = float(self.scorer(fitted, self.test.features, self.test.target))
        return Fitted(score if math.isfinite(score) else None, fitted)
