"""The columns that moved one row's prediction, on the Model tab."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_change
from bayesoptuna.results.explanation import Explanation, explain
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View


def layout() -> View:
    row = dmc.NumberInput(
        id="explain-row",
        label="Row of the table",
        allowDecimal=False,
        hideControls=True,
        debounce=400,
        size="xs",
        w=130,
    )
    content = [
        html.H3("Explain a prediction"),
        row,
        html.P(id="explain-status", className="dim", role="status"),
        html.Div(id="explanation", className="stack"),
    ]
    return html.Div(content, className=f"stack {MEMBERS_ONLY}")


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("explanation", "children"),
        Input("explain-row", "value"),
        State("runs-id", "data"),
        running=[(Output("explain-status", "children"), "Explaining…", "")],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def show(row: int | str | None, run_id: str) -> View:
        if not isinstance(row, int):
            return None
        try:
            result = load_result(workspace, run_id)
            return _view(explain(result, row)) if isinstance(result, SearchResult) else None
        except InputError as error:
            return widgets.error_message(str(error))


def _view(found: Explanation) -> View:
    largest = max(abs(effect) for _, _, effect in found.main_effects) or 1.0

    def bar(effect: float) -> View:
        share = 50 * effect / largest
        return html.Div(
            className="effect",
            style={"marginLeft": f"{50 + min(0, share):.1f}%", "width": f"{abs(share):.1f}%"},
        )

    rows = [
        html.Tr([html.Td(column), html.Td(value), html.Td(format_change(effect)), html.Td(bar(effect))])
        for column, value, effect in found.main_effects
    ]
    header = html.Tr([html.Th("Column"), html.Th("Value"), html.Th("Effect", colSpan=2)])
    table = html.Table([html.Thead(header), html.Tbody(rows)], className="plain effects")
    return [html.P(found.summary), html.Div(table, className="scrolls", tabIndex=0)]
