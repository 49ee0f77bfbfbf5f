"""The Searches page: every run of the workspace, live."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from bayesoptuna.automl.prepare import prepare
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.deletion import delete_searches
from bayesoptuna.workspace.queued_problem import queue_problem
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.pages.search_rows import Row, rows, run_row
from bayesoptuna_dashboard.samples import SAMPLES, add_sample
from bayesoptuna_dashboard.widgets import (
    MEMBERS_ONLY,
    View,
    dialog,
    empty_state,
    error_message,
    grid,
    link_button,
    moment_column,
)

FIRST_ROWS = 30
NOT_FILTERED = {"getQuickFilterText": {"function": "''"}}

COLUMNS = [
    {"field": "name", "cellRenderer": "RunLink", "flex": 3, "minWidth": 160, "tooltipField": "name"},
    {"field": "state", "cellRenderer": "StateBadge", "minWidth": 108, "tooltipField": "state"},
    {"field": "done", "headerName": "Trials", "cellRenderer": "Progress", "minWidth": 112, **NOT_FILTERED},
    {
        "field": "model",
        "headerName": "Best model",
        "flex": 2,
        "minWidth": 140,
        "tooltipField": "about",
        "cellClass": "wraps",
    },
    {
        "field": "score",
        "headerName": "Score to report",
        "type": "rightAligned",
        "minWidth": 134,
        "valueFormatter": {"function": "params.data.score_text"},
        "getQuickFilterText": {"function": "params.data.score_text"},
        "tooltipField": "basis",
    },
    {"field": "metric", "minWidth": 120, "tooltipField": "metric", "cellClass": "wraps"},
    {
        "field": "improvements",
        "headerName": "Trend",
        "cellRenderer": "Sparkline",
        "sortable": False,
        "minWidth": 100,
        **NOT_FILTERED,
    },
    {"field": "table", "flex": 2, "minWidth": 100, "tooltipField": "table"},
    {"field": "author", "headerName": "Who", "minWidth": 64},
    moment_column("Started", sort="desc"),
]


def layout(workspace: Workspace) -> View:
    # The page fetches the rest itself, which is several times quicker than through Dash.
    shown = [run_row(workspace, run) for run in workspace.runs(limit=FIRST_ROWS)]
    has_runs = bool(shown) or workspace.events.cursor() > 0
    toolbar = [
        dmc.TextInput(id="runs-filter", placeholder="Filter", w=240, **{"aria-label": "Filter the searches"}),
        *(
            dmc.Button(
                action, id=f"runs-{action.lower()}", variant="default", disabled=True, className=MEMBERS_ONLY
            )
            for action in ("Compare", "Rename", "Delete")
        ),
    ]
    options = {"rowSelection": {"mode": "multiRow", "selectAll": "filtered"}, "rowHeight": 42}
    table = grid("runs", COLUMNS, "calc(100vh - 230px)", options, rowData=shown, getRowId="params.data.id")
    welcome = empty_state(
        "No searches yet",
        "Drop a spreadsheet, choose what to predict, and watch every trial arrive.",
        dmc.Button("Start a sample search", id="start-sample", className=MEMBERS_ONLY),
        link_button("Use my own file", "/new"),
    )
    content = [
        html.Div(
            [html.H1("Searches"), link_button("New search", "/new", primary=True)], className="title-row"
        ),
        html.Div(welcome, id="no-runs", hidden=has_runs),
        html.Div([dmc.Group(toolbar, gap="xs", mb="sm"), table], id="some-runs", hidden=not has_runs),
        dialog("rename", "Rename the search", dmc.TextInput(id="new-name", label="Name"), "Save"),
        dialog("delete", "Delete for good?", html.P(id="delete-question"), "Delete", color="red.9"),
        dcc.Location(id="go-to", refresh="callback-nav"),
    ]
    return html.Div(content, **{"data-live": "searches"})  # type: ignore[arg-type]


def register(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(
        "rows => [!(rows?.length > 1 && rows.every(row => row.page === 'runs')), rows?.length !== 1, !rows?.length]",
        Output("runs-compare", "disabled"),
        Output("runs-rename", "disabled"),
        Output("runs-delete", "disabled"),
        Input("runs", "selectedRows"),
    )

    @app.callback(
        Output("go-to", "href"),
        Input("start-sample", "n_clicks"),
        running=[(Output("start-sample", "loading"), True, False)],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def start_sample(_clicks: int) -> str:
        file_name, sample = next(iter(SAMPLES.items()))
        table_id = add_sample(workspace, file_name)
        problem = prepare(workspace.tables.load(table_id, ReadOptions()), AutoMLConfig(target=sample.target))
        queue_problem(workspace, problem, sample.title, table_id, ReadOptions(), run_id := new_id())
        return f"/runs/{run_id}"

    @app.callback(
        Output("go-to", "href", allow_duplicate=True),
        Input("runs-compare", "n_clicks"),
        State("runs", "selectedRows"),
        prevent_initial_call=True,
    )
    def compare(_clicks: int, ticked: list[Row]) -> str:
        return f"/comparisons/{Comparisons(workspace).select([row['id'] for row in ticked])}"

    _register_rename(app, workspace)
    _register_delete(app, workspace)


def _register_rename(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("rename-dialog", "opened"),
        Output("new-name", "value"),
        Output("new-name", "error"),
        Output("runs", "rowTransaction", allow_duplicate=True),
        Input("runs-rename", "n_clicks"),
        Input("rename-confirm", "n_clicks"),
        Input("new-name", "n_submit"),
        State("new-name", "value"),
        State("runs", "selectedRows"),
        prevent_initial_call=True,
    )
    def rename(_open: int, _confirm: int, _enter: int, name: str, ticked: list[Row]) -> tuple[Any, ...]:
        row, name = ticked[0], name.strip()[:200] if name else ""
        if ctx.triggered_id == "runs-rename":
            return True, row["name"], None, no_update
        if not name:
            return True, no_update, "A search needs a name.", no_update
        (workspace if row["page"] == "runs" else Comparisons(workspace)).rename(row["id"], name)
        return (
            False,
            no_update,
            None,
            {"update": [shown for shown in rows(workspace, row["cursor"] - 1) if shown["id"] == row["id"]]},
        )


def _register_delete(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("delete-dialog", "opened"),
        Output("delete-question", "children"),
        Output("delete-error", "children"),
        Output("runs", "rowTransaction", allow_duplicate=True),
        Input("runs-delete", "n_clicks"),
        Input("delete-confirm", "n_clicks"),
        State("runs", "selectedRows"),
        prevent_initial_call=True,
    )
    def delete(_open: int, _confirm: int, ticked: list[Row]) -> tuple[Any, ...]:
        if ctx.triggered_id == "runs-delete":
            return True, _question(ticked), None, no_update
        try:
            delete_searches(
                workspace,
                *([row["id"] for row in ticked if row["page"] == page] for page in ("runs", "comparisons")),
            )
        except InputError as error:
            return True, no_update, error_message(str(error)), no_update
        return False, no_update, None, {"remove": ticked}


def _question(ticked: list[Row]) -> str:
    whole, selections = (
        [row["name"] for row in ticked if row["owns_runs"] == each] for each in (True, False)
    )
    sentences = [
        whole and f"This deletes {format_list(whole)}, with the trials and the model.",
        selections and f"This deletes {format_list(selections)}, but not the searches that were compared.",
    ]
    return " ".join(str(sentence) for sentence in sentences if sentence)
