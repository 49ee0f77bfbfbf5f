"""The Steer tab's inputs for a prior, and the prior that they stand for."""

import re
from typing import Any, NamedTuple

import dash_mantine_components as dmc
from dash import ALL, dcc, html

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.parsing import parse_value
from bayesoptuna.core.prior import Prior
from bayesoptuna.models.pipeline_space import split_pipeline_name
from bayesoptuna.space import PIPELINE, Params, ParamSpec, label_of
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View

SCORE = "Score"
AXES = ("steer-x", "steer-y")


def field_id(part: str, place: Any = ALL, choice: Any = ALL) -> dict[str, Any]:
    """The id of an input, from the parameter's index in the space and, for a weight, its choice's index."""
    return {"steer": part, "place": place, **({"choice": choice} if part == "weight" else {})}


class Parameter(NamedTuple):
    """A parameter, its `place` in the space, and its name as it is shown for one pipeline."""

    place: int
    spec: ParamSpec
    title: str


def parameters_of(space: list[ParamSpec], pipeline: str | None) -> list[Parameter]:
    """The parameters that vary, numbers first. With a `pipeline`, only its own."""
    prefix = f"{split_pipeline_name(pipeline)[1]}." if pipeline else ""
    found = [
        Parameter(place, spec, spec.name.removeprefix(prefix))
        for place, spec in enumerate(space)
        if spec.size > 1 and (pipeline is None or pipeline in spec.when.get(PIPELINE, ()))
    ]
    return sorted(found, key=lambda each: each.spec.kind == "categorical")


def axis_options(parameters: list[Parameter]) -> list[list[dict[str, str]]]:
    """The options of the chart's X axis and of its Y axis."""
    options = [(spec, {"value": str(place), "label": title}) for place, spec, title in parameters]
    numbers = [option for spec, option in options if spec.kind != "categorical"]
    return [[option for _, option in options], [{"value": SCORE, "label": SCORE}, *numbers]]


def layout(pipeline_picker: View) -> View:
    axes = [
        dmc.Select(id=name, label=label, allowDeselect=False, w=190)
        for name, label in zip(AXES, ("X axis", "Y axis"), strict=True)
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
        html.Div([html.H3("Give a prior"), dmc.Group(buttons, gap="xs")], className="card-heading"),
        html.Div(id="prior-problem"),
        html.P(hint, className="dim"),
        html.Div(id="prior-rows", className="stack close"),
    ]
    announced: dict[str, Any] = {"aria-live": "polite"}
    plot = [
        dmc.Group([pipeline_picker, *axes], gap="xs", mb="xs"),
        widgets.chart("steer-chart"),
        html.Ul(id="priors", className="notices", **announced),
    ]
    stores = [dcc.Store(id=name) for name in ("prior-typed", "prior-given", "prior-answer", "space-wanted")]
    return html.Div(
        [html.Div(plot, className="stack"), html.Div(inputs, className=f"stack {MEMBERS_ONLY}"), *stores],
        className="form",
    )


def rows(space: list[ParamSpec], parameters: list[Parameter], has_pipelines: bool) -> list[View]:
    """A row of inputs for each parameter. The many weights of the pipelines are folded away."""
    choices = [
        widgets.folded("Weights of the pipelines", _row(place, spec, ""))
        for place, spec in enumerate(space)
        if has_pipelines and spec.name == PIPELINE and spec.size > 1
    ]
    return [*(_row(*each) for each in parameters), *choices]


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


def parse_typed(text: str) -> Any:
    """A value that was typed into a field of its own, where a number may be written as the page writes it: 6,997."""
    is_grouped = re.fullmatch(r"\s*[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*", text)
    return parse_value(text.replace(",", "") if is_grouped else text)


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
            center[spec.name] = parse_typed(value)
        elif spec.name in center:
            width[spec.name] = (1 - min(99.0, float(value)) / 100) / 4
    if not center:
        raise InputError("Drag over the chart, or type a centre or some weights, first.")
    return Prior(center=center, width=width or None)
