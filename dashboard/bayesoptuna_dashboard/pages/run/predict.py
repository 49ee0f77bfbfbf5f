"""Predictions for a new file, on the Model tab."""

import re
import shutil
import time
from pathlib import Path
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html
from flask import Blueprint, Response, request, send_file

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.models.stored_model import load_model
from bayesoptuna.results.export.html_parts import part
from bayesoptuna.results.model_signature import ModelSignature
from bayesoptuna.results.prediction import predict_with
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.store import ID_PATTERN, Workspace, new_id
from bayesoptuna.workspace.stored_result import load_result
from bayesoptuna.workspace.table_store import safe_file_name
from bayesoptuna_dashboard import widgets
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.downloads import Download
from bayesoptuna_dashboard.pages.new_search.fields import Fields
from bayesoptuna_dashboard.pages.new_search.form import PROPERTY, READ_FIELDS, read_options
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View

ENDINGS = {"Workbook": ".xlsx", "CSV": ".csv"}
COVERAGES = {"None": None, "50%": 0.5, "80%": 0.8, "90%": 0.9, "95%": 0.95, "99%": 0.99}
PREFIX, READ = "predict", (*READ_FIELDS, "keep_all_rows")
KEPT_SECONDS = 24 * 3600


def layout(is_regression: bool) -> View:
    interval = dmc.Select(
        id="predict-interval",
        label="Prediction interval",
        data=list(COVERAGES),
        value="90%",
        allowDeselect=False,
        size="xs",
        w=130,
        display=None if is_regression else "none",
    )
    settings = [
        dmc.Group(
            [
                dmc.SegmentedControl(id="predict-ending", data=list(ENDINGS), value="Workbook", size="xs"),
                interval,
            ],
            align="flex-end",
        ),
        dmc.Checkbox(id="predict-refit", label="Use the model refitted on all rows", checked=False),
    ]
    note = html.P("Each column is read with the type that it had in the searched table.", className="dim")
    content = [
        html.H3("Predict new rows"),
        html.Div(
            [
                widgets.drop_zone("Drop a file of new rows here, or click to choose one"),
                html.Div(settings, className="stack"),
            ],
            className="source",
        ),
        widgets.folded(
            "How the file is read", note, *Fields({}, PREFIX).reading(["keep_all_rows"]), id="reading"
        ),
        html.P(id="predict-status", className="dim", role="status"),
        html.Div(id="predicted", className="stack"),
        html.Div(id="predicted-scores", className="stack"),
        *(dcc.Store(id=name) for name in ("new-rows", "predicted-html")),
    ]
    return html.Div(content, id="predict", className=f"stack {MEMBERS_ONLY}")


def _folder(workspace: Workspace, run_id: str, upload: str) -> Path:
    """The folder of one upload. It is inside the run's folder, so that it is deleted with the run."""
    if not re.fullmatch(ID_PATTERN, upload) or current_person().is_viewer:
        raise InputError("There is no such file; drop it again.")
    return workspace.new_rows_folder(workspace.run(run_id).id) / upload


def _predictions_folder(workspace: Workspace, folder: Path, run_id: str) -> Path:
    """The folder for the predictions of the run's present model."""
    if not (run := workspace.run(run_id)).has_result:
        raise InputError("This search has no model at the moment; predict again when it has ended.")
    return folder / "predicted" / workspace.model_version(run)


def add_routes(routes: Blueprint, workspace: Workspace) -> None:
    @routes.put("/runs/<run_id>/new-rows")
    def upload_rows(run_id: str) -> dict[str, str]:
        folder = _folder(workspace, run_id, new_id())
        for earlier in folder.parent.glob("*"):
            if earlier.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(earlier, ignore_errors=True)
        (folder / "file").mkdir(parents=True)
        with (folder / "file" / safe_file_name(request.args.get("name", ""))).open("wb") as file:
            shutil.copyfileobj(request.stream, file)
        return {"id": folder.name}

    @routes.get("/runs/<run_id>/new-rows/<upload>")
    def download_predictions(run_id: str, upload: str) -> Response:
        folder = _predictions_folder(workspace, _folder(workspace, run_id, upload), run_id)
        found = next(folder.glob("*"), None)
        if found is None:
            raise InputError("The search's present model has not predicted this file; drop it again.")
        return send_file(found, as_attachment=True, max_age=0)


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("predicted", "children"),
        Output("predicted-html", "data"),
        Input("new-rows", "data"),
        Input("predict-refit", "checked"),
        Input("predict-ending", "value"),
        Input("predict-interval", "value"),
        *(Input(f"{PREFIX}-{name}", PROPERTY[name]) for name in READ),
        State("runs-id", "data"),
        running=[(Output("predict-status", "children"), "Predicting…", "")],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def predict(
        upload: str | None, is_refitted: bool, ending: str, interval: str, *rest: Any
    ) -> tuple[View, Any]:
        *reading, run_id = rest
        if not upload:
            return None, ""
        try:
            options = read_options(dict(zip(READ, reading, strict=True)))
            return _predicted(
                workspace, run_id, upload, is_refitted, ENDINGS[ending], options, COVERAGES[interval]
            )
        except InputError as error:
            return widgets.error_message(str(error), _remedy, error.field), ""

    app.clientside_callback(
        "html => { document.querySelector('#predicted-scores').innerHTML = html }",
        Input("predicted-html", "data"),
        prevent_initial_call=True,
    )


def _remedy(field: str) -> View:
    return widgets.go_to_field(field) if field in READ else None


def _predicted(
    workspace: Workspace,
    run_id: str,
    upload: str,
    is_refitted: bool,
    ending: str,
    options: dict[str, Any],
    coverage: float | None,
) -> tuple[View, str]:
    folder = _folder(workspace, run_id, upload)
    destination, result = _predictions_folder(workspace, folder, run_id), load_result(workspace, run_id)
    file = next(folder.glob("file/*"), None)
    if file is None or not isinstance(result, SearchResult):
        raise InputError("There is no such file; drop it again.")
    refitted = is_refitted and Download(workspace, "runs", run_id, "refit", True).build()
    model = load_model(refitted) if refitted else result.best_estimator
    found = predict_with(
        model, ModelSignature.of(result), file, options, lambda: result.table, result.intervals, coverage
    )
    shutil.rmtree(folder / "predicted", ignore_errors=True)
    name = f"{Path(file.name.removesuffix('.gz')).stem}_predicted{'_by_all_rows' * is_refitted}{ending}"
    found.save(destination / name)
    workspace.sweep_up_after(run_id)
    label = f"Download {pluralize(len(found.table), 'prediction')}"
    link = html.A(
        label, href=f"/api/runs/{run_id}/new-rows/{upload}", download=name, className="link-button primary"
    )
    rows = f"the {pluralize(found.scored_rows, 'row')} of {file.name} with the target"
    scores = part("scores", {"score": found.scores}, result.metric_used, rows) if found.scores else ""
    return [html.Div(link), widgets.notice_list(found.notices, _remedy)], scores
