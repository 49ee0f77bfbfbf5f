"""A run's events, and what they add up to."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesoptuna.events import Confirmation, Event, HeldOut, Plan, References, StateChange
from bayesoptuna.interrupts import ctrl_c_deferred
from bayesoptuna.notice import Notice
from bayesoptuna.trial import Trial


class History:
    """The state of a run after some of its events, the first of which is its plan."""

    plan: Plan

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.trials: list[Trial] = []
        self.best: Trial | None = None
        self.notices: list[Notice] = []
        self.opening_notices: list[Notice] = []
        self.references: References | None = None
        self.held_out: HeldOut | None = None
        self.confirmations: dict[int, Confirmation] = {}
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
                if self.status.state == "queued":
                    self.opening_notices.append(event)
            case References():
                self.references = event
            case HeldOut():
                self.held_out = event
            case StateChange():
                self.status = event
            case Confirmation():
                self.confirmations[event.number] = event

    @property
    def needs_fresh_score(self) -> bool:
        """Whether the best trial could still be scored on fresh folds by someone other than the run's caller."""
        return self.best is not None and self.best.number not in self.confirmations and not self.plan.own_code

    def confirmed(self) -> list[Confirmation]:
        scored = [again for again in self.confirmations.values() if again.scores]
        return sorted(scored, key=lambda again: -self.plan.sign * again.mean)


def better_of(best: Trial | None, trial: Trial, sign: int) -> Trial | None:
    """Only a complete trial can be the best, and the earlier of two equals stays so."""
    if trial.state != "complete" or trial.score is None:
        return best
    return trial if best is None or best.score is None or sign * trial.score > sign * best.score else best


class Journal:
    """Where a running search writes. This one keeps events in memory; a workspace's also stores them."""

    run_id: str | None = None

    def __init__(self, events: Iterable[Event]) -> None:
        self.history = History(events)
        self.listeners: list[Callable[[Event], None]] = []
        self.stop = threading.Event()
        self._lock = threading.Lock()

    def record(self, event: Event) -> None:
        # Half a record would leave memory and the store disagreeing.
        with ctrl_c_deferred(), self._lock:
            if isinstance(event, Notice) and event in self.history.notices:
                return
            self.history.apply(event)
            self.store(event)
        for listener in self.listeners:
            listener(event)

    def store(self, event: Event) -> None:
        """Make the event durable."""

    def keep_files(self, write: Callable[[Path], None]) -> None:
        """Have `write` put its files in the run's folder, if the run has one."""

    def stop_requested(self) -> bool:
        return self.stop.is_set()

    def tell(
        self, on_trial: Callable[[Trial], object] | None, on_notice: Callable[[Notice], object] | None
    ) -> None:
        """Pass on each new trial, and each notice, including those so far."""

        def pass_on(event: Event) -> None:
            if on_trial and isinstance(event, Trial):
                on_trial(event)
            if on_notice and isinstance(event, Notice):
                on_notice(event)

        for notice in self.history.notices:
            pass_on(notice)
        self.listeners.append(pass_on)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.record(StateChange("running"))
        try:
            yield
        except Exception as error:
            self.record(StateChange("failed", str(error)))
            raise
