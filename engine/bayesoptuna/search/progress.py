"""Records how far a long fit has come, so that a person who is watching does not see the search stand still."""

from collections.abc import Callable

from bayesoptuna.core.events import Progress
from bayesoptuna.search.journal import Journal

# Progress is recorded this long after the last trial or record. The share of the clock keeps a long search's log small.
QUIET_SECONDS, QUIET_SHARE = 1.0, 0.005


class ProgressRecorder:
    def __init__(self, journal: Journal, clock: Callable[[], float]) -> None:
        self._journal, self._clock = journal, clock

    def note(self, trial: int | None, share: float) -> None:
        """Record the progress of a trial, or of the final fit if that is None, unless there has been recent news."""
        now = self._clock()
        if now - self._journal.history.elapsed >= max(QUIET_SECONDS, QUIET_SHARE * now):
            self._journal.record(Progress(trial, round(min(share, 0.99), 2), now))

    def finish(self) -> None:
        self._journal.record(Progress(None, 1.0, self._clock()))
