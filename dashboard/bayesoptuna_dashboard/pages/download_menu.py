"""The download buttons of a run or a comparison."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.background import POLL_MILLISECONDS
from bayesoptuna_dashboard.downloads import KINDS, Download
from bayesoptuna_dashboard.widgets import View, error_message


def button_ids(page: str) -> list[str]:
    """The ids of the buttons to disable until there is something to download."""
    return [f"{page}-download-{kind}" for kind in KINDS[page]]


def buttons(page: str, offered: Sequence[str], is_ready: bool) -> list[View]:
    is_viewer = current_person().is_viewer
    items = [
        dmc.MenuItem(
            found.label,
            id=f"{page}-download-{kind}",
            disabled=not is_ready,
            display=None if kind in offered and not (is_viewer and found.is_a_model) else "none",
        )
        for kind, found in KINDS[page].items()
        if kind != "workbook"
    ]
    bare = dmc.Checkbox(
        id=f"{page}-bare", label="Leave out the rows", checked=is_viewer, disabled=is_viewer, p="xs"
    )
    # The wrapper gets the menu's ARIA attributes, so it must be the button itself.
    as_button = {"component": "button", "className": "link-button"}
    target = dmc.MenuTarget(html.Span("More downloads"), boxWrapperProps=as_button)
    return [
        dmc.Button("Workbook", id=f"{page}-download-workbook", disabled=not is_ready),
        dmc.Menu([target, dmc.MenuDropdown([*items, dmc.MenuDivider(), bare])], position="bottom-end"),
    ]


def outlet(page: str) -> list[View]:
    """The elements that the buttons need on their page, besides a store called `<page>-id`."""
    return [html.Div(id=f"{page}-download-error"), dcc.Store(id=f"{page}-download")]


def register(app: Dash, workspace: Workspace, page: str) -> None:
    @app.callback(
        Output(f"{page}-download", "data"),
        Output(f"{page}-download-error", "children"),
        *(Input(f"{page}-download-{kind}", "n_clicks") for kind in KINDS[page]),
        State(f"{page}-id", "data"),
        State(f"{page}-bare", "checked"),
        running=[(Output(f"{page}-download-workbook", "loading"), True, False)],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    @for_viewers
    def build(*inputs: Any) -> tuple[Any, View]:
        *_, subject, is_bare = inputs
        try:
            download = Download(
                workspace, page, subject, str(ctx.triggered_id).rsplit("-", 1)[-1], not is_bare
            )
            download.build()
        except InputError as error:
            return no_update, error_message(str(error))
        return download.address, None

    app.clientside_callback(
        "href => { if (href) Object.assign(document.createElement('a'), {href, download: ''}).click() }",
        Input(f"{page}-download", "data"),
    )
