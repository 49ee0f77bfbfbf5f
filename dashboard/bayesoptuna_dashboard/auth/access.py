"""What the server refuses: other sites' pages, strangers where there is no login, and whatever a viewer may not do."""

import ipaddress
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from dash import Dash
from flask import Flask, Response, abort, request

from bayesoptuna.workspace.current_user import current_person

PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")
ONLY_WATCHING = "Your account can only watch."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refuse_other_sites(server: Flask) -> None:
    @server.before_request
    def check_origin() -> None:
        if request.origin and urlsplit(request.origin).netloc != request.host:
            abort(
                403, "This server does not answer other sites' pages. A proxy must pass on the Host header."
            )

    @server.after_request
    def forbid_framing(response: Response) -> Response:
        response.headers["X-Frame-Options"] = "DENY"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response


def refuse_other_machines(server: Flask) -> None:
    """Answer only direct requests to a loopback address. This protects a server that has no login."""

    @server.before_request
    def check_route() -> None:
        # By default nginx adds no proxy header, but it uses HTTP/1.0, which no browser does.
        if (
            any(name in request.headers for name in PROXY_HEADERS)
            or request.environ["SERVER_PROTOCOL"] == "HTTP/1.0"
        ):
            abort(403, "This server has no login. To reach it through a proxy, start it with --behind-proxy.")
        # Checking the Host header stops DNS rebinding, by which a page reaches loopback under its own domain.
        if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "This server answers only under a loopback address.")


def for_viewers[Function: Callable[..., Any]](callback: Function) -> Function:
    """Marks a callback that changes no search and shows no rows. Viewers are refused all others."""
    vars(callback)["is_for_viewers"] = True
    return callback


def restrain_viewers(app: Dash) -> None:
    """Limit viewers to reading, logging in and out, and the callbacks marked `for_viewers`."""

    @app.server.before_request  # type: ignore[untyped-decorator]
    def check_role() -> None:
        if (
            not current_person().is_viewer
            or request.method in ("GET", "HEAD")
            or request.path in ("/login", "/logout")
        ):
            return
        is_callback = request.path == "/_dash-update-component"
        asked = app.callback_map.get(str(request.get_json().get("output")), {}) if is_callback else {}
        if not getattr(asked.get("callback"), "is_for_viewers", False):
            abort(403, ONLY_WATCHING)
