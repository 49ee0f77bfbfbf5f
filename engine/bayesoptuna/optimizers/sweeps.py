"""Which further values a trial scores for free, such that no two trials can be recorded with the same point."""

import math
from collections.abc import Callable
from dataclasses import replace

from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.optimizers.encoding import Key, UnitCubeEncoder, all_values
from bayesoptuna.optimizers.grid import grid_values
from bayesoptuna.space import Params, ParamSpec

CONTINUOUS_VALUES = 33
GROWTH = 2.5
MAX_VALUES = 400


class SweepPlanner:
    """A line is the points that differ only in the swept parameters."""

    def __init__(self, encoder: UnitCubeEncoder, hints: ObjectiveHints) -> None:
        conditions = {name for spec in encoder.specs for name in spec.when}
        usable = {spec.name: spec for spec in encoder.specs if not spec.when and spec.name not in conditions}
        self._encoder = encoder
        self._free = [usable[name] for name in hints.free if name in usable and _can_sweep(usable[name])]
        self._prefix = usable.get(hints.prefix or "")
        if self._prefix and self._prefix.kind != "int":
            self._prefix = None
        self._swept = {spec.name for spec in [*self._free, self._prefix] if spec}
        # By line: the largest prefix proposed, or 0 for a line of free parameters.
        self._covered: dict[Key, int] = {}
        # By line: the number of the trial that proposed that prefix.
        self._longest: dict[Key, int] = {}
        self._alone: dict[Key, set[int]] = {}
        self._recorded: set[Key] = set()
        self._last_free_sweep = -1

    def plan(self, suggestion: Suggestion, number: int) -> Suggestion:
        params, line = suggestion.params, self._line(suggestion.params)
        if self._prefix:
            first = self._covered.get(line, int(self._prefix.bounds[0]) - 1) + 1
            last, earlier = params[self._prefix.name], self._longest.get(line)
            self._covered[line], self._longest[line] = last, number
            sizes = range(last, first - 1, -math.ceil((last - first + 1) / MAX_VALUES))[::-1]
            return replace(
                suggestion,
                sweep={self._prefix.name: [size for size in sizes if size not in self._alone.get(line, ())]},
                extends=earlier,
            )
        if not self._free or line in self._covered:
            return suggestion
        self._covered[line], self._last_free_sweep = 0, number
        return replace(
            suggestion,
            prior=None,
            sweep={
                spec.name: grid_values(spec, CONTINUOUS_VALUES if spec.kind == "float" else MAX_VALUES)
                for spec in self._free
            },
        )

    def pass_over(self, params: Params) -> None:
        """Keep a later prefix sweep off a point that is scored alone."""
        if self._prefix:
            self._alone.setdefault(self._line(params), set()).add(params[self._prefix.name])

    def longer(self, best: Params) -> Params | None:
        """The same point with a longer prefix, if its best one is late enough for the score to be still rising."""
        if self._prefix is None:
            return None
        name, line, most = self._prefix.name, self._line(best), self._prefix.bounds[1]
        covered = max([self._covered.get(line, 0), *self._alone.get(line, ())])
        if covered >= most or best[name] < 0.6 * covered:
            return None
        return best | {name: int(min(most, math.ceil(GROWTH * covered)))}

    def must_wait(self, observed: int) -> bool:
        """Any point on its line may turn out to be the one that a sweep in flight is recorded with."""
        return observed <= self._last_free_sweep

    def note(self, recorded: Params) -> None:
        self._recorded.add(self._encoder.key(recorded))

    def is_new(self, params: Params) -> bool:
        if self._prefix:
            return bool(params[self._prefix.name] > self._covered.get(self._line(params), -math.inf))
        return self._encoder.key(params) not in self._recorded

    def leave_nothing(self, is_new: Callable[[Params], bool]) -> bool:
        reach = (
            self._prefix.size * (len(self._covered) + len(self._alone))
            if self._prefix
            else 2 * len(self._recorded) + 100
        )
        return (
            bool(self._swept)
            and reach >= self._encoder.size
            and not any(map(is_new, self._encoder.combinations(all_values)))
        )

    def _line(self, params: Params) -> Key:
        return self._encoder.key({name: value for name, value in params.items() if name not in self._swept})


def _can_sweep(spec: ParamSpec) -> bool:
    """Listed numbers may be in any order, and a bad one would fail the whole sweep."""
    return all(isinstance(choice, str) for choice in spec.choices)
