"""The runs of a workspace."""

import getpass
import json
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from filelock import FileLock, Timeout

from bayesoptuna.config import share_of_budget
from bayesoptuna.errors import InputError
from bayesoptuna.events import ENDED_STATES, Event, Lesson, Plan, RunState, StateChange
from bayesoptuna.journal import History
from bayesoptuna.steering import Budget, Steer
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.trial import Trial
from bayesoptuna.workspace.commands import Commands
from bayesoptuna.workspace.database import Database
from bayesoptuna.workspace.event_log import EventLog
from bayesoptuna.workspace.table_store import TableStore

# The runner carries out runs that came from the dashboard. A program that records its own is their "caller".
Owner = Literal["runner", "caller"]
MAX_LESSONS = 200


@dataclass(frozen=True)
class Run:
    """`improvements` holds the number and score of each trial that was the best so far."""

    id: str
    name: str
    author: str
    created: float
    owner: Owner
    race_id: str | None
    table_id: str | None
    table_name: str | None
    read_options: ReadOptions | None
    model: str
    engine: str
    metric: str
    n_trials: int | None
    time_budget: float | None
    state: RunState
    trial_count: int
    elapsed: float
    best_score: float | None
    best_event: int | None
    improvements: list[tuple[int, float]]
    last_event: int

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED_STATES

    @property
    def has_result(self) -> bool:
        return self.state in ("complete", "stopped") and self.best_score is not None

    @property
    def share_done(self) -> float:
        if self.state == "complete":
            return 1.0
        return share_of_budget(self.trial_count, self.n_trials, self.elapsed, self.time_budget)


def new_id() -> str:
    return secrets.token_hex(5)


def user_name() -> str:
    # A container may run under an account that has no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"


def _make_private(folder: Path) -> None:
    """It holds users' rows, and caches that are unpickled. A folder that has other uses keeps its own mode."""
    if (folder / "workspace.sqlite").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        folder.chmod(0o700)
    for part in ("tables", "runs", "jobs"):
        (folder / part).mkdir(mode=0o700, exist_ok=True)
    (folder / "workspace.sqlite").touch(mode=0o600)


class Workspace:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        try:
            _make_private(self.path)
            self.database = Database(self.path / "workspace.sqlite")
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(f"{self.path} cannot be used as a workspace: {error}.", "workspace") from error
        self.events = EventLog(self.database)
        self.commands = Commands(self.database)
        self.tables = TableStore(self.database, self.path / "tables")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the workspace anew, since connections cannot travel."""
        return Workspace, (self.path,)

    def create_run(
        self,
        name: str,
        opening: Sequence[Event],
        owner: Owner,
        table_id: str | None = None,
        read_options: ReadOptions | None = None,
        run_id: str | None = None,
        race_id: str | None = None,
    ) -> str:
        """`opening` starts with the run's plan."""
        plan = opening[0]
        assert isinstance(plan, Plan)
        run_id, config = run_id or new_id(), plan.config
        row = {
            "id": run_id,
            "name": name,
            "author": user_name(),
            "created": time.time(),
            "owner": owner,
            "race_id": race_id,
            "table_id": table_id,
            "read_options": read_options.model_dump_json(exclude_defaults=True) if read_options else None,
            "model": getattr(config, "model_name", "function"),
            "engine": config.engine,
            "metric": plan.metric,
            "n_trials": config.n_trials,
            "time_budget": config.time_budget,
        }
        with self.database.transaction():
            marks = ", ".join("?" * len(row))
            self.database.query(f"INSERT INTO runs ({', '.join(row)}) VALUES ({marks})", *row.values())
            self._update(run_id, last_event=max(self.events.append(run_id, event) for event in opening))
        return run_id

    def record(self, run_id: str, event: Event, is_best: bool = False) -> None:
        with self.database.transaction():
            event_id = self.events.append(run_id, event)
            changes: dict[str, Any] = {"last_event": event_id}
            if isinstance(event, StateChange):
                changes |= {"state": event.state}
                if event.state in ("queued", *ENDED_STATES):
                    self.commands.clear(run_id, "stop")
            if isinstance(event, Steer) and isinstance(event.action, Budget):
                changes |= {"n_trials": event.action.n_trials, "time_budget": event.action.time_budget}
            if isinstance(event, Trial):
                changes |= {"trial_count": event.number + 1, "elapsed": event.elapsed}
            if isinstance(event, Trial) and is_best:
                improvements = json.dumps([*self.run(run_id).improvements, (event.number, event.score)])
                changes |= {"best_score": event.score, "best_event": event_id, "improvements": improvements}
            self._update(run_id, **changes)

    def run(self, run_id: str) -> Run:
        found = self._select("WHERE runs.id = ?", run_id)
        if not found:
            raise InputError(f"There is no run '{run_id}' in this workspace.", "run")
        return found[0]

    def runs(self, changed_after: int = 0) -> list[Run]:
        """Those that are not part of a race."""
        return self._select(
            "WHERE race_id IS NULL AND last_event > ? ORDER BY runs.created DESC", changed_after
        )

    def unfinished_runs(self) -> list[Run]:
        return self._select(
            "WHERE state IN ('queued', 'running', 'paused', 'finishing') ORDER BY runs.created"
        )

    def history(self, run_id: str) -> History:
        return History(stored.event() for stored in self.events.of_run(run_id))

    def outline(self, run_id: str) -> History:
        """The history with the best trial as its only one, which is quick to load however long the run."""
        return History(stored.event() for stored in self.events.outline(run_id))

    def lessons(self) -> list[Lesson]:
        found = (stored.event() for stored in self.events.lessons(MAX_LESSONS))
        return [event for event in found if isinstance(event, Lesson)]

    def table_of(self, run: Run) -> pd.DataFrame:
        assert run.table_id is not None
        return self.tables.load(run.table_id, run.read_options)

    def folder_of(self, run_id: str) -> Path:
        return self.path / "runs" / run_id

    def rename(self, run_id: str, name: str) -> None:
        self._update(run_id, name=name)

    def hand_to_runner(self, run_id: str) -> None:
        self._update(run_id, owner="runner")

    def delete(self, run_id: str) -> None:
        run = self.run(run_id)
        if not run.has_ended:
            raise InputError(f"'{run.name}' is still running; stop it before deleting it.")
        self.database.query("DELETE FROM runs WHERE id = ?", run.id)
        shutil.rmtree(self.folder_of(run.id), ignore_errors=True)

    def request_stop(self, run_id: str) -> None:
        if not self.run(run_id).has_ended:
            self.commands.send(run_id, "stop")

    @contextmanager
    def owning(self, run_id: str, patience: float = 1.0) -> Iterator[None]:
        """Be the one process that carries out a caller's run. The system ends the claim if the process dies."""
        folder = self.folder_of(run_id)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            claim = FileLock(folder / "owner.lock").acquire(timeout=patience)
        except Timeout:
            raise InputError(f"Run {run_id} is still running in another process.", "resume") from None
        with claim:
            yield

    def _update(self, run_id: str, **changes: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in changes)
        self.database.query(f"UPDATE runs SET {assignments} WHERE id = ?", *changes.values(), run_id)

    def _select(self, clauses: str, *values: Any) -> list[Run]:
        joined = "SELECT runs.*, tables.name AS table_name FROM runs LEFT JOIN tables ON tables.id = table_id"
        return [_run(row) for row in self.database.query(f"{joined} {clauses}", *values)]


def _run(row: sqlite3.Row) -> Run:
    fields = dict(row)
    fields["improvements"] = json.loads(row["improvements"])
    if row["read_options"]:
        fields["read_options"] = ReadOptions(**json.loads(row["read_options"]))
    return Run(**fields)
