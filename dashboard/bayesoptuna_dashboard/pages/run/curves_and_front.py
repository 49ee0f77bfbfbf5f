"""The cards of the learning curves and the Pareto front. assets/js/curves.js and front.js show and fill them."""

from dash import Dash, Input, State, dcc, html

from bayesoptuna.core.steering import StopTrial
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, card, chart, picker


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
    pickers = [picker("front-across", "X axis"), picker("front-up", "Y axis")]
    listed = html.Div(id="front-trials", className="scrolls", tabIndex=0)
    return card(
        "Pareto front",
        html.Div([chart("front-chart"), listed], className="halves"),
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
