"""Logging in, where the server can be reached from other machines."""

import hashlib
import logging
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import flask_login
from flask import Flask, abort, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface

from bayesoptuna.workspace.current_user import Person, acting_person
from bayesoptuna_dashboard.auth.accounts import LOGIN_SECONDS, Accounts
from bayesoptuna_dashboard.auth.rate_limit import WINDOW_SECONDS, Attempts

PUBLIC = ("/login", "/health", "/assets/app.css", "/assets/icon.svg")
RECHECK_SECONDS = 2
MAX_FORM_BYTES = 10_000

log = logging.getLogger(__name__)


@dataclass
class _User(flask_login.UserMixin):  # type: ignore[misc]
    id: str


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def require_login(server: Flask, accounts: Accounts, workspace: Path) -> None:
    server.secret_key = _secret(workspace / "secret.key")
    server.session_interface = _Cookies()
    server.config.update(
        # Cookies ignore ports, and one machine may serve several workspaces.
        SESSION_COOKIE_NAME=f"bayesoptuna-{hashlib.sha256(server.secret_key).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LOGIN_SECONDS,
    )
    manager, attempts = flask_login.LoginManager(server), Attempts()
    manager.session_protection = None
    manager.user_loader(_User)

    @server.before_request
    def identify() -> Any:
        person = identifier(accounts)()
        acting_person.set(person or Person("", "viewer"))
        if person or request.path in PUBLIC:
            return None
        if request.method != "GET" or request.path.startswith(("/api/", "/_", "/assets/")):
            abort(401, "Log in first.")
        return redirect(url_for("log_in", next=request.full_path.removesuffix("?")))

    @server.route("/login", methods=["GET", "POST"])
    def log_in() -> Any:
        if request.method != "POST":
            return render_template("login.html")
        request.max_content_length = MAX_FORM_BYTES
        name, address = request.form.get("name", "").strip(), request.remote_addr or ""
        if not attempts.begin(address, name):
            problem = f"There have been too many attempts. Wait {WINDOW_SECONDS // 60} minutes."
            return (
                render_template("login.html", name=name, problem=problem),
                429,
                {"Retry-After": WINDOW_SECONDS},
            )
        login = accounts.log_in(name, request.form.get("password", ""))
        if login is None:
            # The name is not logged, since it is sometimes a password typed into the wrong field.
            log.warning("A login from %s failed.", address)
            return render_template("login.html", name=name, problem="That name or password is wrong."), 401
        attempts.succeed(address, name)
        flask_login.login_user(_User(login))
        session.permanent = True
        log.info("%r logged in from %s.", name, address)
        wanted = request.args.get("next", "")
        return redirect(wanted if re.fullmatch(r"/\w[\w/?=&%.-]*", wanted) else "/", 303)

    @server.post("/logout")
    def log_out() -> Any:
        accounts.log_out(flask_login.current_user.get_id() or "")
        flask_login.logout_user()
        return redirect("/login", 303)


def identifier(accounts: Accounts) -> Callable[[], Person | None]:
    """A function that gives who made this request. A token counts only under /api, so it cannot make another."""
    given = request.authorization
    if given and given.type == "bearer" and request.path.startswith("/api/"):
        return partial(accounts.tokens.holder_of, given.token or "")
    return partial(accounts.holder_of, flask_login.current_user.get_id() or "")


def revocation_check(accounts: Accounts) -> Callable[[], bool]:
    """A function that tells whether this login has been revoked, for a stream that outlasts its request."""
    identify = identifier(accounts)
    is_revoked = lru_cache(1)(lambda _period: identify() is None)
    return lambda: is_revoked(time.monotonic() // RECHECK_SECONDS)


def _secret(path: Path) -> bytes:
    if not path.exists() or not path.stat().st_size:
        path.touch(mode=0o600)
        path.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
