"""A run's steering in words."""

import math
from dataclasses import dataclass

from bayesoptuna.common.formatting import format_settings, pluralize
from bayesoptuna.core.history import History
from bayesoptuna.core.steering import Budget, GivePrior, Overrule, Pause, Steer, StopTrial, TryPoint, Withdraw
from bayesoptuna.space import storable


@dataclass(frozen=True)
class Entry:
    """One row of the steering log: who did what, and at which trial."""

    at_trial: int
    who: str
    action: str
    details: str = ""
    verdict: str = ""
    trials_drawn: str = ""


def steering_log(history: History) -> list[Entry]:
    return [
        Entry(event.at_trial, event.author or "the settings", *_words(event, history))
        for event in history.steering.log
    ]


def _words(event: Steer, history: History) -> tuple[str, ...]:
    priors = history.steering.priors
    match action := event.action:
        case GivePrior():
            number, verdict = priors[action.id].number, action.verdict
            drawn = ", ".join(str(trial.number) for trial in history.trials if trial.prior == number)
            details = f"{action.prior.describe(exact=True)}; β={action.beta:g}"
            return f"gave prior {number}", details, f"{verdict.outcome}: {verdict.reason}", drawn
        case Overrule():
            return (f"used prior {priors[action.id].number} despite its rejection",)
        case Withdraw():
            return (f"withdrew prior {priors[action.id].number}",)
        case TryPoint():
            return "asked for a point", format_settings(action.params, exact=True)
        case StopTrial():
            return (f"stopped trial {action.number}",)
        case Pause():
            return ("paused" if action.is_paused else "resumed",)
        case Budget():
            limits = (
                action.n_trials and pluralize(action.n_trials, "trial"),
                action.time_budget and f"{action.time_budget:.4g} s",
            )
            total = " or ".join(str(limit) for limit in limits if limit) or "no limit"
            return (
                "set the budget",
                f"{total} in all" + ", after the test score was known" * event.saw_test_score,
            )


def steering_sentences(history: History) -> list[str]:
    """Sentences for a methods section, which must say how people influenced the result."""
    steering, sentences = history.steering, []
    for state in steering.priors.values():
        if state.start is not None and state.start < min(
            len(history.trials), math.inf if state.end is None else state.end
        ):
            until = "" if state.end is None else f" until trial {state.end}"
            prior = state.given.prior.replace(at_trial=0, force=False).describe()
            sentences.append(f"A prior ({prior}) weighted the acquisition from trial {state.start}{until}.")
    asked = {e.at_trial: e.action.params for e in steering.log if e.author and isinstance(e.action, TryPoint)}
    tried = (
        storable(trial.params) == storable(asked.get(trial.number if trial.id is None else trial.id))
        for trial in history.trials
    )
    if chosen := sum(tried):
        sentences.append(f"The parameters of {pluralize(chosen, 'trial')} were chosen by a person.")
    pruned = {trial.number for trial in history.trials if trial.state == "pruned"}
    if stopped := len(steering.stopped_trials & pruned):
        sentences.append(f"A person stopped {pluralize(stopped, 'trial')} early.")
    return sentences
