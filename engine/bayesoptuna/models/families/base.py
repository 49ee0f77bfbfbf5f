"""The contract of a family."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from bayesoptuna.common.errors import InputError
from bayesoptuna.models.fast_paths.base import FastPath
from bayesoptuna.space import Params, ParamSpec

# From here on, flexible models start better than cautious ones.
MANY_ROWS = 1500


@dataclass(frozen=True)
class Shape:
    """What a model is fitted on: the smallest training fold, after preprocessing.

    It `has_ties` if rows repeat, or if every column is coarse, so that distances between rows often come out equal.
    After a feature step, the `columns_vary` from trial to trial.
    """

    rows: int
    columns: int
    classes: int = 0
    target_deviation: float = 1.0
    has_ties: bool = False
    columns_vary: bool = False

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def sorting(self) -> float:
        return self.rows * math.log2(self.rows + 1)


class Family(ABC):
    fast_path: ClassVar[FastPath | None] = None
    # Whether the model can learn a curved boundary by itself, and so has no use for a kernel's features.
    is_flexible: ClassVar[bool] = True
    # The parameter that the work grows with, and its value in a typical fit.
    typical_size: ClassVar[tuple[str, int]] = ("n_estimators", 100)
    # Cheap settings in units that suit any table, of which one tends to do well. `scaled` converts them.
    trial_settings: ClassVar[tuple[Params, ...]] = ({},)
    # Those are measured on small samples, so these, if there are any, replace them on a table with many rows.
    large_settings: ClassVar[tuple[Params, ...]] = ()

    @abstractmethod
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        """The default space, fitted to the data if there is any."""

    def fixed(self, shape: Shape) -> Params:
        """Where the untuned model differs from scikit-learn's defaults."""
        return {}

    def settings_for_many_rows(self, shape: Shape) -> tuple[Params, ...]:
        return self.large_settings if shape.rows >= MANY_ROWS else ()

    def scaled(self, settings: Params, shape: Shape) -> Params:
        return settings

    def adapter(self) -> Any:
        """A transformer that the model needs before it, if any."""
        return None

    def wrapped(self, model: Any) -> Any:
        return model

    @abstractmethod
    def typical_work(self, shape: Shape) -> float:
        """What to expect of one fit, in units of very roughly a microsecond."""

    def relative_work(self, settings: Params) -> float:
        """Of a fit with these settings, where a typical one is 1."""
        name, typical = self.typical_size
        return float((settings.get(name) or typical) / typical)


class Unknown(Family):
    """A user's own estimator."""

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        raise InputError("An estimator of your own needs a `space`: the parameters to search.", "space")

    def typical_work(self, shape: Shape) -> float:
        return 100_000


def table_of(names: str, *rows: tuple[Any, ...]) -> tuple[Params, ...]:
    return tuple(dict(zip(names.split(), row, strict=True)) for row in rows)


def in_target_units(name: str, low: float, high: float, shape: Shape | None) -> ParamSpec:
    """The target is never transformed, so a range that has its unit follows its standard deviation."""
    scale = shape.target_deviation if shape else 1.0
    return ParamSpec(name, "float", rounded(low * scale), rounded(high * scale), log=True)


def rounded(value: float) -> float:
    return float(f"{value:.2g}")
