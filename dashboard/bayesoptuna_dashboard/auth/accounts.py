"""Who can log in. Only salted scrypt hashes of passwords are kept."""

import re
import secrets
import time
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.current_user import Person, Role
from bayesoptuna.workspace.database import Database
from bayesoptuna_dashboard.auth.tokens import Tokens

SHORTEST_PASSWORD = 10
FIRST_NAME = "admin"
LOGIN_SECONDS = 14 * 24 * 3600


def new_password() -> str:
    return secrets.token_urlsafe(12)


class Accounts:
    """The workspace's accounts.

    A cookie holds the id of a login, which has the account's random `stamp`. A new stamp ends all its logins.
    """

    def __init__(self, database: Database) -> None:
        self._database, self.tokens = database, Tokens(database)

    def people(self) -> list[Person]:
        return [Person(*row) for row in self._database.query("SELECT name, role FROM accounts ORDER BY name")]

    def add(self, name: str, role: Role, password: str) -> None:
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise InputError("A name has up to 64 letters, digits, and the signs . _ @ and -.")
        sql = "INSERT OR IGNORE INTO accounts VALUES (?, ?, ?, ?) RETURNING name"
        if not self._database.query(sql, name, role, _hashed(password), secrets.token_hex(16)):
            raise InputError(f"There is already an account called '{name}'.")

    def add_first(self) -> str | None:
        """Create the admin account and return its password, or None if there are accounts already."""
        if self.people():
            return None
        self.add(FIRST_NAME, "admin", password := new_password())
        return password

    def set_password(self, name: str, password: str) -> None:
        self._change(
            "UPDATE accounts SET password_hash = ?, stamp = ?", name, _hashed(password), secrets.token_hex(16)
        )
        # Whoever knew the old password may have made one.
        self.tokens.revoke_all(name)

    def set_role(self, name: str, role: Role) -> None:
        """Change the role and log the account out, since its open pages were built for the former role."""
        self._change("UPDATE accounts SET role = ?, stamp = ?", name, role, secrets.token_hex(16))

    def remove(self, name: str) -> None:
        self._change("DELETE FROM accounts", name)

    def log_in(self, name: str, password: str) -> str | None:
        """The id of a new login, or None if the password is wrong. An unknown name takes as long as a known one."""
        rows = self._database.query("SELECT password_hash, stamp FROM accounts WHERE name = ?", name)
        password_hash, stamp = rows[0] if rows else (_decoy_hash(), None)
        if not check_password_hash(password_hash, password):
            return None
        self._database.query("DELETE FROM logins WHERE created < ?", time.time() - LOGIN_SECONDS)
        self._database.query(
            "INSERT INTO logins VALUES (?, ?, ?)", login := secrets.token_hex(16), stamp, time.time()
        )
        return login

    def log_out(self, login: str) -> None:
        self._database.query("DELETE FROM logins WHERE id = ?", login)

    def holder_of(self, login: str) -> Person | None:
        sql = "SELECT name, role FROM logins JOIN accounts USING (stamp) WHERE id = ? AND created >= ?"
        rows = self._database.query(sql, login, time.time() - LOGIN_SECONDS)
        return Person(*rows[0]) if rows else None

    def _change(self, statement: str, name: str, *values: str) -> None:
        if not self._database.query(f"{statement} WHERE name = ? RETURNING name", *values, name):
            raise InputError(f"There is no account called '{name}'.")


def _hashed(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return generate_password_hash(password)


@cache
def _decoy_hash() -> str:
    return _hashed(new_password())
