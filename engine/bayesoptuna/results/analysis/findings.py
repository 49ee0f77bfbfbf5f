"""Trials worth pointing out: a cheaper one that is as good as the best, and those that failed alike."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import stdev

from bayesoptuna.common.formatting import format_number, format_settings, pluralize
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.results.analysis.score_style import ScoreStyle

MOST_FAILURES = 10
ENSEMBLE_SIZES = ("n_estimators", "max_iter")


@dataclass(frozen=True)
class Finding:
    """A sentence about some trials, with their numbers."""

    text: str
    trials: list[int]
    is_failure: bool = False


def findings(history: History) -> list[Finding]:
    return [*filter(None, [cheapest_near_best(history)]), *failures(history)]


def failures(history: History) -> list[Finding]:
    by_error = defaultdict(list)
    for trial in history.trials:
        if trial.state == "failed":
            by_error[trial.error].append(trial.number)
    commonest = sorted(by_error.items(), key=lambda found: -len(found[1]))[:MOST_FAILURES]
    return [
        Finding(f"{pluralize(len(numbers), 'trial')} failed: {error}", numbers, True)
        for error, numbers in commonest
    ]


def cheapest_near_best(history: History) -> Finding | None:
    """The cheapest trial within one standard error of the best."""
    best = history.best
    if best is None or best.score is None or len(best.fold_scores) < 2:
        return None
    error = stdev(best.fold_scores) / math.sqrt(len(best.fold_scores))
    close = [
        trial
        for trial in history.trials
        if trial.state == "complete" and abs(best.score - (trial.score or 0.0)) <= error
    ]
    costs = {trial.number: _work(trial) for trial in close}
    cheapest = min(close, key=lambda trial: (costs[trial.number], trial is not best))
    within = f"within one standard error ({format_number(error)}) of"
    if cheapest is best:
        return Finding(
            f"The best trial, {best.number}, is also the cheapest {within} its score.", [best.number]
        )
    style = ScoreStyle.of(history.plan)
    share = max(0.01, costs[cheapest.number] / costs[best.number])
    text = (
        f"Trial {cheapest.number} is the cheapest {within} the best. It scores {style.number(cheapest.score)} against "
        f"{style.number(best.score)}, for about {share:.0%} of the work: {format_settings(cheapest.params)}."
    )
    return Finding(text, [cheapest.number, best.number])


def _work(trial: Trial) -> float:
    """The work of the model that the trial is recorded with, which may be the first part of a longer ensemble."""
    sizes = (
        name
        for name in trial.proposed
        if name.endswith(ENSEMBLE_SIZES) and trial.proposed[name] != trial.params.get(name)
    )
    return float(trial.work * math.prod(trial.params[name] / trial.proposed[name] for name in sizes))
