"""The metrics by name. Every one is a scikit-learn scorer, so higher is always better."""

from dataclasses import dataclass
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import average_precision_score, f1_score, get_scorer, make_scorer

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import Label, TaskType
from bayesoptuna.models import fast_metrics


@dataclass(frozen=True)
class Metric:
    """A scikit-learn scorer. `fast_score` gives the same value from a fast path's predictions."""

    name: str
    task_type: TaskType
    summary: str
    fast_score: fast_metrics.FastScore
    two_classes_only: bool = False
    needs_probabilities: bool = False
    needs_every_class: bool = False

    def baseline(self) -> Any:
        """The model that ignores every column and does best by this metric."""
        if self.task_type == "classification":
            return DummyClassifier(strategy="prior")
        return DummyRegressor(strategy="median" if "absolute" in self.name else "mean")

    def scorer(self, positive_class: Label | None) -> Any:
        if self.name == "f1":
            return make_scorer(f1_score, pos_label=positive_class)
        if self.name == "average_precision":
            methods = ("decision_function", "predict_proba")
            return make_scorer(average_precision_score, response_method=methods, pos_label=positive_class)
        return get_scorer(self.name)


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
        Metric("f1", "classification", "F1 of the positive class", fast_metrics.f1, two_classes_only=True),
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
            two_classes_only=True,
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

BRIER = Metric("neg_brier_score", "classification", "Brier score", fast_metrics.neg_brier_score)
# With uneven classes, the model with the best probabilities does badly by these, since it seldom predicts a rare class.
CLASS_SIZE_BLIND = ("balanced_accuracy", "f1", "f1_macro")


def guide_for(metric: Metric, is_imbalanced: bool) -> Metric:
    """The score by which a search of all models ranks its trials. A count of hits is too noisy for that."""
    is_smooth = metric.task_type == "regression" or metric.name == "neg_log_loss"
    return metric if is_smooth or (is_imbalanced and metric.name in CLASS_SIZE_BLIND) else BRIER


def metrics_for(task_type: TaskType, classes: int) -> list[Metric]:
    fitting = [metric for metric in METRICS.values() if metric.task_type == task_type]
    return [metric for metric in fitting if classes <= 2 or not metric.two_classes_only]


def find_metric(name: str, task_type: TaskType, classes: int) -> tuple[Metric, list[Notice]]:
    """The named metric, or its multiclass substitute with a notice.

    Raises `InputError` if it does not suit the task.
    """
    if name not in METRICS:
        raise unknown_name("metric", name, METRICS, "metric")
    metric, fitting = METRICS[name], metrics_for(task_type, classes)
    if metric not in fitting:
        wanted = "two classes" if metric.task_type == task_type else metric.task_type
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
    return (METRICS[metric].summary.lower(), -score) if metric.startswith("neg_") else None


def axis_label(metric: str) -> str:
    return f"{metric} (higher is better)" if metric.startswith("neg_") else metric
