"""The whole histories of the runs being looked at, each read once and then kept up to date."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from bayesoptuna.core.history import History
from bayesoptuna.workspace.event_log import EventLog

KEPT_RUNS = 16


@dataclass
class _Followed:
    history: History = field(default_factory=History)
    cursor: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Histories:
    """A cache of the histories of the runs that were viewed last."""

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._followed = lru_cache(KEPT_RUNS)(lambda _run_id: _Followed())

    @contextmanager
    def of(self, run_id: str) -> Iterator[History]:
        """Yield the run's up-to-date history, which does not change inside the `with` block."""
        followed = self._followed(run_id)
        with followed.lock:
            for stored in self._log.of_run(run_id, followed.cursor):
                followed.history.apply(stored.event())
                followed.cursor = stored.id
            yield followed.history
