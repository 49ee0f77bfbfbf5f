"""What a running search gets from outside: its journal, stop flag, steering requests and storage."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bayesoptuna.search.journal import Journal

WriteFiles = Callable[[Path], None]


class StopFlag:
    """Says whether a run is to stop. `is_set_elsewhere` looks for a request from another process."""

    def __init__(self, is_set_elsewhere: Callable[[], bool] = lambda: False) -> None:
        self._event, self._is_set_elsewhere = threading.Event(), is_set_elsewhere

    def set(self) -> None:
        self._event.set()

    def is_set(self) -> bool:
        return self._event.is_set() or self._is_set_elsewhere()


class SteeringInbox(Protocol):
    def deliver(self, at_trial: int) -> None:
        """Record the requests that people have sent meanwhile. `at_trial` is the next trial to be proposed."""


class DiskMonitor(Protocol):
    def blocked_reason(self) -> str:
        """Why nothing more can be stored for now, or "" if it can."""


@dataclass(frozen=True)
class RunContext:
    """A run's journal and stop flag. Only a run in a workspace has the other parts.

    `keep_files` calls its argument with a folder, and moves the files that it writes there to the run's `folder`.
    """

    journal: Journal
    stop: StopFlag = field(default_factory=StopFlag)
    inbox: SteeringInbox | None = None
    disk: DiskMonitor | None = None
    keep_files: Callable[[WriteFiles], None] | None = None
    run_id: str | None = None
    folder: Path | None = None
