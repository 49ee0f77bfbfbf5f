"""Every metric of some guesses, with a bootstrap interval."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.analysis.resampling import resampling
from bayesoptuna.config import Label
from bayesoptuna.models.guesses import Guesses
from bayesoptuna.models.metrics import Metric, metrics_for
from bayesoptuna.models.quick_scores import Truth
from bayesoptuna.space import Floats
from bayesoptuna.tables.split import Rows
from bayesoptuna.text import number

RESAMPLES = 500


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval, unless the rows are of too few groups for one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return "too few groups for an interval"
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
        return (self.probabilities() if self.margins is None else self.margins)[:, positive]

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
    classes = [np.flatnonzero(found.truth.values == place) for place in range(len(found.labels))]
    with warnings.catch_warnings(action="ignore"):
        values, ends = _scores(found, metrics), np.empty((0, len(metrics)))
        if way := resampling(len(found.predicted), classes, bundles):
            again = np.array([_scores(found.take(way.draw()), metrics) for _ in range(RESAMPLES)])
            ends = values + (np.nanquantile(again, [way.tail, 1 - way.tail], axis=0) - values) * way.shrink
    return {
        metric.name: Estimate(*map(float, figures)) if np.isfinite(figures).all() else None
        for metric, *figures in zip(metrics, values, *ends, strict=True)
    }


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
        [metric.quick_score(found.truth, found) if can_give(metric) else np.nan for metric in metrics]
    )
