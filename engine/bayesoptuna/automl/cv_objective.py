"""The objective of a search on a table: one task for each fold."""

import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from bayesoptuna.core.config import Label
from bayesoptuna.core.suggestion import Sweep, variants
from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.data.split import Fold
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import FastPath, PreparedFold
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.metrics import Metric
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.search.execution.base import raise_if_cancelled
from bayesoptuna.search.execution.cache import process_cache
from bayesoptuna.search.objective import Measurement, Objective, Task
from bayesoptuna.space import Floats, Params


class CrossValidationObjective(Objective):
    """Scores parameters by cross-validation. It holds only the training rows, so a search cannot see the test rows."""

    def __init__(
        self,
        rows: LabelledRows,
        folds: list[Fold],
        pipeline_space: PipelineSpace,
        metric: Metric,
        positive: Label | None,
    ) -> None:
        self._matrices = FoldMatrices(rows.features, pipeline_space.default_builder.preprocessing)
        self._folds = folds
        self._pipeline_space = pipeline_space
        self._metric = metric
        self._scorer = metric.scorer(positive)
        self._target: NDArray[Any]
        self._labels: NDArray[Any]
        is_classification = metric.task_type == "classification"
        self._target, self._labels = (
            pd.factorize(rows.target, sort=True) if is_classification else (rows.target, np.empty(0))
        )
        self._positive = 1 if positive is None else list(self._labels).index(positive)

    @property
    def task_count(self) -> int:
        return len(self._folds)

    def measure(self, task: Task) -> Measurement:
        params, sweep, index = task.params, task.sweep, task.index
        builder, classes = self._pipeline_space.builder_for(params), len(self._labels)
        fast_path = builder.fast_path_for(params)
        has_every_class = (
            not classes or np.bincount(self._target[self._folds[index][0]], minlength=classes).all()
        )
        fold = self._prepared(builder, params, index, task.warm_state)
        if fast_path and has_every_class:
            return self._measure_by_fast_path(builder, fast_path, params, sweep, fold, index)
        # Without a fast path each variant of the sweep would need its own fit, so only the last is fitted. The others
        # get its score, marked as inexact.
        *others, last = variants(params, sweep)
        with _watch_convergence() as has_converged:
            score = self._score(builder.model(last), fold.x_fit, fold.x_score, index)
        return Measurement(
            [score] * (len(others) + 1),
            builder.typical_work(last),
            has_converged(),
            frozenset(range(len(others))),
        )

    def measure_baseline(self, task: Task) -> Measurement:
        """Score the model that ignores every column."""
        with _watch_convergence():
            return Measurement(
                [self._score(self._metric.baseline(), *self._matrices_of(task.index), task.index)]
            )

    def _score(self, model: Any, x_fit: Floats, x_score: Floats, index: int) -> float:
        y_fit, y_score = map(self._named_target, self._folds[index])
        return float(self._scorer(model.fit(x_fit, y_fit), x_score, y_score))

    def _named_target(self, rows: Any) -> NDArray[Any]:
        """The target of these rows, with the original class labels instead of class numbers."""
        return np.asarray(self._labels[self._target[rows]] if len(self._labels) else self._target[rows])

    def _measure_by_fast_path(
        self,
        builder: PipelineBuilder,
        fast_path: FastPath,
        params: Params,
        sweep: Sweep,
        fold: PreparedFold,
        index: int,
    ) -> Measurement:
        model = builder.checked_model(params)
        if sweep:
            # Swept parameters have only lower limits, so checking the smallest values is enough.
            builder.checked_model({name: values[0] for name, values in sweep.items()})
        truth = Truth(self._target[self._folds[index][1]], len(self._labels), self._positive)
        swept, scores, inexact = builder.of_model(sweep), [], set()
        values = {name: swept.get(name, [getattr(model, name)]) for name in fast_path.sweeps}
        with (
            _watch_convergence() as has_converged,
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            for place, outcome in enumerate(fast_path.outcomes(model, fold, values)):
                scores.append(float(self._metric.fast_score(truth, outcome.prediction)))
                if not outcome.is_exact:
                    inexact.add(place)
                raise_if_cancelled()
        return Measurement(
            scores,
            builder.step_work() + outcome.work,
            has_converged(),
            frozenset(inexact),
            outcome.warm_state,
        )

    def _prepared(
        self, builder: PipelineBuilder, params: Params, index: int, warm_state: Any
    ) -> PreparedFold:
        """The fold as the model sees it. Trials with the same feature step and step parameters share its output."""
        fit_rows, transformers = self._folds[index][0], builder.transformers(params)
        stage = (
            index,
            builder.step and builder.step.name,
            repr(builder.of_step(params)),
            *dict(transformers),
        )

        def transform() -> tuple[Floats, Floats]:
            (x_fit, x_score), steps = self._matrices_of(index), Pipeline(transformers)
            x_fit = steps.fit_transform(x_fit, self._named_target(fit_rows))
            # Checked here, because fast paths skip the models' own input checks.
            return _read_only(*(check_array(x, dtype=float) for x in (x_fit, steps.transform(x_score))))

        with _watch_convergence():
            x_fit, x_score = self._remember(stage, transform) if transformers else self._matrices_of(index)
        return PreparedFold(
            x_fit,
            self._target[fit_rows],
            x_score,
            len(self._labels),
            lambda key, make: self._remember((stage, key), make),
            warm_state,
        )

    def _matrices_of(self, index: int) -> tuple[Floats, Floats]:
        found: tuple[Floats, Floats] = self._remember(
            index, lambda: _read_only(*self._matrices.of(self._folds[index]))
        )
        return found

    def _remember(self, key: Hashable, make: Callable[[], Any]) -> Any:
        return process_cache().get(self._cache_owner, key, make)

    @cached_property
    def _cache_owner(self) -> object:
        """The token under which this objective's values are cached.

        It is created in the worker, whose cache drops those values when the objective is garbage-collected.
        """
        owner = object()
        weakref.finalize(self, process_cache().forget, owner)
        return owner


def _read_only(x_fit: Floats, x_score: Floats) -> tuple[Floats, Floats]:
    """Make both matrices read-only: later trials share them, so a model that writes to its input must copy it."""
    x_fit.flags.writeable = x_score.flags.writeable = False
    return x_fit, x_score


@contextmanager
def _watch_convergence() -> Iterator[Callable[[], bool]]:
    """Capture warnings, and yield a function that tells whether no `ConvergenceWarning` has been raised."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield lambda: not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
