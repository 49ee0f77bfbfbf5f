"""The metrics by name. Every one is a scikit-learn scorer, so higher is always better."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import FixedThresholdClassifier

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import MISTAKES, Label, TaskType
from bayesoptuna.models import fast_metrics
from bayesoptuna.models.fast_paths.base import Prediction
from bayesoptuna.models.scorers import Scorer, score_predictions, weighted

# These scorers count only one kind of mistake.
ONE_SIDED = ("precision", "recall", "positive_likelihood_ratio", "neg_negative_likelihood_ratio")
# These scorers are for two classes, and depend on which one is positive.
OF_THE_POSITIVE_CLASS = (
    *("f1", "precision", "recall", "jaccard", "average_precision", "neg_cost"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
)


@dataclass(frozen=True)
class Metric:
    """A scikit-learn scorer, or a user's `own_scorer`. A `quick_twin` gives the same value with less overhead."""

    name: str
    task_type: TaskType
    summary: str
    quick_twin: fast_metrics.FastScore | None = None
    needs_probabilities: bool = False
    needs_every_class: bool = False
    own_scorer: Scorer | None = None
    # What the own scorer gives a perfect prediction.
    own_best: float = 0.0
    # What a false negative and a false positive cost, for the metric that is made from them.
    costs: tuple[float, ...] = ()

    @property
    def two_classes_only(self) -> bool:
        return self.name in OF_THE_POSITIVE_CLASS

    @property
    def in_words(self) -> str:
        """The summary as it is written inside a sentence."""
        return self.summary.lower().replace("brier", "Brier")

    @property
    def uses_only_predictions(self) -> bool:
        return not (self.needs_probabilities or self.needs_every_class)

    @property
    def break_even(self) -> float | None:
        """With `costs`, the probability at which both predictions are expected to cost the same."""
        return float(f"{self.costs[1] / sum(self.costs):.4g}") if self.costs else None

    @property
    def has_best_threshold(self) -> bool:
        """Whether the score depends on a decision threshold, and is not simply best at one of its ends."""
        function = getattr(getattr(self.own_scorer, "_score_func", None), "__name__", self.name)
        is_of_classes = self.task_type == "classification" and self.uses_only_predictions
        return is_of_classes and function.removesuffix("_score") not in ONE_SIDED

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest score, as far as they are known."""
        if self.own_scorer or self.name == "positive_likelihood_ratio":
            return -math.inf, math.inf
        is_share = self.task_type == "classification" and not self.name.startswith(
            ("neg_", "d2_", "matthews")
        )
        return 0.0 if is_share else -math.inf, self.loss(0.0)

    def loss(self, score: float) -> float:
        """How far a score is from a perfect one."""
        return (self.own_best if self.own_scorer else 0 if self.name.startswith("neg_") else 1) - score

    def suits(self, task_type: TaskType, classes: int) -> bool:
        # The likeliest two of two classes are always right.
        is_too_easy = classes == 2 and self.name == "top_k_accuracy"
        return self.task_type == task_type and not (is_too_easy or (classes > 2 and self.two_classes_only))

    def fast_score(self, truth: fast_metrics.Truth, prediction: Prediction) -> Any:
        """The scorer's value, from predictions that have already been made."""
        if self.quick_twin:
            return self.quick_twin(truth, prediction)
        if self.own_scorer:
            return score_predictions(self.own_scorer, truth, prediction, truth.labels)
        scorer = self.scorer(truth.positive if truth.classes == 2 else None)
        return score_predictions(scorer, truth, prediction, range(truth.classes))

    def baseline(self, positive_class: Label | None) -> Any:
        """The model that ignores every column and does best by this metric."""
        if self.costs:
            return FixedThresholdClassifier(
                DummyClassifier(strategy="prior"), threshold=self.break_even, pos_label=positive_class
            )
        if self.task_type == "classification":
            return DummyClassifier(strategy="prior")
        return DummyRegressor(strategy="median" if "absolute" in self.name else "mean")

    def scorer(self, positive_class: Label | None) -> Any:
        if self.own_scorer:
            return self.own_scorer
        if self.costs:
            of_positive = partial(_of_class, positive_class, partial(_mean_cost, *self.costs))
            return make_scorer(of_positive, greater_is_better=False)
        scorer = get_scorer(self.name)
        function, method = scorer._score_func, scorer._response_method
        if "likelihood_ratio" in self.name:
            of_positive = partial(_of_class, positive_class, function)
            return make_scorer(of_positive, greater_is_better=not self.name.startswith("neg_"))
        # With two classes that are text, the Brier score too must be told which probability it gets.
        if self.two_classes_only or ("brier" in self.name and positive_class is not None):
            return make_scorer(
                function,
                response_method=method,
                greater_is_better=not self.name.startswith("neg_"),
                pos_label=positive_class,
            )
        return scorer


def _of_class(
    label: Label | None, score: Callable[..., float], actual: Any, predicted: Any, sample_weight: Any = None
) -> float:
    return float(weighted(score, sample_weight)(np.asarray(actual) == label, np.asarray(predicted) == label))


def _mean_cost(
    miss: float, false_alarm: float, actual: Any, predicted: Any, sample_weight: Any = None
) -> float:
    return float(
        np.average(np.where(actual, miss, false_alarm) * (actual != predicted), weights=sample_weight)
    )


# The metrics that every model is assessed by.
METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "classification", "Share of rows classified correctly", fast_metrics.accuracy),
        Metric(
            "balanced_accuracy",
            "classification",
            "Mean of each class's recall",
            fast_metrics.balanced_accuracy,
        ),
        Metric("f1", "classification", "F1 of the positive class", fast_metrics.f1),
        Metric("f1_macro", "classification", "Mean of each class's F1", fast_metrics.f1_macro),
        Metric(
            "f1_weighted", "classification", "Each class's F1, weighted by its size", fast_metrics.f1_weighted
        ),
        Metric(
            "roc_auc",
            "classification",
            "Area under the ROC curve",
            fast_metrics.roc_auc,
            needs_every_class=True,
        ),
        Metric(
            "roc_auc_ovr",
            "classification",
            "Mean ROC area of each class against the rest",
            fast_metrics.roc_auc_ovr,
            needs_probabilities=True,
            needs_every_class=True,
        ),
        Metric(
            "average_precision",
            "classification",
            "Area under the precision-recall curve",
            fast_metrics.average_precision,
            needs_every_class=True,
        ),
        Metric(
            "neg_log_loss",
            "classification",
            "Log loss",
            fast_metrics.neg_log_loss,
            needs_probabilities=True,
            needs_every_class=True,
        ),
        Metric("r2", "regression", "Share of the variance explained", fast_metrics.r2),
        Metric(
            "neg_mean_squared_error", "regression", "Mean squared error", fast_metrics.neg_mean_squared_error
        ),
        Metric(
            "neg_root_mean_squared_error",
            "regression",
            "Root mean squared error",
            fast_metrics.neg_root_mean_squared_error,
        ),
        Metric(
            "neg_mean_absolute_error",
            "regression",
            "Mean absolute error",
            fast_metrics.neg_mean_absolute_error,
        ),
    )
}

BRIER = Metric(
    "neg_brier_score",
    "classification",
    "Brier score",
    fast_metrics.neg_brier_score,
    needs_probabilities=True,
    needs_every_class=True,
)


def _other_scorers() -> Iterator[Metric]:
    """The rest of scikit-learn's scorers, without those for clustering and for several labels to a row."""
    for name in get_scorer_names():
        scorer = get_scorer(name)
        module, ranks = scorer._score_func.__module__, scorer._response_method != "predict"
        if name not in METRICS and "cluster" not in module and not name.endswith("_samples"):
            task_type: TaskType = "regression" if module.endswith("_regression") else "classification"
            summary = name.removeprefix("neg_").replace("_", " ").capitalize()
            yield Metric(name, task_type, summary, needs_probabilities=ranks, needs_every_class=ranks)


# The metrics that a search can be given by name.
ALL_METRICS = METRICS | {metric.name: metric for metric in _other_scorers()} | {BRIER.name: BRIER}
COST = Metric("neg_cost", "classification", "Mean cost of a row")


def named_metric(name: str, costs: Mapping[str, float] | None) -> Metric:
    """The metric with this name, or with `costs` the one that they make."""
    if not costs:
        return ALL_METRICS[name]
    miss, false_alarm = (costs[mistake] for mistake in MISTAKES)
    return replace(
        COST, quick_twin=partial(fast_metrics.neg_cost, miss, false_alarm), costs=(miss, false_alarm)
    )


def guide_for(metric: Metric, classes: int, is_imbalanced: bool, chooses_model: bool) -> Metric:
    """The score by which a search ranks its trials.

    A count of hits is too noisy to choose among models. With uneven classes or costs it also rewards inflated
    probabilities, so the best probabilities are searched for, and the decisions are tuned afterwards.
    """
    if metric.has_best_threshold and (is_imbalanced or metric.costs):
        # The Brier score hardly tells a small probability from zero, which matters for one rare class. With more
        # classes, log loss lets a few confident mistakes favour a model that has learned nothing.
        return METRICS["neg_log_loss"] if classes == 2 else BRIER
    is_smooth = metric.task_type == "regression" or metric.name == "neg_log_loss"
    # Nothing says that the best probabilities do well by an unusual metric.
    is_unusual = metric.name not in METRICS and not metric.has_best_threshold
    return BRIER if chooses_model and not (is_smooth or is_unusual) else metric


def metrics_for(task_type: TaskType, classes: int, among: Mapping[str, Metric] = ALL_METRICS) -> list[Metric]:
    return [metric for metric in among.values() if metric.suits(task_type, classes)]


def find_metric(name: str, task_type: TaskType, classes: int) -> tuple[Metric, list[Notice]]:
    """The named metric, or its multiclass substitute with a notice.

    Raises `InputError` if it does not suit the task.
    """
    if name not in ALL_METRICS:
        raise unknown_name("metric", name, ALL_METRICS, "metric")
    metric, fitting = ALL_METRICS[name], metrics_for(task_type, classes, METRICS)
    if not metric.suits(task_type, classes):
        other_count = "two classes" if classes > 2 else "more than two classes"
        wanted = other_count if metric.task_type == task_type else metric.task_type
        found = f"has {classes} classes" if metric.task_type == task_type else f"is {task_type}"
        or_task = "" if metric.task_type == task_type else f", or set the task to {wanted}"
        others = format_list((other.name for other in fitting), 10)
        raise InputError(
            f"The metric '{name}' is for {wanted}, but this task {found}; choose from {others}{or_task}.",
            "metric",
        )
    if name == "roc_auc" and classes > 2:
        message = (
            f"roc_auc is defined for two classes and the target has {classes}, "
            "so roc_auc_ovr is used: the mean AUC of each class against the rest."
        )
        notice = Notice("metric_substituted", message, "Report the metric as one-vs-rest AUC.")
        return METRICS["roc_auc_ovr"], [notice]
    return metric, []


def plain_error(metric: str, score: float) -> tuple[str, float] | None:
    """The error that a `neg_` score stands for: its name and its size."""
    if not metric.startswith("neg_"):
        return None
    return ALL_METRICS.get(metric, COST).in_words, -score


def axis_label(metric: str) -> str:
    return f"{metric} (higher is better)" if metric.startswith("neg_") else metric
