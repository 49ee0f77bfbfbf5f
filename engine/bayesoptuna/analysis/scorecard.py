"""Every metric of some guesses, with a bootstrap interval."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.config import Label
from bayesoptuna.models.guesses import Guesses
from bayesoptuna.models.metrics import Metric, metrics_for
from bayesoptuna.models.quick_scores import Truth
from bayesoptuna.space import Floats

RESAMPLES = 500
# Of more rows, only so many are drawn, and the spread is scaled down by the root of the ratio.
MOST_ROWS_DRAWN = 4000
FEWEST_OF_A_CLASS = 100
# With a class this small, many draws would lack it, so each class is drawn by itself.
SMALL_CLASS = 8


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float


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

    def take(self, rows: NDArray[np.intp]) -> "Marked":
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


def scorecard(found: Marked) -> dict[str, Estimate | None]:
    """By metric; None where it is undefined. The same rows are drawn for every model."""
    metrics, rows = _metrics(len(found.labels)), len(found.predicted)
    classes = [np.flatnonzero(found.truth.values == place) for place in range(len(found.labels))]
    rarest = min((len(members) for members in classes if len(members)), default=rows)
    rng, drawn = np.random.default_rng(0), min(rows, max(MOST_ROWS_DRAWN, FEWEST_OF_A_CLASS * rows // rarest))

    def draw() -> NDArray[np.intp]:
        if rarest >= SMALL_CLASS or not classes:
            return rng.integers(rows, size=drawn)
        return np.concatenate([rng.choice(members, len(members)) for members in classes])

    with warnings.catch_warnings(action="ignore"):
        values = _scores(found, metrics)
        again = np.array([_scores(found.take(draw()), metrics) for _ in range(RESAMPLES)])
        low, high = values + (np.nanquantile(again, [0.025, 0.975], axis=0) - values) * math.sqrt(
            drawn / rows
        )
    return {
        metric.name: Estimate(*map(float, figures)) if np.isfinite(figures).all() else None
        for metric, *figures in zip(metrics, values, low, high, strict=True)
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
