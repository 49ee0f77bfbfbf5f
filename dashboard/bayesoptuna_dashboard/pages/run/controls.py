"""The buttons that pause, stop and prolong a run."""

from functools import partial
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.steering import Pause
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, dialog, error_message

MORE_TRIALS = 25
STATES = (Output("run-pause", "children"), Output("run-pause", "disabled"), Output("run-stop", "disabled"))


def buttons(workspace: Workspace, run: Run, plan: RunSpec) -> list[View]:
    # A race's searches must keep one budget, and a study has none.
    display = "none" if run.race_id or plan.driver else None
    label, cannot_pause, cannot_stop = states(workspace, run)
    button = partial(dmc.Button, variant="default", className=MEMBERS_ONLY)
    amount = dmc.NumberInput(
        id="more-amount", label="Carry on for", value=MORE_TRIALS, hideControls=True, flex=1
    )
    unit = dmc.SegmentedControl(id="more-unit", data=["trials", "seconds"], value="trials")
    return [
        button(label, id="run-pause", disabled=cannot_pause, display=display),
        button("Stop", id="run-stop", disabled=cannot_stop),
        button("More trials", id="run-more", display=display),
        dialog("more", "More trials", dmc.Group([amount, unit], align="flex-end", gap="xs"), "Carry on"),
    ]


def states(workspace: Workspace, run: Run) -> tuple[str, bool, bool]:
    """The values for `STATES`.

    A search that waits for a disk or a cluster shows no Resume, since no user paused it.
    """
    is_stopping = workspace.commands.is_waiting(run.id, "stop")
    is_held = run.state == "paused" and workspace.outline(run.id).steering.is_paused
    cannot_pause = is_stopping or run.state not in ("running", "paused")
    return "Resume" if is_held else "Pause", cannot_pause, is_stopping or run.has_ended


def register(app: Dash, workspace: Workspace) -> None:
    run_id = State("runs-id", "data")

    @app.callback(
        Output("run-stop", "disabled", allow_duplicate=True),
        Input("run-stop", "n_clicks"),
        run_id,
        prevent_initial_call=True,
    )
    def stop(_clicks: int, run: str) -> bool:
        workspace.request_stop(run)
        return True

    @app.callback(
        Input("run-pause", "n_clicks"), State("run-pause", "children"), run_id, prevent_initial_call=True
    )
    def pause(_clicks: int, label: str, run: str) -> None:
        if not workspace.run(run).has_ended:
            SteeringClient(workspace, run).send(Pause(label == "Pause"))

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
            client = SteeringClient(workspace, run)
            if ctx.triggered_id != "run-more":
                client.add_budget(amount, unit)
                return False, None, no_update, no_update
        except InputError as error:
            return True, error_message(str(error)), no_update, no_update
        note = "It goes on from what it has learned."
        if workspace.outline(run).held_out:
            note += " The test score will then be marked as looked at more than once."
        return True, None, "seconds" if workspace.run(run).n_trials is None else "trials", note
