"""Refuses a large request by its headers. Waitress would otherwise store all of it before the app sees any."""

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from bayesoptuna_dashboard.auth.access import ONLY_WATCHING
from bayesoptuna_dashboard.auth.accounts import Accounts
from bayesoptuna_dashboard.auth.login import identifier

# A request up to this size is left to the app, which gives it a fuller answer.
SMALL_BYTES = 100_000


class _Unauthorized(Error):  # type: ignore[misc]
    code, reason = 401, "Unauthorized"


class _Forbidden(Error):  # type: ignore[misc]
    code, reason = 403, "Forbidden"


def checking_channel(app: Flask, accounts: Accounts) -> type:
    """A class for Waitress's connections, which takes a large body only from a member or an admin."""

    def refusal(path: str, headers: dict[str, str]) -> Error | None:
        given = {f"HTTP_{name}": headers[name] for name in ("COOKIE", "AUTHORIZATION") if name in headers}
        with app.test_request_context(environ_overrides=given | {"PATH_INFO": path}):
            person = identifier(accounts)()
        if person is None:
            return _Unauthorized("Log in first.")
        return _Forbidden(ONLY_WATCHING) if person.is_viewer else None

    class Parser(HTTPRequestParser):  # type: ignore[misc]
        is_checked = completed = False

        def received(self, data: bytes) -> int:
            consumed = int(super().received(data))
            # A body that comes in chunks has no stated size.
            is_large = max(self.content_length, self.body_bytes_received) > SMALL_BYTES
            if is_large and not (self.is_checked or self.completed):
                self.error: Error | None = refusal(self.path, self.headers)
                self.is_checked, self.completed = True, self.error is not None
            return consumed

    class Channel(HTTPChannel):  # type: ignore[misc]
        parser_class = Parser

    return Channel
