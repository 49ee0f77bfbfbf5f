"""The Dash app, and which page each address shows."""

import logging
import mimetypes
import sqlite3
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import dash
from dash import Dash, Input, Output, html, set_props
from flask_caching import Cache

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.disk_full import is_full_disk
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import routes
from bayesoptuna_dashboard.auth import access, login
from bayesoptuna_dashboard.auth.accounts import Accounts
from bayesoptuna_dashboard.background import JobManager
from bayesoptuna_dashboard.history_cache import Histories
from bayesoptuna_dashboard.pages import comparison, searches, storage, tokens
from bayesoptuna_dashboard.pages.new_search import layout as new_search
from bayesoptuna_dashboard.pages.new_search import (
    pipeline_map,
    search_callbacks,
    space_editor,
    start_callbacks,
    table_callbacks,
)
from bayesoptuna_dashboard.pages.run import page
from bayesoptuna_dashboard.program_api import program_api
from bayesoptuna_dashboard.services import Services
from bayesoptuna_dashboard.shell import INDEX, frame
from bayesoptuna_dashboard.widgets import View, empty_state, error_message, link_button

log = logging.getLogger("bayesoptuna_dashboard.pages")


def create_app(workspace: Workspace, accounts: Accounts | None) -> Dash:
    """Build the Dash app. With `accounts`, everything needs a login; without, it answers only this machine."""
    # Mantine shows a blank page on Dash's default React.
    dash._dash_renderer._set_react_version("19.2.4")
    # Windows takes these from its registry, where another program may have made them text/plain.
    for ending, kind in (
        (".js", "text/javascript"),
        (".mjs", "text/javascript"),
        (".css", "text/css"),
        (".svg", "image/svg+xml"),
    ):
        mimetypes.add_type(kind, ending)
    jobs = JobManager(workspace.path / "jobs")
    app = Dash(
        __name__,
        title="BayesOptuna",
        update_title=None,
        index_string=INDEX,
        assets_folder=str(_assets_folder()),
        assets_path_ignore=["js"],
        suppress_callback_exceptions=True,
        background_callback_manager=jobs,
        on_error=partial(_show_error, workspace),
        add_log_handler=False,
        shared_storage=None,
        enable_mcp=False,
    )
    # Otherwise each of the server's two hundred threads would keep the jobs' cache open.
    app.server.teardown_request(lambda _error: jobs.handle.close())
    access.refuse_other_sites(app.server)
    if accounts:
        login.require_login(app.server, accounts, workspace.path)
        access.restrain_viewers(app)
    else:
        access.refuse_other_machines(app.server)
    cache = Cache(app.server, config={"CACHE_TYPE": "SimpleCache", "CACHE_THRESHOLD": 200})
    services = Services(workspace, cache, Histories(workspace.events))
    app.server.register_error_handler(sqlite3.OperationalError, partial(_make_room, workspace))
    app.server.add_url_rule("/health", "health", lambda: routes.health(workspace))
    app.server.register_blueprint(routes.api(services, accounts))
    app.server.register_blueprint(program_api(workspace))
    app.layout = lambda: frame(has_login=accounts is not None)

    app.clientside_callback(
        "(path, query) => ({path, query, typed: history.state?.typed})",
        Output("place", "data"),
        Input("url", "pathname"),
        Input("url", "search"),
    )

    @app.callback(Output("page", "children"), Output("mishap", "children"), Input("place", "data"))
    @access.for_viewers
    def show_page(place: dict[str, Any]) -> tuple[View, None]:
        path, query = place["path"], place.get("query")
        arguments = {name: values[0] for name, values in parse_qs((query or "").lstrip("?")).items()}
        try:
            # A key of its own makes React build each page anew instead of reusing the last one's elements.
            return html.Div(
                _page(services, accounts, path, arguments.get("from"), place.get("typed")),
                key=f"{path}{query}",
            ), None
        except InputError as error:
            return empty_state(
                "Nothing here", str(error), link_button("All searches", "/", primary=True)
            ), None

    searches.register(app, workspace)
    table_callbacks.register(app, workspace)
    search_callbacks.register(app, workspace)
    start_callbacks.register(app, workspace)
    space_editor.register(app)
    pipeline_map.register(app)
    comparison.register(app, services)
    page.register(app, services)
    storage.register(app, services)
    if accounts:
        tokens.register(app, accounts.tokens)
    return app


def _page(
    services: Services,
    accounts: Accounts | None,
    path: str,
    copied_run: str | None,
    typed: dict[str, Any] | None,
) -> View:
    workspace = services.workspace
    match path.strip("/").split("/"):
        case [""]:
            return searches.layout(workspace)
        case ["runs", run_id]:
            return page.layout(services, run_id)
        case ["comparisons", comparison_id]:
            return comparison.layout(workspace, comparison_id)
        case ["tokens"]:
            return tokens.layout(accounts.tokens if accounts else None)
        case ["new" | "storage"] if current_person().is_viewer:
            raise InputError(access.ONLY_WATCHING)
        case ["new"]:
            return new_search.layout(workspace, copied_run, typed)
        case ["storage"]:
            return storage.layout(workspace)
    raise InputError("There is no page at this address.")


def _show_error(workspace: Workspace, error: Exception) -> None:
    """Show an error that a callback did not handle itself, such as a run that was deleted meanwhile."""
    if isinstance(error, InputError):
        text = str(error)
    elif is_full_disk(error) or not workspace.ballast.is_in_place():
        workspace.ballast.give_up()
        text = "That did not work, as the server's disk is full. Deleting tables or searches makes room."
    else:
        log.error("A page met an unexpected error.", exc_info=error)
        text = "That did not work. The server's log says why."
    set_props("mishap", {"children": error_message(text)})


def _make_room(workspace: Workspace, error: Exception) -> tuple[str, int]:
    """Even a login needs room, and without one nobody could delete anything."""
    if not is_full_disk(error):
        raise error
    workspace.ballast.give_up()
    return "The server's disk is full. Try again, and then delete some tables or searches.", 507


def _assets_folder() -> Path:
    in_checkout = Path(__file__).resolve().parents[2] / "assets"
    if (in_checkout / "app.css").exists():
        return in_checkout
    installed = next(file for file in metadata.files("bayesoptuna") or [] if file.name == "app.css")
    return Path(str(installed.locate())).resolve().parent
