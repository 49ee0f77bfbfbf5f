"""The runs of a workspace."""

import json
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import (
    ENDED_STATES,
    ChosenThreshold,
    Event,
    MetaRecord,
    Note,
    RunSpec,
    StateChange,
)
from bayesoptuna.core.history import History
from bayesoptuna.core.lifecycle import RunLifecycle
from bayesoptuna.core.steering import Budget, Steer
from bayesoptuna.core.trial import Trial
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.commands import Commands
from bayesoptuna.workspace.current_user import user_name
from bayesoptuna.workspace.database import open_database
from bayesoptuna.workspace.disk_full import DiskBallast
from bayesoptuna.workspace.event_log import EventLog
from bayesoptuna.workspace.run_summary import Owner, Run, run_from
from bayesoptuna.workspace.table_store import TableStore

MAX_META_RECORDS = 200
MAX_NOTE = 5000
REPEAT_SECONDS = 60
ID_PATTERN = "^[0-9a-f]{10}$"
# A `Path` turns the two slashes of an address into one.
LIKE_AN_ADDRESS = re.compile(r"\w{2,}:[/\\].*|[\w.-]{2,}:\d+/?")


def new_id() -> str:
    return secrets.token_hex(5)


class Workspace:
    """A workspace folder: its runs, with their events, commands, tables and files."""

    def __init__(self, path: str | PathLike[str]) -> None:
        if LIKE_AN_ADDRESS.fullmatch(str(path)):
            raise InputError(
                f"'{path}' is not a folder. A server's address must be text that begins with http:// or https://, "
                "and cannot be used for a comparison, a backup or the server itself.",
                "workspace",
            )
        self.path = Path(path).expanduser().resolve()
        self.database = open_database(self.path)
        self.events = EventLog(self.database)
        self.commands = Commands(self.database)
        self.tables = TableStore(self.database, self.path / "tables")
        self.ballast = DiskBallast(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the path alone, since database connections cannot be sent to another process."""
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
        """Store a run with its `opening` events, plan first, and return its id.

        An existing `run_id` is left as it is.
        """
        plan = opening[0]
        assert isinstance(plan, RunSpec)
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
            if self.has_run(run_id):
                return run_id
            marks = ", ".join("?" * len(row))
            self.database.query(f"INSERT INTO runs ({', '.join(row)}) VALUES ({marks})", *row.values())
            last_event = max(self.events.append(run_id, event) for event in opening)
            self._update(run_id, last_event=last_event, queued_at=last_event)
        return run_id

    def record(self, run_id: str, event: Event, is_best: bool = False) -> None:
        """Append an event to a run's log and update the run's summary, in one transaction."""
        with self.database.transaction():
            event_id = self.events.append(run_id, event)
            changes: dict[str, Any] = {"last_event": event_id}
            if isinstance(event, StateChange):
                changes |= {"state": event.state}
                if event.state == "queued":
                    changes |= {"queued_at": event_id}
                if event.state not in ("running", "finishing") and not (
                    event.state == "paused" and event.reason
                ):
                    changes |= {"fruitless_starts": 0}
                if self._spends_a_stop(run_id, event):
                    self.commands.clear(run_id, "stop")
            if isinstance(event, Steer) and isinstance(event.action, Budget):
                changes |= {"n_trials": event.action.n_trials, "time_budget": event.action.time_budget}
            if isinstance(event, Trial):
                changes |= {"trial_count": event.number + 1, "elapsed": event.elapsed, "fruitless_starts": 0}
                self.events.drop_curve_points(run_id, event.number)
            if isinstance(event, Trial) and is_best:
                improvements = json.dumps([*self.run(run_id).improvements, (event.number, event.score)])
                changes |= {"best_score": event.score, "best_event": event_id, "improvements": improvements}
            if isinstance(event, ChosenThreshold):
                changes |= {"best_score": fmean(event.fold_scores)}
            self._update(run_id, **changes)

    def _spends_a_stop(self, run_id: str, change: StateChange) -> bool:
        """A stop holds through the requeueing of a paused run, and for a silent sender, which may come back."""
        if change.state == "interrupted":
            return self.run(run_id).owner != "sender"
        return change.state in ENDED_STATES or (change.state == "queued" and self.run(run_id).has_ended)

    def lifecycle(self, run_id: str) -> RunLifecycle:
        """The lifecycle of a run that no search is carrying out. A running search uses its journal's instead."""
        return RunLifecycle(partial(self.record, run_id), lambda: self.outline(run_id).status)

    def record_link(self, run_id: str, linked_id: str) -> None:
        """Record on an earlier release's run that a linked search continues it."""
        message = f"An earlier release made this search, so it goes on as a linked search, run {linked_id}."
        if self.run(run_id).has_ended:
            self.record(run_id, Notice("continued", message))
        else:
            self.lifecycle(run_id).interrupt(message)

    def has_run(self, run_id: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM runs WHERE id = ?", run_id))

    def run(self, run_id: str) -> Run:
        found = self._select("WHERE runs.id = ?", run_id)
        if not found:
            raise InputError(f"There is no run '{run_id}' in this workspace.", "run")
        return found[0]

    def runs(self, changed_after: int = 0, limit: int = -1) -> list[Run]:
        """The runs outside races that changed after a cursor, newest first.

        Queued ones always count: their places change.
        """
        return self._select(
            "WHERE race_id IS NULL AND (last_event > ? OR state = 'queued') ORDER BY runs.created DESC LIMIT ?",
            changed_after,
            limit,
        )

    def names(self) -> dict[str, str]:
        """The names of the runs and the comparisons, by id."""
        sql = "SELECT id, name FROM runs WHERE race_id IS NULL UNION ALL SELECT id, name FROM comparisons"
        return dict(map(tuple, self.database.query(sql)))

    def every_run(self) -> list[Run]:
        return self._select("")

    def runs_on(self, table_id: str) -> list[Run]:
        return self._select("WHERE table_id = ?", table_id)

    def history(self, run_id: str) -> History:
        return History(stored.event() for stored in self.events.of_run(run_id))

    def outline(self, run_id: str) -> History:
        """The history with the best trial as its only one, which is quick to load however long the run."""
        return History(stored.event() for stored in self.events.outline(run_id))

    def meta_records(self) -> list[MetaRecord]:
        found = (stored.event() for stored in self.events.meta_records(MAX_META_RECORDS))
        return [event for event in found if isinstance(event, MetaRecord)]

    def table_of(self, run: Run) -> pd.DataFrame:
        assert run.table_id is not None
        return self.tables.load(run.table_id, run.read_options)

    def folder_of(self, run_id: str) -> Path:
        return self.path / "runs" / run_id

    def new_rows_folder(self, run_id: str) -> Path:
        """The folder for files uploaded to the run for prediction. Each has a subfolder, with the file in `file/`."""
        return self.folder_of(run_id) / "downloads" / "new"

    def keep_files(self, run_id: str, write: Callable[[Path], None]) -> None:
        """Call `write` with a staging folder, then move its files to the run's, so that none is seen half written."""
        folder = self.folder_of(run_id)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as staging:
            write(Path(staging))
            for path in Path(staging).iterdir():
                path.replace(folder / path.name)

    def model_version(self, run: Run) -> str:
        """A name that changes whenever the run's model may have: with more trials, or with a chosen threshold."""
        chosen = self.events.last_threshold(run.id)
        return f"{run.trial_count}_{chosen}" if chosen else str(run.trial_count)

    def sweep_up_after(self, run_id: str) -> None:
        """Remove the run's folder if the run has been deleted.

        Call it after writing to an ended run's folder: if the run was deleted meanwhile, nothing else would remove
        it.
        """
        with self.database.transaction():
            if not self.has_run(run_id):
                shutil.rmtree(self.folder_of(run_id), ignore_errors=True)

    def rename(self, run_id: str, name: str) -> None:
        self._update(run_id, name=name)

    def hand_to_runner(self, run_id: str) -> None:
        self._update(run_id, owner="runner")

    def fruitless_starts(self, run_id: str) -> int:
        """How often a runner has taken the run up since it last made progress."""
        return int(self.database.query("SELECT fruitless_starts FROM runs WHERE id = ?", run_id)[0][0])

    def count_start(self, run_id: str) -> None:
        self.database.query("UPDATE runs SET fruitless_starts = fruitless_starts + 1 WHERE id = ?", run_id)

    def forgive_starts(self) -> None:
        """Reset every run's count of starts without progress, for when a server is shut down on purpose."""
        self.database.query("UPDATE runs SET fruitless_starts = 0 WHERE fruitless_starts")

    def add_note(self, run_id: str, text: str) -> None:
        if not 0 < len(text.strip()) <= MAX_NOTE:
            raise InputError(f"A note needs some text, and at most {MAX_NOTE:,} characters.")
        note = Note(user_name(), time.time(), text.strip())
        with self.database.transaction():
            # A double click sends it twice.
            recent = (
                each for each in self.outline(self.run(run_id).id).notes if note.at - each.at < REPEAT_SECONDS
            )
            if not any((each.author, each.text) == (note.author, note.text) for each in recent):
                self.record(run_id, note)

    def request_stop(self, run_id: str) -> None:
        if not self.run(run_id).has_ended:
            self.commands.send(run_id, "stop")

    @contextmanager
    def owning(self, run_id: str, patience: float = 1.0) -> Iterator[None]:
        """Hold the lock of the one process that carries out a caller's run.

        The system releases it if the process dies.
        """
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
        return [run_from(row) for row in self.database.query(f"{joined} {clauses}", *values)]
