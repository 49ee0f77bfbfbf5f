"""Partial dependence: how a model's mean prediction changes with one of the table's columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesoptuna.core.config import Label
from bayesoptuna.data.dtypes import column_type
from bayesoptuna.data.source import format_value
from bayesoptuna.data.split import Rows
from bayesoptuna.models.model_output import graded_output
from bayesoptuna.models.preprocessing import BLANK_LEVEL
from bayesoptuna.results.analysis.model_charts import COLOURS, Chart, Trace, ticks
from bayesoptuna.space import Floats

MOST_ROWS, INFLUENCE_ROWS = 200, 40
MOST_VALUES, MOST_LEVELS = 15, 10
# The rarest values are left out at each end, where the model has little to go by.
TAIL = 0.05


@dataclass(frozen=True)
class Dependence:
    """A column's `values`, and the mean output of so many `rows` at each. `lines` are by class, or "" for a quantity."""

    values: pd.Series
    lines: dict[str, Floats]
    meaning: str
    rows: int


def partial_dependence(
    model: Any, rows: pd.DataFrame, typed: pd.Series, positive: Label | None
) -> Dependence:
    """The mean output for `rows` when all get the same value in one column. `typed` is that column, converted."""
    name, places = str(typed.name), _representatives(typed)
    kept = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS])
    varied = rows.take(np.tile(kept, len(places)))
    varied[name] = rows[name].array.take(np.repeat(places, len(kept)))
    output = graded_output(model, varied)
    means = output.values.reshape(len(places), len(kept), -1).mean(axis=1)
    shown = [positive] if positive in output.classes else output.classes[: len(COLOURS)]
    lines = {str(label): means[:, output.classes.index(label)] for label in shown} or {"": means[:, 0]}
    return Dependence(typed.take(places), lines, output.meaning, len(kept))


def influences(model: Any, rows: pd.DataFrame) -> dict[str, float]:
    """How far the output moves when one column is shuffled. It takes one prediction, unlike permutation importance."""
    random = np.random.default_rng(0)
    kept, others = (random.permutation(len(rows))[:INFLUENCE_ROWS] for _ in range(2))
    # The first block of rows is unchanged.
    blocks = range(-1, rows.shape[1])
    mixed = {
        name: rows[name].array.take(np.concatenate([others if block == at else kept for block in blocks]))
        for at, name in enumerate(rows)
    }
    outputs = graded_output(model, pd.DataFrame(mixed)).values.reshape(len(blocks), -1)
    return dict(zip(rows.columns, np.abs(outputs[1:] - outputs[0]).mean(axis=1).tolist(), strict=True))


def dependence_chart(found: Dependence) -> Chart:
    name, lines = str(found.values.name), found.lines
    x, look, axes = _axis(found.values)
    traces: list[Trace] = [
        {**x, **look, "y": line.tolist(), "marker": {"color": colour}, **({"name": label} if label else {})}
        for (label, line), colour in zip(lines.items(), COLOURS, strict=False)
    ]
    note = f"The mean for {found.rows:,} test rows, if they all had that value. This describes the model, not a cause."
    return Chart(f"Partial dependence on {name}", name, found.meaning, traces, note, axes)


def _representatives(column: pd.Series) -> Rows:
    """The positions of rows that have the column's commonest levels, or evenly spaced quantiles."""
    if column_type(column) == "category":
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        _, first, counts = np.unique(codes, return_index=True, return_counts=True)
        return first[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    known = column.reset_index(drop=True).replace([np.inf, -np.inf], np.nan).dropna().sort_values()
    if known.nunique() > MOST_VALUES:
        known = known.take((np.linspace(TAIL, 1 - TAIL, MOST_VALUES) * (len(known) - 1)).round().astype(int))
    return np.asarray(known.drop_duplicates().index)


def _axis(values: pd.Series) -> tuple[Trace, Trace, dict[str, Any]]:
    """The X values of a trace, how it is drawn, and the axes. Levels have no order, so no line joins them."""
    kind = column_type(values)
    if kind == "category" or values.dtype.kind == "b":
        labels = [BLANK_LEVEL if pd.isna(value) else format_value(value) for value in values]
        return {"x": list(range(len(labels)))}, {"mode": "markers", "hoverinfo": "y"}, {"x": ticks(labels)}
    x = values.dt.strftime("%Y-%m-%d %H:%M:%S") if kind == "date" else values.astype(float)
    axes = {"x": {"type": "date"}} if kind == "date" else {}
    return {"x": x.tolist()}, {"mode": "lines+markers", "hoverinfo": "x+y"}, axes
