"""A table and a config, checked and turned into everything that a search needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError, unknown_name
from bayesoptuna.evaluation.final_fit import FinalFit
from bayesoptuna.evaluation.folds import FoldObjective
from bayesoptuna.events import DataSummary, Event, Plan
from bayesoptuna.models.catalogue import Model, find_model, models_for
from bayesoptuna.models.features import matrix_shape, plan_preprocessing, preprocessing_notices
from bayesoptuna.models.metrics import Metric, find_metric
from bayesoptuna.models.recipe import Recipe
from bayesoptuna.notice import Notice
from bayesoptuna.optimizers.engines import with_engine_defaults
from bayesoptuna.space import ParamSpec
from bayesoptuna.tables.dataset import Dataset, build_dataset, with_exact_names
from bayesoptuna.tables.frames import frame_checksum, tidy
from bayesoptuna.tables.source import source_of
from bayesoptuna.tables.target import Target
from bayesoptuna.text import listed

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class Problem:
    """Nothing in `config` is left to a default any more."""

    table: pd.DataFrame
    config: AutoMLConfig
    dataset: Dataset
    metric: Metric
    recipe: Recipe
    notices: list[Notice]

    def opening_events(self) -> list[Event]:
        target, split = self.dataset.target, self.dataset.split
        summary = DataSummary(
            checksum=frame_checksum(self.table),
            task_type=target.task_type,
            features=self.recipe.preprocessing.columns,
            classes=[str(label) for label in target.class_sizes],
            train_rows=len(split.train),
            test_rows=len(split.test),
            folds=split.description,
        )
        return [Plan(self.config, self.metric.name, data=summary), *self.notices]

    def default_name(self) -> str:
        return f"{self.config.target} with {self.config.model_name}"

    def objective(self) -> FoldObjective:
        split = self.dataset.split
        return FoldObjective(*self._rows(split.train), split.folds, self.recipe, self._scorer())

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
        target = self.dataset.target
        return self.table[self.recipe.preprocessing.columns].take(target.rows[positions]), target.values[
            positions
        ]


def prepare(table: pd.DataFrame, config: AutoMLConfig) -> Problem:
    """Raises `InputError` for whatever would keep the search from running."""
    tidied = tidy(table)
    config = with_engine_defaults(with_exact_names(tidied, config))
    named_model = find_model(config.model_name) if config.model_name else None
    dataset = build_dataset(tidied, config, named_model.task_type if named_model else None)
    target = dataset.target
    model = find_model(config.model_name or models_for(target.task_type)[0].name, target.task_type)
    metric_name = config.metric or _default_metric(target)
    metric, metric_notices = find_metric(metric_name, target.task_type, len(target.class_sizes))
    _check_folds(dataset, metric)

    recipe = _recipe(dataset, config, model, metric, list(table.columns) != list(tidied.columns))
    space = config.space or model.family.space(recipe.shape)
    _check_space(space, recipe.untuned)
    source = source_of(table)
    notices = [
        *(source.notices if source else ()),
        *dataset.notices,
        *preprocessing_notices(recipe.preprocessing, dataset),
        *metric_notices,
        *_choice_notices(config, target, metric, recipe),
    ]
    resolved = config.replace(
        task_type=target.task_type,
        model_name=model.name,
        metric=metric_name,
        positive_class=target.positive_class,
        space=space,
    )
    return Problem(tidied, resolved, dataset, metric, recipe, notices)


def _default_metric(target: Target) -> str:
    if target.task_type == "regression":
        return "r2"
    return "balanced_accuracy" if target.is_imbalanced else "accuracy"


def _recipe(
    dataset: Dataset, config: AutoMLConfig, model: Model, metric: Metric, name_columns: bool
) -> Recipe:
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
    seconds = recipe.family.typical_work(recipe.shape) * config.cv * (recipe.calibration_folds or 1) / 1e6
    if config.trial_timeout and seconds > max(config.trial_timeout, 10):
        message = (
            f"{type(recipe.untuned).__name__} needs very roughly {seconds:,.0f} s a trial on a table this "
            f"large, and trials are ended after {config.trial_timeout:g} s, so most will not finish."
        )
        advice = "Choose a faster model (a linear one or a forest), use fewer rows or raise trial_timeout."
        yield Notice("model_too_slow", message, advice, "warning")
