"""Continues a search that another release began. Their scores cannot be mixed, so a new search is linked to it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import Event, RunSpec, library_versions
from bayesoptuna.core.history import History
from bayesoptuna.core.steering import Budget, Overrule, Steer, TryPoint

BEST_POINTS = 3
# A search that has used up its time still scores the best points again.
LEAST_SECONDS = 1e-3


def linked_id(earlier_id: str) -> str:
    """The id of the linked run or comparison. It is deterministic, so that each is linked only once."""
    return hashlib.sha256(f"{earlier_id} {library_versions()['bayesoptuna']}".encode()).hexdigest()[:10]


def linked_settings(earlier: History) -> dict[str, Any]:
    """The settings that a linked search keeps despite new defaults: the split, and the pipelines with any added
    since.
    """
    config = earlier.plan.config
    assert isinstance(config, AutoMLConfig)
    added = [pipeline for expansion in earlier.expansions for pipeline in expansion.added]
    return {
        "split": config.split,
        "trial_rows": config.trial_rows or "all",
        "task_type": config.task_type,
        "space": earlier.space,
        "pipelines": (*config.pipelines, *added),
        "reserves": config.reserves[len(earlier.expansions) :],
    }


def linked_opening(earlier: History, opening: Sequence[Event], is_stopped: bool = False) -> list[Event]:
    """The new search's `opening` events, with the earlier one's best points, its priors and what is left of its budget."""
    plan, done, steering = opening[0], len(earlier.trials), earlier.steering
    assert isinstance(plan, RunSpec)
    best = plan.goal.ranked(earlier.point_trials())[:BEST_POINTS]
    points = [Steer(TryPoint(trial.params), 0) for trial in best]
    points += [
        event for event in steering.log if isinstance(event.action, TryPoint) and event.at_trial >= done
    ]
    budget = Budget(max(1, len(best)), None) if is_stopped else _remaining(earlier, len(best))
    config = plan.config.replace(
        n_trials=budget.n_trials,
        time_budget=budget.time_budget,
        priors=[
            prior.replace(at_trial=prior.at_trial - done)
            for prior in plan.config.priors
            if prior.at_trial >= done
        ],
    )
    message = (
        f"This search carries on from one of {pluralize(done, 'trial')} that BayesOptuna {earlier.plan.release} made. "
        "Scores of two releases are never mixed, so it is a new search on the same split"
        + (f", which begins with that one's best {pluralize(len(best), 'point')}." if best else ".")
    )
    events = [replace(plan, config=config), *opening[1:], Notice("linked_search", message)]
    events += [replace(event, at_trial=number) for number, event in enumerate(points)]
    # The test rows are the same, so the count of looks at the test score carries over.
    events += [Steer(budget, 0, saw_test_score=True)] * (steering.looks_at_test - 1)
    for state in steering.priors.values():
        if state.start is not None and state.end is None:
            given = replace(state.given, id=f"earlier-{state.given.id}")
            events.append(Steer(given, len(points)))
            if given.verdict.outcome == "rejected" and not given.prior.force:
                events.append(Steer(Overrule(given.id), len(points)))
    return events


def _remaining(earlier: History, repeated: int) -> Budget:
    """What is left of the earlier search's budget, plus a trial for each of the `repeated` points."""
    budget, spent = earlier.steering.budget, earlier.trials[-1].elapsed if earlier.trials else 0.0
    return Budget(
        budget.n_trials and max(1, budget.n_trials - len(earlier.trials) + repeated),
        budget.time_budget and max(LEAST_SECONDS, budget.time_budget - spent),
    )
