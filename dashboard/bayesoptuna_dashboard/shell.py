"""What surrounds every page."""

from importlib import metadata
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from bayesoptuna.workspace.current_user import current_person
from bayesoptuna_dashboard.widgets import MEMBERS_ONLY, View

THEME = {
    "primaryColor": "indigo",
    "primaryShade": {"light": 7, "dark": 7},
    "defaultRadius": "md",
    "fontFamily": "var(--font)",
    # Otherwise every closed list is drawn, with all its options, whenever its field changes.
    "components": {"Combobox": {"defaultProps": {"keepMounted": False}}},
}
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/icon.svg">{%css%}</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def frame(has_login: bool) -> View:
    offline = "The connection to the server is lost, so buttons do nothing for now. Trying again…"
    # The scripts in assets/ load Plotly themselves, and its version makes the address safe to cache.
    plotly: dict[str, Any] = {"data-plotly": f"/api/plotly.js?v={metadata.version('plotly')}"}
    content = [
        dcc.Location(id="url", refresh="callback-nav"),
        dcc.Store(id="place"),
        html.Header(_bar(has_login), className="top"),
        html.Div(
            [html.Div(offline, id="offline", hidden=True, role="status"), html.Div(id="mishap")],
            className="banners",
        ),
        html.Main(html.P("Loading…", className="dim"), id="page", **plotly),
    ]
    return dmc.MantineProvider(
        html.Div(content, className=current_person().role), theme=THEME, defaultColorScheme="auto"
    )


def _bar(has_login: bool) -> View:
    named: dict[str, Any] = {"aria-label": "Switch between light and dark"}
    brand = [html.Img(src="/assets/icon.svg", alt=""), html.Span("BayesOptuna")]
    toggle = dmc.ColorSchemeToggle(
        lightIcon=html.Span(className="icon sun"),
        darkIcon=html.Span(className="icon moon"),
        variant="subtle",
        color="gray",
        **named,
    )
    links = [
        dcc.Link("Searches", href="/"),
        dcc.Link("New search", href="/new", className=MEMBERS_ONLY),
        dcc.Link("Storage", href="/storage", className=MEMBERS_ONLY),
        *[dcc.Link("Tokens", href="/tokens")] * has_login,
    ]
    who = [html.Span(current_person().name, className="dim"), html.Button("Log out")]
    account = html.Form(who, action="/logout", method="post", className="account") if has_login else None
    home = dcc.Link(brand, href="/", className="brand", title="BayesOptuna")
    return html.Div([home, html.Nav(links), account, toggle], className="bar")
