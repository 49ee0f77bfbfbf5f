"""Resumes an earlier search that is called again with the same settings and perhaps a larger budget."""

from collections.abc import Sequence
from dataclasses import replace

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import AutoMLConfig, LearnedChoices
from bayesoptuna.core.events import Asked, Event, RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.steering import Budget
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.linking import linked_settings
from bayesoptuna.search.steer import apply_steering
from bayesoptuna.space import PIPELINE, Params, storable

BUDGET = {"n_trials", "time_budget"}
SPLIT = {"target", "cv", "test_size", "seed", "group_column", "time_column", "group_repeats", "weight_column"}


def resumable_plan(earlier: RunSpec, asked: RunSpec) -> RunSpec:
    """Check that `asked` matches `earlier`, and give it the original budget, on which some engines' trials depend."""
    _check_same(_facts(earlier), _facts(asked))
    return replace(asked, config=asked.config.replace(**earlier.config.model_dump(include=BUDGET)))


def with_own_values(events: Sequence[Event], plan: RunSpec) -> list[Event]:
    """Stored events with `plan` in place of their own, and with the Python objects of its space as their values."""
    # A space expansion adds only pipelines, whose values are all plain.
    specs = {spec.name: spec for spec in plan.config.space or [] if spec.name != PIPELINE}

    def own(params: Params) -> Params:
        return {name: specs[name].own(value) if name in specs else value for name, value in params.items()}

    def converted(event: Event) -> Event:
        if isinstance(event, Trial):
            return replace(event, params=own(event.params), proposed=own(event.proposed))
        if isinstance(event, Asked):
            return replace(event, params=own(event.params))
        return plan if isinstance(event, RunSpec) else event

    return list(map(converted, events))


def resumed_config(config: AutoMLConfig, earlier: History) -> AutoMLConfig:
    """`config` with the settings that the earlier search keeps, whatever has been learned or released since."""
    first = earlier.plan.config
    if not isinstance(first, AutoMLConfig):
        raise InputError("That search was of a function, not of a table.", "resume")
    config = config.replace(cv=config.cv or first.cv, trial_rows=config.trial_rows or first.trial_rows)
    if not earlier.plan.is_of_this_release:
        return config.replace(**linked_settings(earlier))
    # A list of pipelines or a split that the caller gives must be the earlier one, and is never replaced by it.
    kept = {"split", *(["start_order"] if config.pipelines else LearnedChoices.model_fields)}
    return config.replace(**first.model_dump(include=kept - (config.model_fields_set & {"split"})))


def check_same_split(earlier: RunSpec, asked: RunSpec) -> None:
    """Raise `InputError` unless a linked search has the earlier one's split and metric.

    Another release may read the same table differently, so only the table's size is compared.
    """
    then, now = (
        plan.config.model_dump(include=SPLIT)
        | {"metric": plan.metric, "direction": plan.direction}
        | {"table": plan.data and (plan.data.train_rows, plan.data.test_rows)}
        for plan in (earlier, asked)
    )
    _check_same(then, now)


def _check_same(then: dict[str, object], now: dict[str, object]) -> None:
    for name in now:
        if then.get(name) != now[name]:
            was = "" if name in ("space", "table", "priors") else f" ({then.get(name)!r})"
            raise InputError(f"That search had another {name}{was}; resume it with the same settings.", name)


def continue_run(journal: Journal, asked: RunSpec, author: str) -> None:
    """Give a resumed run the budget that is now asked for."""
    history, first = journal.history, journal.history.plan.config
    budget, done = Budget(asked.config.n_trials, asked.config.time_budget), len(history.trials)
    if budget == Budget(first.n_trials, first.time_budget):
        # Repeating the original call keeps any budget that has been added since.
        budget = history.steering.budget
    if budget.n_trials is not None and budget.n_trials < done:
        raise InputError(
            f"That search already has {done:,} trials, and n_trials counts them too.", "n_trials"
        )
    if budget != history.steering.budget or history.status.state == "stopped":
        apply_steering(journal, budget, done, author)


def _facts(plan: RunSpec) -> dict[str, object]:
    settings = storable(plan.config.model_dump(exclude={"n_jobs", "memory_limit", *BUDGET}))
    return {
        **settings,
        "direction": list(plan.objectives.items()) or plan.direction,
        "table": plan.data and plan.data.checksum,
    }
