"""The threshold slider of the Model tab. assets/js/threshold.js shows the figures as it moves."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import RunSpec
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_threshold import set_threshold
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, error_message


def layout(plan: RunSpec, can_apply: bool) -> View:
    assert isinstance(plan.config, AutoMLConfig)
    note = f"On the out-of-fold predictions{', weighted' * bool(plan.config.weight_column)}."
    note += "" if plan.config.costs else " No costs were set, so each mistake costs 1."
    apply = html.Button("Apply to the model", id="threshold-apply", className=f"link-button {MEMBERS_ONLY}")
    content = [
        html.H3("Decision threshold"),
        html.Div(id="threshold-view", className="source"),
        html.P(note, className="dim"),
        html.Div(
            [apply, html.Span(id="threshold-status", className="dim", role="status")], hidden=not can_apply
        ),
        html.Div(id="threshold-problem"),
        dcc.Store(id="chosen-threshold"),
    ]
    named: dict[str, Any] = {"data-positive": str(plan.config.positive_class)}
    return html.Div(content, id="threshold", className="stack", hidden=True, **named)


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("threshold-problem", "children"),
        Input("chosen-threshold", "data"),
        State("runs-id", "data"),
        running=[(Output("threshold-status", "children"), " Applying…", "")],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def apply(chosen: dict[str, float], run_id: str) -> View:
        try:
            set_threshold(workspace, run_id, chosen["threshold"])
        except InputError as error:
            return error_message(str(error))
        return None
