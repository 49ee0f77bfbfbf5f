"""After the search: fit on the training rows and predict the test rows, once."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.model_setup import ModelSetup
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.core.config import Label
from bayesoptuna.core.decision import UNCHANGED, Decision
from bayesoptuna.data.split import Rows
from bayesoptuna.models.decisions.steps import with_decision
from bayesoptuna.models.fitting import assembled, fit_weighted
from bayesoptuna.models.model_output import ModelOutput, model_output
from bayesoptuna.search.execution.base import JobQueue, run_all


@dataclass(frozen=True)
class Fitted:
    """The outcome of a final fit. It has no `test_output` if there are no test rows."""

    pipeline: Pipeline | None = None
    test_output: ModelOutput | None = None


@dataclass(frozen=True)
class _TestRows:
    """The test rows as the first steps have prepared them, and the `decision` by which a model is to classify them."""

    matrix: Any
    positive: Label | None
    only_predictions: bool
    decision: Decision = UNCHANGED

    def predicted(self, own_steps: Pipeline) -> Fitted:
        deciding = with_decision(own_steps, self.decision, self.positive)
        if self.matrix is None:
            return Fitted(deciding)
        return Fitted(deciding, model_output(deciding, self.matrix, self.only_predictions))


class FinalFit:
    """Fits models on the training rows at the positions `rows`, and predicts the test rows.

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
        self._test = _TestRows(matrix, split.target.positive_class, setup.metric.uses_only_predictions)

    def run(
        self,
        executor: JobQueue[CrossValidationObjective],
        parts: Sequence[Pipeline],
        vote: Any = None,
        untuned: Pipeline | None = None,
        decisions: tuple[Decision, Decision] = (UNCHANGED, UNCHANGED),
        saved_models: Sequence[str | None] = (),
    ) -> tuple[Fitted, ModelOutput | None]:
        """Fit the best trial and the untuned model side by side.

        `parts` has the best trial's own steps, or for an ensemble the members of its `vote`. `saved_models` are
        their trials' models, if those were fitted on the same rows. `decisions` are those of the two models.
        """
        own_test, untuned_test = (replace(self._test, decision=each) for each in decisions)
        test = own_test if vote is None else None
        calls = [partial(_fit, self._rows, *part, test) for part in zip_longest(parts, saved_models)]
        others = [partial(_fit_untuned, self._rows, untuned, untuned_test)] if untuned else []
        results = run_all(executor, [*calls, *others])
        own, rest = results[: len(calls)], results[len(calls) :]
        if errors := [result.error for result in own if result.value is None]:
            raise SearchFailedError(f"The best trial could not be fitted on all training rows. {errors[0]}")
        done = [result.value for result in own if result.value]
        members = [member.pipeline for member in done]
        fitted = (
            done[0] if vote is None else own_test.predicted(Pipeline([("model", assembled(vote, members))]))
        )
        assert fitted.pipeline is not None
        pipeline = Pipeline([*self._first_steps.steps, *fitted.pipeline.steps])
        other = rest[0].value if rest else None
        return Fitted(pipeline, fitted.test_output), other.test_output if other else None

    def blind_baseline(self) -> ModelOutput:
        """Fit the model that ignores every column, and predict the test rows."""
        split = self._setup.table.dataset.split
        model, rows = self._setup.metric.baseline(self._test.positive), split.train[self._rows]
        fit_weighted(
            model, np.zeros((len(rows), 1)), split.target.values[rows], split.target.weights_of(rows)
        )
        return model_output(model, np.zeros((len(split.test), 1)))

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


def _fit(
    rows: Rows,
    own_steps: Pipeline,
    saved_model: str | None,
    test: _TestRows | None,
    objective: CrossValidationObjective,
) -> Fitted:
    objective.fit(own_steps, rows, saved_model)
    return test.predicted(own_steps) if test else Fitted(own_steps)


def _fit_untuned(
    rows: Rows, own_steps: Pipeline, test: _TestRows, objective: CrossValidationObjective
) -> Fitted:
    """The model is dropped, so its output must serve every metric."""
    return Fitted(
        None, _fit(rows, own_steps, None, replace(test, only_predictions=False), objective).test_output
    )
