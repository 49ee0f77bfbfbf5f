"""Charts of a model's predictions, as Plotly's traces. The Model tab and the report both draw these."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
from sklearn import metrics

from bayesoptuna.automl.estimates.holdout_metrics import LabelledOutput
from bayesoptuna.space import Floats

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B5A300")
GREY = "#8A8F98"
MOST_POINTS = 800
MOST_CLASSES = 20
MOST_BARS = 20

Trace = dict[str, Any]


@dataclass(frozen=True)
class Chart:
    """One chart, with `across` and `up` as its X and Y axis titles.

    `axes` is laid over Plotly's layout. A chart that `shows_rows` has a mark for single rows of the table.
    """

    title: str
    across: str
    up: str
    traces: list[Trace]
    note: str = ""
    axes: dict[str, Any] = field(default_factory=dict)
    shows_rows: bool = False


def charts_of(found: LabelledOutput) -> list[Chart]:
    return [_confusion(found), *_curves(found)] if found.labels else list(_regression_charts(found))


def bars(title: str, across: str, sizes: dict[str, float], spreads: dict[str, float], note: str) -> Chart:
    """A horizontal bar chart of the largest `sizes`, with `spreads` as error bars."""
    names = sorted(sizes, key=sizes.__getitem__)[-MOST_BARS:]
    trace: Trace = {"type": "bar", "orientation": "h", "x": [sizes[name] for name in names], "hoverinfo": "x"}
    trace |= {"marker": {"color": COLOURS[0]}}
    if spreads:
        trace["error_x"] = {
            "array": [spreads[name] for name in names],
            "color": GREY,
            "thickness": 1,
            "width": 2,
        }
    cut = f" These are the first {MOST_BARS} of {len(sizes)}." * (len(sizes) > MOST_BARS)
    axes = {"y": ticks(names) | {"showgrid": False}, "height": 80 + 22 * max(len(names), 4)}
    return Chart(title, across, "", [trace], note + cut, axes)


def ticks(labels: list[Any]) -> dict[str, Any]:
    """Axis ticks for the labels, shortened, and escaped since Plotly reads a few HTML tags in any text."""
    texts = [
        escape(text if len(text) <= 36 else f"{text[:15]}…{text[-20:]}", quote=False)
        for text in map(str, labels)
    ]
    return {"tickvals": list(range(len(texts))), "ticktext": texts, "automargin": True}


def _commonest(found: LabelledOutput, most: int) -> list[int]:
    sizes = np.bincount(found.truth.values, minlength=len(found.labels))
    return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())


def _confusion(found: LabelledOutput) -> Chart:
    shown = _commonest(found, MOST_CLASSES)
    truth = found.truth
    counts = metrics.confusion_matrix(
        truth.values, found.predicted, labels=range(len(found.labels)), sample_weight=truth.weights
    )
    shares = (counts / np.maximum(1e-300, counts.sum(axis=1, keepdims=True)))[np.ix_(shown, shown)]
    trace = {
        "type": "heatmap",
        "z": shares.tolist(),
        "text": counts[np.ix_(shown, shown)].round(1).tolist(),
        "texttemplate": "%{text}",
        "hoverinfo": "skip",
        "colorscale": [[0, "#EEF4F9"], [1, COLOURS[0]]],
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "showscale": False,
    }
    names = ticks([found.labels[place] for place in shown]) | {"showgrid": False}
    note = f"{'Rows' if truth.weights is None else 'Weighted rows'} in each cell, shaded by their share of the actual class."
    note += f" Only the {MOST_CLASSES} commonest classes are shown." * (len(shown) < len(found.labels))
    return Chart(
        "Confusion matrix",
        "Predicted",
        "Actual",
        [trace],
        note,
        {"x": names, "y": names | {"autorange": "reversed"}},
    )


def _curves(found: LabelledOutput) -> Iterator[Chart]:
    shown = _commonest(found, len(COLOURS)) if len(found.labels) > 2 else [found.truth.positive]
    members = {place: found.truth.values == place for place in shown}
    members = {place: rows for place, rows in members.items() if 0 < rows.sum() < len(rows)}
    if not members or not found.can_rank:
        return
    note = "Each class against the rest." if len(found.labels) > 2 else "For the positive class."
    weights = found.truth.weights
    unit = {axis: {"range": [-0.02, 1.02]} for axis in "xy"}

    def lines(points: Any, mode: str = "lines", shape: str = "linear") -> list[Trace]:
        return [
            _points(*points(rows, place))
            | {"name": str(found.labels[place]), "mode": mode, "line": {"color": colour, "shape": shape}}
            for (place, rows), colour in zip(members.items(), COLOURS, strict=False)
        ]

    roc = lines(lambda rows, place: metrics.roc_curve(rows, found.ranking(place), sample_weight=weights)[:2])
    yield Chart(
        "ROC curve",
        "False positive rate",
        "True positive rate",
        [_reference_line([0, 1], [0, 1]), *roc],
        note,
        unit,
    )
    precision = lines(
        lambda rows, place: metrics.precision_recall_curve(
            rows, found.ranking(place), sample_weight=weights, drop_intermediate=True
        )[1::-1],
        shape="hv",
    )
    yield Chart("Precision and recall", "Recall", "Precision", precision, note, unit)
    if found.class_probabilities is not None:
        probabilities, bins = (
            np.clip(found.class_probabilities, 0, 1),
            int(np.clip(len(found.predicted) // 15, 3, 10)),
        )
        reliability = lines(
            lambda rows, place: _reliability(rows, probabilities[:, place], weights, bins), "lines+markers"
        )
        note = f"In up to {bins} groups of equal size. Well-calibrated probabilities lie on the diagonal."
        yield Chart(
            "Calibration",
            "Predicted probability",
            "Share that had the class",
            [_reference_line([0, 1], [0, 1]), *reliability],
            note,
            unit,
        )


def _reliability(is_class: Any, chances: Floats, weights: Floats | None, bins: int) -> tuple[Floats, Floats]:
    """The mean probability and the class's share in each quantile bin, as from `calibration_curve`, which has no weights."""
    places = np.searchsorted(np.quantile(chances, np.linspace(0, 1, bins + 1)[1:-1]), chances)
    counted = np.ones(len(chances)) if weights is None else weights
    total, predicted, actual = (np.bincount(places, counted * each) for each in (1, chances, is_class))
    return predicted[total > 0] / total[total > 0], actual[total > 0] / total[total > 0]


def _regression_charts(found: LabelledOutput) -> Iterator[Chart]:
    actual, predicted = found.truth.values, found.predicted
    dots = {"mode": "markers", "marker": {"color": COLOURS[0], "size": 5, "opacity": 0.6}}
    ends = [float(actual.min()), float(actual.max())]
    note = f"{MOST_POINTS} of the {len(actual):,} rows, evenly spaced." * (len(actual) > MOST_POINTS)
    traces = [_reference_line(ends, ends), _points(actual, predicted) | dots]
    yield Chart("Predicted against actual", "Actual", "Predicted", traces, note, shows_rows=True)
    level = _reference_line([float(predicted.min()), float(predicted.max())], [0, 0])
    traces = [level, _points(predicted, actual - predicted) | dots]
    yield Chart("Residuals", "Predicted", "Actual minus predicted", traces, note, shows_rows=True)


def _points(x: Floats, y: Floats) -> Trace:
    kept = np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).round().astype(int))
    return {"x": x[kept].tolist(), "y": y[kept].tolist(), "hoverinfo": "x+y"}


def _reference_line(x: list[float], y: list[float]) -> Trace:
    return {
        "x": x,
        "y": y,
        "mode": "lines",
        "line": {"color": GREY, "dash": "dash", "width": 1},
        "hoverinfo": "skip",
    }
