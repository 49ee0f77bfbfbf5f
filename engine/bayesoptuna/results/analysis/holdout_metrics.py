"""Every metric of a model's predictions, with a bootstrap interval."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.common.formatting import format_number
from bayesoptuna.core.config import Label
from bayesoptuna.data.split import Rows
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.metrics import METRICS, Metric, metrics_for
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.results.analysis.bootstrap import Resampling, resampling
from bayesoptuna.space import Floats

RESAMPLES = 500


@dataclass(frozen=True)
class Estimate:
    """A score, with its 95% interval if the rows can give one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return "no interval"
        return f"{format_number(self.low)} to {format_number(self.high)}"


@dataclass(frozen=True)
class LabelledOutput:
    """A model's output beside the true values, in the form that `fast_metrics` takes. A class is its index in `labels`."""

    labels: list[Label]
    truth: Truth
    predicted: NDArray[Any]
    class_probabilities: Floats | None
    decision_scores: Floats | None

    def point(self) -> NDArray[Any]:
        return self.predicted

    def probabilities(self) -> Floats:
        assert self.class_probabilities is not None
        return self.class_probabilities

    def ranking(self, positive: int) -> Floats:
        """The scores that rank rows for the class `positive`.

        With more than two classes they are the probabilities, as in `roc_auc_ovr`, so that the curves agree with it.
        """
        if self.decision_scores is None or (self.class_probabilities is not None and len(self.labels) > 2):
            return self.probabilities()[:, positive]
        return self.decision_scores[:, positive]

    @property
    def can_rank(self) -> bool:
        return self.class_probabilities is not None or self.decision_scores is not None

    def take(self, rows: Rows) -> LabelledOutput:
        probabilities, decision_scores = (
            None if part is None else part[rows] for part in (self.class_probabilities, self.decision_scores)
        )
        truth = replace(self.truth, values=self.truth.values[rows])
        return LabelledOutput(self.labels, truth, self.predicted[rows], probabilities, decision_scores)


def labelled_output(outputs: ModelOutput, actual: NDArray[Any], positive: Label | None) -> LabelledOutput:
    """Pair a model's outputs with the true values. A class that the model does not know gets probability 0."""
    if outputs.classes is None:
        return LabelledOutput(
            [], Truth(actual.astype(float), 0, 0), outputs.predicted.astype(float), None, None
        )
    labels = pd.Index(
        list(dict.fromkeys([*outputs.classes.tolist(), *pd.unique(actual).tolist()])), dtype=object
    )
    unknown = ((0, 0), (0, len(labels) - len(outputs.classes)))
    probabilities, decision_scores = (
        None if part is None else np.pad(part, unknown, constant_values=least)
        for part, least in ((outputs.probabilities, 0.0), (outputs.decision_scores, -1e300))
    )
    truth, predicted = (labels.get_indexer(values.astype(object)) for values in (actual, outputs.predicted))
    place = labels.get_loc(positive) if positive in labels else 1
    return LabelledOutput(
        list(labels),
        Truth(truth, len(labels), place, list(labels)),
        predicted,
        probabilities,
        decision_scores,
    )


def holdout_metrics(
    found: LabelledOutput, groups: Rows | None = None, searched: Metric | None = None
) -> dict[str, Estimate | None]:
    """The estimate of each usual metric and of the `searched` one, or None where it is undefined.

    The same rows are drawn for every model.
    """
    metrics = _metrics(len(found.labels))
    metrics += [searched] if searched and searched.name not in METRICS else []
    rows = len(found.predicted)
    rarest = int(np.unique_counts(found.truth.values).counts.min()) if found.labels else rows
    bootstrap = resampling(rows, rarest, groups)
    with warnings.catch_warnings(action="ignore"):
        values = _scores(found, metrics)
        draws = (
            [_scores(found.take(bootstrap.draw()), metrics) for _ in range(RESAMPLES)] if bootstrap else []
        )
    estimates = {
        metric.name: _estimate(float(value), np.array(again), bootstrap) if np.isfinite(value) else None
        for metric, value, *again in zip(metrics, values, *draws, strict=True)
    }
    if groups is None and estimates.get("accuracy") == Estimate(1.0):
        # A bootstrap cannot draw a mistake that no row has. This is Clopper and Pearson's bound.
        estimates["accuracy"] = Estimate(1.0, 0.025 ** (1 / rows), 1.0)
    return estimates


def _estimate(value: float, draws: Floats, bootstrap: Resampling | None) -> Estimate:
    # A draw that lacks a class leaves some metrics undefined.
    defined = draws[np.isfinite(draws)]
    if bootstrap is None or 2 * len(defined) < len(draws):
        return Estimate(value)
    low, high = (
        value + (np.quantile(defined, [bootstrap.tail, 1 - bootstrap.tail]) - value) * bootstrap.shrink
    ).tolist()
    # An interval without width would claim certainty.
    return Estimate(value) if math.isclose(low, high) else Estimate(value, low, high)


def _metrics(classes: int) -> list[Metric]:
    needless = "roc_auc" if classes > 2 else "roc_auc_ovr"
    fitting = metrics_for("classification" if classes else "regression", classes, METRICS)
    return [metric for metric in fitting if metric.name != needless]


def _scores(found: LabelledOutput, metrics: list[Metric]) -> Floats:
    def can_give(metric: Metric) -> bool:
        if metric.needs_probabilities:
            return found.class_probabilities is not None
        return found.can_rank or not metric.needs_every_class

    def score(metric: Metric) -> Any:
        # scikit-learn's scorers refuse rows that lack a class, or values that have no logarithm.
        with suppress(ValueError):
            return metric.fast_score(found.truth, found)
        return np.nan

    return np.array([score(metric) if can_give(metric) else np.nan for metric in metrics])
