"""The journal that writes a run's events to its workspace, and loses none when the disk is full."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bayesoptuna.core.events import Event, RunSpec
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.resume import with_own_values
from bayesoptuna.workspace.disk_full import FULL_DISK, is_full_disk
from bayesoptuna.workspace.store import Workspace

RETRY_SECONDS = 1.0


class StoredJournal(Journal):
    """A journal that starts from a run's stored events, and stores each new one."""

    def __init__(self, workspace: Workspace, run_id: str, plan: RunSpec | None = None) -> None:
        """`plan` replaces the stored one, in which a caller's Python objects are only names."""
        events = [stored.event() for stored in workspace.events.of_run(run_id)]
        super().__init__(with_own_values(events, plan) if plan else events)
        self.run_id = run_id
        self._workspace = workspace
        self._gathered: list[Event] | None = None

    def store(self, event: Event) -> None:
        if self._gathered is not None:
            self._gathered.append(event)
        else:
            self.retry_on_full_disk(
                partial(self._workspace.record, self.run_id, event, event is self.history.best)
            )

    @contextmanager
    def atomic(self, also: Callable[[], None]) -> Iterator[None]:
        """Store the block's events, and call `also`, in one transaction."""
        events: list[Event] = []
        # A worker's thread may record a learning curve meanwhile.
        with self._lock:
            self._gathered = events
            try:
                yield
            finally:
                self._gathered = None

        def write() -> None:
            with self._workspace.database.transaction():
                also()
                for event in events:
                    self._workspace.record(self.run_id, event)

        self.retry_on_full_disk(write)

    def retry_on_full_disk(self, write: Callable[[], None]) -> None:
        """Call `write`. On a full disk, give up the ballast, and if that is not enough, pause until there is room."""
        if self._workspace.database.is_in_transaction():
            return write()
        if _try_write(write) or (self._workspace.ballast.give_up() and _try_write(write)):
            return None
        _try_write(partial(self._workspace.lifecycle(self.run_id).pause, FULL_DISK))
        while not _try_write(write):
            time.sleep(RETRY_SECONDS)
        return self.retry_on_full_disk(partial(self._workspace.record, self.run_id, self.history.status))


def _try_write(write: Callable[[], None]) -> bool:
    """Call `write`, and return False if it failed because the disk is full."""
    try:
        write()
    except (OSError, sqlite3.Error) as error:
        if not is_full_disk(error):
            raise
        return False
    return True
