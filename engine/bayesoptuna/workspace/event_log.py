"""Every run's events, in one log that is only appended to and is read from a cursor."""

import time
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import (
    Baselines,
    ChosenThreshold,
    Confirmation,
    Event,
    FinalEstimate,
    FinalSample,
    HeldOut,
    MetaRecord,
    Note,
    OuterFold,
    Progress,
    RunSpec,
    Shortlist,
    SpaceExpansion,
    StateChange,
)
from bayesoptuna.core.steering import Steer
from bayesoptuna.core.trial import Trial
from bayesoptuna.workspace.database import Database

KINDS: dict[type, str] = {
    RunSpec: "plan",
    Trial: "trial",
    Notice: "notice",
    Baselines: "references",
    HeldOut: "held_out",
    Confirmation: "confirmation",
    StateChange: "state",
    Steer: "steer",
    Shortlist: "shortlist",
    SpaceExpansion: "widening",
    MetaRecord: "lesson",
    Note: "note",
    Progress: "progress",
    FinalSample: "final_sample",
    FinalEstimate: "estimate",
    OuterFold: "outer_fold",
    ChosenThreshold: "threshold",
}
# The event data that browsers get. Notices are rendered by the server instead, as they can quote cells of the table.
FOR_PAGES = """CASE
    WHEN kind = 'trial' THEN json_remove(
        data, '$.proposed', '$.work', '$.converged', '$.cpu_seconds', '$.propose_seconds', '$.decision')
    WHEN kind IN ('notice', 'lesson', 'shortlist') THEN '{}'
    ELSE data END"""
_ADAPTERS: dict[str, TypeAdapter[Any]] = {kind: TypeAdapter(cls) for cls, kind in KINDS.items()}


@dataclass(frozen=True)
class StoredEvent:
    """A row of the event log. `id` is the cursor, `at` the time of the commit, and `data` the event as JSON."""

    id: int
    run_id: str
    kind: str
    at: float
    data: str

    def event(self) -> Event:
        event: Event = _ADAPTERS[self.kind].validate_json(self.data)
        return event

    def json(self) -> str:
        return (
            f'{{"id":{self.id},"run":"{self.run_id}","kind":"{self.kind}","at":{self.at},"data":{self.data}}}'
        )


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, run_id: str, event: Event) -> int:
        kind = KINDS[type(event)]
        data = _ADAPTERS[kind].dump_json(event).decode()
        sql = "INSERT INTO events (run_id, kind, at, data) VALUES (?, ?, ?, ?) RETURNING id"
        return int(self._database.query(sql, run_id, kind, time.time(), data)[0][0])

    def cursor(self) -> int:
        return int(self._database.query("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def news(self, after: int, until: int, limit: int) -> list[StoredEvent]:
        """The events of all runs between two cursors, trimmed for browsers."""
        return self._select("id > ? AND id <= ? ORDER BY id LIMIT ?", after, until, limit, data=FOR_PAGES)

    def news_of_run(self, run_id: str, after: int) -> list[StoredEvent]:
        return self._select("run_id = ? AND id > ? ORDER BY id", run_id, after, data=FOR_PAGES)

    def last_but_trials(self, run_id: str) -> int:
        """The id of the run's latest event that is neither a trial nor progress, or 0."""
        sql = "SELECT max(id) FROM events WHERE run_id = ? AND kind NOT IN ('trial', 'progress')"
        return int(self._database.query(sql, run_id)[0][0] or 0)

    def last_threshold(self, run_id: str) -> int:
        """The id of the latest event in which a threshold was chosen for the run, or 0."""
        sql = "SELECT max(id) FROM events WHERE run_id = ? AND kind = 'threshold'"
        return int(self._database.query(sql, run_id)[0][0] or 0)

    def of_run(self, run_id: str, after: int = 0) -> list[StoredEvent]:
        return self._select("run_id = ? AND id > ? ORDER BY id", run_id, after)

    def outline(self, run_id: str) -> list[StoredEvent]:
        """A run's events without its trials, but for the best one."""
        best = self._select("id = (SELECT best_event FROM runs WHERE id = ?)", run_id)
        return self._select("run_id = ? AND kind NOT IN ('trial', 'progress') ORDER BY id", run_id) + best

    def meta_records(self, limit: int) -> list[StoredEvent]:
        """The latest `MetaRecord` of each run that has one, newest first."""
        latest = "SELECT max(id) FROM events WHERE kind = 'lesson' GROUP BY run_id"
        return self._select(f"id IN ({latest}) ORDER BY id DESC LIMIT ?", limit)

    def _select(self, condition: str, *values: Any, data: str = "data") -> list[StoredEvent]:
        rows = self._database.query(
            f"SELECT id, run_id, kind, at, {data} FROM events WHERE {condition}", *values
        )
        return [StoredEvent(*row) for row in rows]
