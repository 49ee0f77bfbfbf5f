"""How far a finished search's model can be trusted, judged on the test rows. Nothing here chooses anything."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.inspection import permutation_importance
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.estimates.bootstrap import resampling_groups
from bayesoptuna.automl.estimates.holdout_metrics import (
    LabelledOutput,
    holdout_metrics,
    labelled_output,
)
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.formatting import format_number
from bayesoptuna.core.config import Label
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.data.source import format_value
from bayesoptuna.data.split import Rows
from bayesoptuna.models.metrics import Metric
from bayesoptuna.models.model_output import ModelOutput, model_output
from bayesoptuna.models.preprocessing import columns_in
from bayesoptuna.results.analysis.dependence import Dependence, dependence_chart, partial_dependence
from bayesoptuna.results.analysis.model_charts import Chart, bars, charts_of
from bayesoptuna.space import Floats

WORST_ROWS = 15
SHOWN_COLUMNS = 12
MOST_COLUMNS_SHUFFLED = 500
MOST_ROWS_SHUFFLED = 2000
MOST_DEPENDENCE_CHARTS = 4


@dataclass(frozen=True)
class Assessment:
    """A model's scores and charts on the test rows.

    `scores` are by model and metric. `worst` is a table of the worst predictions, with its header first.
    `importance` and the partial `dependence` are filled in last. `thresholds` has the rows of the result's table of
    that name, and `threshold` is the model's own.
    """

    metric: str
    rows: int
    scores: dict[str, dict[str, Estimate | None]] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    worst: list[list[str]] = field(default_factory=list)
    importance: Chart | None = None
    dependence: list[Chart] = field(default_factory=list)
    thresholds: list[dict[str, float | None]] = field(default_factory=list)
    threshold: float | None = None
    code: str = ""
    error: str = ""

    @property
    def is_whole(self) -> bool:
        return bool(self.importance or self.error or not self.rows)

    def without_rows(self) -> Assessment:
        return replace(
            self, charts=[chart for chart in self.charts if not chart.shows_rows], worst=[], dependence=[]
        )


@dataclass(frozen=True)
class HoldoutEvaluator:
    """Assesses a model on the test rows, and holds all that this needs, so that it can be sent to a worker.

    The index of `rows` is each row's position in the table, from 0. `typed` has them with numbers and dates converted.
    """

    model: Pipeline
    rows: pd.DataFrame
    typed: pd.DataFrame
    actual: NDArray[Any]
    references: dict[str, ModelOutput]
    metric: Metric
    positive: Label | None
    groups: Rows | None
    weights: Floats | None

    @classmethod
    def of(cls, result: SearchResult) -> HoldoutEvaluator:
        table, data, config = result.typed_table, result.history.plan.data, result.config
        assert data is not None
        test, actual = table.given.take(result.test_rows), result.target[result.test_rows].to_numpy()
        typed = table.typed.take(result.test_rows)
        return cls(
            result.best_estimator,
            test[data.features],
            typed[data.features],
            actual,
            result.baseline_outputs,
            result.metric,
            config.positive_class,
            resampling_groups(typed, data.split_rule, data.features) if len(test) else None,
            result.weights_of(result.test_rows),
        )

    def output(self) -> ModelOutput:
        with warnings.catch_warnings(action="ignore"):
            return model_output(self.model, self.rows)

    def assess(self) -> Assessment:
        """The assessment without the permutation importances, which take longer than all the rest."""
        if self.rows.empty:
            return Assessment(self.metric.name, 0)
        models = {"best": self.output(), **self.references}
        found = {
            name: labelled_output(outputs, self.actual, self.positive, self.weights)
            for name, outputs in models.items()
        }
        scores = {name: holdout_metrics(each, self.groups, self.metric) for name, each in found.items()}
        return Assessment(
            self.metric.name, len(self.rows), scores, charts_of(found["best"]), self._worst(found["best"])
        )

    def with_columns(self, found: Assessment) -> Assessment:
        """The assessment with each column's importance, and the partial dependence on the most important ones."""
        if self.rows.empty:
            return found
        chart, means = self._importance()
        return replace(
            found, importance=chart, dependence=list(map(dependence_chart, self.dependence(means)))
        )

    def dependence(self, importance: dict[str, float]) -> list[Dependence]:
        """The partial dependence on the most important columns."""
        # Free text has no values to compare, and a column may be empty in the test rows.
        texts = columns_in(self.model, "texts")
        matter = [
            name
            for name in sorted(importance, key=lambda name: -importance[name])
            if importance[name] > 0 and name not in texts and self.typed[name].notna().any()
        ]
        return [
            partial_dependence(self.model, self.rows, self.typed[name], self.positive)
            for name in matter[:MOST_DEPENDENCE_CHARTS]
        ]

    def _importance(self) -> tuple[Chart, dict[str, float]]:
        title, across, columns = (
            "Permutation importance",
            f"Fall in {self.metric.name}",
            list(self.rows.columns),
        )
        if len(columns) > MOST_COLUMNS_SHUFFLED:
            return Chart(
                title, across, "", [], f"It is measured for at most {MOST_COLUMNS_SHUFFLED} columns."
            ), {}
        repeats, scorer = 5 if len(columns) <= 30 else 3, self.metric.scorer(self.positive)
        kept = np.sort(np.random.default_rng(0).permutation(len(self.rows))[:MOST_ROWS_SHUFFLED])
        try:
            with warnings.catch_warnings(action="ignore"):
                found = permutation_importance(
                    self.model,
                    self.rows.take(kept),
                    self.actual[kept],
                    scoring=scorer,
                    n_repeats=repeats,
                    random_state=0,
                    sample_weight=None if self.weights is None else self.weights[kept],
                )
        except ValueError:
            found = None
        if found is None or not np.isfinite(found.importances_mean).all():
            return Chart(title, across, "", [], f"{self.metric.name} is undefined on the test rows."), {}
        note = (
            f"When one column of {len(kept):,} test rows is shuffled; mean and SD of {repeats} shuffles. "
            "Columns that stand in for each other can all look unimportant."
        )
        means, spreads = (
            dict(zip(columns, part.tolist(), strict=True))
            for part in (found.importances_mean, found.importances_std)
        )
        return bars(title, across, means, spreads, note), means

    def worst_row(self, output: ModelOutput) -> int | None:
        """The number in the table, from 1, of the row that the model's `output` gets most wrong."""
        order = _worst_first(labelled_output(output, self.actual, self.positive, self.weights))
        return int(self.rows.index[order[0]]) + 1 if order else None

    def _worst(self, found: LabelledOutput) -> list[list[str]]:
        truth, places, order = found.truth.values, np.arange(len(self.rows)), _worst_first(found)
        header, extra = ["Row", "Actual", "Predicted"], []
        if found.class_probabilities is not None:
            header, extra = [*header, "Probability of the actual"], [found.class_probabilities[places, truth]]
        shown = self.rows.iloc[order, :SHOWN_COLUMNS]

        def outcome(value: Any) -> str:
            return str(found.labels[value]) if found.labels else format_number(float(value))

        return [[*header, *shown.columns]] * bool(order) + [
            [
                *(str(label + 1), format_value(self.actual[place]), outcome(found.predicted[place])),
                *(format_number(float(values[place])) for values in extra),
                *(
                    ""
                    if pd.isna(cell)
                    else f"{cell:.6g}"
                    if isinstance(cell, float)
                    else format_value(cell)[:60]
                    for cell in cells
                ),
            ]
            for place, (label, *cells) in zip(order, shown.itertuples(name=None), strict=True)
        ]


def _worst_first(found: LabelledOutput) -> list[int]:
    """The places of the worst predictions. Of wrong classes, the most confident is the worst."""
    truth, places = found.truth.values, np.arange(len(found.predicted))
    if not found.labels:
        errors = np.abs(truth - found.predicted)
    else:
        by_class = found.decision_scores if found.class_probabilities is None else found.class_probabilities
        margin = by_class[places, found.predicted] - by_class[places, truth] if by_class is not None else 0
        errors = (truth != found.predicted) * (1 + np.maximum(margin, 0))
    return [int(place) for place in np.argsort(-errors, kind="stable")[:WORST_ROWS] if errors[place]]


def assess(result: SearchResult) -> Assessment:
    evaluator = HoldoutEvaluator.of(result)
    return evaluator.with_columns(evaluator.assess())
