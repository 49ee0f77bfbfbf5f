"""The plain HTTP routes beside Dash's own: health, the stream, uploads and downloads."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from flask import Blueprint, Response, abort, request, send_file

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.runner.supervisor import has_runner
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.auth.accounts import Accounts
from bayesoptuna_dashboard.auth.login import revocation_check
from bayesoptuna_dashboard.downloads import Download
from bayesoptuna_dashboard.pages import comparison_curves, search_rows
from bayesoptuna_dashboard.pages.run import model, parameters, predict
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.stream import Broadcaster, as_json

YEAR_SECONDS = 365 * 24 * 3600
NOT_KEPT = {"Cache-Control": "no-store"}


def health(workspace: Workspace) -> tuple[dict[str, bool], int]:
    checks = {"runner": has_runner(workspace.path), "disk": workspace.ballast.is_in_place()}
    workspace.events.cursor()
    return checks, 200 if all(checks.values()) else 503


def api(services: Services, accounts: Accounts | None) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix="/api")
    _add_live_routes(routes, services, accounts)
    _add_file_routes(routes, services.workspace)
    parameters.add_routes(routes, services)
    model.add_routes(routes, services)
    predict.add_routes(routes, services.workspace)
    routes.register_error_handler(InputError, lambda error: ({"error": str(error)}, 404))
    routes.register_error_handler(
        OSError, lambda error: ({"error": f"The server says: {error.strerror}."}, 507)
    )
    return routes


def _add_live_routes(routes: Blueprint, services: Services, accounts: Accounts | None) -> None:
    workspace = services.workspace
    broadcaster, comparisons = Broadcaster(workspace.events), Comparisons(workspace)

    @routes.get("/stream")
    def stream() -> Response:
        if broadcaster.is_full:
            abort(503, "Too many browsers are watching.")
        end_checks: list[Callable[[], bool]] = [request.environ.get("waitress.client_disconnected", bool)]
        end_checks += [revocation_check(accounts)] if accounts else []
        after = request.headers.get("Last-Event-ID", type=int)
        messages = broadcaster.messages(after, lambda: any(has_ended() for has_ended in end_checks))
        return Response(
            messages, mimetype="text/event-stream", headers=NOT_KEPT | {"X-Accel-Buffering": "no"}
        )

    @routes.get("/runs")
    def runs() -> list[dict[str, Any]]:
        return search_rows.rows(
            workspace, request.args.get("after", 0, type=int), "comparisons" in request.args
        )

    routes.add_url_rule("/names", "names", workspace.names)

    @routes.get("/runs/<run_id>/events")
    def events(run_id: str) -> Response:
        found = workspace.events.news_of_run(run_id, request.args.get("after", 0, type=int))
        return Response(as_json(found), mimetype="application/json", headers=NOT_KEPT)

    @routes.get("/comparisons/<comparison_id>/curves")
    def curves(comparison_id: str) -> dict[str, Any]:
        return curves_at(comparison_id, comparisons.get(comparison_id).cursor)

    @services.cache.memoize()
    def curves_at(comparison_id: str, _cursor: int) -> dict[str, Any]:
        stored = comparisons.get(comparison_id)
        return comparison_curves.curves(stored, comparisons.load(stored))


def _add_file_routes(routes: Blueprint, workspace: Workspace) -> None:
    @routes.get("/<page>/<subject>/files/<kind>")
    def download(page: str, subject: str, kind: str) -> Response:
        wanted = Download(workspace, page, subject, kind, rows=request.args.get("rows") != "0")
        response = send_file(wanted.built() or abort(404), as_attachment=True)
        response.headers.update(NOT_KEPT)
        return response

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
