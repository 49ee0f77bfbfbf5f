"""The Run page's Steer tab. Its chart and its list of priors are drawn by assets/js/steer.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html, no_update
from pydantic import TypeAdapter

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.steering import GivePrior, Overrule, Withdraw
from bayesoptuna.models.labels import pipeline_label
from bayesoptuna.optimizers.registry import engines_that_take_priors
from bayesoptuna.space import PIPELINE
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.pages.run import prior_form, try_form
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View, error_message

PARTS = ("centre", "confidence", "weight")
ANSWERS = {"overrule": Overrule, "withdraw": Withdraw}


def layout(plan: RunSpec) -> View:
    """The inputs are filled in when the tab is opened, for one pipeline at a time."""
    engines = engines_that_take_priors()
    takes_priors = plan.config.engine in engines
    refusal = f"The engine '{plan.config.engine}' takes no priors; {format_list(engines)} do."
    pipeline = dmc.Select(id="steer-pipeline", label="Pipeline", allowDeselect=False, w=330, display="none")
    content = [
        html.Div(prior_form.layout(pipeline if takes_priors else None), hidden=not takes_priors),
        *([] if takes_priors else [html.P(refusal, className="dim"), pipeline]),
        try_form.layout(),
    ]
    return html.Div(content, id="steer", className="stack")


def _pipelines(history: History) -> list[str]:
    """Those that were tried come first, the best at the top."""
    if not history.shortlist:
        return []
    every = next(spec.choices for spec in history.space if spec.name == PIPELINE)
    tried = [standing.pipeline for standing in leaderboard(history) if standing.pipeline in every]
    return list(dict.fromkeys([*tried, *every]))


def register(app: Dash, services: Services) -> None:
    workspace, run_id = services.workspace, State("runs-id", "data")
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
        *(Output("steer-pipeline", part) for part in ("data", "value", "display")),
        Output("prior-rows", "children"),
        Output("try-fields", "children"),
        *(Output(axis, part) for axis in prior_form.AXES for part in ("data", "value")),
        Input("space-wanted", "data"),
        Input("steer-pipeline", "value"),
        run_id,
        prevent_initial_call=True,
    )
    @for_viewers
    def offer_the_space(_expansions: int, chosen: str | None, run: str) -> list[View]:
        with services.histories.of(run) as history:
            space, pipelines = history.space, _pipelines(history)
        chosen = chosen if chosen in pipelines else next(iter(pipelines), None)
        params = prior_form.parameters_of(space, chosen)
        across, up = prior_form.axis_options(params)
        return [
            *(
                [{"value": name, "label": pipeline_label(name)} for name in pipelines],
                chosen,
                None if chosen else "none",
            ),
            prior_form.rows(space, params, chosen is not None),
            try_form.fields(params),
            *(across, across[0]["value"] if across else None, up, prior_form.SCORE),
        ]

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
