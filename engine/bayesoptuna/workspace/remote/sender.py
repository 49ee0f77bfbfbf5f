"""Sends a run's events from a thread of its own, so that the search never waits for the server."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import suppress
from itertools import accumulate, islice

from bayesoptuna.core.events import Event
from bayesoptuna.core.steering import Request
from bayesoptuna.workspace.remote import outbox
from bayesoptuna.workspace.remote.client import RETRY_SECONDS
from bayesoptuna.workspace.remote.messages import (
    MOST_EVENTS,
    Batch,
    Reply,
    RunStore,
    SentEvent,
    ServerAwayError,
)
from bayesoptuna.workspace.store import new_id

POLL_SECONDS = 0.2
# Proxies commonly refuse a body of over 1 MB.
BATCH_BYTES = 500_000
# How long a program that has ended waits for a server that is away.
LAST_WAIT_SECONDS = 30
# A refusal seldom passes, so it is not tried again as often.
REFUSED_SECONDS = 30

log = logging.getLogger("bayesoptuna")


class EventSender:
    """Sends each event exactly once and in order, and fetches what people have asked of the run."""

    def __init__(self, store: RunStore, run_id: str, name: str) -> None:
        self._store, self._run_id, self._name, self._writer = store, run_id, name, new_id()
        self._file = outbox.file_for(store, run_id, self._writer)
        self._lock, self._wake = threading.RLock(), threading.Event()
        self._unsent: deque[SentEvent] = deque()
        # How many of this writer's events the workspace has, and how many it or the file has.
        self._sent = self._kept = 0
        self._reply, self._applied = Reply(), 0
        self.is_stop_requested = False
        self._failure: Exception | None = None
        self._next_attempt, self._deadline = 0.0, math.inf
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, event: Event) -> None:
        with self._lock:
            self._unsent.append(SentEvent.of(event))
        self._wake.set()

    def take_steering(self) -> list[tuple[Request, str]]:
        """The requests that have not been taken before, each with its author."""
        new = [command for command in self._reply.steering if command[0] > self._applied]
        self._applied = new[-1][0] if new else self._applied
        return [(request, author) for _, request, author in new]

    def close(self) -> bool:
        """Wait until every event has been sent or kept on disk, and say whether all were sent."""
        self._next_attempt, self._deadline = 0.0, time.monotonic() + LAST_WAIT_SECONDS
        self._wake.set()
        # The garbage collector may call this on any thread.
        if threading.current_thread() is not self._thread:
            with suppress(KeyboardInterrupt):
                self._thread.join()
        if self._unsent:
            self._keep_on_disk()
            log.warning(
                "Run %s is not up to date there. To send the rest: bayesoptuna send %s",
                self._run_id,
                self._store.place,
            )
        return not self._unsent

    def _run(self) -> None:
        while not self._is_done():
            self._wake.wait(0 if self._unsent and not self._failure else POLL_SECONDS)
            self._wake.clear()
            if time.monotonic() >= self._next_attempt and (self._sent or self._unsent):
                self._exchange()
            if self._failure:
                self._keep_on_disk()

    def _is_done(self) -> bool:
        if self._deadline == math.inf:
            return False
        is_hopeless = self._failure is not None and self._next_attempt > self._deadline
        return not self._unsent or is_hopeless

    def _exchange(self) -> None:
        batch = self._batch(self._sent)
        try:
            self._reply = self._store.exchange(self._run_id, batch)
        except Exception as error:
            if self._failure is None:
                log.warning("%s The search goes on, and its results are kept until they can be sent.", error)
            wait = RETRY_SECONDS if isinstance(error, ServerAwayError) else REFUSED_SECONDS
            self._failure, self._next_attempt = error, time.monotonic() + wait
            return
        with self._lock:
            for _ in batch.events:
                self._unsent.popleft()
            self._sent += len(batch.events)
        self._failure = None
        self.is_stop_requested |= self._reply.stop
        with self._lock:
            if self._kept and self._sent >= self._kept:
                self._file.unlink(missing_ok=True)
                self._kept = 0

    def _keep_on_disk(self) -> None:
        with self._lock:
            try:
                while (batch := self._batch(max(self._kept, self._sent))).events:
                    outbox.add_to_file(self._file, batch)
                    self._kept = batch.first + len(batch.events)
            except OSError as error:
                if self._deadline < math.inf:
                    log.warning(
                        "The results that have not been sent cannot be kept on disk either: %s", error
                    )

    def _batch(self, first: int) -> Batch:
        with self._lock:
            events = list(islice(self._unsent, first - self._sent, first - self._sent + MOST_EVENTS))
        sizes = accumulate(len(event.model_dump_json()) for event in events)
        count = max(1, sum(size <= BATCH_BYTES for size in sizes))
        return Batch(
            writer=self._writer, first=first, events=events[:count], name=self._name, applied=self._applied
        )
