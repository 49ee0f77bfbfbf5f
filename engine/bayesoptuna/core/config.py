"""What a user asks of a search."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, field_validator, model_validator

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.validated import Frozen
from bayesoptuna.core.prior import Prior
from bayesoptuna.space import ParamSpec, StoredParams, parents_first

TaskType = Literal["classification", "regression"]
Direction = Literal["maximize", "minimize"]
ColumnName = Annotated[str, Field(coerce_numbers_to_str=True)]
Label = bool | int | float | str

DEFAULT_TRIALS = 50
AUTO_MODEL = "auto"


class SearchSettings(Frozen):
    """The settings of the search itself, whatever its objective."""

    engine: str = "auto"
    space: list[ParamSpec] | None = None
    n_trials: int | None = Field(DEFAULT_TRIALS, ge=1)
    time_budget: float | None = Field(None, gt=0)
    patience: int | None = Field(None, ge=1)
    clock: Literal["wall", "compute"] = "wall"
    trial_timeout: float | None = Field(None, gt=0)
    seed: int = Field(0, ge=0, lt=2**32)
    early_stop: bool | None = None
    parallel_trials: int | None = Field(None, ge=1, le=1024)
    n_jobs: int | None = None
    memory_limit: float | None = Field(None, gt=0)
    # Never stored or exported: it changes no trial, and means nothing elsewhere.
    scheduler: str | None = Field(None, exclude=True)
    confirm_top: int = Field(0, ge=0)
    acquisition: Literal["ei", "pi", "ucb", "thompson"] = "ei"
    xi: float = Field(0.01, ge=0)
    kappa: float = Field(2.0, ge=0)
    surrogate: Literal["gp", "forest"] = "gp"
    grid_points: int | None = Field(None, ge=2, le=1_000_000)
    points: tuple[StoredParams, ...] = ()
    priors: tuple[Prior, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _default_trial_count(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("n_trials") is None:
            ends_otherwise = (
                fields.get("time_budget")
                or fields.get("patience")
                or fields.get("engine") in ("grid", "manual")
            )
            return {**fields, "n_trials": None if ends_otherwise else DEFAULT_TRIALS}
        return fields

    @field_validator("space")
    @classmethod
    def _sound_space(cls, space: list[ParamSpec] | None) -> list[ParamSpec] | None:
        if space is not None:
            parents_first(space)
        return space

    @field_validator("n_jobs")
    @classmethod
    def _some_workers(cls, n_jobs: int | None) -> int | None:
        if n_jobs is not None and n_jobs != -1 and n_jobs < 1:
            raise InputError("The setting 'n_jobs' should be at least 1, or -1 for all cores.", "n_jobs")
        return n_jobs


@dataclass(frozen=True)
class SplitRule:
    """What a split keeps together or in order. It has a `reason` if it was chosen from the table, not set by the user."""

    group_column: str | None = None
    group_repeats: bool = False
    time_column: str | None = None
    reason: str = ""

    @property
    def is_shuffled(self) -> bool:
        return not (self.group_column or self.group_repeats or self.time_column)


class TableSettings(SearchSettings):
    """What a user asks of a search on a table. Whatever is left at None is chosen to suit the table."""

    target: ColumnName
    task_type: TaskType | None = None
    model_name: str | None = None
    feature_step: str = "none"
    theta: float = Field(0.9, ge=0, le=1)
    add_pipelines: tuple[str, ...] = ()
    strike_pipelines: tuple[str, ...] = ()
    metric: str | None = None
    positive_class: Label | None = None
    trial_timeout: float | None = Field(300.0, gt=0)
    cv: int = Field(5, ge=2, le=100)
    test_size: float = Field(0.2, ge=0, le=0.9)
    standardize: bool = True
    one_hot: bool = True
    keep: tuple[ColumnName, ...] = ()
    drop: tuple[ColumnName, ...] = ()
    split: Literal["auto", "shuffle"] = "auto"
    group_column: ColumnName | None = None
    time_column: ColumnName | None = None
    group_repeats: bool = False

    @property
    def split_rule(self) -> SplitRule:
        """As far as the settings give it."""
        return SplitRule(self.group_column, self.group_repeats and not self.group_column, self.time_column)


class LearnedChoices(Frozen):
    """What meta-learning chooses for a search. A run records it, so that later knowledge changes no repeat."""

    pipelines: tuple[str, ...] = ()
    reserves: tuple[tuple[str, ...], ...] = ()
    start_order: dict[str, tuple[int, ...]] | None = None


class AutoMLConfig(LearnedChoices, TableSettings):
    """The settings of a search on a table. Any of the learned choices that is given is used as it is."""


Settings = TypeVar("Settings", bound=SearchSettings)


def share_of_budget(trials: int, n_trials: int | None, seconds: float, time_budget: float | None) -> float:
    """How far along a search is, by whichever budget will end it first."""
    return min(
        1.0, max(trials / n_trials if n_trials else 0.0, seconds / time_budget if time_budget else 0.0)
    )
