"""A run's events, and what they add up to."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from bayesoptuna.events import Event, HeldOut, Plan, References, StateChange
from bayesoptuna.notice import Notice
from bayesoptuna.trial import Trial


class History:
    """The state of a run after some of its events, the first of which is its plan."""

    plan: Plan

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.trials: list[Trial] = []
        self.best: Trial | None = None
        self.notices: list[Notice] = []
        self.references: References | None = None
        self.held_out: HeldOut | None = None
        self.status = StateChange("queued")
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        match event:
            case Plan():
                self.plan = event
            case Trial():
                self.trials.append(event)
                self.best = better_of(self.best, event, self.plan.sign)
            case Notice():
                self.notices.append(event)
            case References():
                self.references = event
            case HeldOut():
                self.held_out = event
            case StateChange():
                self.status = event


def better_of(best: Trial | None, trial: Trial, sign: int) -> Trial | None:
    """Only a complete trial can be the best, and the earlier of two equals stays so."""
    if trial.state != "complete" or trial.score is None:
        return best
    return trial if best is None or best.score is None or sign * trial.score > sign * best.score else best


class Journal:
    """Where a running search writes. This one keeps events in memory; a workspace's also stores them."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.history = History(events)
        self.listeners: list[Callable[[Event], None]] = []
        self._lock = threading.Lock()

    def record(self, event: Event) -> None:
        with _ctrl_c_deferred(), self._lock:
            if isinstance(event, Notice) and event in self.history.notices:
                return
            self.history.apply(event)
            self.store(event)
        for listener in self.listeners:
            listener(event)

    def store(self, event: Event) -> None:
        """Make the event durable."""

    def stop_requested(self) -> bool:
        return False


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Ctrl-C in the middle of recording would leave memory and the store disagreeing."""
    if threading.current_thread() is not threading.main_thread() or not callable(
        signal.getsignal(signal.SIGINT)
    ):
        yield
        return
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda number, _frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)
