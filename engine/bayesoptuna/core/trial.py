"""Trials, and how they are compared, saved and loaded."""

import math
import statistics
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from bayesoptuna.core.decision import UNCHANGED, Decision
from bayesoptuna.space import StoredParams, storable

TrialState = Literal["complete", "pruned", "failed"]
# Only an "error" follows from the parameters alone; the others depend on the machine and its load.
Failure = Literal["error", "timeout", "crash", "memory"]

# The steps and values that an objective reported.
Curve = list[tuple[float, float]]

# An ensemble's `params` have this as their pipeline, and describe its members under `MEMBERS`.
ENSEMBLE, MEMBERS = "Ensemble", "members"
# A trial's `decision`, among the parameters that its pipeline is built from. No estimator's parameter has a space.
DECISION = "decision rule"


@dataclass(frozen=True)
class Member:
    """An earlier trial's share in an ensemble."""

    trial: int
    weight: float
    pipeline: str


@dataclass(frozen=True)
class Trial:
    """One set of parameter values and its score.

    Attributes
    ----------
    number : int
        The trial's position in the search, from 0.
    state : {"complete", "pruned", "failed"}
        How the trial ended.
    params : dict
        The parameter values that were scored.
    score : float or None
        The mean of `fold_scores`, or None if the trial failed.
    fold_scores : list of float
        The score on each fold. A pruned trial has only the folds that it ran, and a function has one score.
    spread : float or None
        The standard deviation of `fold_scores`, or None if there are fewer than two.
    error : str or None
        Why the trial failed, if it did.
    failure : {"error", "timeout", "crash", "memory"} or None
        The kind of failure.
    proposed : dict
        The values that the engine proposed. They may differ from `params` if the trial scored several
        values of a parameter and kept the best.
    prior : int or None
        The number of the prior that the trial is attributed to, from 1.
    converged : bool
        False if a fit warned that it did not converge.
    work : float
        The trial's cost, calculated from the data's size and the parameters. It is the same on every machine.
    cpu_seconds, wall_seconds : float
        The CPU time and the wall-clock time, summed over the folds.
    propose_seconds : float
        The time that the engine took to propose the trial.
    compute_seconds : float
        `cpu_seconds` plus `propose_seconds`. Comparisons use this time.
    elapsed : float
        The seconds on the search's clock when the trial was recorded.
    span : tuple of float or None
        When the first fold began and the last one ended, on that clock.
    guide_scores : list of float
        If the search ranks its trials by another score than its metric, that score on each fold.
    members : list
        For an ensemble, each member's `trial` number, `weight` and `pipeline`. Otherwise empty.
    cut_after : int or None
        If the time budget ended the trial early, how many of its sizes it had scored, such as numbers of trees.
    single_score : float or None
        For an ensemble, the score of the best single model before it.
    threshold : float or None
        The probability from which the positive class is predicted, if the search tuned it. Otherwise the
        likeliest class is predicted.
    decision : Decision
        That `threshold`, the `class_weights` that take its place for more than two classes, and the
        `calibration` of the probabilities.
    values : dict
        If the objective returned a dict, all its entries.
    curve : list of tuple
        The steps and values that the objective reported, thinned to at most 200. A pruned trial's `score` is
        the last value, or None if it reported none or had diverged.
    id : int or None
        The trial's ID in a `Study`, or its number in an Optuna study. `number` is then the order of ending.
    prediction_time : float or None
        For a search on a table, the microseconds that predicting a row is estimated to take.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, optimize
    >>> space, points = [ParamSpec("x", "int", 0, 5)], [{"x": 2}, {"x": 0}]
    >>> result = optimize(lambda params: 1 / params["x"], space, engine="manual", points=points)
    >>> for trial in result.trials:
    ...     print(trial.number, trial.state, trial.params, trial.score)
    0 complete {'x': 2} 0.5
    1 failed {'x': 0} None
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
    guide_scores: list[float] = field(default_factory=list, repr=False)
    members: list[Member] = field(default_factory=list, repr=False)
    cut_after: int | None = field(default=None, repr=False, compare=False)
    single_score: float | None = field(default=None, repr=False)
    decision: Decision = field(default=UNCHANGED, repr=False)
    values: StoredParams = field(default_factory=dict, repr=False)
    curve: Curve = field(default_factory=list, repr=False)
    id: int | None = field(default=None, repr=False)
    prediction_time: float | None = field(default=None, repr=False)

    @property
    def threshold(self) -> float | None:
        """The probability from which the positive class is predicted, or None if the likeliest class is."""
        return self.decision.threshold

    @property
    def ranking_scores(self) -> list[float]:
        """The score on each fold by which the search ranks and prunes this trial."""
        return self.guide_scores or self.fold_scores

    def rescored(self, fold_scores: list[float]) -> Trial:
        """The trial with other scores to report. It is still ranked as it was."""
        ranking = [] if fold_scores == self.ranking_scores else self.ranking_scores
        return replace(
            self, score=statistics.fmean(fold_scores), fold_scores=fold_scores, guide_scores=ranking
        )

    @property
    def spread(self) -> float | None:
        """The standard deviation of the fold scores."""
        return statistics.pstdev(self.fold_scores) if len(self.fold_scores) > 1 else None

    @property
    def compute_seconds(self) -> float:
        """The trial's CPU time plus the time taken to propose it. Comparisons use this time."""
        return self.cpu_seconds + self.propose_seconds


_TRIALS = TypeAdapter(list[Trial])
# The release file is saved beside the trials. The first release did not write one.
RELEASE_FILE, FIRST_RELEASE = "BayesOptuna_release.txt", "0.1.0"


def differences(recorded: Sequence[Trial], repeated: Sequence[Trial]) -> list[str]:
    """List the trials of two runs that differ in state, parameters or score."""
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
    """Load the trials of a saved search.

    Parameters
    ----------
    path : str or path-like
        The file `repro_inputs/trials.json` in a folder from `save_results`.

    Returns
    -------
    list of Trial
        The trials in order. To repeat the search, pass them as `replay` to `run_automl_search`.

    Warns
    -----
    UserWarning
        If another release of BayesOptuna made the trials.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, load_trials, run_automl_search, save_results
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_results(result, folder)
    ...     recorded = load_trials(f"{folder}/repro_inputs/trials.json")
    >>> run_automl_search(table, config, replay=recorded).differences_from(recorded)
    []
    """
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
