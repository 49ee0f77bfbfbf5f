"""The comparisons of a workspace: races, which own their runs, and selections of existing runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from bayesoptuna.analysis.comparison import Comparison, Entry
from bayesoptuna.errors import InputError
from bayesoptuna.race import Heat
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.workspace.run import Owner, Run
from bayesoptuna.workspace.store import Workspace, new_id


@dataclass(frozen=True)
class Member:
    run: Run
    label: str
    repeat: int


@dataclass(frozen=True)
class StoredComparison:
    id: str
    name: str
    created: float
    is_race: bool
    members: list[Member]

    @property
    def cursor(self) -> int:
        return max(member.run.last_event for member in self.members)

    @property
    def has_ended(self) -> bool:
        return all(member.run.has_ended for member in self.members)

    @property
    def state(self) -> str:
        states = {member.run.state for member in self.members}
        if states == {"queued"}:
            return "queued"
        if not self.has_ended:
            return "paused" if "paused" in states else "running"
        return next(state for state in ("interrupted", "stopped", "complete", "failed") if state in states)

    @property
    def share_done(self) -> float:
        return sum(member.run.share_done for member in self.members) / len(self.members)


class Comparisons:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._database = workspace.database

    def create_race(
        self,
        name: str,
        heats: Sequence[Heat],
        owner: Owner,
        table_id: str,
        options: ReadOptions | None,
        run_ids: Sequence[str] = (),
        comparison_id: str | None = None,
    ) -> str:
        openings = [heat.problem.opening_events() for heat in heats]
        with self._database.transaction():
            if comparison_id and self.exists(comparison_id):
                return comparison_id
            comparison_id = self._create(name, True, comparison_id)
            for heat, opening, run_id in zip(
                heats, openings, run_ids or [new_id() for _ in heats], strict=True
            ):
                title = f"{heat.label}, repeat {heat.repeat + 1}"
                self._workspace.create_run(title, opening, owner, table_id, options, run_id, comparison_id)
                self._add(comparison_id, run_id, heat.label, heat.repeat)
        return comparison_id

    def select(self, run_ids: Sequence[str]) -> str:
        runs = sorted(map(self._workspace.run, run_ids), key=lambda run: run.created)
        names = [run.name for run in runs]
        with self._database.transaction():
            comparison_id = self._create(f"{len(runs)} searches compared", is_race=False)
            for place, run in enumerate(runs):
                label = (
                    run.name
                    if names.count(run.name) == 1
                    else f"{run.name} ({names[: place + 1].count(run.name)})"
                )
                self._add(comparison_id, run.id, label, 0)
                self._workspace.commands.send(run.id, "confirm")
        return comparison_id

    def exists(self, comparison_id: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM members WHERE comparison_id = ?", comparison_id))

    def get(self, comparison_id: str) -> StoredComparison:
        rows = self._database.query(
            "SELECT * FROM members WHERE comparison_id = ? ORDER BY rowid", comparison_id
        )
        if not rows:
            raise InputError(f"There is no comparison '{comparison_id}' in this workspace.")
        members = [Member(self._workspace.run(row["run_id"]), row["label"], row["repeat"]) for row in rows]
        (found,) = self._database.query("SELECT * FROM comparisons WHERE id = ?", comparison_id)
        return StoredComparison(**found, members=members)

    def races(self, changed_after: int = 0) -> list[StoredComparison]:
        sql = "SELECT DISTINCT race_id FROM runs WHERE race_id IS NOT NULL AND (last_event > ? OR state = 'queued')"
        return [self.get(row[0]) for row in self._database.query(sql, changed_after)]

    def load(self, stored: StoredComparison) -> Comparison:
        entries = [Entry(m.label, m.repeat, self._workspace.history(m.run.id)) for m in stored.members]
        return Comparison(entries, stored.is_race)

    def is_being_scored(self, stored: StoredComparison) -> bool:
        """Whether the runner has yet to score some choice on fresh folds."""
        waiting = (m.run for m in stored.members if self._workspace.commands.is_waiting(m.run.id, "confirm"))
        return any(run.has_result and self._workspace.outline(run.id).needs_fresh_score for run in waiting)

    def rename(self, comparison_id: str, name: str) -> None:
        self._database.query("UPDATE comparisons SET name = ? WHERE id = ?", name, comparison_id)

    def _create(self, name: str, is_race: bool, comparison_id: str | None = None) -> str:
        comparison_id = comparison_id or new_id()
        self._database.query(
            "INSERT INTO comparisons VALUES (?, ?, ?, ?)", comparison_id, name, time.time(), is_race
        )
        return comparison_id

    def _add(self, comparison_id: str, run_id: str, label: str, repeat: int) -> None:
        self._database.query("INSERT INTO members VALUES (?, ?, ?, ?)", comparison_id, run_id, label, repeat)
