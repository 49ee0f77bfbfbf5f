"""Shares out the counted work of a search of all models. A unit of work is very roughly a microsecond on one core.

The trials must not depend on the machine, so a time budget is always taken to buy the work of two cores.
"""

from dataclasses import dataclass

from bayesoptuna.core.config import DEFAULT_TRIALS, SearchSettings
from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.families.boosting import LightBoosting
from bayesoptuna.search.ensembling import ENSEMBLE_EVERY

WORK_A_SECOND = 2e6
# Without a time budget, a search gets this much work, or this many fits of untuned boosting if that is more.
DEFAULT_WORK, DEFAULT_FITS = 7e7, 40
FEWEST_ENSEMBLES = 2
# The first trials together cost about as much as this many trials of untuned boosting.
PORTFOLIO_TRIALS = 35
# The shares of the work that one trial may take with its final fit: as a rule, and on a table that needs more.
USUAL_SHARE, LARGEST_SHARE = 0.2, 0.35


def affordable_fits(settings: SearchSettings, rows: int, columns: int, classes: int) -> float:
    """How many fits on all rows a trial may take, if the first trials are to end within the budget."""
    work = WORK_A_SECOND * settings.time_budget if settings.time_budget else DEFAULT_WORK
    return work / (PORTFOLIO_TRIALS * _untuned_work(Shape(rows, columns, classes)))


def default_trial_count(shape: Shape, folds: int) -> int:
    """As many trials as suit the table's size. The last one can be an ensemble."""
    affordable = DEFAULT_WORK / ((folds + 1) * _untuned_work(shape))
    return min(DEFAULT_TRIALS, ENSEMBLE_EVERY * max(FEWEST_ENSEMBLES, int(affordable / ENSEMBLE_EVERY)))


@dataclass(frozen=True)
class FitAllowance:
    """The work that one fit of a starting point may take: as a rule, and at most."""

    usual: float
    most: float

    @classmethod
    def of(cls, time_budget: float | None, shape: Shape, folds: int) -> FitAllowance:
        default = max(DEFAULT_WORK, DEFAULT_FITS * _untuned_work(shape))
        each = (WORK_A_SECOND * time_budget if time_budget else default) / (folds + 1)
        return cls(USUAL_SHARE * each, LARGEST_SHARE * each)


def _untuned_work(shape: Shape) -> float:
    return LightBoosting().typical_work(shape)
