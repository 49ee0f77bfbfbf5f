"""Server-sent events: every run's new events, on one stream for each browser."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bayesoptuna.workspace.event_log import EventLog, StoredEvent

MAX_STREAMS = 200
POLL_SECONDS = 0.008
# Every message costs a write to each stream, so the more there are, the more events share a message.
SECONDS_PER_STREAM = 0.0006
HEARTBEAT_SECONDS = 5.0
BATCH = 500
KEPT_BATCHES = 50


def as_json(events: Sequence[StoredEvent]) -> str:
    return f"[{','.join(event.json() for event in events)}]"


@dataclass(frozen=True)
class _Batch:
    """The events after `after`, up to and including `cursor`."""

    after: int
    cursor: int
    message: bytes


class Broadcaster:
    """Sends new events to every stream.

    One thread reads the log while anyone listens, and encodes each message once.
    """

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._changed = threading.Condition()
        self._cursor = 0
        self._recent: deque[_Batch] = deque(maxlen=KEPT_BATCHES)
        self._streams = 0
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def is_full(self) -> bool:
        return self._streams >= MAX_STREAMS

    def messages(self, after: int | None, has_left: Callable[[], bool]) -> Iterator[bytes]:
        """Yield one stream's messages.

        A browser that reconnects passes the last id that it saw, and misses nothing.
        """
        with self._changed:
            if not self._streams:
                self._cursor = self._log.cursor()
                self._recent.clear()
            self._streams += 1
            self._changed.notify_all()
        try:
            cursor = self._cursor if after is None else min(after, self._log.cursor())
            yield f"retry: 1000\nid: {cursor}\nevent: ready\ndata: {{}}\n\n".encode()
            while not has_left():
                batch = self._next(cursor)
                cursor = batch.cursor
                yield batch.message
        finally:
            with self._changed:
                self._streams -= 1

    def _next(self, cursor: int) -> _Batch:
        with self._changed:
            if not self._changed.wait_for(lambda: self._cursor > cursor, HEARTBEAT_SECONDS):
                return _Batch(cursor, cursor, b"event: beat\ndata: {}\n\n")
            newest = self._cursor
            fresh = list(itertools.takewhile(lambda batch: batch.cursor > cursor, reversed(self._recent)))[
                ::-1
            ]
        if fresh and fresh[0].after == cursor:
            return _Batch(cursor, newest, b"".join(batch.message for batch in fresh))
        return self._read(cursor, newest)

    def _read(self, after: int, until: int) -> _Batch:
        events = self._log.news(after, until, BATCH)
        cursor = events[-1].id if len(events) == BATCH else until
        return _Batch(after, cursor, f"id: {cursor}\ndata: {as_json(events)}\n\n".encode())

    def _watch(self) -> None:
        while True:
            time.sleep(max(POLL_SECONDS, SECONDS_PER_STREAM * self._streams))
            with self._changed:
                self._changed.wait_for(lambda: self._streams)
                if (newest := self._log.cursor()) > self._cursor:
                    self._recent.append(self._read(self._cursor, newest))
                    self._cursor = self._recent[-1].cursor
                    self._changed.notify_all()
