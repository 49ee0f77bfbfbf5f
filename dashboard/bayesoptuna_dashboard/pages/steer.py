"""The Run page's Steer tab. Its chart and its list of priors are drawn by assets/js/steer.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, dcc, html, no_update
from pydantic import TypeAdapter

from bayesoptuna.errors import InputError
from bayesoptuna.events import Plan
from bayesoptuna.optimizers.engines import engines_that_take_priors
from bayesoptuna.prior import Prior
from bayesoptuna.space import PIPELINE, Params, ParamSpec, label_of
from bayesoptuna.steering import GivePrior, Overrule, Withdraw
from bayesoptuna.text import listed, spelt_settings
from bayesoptuna.typed_text import parse_settings, parse_value
from bayesoptuna.workspace.steer import Helm
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.access import for_viewers
from bayesoptuna_dashboard.jobs import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, error_message

SCORE = "Score"
PARTS = ("centre", "confidence", "weight")
AXES = ("steer-x", "steer-y")
ANSWERS = {"overrule": Overrule, "withdraw": Withdraw}


def layout(plan: Plan, space: list[ParamSpec]) -> View:
    engines = engines_that_take_priors()
    priors = html.P(
        f"The engine '{plan.config.engine}' takes no priors; {listed(engines)} do.", className="dim"
    )
    if plan.config.engine in engines:
        priors = _prior_form(space)
    point = dmc.TextInput(
        id="try-point",
        label="Try these parameters next",
        description="Those that you leave out are as in the best trial.",
        placeholder=spelt_settings(
            {spec.name: spec.decode(0.5) for spec in space[:2] if spec.name != PIPELINE}
        ),
        flex=1,
        maw=520,
    )
    content = [
        priors,
        dmc.Group(
            [point, dmc.Button("Try", id="try-send", variant="default")],
            align="flex-end",
            gap="xs",
            className=MEMBERS_ONLY,
        ),
        html.Div(id="try-answer", role="status"),
    ]
    return html.Div(content, className="stack")


def _field(part: str, place: Any = ALL, choice: Any = ALL) -> dict[str, Any]:
    """By the parameter's place in the space, and for a weight by its choice's place."""
    return {"steer": part, "place": place, **({"choice": choice} if part == "weight" else {})}


def _varied(space: list[ParamSpec]) -> list[tuple[int, ParamSpec]]:
    varied = [(place, spec) for place, spec in enumerate(space) if spec.size > 1]
    return sorted(varied, key=lambda found: (found[1].name != PIPELINE, found[1].kind == "categorical"))


def _axis_options(space: list[ParamSpec]) -> list[list[dict[str, str]]]:
    """Across and up."""
    options = [(spec, {"value": str(place), "label": spec.name}) for place, spec in _varied(space)]
    numbers = [option for spec, option in options if spec.kind != "categorical"]
    return [[option for _, option in options], [{"value": SCORE, "label": SCORE}, *numbers]]


def _prior_form(space: list[ParamSpec]) -> View:
    axes = [
        dmc.Select(
            id=name,
            label=label,
            data=data,
            value=data[0]["value"] if data else None,
            allowDeselect=False,
            w=230,
        )
        for name, label, data in zip(AXES, ("Across", "Up"), _axis_options(space), strict=True)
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
        html.Div(_rows(_varied(space)), id="prior-rows", className="stack"),
        dmc.Group(buttons, gap="xs"),
        html.Div(id="prior-problem"),
    ]
    announced: dict[str, Any] = {"aria-live": "polite"}
    plot = [
        dmc.Group(axes, gap="xs", mb="xs"),
        widgets.chart("steer-chart"),
        html.Ul(id="priors", className="notices", **announced),
    ]
    stores = [dcc.Store(id=name) for name in ("prior-typed", "prior-given", "prior-answer", "widened")]
    return html.Div(
        [html.Div(plot, className="stack"), html.Div(inputs, className=f"stack {MEMBERS_ONLY}"), *stores],
        className="form",
    )


def _rows(varied: list[tuple[int, ParamSpec]]) -> list[View]:
    """Where there are several pipelines, each model's and each step's rows are folded away."""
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
                id=_field("weight", place, n),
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
                id=_field("centre", place), placeholder=f"centre, {ends}", value="", **named("Centre")
            ),
            dmc.NumberInput(
                id=_field("confidence", place),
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


def _prior_of(space: list[ParamSpec], typed: list[dict[str, Any]]) -> Prior:
    """A confidence of c leaves 1 - c of the range, which is two deviations each way."""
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


def register(app: Dash, workspace: Workspace) -> None:
    run_id = State("runs-id", "data")
    app.clientside_callback(
        """(x, y) => {
            const typed = dash_clientside.callback_context.inputs_list.slice(2).flat()
                .map(({id, value}) => ({...id, value})).filter(({value}) => `${value ?? ""}`.trim());
            dispatchEvent(new CustomEvent("prior-draft", {detail: {x, y, typed}}));
            return typed;
        }""",
        Output("prior-typed", "data"),
        Input("steer-x", "value"),
        Input("steer-y", "value"),
        *(Input(_field(part), "value") for part in PARTS),
    )
    app.clientside_callback(
        "detail => { dispatchEvent(new CustomEvent('prior-given', {detail})) }",
        Input("prior-given", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("prior-rows", "children"),
        *(Output(axis, "data") for axis in AXES),
        Input("widened", "data"),
        run_id,
        prevent_initial_call=True,
    )
    @for_viewers
    def offer_the_wider_space(_widenings: int, run: str) -> list[View]:
        space = workspace.outline(run).space
        return [_rows(_varied(space)), *_axis_options(space)]

    @app.callback(
        Output("prior-given", "data"),
        Output("prior-problem", "children"),
        Input("prior-apply", "n_clicks"),
        State("prior-typed", "data"),
        run_id,
        running=[(Output("prior-apply", "loading"), True, False)],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def apply(_clicks: int, typed: list[dict[str, Any]], run: str) -> tuple[Any, View]:
        try:
            prior = _prior_of(workspace.outline(run).space, typed or [])
            given = Helm(workspace, run).give_prior(prior)
        except InputError as error:
            return no_update, error_message(str(error))
        return TypeAdapter(GivePrior).dump_python(given, mode="json"), None

    @app.callback(
        Output("prior-problem", "children", allow_duplicate=True),
        Input("prior-answer", "data"),
        run_id,
        prevent_initial_call=True,
    )
    def answer(asked: dict[str, str], run: str) -> View:
        try:
            Helm(workspace, run).send(ANSWERS[asked["action"]](asked["id"]))
        except InputError as error:
            return error_message(str(error))
        return None

    @app.callback(
        Output("try-answer", "children"),
        Input("try-send", "n_clicks"),
        Input("try-point", "n_submit"),
        State("try-point", "value"),
        run_id,
        prevent_initial_call=True,
    )
    def try_point(_clicks: int, _enter: int, text: str | None, run: str) -> View:
        try:
            if not (params := parse_settings(text or "")):
                raise InputError("Name the parameters to try, as name=value with commas between them.")
            point = Helm(workspace, run).try_point(params)
        except InputError as error:
            return error_message(str(error))
        return html.Div(f"The next trial to begin is {spelt_settings(point)}.", className="notice")
