"""Plans sweeps: the further parameter values that a trial can score at no extra cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.optimizers.encoding import Key, UnitCubeEncoder, all_values
from bayesoptuna.optimizers.grid import grid_values
from bayesoptuna.space import Params, ParamSpec

CONTINUOUS_VALUES = 33
GROWTH = 2.5
MAX_VALUES = 400
COARSE_RATIO = 1.2


class SweepPlanner:
    """Adds sweeps to suggestions, such that no two trials can be recorded with the same point.

    A line is a set of points that differ only in the swept parameters. A prefix is a size, such as a number of
    trees, whose fit also scores every smaller size.
    """

    def __init__(self, encoder: UnitCubeEncoder, hints: ObjectiveHints) -> None:
        conditions = {name for spec in encoder.specs for name in spec.when}
        usable = {spec.name: spec for spec in encoder.specs if not spec.when and spec.name not in conditions}
        self._encoder, self._is_coarse = encoder, hints.is_prefix_coarse
        self._free = [usable[name] for name in hints.free if name in usable and _can_sweep(usable[name])]
        self._prefix = usable.get(hints.prefix or "")
        if self._prefix and (self._prefix.kind != "int" or self._prefix.spacing != 1):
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
            sizes: Sequence[int] = range(last, first - 1, -math.ceil((last - first + 1) / MAX_VALUES))[::-1]
            if self._is_coarse:
                sizes = coarse_sizes(first, last)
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
        """Exclude from later prefix sweeps a point that is scored on its own."""
        if self._prefix:
            self._alone.setdefault(self._line(params), set()).add(params[self._prefix.name])

    def longer(self, best: Params) -> Params | None:
        """The `best` point with a larger prefix, if its size is near the largest tried, so the score may still be
        rising.
        """
        if self._prefix is None:
            return None
        name, line, most = self._prefix.name, self._line(best), self._prefix.bounds[1]
        covered = max([self._covered.get(line, 0), *self._alone.get(line, ())])
        if covered >= most or best[name] < 0.6 * covered:
            return None
        return best | {name: int(min(most, math.ceil(GROWTH * covered)))}

    def must_wait(self, observed: int) -> bool:
        """Whether a sweep of free parameters is still running. Until it ends, any point on its line may be recorded."""
        return observed <= self._last_free_sweep

    def note(self, recorded: Params) -> None:
        self._recorded.add(self._encoder.key(recorded))

    def is_new(self, params: Params) -> bool:
        if self._prefix:
            return bool(params[self._prefix.name] > self._covered.get(self._line(params), -math.inf))
        return self._encoder.key(params) not in self._recorded

    def leave_nothing(self, is_new: Callable[[Params], bool]) -> bool:
        """Whether the sweeps so far have covered every point of the space."""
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


def coarse_sizes(first: int, last: int) -> list[int]:
    steps = range(int(math.log(last / first, COARSE_RATIO)) + 1)
    return sorted({math.ceil(last / COARSE_RATIO**step) for step in steps})


def _can_sweep(spec: ParamSpec) -> bool:
    """Whether a parameter may be swept.

    Listed numbers may not: they can be unordered, and a bad one fails the sweep.
    """
    return all(isinstance(choice, str) for choice in spec.choices)
