"""The HTTP API for programs on other machines. It takes JSON alone, and is for members and admins."""

import zipfile
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from flask import Blueprint, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from bayesoptuna.automl.fitted_files import fitted_files
from bayesoptuna.common.errors import InputError, plain_validation_errors
from bayesoptuna.core.events import library_versions
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.remote.messages import Batch, ConflictError, TableSearch
from bayesoptuna.workspace.remote.receiver import Receiver
from bayesoptuna.workspace.remote.table_search import queue_table_search
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.auth.access import ONLY_WATCHING
from bayesoptuna_dashboard.jobs import call_in_a_job
from bayesoptuna_dashboard.stream import as_json

MOST_BYTES = 10_000_000


def program_api(workspace: Workspace) -> Blueprint:
    routes, receiver = Blueprint("v1", __name__, url_prefix="/api/v1"), Receiver(workspace)

    @routes.before_request
    def check() -> None:
        request.max_content_length = MOST_BYTES
        if current_person().is_viewer:
            abort(403, ONLY_WATCHING)

    @routes.get("/server")
    def server() -> dict[str, str]:
        return {"release": library_versions()["bayesoptuna"], "account": current_person().name}

    @routes.get("/runs/<run_id>/events")
    def events(run_id: str) -> Response:
        found = workspace.events.of_run(run_id, request.args.get("after", 0, type=int))
        return Response(as_json(found), mimetype="application/json")

    @routes.post("/runs/<run_id>/events")
    def add_events(run_id: str) -> Response:
        with plain_validation_errors():
            batch = Batch.model_validate(request.get_json())
        return Response(receiver.exchange(run_id, batch).model_dump_json(), mimetype="application/json")

    @routes.put("/searches/<run_id>")
    def queue(run_id: str) -> dict[str, str]:
        with plain_validation_errors():
            asked = TableSearch.model_validate(request.get_json())
        call_in_a_job(partial(queue_table_search, workspace, run_id, asked))
        return {"id": run_id}

    @routes.post("/runs/<run_id>/stop")
    def stop(run_id: str) -> dict[str, str]:
        workspace.request_stop(run_id)
        return {"id": run_id}

    @routes.get("/runs/<run_id>/model")
    def model(run_id: str) -> Response:
        run, outline = workspace.run(run_id), workspace.outline(run_id)
        if not (run.has_result and run.table_id and outline.best):
            raise InputError("This search has no model at the moment.")
        archive = TemporaryFile()  # noqa: SIM115 - the response closes it
        with zipfile.ZipFile(archive, "w") as zipped:
            for path in fitted_files(workspace.folder_of(run.id), outline.best):
                zipped.write(path, path.name)
        archive.seek(0)
        return send_file(archive, "application/zip")

    for kind in (InputError, HTTPException, OverflowError):
        routes.register_error_handler(kind, _refusal)
    return routes


def _refusal(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    if not isinstance(error, InputError):
        return {"error": "A number in the request is too large."}, 400
    status = 409 if isinstance(error, ConflictError) else 404 if error.field == "run" else 400
    return {"error": str(error), "field": error.field}, status
