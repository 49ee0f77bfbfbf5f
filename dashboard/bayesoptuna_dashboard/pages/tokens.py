"""The Tokens page, where people make and revoke the tokens of their own programs."""

from datetime import UTC, datetime
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.remote.client import TOKEN_VARIABLE
from bayesoptuna_dashboard.auth.access import for_viewers
from bayesoptuna_dashboard.auth.tokens import Tokens
from bayesoptuna_dashboard.widgets import View, card, error_message, plain_table, title_row


def layout(tokens: Tokens | None) -> View:
    if tokens is None:
        raise InputError("This server has no login, so a program on its machine needs no token.")
    name = dmc.TextInput(id="token-name", label="Name", placeholder="my laptop", value="", flex=1, maw=320)
    purpose = (
        "A token lets a program use this server as you, with your role. Anyone who has it can do the same."
    )
    content = [
        title_row("Tokens", None, [], []),
        card(
            "Make a token",
            html.P(purpose, className="dim"),
            dmc.Group([name, dmc.Button("Make token", id="token-make")], align="flex-end", gap="xs"),
            html.Div(id="token-made", className="stack", role="status"),
        ),
        card("Your tokens", html.Div(_listed(tokens), id="token-list")),
    ]
    live: dict[str, Any] = {"data-live": "tokens"}
    return html.Div(content, className="stack", **live)


def _listed(tokens: Tokens) -> View:
    rows = [
        (
            token.name,
            f"{datetime.fromtimestamp(token.created, UTC):%Y-%m-%d %H:%M} UTC",
            html.Button("Revoke", id={"revoke": token.id}, className="link-button small"),
        )
        for token in tokens.of(current_person().name)
    ]
    return (
        plain_table(("Name", "Made", "Action"), rows) if rows else html.P("You have none.", className="dim")
    )


def _shown(secret: str) -> View:
    copy = dcc.Clipboard(target_id="token-secret", title="Copy the token", className="copy")
    return [
        html.Div([html.Code(secret, id="token-secret"), copy], className="notice with-button"),
        html.P(
            [
                "Copy it now, as it is not shown again. Put it in the environment variable ",
                html.Code(TOKEN_VARIABLE),
                ".",
            ]
        ),
    ]


def register(app: Dash, tokens: Tokens) -> None:
    @app.callback(
        Output("token-made", "children"),
        Output("token-list", "children"),
        Input("token-make", "n_clicks"),
        Input("token-name", "n_submit"),
        Input({"revoke": ALL}, "n_clicks"),
        State("token-name", "value"),
        running=[(Output("token-make", "disabled"), True, False)],
        prevent_initial_call=True,
    )
    @for_viewers
    def change(_make: int, _enter: int, _revoke: list[int], name: str) -> tuple[View, View]:
        account = current_person().name
        if not ctx.triggered[0]["value"]:
            return no_update, no_update
        if isinstance(ctx.triggered_id, dict):
            tokens.revoke(account, ctx.triggered_id["revoke"])
            return None, _listed(tokens)
        try:
            return _shown(tokens.make(account, name)), _listed(tokens)
        except InputError as error:
            return error_message(str(error)), no_update
