"""The Run page's Steer tab. Its chart and its list of priors are drawn by assets/js/steer.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html, no_update
from pydantic import TypeAdapter

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, format_settings
from bayesoptuna.common.parsing import parse_settings
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.steering import GivePrior, Overrule, Withdraw
from bayesoptuna.optimizers.registry import engines_that_take_priors
from bayesoptuna.space import PIPELINE, ParamSpec
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.pages.run import prior_form
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, error_message

PARTS = ("centre", "confidence", "weight")
ANSWERS = {"overrule": Overrule, "withdraw": Withdraw}


def layout(plan: RunSpec, space: list[ParamSpec]) -> View:
    engines = engines_that_take_priors()
    priors = html.P(
        f"The engine '{plan.config.engine}' takes no priors; {format_list(engines)} do.", className="dim"
    )
    if plan.config.engine in engines:
        priors = prior_form.layout(space)
    point = dmc.TextInput(
        id="try-point",
        label="Try these parameters next",
        description="Those that you leave out are as in the best trial.",
        placeholder=format_settings(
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
        *(Input(prior_form.field_id(part), "value") for part in PARTS),
    )
    app.clientside_callback(
        "detail => { dispatchEvent(new CustomEvent('prior-given', {detail})) }",
        Input("prior-given", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("prior-rows", "children"),
        *(Output(axis, "data") for axis in prior_form.AXES),
        Input("space-wanted", "data"),
        run_id,
        prevent_initial_call=True,
    )
    @for_viewers
    def offer_the_space(_expansions: int, run: str) -> list[View]:
        space = workspace.outline(run).space
        return [prior_form.rows(space), *prior_form.axis_options(space)]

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
            prior = prior_form.prior_of(workspace.outline(run).space, typed or [])
            given = SteeringClient(workspace, run).give_prior(prior)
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
            SteeringClient(workspace, run).send(ANSWERS[asked["action"]](asked["id"]))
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
            point = SteeringClient(workspace, run).try_point(params)
        except InputError as error:
            return error_message(str(error))
        return html.Div(f"The next trial to begin is {format_settings(point)}.", className="notice")
