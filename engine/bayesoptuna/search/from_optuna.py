"""An Optuna study's space and trials in this package's terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from bayesoptuna.core.config import Direction
from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.curve_pruning import thinned
from bayesoptuna.search.function_objective import plain_value
from bayesoptuna.space import ParamSpec

ENDED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)
# A whole number with more values than this is not taken for a condition, which it could match by chance.
MOST_PARENT_VALUES = 20


def goal_of(study: optuna.Study) -> Goal:
    count = len(study.directions)
    names = study.metric_names or ([f"objective {n}" for n in range(count)] if count > 1 else ["objective"])
    directions: list[Direction] = [
        "maximize" if each.name == "MAXIMIZE" else "minimize" for each in study.directions
    ]
    return Goal.of(dict(zip(names, directions, strict=True)))


def spec_of(name: str, distributions: Sequence[BaseDistribution]) -> ParamSpec:
    """The parameter that takes every value of these distributions. Optuna lets only their ranges and steps differ."""
    first = distributions[0]
    if isinstance(first, CategoricalDistribution):
        return ParamSpec(
            name, "categorical", choices=list({repr(each): each for each in first.choices}.values())
        )
    ranges = [each for each in distributions if isinstance(each, IntDistribution | FloatDistribution)]
    is_int, step = isinstance(first, IntDistribution), ranges[0].step
    is_one_grid = len({(each.low, each.step) for each in ranges}) == 1 and not (is_int and step == 1)
    low, high = min(each.low for each in ranges), max(each.high for each in ranges)
    return ParamSpec(
        name, "int" if is_int else "float", low, high, ranges[0].log, step=step if is_one_grid else None
    )


def space_of(trials: Sequence[FrozenTrial]) -> list[ParamSpec]:
    """All the trials' parameters, with the conditions that explain where each is missing."""
    distributions: dict[str, list[BaseDistribution]] = {}
    for trial in trials:
        for name, distribution in trial.distributions.items():
            distributions.setdefault(name, []).append(distribution)
    return with_conditions([spec_of(name, found) for name, found in distributions.items()], trials)


def with_conditions(specs: Sequence[ParamSpec], trials: Sequence[FrozenTrial]) -> list[ParamSpec]:
    """Optuna records no conditions, so each is inferred from an earlier parameter whose value decides the matter."""
    # A trial that failed may have ended before it was given all its parameters.
    whole = [trial.params for trial in trials if trial.state in (TrialState.COMPLETE, TrialState.PRUNED)]
    found: list[ParamSpec] = []
    for spec in specs:
        having = [trial.params for trial in trials if spec.name in trial.params]
        lacking = [params for params in whole if spec.name not in params]
        parents = (
            sorted(found, key=lambda parent: (parent.kind != "categorical", parent.size)) if lacking else []
        )
        found.append(
            spec.replace(when=next(filter(None, (_condition(p, having, lacking) for p in parents)), {}))
        )
    return found


def _condition(
    parent: ParamSpec, having: Sequence[Mapping[str, Any]], lacking: Sequence[Mapping[str, Any]]
) -> dict[str, list[Any]]:
    is_discrete = parent.kind == "categorical" or (parent.kind == "int" and parent.size <= MOST_PARENT_VALUES)
    if not is_discrete or not all(parent.name in params for params in having):
        return {}
    taken = (params[parent.name] for params in having)
    values = [
        parent.from_number(at) for at in sorted({parent.to_number(v) for v in taken if parent.contains(v)})
    ]
    is_ruled_out = any(parent.name in params and params[parent.name] in values for params in lacking)
    return {parent.name: values} if values and not is_ruled_out else {}


def trial_of(frozen: FrozenTrial, goal: Goal, first: FrozenTrial) -> Trial:
    """A trial that has ended. Its times count from the start of the study's `first` trial."""
    curve = [
        (float(step), value)
        for step, value in sorted(frozen.intermediate_values.items())
        if math.isfinite(value)
    ]
    zero = first.datetime_start or frozen.datetime_start
    began, ended = (
        max(0.0, (at - zero).total_seconds()) if at and zero else 0.0
        for at in (frozen.datetime_start, frozen.datetime_complete)
    )
    reported = [] if frozen.last_step is None else [frozen.intermediate_values[frozen.last_step]]
    last = list(filter(math.isfinite, reported))
    trial = Trial(
        frozen.number,
        "pruned",
        frozen.params,
        last[0] if last else None,
        last,
        proposed=frozen.params,
        work=1.0,
        wall_seconds=ended - began,
        elapsed=ended,
        span=(began, ended),
        values={str(name): plain_value(value) for name, value in frozen.user_attrs.items()},
        curve=thinned(curve),
        id=frozen.number,
    )
    if frozen.state == TrialState.PRUNED:
        return trial
    scores = frozen.values or [math.nan]
    if frozen.state == TrialState.FAIL or not all(map(math.isfinite, scores)):
        error = (
            "It failed in Optuna, whose log says why."
            if frozen.state == TrialState.FAIL
            else "Its value is infinite."
        )
        return replace(trial, state="failed", score=None, fold_scores=[], error=error, failure="error")
    named = dict(zip(goal.objectives, scores, strict=True)) if goal.has_several else {}
    return replace(
        trial, state="complete", score=scores[0], fold_scores=scores[:1], values=named | trial.values | named
    )
