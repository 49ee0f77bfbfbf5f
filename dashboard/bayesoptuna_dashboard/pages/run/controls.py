"""The buttons that pause, stop and prolong a run."""

import threading
from functools import partial
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.steering import Pause
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna_dashboard.services import Services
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
        dcc.Store(id="more-ticket"),
    ]


def states(workspace: Workspace, run: Run) -> tuple[str, bool, bool]:
    """The values for `STATES`.

    A search that waits for a disk or a cluster shows no Resume, since no user paused it.
    """
    is_stopping = workspace.commands.is_waiting(run.id, "stop")
    is_held = run.state == "paused" and workspace.outline(run.id).steering.is_paused
    cannot_pause = is_stopping or run.state not in ("running", "paused")
    return "Resume" if is_held else "Pause", cannot_pause, is_stopping or run.has_ended


def register(app: Dash, services: Services) -> None:
    workspace, run_id, lock = services.workspace, State("runs-id", "data"), threading.Lock()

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
        Output("more-ticket", "data"),
        Input("run-more", "n_clicks"),
        Input("more-confirm", "n_clicks"),
        Input("more-amount", "n_submit"),
        State("more-amount", "value"),
        State("more-unit", "value"),
        State("more-ticket", "data"),
        run_id,
        prevent_initial_call=True,
    )
    def more(
        _open: int, _confirm: int, _enter: int, amount: Any, unit: Any, ticket: str, run: str
    ) -> tuple[Any, ...]:
        """Each opening of the dialog gets a ticket, which adds to the budget only once."""
        try:
            if ctx.triggered_id != "run-more":
                with lock:
                    if not services.cache.has(key := f"more {ticket}"):
                        SteeringClient(workspace, run).add_budget(amount, unit)
                        services.cache.set(key, True)
                return False, None, no_update, no_update, no_update
            SteeringClient(workspace, run)
        except InputError as error:
            return True, error_message(str(error)), no_update, no_update, no_update
        note = "It goes on from what it has learned."
        if workspace.outline(run).held_out:
            note += " The test score will then be marked as looked at more than once."
        return True, None, "seconds" if workspace.run(run).n_trials is None else "trials", note, new_id()
