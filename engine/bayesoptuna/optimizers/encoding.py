"""Encodes a space as the unit cube: one coordinate for each parameter, NaN where it is inactive."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.space import Floats, Params, ParamSpec, parents_first

Key = tuple[float | None, ...]


class UnitCubeEncoder:
    """Converts between parameter dicts, points of the unit cube and a surrogate's input features."""

    def __init__(self, space: Sequence[ParamSpec]) -> None:
        self.specs = parents_first(space)
        self.dimensions = len(self.specs)
        self._column = {spec.name: column for column, spec in enumerate(self.specs)}

    def encode(self, params: Params) -> Floats:
        return np.array([s.encode(params[s.name]) if s.name in params else np.nan for s in self.specs])

    def decode(self, point: Floats) -> Params:
        params: Params = {}
        for spec, unit in zip(self.specs, point, strict=True):
            if spec.is_active(params):
                params[spec.name] = spec.decode(unit)
        return params

    def within(self, point: Params) -> Params:
        """Check a point that a user wrote, and return it in the space's own types, without inactive parameters."""
        for name in point.keys() - self._column.keys():
            raise unknown_name("parameter in the space", name, self._column, "points")
        params: Params = {}
        for spec in self.specs:
            if spec.name in point and spec.is_active(params):
                if not spec.contains(point[spec.name]):
                    value = format_list([point[spec.name]])
                    raise InputError(
                        f"A point has {spec.name} = {value}, outside {spec.describe()}.", "points"
                    )
                params[spec.name] = spec.own(point[spec.name])
        return params

    def key(self, params: Params) -> Key:
        """A hashable key that is equal for points with the same active parameter values."""
        return tuple(s.to_number(params[s.name]) if s.name in params else None for s in self.specs)

    def snap(self, points: Floats) -> Floats:
        """Move each row to the point that it decodes to."""
        snapped = np.clip(points, 0, 1)
        numbers = {}
        for column, spec in enumerate(self.specs):
            if spec.size < math.inf:
                numbers[spec.name] = spec.from_unit(snapped[:, column])
                snapped[:, column] = spec.to_unit(numbers[spec.name])
            for name, values in spec.when.items():
                parent = self.specs[self._column[name]]
                allowed = [parent.to_number(value) for value in values if parent.contains(value)]
                active = np.isin(numbers[name], allowed) & ~np.isnan(snapped[:, self._column[name]])
                snapped[~active, column] = np.nan
        return snapped

    def features(self, points: Floats) -> Floats:
        """Snapped points as a surrogate's inputs: choices are one-hot, and inactive numbers are mid-range."""
        columns = []
        for spec, units in zip(self.specs, points.T, strict=True):
            if spec.kind == "categorical" and spec.size > 2:
                # Scaled so that two choices lie as far apart as the ends of a range.
                columns.append((spec.from_unit(units)[:, None] == np.arange(spec.size)) / math.sqrt(2))
            else:
                columns.append(np.nan_to_num(units, nan=0.5)[:, None])
        return np.hstack(columns)

    @cached_property
    def size(self) -> float:
        """How many different points there are."""
        return self.count(lambda spec: spec.size, all_values)

    def count(
        self, size: Callable[[ParamSpec], float], values: Callable[[ParamSpec], Iterable[Any]]
    ) -> float:
        """The number of points that `combinations(values)` gives, enumerating only parameters that others depend on."""
        parents = {name for spec in self.specs for name in spec.when}
        branches = _combinations([spec for spec in self.specs if spec.name in parents], values, {})
        leaves = [spec for spec in self.specs if spec.name not in parents]
        return sum(math.prod(size(leaf) for leaf in leaves if leaf.is_active(b)) for b in branches)

    def combinations(self, values: Callable[[ParamSpec], Iterable[Any]]) -> Iterator[Params]:
        """Every combination of each active parameter's `values`."""
        return _combinations(self.specs, values, {})


def all_values(spec: ParamSpec) -> Iterator[Any]:
    return (spec.from_number(spec.bounds[0] + step * spec.spacing) for step in range(int(spec.size)))


def _combinations(
    specs: Sequence[ParamSpec], values: Callable[[ParamSpec], Iterable[Any]], chosen: Params
) -> Iterator[Params]:
    if not specs:
        yield chosen
    elif not specs[0].is_active(chosen):
        yield from _combinations(specs[1:], values, chosen)
    else:
        for value in values(specs[0]):
            yield from _combinations(specs[1:], values, {**chosen, specs[0].name: value})
