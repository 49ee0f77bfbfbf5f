"""A lane for the work after a search's last trial, where the loop is no longer there to look up."""

from threading import Event
from typing import Any

from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.core.events import StateChange
from bayesoptuna.search.execution.base import Lane
from bayesoptuna.search.journal import Journal


class FinishingLane:
    def __init__(self, lane: Lane, journal: Journal) -> None:
        self._lane, self._journal = lane, journal

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lane, name)

    def wait(self, done: Event, seconds: float) -> None:
        self._lane.wait(done, seconds)
        reason = self._lane.hindrance()
        if reason and self._journal.stop_requested():
            raise SearchFailedError(
                f"The trials are kept, but no model was fitted; one more trial does that. {reason}"
            )
        status = StateChange("paused", reason) if reason else StateChange("finishing")
        if status != self._journal.history.status and not self._journal.history.has_ended:
            self._journal.record(status)
