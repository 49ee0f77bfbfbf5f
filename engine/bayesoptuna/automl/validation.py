"""Checks that a model, a space and a metric suit a table, and explains the choices made for the user."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import TableSettings, scorer_name
from bayesoptuna.data.choose_split import explained
from bayesoptuna.data.dataset import Dataset
from bayesoptuna.data.target import Target
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.metrics import COST, Metric, find_metric, named_metric
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.space import Floats, ParamSpec

PROBED_ROWS = 1000


def default_metric(target: Target, config: TableSettings) -> str:
    if config.costs:
        return COST.name
    if target.task_type == "regression":
        return "r2"
    return "balanced_accuracy" if target.is_imbalanced else "accuracy"


def checked_metric(config: TableSettings, target: Target) -> tuple[Metric, list[Notice]]:
    """The metric with any notices. Raises `InputError` if it cannot score this target, as every trial would fail."""
    labels, asked = np.array(list(target.class_sizes)), config.metric or default_metric(target, config)
    if config.costs or asked == COST.name:
        return _cost_metric(config, target), []
    if isinstance(asked, str):
        metric, notices = find_metric(asked, target.task_type, len(labels))
    else:
        metric, notices = Metric(name := scorer_name(asked), target.task_type, name, own_scorer=asked), []
    if metric.quick_twin:
        return metric, notices
    # Rows of each class, or else the extremes, which may lie outside what the metric is defined for.
    distinct = np.arange(len(labels)) if len(labels) else np.quantile(target.values, [0, 0.5, 1])
    values = np.resize(distinct, PROBED_ROWS)
    perfect = _WatchedPrediction(np.eye(len(labels))[values] if len(labels) else values.astype(float))
    weights = None if target.weights is None else np.ones(PROBED_ROWS)
    try:
        best = metric.fast_score(Truth(values, len(labels), 1, labels, weights), perfect)
    except Exception as error:
        limits = (
            " A scorer may call the model's predict and predict_proba, and gets none of the table's columns."
        )
        limits *= bool(metric.own_scorer)
        limits += " With a weight column, it must take `sample_weight`." * (weights is not None)
        cause = f"{type(error).__name__}: {str(error).rstrip('.')}.{limits}"
        raise InputError(
            f"The metric {metric.name} cannot score '{target.name}'. {cause}", "metric"
        ) from error
    return replace(
        metric, needs_probabilities=bool(perfect.asked), own_best=best if np.isfinite(best) else 0.0
    ), notices


def _cost_metric(config: TableSettings, target: Target) -> Metric:
    if config.metric not in (None, COST.name):
        raise InputError("With costs, the search minimises the cost, so leave the metric unset.", "metric")
    if not config.costs:
        raise InputError(f"The metric {COST.name} needs the costs of a miss and a false alarm.", "costs")
    check_two_classes(target, "Costs need", "costs")
    return named_metric(COST.name, config.costs)


def check_two_classes(target: Target, subject: str, setting: str) -> None:
    if (count := len(target.class_sizes)) != 2:
        found = f"has {count}" if count else "holds quantities"
        raise InputError(f"{subject} two classes, but the target '{target.name}' {found}.", setting)


@dataclass(frozen=True)
class _WatchedPrediction(Averages):
    """Notes whether its probabilities were `asked` for."""

    asked: list[bool] = field(default_factory=list)

    def probabilities(self) -> Floats:
        self.asked.append(True)
        return super().probabilities()


def check_space(space: list[ParamSpec], builder: PipelineBuilder) -> None:
    known = builder.defaults()
    for spec in space:
        if spec.name not in known:
            raise unknown_name(f"parameter of {builder.chosen.name}", spec.name, known, f"space.{spec.name}")


def check_folds(dataset: Dataset, metric: Metric) -> None:
    """Raise `InputError` if a fold is too small or lacks a class, as folds by group or time can: every trial would
    fail.
    """
    try:
        _check_classes(dataset, metric)
        _check_weights(dataset, metric)
    except InputError as error:
        raise explained(error, dataset.split.rule) from None


def _check_classes(dataset: Dataset, metric: Metric) -> None:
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
                f"A fold would be fitted on the class {format_list(fitted)} alone; use fewer folds.", "cv"
            )
        if metric.needs_every_class and (absent := classes - (fitted & scored)):
            raise InputError(
                f"{metric.name} needs every class in every fold, but one lacks {format_list(sorted(absent))}; "
                "use fewer folds or a metric such as balanced_accuracy.",
                "metric",
            )


def _check_weights(dataset: Dataset, metric: Metric) -> None:
    target, split = dataset.target, dataset.split
    if target.weights is None:
        return
    for rows in [
        *(split.train[side] for fold in split.folds for side in fold),
        *[split.test] * bool(len(split.test)),
    ]:
        counted = rows[target.weights[rows] > 0]
        lacks_a_class = len(pd.unique(target.codes[counted])) < len(pd.unique(target.codes[rows]))
        if not len(counted) or (metric.needs_every_class and lacks_a_class):
            raise InputError(
                f"In a fold or in the test rows, every weight{' of one class' * bool(len(counted))} is 0. "
                "Remove the rows whose weight is 0 from the table.",
                "weight_column",
            )


def choice_notices(config: TableSettings, target: Target, metric: Metric) -> Iterator[Notice]:
    if config.metric is None and target.is_imbalanced and not config.costs:
        sizes = target.class_sizes.values()
        message = (
            f"The classes are uneven ({min(sizes):,} to {max(sizes):,} rows), so the metric is {metric.name}: "
            "plain accuracy would reward ignoring the rare ones."
        )
        yield Notice("metric_for_imbalance", message, "Choose another metric to overrule this.")
    if metric.two_classes_only and config.positive_class is None:
        message = f"{metric.name} is measured for the positive class '{target.positive_class}'."
        yield Notice("positive_class", message, "Set the positive class to measure the other one.")


def slowness_notices(config: TableSettings, builder: PipelineBuilder, folds: int) -> Iterator[Notice]:
    seconds = builder.typical_work() * folds / 1e6
    if config.trial_timeout and seconds > max(config.trial_timeout, 10):
        message = (
            f"{builder.chosen.name} needs very roughly {seconds:,.0f} s a trial on a table this "
            f"large, and trials are ended after {config.trial_timeout:g} s, so most will not finish."
        )
        advice = "Choose a faster model (a linear one or a forest), use fewer rows or raise trial_timeout."
        yield Notice("model_too_slow", message, advice, "warning")
