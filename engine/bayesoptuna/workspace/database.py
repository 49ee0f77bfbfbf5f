"""The workspace's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.machine import network_file_system
from bayesoptuna.workspace.migrations import FORMAT_VERSION, MIGRATIONS

FILE_NAME = "workspace.sqlite"


class Database:
    """A pool of SQLite connections.

    A thread borrows one for each statement or transaction, so idle threads hold none.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._local = threading.local()
        if self._version() > FORMAT_VERSION:
            self._idle.pop().close()
            raise InputError(
                f"The workspace {path.parent} was written by a newer BayesOptuna; upgrade to open it."
            )
        if self._version() < FORMAT_VERSION:
            self._migrate()

    def query(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._connection() as connection:
            return connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in a transaction. A nested one is part of the outer one."""
        if self.is_in_transaction():
            yield
            return
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield

    def is_in_transaction(self) -> bool:
        return hasattr(self._local, "borrowed")

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        """Upgrade the database to the current format, in one transaction."""
        self.query("PRAGMA journal_mode = WAL")
        with self.transaction():
            stored = self._version()
            for step in (step for version, step in MIGRATIONS.items() if version > stored):
                for statement in step.split(";"):
                    self.query(statement)
            self.query(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self.is_in_transaction():
            yield self._local.borrowed
            return
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            self._local.borrowed = connection
            yield connection
        finally:
            vars(self._local).clear()
            # Ctrl-C can land between a transaction's beginning and its guard.
            connection.rollback()
            self._idle.append(connection)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        # In WAL mode a commit survives the death of any process without waiting for the disk.
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection


def require_workspace(folder: Path) -> None:
    if not (folder.expanduser() / FILE_NAME).exists():
        raise InputError(f"There is no workspace at {folder}.", "workspace")


def open_database(folder: Path) -> Database:
    """Open a workspace's database, creating the workspace if the folder is not one yet."""
    if kind := network_file_system(folder):
        raise InputError(
            f"{folder} is on a network file system ({kind}), where its database could be damaged. Give a folder on a "
            "local disk as --workspace or BAYESOPTUNA_WORKSPACE. An existing workspace can be copied there.",
            "workspace",
        )
    try:
        _make_private(folder)
        return Database(folder / FILE_NAME)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{folder} cannot be used as a workspace: {error}.", "workspace") from error


def _make_private(folder: Path) -> None:
    """Create a new workspace's folders for their owner only, since they hold users' rows and caches that are
    unpickled.

    A folder that already has other contents keeps its own mode.
    """
    if (folder / FILE_NAME).exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        folder.chmod(0o700)
    for part in ("tables", "runs", "jobs"):
        (folder / part).mkdir(mode=0o700, exist_ok=True)
    (folder / FILE_NAME).touch(mode=0o600)
