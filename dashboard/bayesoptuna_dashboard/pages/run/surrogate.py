"""The Run page's Surrogate tab. Its chart is drawn by assets/js/surrogate.js."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.core.events import RunSpec
from bayesoptuna.results.analysis.surrogate_slice import Slice, surrogate_slice
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import View

MAX_MARKERS = 600


def layout(plan: RunSpec) -> View:
    specs = sorted(
        (spec for spec in plan.config.space or [] if spec.size > 1),
        key=lambda spec: spec.kind == "categorical",
    )
    names = [spec.name for spec in specs]
    content = [
        dmc.Select(
            id="slice-parameter",
            label="Parameter",
            data=names,
            value=next(iter(names), None),
            allowDeselect=False,
            w=260,
        ),
        html.P("Fitting the surrogate…", id="slice-text", className="dim"),
        widgets.chart("slice-chart"),
        widgets.chart("acquisition-chart", small=True),
        dcc.Store(id="slice"),
        dcc.Store(id="slice-pulse"),
    ]
    return html.Div(content, className="stack")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("slice", "data"),
        Output("slice-text", "children"),
        Input("slice-parameter", "value"),
        Input("slice-pulse", "data"),
        State("runs-id", "data"),
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    @for_viewers
    def fit(name: str, _pulse: int, run_id: str) -> tuple[Any, str]:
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
        return _series(found), text

    app.clientside_callback(
        "detail => { dispatchEvent(new CustomEvent('slice', {detail})) }",
        Input("slice", "data"),
        prevent_initial_call=True,
    )


def _series(found: Slice) -> dict[str, Any]:
    spec, trials = found.spec, found.trials[-MAX_MARKERS:]

    def place(value: Any) -> Any:
        return str(value) if spec.kind == "categorical" else value

    return {
        "name": spec.name,
        "scale": "category" if spec.kind == "categorical" else "log" if spec.log else "linear",
        "x": [place(value) for value in found.values],
        **{name: getattr(found, name).tolist() for name in ("mean", "low", "high", "acquisition")},
        "trials": {
            "x": [place(trial.params[spec.name]) for trial in trials],
            "y": [trial.score for trial in trials],
        },
        "through": {"x": [place(found.through.params[spec.name])], "y": [found.through.score]},
    }
