"""Which of the runner's runs go now, and where the others stand. A race takes one place."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from bayesoptuna.automl.comparison_plan import RUNS_AT_ONCE
from bayesoptuna.workspace.database import Database


class QueuedRun(NamedTuple):
    """`group` is the id of its race, or else its own."""

    id: str
    group: str
    owner: str
    state: str


def unfinished(database: Database) -> list[QueuedRun]:
    """In the order in which they joined the queue."""
    rows = database.query(
        "SELECT id, coalesce(race_id, id), owner, state FROM runs "
        "WHERE state IN ('queued', 'running', 'paused', 'finishing') ORDER BY queued_at"
    )
    return [QueuedRun(*row) for row in rows]


def places(database: Database) -> dict[str, int]:
    """By party, from 1."""
    groups = _groups(unfinished(database))
    waiting = (group for group, runs in groups.items() if all(run.state == "queued" for run in runs))
    return {group: place for place, group in enumerate(waiting, start=1)}


def admitted(runs: Sequence[QueuedRun], started: Container[str], limit: int, is_blocked: bool) -> list[str]:
    """A run that someone has paused gives up its place, but not one that waits for a disk or a cluster."""
    going: list[list[QueuedRun]] = []
    waiting: list[list[QueuedRun]] = []
    for group in _groups(runs).values():
        (going if any(run.id in started or run.state != "queued" for run in group) else waiting).append(group)
    taken = sum(is_blocked or any(run.state != "paused" for run in group) for group in going)
    return [run.id for group in going + waiting[: max(0, limit - taken)] for run in group[:RUNS_AT_ONCE]]


def _groups(runs: Sequence[QueuedRun]) -> dict[str, list[QueuedRun]]:
    groups: dict[str, list[QueuedRun]] = {}
    for run in runs:
        if run.owner == "runner":
            groups.setdefault(run.group, []).append(run)
    return groups
