"""The log of a run's events."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from bayesoptuna.common.formatting import format_number
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_deferred
from bayesoptuna.core.events import Event, OuterFold, Progress, StateChange
from bayesoptuna.core.history import History
from bayesoptuna.core.lifecycle import RunLifecycle
from bayesoptuna.core.trial import Trial


class Journal:
    """Appends events to a run's history and tells listeners. A workspace's journal also stores them."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.history = History(events)
        self._listeners: list[Callable[[Event], None]] = []
        self._lock = threading.RLock()

    @property
    def lifecycle(self) -> RunLifecycle:
        return RunLifecycle(self.record, lambda: self.history.status)

    def record(self, event: Event) -> None:
        # An interruption midway would leave the history and the store disagreeing.
        with ctrl_c_deferred(), self._lock:
            if isinstance(event, Notice) and event in self.history.notices:
                return
            self.history.apply(event)
            self.store(event)
        for listener in self._listeners:
            listener(event)

    def store(self, event: Event) -> None:
        """Make the event durable."""

    def subscribe(
        self,
        on_trial: Callable[[Trial], object] | None,
        on_notice: Callable[[Notice], object] | None,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        """Pass on each new trial and record of progress, and each notice, including those so far."""

        def pass_on(event: Event) -> None:
            if on_trial and isinstance(event, Trial):
                on_trial(event)
            if on_progress and isinstance(event, Progress):
                on_progress(event)
            if on_notice and isinstance(event, Notice):
                on_notice(event)
            if on_notice and isinstance(event, StateChange) and event.state == "paused" and event.reason:
                on_notice(Notice("waiting", event.reason, level="warning"))
            if on_notice and isinstance(event, OuterFold) and event.score is not None:
                message = f"The search in outer fold {event.number + 1} scored {format_number(event.score)}."
                on_notice(Notice("outer_fold", message))

        for notice in self.history.notices:
            pass_on(notice)
        self._listeners.append(pass_on)

    @contextmanager
    def subscribed(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """Call `listener` with each event during the block.

        It is removed afterwards, since a listener that holds this journal would keep both in memory.
        """
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)
