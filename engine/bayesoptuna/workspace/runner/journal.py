"""The journal of a search that the runner carries out, which takes its turn again after a pause."""

import time

from bayesoptuna.core.events import StateChange
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_journal import StoredJournal

POLL_SECONDS = 0.025


class QueueingJournal(StoredJournal):
    """A pause gives up the run's place, so on resuming it joins the queue, and is in `requeued` until its turn."""

    def __init__(self, workspace: Workspace, run_id: str, requeued: set[str]) -> None:
        super().__init__(workspace, run_id)
        self._requeued = requeued

    def take_steering(self, at_trial: int) -> None:
        was_paused = self.history.steering.is_paused
        super().take_steering(at_trial)
        if was_paused and not self.history.steering.is_paused:
            self._requeued.add(self.run_id)
            self.record(StateChange("queued"))
            while self.run_id in self._requeued and not self.stop_requested():
                time.sleep(POLL_SECONDS)
            self._requeued.discard(self.run_id)
