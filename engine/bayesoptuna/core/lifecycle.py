"""A run's states. Every change of state, for a table, a function or a comparison, is made here.

queued -> running <-> paused
             |
         finishing -> complete, stopped, failed or interrupted -> queued again, with a new budget
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Literal

from bayesoptuna.core.events import ENDED_STATES, RunState, StateChange

Ending = Literal["complete", "stopped"]
FIRST_STATE = StateChange("queued")


class RunLifecycle:
    """Records a run's changes of state. An ended run stays as it ended until it is queued or started again."""

    def __init__(self, record: Callable[[StateChange], None], status: Callable[[], StateChange]) -> None:
        self._record, self._status = record, status

    def queue(self) -> None:
        self._enter("queued")

    def start(self) -> None:
        self._enter("running")

    def pause(self, reason: str = "") -> None:
        """Pause the run. `reason` is empty if a person asked for the pause."""
        self._enter("paused", reason)

    def begin_finishing(self) -> None:
        """Record that the trials are over, and the final model is being fitted."""
        self._enter("finishing")

    def end(self, ending: Ending) -> None:
        self._enter(ending)

    def fail(self, error: Exception) -> None:
        self._enter("failed", str(error))

    def interrupt(self, reason: str) -> None:
        """End a run that its owner can no longer carry out."""
        self._enter("interrupted", reason)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start the run, and fail it if the block raises."""
        self.start()
        try:
            yield
        except Exception as error:
            self.fail(error)
            raise

    def _enter(self, state: RunState, reason: str = "") -> None:
        present, change = self._status(), StateChange(state, reason)
        if change != present and (present.state not in ENDED_STATES or state in ("queued", "running")):
            self._record(change)


def combined_state(states: Collection[RunState]) -> RunState:
    """The state of a comparison whose runs are in these states."""
    if set(states) == {"queued"}:
        return "queued"
    if any(state not in ENDED_STATES for state in states):
        return "paused" if "paused" in states else "running"
    by_precedence: tuple[RunState, ...] = ("interrupted", "stopped", "complete", "failed")
    return next(state for state in by_precedence if state in states)
