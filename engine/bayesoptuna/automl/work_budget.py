"""Shares out the counted work of a search. A unit of work is very roughly a microsecond on one core.

The trials must not depend on the machine, so a time budget is always taken to buy the work of two cores.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace

from bayesoptuna.core.config import DEFAULT_TRIALS, SearchSettings
from bayesoptuna.data.split import rows_to_score
from bayesoptuna.models.families.base import Family, Shape, rounded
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
# A sample must cut a trial's work to this share.
WORTH_SAMPLING = 0.7
ROWS_OF_A_CLASS = 30


@dataclass(frozen=True)
class Sampling:
    """A trial gets a sample, of at least `fewest_rows`, if a typical one would take more than this `share` of the work."""

    share: float
    fewest_rows: int


NAMED_MODEL = Sampling(1 / 12, 2000)
# A search of all models first makes its fits smaller. Its boosting gains more from rounds than from rows.
ALL_MODELS = Sampling(1 / 24, 10_000)


def affordable_fits(settings: SearchSettings, rows: int, columns: int, classes: int) -> float:
    """How many fits on all rows a trial may take, if the first trials are to end within the budget."""
    work = WORK_A_SECOND * settings.seconds_per_search if settings.seconds_per_search else DEFAULT_WORK
    return work / (PORTFOLIO_TRIALS * _untuned_work(Shape(rows, columns, classes)))


def affordable_rows(
    settings: SearchSettings, family: Family, shape: Shape, folds: int, sampling: Sampling
) -> int:
    """How many rows a trial may be fitted on in each fold, if a typical one is to take a small part of the budget."""

    def work(rows: int) -> float:
        sampled = replace(shape, rows=rows)
        # Such a model can take longer to predict the test rows than to be cross-validated.
        testing = (
            rows_to_score(rows) * family.prediction_work({}, sampled) if family.predicts_from_rows else 0.0
        )
        return family.typical_work(sampled) + testing / folds

    if not settings.seconds_per_search or settings.clock != "wall":
        return shape.rows
    allowed = sampling.share * WORK_A_SECOND * settings.seconds_per_search / folds
    rows = max(
        sampling.fewest_rows,
        ROWS_OF_A_CLASS * shape.classes,
        bisect_right(range(shape.rows), allowed, key=work),
    )
    return int(rounded(rows)) if work(rows) < WORTH_SAMPLING * work(shape.rows) else shape.rows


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
