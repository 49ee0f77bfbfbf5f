"""The Storage page: what each table and each search takes of the disk, and deleting tables."""

import shutil
from collections import Counter
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, format_size, pluralize
from bayesoptuna.workspace.deletion import delete_tables
from bayesoptuna.workspace.disk_use import bytes_by_run, bytes_by_table
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.background import forget_results
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.widgets import View, card, dialog, error_message, grid, moment_column, title_row

Row = dict[str, Any]


def _size_column(field: str, title: str, **props: Any) -> Row:
    formatter = {"function": f"params.data.{field}_text"}
    return {"field": field, "headerName": title, "type": "rightAligned", "valueFormatter": formatter, **props}


WHO = {"field": "author", "headerName": "Who"}
TABLES = [
    {"field": "name", "flex": 3, "minWidth": 180},
    _size_column("size", "Size", sort="desc"),
    {"field": "searches", "type": "rightAligned"},
    _size_column("theirs", "Size of searches"),
    WHO,
    moment_column("Added"),
]
RUNS = [
    {"field": "name", "cellRenderer": "RunLink", "flex": 3, "minWidth": 180},
    _size_column("size", "Size", sort="desc"),
    {"field": "table", "flex": 2},
    WHO,
    moment_column("Started"),
]


def _sized(row: Row, **sizes: int) -> Row:
    return row | sizes | {f"{name}_text": format_size(size) for name, size in sizes.items()}


def _rows(workspace: Workspace) -> tuple[list[Row], list[Row]]:
    of_tables, of_runs, runs = bytes_by_table(workspace), bytes_by_run(workspace), workspace.every_run()
    searches, theirs = Counter(run.table_id for run in runs), Counter[str | None]()
    for run in runs:
        theirs[run.table_id] += of_runs.get(run.id, 0)
    # Deleting a table deletes its copies, so each counts the searches of all of them.
    every = workspace.tables.every()
    copies = {table.id: [copy.id for copy in workspace.tables.copies(table.id, every)] for table in every}
    shared = ("id", "name", "author", "created")
    tables = [
        _sized(
            {name: getattr(table, name) for name in shared}
            | {"searches": sum(searches[copy] for copy in copies[table.id])},
            size=of_tables.get(table.id, 0),
            theirs=sum(theirs[copy] for copy in copies[table.id]),
        )
        for table in every
    ]
    return tables, [
        _sized(
            {name: getattr(run, name) for name in shared} | {"page": "runs", "table": run.table_name},
            size=of_runs.get(run.id, 0),
        )
        for run in runs
    ]


def _total(workspace: Workspace, tables: list[Row], runs: list[Row]) -> str:
    used, free = sum(row["size"] for row in (*tables, *runs)), shutil.disk_usage(workspace.path).free
    return f"{format_size(used)} used, {format_size(free)} free"


def layout(workspace: Workspace) -> View:
    tables, runs = _rows(workspace)
    options = {"localeText": {"noRowsToShow": "There are none yet."}}
    ticks = {"rowSelection": {"mode": "multiRow"}}
    content = [
        title_row("Storage", None, [html.Span(_total(workspace, tables, runs), id="disk-use")], []),
        card(
            "Tables",
            grid(
                "stored-tables", TABLES, "320px", options | ticks, rowData=tables, getRowId="params.data.id"
            ),
            aside=dmc.Button("Delete", id="tables-delete", variant="default", disabled=True),
        ),
        card("Searches", grid("stored-runs", RUNS, "420px", options, rowData=runs)),
        dialog("purge", "Delete for good?", html.P(id="purge-question"), "Delete", color="red.9"),
    ]
    live: dict[str, Any] = {"data-live": "storage"}
    return html.Div(content, className="stack", **live)


def register(app: Dash, services: Services) -> None:
    workspace = services.workspace
    app.clientside_callback(
        "rows => !rows?.length", Output("tables-delete", "disabled"), Input("stored-tables", "selectedRows")
    )

    @app.callback(
        Output("purge-dialog", "opened"),
        Output("purge-question", "children"),
        Output("purge-error", "children"),
        Output("stored-tables", "rowData"),
        Output("stored-runs", "rowData"),
        Output("disk-use", "children"),
        Output("stored-tables", "selectedRows"),
        Input("tables-delete", "n_clicks"),
        Input("purge-confirm", "n_clicks"),
        State("stored-tables", "selectedRows"),
        prevent_initial_call=True,
    )
    def delete(_open: int, _confirm: int, ticked: list[Row]) -> tuple[Any, ...]:
        try:
            if ctx.triggered_id == "tables-delete":
                return True, _question(workspace, ticked), None, *[no_update] * 4
            delete_tables(workspace, [row["id"] for row in ticked])
        except InputError as error:
            return True, no_update, error_message(str(error)), *[no_update] * 4
        services.cache.clear()
        forget_results(workspace.path)
        tables, runs = _rows(workspace)
        return False, no_update, None, tables, runs, _total(workspace, tables, runs), []


def _question(workspace: Workspace, ticked: list[Row]) -> str:
    copies = {copy.id: copy.name for row in ticked for copy in workspace.tables.copies(row["id"])}
    searches = pluralize(sum(len(workspace.runs_on(table_id)) for table_id in copies), "search", "searches")
    question = f"This deletes {format_list(row['name'] for row in ticked)} and {searches}, with their models and downloads."
    others = [name for table_id, name in copies.items() if all(row["id"] != table_id for row in ticked)]
    return question + f" It also deletes other uploads of the same file: {format_list(others)}." * bool(
        others
    )
