"""A run as a list shows it, without its events."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Literal

from bayesoptuna.core.config import share_of_budget
from bayesoptuna.core.events import ENDED_STATES, RunState
from bayesoptuna.data.source import ReadOptions

# The runner carries out runs that came from the dashboard. A program that records its own is their "caller".
# A "sender" holds no lock and sends its events, as from another machine. A "study" has no lasting program at all.
Owner = Literal["runner", "caller", "sender", "study"]


@dataclass(frozen=True)
class Run:
    """A run's summary. `improvements` holds the number and score of each trial that was the best so far."""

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


def run_from(row: sqlite3.Row) -> Run:
    fields = dict(row)
    del fields["queued_at"], fields["fruitless_starts"]
    fields["improvements"] = json.loads(row["improvements"])
    if row["read_options"]:
        fields["read_options"] = ReadOptions(**json.loads(row["read_options"]))
    return Run(**fields)
