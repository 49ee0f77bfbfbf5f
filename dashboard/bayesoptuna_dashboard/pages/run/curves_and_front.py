"""The cards of the learning curves and the Pareto front. assets/js/curves.js and front.js show and fill them."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.steering import StopTrial
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.downloads import Download
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, card, chart, error_message


def curves_card() -> View:
    stops = html.Div(id="running-trials", className=f"pickers {MEMBERS_ONLY}")
    return card(
        "Learning curves",
        chart("curves-chart"),
        dcc.Store(id="trial-to-stop"),
        aside=stops,
        id="curves",
        hidden=True,
    )


def front_card() -> View:
    pickers = [
        html.Label([label, html.Select(id=f"front-{name}")], className="picker")
        for name, label in (("across", "X axis"), ("up", "Y axis"))
    ]
    listed = html.Div(id="front-trials", className="scrolls", tabIndex=0)
    return card(
        "Pareto front",
        html.Div([chart("front-chart"), listed], className="halves"),
        html.P(id="front-status", className="dim", role="status"),
        dcc.Store(id="trial-to-download"),
        aside=html.Div(pickers, id="front-pickers", className="pickers", hidden=True),
        id="front",
        hidden=True,
    )


def register(app: Dash, workspace: Workspace) -> None:
    run_id = State("runs-id", "data")

    @app.callback(Input("trial-to-stop", "data"), run_id, prevent_initial_call=True)
    def stop_trial(asked: dict[str, int], run: str) -> None:
        if not workspace.run(run).has_ended:
            SteeringClient(workspace, run).send(StopTrial(int(asked["number"])))

    @app.callback(
        Output("runs-download", "data", allow_duplicate=True),
        Output("runs-download-error", "children", allow_duplicate=True),
        Input("trial-to-download", "data"),
        run_id,
        running=[(Output("front-status", "children"), "Fitting that model…", "")],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def download_model(asked: dict[str, int], run: str) -> tuple[Any, View]:
        try:
            download = Download(workspace, "runs", run, f"trial-{asked['number']}", rows=True)
            download.build()
        except InputError as error:
            return no_update, error_message(str(error))
        return download.address, None
