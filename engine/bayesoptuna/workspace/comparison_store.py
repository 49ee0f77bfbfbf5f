"""The comparisons of a workspace: races, which own their runs, and selections of existing runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd

from bayesoptuna.automl.comparison_plan import ComparisonRun
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import distinct_labels, format_list
from bayesoptuna.core.history import History
from bayesoptuna.core.lifecycle import combined_state
from bayesoptuna.data.dtypes import frame_checksum, tidy
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.results.analysis.comparison import Comparison, Entry
from bayesoptuna.workspace.run_summary import Owner, Run
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna.workspace.table_store import TableStore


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
        return combined_state([member.run.state for member in self.members])

    @property
    def share_done(self) -> float:
        return sum(member.run.share_done for member in self.members) / len(self.members)


class Comparisons:
    """Creates and loads the comparisons of one workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._database = workspace.database

    def create_race(
        self,
        name: str,
        runs: Sequence[ComparisonRun],
        owner: Owner,
        table_id: str,
        options: ReadOptions | None,
        run_ids: Sequence[str] = (),
        comparison_id: str | None = None,
    ) -> str:
        """Store a comparison with its own new runs, and return its id. An existing `comparison_id` is left as it is."""
        openings = [run.problem.opening_events() for run in runs]
        with self._database.transaction():
            if comparison_id and self.exists(comparison_id):
                return comparison_id
            comparison_id = self._create(name, True, comparison_id)
            for run, opening, run_id in zip(runs, openings, run_ids or [new_id() for _ in runs], strict=True):
                title = f"{run.label}, repeat {run.repeat + 1}"
                self._workspace.create_run(title, opening, owner, table_id, options, run_id, comparison_id)
                self._add(comparison_id, run_id, run.label, run.repeat)
        return comparison_id

    def select(self, run_ids: Sequence[str]) -> str:
        """Store a comparison of existing runs, unless they already have one, and return its id."""
        runs = sorted(map(self._workspace.run, dict.fromkeys(run_ids)), key=lambda run: run.created)
        sql = "SELECT id FROM comparisons JOIN members ON id = comparison_id WHERE run_id = ? AND NOT is_race"
        with self._database.transaction():
            for (earlier,) in self._database.query(sql, runs[0].id):
                if {member.run.id for member in self.get(earlier).members} == {run.id for run in runs}:
                    return str(earlier)
            comparison_id = self._create(
                f"{format_list((run.name for run in runs), 3)} compared", is_race=False
            )
            for run, label in zip(runs, distinct_labels([run.name for run in runs]), strict=True):
                self._add(comparison_id, run.id, label, 0)
            self._ask_for_fresh_scores(self.get(comparison_id))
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
        # Release 0.1.0 could give two selected runs the same label.
        if len({(member.label, member.repeat) for member in members}) < len(members):
            labels = distinct_labels([member.run.name for member in members])
            members = [replace(member, label=label) for member, label in zip(members, labels, strict=True)]
        (found,) = self._database.query("SELECT * FROM comparisons WHERE id = ?", comparison_id)
        return StoredComparison(**found, members=members)

    def listed(self, changed_after: int = 0) -> list[StoredComparison]:
        """The comparisons in which some run has changed after a cursor, or is queued."""
        sql = "SELECT DISTINCT comparison_id FROM members JOIN runs ON id = run_id WHERE last_event > ? OR state = 'queued'"
        return [self.get(row[0]) for row in self._database.query(sql, changed_after)]

    def outline(self, stored: StoredComparison) -> Comparison:
        """The comparison with only each run's best trial, which is enough for its verdict."""
        return self._of(stored, self._workspace.outline)

    def load(self, stored: StoredComparison) -> Comparison:
        """The comparison with its runs' histories.

        A selected run may have continued since it was selected, so this also requests fresh scores for new best
        trials.
        """
        self._ask_for_fresh_scores(stored)
        return self._of(stored, self._workspace.history)

    def _of(self, stored: StoredComparison, read: Callable[[str], History]) -> Comparison:
        entries = [
            Entry(m.label, m.repeat, read(m.run.id), table_name=m.run.table_name or "")
            for m in stored.members
        ]
        if stored.is_race:
            return Comparison(entries, is_race=True)
        entries = [replace(entry, history=_with_present_budget(entry.history)) for entry in entries]
        if _may_differ_only_in_types(entries):
            entries = [
                replace(entry, untyped_checksum=self._untyped_checksum(member.run))
                for entry, member in zip(entries, stored.members, strict=True)
            ]
        return Comparison(entries, is_race=False)

    def rename(self, comparison_id: str, name: str) -> None:
        self._database.query("UPDATE comparisons SET name = ? WHERE id = ?", name, comparison_id)

    def _unscored(self, stored: StoredComparison) -> list[str]:
        """The runs whose best trial lacks a fresh score.

        A race has none, since its searches score theirs before ending.
        """
        ended = [member.run.id for member in stored.members if member.run.has_result and not stored.is_race]
        return [run_id for run_id in ended if self._workspace.outline(run_id).needs_fresh_score]

    def _ask_for_fresh_scores(self, stored: StoredComparison) -> None:
        for run_id in self._unscored(stored):
            self._workspace.commands.send(run_id, "confirm")

    def _untyped_checksum(self, run: Run) -> str:
        assert run.table_id is not None
        options = run.read_options and run.read_options.replace(column_types={}).model_dump_json()
        return _untyped_checksum(self._workspace.tables, run.table_id, options)

    def _create(self, name: str, is_race: bool, comparison_id: str | None = None) -> str:
        comparison_id = comparison_id or new_id()
        self._database.query(
            "INSERT INTO comparisons VALUES (?, ?, ?, ?)", comparison_id, name, time.time(), is_race
        )
        return comparison_id

    def _add(self, comparison_id: str, run_id: str, label: str, repeat: int) -> None:
        self._database.query("INSERT INTO members VALUES (?, ?, ?, ?)", comparison_id, run_id, label, repeat)


def _with_present_budget(history: History) -> History:
    """The history with its current budget in the plan, which otherwise holds the budget that the search began with."""
    budget = history.steering.budget
    config = history.plan.config.model_copy(
        update={"n_trials": budget.n_trials, "time_budget": budget.time_budget}
    )
    return History([replace(history.plan, config=config), *history.events[1:]])


def _may_differ_only_in_types(entries: Sequence[Entry]) -> bool:
    """Whether the runs have the same split but different table checksums.

    Only then is it worth rereading the tables.
    """
    found = [entry.history.plan.data for entry in entries]
    splits = {data and data.split_checksum for data in found}
    return len(splits) == 1 and all(splits) and len({data and data.checksum for data in found}) > 1


@lru_cache(maxsize=256)
def _untyped_checksum(tables: TableStore, table_id: str, options_json: str | None) -> str:
    """A digest in which 1, 1.0 and "1" are one value."""
    options = ReadOptions.model_validate_json(options_json) if options_json else None
    return frame_checksum(tidy(tables.load(table_id, options)).apply(_as_numbers_if_possible))


def _as_numbers_if_possible(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "mM":
        return column
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    return numbers if numbers.count() == column.count() else column
