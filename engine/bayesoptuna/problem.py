"""A table and a config, checked and turned into everything that a search needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError, unknown_name
from bayesoptuna.evaluation.final_fit import FinalFit
from bayesoptuna.evaluation.folds import FoldObjective
from bayesoptuna.events import DataSummary, Event, Plan
from bayesoptuna.guide import Guide
from bayesoptuna.models.catalogue import Model, choose_model
from bayesoptuna.models.features import matrix_shape, plan_preprocessing, preprocessing_notices
from bayesoptuna.models.metrics import Metric, find_metric
from bayesoptuna.models.recipe import Recipe
from bayesoptuna.notice import Notice
from bayesoptuna.optimizers.engines import find_engine, settle
from bayesoptuna.space import ParamSpec, is_literal
from bayesoptuna.tables.dataset import Dataset, build_dataset, with_exact_names
from bayesoptuna.tables.frames import frame_checksum, tidy
from bayesoptuna.tables.source import source_of
from bayesoptuna.tables.target import Target
from bayesoptuna.text import listed

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class _Table:
    """What problems on the same rows and folds have in common."""

    given: pd.DataFrame
    tidied: pd.DataFrame
    dataset: Dataset

    @cached_property
    def checksum(self) -> str:
        return frame_checksum(self.tidied)


class Problem:
    """`config` has every default filled in. Raises `InputError` for whatever would keep the search from running."""

    def __init__(self, table: _Table, asked: AutoMLConfig, own_estimator: Any) -> None:
        self._table, self._asked = table, asked
        self.table, self.dataset, self.own_estimator = table.given, table.dataset, own_estimator
        target = self.dataset.target
        model = choose_model(asked.model_name, own_estimator, target.task_type)
        metric_name = asked.metric or _default_metric(target)
        self.metric, metric_notices = find_metric(metric_name, target.task_type, len(target.class_sizes))
        _check_folds(self.dataset, self.metric)
        self.recipe = _recipe(table, asked, model, self.metric)

        engines_space = find_engine(asked.engine).optimizer_class().default_space
        space = asked.space or engines_space(asked) or model.family.space(self.recipe.shape)
        _check_space(space, self.recipe.untuned)
        chosen = {
            "task_type": target.task_type,
            "model_name": model.name,
            "metric": metric_name,
            "space": space,
        }
        self.config, engine_notices = settle(asked.replace(**chosen, positive_class=target.positive_class))
        source = source_of(table.given)
        self.notices = [
            *(source.notices if source else ()),
            *self.dataset.notices,
            *preprocessing_notices(self.recipe.preprocessing, self.dataset),
            *metric_notices,
            *_choice_notices(asked, target, self.metric, self.recipe),
            *engine_notices,
        ]

    def vary(self, **changes: Any) -> "Problem":
        """With another model, space, engine or budget, but the same rows and folds."""
        return Problem(self._table, self._asked.replace(**changes), self.own_estimator)

    def opening_events(self) -> list[Event]:
        target, split = self.dataset.target, self.dataset.split
        summary = DataSummary(
            checksum=self._table.checksum,
            task_type=target.task_type,
            features=self.recipe.preprocessing.columns,
            classes=[str(label) for label in target.class_sizes],
            train_rows=len(split.train),
            test_rows=len(split.test),
            folds=split.description,
        )
        own_code = self.own_estimator is not None or not is_literal(
            [spec.choices for spec in self.config.space or []]
        )
        return [Plan(self.config, self.metric.name, data=summary, own_code=own_code), *self.notices]

    def default_name(self) -> str:
        return f"{self.config.target} with {self.config.model_name}"

    def objective(self, fresh_rounds: int = 0) -> FoldObjective:
        """On the search's folds, or on that many fresh sets of them."""
        split = self.dataset.split
        fresh = [fold for number in range(fresh_rounds) for fold in split.folding(number + 1)]
        return FoldObjective(
            *self._rows(split.train),
            fresh or split.folds,
            self.recipe,
            self.metric,
            self.dataset.target.positive_class,
        )

    def guide(self) -> Guide:
        return self.recipe.guide(spec.name for spec in self.config.space or [])

    def final_fit(self) -> FinalFit:
        split = self.dataset.split
        return FinalFit(self.recipe, self._scorer(), *self._rows(split.train), *self._rows(split.test))

    def baseline(self) -> Any:
        """The best guess that ignores every column."""
        if self.dataset.target.class_sizes:
            return DummyClassifier(strategy="prior")
        return DummyRegressor(strategy="median" if "absolute" in self.metric.name else "mean")

    def _scorer(self) -> Any:
        return self.metric.scorer(self.dataset.target.positive_class)

    def _rows(self, positions: Any) -> tuple[pd.DataFrame, Any]:
        features, target = self._table.tidied[self.recipe.preprocessing.columns], self.dataset.target
        return features.take(target.rows[positions]), target.values[positions]


def prepare(table: pd.DataFrame, config: AutoMLConfig, own_estimator: Any = None) -> Problem:
    tidied = tidy(table)
    config = with_exact_names(tidied, config)
    is_named = config.model_name or own_estimator is not None
    model_task = choose_model(config.model_name, own_estimator).task_type if is_named else None
    dataset = build_dataset(tidied, config, model_task)
    return Problem(_Table(table.copy(deep=False), tidied, dataset), config, own_estimator)


def _default_metric(target: Target) -> str:
    if target.task_type == "regression":
        return "r2"
    return "balanced_accuracy" if target.is_imbalanced else "accuracy"


def _recipe(table: _Table, config: AutoMLConfig, model: Model, metric: Metric) -> Recipe:
    dataset, name_columns = table.dataset, list(table.given.columns) != list(table.tidied.columns)
    preprocessing = plan_preprocessing(dataset, config.standardize, name_columns)
    shape = matrix_shape(preprocessing, dataset)
    untuned = model.untuned(shape, config.seed)
    calibration_folds = None
    if metric.needs_probabilities and not hasattr(untuned, "predict_proba"):
        labels = dataset.target.values[dataset.split.train]
        rarest = min(pd.Series(labels[rows]).value_counts().min() for rows, _ in dataset.split.folds)
        calibration_folds = int(np.clip(rarest, 2, CALIBRATION_FOLDS))
    return Recipe(preprocessing, untuned, model.family, shape, calibration_folds)


def _check_space(space: list[ParamSpec], estimator: Any) -> None:
    known = estimator.get_params()
    for spec in space:
        if spec.name not in known:
            raise unknown_name(
                f"parameter of {type(estimator).__name__}", spec.name, known, f"space.{spec.name}"
            )


def _check_folds(dataset: Dataset, metric: Metric) -> None:
    """Folds by group or by time can lack a class, which would fail every trial."""
    classes = set(dataset.target.class_sizes)
    labels = dataset.target.values[dataset.split.train]
    for fit_rows, score_rows in dataset.split.folds:
        if min(len(fit_rows), len(score_rows)) < 2:
            raise InputError("A fold has fewer than two rows; use fewer folds.", "cv")
        if not classes:
            continue
        fitted, scored = set(pd.unique(labels[fit_rows])), set(pd.unique(labels[score_rows]))
        if len(fitted) < 2:
            raise InputError(
                f"A fold would be fitted on the class {listed(fitted)} alone; use fewer folds.", "cv"
            )
        if metric.needs_every_class and (absent := classes - (fitted & scored)):
            raise InputError(
                f"{metric.name} needs every class in every fold, but one lacks {listed(sorted(absent))}; "
                "use fewer folds or a metric such as balanced_accuracy.",
                "metric",
            )


def _choice_notices(config: AutoMLConfig, target: Target, metric: Metric, recipe: Recipe) -> Iterator[Notice]:
    if config.metric is None and target.is_imbalanced:
        sizes = target.class_sizes.values()
        message = (
            f"The classes are uneven ({min(sizes):,} to {max(sizes):,} rows), so the metric is {metric.name}: "
            "plain accuracy would reward ignoring the rare ones."
        )
        yield Notice("metric_for_imbalance", message, "Choose another metric to overrule this.")
    if metric.two_classes_only and config.positive_class is None:
        message = f"{metric.name} is measured for the positive class '{target.positive_class}'."
        yield Notice("positive_class", message, "Set the positive class to measure the other one.")
    seconds = recipe.typical_work() * config.cv / 1e6
    if config.trial_timeout and seconds > max(config.trial_timeout, 10):
        message = (
            f"{type(recipe.untuned).__name__} needs very roughly {seconds:,.0f} s a trial on a table this "
            f"large, and trials are ended after {config.trial_timeout:g} s, so most will not finish."
        )
        advice = "Choose a faster model (a linear one or a forest), use fewer rows or raise trial_timeout."
        yield Notice("model_too_slow", message, advice, "warning")
