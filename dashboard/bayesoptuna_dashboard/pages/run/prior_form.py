"""The Steer tab's inputs for a prior, and the prior that they stand for."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, dcc, html

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.parsing import parse_value
from bayesoptuna.core.prior import Prior
from bayesoptuna.space import PIPELINE, Params, ParamSpec, label_of
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View

SCORE = "Score"
AXES = ("steer-x", "steer-y")


def field_id(part: str, place: Any = ALL, choice: Any = ALL) -> dict[str, Any]:
    """The id of an input, from the parameter's index in the space and, for a weight, its choice's index."""
    return {"steer": part, "place": place, **({"choice": choice} if part == "weight" else {})}


def _varied(space: list[ParamSpec]) -> list[tuple[int, ParamSpec]]:
    varied = [(place, spec) for place, spec in enumerate(space) if spec.size > 1]
    return sorted(varied, key=lambda found: (found[1].name != PIPELINE, found[1].kind == "categorical"))


def axis_options(space: list[ParamSpec]) -> list[list[dict[str, str]]]:
    """The options of the chart's X axis and of its Y axis."""
    options = [(spec, {"value": str(place), "label": spec.name}) for place, spec in _varied(space)]
    numbers = [option for spec, option in options if spec.kind != "categorical"]
    return [[option for _, option in options], [{"value": SCORE, "label": SCORE}, *numbers]]


def layout(space: list[ParamSpec]) -> View:
    axes = [
        dmc.Select(
            id=name,
            label=label,
            data=data,
            value=data[0]["value"] if data else None,
            allowDeselect=False,
            w=230,
        )
        for name, label, data in zip(AXES, ("X axis", "Y axis"), axis_options(space), strict=True)
    ]
    hint = (
        "Drag over the chart where you expect the best scores, or type a centre. "
        "Confidence is the share of the range that you rule out."
    )
    buttons = [
        dmc.Button("Apply", id="prior-apply"),
        dmc.Button("Clear", id="prior-clear", variant="default"),
    ]
    inputs = [
        html.P(hint, className="dim"),
        # Filled in when the tab is opened, since many pipelines' inputs would hold up the whole page.
        html.Div(id="prior-rows", className="stack"),
        dmc.Group(buttons, gap="xs"),
        html.Div(id="prior-problem"),
    ]
    announced: dict[str, Any] = {"aria-live": "polite"}
    plot = [
        dmc.Group(axes, gap="xs", mb="xs"),
        widgets.chart("steer-chart"),
        html.Ul(id="priors", className="notices", **announced),
    ]
    stores = [dcc.Store(id=name) for name in ("prior-typed", "prior-given", "prior-answer", "space-wanted")]
    return html.Div(
        [html.Div(plot, className="stack"), html.Div(inputs, className=f"stack {MEMBERS_ONLY}"), *stores],
        className="form",
    )


def rows(space: list[ParamSpec]) -> list[View]:
    """A row of inputs per parameter. With several pipelines, the rows are folded away by model and by step."""
    varied = _varied(space)
    if all(spec.name != PIPELINE for _, spec in varied):
        return [_row(place, spec, spec.name) for place, spec in varied]
    parts: dict[str, list[View]] = {}
    for place, spec in varied:
        part, _, own_name = spec.name.partition(".")
        parts.setdefault(part, []).append(_row(place, spec, own_name))
    return [widgets.folded(part, *rows) for part, rows in parts.items()]


def _row(place: int, spec: ParamSpec, title: str) -> View:
    def named(label: str) -> dict[str, Any]:
        return {"aria-label": f"{label} of {spec.name}", "size": "xs"}

    if spec.kind == "categorical":
        inputs = [
            dmc.NumberInput(
                id=field_id("weight", place, n),
                label=label,
                placeholder="weight",
                min=0,
                hideControls=True,
                **named(f"Weight {label}"),
            )
            for n, label in enumerate(map(label_of, spec.choices))
        ]
    else:
        ends = "{:.4g} to {:.4g}".format(*spec.bounds)
        inputs = [
            dmc.TextInput(
                id=field_id("centre", place), placeholder=f"centre, {ends}", value="", **named("Centre")
            ),
            dmc.NumberInput(
                id=field_id("confidence", place),
                placeholder="confidence",
                suffix="%",
                min=0,
                max=99,
                hideControls=True,
                **named("Confidence"),
            ),
        ]
    is_wide = any(len(label_of(choice)) > 9 for choice in spec.choices)
    return html.Div(
        [html.Strong(title), html.Div(inputs, className="inputs")],
        className="prior-row wide" if is_wide else "prior-row",
    )


def prior_of(space: list[ParamSpec], typed: list[dict[str, Any]]) -> Prior:
    """The prior that the typed values describe.

    A confidence of c leaves 1 - c of the range, which is two standard deviations each way.
    """
    center: Params = {}
    width = {}
    for field in typed:
        spec, value = space[field["place"]], field["value"]
        if field["steer"] == "weight":
            center.setdefault(spec.name, {})[label_of(spec.choices[field["choice"]])] = parse_value(
                str(value)
            )
        elif field["steer"] == "centre":
            center[spec.name] = parse_value(value)
        elif spec.name in center:
            width[spec.name] = (1 - min(99.0, float(value)) / 100) / 4
    if not center:
        raise InputError("Drag over the chart, or type a centre or some weights, first.")
    return Prior(center=center, width=width or None)
