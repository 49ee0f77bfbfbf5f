"""The Steer tab's form for a point to try. assets/js/prior-list.js lists what became of each."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, html

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.space import PIPELINE, Params, ParamSpec, label_of
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna_dashboard.pages.run.prior_form import Parameter, parse_typed
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, error_message


def layout() -> View:
    form = [
        html.H3("Try a point"),
        html.P("A field that you leave empty is as in the best trial of the same pipeline.", className="dim"),
        html.Div(id="try-fields", className="fields three"),
        dmc.Group(dmc.Button("Try", id="try-send", variant="default")),
        html.Div(id="try-answer", role="status"),
    ]
    return html.Div(
        [html.Div(form, className=f"stack {MEMBERS_ONLY}"), html.Ul(id="points", className="notices")],
        className="stack apart",
    )


def fields(parameters: list[Parameter]) -> list[View]:
    return list(map(_field, parameters))


def _field(parameter: Parameter) -> View:
    place, spec, title = parameter
    shared: dict[str, Any] = {
        "id": {"try": place},
        "label": title,
        "size": "xs",
        "aria-label": f"{title} to try",
    }
    if spec.kind != "categorical":
        return dmc.TextInput(value="", placeholder=spec.describe(), **shared)
    choices = [{"value": str(index), "label": label_of(choice)} for index, choice in enumerate(spec.choices)]
    return dmc.Select(
        data=choices, clearable=True, clearButtonProps={"aria-label": f"Clear {title}"}, **shared
    )


def _point(space: list[ParamSpec], typed: list[dict[str, Any]]) -> Params:
    filled = [
        (space[each["id"]["try"]], text) for each in typed if (text := (each.get("value") or "").strip())
    ]
    return {
        spec.name: spec.choices[int(text)] if spec.choices else parse_typed(text) for spec, text in filled
    }


def register(app: Dash, services: Services) -> None:
    workspace = services.workspace

    @app.callback(
        Output("try-answer", "children"),
        Input("try-send", "n_clicks"),
        State({"try": ALL}, "value"),
        State("steer-pipeline", "value"),
        State("runs-id", "data"),
        prevent_initial_call=True,
    )
    def try_point(_clicks: int, _typed: list[str], pipeline: str | None, run: str) -> View:
        params = _point(workspace.outline(run).space, ctx.states_list[0]) | (
            {PIPELINE: pipeline} if pipeline else {}
        )
        try:
            if not params:
                raise InputError("Fill in at least one field.")
            point = SteeringClient(workspace, run).try_point(params)
        except InputError as error:
            return error_message(str(error))
        return html.P(f"You asked for {format_settings(point)}.", className="dim")
