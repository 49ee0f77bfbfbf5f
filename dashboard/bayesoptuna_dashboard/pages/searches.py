"""The Searches page: every run of the workspace, live."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError
from bayesoptuna.optimizers.engines import ENGINES
from bayesoptuna.problem import prepare
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.text import listed
from bayesoptuna.workspace.store import Run, Workspace
from bayesoptuna_dashboard.jobs import POLL_MILLISECONDS
from bayesoptuna_dashboard.samples import SAMPLES, add_sample
from bayesoptuna_dashboard.widgets import View, empty_state, error_message, grid, link_button, number_column

Row = dict[str, Any]

COLUMNS = [
    {"field": "name", "cellRenderer": "RunLink", "flex": 3, "minWidth": 200, "tooltipField": "name"},
    {"field": "state", "cellRenderer": "StateBadge", "minWidth": 104},
    {"field": "done", "headerName": "Trials", "cellRenderer": "Progress", "minWidth": 115},
    number_column("best", "Best"),
    {"field": "metric", "minWidth": 100},
    {
        "field": "improvements",
        "headerName": "Trend",
        "cellRenderer": "Sparkline",
        "sortable": False,
        "minWidth": 100,
    },
    {"field": "table", "flex": 2, "minWidth": 115},
    {"field": "model", "flex": 2, "minWidth": 150},
    {"field": "engine", "cellRenderer": "EngineLabel", "minWidth": 104},
    {"field": "author", "headerName": "Who", "minWidth": 70},
    {
        "field": "created",
        "headerName": "Started",
        "sort": "desc",
        "minWidth": 140,
        "valueFormatter": {"function": "formatMoment(params.value)"},
    },
]


def run_row(run: Run) -> Row:
    return {
        "id": run.id,
        "name": run.name,
        "author": run.author,
        "table": run.table_name,
        "model": run.model,
        "engine": run.engine,
        "colour": ENGINES[run.engine].colour,
        "metric": run.metric,
        "state": run.state,
        "trials": run.trial_count,
        "done": run.share_done,
        "best": run.best_score,
        "improvements": run.improvements[-40:],
        "created": run.created,
        "cursor": run.last_event,
    }


def layout(workspace: Workspace) -> View:
    rows = [run_row(run) for run in workspace.runs()]
    toolbar = [
        dmc.TextInput(id="runs-filter", placeholder="Filter", w=240, **{"aria-label": "Filter the searches"}),
        dmc.Button("Rename", id="runs-rename", variant="default", disabled=True),
        dmc.Button("Delete", id="runs-delete", variant="default", disabled=True),
    ]
    options = {"rowSelection": {"mode": "multiRow", "selectAll": "filtered"}, "rowHeight": 40}
    table = grid("runs", COLUMNS, "calc(100vh - 230px)", options, rowData=rows, getRowId="params.data.id")
    welcome = empty_state(
        "No searches yet",
        "Drop a spreadsheet, choose what to predict, and watch every trial arrive.",
        dmc.Button("Start a sample search", id="start-sample"),
        link_button("Use my own file", "/new"),
    )
    content = [
        html.Div(
            [html.H1("Searches"), link_button("New search", "/new", primary=True)], className="title-row"
        ),
        html.Div(welcome, id="no-runs", hidden=bool(rows)),
        html.Div([dmc.Group(toolbar, gap="xs", mb="sm"), table], id="some-runs", hidden=not rows),
        _dialog("rename", "Rename the search", dmc.TextInput(id="new-name", label="Name"), "Save"),
        _dialog("delete", "Delete for good?", html.P(id="delete-question"), "Delete", color="red.9"),
        dcc.Location(id="to-sample", refresh="callback-nav"),
    ]
    cursor = max((row["cursor"] for row in rows), default=0)
    return html.Div(content, **{"data-live": "searches", "data-cursor": cursor})  # type: ignore[arg-type]


def _dialog(name: str, title: str, body: View, action: str, **button: Any) -> View:
    confirm = dmc.Group(dmc.Button(action, id=f"{name}-confirm", **button), justify="flex-end", mt="md")
    content = [body, html.Div(id=f"{name}-error"), confirm]
    close = {"aria-label": "Close"}
    return dmc.Modal(content, id=f"{name}-dialog", title=title, centered=True, closeButtonProps=close)


def register(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(
        "rows => [rows?.length !== 1, !rows?.length]",
        Output("runs-rename", "disabled"),
        Output("runs-delete", "disabled"),
        Input("runs", "selectedRows"),
    )

    @app.callback(
        Output("to-sample", "href"),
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
        return f"/runs/{workspace.create_run(sample.title, problem.opening_events(), 'runner', table_id, ReadOptions())}"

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
    def rename(_open: int, _confirm: int, _enter: int, name: str, rows: list[Row]) -> tuple[Any, ...]:
        try:
            if ctx.triggered_id == "runs-rename":
                return True, workspace.run(rows[0]["id"]).name, None, no_update
            workspace.rename(rows[0]["id"], name)
            return False, no_update, None, {"update": [run_row(workspace.run(rows[0]["id"]))]}
        except InputError as error:
            return True, no_update, str(error), no_update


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
    def delete(_open: int, _confirm: int, rows: list[Row]) -> tuple[Any, ...]:
        if ctx.triggered_id == "runs-delete":
            return (
                True,
                f"This deletes {listed(row['name'] for row in rows)}, with the trials and the model.",
                None,
                no_update,
            )
        deleted = []
        try:
            for row in rows:
                workspace.delete(row["id"])
                deleted.append(row)
        except InputError as error:
            return True, no_update, error_message(str(error)), {"remove": deleted}
        return False, no_update, None, {"remove": deleted}
