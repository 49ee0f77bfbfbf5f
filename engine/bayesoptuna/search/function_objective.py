"""A user's function as an objective."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from bayesoptuna.core.goal import Goal
from bayesoptuna.search.curve_pruning import thinned
from bayesoptuna.search.objective import Measurement, Objective, Task
from bayesoptuna.search.trial_reporter import TrialReporter
from bayesoptuna.space import Params, storable

LONGEST_VALUE = 1000


class FunctionObjective(Objective):
    """Calls the function once for each seed, passing `seed` and `trial` only if it has such arguments."""

    def __init__(self, function: Callable[..., Any], seeds: Sequence[int], goal: Goal) -> None:
        self._function, self._seeds, self._goal = function, seeds, goal
        self._arguments = further_arguments(function)

    @property
    def task_count(self) -> int:
        return len(self._seeds)

    def measure(self, task: Task) -> Measurement:
        reporter = TrialReporter(task.pruner)
        offered = {"seed": self._seeds[task.index], "trial": reporter}
        try:
            returned = self._function(dict(task.params), **{name: offered[name] for name in self._arguments})
        except Exception as error:
            if not isinstance(error, resolve_name("optuna:TrialPruned")):
                raise
            reporter.was_told_to_prune = True
        curve = thinned(reporter.curve)
        if reporter.was_told_to_prune:
            last = curve[-1][1] if curve and not reporter.has_diverged else math.nan
            return Measurement([last], curve=curve, is_pruned=True)
        score, values = score_and_values(returned, self._goal)
        return Measurement([score], values=values, curve=curve)


def further_arguments(function: Callable[..., Any]) -> list[str]:
    """Which of `seed` and `trial` the function takes after its parameters."""
    # Some built-in callables have no signature.
    with suppress(ValueError):
        later = list(inspect.signature(function).parameters.values())[1:]
        # A `trial` with a value of its own means something else.
        wanted = (each for each in later if each.name != "trial" or each.default in (None, each.empty))
        return [each.name for each in wanted if each.name in ("seed", "trial")]
    return []


def score_and_values(returned: Any, goal: Goal) -> tuple[float, Params]:
    """The score in what an objective returned, and all the entries of a dict. It is not finite if any objective is not."""
    if not isinstance(returned, Mapping):
        if goal.has_several:
            raise TypeError(
                f"the objective must return a dict with {list(goal.objectives)}, not {returned!r}"
            )
        return _number(returned, "the objective must return a number"), {}
    names = list(goal.objectives) or list(returned)[:1]
    if not names or not all(name in returned for name in names):
        raise TypeError(
            f"the objective must return a dict with {names or 'a score'}, not with {list(returned)}"
        )
    scores = {str(name): _number(returned[name], f"the value {name!r} must be a number") for name in names}
    values = {str(name): plain_value(value) for name, value in returned.items()}
    first = next((score for score in scores.values() if not math.isfinite(score)), scores[str(names[0])])
    return first, values | {name: plain_value(score) for name, score in scores.items()}


def _number(value: Any, demand: str) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{demand}, not {value!r}")
    return float(value)


def plain_value(value: Any) -> Any:
    """A further value as a number, a truth value, None or short text."""
    plain = storable(value.item() if getattr(value, "ndim", None) == 0 else value)
    return plain if isinstance(plain, int | float | None) else str(plain)[:LONGEST_VALUE]
