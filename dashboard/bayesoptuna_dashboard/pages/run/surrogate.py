"""The surrogate, on the Parameters tab. Its chart is drawn by assets/js/surrogate.js."""

from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, dcc, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.results.analysis.score_style import ScoreStyle
from bayesoptuna.results.analysis.surrogate_slice import Slice, surrogate_slice
from bayesoptuna.space import storable
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import View


def layout() -> View:
    content = [
        html.Div([html.H3("Surrogate"), widgets.picker("slice", "Parameter")], className="card-heading"),
        html.Div([widgets.chart("slice-chart"), widgets.chart("acquisition-chart")], className="figures"),
        html.P(id="slice-text", className="dim"),
        html.P(id="slice-status", className="dim", role="status"),
        *(dcc.Store(id=name) for name in ("slice", "slice-parameter", "slice-pulse")),
    ]
    return html.Div(content, id="surrogate", className="stack")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("slice", "data"),
        Output("slice-text", "children"),
        Input("slice-pulse", "data"),
        State("slice-parameter", "data"),
        State("runs-id", "data"),
        running=[(Output("slice-status", "children"), "Fitting the surrogate…", "")],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    @for_viewers
    def fit(_pulse: int, name: str, run_id: str) -> tuple[Any, str]:
        history = workspace.history(run_id)
        try:
            found = surrogate_slice(history, name)
        except InputError as error:
            return no_update, str(error)
        held = format_settings(
            {other: value for other, value in found.through.params.items() if other != name}
        )
        text = f"Fitted to {len(history.trials):,} trials. The band is two standard deviations each way."
        if held:
            text += (
                f" The other parameters are held as in trial {found.through.number} ({held}); the "
                "dots differ in those too."
            )
        return _series(found, ScoreStyle.of(history.plan).sign), text

    app.clientside_callback(
        "detail => { dispatchEvent(new CustomEvent('slice', {detail})) }",
        Input("slice", "data"),
        prevent_initial_call=True,
    )


def _series(found: Slice, sign: int) -> dict[str, Any]:
    low, high = np.sort([sign * found.low, sign * found.high], axis=0).tolist()
    return {
        "name": found.spec.name,
        "x": storable(found.values),
        "mean": (sign * found.mean).tolist(),
        "low": low,
        "high": high,
        "acquisition": found.acquisition.tolist(),
        "through": found.through.number,
    }
