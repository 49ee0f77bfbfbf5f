"""The settings of a search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, field_serializer, field_validator, model_validator

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.validated import Frozen
from bayesoptuna.core.prior import Prior
from bayesoptuna.space import ParamSpec, StoredParams, parents_first

TaskType = Literal["classification", "regression"]
Direction = Literal["maximize", "minimize"]
ColumnName = Annotated[str, Field(coerce_numbers_to_str=True)]
Label = bool | int | float | str

DEFAULT_TRIALS = 50
DEFAULT_FOLDS = 5
AUTO_MODEL = "auto"
MISTAKES = ("false_negative", "false_positive")


class SearchSettings(Frozen):
    """The settings that every search has, whether of a table or a function. `optimize` describes them."""

    engine: str = "auto"
    space: list[ParamSpec] | None = None
    n_trials: int | None = Field(DEFAULT_TRIALS, ge=1, lt=2**63)
    time_budget: float | None = Field(None, gt=0)
    patience: int | None = Field(None, ge=1, lt=2**63)
    clock: Literal["wall", "compute"] = "wall"
    trial_timeout: float | None = Field(None, gt=0)
    seed: int = Field(0, ge=0, lt=2**32)
    early_stop: bool | None = None
    parallel_trials: int | None = Field(None, ge=1, le=1024)
    n_jobs: int | None = None
    memory_limit: float | None = Field(None, gt=0)
    # The address is never stored or exported: it changes no trial, and may not exist on another machine.
    scheduler: str | None = Field(None, exclude=True)
    confirm_top: int = Field(0, ge=0, lt=2**63)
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
                or fields.get("driver")
                or fields.get("engine") in ("grid", "manual")
            )
            # Left unset, the default can still be told from a number that the user gave.
            others = {name: value for name, value in fields.items() if name != "n_trials"}
            return others | {"n_trials": None} if ends_otherwise else others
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

    @property
    def searches(self) -> int:
        """The number of searches that share the time budget."""
        return 1

    @property
    def seconds_per_search(self) -> float | None:
        return self.time_budget and self.time_budget / self.searches


class StudySettings(SearchSettings):
    """The settings of a run without a budget, whose `driver` is a `Study` or an Optuna study with that `sampler`."""

    driver: Literal["study", "optuna"]
    sampler: str = ""


@dataclass(frozen=True)
class SplitRule:
    """The rows that a split keeps together or in order. `reason` is set only if the rule was detected."""

    group_column: str | None = None
    group_repeats: bool = False
    time_column: str | None = None
    reason: str = ""

    @property
    def is_shuffled(self) -> bool:
        return not (self.group_column or self.group_repeats or self.time_column)


class TableSettings(SearchSettings):
    """The settings of a search on a table, without the learned choices. `AutoMLConfig` describes them."""

    target: ColumnName
    task_type: TaskType | None = None
    model_name: str | None = None
    feature_step: str = "none"
    ensemble: bool = True
    theta: float = Field(0.9, ge=0, le=1)
    add_pipelines: tuple[str, ...] = ()
    strike_pipelines: tuple[str, ...] = ()
    metric: str | Callable[[Any, Any, Any], float] | None = None
    positive_class: Label | None = None
    costs: dict[str, Annotated[float, Field(gt=0)]] | None = None
    threshold: float | None = Field(None, gt=0, lt=1)
    calibrate: bool = True
    weight_column: ColumnName | None = None
    nested_cv: bool = False
    trial_timeout: float | None = Field(300.0, gt=0)
    cv: int | None = Field(None, ge=1, le=100)
    trial_rows: Annotated[int, Field(ge=100)] | Literal["all"] | None = None
    final_rows: int | None = Field(None, ge=100)
    test_size: float = Field(0.2, ge=0, le=0.9)
    standardize: bool = True
    one_hot: bool = True
    keep: tuple[ColumnName, ...] = ()
    drop: tuple[ColumnName, ...] = ()
    split: Literal["auto", "shuffle"] = "auto"
    group_column: ColumnName | None = None
    time_column: ColumnName | None = None
    group_repeats: bool = False

    @field_validator("costs")
    @classmethod
    def _both_costs(cls, costs: dict[str, float] | None) -> dict[str, float] | None:
        for name in (costs or {}).keys() - MISTAKES:
            raise unknown_name("mistake", name, MISTAKES, "costs")
        return dict.fromkeys(MISTAKES, 1.0) | costs if costs else None

    @field_serializer("metric")
    def _metric_as_text(self, metric: Any) -> str | None:
        return scorer_name(metric) if callable(metric) else metric

    @property
    def full_folds(self) -> int:
        """The folds of a full cross-validation. One validation split is one of these, or smaller."""
        return self.cv if self.cv and self.cv > 1 else DEFAULT_FOLDS

    @property
    def searches(self) -> int:
        return 1 + self.full_folds * self.nested_cv

    @property
    def split_rule(self) -> SplitRule:
        """The split rule that the settings give, before any detection from the table."""
        return SplitRule(self.group_column, self.group_repeats and not self.group_column, self.time_column)


class LearnedChoices(Frozen):
    """The settings that meta-learning fills in, unless the user gives them.

    A run records them, so that it can be repeated after the knowledge base has changed.
    """

    pipelines: tuple[str, ...] = ()
    reserves: tuple[tuple[str, ...], ...] = ()
    start_order: dict[str, tuple[int, ...]] | None = None


class AutoMLConfig(LearnedChoices, TableSettings):
    """The settings of a search on a table.

    All arguments are keywords. A config is immutable: `config.replace(n_trials=100)` returns a changed copy.

    Parameters
    ----------
    target : str
        The column to predict.
    task_type : {"classification", "regression"}, default=None
        By default, it is inferred from the target.
    metric : str or scorer, default=None
        The score to maximise: the name of one of scikit-learn's scorers, such as "roc_auc", or a scorer of
        your own, such as `make_scorer` gives. By default "r2" or "accuracy", or "balanced_accuracy" if one
        class is more than twice the size of another.
    positive_class : bool, int, float or str, default=None
        The positive one of two classes. By default, the one that means yes, or else the rarer one.
    costs : dict, default=None
        For two classes, what a miss and a false alarm cost, such as
        `{"false_negative": 10, "false_positive": 1}`. One that is left out costs 1. The search then
        minimises the mean cost of a row, and its metric is "neg_cost".
    threshold : float, default=None
        For two classes, the probability from which the final model predicts the positive one. By default
        it is tuned for the metric.
    calibrate : bool, default=True
        Whether to correct the model's probabilities if its out-of-fold predictions show that they are off.
    weight_column : str, default=None
        The column with each row's weight in fitting and in scoring.
    nested_cv : bool, default=False
        Whether to repeat the whole search inside each fold, and take `result.estimate` from those searches.
    model_name : str, default=None
        A model, such as "SVC". With None or "auto", the search chooses among a shortlist of pipelines.
    feature_step : str, default="none"
        A transformer to put before a named model, such as "pca".
    space : list of ParamSpec, default=None
        The parameters to search, in place of the model's default space.
    seed : int, default=0
        The seed for the split, the engine and the model.
    n_trials : int or None, default=50
        The number of trials, counting pruned and failed ones. There is no default limit if you set
        `time_budget` or `patience`, or use the "grid" or "manual" engine. A search that chooses the
        model gets fewer than 50 by default on a large table.
    time_budget : float, default=None
        Seconds for the whole search: the checks, the trials, the untuned model and the final fit. One
        trial is always allowed to finish.
    clock : {"wall", "compute"}, default="wall"
        With "compute", `time_budget` counts the search's CPU time.
    patience : int, default=None
        Stop after this many trials without improvement.
    trial_timeout : float or None, default=300.0
        Seconds for all folds of one trial. A slower trial is killed and recorded as failed.
    early_stop : bool, default=None
        Whether to prune trials whose first folds score badly. By default, only the "auto" engine does.
    cv : int, default=None
        The number of cross-validation folds, up to 100. 1 means one validation split. By default 5, or
        fewer if the table is large, or too large for the time budget of a search that chooses the model.
    trial_rows : int or "all", default=None
        The most rows that a trial is fitted on in each fold. By default all, unless the table is too
        large for the time budget.
    final_rows : int, default=None
        The most rows that the final model is fitted on. By default all training rows, unless a large
        table's search was stopped or has too little of its time budget left.
    test_size : float, default=0.2
        The share of rows to hold out for the test score, from 0 to 0.9.
    split : {"auto", "shuffle"}, default="auto"
        "auto" respects groups and time order if it finds them in the table. "shuffle" ignores them.
    group_column : str, default=None
        Rows with the same value in this column stay on the same side of every split.
    group_repeats : bool, default=False
        Whether identical rows stay on the same side of every split.
    time_column : str, default=None
        The rows are split in the order of this column, so that models are scored on later rows.
    keep : sequence of str, default=()
        Columns to use even if a check would leave them out.
    drop : sequence of str, default=()
        Columns to leave out.
    standardize : bool, default=True
        Whether to scale numeric columns to mean 0 and variance 1.
    one_hot : bool, default=True
        Whether to one-hot encode categorical columns. If False, they are left out.
    confirm_top : int, default=0
        After the search, score this many of the best trials again on two sets of fresh folds. The scores
        are in `result.confirmed`, and never change which trial is the best.
    engine : str, default="auto"
        The search algorithm: "auto" (cost-aware Bayesian optimisation), "optuna" (TPE), "bayes_gp",
        "cmaes", "genetic", "random", "grid" or "manual".
    priors : sequence of Prior, default=()
        Where you expect good values. Only "auto" and "bayes_gp" use them.
    acquisition : {"ei", "pi", "ucb", "thompson"}, default="ei"
        The acquisition function of "auto" and "bayes_gp".
    surrogate : {"gp", "forest"}, default="gp"
        The surrogate of "auto" and "bayes_gp": a Gaussian process or a forest of trees.
    kappa : float, default=2.0
        The weight of the standard deviation in "ucb".
    xi : float, default=0.01
        For "bayes_gp", the margin by which "ei" and "pi" require a score to beat the best.
    grid_points : int, default=None
        For "grid", the number of values in each numeric range. By default, the most that fit the budget.
    points : sequence of dict, default=()
        For "manual", the points to try, in order.
    parallel_trials : int, default=None
        How many trials may run at once, which changes the trials. By default 8 for "random", "grid" and
        "manual", and 2 for the other engines.
    ensemble : bool, default=True
        Whether a search that chooses the model may combine several trials into one ensemble.
    theta : float, default=0.9
        The share of pipelines to leave out of the shortlist. 0 searches them all.
    pipelines : sequence of str, default=()
        The pipelines to search in place of the predicted shortlist, such as "pca + SVC".
    reserves : sequence of sequences of str, default=()
        Groups of pipelines to go with `pipelines`. One is added each time the search stops improving.
    add_pipelines : sequence of str, default=()
        Pipelines to add to the shortlist. An edited shortlist gets no reserves.
    strike_pipelines : sequence of str, default=()
        Pipelines to remove from the shortlist.
    start_order : dict, default=None
        By model, the order in which the "auto" engine tries its starting points. The search fills it in
        from the knowledge base, and records it so that the search can be repeated.
    n_jobs : int, default=None
        The number of worker processes; None or -1 uses all cores. It never changes the trials.
    memory_limit : float, default=None
        Gigabytes that one fold may use before its trial fails. By default, half the machine's memory.
    scheduler : str, default=None
        The address of a Dask cluster to run the trials on.

    Raises
    ------
    InputError
        If a setting is unknown or out of range. The names of columns, models, metrics and engines are
        checked when the search starts.

    Examples
    --------
    >>> from bayesoptuna import AutoMLConfig
    >>> config = AutoMLConfig(target="Churn", model_name="SVC", metric="roc_auc")
    >>> config.n_trials, config.test_size
    (50, 0.2)
    >>> config.replace(n_trials=100).n_trials
    100
    """


def scorer_name(scorer: Any) -> str:
    """The name under which a user's own scorer is recorded, such as "own_fbeta_score(beta=2)"."""
    function = getattr(scorer, "_score_func", scorer)
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    settings = getattr(scorer, "_kwargs", {}).items()
    arguments = ", ".join(
        f"{key}={value!r}" for key, value in settings if isinstance(value, int | float | str)
    )
    return f"own_{name}({arguments})" if arguments else f"own_{name}"


def share_of_budget(trials: int, n_trials: int | None, seconds: float, time_budget: float | None) -> float:
    """Return the share of the budget that is used, by trials or by time, whichever is larger."""
    return min(
        1.0, max(trials / n_trials if n_trials else 0.0, seconds / time_budget if time_budget else 0.0)
    )
