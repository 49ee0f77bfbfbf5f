"""The buttons that pause, stop and prolong a run."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, no_update

from bayesoptuna.errors import InputError
from bayesoptuna.steering import Pause
from bayesoptuna.workspace.steer import Helm
from bayesoptuna.workspace.store import Run, Workspace
from bayesoptuna_dashboard.widgets import View, dialog, error_message

MORE_TRIALS = 25


def buttons(run: Run) -> list[View]:
    # A race's searches must keep one budget.
    display = "none" if run.race_id else None
    label, cannot_pause, cannot_stop = _states(run, is_stopping=False)
    amount = dmc.NumberInput(
        id="more-amount", label="Carry on for", value=MORE_TRIALS, hideControls=True, flex=1
    )
    unit = dmc.SegmentedControl(id="more-unit", data=["trials", "seconds"], value="trials")
    return [
        dmc.Button(label, id="run-pause", variant="default", disabled=cannot_pause, display=display),
        dmc.Button("Stop", id="run-stop", variant="default", disabled=cannot_stop),
        dmc.Button("More trials", id="run-more", variant="default", display=display),
        dialog("more", "More trials", dmc.Group([amount, unit], align="flex-end", gap="xs"), "Carry on"),
    ]


def _states(run: Run, is_stopping: bool) -> tuple[str, bool, bool]:
    cannot_pause = is_stopping or run.state not in ("queued", "running", "paused")
    return "Resume" if run.state == "paused" else "Pause", cannot_pause, is_stopping or run.has_ended


def register(app: Dash, workspace: Workspace) -> None:
    run_id = State("runs-id", "data")

    @app.callback(
        Output("run-pause", "children"),
        Output("run-pause", "disabled"),
        Output("run-stop", "disabled"),
        Input("run-pulse", "data"),
        Input("run-stop", "n_clicks"),
        run_id,
        prevent_initial_call=True,
    )
    def stop_and_refresh(_pulse: int, _clicks: int, run: str) -> tuple[str, bool, bool]:
        if "run-stop.n_clicks" in ctx.triggered_prop_ids:
            workspace.request_stop(run)
        return _states(workspace.run(run), workspace.commands.is_waiting(run, "stop"))

    @app.callback(
        Input("run-pause", "n_clicks"), State("run-pause", "children"), run_id, prevent_initial_call=True
    )
    def pause(_clicks: int, label: str, run: str) -> None:
        if not workspace.run(run).has_ended:
            Helm(workspace, run).send(Pause(label == "Pause"))

    @app.callback(
        Output("more-dialog", "opened"),
        Output("more-error", "children"),
        Output("more-unit", "value"),
        Output("more-amount", "description"),
        Input("run-more", "n_clicks"),
        Input("more-confirm", "n_clicks"),
        Input("more-amount", "n_submit"),
        State("more-amount", "value"),
        State("more-unit", "value"),
        run_id,
        prevent_initial_call=True,
    )
    def more(_open: int, _confirm: int, _enter: int, amount: Any, unit: Any, run: str) -> tuple[Any, ...]:
        try:
            helm = Helm(workspace, run)
            if ctx.triggered_id != "run-more":
                helm.add_budget(amount, unit)
                return False, None, no_update, no_update
        except InputError as error:
            return True, error_message(str(error)), no_update, no_update
        note = "It goes on from what it has learned."
        if workspace.outline(run).held_out:
            note += " The test score will then be marked as looked at more than once."
        return True, None, "seconds" if workspace.run(run).n_trials is None else "trials", note
