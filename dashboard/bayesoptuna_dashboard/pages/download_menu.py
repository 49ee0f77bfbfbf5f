"""The download buttons of a run or a comparison."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.downloads import KINDS, Download
from bayesoptuna_dashboard.widgets import View


def button(kind: str, label: str, name: str, primary: bool = False) -> View:
    """A button that assets/js/downloads.js makes fetch the file that is called `name`."""
    named: dict[str, Any] = {"data-download": kind, "data-name": name}
    return html.Button(label, className="link-button" + " primary" * primary, **named)


def menu(page: str, offered: Sequence[str], is_ready: bool) -> View:
    """The buttons, under the id `<page>-downloads`. They are hidden until there is something to download."""
    is_viewer = current_person().is_viewer
    items = [
        dmc.MenuItem(found.label, **{"data-download": kind, "data-name": found.label})
        for kind, found in KINDS[page].items()
        if kind in offered and not (is_viewer and found.is_a_model)
    ]
    bare = dmc.Checkbox(
        id=f"{page}-bare", label="Leave out the rows", checked=is_viewer, disabled=is_viewer, p="xs"
    )
    # The wrapper gets the menu's ARIA attributes, so it must be the button itself.
    as_button = {"component": "button", "className": "link-button"}
    target = dmc.MenuTarget(html.Span("Downloads"), boxWrapperProps=as_button)
    dropdown = dmc.Menu([target, dmc.MenuDropdown([*items, dmc.MenuDivider(), bare])], position="bottom-end")
    return html.Div(dropdown, id=f"{page}-downloads", hidden=not is_ready)


def outlet(page: str) -> list[View]:
    """The elements that the buttons need on their page, besides a store called `<page>-id`."""
    named: dict[str, Any] = {"data-wanted": f"{page}-download-wanted", "data-bare": f"{page}-bare"}
    return [
        html.Div(id="download-status", className="stack", role="status", **named),
        *(dcc.Store(id=f"{page}-download{part}") for part in ("", "-wanted")),
    ]


def register(app: Dash, workspace: Workspace, page: str) -> None:
    @app.callback(
        Output(f"{page}-download", "data"),
        Input(f"{page}-download-wanted", "data"),
        State(f"{page}-id", "data"),
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    @for_viewers
    def build(wanted: dict[str, Any], subject: str) -> dict[str, Any]:
        try:
            download = Download(workspace, page, subject, wanted["kind"], bool(wanted["rows"]))
            download.build()
        except InputError as error:
            return wanted | {"problem": str(error)}
        return wanted | {"address": download.address}

    app.clientside_callback(
        "detail => { dispatchEvent(new CustomEvent('download-built', {detail})) }",
        Input(f"{page}-download", "data"),
        prevent_initial_call=True,
    )
