"""The New search page's behaviour: read the table, check the settings, start."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, no_update

from bayesoptuna.errors import InputError
from bayesoptuna.models.catalogue import MODELS, models_for
from bayesoptuna.models.metrics import METRICS, metrics_for
from bayesoptuna.problem import Problem, prepare
from bayesoptuna.tables.source import source_of
from bayesoptuna.tables.target import read_target
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.jobs import POLL_MILLISECONDS
from bayesoptuna_dashboard.pages.new_search import form, preview
from bayesoptuna_dashboard.pages.new_search.form import Values, field_id
from bayesoptuna_dashboard.samples import SAMPLES, add_sample
from bayesoptuna_dashboard.widgets import error_message, notice_list

COLUMN_PICKERS = ("target", "group_column", "time_column")
UNDERSTOOD = ("sheet", "header_row", "encoding", "separator", "decimal", "day_first")
SUGGESTED = ("task_type", "metric", "model_name", "positive_class", "n_trials", "parallel_trials")
PROPERTY = {
    **dict.fromkeys((*form.READ_FIELDS, *form.CONFIG_FIELDS, "name"), "value"),
    **dict.fromkeys((*form.READ_SWITCHES, *form.CONFIG_SWITCHES), "checked"),
    **dict.fromkeys(("table", "column_types", "column_uses"), "data"),
}
READING = ("table", "column_types", *form.READ_FIELDS, *form.READ_SWITCHES)


def _watch(kind: Any, names: Any) -> dict[str, Any]:
    return {name: kind(field_id(name), PROPERTY[name]) for name in names}


def _set(names: Any, prop: str, **options: Any) -> dict[str, Output]:
    return {name: Output(field_id(name), prop, **options) for name in names}


def register(app: Dash, workspace: Workspace) -> None:
    _register_choice_of_table(app, workspace)
    _register_preview(app, workspace)
    _register_column_grid(app)
    _register_check(app, workspace)
    _register_start(app, workspace)


def _load(workspace: Workspace, values: Values) -> pd.DataFrame:
    if not values["table"]:
        raise InputError("Drop a file or pick a table first.")
    if not workspace.tables.get(values["table"]).is_whole:
        raise InputError(
            "The file has not arrived whole yet; wait for the upload, or drop it again if that failed."
        )
    return workspace.tables.load(values["table"], form.read_options(values))


def _register_choice_of_table(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(
        "picked => picked ?? dash_clientside.no_update",
        Output("chosen-table", "data"),
        Input("pick-table", "value"),
        prevent_initial_call=True,
    )
    # What was said about the last table's layout and columns does not hold for the next.
    blank: Values = {
        **dict.fromkeys((*READING, *COLUMN_PICKERS, "column_uses", "positive_class", "task_type")),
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
        "names": _set(COLUMN_PICKERS, "data"),
        "understood": _set(UNDERSTOOD, "placeholder"),
    }

    @app.callback(
        output=outputs,
        inputs={"values": _watch(Input, READING), "_finished": Input("upload-finished", "data")},
    )
    def show_table(values: Values, _finished: str | None) -> Values:
        shown: Values = _unchanged(outputs)
        if not values["table"]:
            return shown
        stored = workspace.tables.get(values["table"])
        try:
            table = workspace.tables.load(stored.id, form.read_options(values))
        except InputError as error:
            if not stored.is_whole:
                # The rest of the file may settle it.
                return shown | {"problem": None, "hidden": True}
            mendable = error.field in READING
            return shown | {
                "problem": error_message(str(error)),
                "hidden": error.field != "column_types",
                "settings_hidden": False,
                "settings_open": mendable,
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
    stores = [("column-facts", "data"), ("column-status", "data"), (field_id("column_uses"), "data")]
    rows = """(_changed, facts, status, uses) => {
        const [statusOf, useOf] = [status, uses].map((byName) => new Map(Object.entries(byName ?? {})));
        return (facts ?? []).map((c) => ({...c, status: statusOf.get(c.name), use: useOf.get(c.name) ?? "Auto"}));
    }"""
    # One callback each, or Dash would hold the preview back until the checks had given the status.
    for changed in stores[:2]:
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


def _register_check(app: Dash, workspace: Workspace) -> None:
    outputs = {
        "notices": Output("form-notices", "children"),
        "problem": Output("start-problem", "children"),
        "status": Output("column-status", "data"),
        "task": Output("found-task", "data"),
        "errors": _set(form.CONFIG_FIELDS, "error"),
        "suggested": _set(SUGGESTED, "placeholder"),
    }
    inputs = _watch(Input, [name for name in PROPERTY if name not in (*READING, "name")])

    # It waits for the preview, which leaves a parsed copy of a large file behind.
    @app.callback(
        output=outputs,
        inputs={
            "values": inputs | _watch(State, READING),
            "_facts": Input("column-facts", "data"),
            "known_task": State("found-task", "data"),
        },
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def check(values: Values, _facts: Any, known_task: Values | None) -> Values:
        shown = _checked(workspace, values)
        return shown | {"task": no_update} if shown["task"] == known_task else shown

    @app.callback(
        Output(field_id("metric"), "data"),
        Output(field_id("model_name"), "data"),
        Output(field_id("positive_class"), "data"),
        Output("two-classes", "hidden"),
        Input("found-task", "data"),
        prevent_initial_call=True,
    )
    def offer_what_fits(task: Values | None) -> tuple[Any, ...]:
        if task is None:
            return list(METRICS), list(MODELS), no_update, True
        classes = task["classes"]
        metrics = [metric.name for metric in metrics_for(task["type"], len(classes))]
        models = [model.name for model in models_for(task["type"])]
        return metrics, models, classes if len(classes) == 2 else [], len(classes) != 2


def _checked(workspace: Workspace, values: Values) -> Values:
    shown: Values = {
        **dict.fromkeys(("notices", "problem", "status", "task")),
        "errors": dict.fromkeys(form.CONFIG_FIELDS),
        "suggested": dict.fromkeys(SUGGESTED, no_update),
    }
    try:
        table = _load(workspace, values)
    except InputError:
        # The preview says why, and so does Start.
        return shown | {"problem": no_update}
    if not values["target"]:
        source = source_of(table)
        return shown | {"notices": notice_list(source.notices if source else ())}
    try:
        return shown | _findings(prepare(table, form.search_config(values)))
    except InputError as error:
        if error.field in shown["errors"]:
            shown["errors"][error.field] = True
        shown["problem"] = error_message(str(error))
    # A setting that does not fit must not keep the choices that do from being offered.
    with suppress(InputError, KeyError):
        target = read_target(
            table[values["target"]], form.search_config({**values, "positive_class": None}), None
        )
        shown["task"] = {"type": target.task_type, "classes": [str(label) for label in target.class_sizes]}
    return shown


def _findings(problem: Problem) -> Values:
    target, config = problem.dataset.target, problem.config
    status = dict.fromkeys(problem.recipe.preprocessing.columns, "used")
    status |= {name: f"not used: {reason}" for name, reason in problem.dataset.left_out.items()}
    suggested = {
        name: "" if getattr(config, name) is None else str(getattr(config, name)) for name in SUGGESTED
    }
    return {
        "notices": notice_list(problem.notices),
        "status": status | {target.name: "the target"},
        "task": {"type": target.task_type, "classes": [str(label) for label in target.class_sizes]},
        "suggested": suggested | {"n_trials": suggested["n_trials"] or "no limit"},
    }


def _register_start(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        output=(Output("to-run", "href"), Output("start-problem", "children", allow_duplicate=True)),
        inputs={"_clicks": Input("start", "n_clicks"), "values": _watch(State, PROPERTY)},
        running=[(Output("start", "loading"), True, False)],
        progress=[Output("start-status", "children")],
        progress_default=[""],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def start(say: Callable[[str], None], _clicks: int, values: Values) -> tuple[Any, Any]:
        try:
            say("Reading the table…")
            table = _load(workspace, values)
            say("Checking the settings…")
            problem = prepare(table, form.search_config(values))
        except InputError as error:
            return no_update, error_message(str(error))
        name = values["name"].strip() or problem.default_name()
        run_id = workspace.create_run(
            name, problem.opening_events(), "runner", values["table"], form.read_options(values)
        )
        return f"/runs/{run_id}", None
