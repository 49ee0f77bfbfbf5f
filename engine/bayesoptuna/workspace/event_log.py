"""Every run's events, in one log that is read from a cursor. Only the points of live curves are ever removed."""

import time
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import (
    Asked,
    Baselines,
    ChosenThreshold,
    Confirmation,
    CurvePoints,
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
    CurvePoints: "curve",
    Asked: "asked",
}
# The kinds that come with every trial, which a run's outline leaves out.
FREQUENT = "('trial', 'progress', 'curve', 'asked')"
# The event data that browsers get. Notices are rendered by the server instead, as they can quote cells of the table.
FOR_PAGES = """CASE
    WHEN kind = 'trial' THEN json_remove(
        data, '$.proposed', '$.work', '$.converged', '$.cpu_seconds', '$.propose_seconds', '$.decision')
    WHEN kind IN ('notice', 'lesson', 'shortlist') THEN '{}'
    ELSE data END"""
_ADAPTERS: dict[str, TypeAdapter[Any]] = {kind: TypeAdapter(cls) for cls, kind in KINDS.items()}


def encoded(event: Event) -> tuple[str, str]:
    """An event's kind, and its data as JSON."""
    kind = KINDS[type(event)]
    return kind, _ADAPTERS[kind].dump_json(event).decode()


def decoded(kind: str, data: str) -> Event:
    event: Event = _ADAPTERS[kind].validate_json(data)
    return event


@dataclass(frozen=True)
class StoredEvent:
    """A row of the event log. `id` is the cursor, `at` the time of the commit, and `data` the event as JSON."""

    id: int
    run_id: str
    kind: str
    at: float
    data: str

    def event(self) -> Event:
        return decoded(self.kind, self.data)

    def json(self) -> str:
        return (
            f'{{"id":{self.id},"run":"{self.run_id}","kind":"{self.kind}","at":{self.at},"data":{self.data}}}'
        )


class EventLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, run_id: str, event: Event) -> int:
        kind, data = encoded(event)
        sql = "INSERT INTO events (run_id, kind, at, data) VALUES (?, ?, ?, ?) RETURNING id"
        return int(self._database.query(sql, run_id, kind, time.time(), data)[0][0])

    def cursor(self) -> int:
        return int(self._database.query("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def news(self, after: int, until: int, limit: int) -> list[StoredEvent]:
        """The events of all runs between two cursors, trimmed for browsers."""
        return self._select("id > ? AND id <= ? ORDER BY id LIMIT ?", after, until, limit, data=FOR_PAGES)

    def news_of_run(self, run_id: str, after: int) -> list[StoredEvent]:
        return self._select("run_id = ? AND id > ? ORDER BY id", run_id, after, data=FOR_PAGES)

    def drop_curve_points(self, run_id: str, trial: int) -> None:
        """Remove what a trial reported as it ran, which can be many events. The trial itself holds its curve."""
        sql = "DELETE FROM events WHERE run_id = ? AND kind = 'curve' AND json_extract(data, '$.trial') = ?"
        self._database.query(sql, run_id, trial)

    def last_but_trials(self, run_id: str) -> int:
        """The id of the run's latest event that is not of a frequent kind, or 0."""
        sql = f"SELECT max(id) FROM events WHERE run_id = ? AND kind NOT IN {FREQUENT}"
        return int(self._database.query(sql, run_id)[0][0] or 0)

    def last_threshold(self, run_id: str) -> int:
        """The id of the latest event in which a threshold was chosen for the run, or 0."""
        sql = "SELECT max(id) FROM events WHERE run_id = ? AND kind = 'threshold'"
        return int(self._database.query(sql, run_id)[0][0] or 0)

    def of_run(self, run_id: str, after: int = 0) -> list[StoredEvent]:
        return self._select("run_id = ? AND id > ? ORDER BY id", run_id, after)

    def outline(self, run_id: str) -> list[StoredEvent]:
        """A run's events without its trials, but for the best one."""
        return self._select(f"run_id = ? AND kind NOT IN {FREQUENT} ORDER BY id", run_id) + self._best(run_id)

    def answer(self, run_id: str) -> list[StoredEvent]:
        """A run's plan, best trial, and latest test scores and estimate."""
        latest = "SELECT max(id) FROM events WHERE run_id = ? AND kind != 'trial' AND kind IN ('held_out', 'estimate')"
        return self.plan_and_best(run_id) + self._select(f"id IN ({latest} GROUP BY kind)", run_id)

    def plan_and_best(self, run_id: str) -> list[StoredEvent]:
        return self._select("run_id = ? ORDER BY id LIMIT 1", run_id) + self._best(run_id)

    def ids_in(self, run_id: str, kind: str) -> set[int]:
        """The `id` of each of a study's asked points, or of its trials."""
        sql = "SELECT json_extract(data, '$.id') FROM events WHERE run_id = ? AND kind = ?"
        return {row[0] for row in self._database.query(sql, run_id, kind)}

    def _best(self, run_id: str) -> list[StoredEvent]:
        return self._select("id = (SELECT best_event FROM runs WHERE id = ?)", run_id)

    def meta_records(self, limit: int) -> list[StoredEvent]:
        """The latest `MetaRecord` of each run that has one, newest first."""
        latest = "SELECT max(id) FROM events WHERE kind = 'lesson' GROUP BY run_id"
        return self._select(f"id IN ({latest}) ORDER BY id DESC LIMIT ?", limit)

    def _select(self, condition: str, *values: Any, data: str = "data") -> list[StoredEvent]:
        rows = self._database.query(
            f"SELECT id, run_id, kind, at, {data} FROM events WHERE {condition}", *values
        )
        return [StoredEvent(*row) for row in rows]
