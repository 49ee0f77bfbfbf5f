"""The workspace's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayesoptuna.errors import InputError

FORMAT_VERSION = 1
SCHEMA = """
CREATE TABLE tables (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    created REAL NOT NULL,
    is_whole INTEGER NOT NULL
);
CREATE TABLE comparisons (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created REAL NOT NULL,
    is_race INTEGER NOT NULL
);
CREATE TABLE members (
    comparison_id TEXT NOT NULL REFERENCES comparisons ON DELETE CASCADE,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    label TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    PRIMARY KEY (comparison_id, run_id)
);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    author TEXT NOT NULL,
    created REAL NOT NULL,
    owner TEXT NOT NULL,
    race_id TEXT REFERENCES comparisons,
    table_id TEXT REFERENCES tables,
    read_options TEXT,
    -- The rest repeats what the events say, so that a list of runs need not read them.
    model TEXT NOT NULL,
    engine TEXT NOT NULL,
    metric TEXT NOT NULL,
    n_trials INTEGER,
    time_budget REAL,
    state TEXT NOT NULL DEFAULT 'queued',
    trial_count INTEGER NOT NULL DEFAULT 0,
    elapsed REAL NOT NULL DEFAULT 0,
    best_score REAL,
    best_event INTEGER,
    improvements TEXT NOT NULL DEFAULT '[]',
    last_event INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_state ON runs (state);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    at REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run_id, id);
CREATE INDEX rare_events_by_run ON events (run_id, id) WHERE kind != 'trial';
CREATE INDEX lessons ON events (run_id, id) WHERE kind = 'lesson';
CREATE TABLE commands (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    author TEXT,
    data TEXT
);
CREATE INDEX commands_by_run ON commands (run_id)
"""


class Database:
    """Each thread gets a connection of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()
        if self._version() == 0:
            self._create()
        if self._version() > FORMAT_VERSION:
            raise InputError(
                f"The workspace {path.parent} was written by a newer BayesOptuna; upgrade to open it."
            )

    def query(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        return self._connection().execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One that is opened inside another is part of it."""
        connection = self._connection()
        if connection.in_transaction:
            yield
            return
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def _create(self) -> None:
        self.query("PRAGMA journal_mode = WAL")
        with self.transaction():
            if self._version() == 0:
                for statement in SCHEMA.split(";"):
                    self.query(statement)
                self.query(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self._path, timeout=30, isolation_level=None)
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA foreign_keys = ON")
            # In WAL mode a commit survives the death of any process without waiting for the disk.
            connection.execute("PRAGMA synchronous = NORMAL")
            self._local.connection = connection
        found: sqlite3.Connection = self._local.connection
        return found
