"""Turns a person's request into a run's events."""

from bayesoptuna.core.steering import Budget, More, Pause, Request, Steer, TryPoint
from bayesoptuna.search.journal import Journal


def apply_steering(journal: Journal, request: Request, at_trial: int, author: str = "") -> None:
    """Record `request` as of trial `at_trial`. A new budget queues an ended search again, and a point adds a trial."""
    history, steering = journal.history, journal.history.steering
    action = history.budget_with(request) if isinstance(request, More) else request
    if not steering.changes_anything(action) or (history.has_ended and isinstance(action, Pause)):
        return
    if isinstance(action, TryPoint):
        while at_trial in steering.points:
            at_trial += 1
        if history.has_ended or steering.budget.n_trials is not None:
            trials = at_trial + 1 - len(history.trials) if history.has_ended else 1
            apply_steering(journal, More(trials, "trials"), at_trial, author)
    journal.record(Steer(action, at_trial, author, saw_test_score=history.held_out is not None))
    if history.has_ended and isinstance(action, Budget):
        journal.lifecycle.queue()
