"""The objective of a search on a table: one task for each fold."""

import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from bayesoptuna.config import Label
from bayesoptuna.evaluation.cache import process_cache
from bayesoptuna.evaluation.jobs import abandon_if_unwanted
from bayesoptuna.evaluation.objective import Measurement
from bayesoptuna.guide import Sweep, variants
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.metrics import Metric
from bayesoptuna.models.quick_scores import Truth
from bayesoptuna.models.recipe import Recipe
from bayesoptuna.models.shortcuts.base import PreparedFold, Shortcut
from bayesoptuna.space import Floats, Params
from bayesoptuna.tables.split import Fold


class FoldObjective:
    """Holds the training rows only, so nothing in a search can see the test rows."""

    def __init__(
        self,
        features: pd.DataFrame,
        target: NDArray[Any],
        folds: list[Fold],
        recipe: Recipe,
        metric: Metric,
        positive: Label | None,
    ) -> None:
        self._matrices = FoldMatrices(features, recipe.preprocessing)
        self._folds = folds
        self._recipe = recipe
        self._metric = metric
        self._scorer = metric.scorer(positive)
        self._target: NDArray[Any]
        self._labels: NDArray[Any]
        is_classification = metric.task_type == "classification"
        self._target, self._labels = (
            pd.factorize(target, sort=True) if is_classification else (target, np.empty(0))
        )
        self._positive = 1 if positive is None else list(self._labels).index(positive)

    @property
    def task_count(self) -> int:
        return len(self._folds)

    def measure(self, params: Params, sweep: Sweep, task: int, carry: Any = None) -> Measurement:
        shortcut, classes = self._recipe.shortcut_for(params), len(self._labels)
        if shortcut and (
            not classes or np.bincount(self._target[self._folds[task][0]], minlength=classes).all()
        ):
            return self._measure_quickly(shortcut, params, sweep, task, carry)
        # Without a shortcut each variant would be a fit of its own, so the last stands in for the rest.
        *others, last = variants(params, sweep)
        found = self.measure_model(self._recipe.model(last), task)
        return replace(
            found, scores=[*found.scores] * (len(others) + 1), inexact=frozenset(range(len(others)))
        )

    def measure_model(self, model: Any, task: int) -> Measurement:
        """The plain way, for any model."""
        y_fit, y_score = (
            self._labels[self._target[rows]] if len(self._labels) else self._target[rows]
            for rows in self._folds[task]
        )
        with _converging() as has_converged:
            x_fit, x_score = self._matrices_of(task)
            score = float(self._scorer(model.fit(x_fit, y_fit), x_score, y_score))
        return Measurement([score], self._recipe.typical_work(), has_converged())

    def _measure_quickly(
        self, shortcut: Shortcut, params: Params, sweep: Sweep, task: int, carry: Any
    ) -> Measurement:
        model, (fit_rows, score_rows) = self._recipe.checked_model(params), self._folds[task]
        if sweep:
            # These parameters have only lower limits.
            self._recipe.checked_model({name: values[0] for name, values in sweep.items()})
        truth = Truth(self._target[score_rows], len(self._labels), self._positive)
        scores, inexact = [], set()
        with (
            _converging() as has_converged,
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            x_fit, x_score = self._matrices_of(task)
            fold = PreparedFold(
                x_fit,
                self._target[fit_rows],
                x_score,
                truth.classes,
                lambda key, make: self._remember((task, key), make),
                carry,
            )
            values = {name: sweep.get(name, [getattr(model, name)]) for name in shortcut.sweeps}
            for place, outcome in enumerate(shortcut.outcomes(model, fold, values)):
                scores.append(float(self._metric.quick_score(truth, outcome.prediction)))
                if not outcome.is_exact:
                    inexact.add(place)
                abandon_if_unwanted()
        return Measurement(scores, outcome.work, has_converged(), frozenset(inexact), outcome.carry)

    def _matrices_of(self, task: int) -> tuple[Floats, Floats]:
        def prepare() -> tuple[Floats, Floats]:
            matrices = self._matrices.of(self._folds[task])
            for matrix in matrices:
                # Every later trial shares these, so a model that writes to its input must copy it first.
                matrix.flags.writeable = False
            return matrices

        found: tuple[Floats, Floats] = self._remember(task, prepare)
        return found

    def _remember(self, key: Hashable, make: Callable[[], Any]) -> Any:
        return process_cache().get(self._cache_owner, key, make)

    @cached_property
    def _cache_owner(self) -> object:
        """Made in the worker, whose cache is cleared of this objective's values when it lets the objective go."""
        owner = object()
        weakref.finalize(self, process_cache().forget, owner)
        return owner


@contextmanager
def _converging() -> Iterator[Callable[[], bool]]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield lambda: not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
