"""The interface that every model family implements."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from bayesoptuna.common.errors import InputError
from bayesoptuna.models.fast_paths.base import FastPath
from bayesoptuna.space import Params, ParamSpec

# From this many rows on, less regularised settings make the better starts.
MANY_ROWS = 1500


@dataclass(frozen=True)
class Shape:
    """The size and nature of what a model is fitted on: the smallest training fold, after preprocessing.

    `has_ties` is set if rows repeat or every column has few values, so that distances between rows are often equal.
    `columns_vary` is set if the number of columns differs between trials, as it does after a feature step.
    """

    rows: int
    columns: int
    classes: int = 0
    target_deviation: float = 1.0
    has_ties: bool = False
    columns_vary: bool = False
    suits_a_logarithm: bool = False

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def sorting(self) -> float:
        """The cost of sorting one column: about n log2 n for n rows."""
        return self.rows * math.log2(self.rows + 1)


class Family(ABC):
    """One kind of model: its default space, fixed settings, starting settings and cost."""

    fast_path: ClassVar[FastPath | None] = None
    # Whether the model can learn a nonlinear boundary by itself, and so has no use for kernel features.
    is_flexible: ClassVar[bool] = True
    # Whether it compares each new row with the training rows, so that its `prediction_work` grows with them alone.
    predicts_from_rows: ClassVar[bool] = False
    # The parameter that the work grows with, and its value in a typical fit.
    typical_size: ClassVar[tuple[str, int]] = ("n_estimators", 100)
    # Cheap starting settings, of which one tends to do well. Their units suit any table; `scaled` converts them.
    start_candidates: ClassVar[tuple[Params, ...]] = ({},)
    # `start_candidates` are measured on small samples, so on a table with many rows these replace them, if given.
    large_settings: ClassVar[tuple[Params, ...]] = ()
    # In a search of all models: the names in `ENCODINGS` that it is tried with, the default first.
    encodings: ClassVar[tuple[str, ...]] = ("scaled", "compressed")
    # Whether its space means the same in any unit of the target, so that it can be fitted to the logarithm.
    is_unit_free: ClassVar[bool] = False
    needs_scaled_target: ClassVar[bool] = False
    # The untuned values of any parameters that `arguments` converts.
    converted_defaults: ClassVar[Params] = {}

    @abstractmethod
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        """The default space, fitted to the data if there is any."""

    def fixed(self, shape: Shape) -> Params:
        """The settings in which the untuned model differs from scikit-learn's defaults."""
        return {}

    def for_encoding(self, native_categories: int | None) -> Params:
        """The settings that follow from the encoding. A native one has that many category codes in its first columns."""
        return {}

    def settings_for_many_rows(self, shape: Shape) -> tuple[Params, ...]:
        return self.large_settings if shape.rows >= MANY_ROWS else ()

    def scaled(self, settings: Params, shape: Shape) -> Params:
        """Convert one of the starting settings to parameter values for this shape."""
        return settings

    def arguments(self, settings: Params) -> Params:
        """The estimator's own arguments for these parameters."""
        return settings

    def adapter(self) -> Any:
        """A transformer that the model needs before it, if any."""
        return None

    def wrapped(self, model: Any) -> Any:
        """The model inside any meta-estimator that it needs."""
        return model

    @abstractmethod
    def typical_work(self, shape: Shape) -> float:
        """The expected cost of one fit, in units of very roughly a microsecond."""

    def relative_work(self, settings: Params) -> float:
        """The cost of a fit with these settings, as a multiple of `typical_work`."""
        name, typical = self.typical_size
        return float((settings.get(name) or typical) / typical)

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        """The cost of predicting one row, in the same units. `settings` has all the estimator's parameters."""
        return 0.2


class Unknown(Family):
    """A user's own estimator."""

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        raise InputError("An estimator of your own needs a `space`: the parameters to search.", "space")

    def typical_work(self, shape: Shape) -> float:
        return 100_000


def table_of(names: str, *rows: tuple[Any, ...]) -> tuple[Params, ...]:
    """A dict of settings for each row, keyed by the space-separated `names`."""
    return tuple(dict(zip(names.split(), row, strict=True)) for row in rows)


def in_target_units(name: str, low: float, high: float, shape: Shape | None) -> ParamSpec:
    """A log-scaled range multiplied by the target's standard deviation, since the target itself is never scaled."""
    scale = shape.target_deviation if shape else 1.0
    return ParamSpec(name, "float", rounded(low * scale), rounded(high * scale), log=True)


def rounded(value: float) -> float:
    return float(f"{value:.2g}")
