"""Which of the runner's runs go now, and where the others stand. A race takes one place."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from bayesoptuna.automl.comparison_plan import HEATS_AT_ONCE
from bayesoptuna.workspace.database import Database


class Unfinished(NamedTuple):
    """`party` is the id of its race, or else its own."""

    id: str
    party: str
    owner: str
    state: str


def unfinished(database: Database) -> list[Unfinished]:
    """In the order in which they joined the queue."""
    rows = database.query(
        "SELECT id, coalesce(race_id, id), owner, state FROM runs "
        "WHERE state IN ('queued', 'running', 'paused', 'finishing') ORDER BY queued_at"
    )
    return [Unfinished(*row) for row in rows]


def places(database: Database) -> dict[str, int]:
    """By party, from 1."""
    parties = _parties(unfinished(database))
    waiting = (party for party, runs in parties.items() if all(run.state == "queued" for run in runs))
    return {party: place for place, party in enumerate(waiting, start=1)}


def admitted(runs: Sequence[Unfinished], started: Container[str], limit: int, is_hindered: bool) -> list[str]:
    """A run that someone has paused gives up its place, but not one that waits for a disk or a cluster."""
    going: list[list[Unfinished]] = []
    waiting: list[list[Unfinished]] = []
    for party in _parties(runs).values():
        (going if any(run.id in started or run.state != "queued" for run in party) else waiting).append(party)
    taken = sum(is_hindered or any(run.state != "paused" for run in party) for party in going)
    return [run.id for party in going + waiting[: max(0, limit - taken)] for run in party[:HEATS_AT_ONCE]]


def _parties(runs: Sequence[Unfinished]) -> dict[str, list[Unfinished]]:
    parties: dict[str, list[Unfinished]] = {}
    for run in runs:
        if run.owner == "runner":
            parties.setdefault(run.party, []).append(run)
    return parties
