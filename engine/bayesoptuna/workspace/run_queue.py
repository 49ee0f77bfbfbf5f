"""The runs of a workspace that have not ended, and their places in the queue."""

from bayesoptuna.search.scheduler import QueuedRun, by_group
from bayesoptuna.workspace.database import Database
from bayesoptuna.workspace.run_summary import Owner


def unfinished(database: Database, owner: Owner = "runner") -> list[QueuedRun]:
    """The unfinished runs that `owner` carries out, in the order in which they joined the queue."""
    rows = database.query(
        "SELECT id, coalesce(race_id, id), state FROM runs "
        "WHERE state IN ('queued', 'running', 'paused', 'finishing') AND owner = ? ORDER BY queued_at",
        owner,
    )
    return [QueuedRun(*row) for row in rows]


def places(database: Database) -> dict[str, int]:
    """The place in the queue, from 1, of each waiting search or comparison, by its id."""
    groups = by_group(unfinished(database))
    waiting = (group for group, runs in groups.items() if all(run.state == "queued" for run in runs))
    return {group: place for place, group in enumerate(waiting, start=1)}
