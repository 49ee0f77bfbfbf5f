"""Carrying on with an earlier search, called for again with the same settings and perhaps a larger budget."""

from dataclasses import replace

from bayesoptuna.errors import InputError
from bayesoptuna.events import Plan
from bayesoptuna.journal import Journal
from bayesoptuna.space import storable
from bayesoptuna.steering import Budget

BUDGET = {"n_trials", "time_budget"}


def resumable_plan(earlier: Plan, asked: Plan) -> Plan:
    """`asked` with the first budget, on which some engines' early trials depend."""
    then, now = _facts(earlier), _facts(asked)
    for name in now:
        if then.get(name) != now[name]:
            was = "" if name in ("space", "table", "priors") else f" ({then.get(name)!r})"
            raise InputError(f"That search had another {name}{was}; resume it with the same settings.", name)
    return replace(asked, config=asked.config.replace(**earlier.config.model_dump(include=BUDGET)))


def carry_on(journal: Journal, asked: Plan, author: str) -> Journal:
    history, first = journal.history, journal.history.plan.config
    budget, done = Budget(asked.config.n_trials, asked.config.time_budget), len(history.trials)
    if budget == Budget(first.n_trials, first.time_budget):
        # The same call as before keeps whatever has been added since.
        budget = history.steering.budget
    if budget.n_trials is not None and budget.n_trials < done:
        raise InputError(
            f"That search already has {done:,} trials, and n_trials counts them too.", "n_trials"
        )
    if budget != history.steering.budget or history.status.state == "stopped":
        journal.steer(budget, done, author)
    return journal


def _facts(plan: Plan) -> dict[str, object]:
    settings = storable(plan.config.model_dump(exclude={"n_jobs", "memory_limit", *BUDGET}))
    return {**settings, "direction": plan.direction, "table": plan.data and plan.data.checksum}
