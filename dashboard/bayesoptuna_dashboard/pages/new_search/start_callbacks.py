"""The form's last step: start what it describes, or export it as a file of settings."""

import re
import time
from collections.abc import Callable
from typing import Any

from dash import Dash, Input, Output, State, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.queued_problem import queue_problem
from bayesoptuna.workspace.store import ID_PATTERN, Workspace
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.pages.new_search import form
from bayesoptuna_dashboard.pages.new_search.checked_problem import take_checked
from bayesoptuna_dashboard.pages.new_search.form import PROPERTY, Values, watch
from bayesoptuna_dashboard.widgets import error_message, go_to_field


def register(app: Dash, workspace: Workspace) -> None:
    problem = Output("start-problem", "children", allow_duplicate=True)
    # Unlike a link, this way to the next page would keep the form's scroll position.
    app.clientside_callback(
        "href => { if (/^.(runs|comparisons)/.test(href)) scrollTo(0, 0) }",
        Input("to-run", "href"),
        prevent_initial_call=True,
    )

    @app.callback(
        output=(Output("to-run", "href"), problem),
        inputs={
            "_clicks": Input("start", "n_clicks"),
            "ticket": State("start-ticket", "data"),
            "values": watch(State, PROPERTY),
        },
        running=[(Output("start", "loading"), True, False)],
        progress=[Output("start-status", "children")],
        progress_default=[""],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def start(say: Callable[[str], None], _clicks: int, ticket: str, values: Values) -> tuple[Any, Any]:
        try:
            return _queue(workspace, values, ticket, say), None
        except InputError as error:
            return no_update, error_message(str(error), go_to_field, error.field)

    @app.callback(
        output=(Output("settings-file", "data"), Output("start-problem", "children", allow_duplicate=True)),
        inputs={"_clicks": Input("export-settings", "n_clicks"), "values": watch(State, PROPERTY)},
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def export_settings(_clicks: int, values: Values) -> tuple[Any, Any]:
        try:
            request = form.request(
                form.model_setup(workspace, form.whole_table(workspace, values), values), values
            )
        except InputError as error:
            return no_update, error_message(str(error), go_to_field, error.field)
        return {"content": request.settings_file(), "filename": "bayesoptuna_settings.json"}, no_update


def _queue(workspace: Workspace, values: Values, ticket: str, say: Callable[[str], None]) -> str:
    """Queue what the form describes and return its page's address. A ticket that was used before queues nothing new."""
    if not re.fullmatch(ID_PATTERN, ticket):
        raise InputError("Reload the page, and start again.")
    say("Reading the table…")
    started, name = time.monotonic(), values["name"].strip()[:200]
    search = take_checked(workspace, values, ticket)
    if search is None:
        table = form.whole_table(workspace, values)
        say("Checking the settings…")
        request = form.request(form.model_setup(workspace, table, values), values)
        if request.is_race:
            Comparisons(workspace).create_race(
                name or f"{request.config.target} compared",
                request.comparison_runs(),
                "runner",
                values["table"],
                form.options_of(table),
                comparison_id=ticket,
            )
            return f"/comparisons/{ticket}"
        search = request.search()
    name, options = name or search.default_name(), form.options_of(search.table)
    queue_problem(workspace, search.begun_at(started), name, values["table"], options, ticket)
    return f"/runs/{ticket}"
