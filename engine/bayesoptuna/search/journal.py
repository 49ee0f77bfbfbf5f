"""A run's events, and what they add up to."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_deferred
from bayesoptuna.core.events import (
    ENDED_STATES,
    Baselines,
    Confirmation,
    Event,
    HeldOut,
    Note,
    RunSpec,
    Shortlist,
    SpaceExpansion,
    StateChange,
)
from bayesoptuna.core.steering import Budget, More, Pause, Request, Steer, Steering, TryPoint
from bayesoptuna.core.trial import Trial
from bayesoptuna.space import ParamSpec


class History:
    """The state of a run after some of its events, the first of which is its plan."""

    plan: RunSpec
    steering: Steering

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.trials: list[Trial] = []
        self.best: Trial | None = None
        self.notices: list[Notice] = []
        self.opening_notices: list[Notice] = []
        self.shortlist: Shortlist | None = None
        self.expansions: list[SpaceExpansion] = []
        self.notes: list[Note] = []
        self.references: Baselines | None = None
        self.held_out: HeldOut | None = None
        self.confirmations: dict[int, Confirmation] = {}
        self.status = StateChange("queued")
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.events.append(event)
        match event:
            case RunSpec():
                self.plan = event
                self.steering = Steering(Budget(event.config.n_trials, event.config.time_budget))
            case Trial():
                self.trials.append(event)
                self.best = better_of(self.best, event, self.plan.sign)
            case Notice():
                self._add_notice(event)
            case Baselines():
                self.references = event
            case HeldOut():
                self.held_out = event
            case StateChange():
                self._change_state(event)
            case Confirmation():
                self.confirmations[event.number] = event
            case Steer():
                self.steering.apply(event)
            case Shortlist():
                self.shortlist = event
            case SpaceExpansion():
                self.expansions.append(event)
            case Note():
                self.notes.append(event)

    def without_rows(self) -> "History":
        """For those who may not see the table, of which a notice can quote cells."""
        return History(event.without_cells() if isinstance(event, Notice) else event for event in self.events)

    def _add_notice(self, notice: Notice) -> None:
        self.notices.append(notice)
        if self.status.state == "queued":
            self.opening_notices.append(notice)

    def _change_state(self, status: StateChange) -> None:
        if self.has_ended and status.state not in ENDED_STATES:
            # What was said of the search's end no longer holds.
            self.notices, self.held_out = list(self.opening_notices), None
            self.steering.is_paused = False
        self.status = status

    def budget_with(self, more: More) -> Budget:
        """An ended search starts from what it has spent, and drops any limit of the other kind."""
        budget = Budget(None, None) if self.has_ended else self.steering.budget
        if more.unit == "trials":
            return Budget((budget.n_trials or len(self.trials)) + int(more.amount), budget.time_budget)
        spent = self.trials[-1].elapsed if self.trials else 0.0
        return Budget(budget.n_trials, (budget.time_budget or spent) + more.amount)

    @property
    def space(self) -> list[ParamSpec]:
        """As it is now, which a widening adds to."""
        return self.expansions[-1].space if self.expansions else self.plan.config.space or []

    @property
    def has_ended(self) -> bool:
        return self.status.state in ENDED_STATES

    @property
    def needs_fresh_score(self) -> bool:
        """Whether the best trial could still be scored on fresh folds by someone other than the run's caller."""
        can_be_scored = self.plan.is_of_this_release and not self.plan.own_code
        return can_be_scored and self.best is not None and self.best.number not in self.confirmations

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

    def blocked_reason(self) -> str:
        """Why the search must wait, if so."""
        return ""

    def take_steering(self, at_trial: int) -> None:
        """Record what people have asked for meanwhile. `at_trial` is the next to be proposed."""

    def steer(self, request: Request, at_trial: int, author: str = "") -> None:
        """A budget sets an ended search going again. A point to try brings its own trial."""
        history, steering = self.history, self.history.steering
        action = history.budget_with(request) if isinstance(request, More) else request
        if not steering.changes_anything(action) or (history.has_ended and isinstance(action, Pause)):
            return
        if isinstance(action, TryPoint):
            while at_trial in steering.points:
                at_trial += 1
            if history.has_ended or steering.budget.n_trials is not None:
                trials = at_trial + 1 - len(history.trials) if history.has_ended else 1
                self.steer(More(trials, "trials"), at_trial, author)
        self.record(Steer(action, at_trial, author, saw_test_score=history.held_out is not None))
        if history.has_ended and isinstance(action, Budget):
            self.record(StateChange("queued"))

    def subscribe(
        self, on_trial: Callable[[Trial], object] | None, on_notice: Callable[[Notice], object] | None
    ) -> None:
        """Pass on each new trial, and each notice, including those so far."""

        def pass_on(event: Event) -> None:
            if on_trial and isinstance(event, Trial):
                on_trial(event)
            if on_notice and isinstance(event, Notice):
                on_notice(event)
            if on_notice and isinstance(event, StateChange) and event.state == "paused" and event.reason:
                on_notice(Notice("waiting", event.reason, level="warning"))

        for notice in self.history.notices:
            pass_on(notice)
        self.listeners.append(pass_on)

    @contextmanager
    def subscribed(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """For a listener that holds this journal, so that neither keeps the other in memory afterwards."""
        self.listeners.append(listener)
        try:
            yield
        finally:
            self.listeners.remove(listener)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.record(StateChange("running"))
        try:
            yield
        except Exception as error:
            self.record(StateChange("failed", str(error)))
            raise
