"""The Notes tab: the team's notes on a run, and its settings."""

from datetime import UTC, datetime
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.history import History
from bayesoptuna.optimizers.registry import ENGINE_SETTINGS
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View, card
from bayesoptuna_dashboard.wording import LABELS, value_in_words

# The engines' own settings are in the methods paragraph, where they apply.
SHOWN = [name for name in LABELS if name not in ENGINE_SETTINGS]


def layout(written: View) -> View:
    named: dict[str, Any] = {"aria-label": "Note"}
    text = dmc.Textarea(id="note-text", placeholder="For the team", value="", autosize=True, flex=1, **named)
    button = dmc.Button("Add note", id="note-add", variant="default")
    return card(
        "Notes", written, dmc.Group([text, button], gap="xs", align="flex-start", className=MEMBERS_ONLY)
    )


def settings(history: History) -> View:
    """The settings that have a value, under the form's labels. The workbook has all of them."""
    budget = history.steering.budget
    values = history.plan.config.model_dump(mode="json") | {
        "n_trials": budget.n_trials,
        "time_budget": budget.time_budget,
    }
    shown = [(name, value) for name, value in values.items() if name in SHOWN and value not in (None, [])]
    items = [
        html.Div([html.Dt(LABELS[name], title=name, className="dim"), html.Dd(value_in_words(name, value))])
        for name, value in sorted(shown, key=lambda each: SHOWN.index(each[0]))
    ]
    return html.Dl(items, className="settings")


def view(history: History) -> View:
    return [
        html.P(
            [
                html.Span(
                    f"{note.author}, {datetime.fromtimestamp(note.at, UTC):%d %b %Y %H:%M} UTC\n",
                    className="dim",
                ),
                note.text,
            ],
            className="note paragraph",
        )
        for note in history.notes
    ] or html.P("There are none yet.", className="dim")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("note-text", "value"),
        Output("note-text", "error"),
        Input("note-add", "n_clicks"),
        State("note-text", "value"),
        State("runs-id", "data"),
        prevent_initial_call=True,
    )
    def add(_clicks: int, text: str, run_id: str) -> tuple[Any, str | None]:
        try:
            # The second click of a double click may find the field emptied.
            if text:
                workspace.add_note(run_id, text)
        except InputError as error:
            return no_update, str(error)
        return "", None
