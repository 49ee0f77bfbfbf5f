"""The Dash app: its frame, and which page each address shows."""

from importlib import metadata
from pathlib import Path
from urllib.parse import parse_qs

import dash
import dash_mantine_components as dmc
from dash import Dash, Input, Output, dcc, html
from flask_caching import Cache

from bayesoptuna.errors import InputError
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import access, routes
from bayesoptuna_dashboard.jobs import JobManager
from bayesoptuna_dashboard.pages import comparison, run, searches
from bayesoptuna_dashboard.pages.new_search import layout as new_search
from bayesoptuna_dashboard.pages.new_search import (
    pipeline_map,
    search_callbacks,
    space_editor,
    table_callbacks,
)
from bayesoptuna_dashboard.widgets import View, empty_state, link_button

THEME = {
    "primaryColor": "indigo",
    "primaryShade": {"light": 7, "dark": 7},
    "defaultRadius": "md",
    "fontFamily": "var(--font)",
}
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/icon.svg">{%css%}</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def create_app(workspace: Workspace) -> Dash:
    # Mantine shows a blank page on Dash's default React.
    dash._dash_renderer._set_react_version("19.2.4")
    app = Dash(
        __name__,
        title="BayesOptuna",
        update_title=None,
        index_string=INDEX,
        assets_folder=str(_assets_folder()),
        assets_path_ignore=["js"],
        suppress_callback_exceptions=True,
        background_callback_manager=JobManager(workspace.path / "jobs"),
        shared_storage=None,
        enable_mcp=False,
    )
    access.protect(app.server)
    cache = Cache(app.server, config={"CACHE_TYPE": "SimpleCache", "CACHE_THRESHOLD": 200})
    app.server.register_blueprint(routes.api(workspace, cache))
    app.layout = _frame()

    @app.callback(Output("page", "children"), Input("url", "pathname"), Input("url", "search"))
    def show_page(path: str, query: str | None) -> View:
        arguments = {name: values[0] for name, values in parse_qs((query or "").lstrip("?")).items()}
        try:
            # A key of its own makes React build each page anew instead of reusing the last one's elements.
            return html.Div(_page(workspace, path, arguments), key=f"{path}{query}")
        except InputError as error:
            return empty_state("Nothing here", str(error), link_button("All searches", "/", primary=True))

    searches.register(app, workspace)
    table_callbacks.register(app, workspace)
    search_callbacks.register(app, workspace)
    space_editor.register(app)
    pipeline_map.register(app)
    comparison.register(app, workspace, cache)
    run.register(app, workspace, cache)
    return app


def _page(workspace: Workspace, path: str, arguments: dict[str, str]) -> View:
    match path.strip("/").split("/"):
        case [""]:
            return searches.layout(workspace)
        case ["new"]:
            return new_search.layout(workspace, arguments.get("from"))
        case ["runs", run_id]:
            return run.layout(workspace, run_id)
        case ["comparisons", comparison_id]:
            return comparison.layout(workspace, comparison_id)
    raise InputError("There is no page at this address.")


def _frame() -> View:
    brand = dcc.Link([html.Img(src="/assets/icon.svg", alt=""), "BayesOptuna"], href="/", className="brand")
    toggle = dmc.ColorSchemeToggle(
        lightIcon=html.Span(className="icon sun"),
        darkIcon=html.Span(className="icon moon"),
        variant="subtle",
        color="gray",
        **{"aria-label": "Switch between light and dark"},
    )
    links = [dcc.Link("Searches", href="/"), dcc.Link("New search", href="/new")]
    offline = html.Div(
        "The connection to the server is lost. Trying again…", id="offline", hidden=True, role="status"
    )
    # The scripts in assets/ load Plotly themselves, and its version makes the address safe to cache.
    plotly = {"data-plotly": f"/api/plotly.js?v={metadata.version('plotly')}"}
    content = [
        dcc.Location(id="url", refresh="callback-nav"),
        html.Header(html.Div([brand, html.Nav(links), toggle], className="bar"), className="top"),
        offline,
        html.Main(html.P("Loading…", className="dim"), id="page", **plotly),  # type: ignore[arg-type]
    ]
    return dmc.MantineProvider(content, theme=THEME, defaultColorScheme="auto")


def _assets_folder() -> Path:
    in_checkout = Path(__file__).resolve().parents[2] / "assets"
    if (in_checkout / "app.css").exists():
        return in_checkout
    installed = next(file for file in metadata.files("bayesoptuna") or [] if file.name == "app.css")
    return Path(str(installed.locate())).resolve().parent
