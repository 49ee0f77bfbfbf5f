"""Personal tokens, with which a program acts as an account. Only their hashes are kept."""

import hashlib
import secrets
import time
from dataclasses import dataclass

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.current_user import Person
from bayesoptuna.workspace.database import Database
from bayesoptuna.workspace.store import new_id

MOST_TOKENS, LONGEST_NAME = 100, 100


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    created: float


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, account: str) -> list[Token]:
        sql = "SELECT id, name, created FROM tokens WHERE account = ? ORDER BY created DESC"
        return [Token(*row) for row in self._database.query(sql, account)]

    def make(self, account: str, name: str) -> str:
        """Make a token and return its secret, which cannot be found out again."""
        name, secret = name.strip(), f"bo_{secrets.token_urlsafe(32)}"
        if not 0 < len(name) <= LONGEST_NAME:
            raise InputError(
                f"Name the token, in up to {LONGEST_NAME} characters, so that you know which to revoke."
            )
        with self._database.transaction():
            if len(earlier := self.of(account)) >= MOST_TOKENS:
                raise InputError(f"An account can have {MOST_TOKENS} tokens; revoke one first.")
            if any(token.name == name for token in earlier):
                raise InputError(f"You already have a token called '{name}'.")
            row = (new_id(), account, name, time.time(), _hashed(secret))
            self._database.query("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", *row)
        return secret

    def revoke(self, account: str, token_id: str) -> None:
        self._database.query("DELETE FROM tokens WHERE account = ? AND id = ?", account, token_id)

    def revoke_all(self, account: str) -> None:
        self._database.query("DELETE FROM tokens WHERE account = ? COLLATE NOCASE", account)

    def holder_of(self, secret: str) -> Person | None:
        sql = "SELECT accounts.name, role FROM accounts JOIN tokens ON account = accounts.name WHERE hash = ?"
        rows = self._database.query(sql, _hashed(secret))
        return Person(*rows[0]) if rows else None


def _hashed(secret: str) -> str:
    # A secret has 256 random bits, so it needs neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
