"""The form's first half: choose a table, read it and show it."""

from typing import Any

from dash import Dash, Input, Output, State, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.source import source_of
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.pages.new_search import form, preview
from bayesoptuna_dashboard.pages.new_search.form import PROPERTY, READING, Values, field_id
from bayesoptuna_dashboard.samples import SAMPLES, add_sample
from bayesoptuna_dashboard.widgets import error_message, go_to_field

COLUMN_PICKERS = ("target", "group_column", "time_column", "weight_column")
UNDERSTOOD = ("sheet", "header_row", "encoding", "separator", "decimal", "day_first")


def register(app: Dash, workspace: Workspace) -> None:
    _register_choice_of_table(app, workspace)
    _register_preview(app, workspace)
    _register_column_grid(app)


def _register_choice_of_table(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(
        "picked => picked ?? dash_clientside.no_update",
        Output("chosen-table", "data"),
        Input("pick-table", "value"),
        prevent_initial_call=True,
    )
    # The last table's reading options and column choices do not apply to the next.
    blank: Values = {
        **dict.fromkeys((*READING, *COLUMN_PICKERS, "column_uses", "positive_class", "task_type")),
        **dict.fromkeys(form.PIPELINE_STORES),
        **dict.fromkeys(("encoding", "separator", "header_row"), ""),
        **dict.fromkeys(form.READ_SWITCHES, False),
        "missing": [],
    }

    @app.callback(
        output={
            "values": {name: Output(field_id(name), PROPERTY[name], allow_duplicate=True) for name in blank},
            "targets": Output(field_id("target"), "data", allow_duplicate=True),
        },
        inputs={"chosen": Input("chosen-table", "data")},
        prevent_initial_call=True,
    )
    def choose_table(chosen: str) -> Values:
        if chosen not in SAMPLES:
            return {"values": {**blank, "table": chosen}, "targets": []}
        target = SAMPLES[chosen].target
        return {
            "values": {**blank, "table": add_sample(workspace, chosen), "target": target},
            "targets": [target],
        }


def _register_preview(app: Dash, workspace: Workspace) -> None:
    outputs = {
        "problem": Output("read-problem", "children"),
        "hidden": Output("preview", "hidden"),
        "settings_hidden": Output("reading", "hidden"),
        "settings_open": Output("reading", "open"),
        "summary": Output("table-summary", "children"),
        "facts": Output("column-facts", "data"),
        "rows": (Output("first-rows", "rowData"), Output("first-rows", "columnDefs")),
        "sheets": Output(field_id("sheet"), "data"),
        "names": form.outputs(COLUMN_PICKERS, "data"),
        "understood": form.outputs(UNDERSTOOD, "placeholder"),
    }

    @app.callback(
        output=outputs,
        inputs={"values": form.watch(Input, READING), "_finished": Input("upload-finished", "data")},
    )
    def show_table(values: Values, _finished: str | None) -> Values:
        shown: Values = _unchanged(outputs)
        if not values["table"]:
            return shown
        stored = workspace.tables.get(values["table"])
        try:
            table = form.load_table(workspace, values)
        except InputError as error:
            if not stored.is_whole:
                # The rest of the file may settle it.
                return shown | {"problem": None, "hidden": True}
            is_reading_error = error.field in READING
            return shown | {
                "problem": error_message(str(error), go_to_field, error.field),
                "hidden": error.field != "column_types",
                "settings_hidden": False,
                "settings_open": is_reading_error,
            }
        source = source_of(table)
        assert source is not None
        placeholders = preview.understood(source.understood)
        return shown | {
            "problem": None,
            "hidden": False,
            "settings_hidden": False,
            "summary": preview.summary(stored, table),
            "facts": preview.column_facts(table),
            "rows": preview.first_rows(table),
            "sheets": list(source.sheets),
            "names": {picker: list(table.columns) for picker in COLUMN_PICKERS},
            "understood": {name: placeholders[name] for name in UNDERSTOOD},
        }


def _unchanged(outputs: Any) -> Any:
    if isinstance(outputs, dict):
        return {name: _unchanged(output) for name, output in outputs.items()}
    return tuple(map(_unchanged, outputs)) if isinstance(outputs, tuple) else no_update


def _register_column_grid(app: Dash) -> None:
    stores = [
        ("column-facts", "data"),
        ("column-status", "data"),
        *((field_id(name), PROPERTY[name]) for name in ("column_types", "column_uses", "target")),
    ]
    rows = """(_changed, facts, status, types, uses, target) => {
        const [statusOf, typeOf, useOf] = [status, types, uses].map((byName) => new Map(Object.entries(byName ?? {})));
        return (facts ?? []).map((c) => ({
            ...c,
            status: statusOf.get(c.name),
            type: typeOf.get(c.name) ?? c.type,
            use: c.name === target ? "Target" : useOf.get(c.name) ?? "Auto",
        }));
    }"""
    # One callback each, or Dash would hold the preview back until the checks had given the status.
    for changed in stores:
        states = [State(*store) for store in stores]
        output = Output("columns", "rowData", allow_duplicate=True)
        app.clientside_callback(rows, output, Input(*changed), *states, prevent_initial_call=True)
    app.clientside_callback(
        """({colId, rowId, value}, types, uses) => colId === "type"
            ? [{...types, [rowId]: value}, dash_clientside.no_update]
            : [dash_clientside.no_update, {...uses, [rowId]: value}]""",
        Output(field_id("column_types"), "data"),
        Output(field_id("column_uses"), "data"),
        Input("columns", "cellRendererData"),
        State(field_id("column_types"), "data"),
        State(field_id("column_uses"), "data"),
        prevent_initial_call=True,
    )
