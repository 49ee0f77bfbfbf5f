"""Engines whose points are all known before the search starts."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import DEFAULT_TRIALS, SearchSettings
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.optimizers.base import Optimizer
from bayesoptuna.optimizers.encoding import UnitCubeEncoder, all_values
from bayesoptuna.space import Params, ParamSpec

MAX_GRID = 1_000_000


class _Listed(Optimizer):
    points: Iterator[Params]

    def is_exhausted(self) -> bool:
        # The end of the list decides instead. It may hold more points than the space counts, as one may omit
        # parameters.
        return False

    def propose(self) -> Params | None:
        return next(filter(self.is_new, self.points), None)


class Grid(_Listed):
    own_settings = ("grid_points",)

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        points = list(self.encoder.combinations(partial(grid_values, count=settings.grid_points or 2)))
        # Shuffled, so that a grid that is cut short is not cut down to one of its corners.
        self.points = (points[place] for place in self.rng.permutation(len(points)))

    @classmethod
    def resolve_settings[Settings: SearchSettings](cls, settings: Settings) -> tuple[Settings, list[Notice]]:
        encoder = UnitCubeEncoder(settings.space or [])
        count = settings.grid_points or _most_that_fit(encoder, settings.n_trials or DEFAULT_TRIALS)
        size = _grid_size(encoder, count)
        if size > MAX_GRID:
            raise InputError(f"The grid has {size:,} points, and the limit is {MAX_GRID:,}.", "grid_points")
        trials = min(size, settings.n_trials or size)
        message = f"The grid has {pluralize(size, 'point')}"
        if any(spec.kind != "categorical" for spec in encoder.specs):
            message += f", with up to {count} evenly spaced values of each range"
        if trials < size:
            message += f"; the budget allows {trials:,} of them, in random order"
        notice = Notice("grid_size", f"{message}.", "List choices, or set `grid_points`, to change it.")
        return settings.replace(grid_points=count, n_trials=trials), [notice]


def grid_values(spec: ParamSpec, count: int) -> list[Any]:
    if spec.kind == "categorical" or spec.size <= count:
        return list(all_values(spec))
    numbers = np.geomspace(*spec.bounds, count) if spec.log else np.linspace(*spec.bounds, count)
    if spec.spacing:
        return sorted({spec.nearest(float(number)) for number in numbers})
    return [float(np.clip(float(f"{number:.12g}"), *spec.bounds)) for number in numbers]


def _grid_size(encoder: UnitCubeEncoder, count: int) -> int:
    return int(encoder.count(partial(_value_count, count=count), partial(grid_values, count=count)))


def _value_count(spec: ParamSpec, count: int) -> float:
    """`len(grid_values(spec, count))`, without making the values."""
    if spec.kind == "categorical" or spec.size <= count:
        return spec.size
    # Only on a log scale do two values round to the same integer.
    if spec.kind == "int" and spec.log:
        return 1 + int(np.count_nonzero(np.diff(np.geomspace(*spec.bounds, count).round())))
    return count


def _most_that_fit(encoder: UnitCubeEncoder, budget: int) -> int:
    """The largest number of values per range, at least 2, that keeps the grid within the budget."""
    widest = max((spec.size for spec in encoder.specs if spec.kind != "categorical"), default=2)
    low, high = 2, max(2, int(min(widest, budget, MAX_GRID)))
    while low < high:
        middle = math.ceil((low + high) / 2)
        low, high = (middle, high) if _grid_size(encoder, middle) <= budget else (low, middle - 1)
    return low


class Manual(_Listed):
    own_settings = ("points",)

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        self.points = (self.encoder.within(point) for point in settings.points)

    @classmethod
    def default_space(cls, settings: SearchSettings) -> list[ParamSpec]:
        """A space of just the values that the points name, so that no default range restricts them."""
        values: dict[str, dict[str, Any]] = {}
        for point in _required(settings.points):
            for name, value in point.items():
                values.setdefault(name, {})[repr(value)] = value
        return [
            ParamSpec(name, "categorical", choices=list(found.values())) for name, found in values.items()
        ]

    @classmethod
    def resolve_settings[Settings: SearchSettings](cls, settings: Settings) -> tuple[Settings, list[Notice]]:
        encoder, points = UnitCubeEncoder(settings.space or []), _required(settings.points)
        distinct = len({encoder.key(encoder.within(point)) for point in points})
        trials = min(distinct, settings.n_trials or distinct)
        notices = []
        if trials < len(points):
            why = "the rest are past the budget" if trials < distinct else "the rest repeat an earlier one"
            notices.append(
                Notice(
                    "points_skipped", f"Only {trials} of the {len(points)} listed points are tried: {why}."
                )
            )
        return settings.replace(n_trials=trials), notices


def _required(points: Sequence[Params]) -> Sequence[Params]:
    if not points:
        raise InputError("The manual engine needs `points`: a list of the parameters to try.", "points")
    return points
