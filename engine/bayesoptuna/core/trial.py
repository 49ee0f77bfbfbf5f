"""One evaluated point."""

import math
import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from bayesoptuna.space import StoredParams, storable

TrialState = Literal["complete", "pruned", "failed"]
# Only an "error" follows from the parameters alone; the others depend on the machine and its load.
Failure = Literal["error", "timeout", "crash", "memory"]


@dataclass(frozen=True)
class Trial:
    """`score` is the mean of `fold_scores`: partial if the trial was pruned, None if it failed.

    `work` is counted, not timed, so it is the same on every machine. `wall_seconds` and `cpu_seconds`
    add up the trial's tasks, and `elapsed` is the search's clock when the trial was recorded.
    `span` is from its first task to its last, on that clock. `prior` is the number of the prior that drew it, if one did.
    """

    number: int
    state: TrialState
    params: StoredParams
    score: float | None = None
    fold_scores: list[float] = field(default_factory=list)
    error: str | None = None
    failure: Failure | None = field(default=None, repr=False)
    proposed: StoredParams = field(default_factory=dict, repr=False)
    prior: int | None = field(default=None, repr=False)
    converged: bool = field(default=True, repr=False)
    work: float = field(default=0.0, repr=False)
    cpu_seconds: float = field(default=0.0, repr=False, compare=False)
    wall_seconds: float = field(default=0.0, repr=False, compare=False)
    propose_seconds: float = field(default=0.0, repr=False, compare=False)
    elapsed: float = field(default=0.0, repr=False, compare=False)
    span: tuple[float, float] | None = field(default=None, repr=False, compare=False)

    @property
    def spread(self) -> float | None:
        """The standard deviation of the fold scores."""
        return statistics.pstdev(self.fold_scores) if len(self.fold_scores) > 1 else None

    @property
    def compute_seconds(self) -> float:
        """What the trial is charged in a comparison: its own CPU time, and the optimizer's."""
        return self.cpu_seconds + self.propose_seconds


_TRIALS = TypeAdapter(list[Trial])
# It lies beside saved trials, except those of the first release.
RELEASE_FILE, FIRST_RELEASE = "BayesOptuna_release.txt", "0.1.0"


def differences(recorded: Sequence[Trial], repeated: Sequence[Trial]) -> list[str]:
    """Where two runs' trials differ, in state, parameters or score."""
    found = [
        f"trial {new.number} was {_summary(old)} and is now {_summary(new)}"
        for old, new in zip(recorded, repeated, strict=False)
        if not _same(old, new)
    ]
    if len(recorded) != len(repeated):
        found.append(f"there were {len(recorded)} trials and are now {len(repeated)}")
    return found


def _same(old: Trial, new: Trial) -> bool:
    close = math.isclose(old.score or 0.0, new.score or 0.0, rel_tol=1e-9, abs_tol=1e-12)
    return close and old.state == new.state and storable(old.params) == storable(new.params)


def _summary(trial: Trial) -> str:
    return f"{trial.state} with {trial.params} and score {trial.score}"


def save_trials(trials: Sequence[Trial], path: Path) -> None:
    path.write_bytes(_TRIALS.dump_json(list(trials)))


def save_release(release: str, folder: Path) -> None:
    (folder / RELEASE_FILE).write_text(f"{release}\n")


def load_trials(path: str | PathLike[str]) -> list[Trial]:
    """The trials that `save_results` put in `repro_inputs/trials.json`. It warns if another release made them."""
    record = Path(path).with_name(RELEASE_FILE)
    release, installed = (
        record.read_text().strip() if record.exists() else FIRST_RELEASE,
        version("bayesoptuna"),
    )
    if release != installed:
        message = (
            f"These trials were made by BayesOptuna {release}, and this is {installed}, which may give other trials. "
            f"To repeat them exactly, run `pip install .` in a copy of BayesOptuna {release}."
        )
        warnings.warn(message, stacklevel=2)
    return _TRIALS.validate_json(Path(path).read_bytes())
