"""An executor for the work after a search's last trial, where the loop is no longer there to look up."""

from threading import Event
from typing import Any

from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.core.events import StateChange
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.journal import Journal


class FinalFitExecutor:
    def __init__(self, executor: Executor, journal: Journal) -> None:
        self._executor, self._journal = executor, journal

    def __getattr__(self, name: str) -> Any:
        return getattr(self._executor, name)

    def wait(self, done: Event, seconds: float) -> None:
        self._executor.wait(done, seconds)
        reason = self._executor.blocked_reason()
        if reason and self._journal.stop_requested():
            raise SearchFailedError(
                f"The trials are kept, but no model was fitted; one more trial does that. {reason}"
            )
        status = StateChange("paused", reason) if reason else StateChange("finishing")
        if status != self._journal.history.status and not self._journal.history.has_ended:
            self._journal.record(status)
