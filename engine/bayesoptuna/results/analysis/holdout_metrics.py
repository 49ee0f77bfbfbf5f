"""Every metric of some guesses, with a bootstrap interval."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.common.formatting import number
from bayesoptuna.core.config import Label
from bayesoptuna.data.split import Rows
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.metrics import Metric, metrics_for
from bayesoptuna.models.model_output import Guesses
from bayesoptuna.results.analysis.bootstrap import Resampling, resampling
from bayesoptuna.space import Floats

RESAMPLES = 500


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval, if the rows can give one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return "no interval"
        return f"{number(self.low)} to {number(self.high)}"


@dataclass(frozen=True)
class Marked:
    """Guesses beside the truth, with classes as their places in `labels`. It is what `quick_scores` takes."""

    labels: list[Label]
    truth: Truth
    predicted: NDArray[Any]
    chances: Floats | None
    margins: Floats | None

    def point(self) -> NDArray[Any]:
        return self.predicted

    def probabilities(self) -> Floats:
        assert self.chances is not None
        return self.chances

    def ranking(self, positive: int) -> Floats:
        """Of more than two classes, by what `roc_auc_ovr` uses, so that the curves agree with it."""
        if self.margins is None or (self.chances is not None and len(self.labels) > 2):
            return self.probabilities()[:, positive]
        return self.margins[:, positive]

    @property
    def can_rank(self) -> bool:
        return self.chances is not None or self.margins is not None

    def take(self, rows: Rows) -> "Marked":
        chances, margins = (None if part is None else part[rows] for part in (self.chances, self.margins))
        truth = Truth(self.truth.values[rows], self.truth.classes, self.truth.positive)
        return Marked(self.labels, truth, self.predicted[rows], chances, margins)


def marked(guesses: Guesses, actual: NDArray[Any], positive: Label | None) -> Marked:
    """A class that the model does not know is one that it gives no chance."""
    if guesses.classes is None:
        return Marked([], Truth(actual.astype(float), 0, 0), guesses.predicted.astype(float), None, None)
    labels = pd.Index(
        list(dict.fromkeys([*guesses.classes.tolist(), *pd.unique(actual).tolist()])), dtype=object
    )
    unknown = ((0, 0), (0, len(labels) - len(guesses.classes)))
    chances, margins = (
        None if part is None else np.pad(part, unknown, constant_values=least)
        for part, least in ((guesses.chances, 0.0), (guesses.margins, -1e300))
    )
    truth, predicted = (labels.get_indexer(values.astype(object)) for values in (actual, guesses.predicted))
    place = labels.get_loc(positive) if positive in labels else 1
    return Marked(list(labels), Truth(truth, len(labels), place), predicted, chances, margins)


def scorecard(found: Marked, bundles: Rows | None = None) -> dict[str, Estimate | None]:
    """By metric; None where it is undefined. The same rows are drawn for every model."""
    metrics = _metrics(len(found.labels))
    rows = len(found.predicted)
    rarest = int(np.unique_counts(found.truth.values).counts.min()) if found.labels else rows
    way = resampling(rows, rarest, bundles)
    with warnings.catch_warnings(action="ignore"):
        values = _scores(found, metrics)
        draws = [_scores(found.take(way.draw()), metrics) for _ in range(RESAMPLES)] if way else []
    card = {
        metric.name: _estimate(float(value), np.array(again), way) if np.isfinite(value) else None
        for metric, value, *again in zip(metrics, values, *draws, strict=True)
    }
    if bundles is None and card.get("accuracy") == Estimate(1.0):
        # A bootstrap cannot draw a mistake that no row has. This is Clopper and Pearson's bound.
        card["accuracy"] = Estimate(1.0, 0.025 ** (1 / rows), 1.0)
    return card


def _estimate(value: float, draws: Floats, way: Resampling | None) -> Estimate:
    # A draw that lacks a class leaves some metrics undefined.
    defined = draws[np.isfinite(draws)]
    if way is None or 2 * len(defined) < len(draws):
        return Estimate(value)
    low, high = (value + (np.quantile(defined, [way.tail, 1 - way.tail]) - value) * way.shrink).tolist()
    # An interval without width would claim certainty.
    return Estimate(value) if math.isclose(low, high) else Estimate(value, low, high)


def _metrics(classes: int) -> list[Metric]:
    needless = "roc_auc" if classes > 2 else "roc_auc_ovr"
    fitting = metrics_for("classification" if classes else "regression", classes)
    return [metric for metric in fitting if metric.name != needless]


def _scores(found: Marked, metrics: list[Metric]) -> Floats:
    def can_give(metric: Metric) -> bool:
        if metric.needs_probabilities:
            return found.chances is not None
        return found.can_rank or not metric.needs_every_class

    return np.array(
        [metric.fast_score(found.truth, found) if can_give(metric) else np.nan for metric in metrics]
    )
