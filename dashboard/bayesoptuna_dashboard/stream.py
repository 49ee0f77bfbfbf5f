"""Server-sent events: every run's new events, on one stream for each browser."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence

from bayesoptuna.workspace.event_log import EventLog, StoredEvent

MAX_STREAMS = 200
POLL_SECONDS = 0.008
KEEP_ALIVE_SECONDS = 5.0
BATCH = 500


def as_json(events: Sequence[StoredEvent]) -> str:
    return f"[{','.join(event.json() for event in events)}]"


class Broadcaster:
    """One thread watches the log while anyone listens, and wakes the streams when it grows."""

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._changed = threading.Condition()
        self._cursor = log.cursor()
        self._streams = 0
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def is_full(self) -> bool:
        return self._streams >= MAX_STREAMS

    def messages(self, after: int | None, has_left: Callable[[], bool]) -> Iterator[str]:
        """A browser that reconnects passes the last id that it saw, and misses nothing."""
        self._count(1)
        try:
            cursor = self._log.cursor() if after is None else min(after, self._log.cursor())
            yield f"retry: 1000\nid: {cursor}\nevent: ready\ndata: {{}}\n\n"
            while not has_left():
                newest = self._cursor
                if events := self._log.after(cursor, BATCH):
                    cursor = events[-1].id
                    yield f"id: {cursor}\ndata: {as_json(events)}\n\n"
                elif not self._wait_for_change(newest):
                    yield ": still here\n\n"
        finally:
            self._count(-1)

    def _wait_for_change(self, newest: int) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._cursor != newest, KEEP_ALIVE_SECONDS)

    def _count(self, change: int) -> None:
        with self._changed:
            self._streams += change
            self._changed.notify_all()

    def _watch(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            cursor = self._log.cursor()
            with self._changed:
                if cursor != self._cursor:
                    self._cursor = cursor
                    self._changed.notify_all()
                self._changed.wait_for(lambda: self._streams)
