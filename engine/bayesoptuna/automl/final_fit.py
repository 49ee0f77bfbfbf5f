"""After the search: fit on the training rows and score the test rows, once."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch, _safe_indexing

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.model_setup import ModelSetup
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.core.config import Label
from bayesoptuna.data.split import Rows
from bayesoptuna.models.model_output import ModelOutput, model_output
from bayesoptuna.models.threshold import with_threshold
from bayesoptuna.search.execution.base import JobQueue, run_all

# The noise of a score is estimated from so many parts of the test rows, of at most this size.
PARTS, PART_ROWS = 10, 500
# For a model that is slow to predict, the parts shrink until they take this much work, but not below so many rows.
NOISE_WORK, FEWEST_PART_ROWS = 2e5, 50


@dataclass(frozen=True)
class Fitted:
    """The outcome of a final fit.

    `test_score` is None if there are no test rows, or the metric is undefined on them.
    """

    test_score: float | None
    pipeline: Pipeline | None = None
    test_output: ModelOutput | None = None


@dataclass(frozen=True)
class _TestRows:
    """The test rows as the first steps have prepared them, and the `threshold` by which a model is to classify them."""

    scorer: Any
    matrix: Any
    target: Any
    positive: Label | None = None
    threshold: float | None = None

    def scored(self, own_steps: Pipeline) -> Fitted:
        deciding = with_threshold(own_steps, self.threshold, self.positive)
        return Fitted(self.score(deciding), deciding)

    def score(self, model: Any) -> float | None:
        score = math.nan
        # Some metrics are undefined on test rows that lack a class.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            score = float(self.scorer(model, self.matrix, self.target)) if len(self.target) else score
        return score if math.isfinite(score) else None

    def baseline(self, model: Any) -> Fitted:
        """The model is dropped, as it serves only for comparison."""
        return Fitted(self.score(model), test_output=model_output(model, self.matrix))


class FinalFit:
    """Fits models on the training rows at the positions `rows`, and scores them on the test rows.

    Every model comes after the same first steps, which are fitted here. Its own steps are fitted by a worker, on the
    rows that the worker already holds.
    """

    def __init__(self, setup: ModelSetup, rows: Rows) -> None:
        self._setup, self._rows, split = setup, rows, setup.table.dataset.split
        self._first_steps = Pipeline(setup.builder.preprocessing.steps())
        train, test = setup.rows(self._enough_to_prepare(split.train[rows])), setup.rows(split.test)
        with warnings.catch_warnings(action="ignore"):
            self._first_steps.fit(train.features, train.target)
            matrix = self._first_steps.transform(test.features) if len(split.test) else None
        positive = split.target.positive_class
        self._test = _TestRows(setup.metric.scorer(positive), matrix, test.target, positive)

    def run(
        self,
        executor: JobQueue[CrossValidationObjective],
        parts: Sequence[Pipeline],
        vote: Any = None,
        untuned: Pipeline | None = None,
        thresholds: tuple[float | None, float | None] = (None, None),
        saved_models: Sequence[str | None] = (),
    ) -> tuple[Fitted, Fitted | None]:
        """Fit the best trial and the untuned model side by side.

        `parts` has the best trial's own steps, or for an ensemble the members of its `vote`. `saved_models` are
        their trials' models, if those were fitted on the same rows. `thresholds` are those of the two models.
        """
        own_test, untuned_test = (replace(self._test, threshold=each) for each in thresholds)
        test = own_test if vote is None else None
        calls = [partial(_fit, self._rows, *part, test) for part in zip_longest(parts, saved_models)]
        others = [partial(_fit_baseline, self._rows, untuned, untuned_test)] if untuned else []
        results = run_all(executor, [*calls, *others])
        own, rest = results[: len(calls)], results[len(calls) :]
        if errors := [result.error for result in own if result.value is None]:
            raise SearchFailedError(f"The best trial could not be fitted on all training rows. {errors[0]}")
        done = [result.value for result in own if result.value]
        fitted = done[0] if vote is None else own_test.scored(_assembled(vote, done))
        assert fitted.pipeline is not None
        pipeline = Pipeline([*self._first_steps.steps, *fitted.pipeline.steps])
        return Fitted(fitted.test_score, pipeline), rest[0].value if rest else None

    def blind_baseline(self) -> Fitted:
        """Fit and score the model that ignores every column."""
        split = self._setup.table.dataset.split
        target = split.target.values[split.train[self._rows]]
        return self._test.baseline(self._setup.metric.baseline().fit(np.zeros((len(target), 1)), target))

    def one_split_noise(self, fitted: Pipeline) -> float:
        """The standard error of the gap between the test score and that on one validation split, or else 0."""
        split, test = self._setup.table.dataset.split, self._test
        builder = self._setup.builder
        work = builder.chosen.family.prediction_work(builder.untuned_settings, builder.shape)
        affordable = max(FEWEST_PART_ROWS, int(NOISE_WORK / (PARTS * work)))
        if split.cv > 1 or (size := min(PART_ROWS, affordable, len(split.test) // PARTS)) < 2:
            return 0.0
        parts = np.random.default_rng(0).permutation(len(split.test))[: PARTS * size].reshape(PARTS, size)
        own_steps = fitted[len(self._first_steps) :]
        scores = [
            _TestRows(test.scorer, _safe_indexing(test.matrix, rows), test.target[rows]).score(own_steps)
            for rows in parts
        ]
        known = [score for score in scores if score is not None]
        rows = size / len(split.test) + size / len(split.folds[0][1])
        return float(np.std(known, ddof=1) * math.sqrt(rows)) if len(known) > 1 else 0.0

    def _enough_to_prepare(self, rows: Rows) -> Rows:
        """In a search of all models the first steps learn only the categories' levels, so a row of each is enough."""
        plan, features = self._setup.builder.preprocessing, self._setup.table.dataset.features
        if not plan.layout:
            return rows
        is_needed = np.arange(len(rows)) == 0
        for column in features:
            if column.name in plan.categories:
                is_needed |= ~pd.Index(column.codes[rows]).duplicated()
        return rows[is_needed]


def _assembled(vote: Any, members: Sequence[Fitted]) -> Pipeline:
    """The ensemble that its own `fit` would make from these members."""
    vote.estimators_ = [member.pipeline for member in members]
    vote.named_estimators_ = Bunch(**dict(zip(vote.named_estimators, vote.estimators_, strict=True)))
    if is_classifier(vote):
        vote.le_ = LabelEncoder().fit(vote.estimators_[0].classes_)
        vote.classes_ = vote.le_.classes_
    return Pipeline([("model", vote)])


def _fit(
    rows: Rows,
    own_steps: Pipeline,
    saved_model: str | None,
    test: _TestRows | None,
    objective: CrossValidationObjective,
) -> Fitted:
    objective.fit(own_steps, rows, saved_model)
    return test.scored(own_steps) if test else Fitted(None, own_steps)


def _fit_baseline(
    rows: Rows, own_steps: Pipeline, test: _TestRows, objective: CrossValidationObjective
) -> Fitted:
    objective.fit(own_steps, rows)
    return test.baseline(with_threshold(own_steps, test.threshold, test.positive))
