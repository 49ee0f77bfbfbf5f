"""The actions that steer a running search, and the state that results from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bayesoptuna.core.prior import Prior
from bayesoptuna.space import Params, StoredParams

# A prior fades over a tenth of the budget, or of this many trials if that is fewer.
LONGEST_BUDGET = 200


@dataclass(frozen=True)
class PriorVerdict:
    """The safeguard's decision on a prior, with the mean upper confidence bounds that it compared."""

    outcome: Literal["accepted", "rejected", "unjudged"]
    reason: str
    at_prior: float | None = None
    near_best: float | None = None


@dataclass(frozen=True)
class GivePrior:
    """Add a prior whose widths are all set. After `age` trials, its exponent is `beta` / (age + 1)."""

    id: str
    prior: Prior
    verdict: PriorVerdict
    beta: float
    kind: Literal["prior"] = "prior"


@dataclass(frozen=True)
class Overrule:
    """Use a prior that the safeguard rejected."""

    id: str
    kind: Literal["overrule"] = "overrule"


@dataclass(frozen=True)
class Withdraw:
    id: str
    kind: Literal["withdraw"] = "withdraw"


@dataclass(frozen=True)
class TryPoint:
    params: StoredParams
    kind: Literal["try"] = "try"


@dataclass(frozen=True)
class StopTrial:
    """Prune a running trial that reports a learning curve."""

    number: int
    kind: Literal["stop_trial"] = "stop_trial"


@dataclass(frozen=True)
class Pause:
    is_paused: bool
    kind: Literal["pause"] = "pause"


@dataclass(frozen=True)
class Budget:
    """Set the total budget, which includes the trials and time already used."""

    n_trials: int | None
    time_budget: float | None
    kind: Literal["budget"] = "budget"


@dataclass(frozen=True)
class More:
    """A request to extend the budget. It is recorded as the `Budget` that results."""

    amount: float
    unit: Literal["trials", "seconds"]
    kind: Literal["more"] = "more"


Action = Annotated[
    GivePrior | Overrule | Withdraw | TryPoint | StopTrial | Pause | Budget, Field(discriminator="kind")
]
Request = Action | More


@dataclass(frozen=True)
class Steer:
    """An action that applies from trial `at_trial` on. `author` is empty if it came from the settings."""

    action: Action
    at_trial: int
    author: str = ""
    saw_test_score: bool = False


@dataclass(frozen=True)
class PriorState:
    """A prior's number, from 1, and the trials that it affects. `start` is None while it is rejected."""

    number: int
    given: GivePrior
    start: int | None
    end: int | None = None


@dataclass(frozen=True)
class LivePrior:
    number: int
    prior: Prior
    age: int
    beta: float


class Steering:
    """The budget, priors and requested points that result from the steering actions so far."""

    def __init__(self, budget: Budget) -> None:
        self.log: list[Steer] = []
        self.budget = budget
        self.budget_set_at = 0
        self.is_paused = False
        self.priors: dict[str, PriorState] = {}
        self.points: dict[int, Params] = {}
        self.stopped_trials: set[int] = set()
        # How often the test rows are scored, counting the time at the end of the search.
        self.looks_at_test = 1

    def apply(self, event: Steer) -> None:
        self.log.append(event)
        match action := event.action:
            case GivePrior():
                is_used = action.verdict.outcome != "rejected" or action.prior.force
                start = event.at_trial if is_used else None
                self.priors[action.id] = PriorState(len(self.priors) + 1, action, start)
            case Overrule():
                self.priors[action.id] = replace(self.priors[action.id], start=event.at_trial)
            case Withdraw():
                self.priors[action.id] = replace(self.priors[action.id], end=event.at_trial)
            case TryPoint():
                self.points[event.at_trial] = action.params
            case StopTrial():
                self.stopped_trials.add(action.number)
            case Pause():
                self.is_paused = action.is_paused
            case Budget():
                self.budget, self.budget_set_at = action, event.at_trial
                self.looks_at_test += event.saw_test_score

    def changes_anything(self, action: Action) -> bool:
        """Return whether `action` has an effect. It has none if another user has just done the same."""
        if isinstance(action, Overrule | Withdraw):
            state = self.priors.get(action.id)
            return (
                state is not None
                and state.end is None
                and (state.start is None) == isinstance(action, Overrule)
            )
        if isinstance(action, StopTrial):
            return action.number not in self.stopped_trials
        return not isinstance(action, Pause) or action.is_paused != self.is_paused

    def live_priors(self, trial: int) -> list[LivePrior]:
        return [
            LivePrior(state.number, state.given.prior, trial - state.start, state.given.beta)
            for state in self.priors.values()
            if state.start is not None and state.start <= trial and (state.end is None or trial < state.end)
        ]

    def beta(self) -> float:
        return min(self.budget.n_trials or LONGEST_BUDGET, LONGEST_BUDGET) / 10


_LOG = TypeAdapter(list[Steer])


def save_steering(log: Sequence[Steer], path: Path) -> None:
    path.write_bytes(_LOG.dump_json(list(log), indent=1))


def load_steering(path: str | PathLike[str]) -> list[Steer]:
    """Load the steering actions of a saved search, such as its priors and changes of budget.

    Parameters
    ----------
    path : str or path-like
        The file `repro_inputs/steering.json`. `save_results` writes it only if the search was steered.

    Returns
    -------
    list of Steer
        The actions in order, each with `action`, `at_trial` and `author`. To repeat them, pass the list
        as `steering` to `run_automl_search`, together with `replay`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, load_steering, run_automl_search, save_results
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> result = run_automl_search(table, config.replace(n_trials=4), resume=result)
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_results(result, folder)
    ...     steering = load_steering(f"{folder}/repro_inputs/steering.json")
    >>> [(steer.action.kind, steer.at_trial) for steer in steering]
    [('budget', 3)]
    """
    return _LOG.validate_json(Path(path).read_bytes())
