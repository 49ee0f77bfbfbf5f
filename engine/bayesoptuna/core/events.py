"""What happens in a run. Charts, exports, resume and repro all derive from these."""

import platform
import statistics
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Literal

from bayesoptuna.common.formatting import format_number
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import (
    AutoMLConfig,
    Direction,
    SearchSettings,
    SplitRule,
    StudySettings,
    TaskType,
)
from bayesoptuna.core.decision import UNCHANGED, Decision
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.goal import Goal
from bayesoptuna.core.steering import Steer
from bayesoptuna.core.trial import Curve, Trial
from bayesoptuna.space import ParamSpec, StoredParams

RunState = Literal["queued", "running", "paused", "finishing", "complete", "stopped", "failed", "interrupted"]
ENDED_STATES: tuple[RunState, ...] = ("complete", "stopped", "failed", "interrupted")


@cache
def library_versions() -> dict[str, str]:
    libraries = ("bayesoptuna", "scikit-learn", "lightgbm", "optuna", "numpy", "scipy", "pandas")
    found = {"python": platform.python_version(), **{name: version(name) for name in libraries}}
    with suppress(PackageNotFoundError):
        found["xgboost"] = version("xgboost")
    return found


@dataclass(frozen=True)
class DataSummary:
    """The table as the search used it.

    Two searches have the same `split_checksum` if their test rows and folds are the same. Release 0.1.0 recorded none.
    """

    checksum: str
    task_type: TaskType
    features: list[str]
    classes: list[str]
    train_rows: int
    test_rows: int
    folds: str
    split_rule: SplitRule
    split_checksum: str = ""


@dataclass(frozen=True)
class RunSpec:
    """A run's first event: its settings, with every default filled in.

    A run with `own_code` tunes a user's function or estimator, which only that user's process may load.
    """

    config: AutoMLConfig | StudySettings | SearchSettings
    metric: str
    direction: Direction = "maximize"
    data: DataSummary | None = None
    own_code: bool = False
    versions: dict[str, str] = field(default_factory=library_versions)
    # The score that ranks the trials, if it is not `metric`, and the model that the best one is compared with.
    guide_metric: str = ""
    untuned_model: str = ""
    objectives: dict[str, Direction] = field(default_factory=dict)

    @classmethod
    def of_function(cls, config: SearchSettings, goal: Goal) -> RunSpec:
        metric = next(iter(goal.objectives), "objective")
        return cls(config, metric, goal.direction, own_code=True, objectives=dict(goal.objectives))

    def in_words(self, score: float | None) -> str:
        """A score for a sentence, in which an error is positive."""
        is_error = self.data is not None and self.metric.startswith("neg_")
        return f"an error of {format_number(-score)}" if is_error and score else format_number(score)

    @property
    def goal(self) -> Goal:
        return Goal(self.direction, self.objectives)

    @property
    def driver(self) -> str:
        """The kind of study whose own loop makes the trials. It is empty if the search loop does."""
        return self.config.driver if isinstance(self.config, StudySettings) else ""

    @property
    def release(self) -> str:
        """The version of BayesOptuna that made the run. No other version may add scores to it."""
        return self.versions["bayesoptuna"]

    @property
    def is_of_this_release(self) -> bool:
        return self.release == library_versions()["bayesoptuna"]


@dataclass(frozen=True)
class Shortlist:
    """How a search of all models chose its pipelines. `predicted` ranks go from 0 to 1, and the best is 1."""

    meta_features: dict[str, float | None]
    reasons: dict[str, str]
    predicted: dict[str, float] = field(default_factory=dict)
    drivers: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SpaceExpansion:
    """The search had stalled, so from `at_trial` on it also tries the pipelines `added`.

    Nothing is `added` if an Optuna study has only shown more of its space.
    """

    at_trial: int
    added: list[str]
    space: list[ParamSpec]


@dataclass(frozen=True)
class MetaRecord:
    """What a finished search adds to its workspace's knowledge. `checksum` is that of its table."""

    checksum: str
    task_type: TaskType
    meta_features: dict[str, float | None]
    ranks: dict[str, float]


@dataclass(frozen=True)
class Baselines:
    """Fold scores to judge the search by, of a model that ignores every column and of the untuned model.

    `untuned` is empty if that model could not be scored. `decision` is that model's.
    """

    baseline: list[float]
    untuned: list[float]
    decision: Decision = UNCHANGED


@dataclass(frozen=True)
class HeldOut:
    """Scores on the hold-out test rows. Each is None if it could not be measured there.

    `low` and `high` are the 95% interval of `best`. Release 0.1.0 recorded none.
    """

    best: float | None
    baseline: float | None
    untuned: float | None
    low: float | None = None
    high: float | None = None

    @property
    def estimate(self) -> Estimate | None:
        return None if self.best is None else Estimate(self.best, self.low, self.high)


@dataclass(frozen=True)
class FinalEstimate:
    """The score to report, and the number of `rows` that it rests on.

    Its `basis` is the test rows alone, the out-of-fold predictions with any test rows, or nested cross-validation.
    """

    estimate: Estimate
    basis: Literal["test", "out_of_fold", "nested"]
    rows: int


@dataclass(frozen=True)
class OuterFold:
    """One search of a nested cross-validation, after so many `trials`. It has a `score` once it has ended."""

    number: int
    trials: int
    score: float | None = None
    params: StoredParams = field(default_factory=dict)


@dataclass(frozen=True)
class ChosenThreshold:
    """The final model has a threshold that a person chose. These are the best trial's scores with it."""

    threshold: float
    fold_scores: list[float]


@dataclass(frozen=True)
class Confirmation:
    """A trial's scores on fresh folds or seeds; none if that failed."""

    number: int
    params: StoredParams
    scores: list[float]
    error: str | None = None

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def spread(self) -> float:
        return statistics.pstdev(self.scores)


@dataclass(frozen=True)
class Progress:
    """The share of a long fit that is done, at `elapsed` on the search's clock. `trial` is None for the final fit."""

    trial: int | None
    share: float
    elapsed: float


@dataclass(frozen=True)
class CurvePoints:
    """What a running trial has reported since its last such event."""

    trial: int
    points: Curve


@dataclass(frozen=True)
class Asked:
    """A `Study` has handed out a point, `at` so many seconds since 1970. The trial with this `id` answers it."""

    id: int
    params: StoredParams
    at: float
    prior: int | None = None


@dataclass(frozen=True)
class FinalSample:
    """The final model is fitted on a sample of so many training rows."""

    rows: int


@dataclass(frozen=True)
class Note:
    """What someone wrote about the run, and when, in seconds since 1970."""

    author: str
    at: float
    text: str


@dataclass(frozen=True)
class StateChange:
    state: RunState
    reason: str = ""


Event = (
    RunSpec
    | Trial
    | Notice
    | Baselines
    | HeldOut
    | Confirmation
    | StateChange
    | Steer
    | Shortlist
    | SpaceExpansion
    | MetaRecord
    | Note
    | Progress
    | FinalSample
    | FinalEstimate
    | OuterFold
    | ChosenThreshold
    | CurvePoints
    | Asked
)
