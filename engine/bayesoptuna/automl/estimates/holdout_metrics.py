"""Every metric of a model's predictions, with a bootstrap interval."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.automl.estimates.bootstrap import Resampling, resampling
from bayesoptuna.core.config import Label
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.data.split import Rows
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.metrics import METRICS, Metric, metrics_for
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.space import Floats

# A metric without a quick twin takes milliseconds for each sample, so it gets only the first few.
RESAMPLES, SLOW_RESAMPLES = 500, 150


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
        return LabelledOutput(
            self.labels, self.truth.take(rows), self.predicted[rows], probabilities, decision_scores
        )


def labelled_output(
    outputs: ModelOutput, actual: NDArray[Any], positive: Label | None, weights: Floats | None = None
) -> LabelledOutput:
    """Pair a model's outputs with the true values. A class that the model does not know gets probability 0."""
    if outputs.classes is None:
        return LabelledOutput(
            [],
            Truth(actual.astype(float), 0, 0, weights=weights),
            outputs.predicted.astype(float),
            None,
            None,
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
        Truth(truth, len(labels), place, list(labels), weights),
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
    return bootstrapped(found, groups, metrics)


def bootstrapped(
    found: LabelledOutput, groups: Rows | None, metrics: list[Metric]
) -> dict[str, Estimate | None]:
    rows = len(found.predicted)
    rarest = int(np.unique_counts(found.truth.values).counts.min()) if found.labels else rows
    bootstrap = resampling(rows, rarest, groups)
    counts = [RESAMPLES if metric.quick_twin else SLOW_RESAMPLES for metric in metrics]
    draws: dict[str, list[float]] = {metric.name: [] for metric in metrics}
    for number in range(max(counts) if bootstrap else 0):
        assert bootstrap is not None
        sample = found.take(bootstrap.draw())
        for metric, count in zip(metrics, counts, strict=True):
            if number < count:
                draws[metric.name].append(score_of(sample, metric))
    estimates = {
        metric.name: _estimate(value, np.array(draws[metric.name]), bootstrap)
        if math.isfinite(value := score_of(found, metric))
        else None
        for metric in metrics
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


def score_of(found: LabelledOutput, metric: Metric) -> float:
    """The score, or NaN if the model's output or these rows cannot give it."""
    lacks_probabilities = metric.needs_probabilities and found.class_probabilities is None
    if lacks_probabilities or (metric.needs_every_class and not found.can_rank):
        return math.nan
    # scikit-learn's scorers refuse rows that lack a class, or values that have no logarithm.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError, ZeroDivisionError):
        return float(metric.fast_score(found.truth, found))
    return math.nan
