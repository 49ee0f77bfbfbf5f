"""The plain HTTP routes beside Dash's own: the stream, uploads and downloads."""

from importlib.resources import files
from typing import Any

from flask import Blueprint, Response, abort, request, send_file
from flask_caching import Cache

from bayesoptuna.errors import InputError
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.downloads import built_file
from bayesoptuna_dashboard.pages import comparison, searches
from bayesoptuna_dashboard.stream import Broadcaster, as_json

YEAR_SECONDS = 365 * 24 * 3600


def api(workspace: Workspace, cache: Cache) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix="/api")
    broadcaster, comparisons = Broadcaster(workspace.events), Comparisons(workspace)

    @routes.get("/stream")
    def stream() -> Response:
        if broadcaster.is_full:
            abort(503, "Too many browsers are watching.")
        has_left = request.environ.get("waitress.client_disconnected", lambda: False)
        messages = broadcaster.messages(request.headers.get("Last-Event-ID", type=int), has_left)
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return Response(messages, mimetype="text/event-stream", headers=headers)

    @routes.get("/runs")
    def runs() -> list[dict[str, Any]]:
        return searches.rows(workspace, request.args.get("after", 0, type=int))

    @routes.get("/runs/<run_id>/events")
    def events(run_id: str) -> Response:
        found = workspace.events.of_run(run_id, request.args.get("after", 0, type=int))
        return Response(as_json(found), mimetype="application/json", headers={"Cache-Control": "no-store"})

    @routes.get("/<page>/<subject>/files/<kind>")
    def download(page: str, subject: str, kind: str) -> Response:
        return send_file(built_file(workspace, page, subject, kind) or abort(404), as_attachment=True)

    @routes.get("/comparisons/<comparison_id>/curves")
    def curves(comparison_id: str) -> dict[str, Any]:
        return curves_at(comparison_id, comparisons.get(comparison_id).cursor)

    @cache.memoize()
    def curves_at(comparison_id: str, _cursor: int) -> dict[str, Any]:
        stored = comparisons.get(comparison_id)
        return comparison.curves(stored, comparisons.load(stored))

    @routes.put("/tables")
    def upload() -> dict[str, str]:
        name, is_whole = request.args.get("name", ""), "start" not in request.args
        return {"id": workspace.tables.add_file(name, request.stream, is_whole).id}

    @routes.put("/tables/<table_id>")
    def finish_upload(table_id: str) -> dict[str, str]:
        workspace.tables.complete_file(table_id, request.stream)
        return {"id": table_id}

    @routes.get("/plotly.js")
    def plotly_script() -> Response:
        return send_file(str(files("plotly") / "package_data" / "plotly.min.js"), max_age=YEAR_SECONDS)

    routes.register_error_handler(InputError, lambda error: ({"error": str(error)}, 404))
    routes.register_error_handler(
        OSError, lambda error: ({"error": f"The server says: {error.strerror}."}, 507)
    )
    return routes
