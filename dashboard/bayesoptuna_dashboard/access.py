"""Who may use the server: programs and pages on this machine, and no other site's pages."""

import ipaddress
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def protect(server: Flask) -> None:
    @server.before_request
    def refuse_other_sites() -> None:
        # A foreign Host is how a page reaches loopback through its own domain name.
        if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "This server answers only under a loopback address.")
        if request.origin and urlsplit(request.origin).netloc != request.host:
            abort(403, "This server does not answer other sites' pages.")

    @server.after_request
    def forbid_framing(response: Response) -> Response:
        response.headers["X-Frame-Options"] = "DENY"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
