"""How long the final fit will take, and how many rows it has time for."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bayesoptuna.automl.problem import Problem
from bayesoptuna.search.execution.local import worker_count

# Where trials are fitted on a sample, at most this share of the time after preparing is kept back for the final fit.
FINAL_SHARE = 0.45
# A final fit that needs no more than this many times the time that is left still gets all rows.
TOLERANCE = 1.1
# Predicting the test rows is counted and not timed, and an SVM can take this many times as long.
TESTING_MARGIN = 2
# A model that a trial has saved is fitted again, on part of the rows, only if that is so many times as many.
WORTH_REFITTING = 1.5
# The final scores' intervals call the scorer some hundreds of times.
SLOW_SCORING_SECONDS = 1.5
FEWEST_AFTER_A_STOP = 10_000


@dataclass(frozen=True)
class FinalFitTimer:
    """Estimates the final fit from the seconds that each trial in the final model took.

    `opening_seconds` is the time that converting the rows took before the first trial.
    """

    problem: Problem
    opening_seconds: float
    untuned_seconds: Callable[[], float]

    def seconds(self, trial_seconds: Sequence[float], rows: int) -> float:
        setup, split = self.problem.setup, self.problem.dataset.split
        family, shape = setup.builder.chosen.family, setup.builder.shape
        larger = replace(shape, rows=rows)
        growth = max(rows / shape.rows, family.typical_work(larger) / family.typical_work(shape))
        growth *= shape.rows / sum(len(fitted) for fitted, _ in split.folds)
        testing = len(split.test) * family.prediction_work(setup.builder.untuned_settings, larger) / 1e6
        testing *= TESTING_MARGIN
        fits = [growth * each for each in (*trial_seconds, self.untuned_seconds())]
        # A named model's first steps learn from all rows, which are converted again for that.
        converted = 2 * len(split.test) + rows * (0.5 if setup.chooses_model else 2)
        converting = self.opening_seconds * converted / len(split.train)
        testing += 0.0 if setup.metric.quick_twin else SLOW_SCORING_SECONDS
        return converting + testing + max(sum(fits) / worker_count(self.problem.config.n_jobs), *fits)

    def least_seconds(self, trial_seconds: Sequence[float]) -> float:
        return self.seconds(trial_seconds, self._trial_rows)

    def wanted_seconds(self, trial_seconds: Sequence[float], seconds_left: float) -> float:
        at_most = max(self.least_seconds(trial_seconds), FINAL_SHARE * seconds_left)
        return min(self.seconds(trial_seconds, self._most_rows), at_most)

    def rows_within(
        self, trial_seconds: Sequence[float], seconds: float, is_saved: bool = False, is_stopped: bool = False
    ) -> int:
        """The number of rows to fit the final model on. Only after a stop is it less than the trials had.

        If a trial's model `is_saved`, its own rows take no time, so they are the choice unless many more fit.
        """
        if (
            self.problem.config.final_rows
            or self.seconds(trial_seconds, self._most_rows) <= TOLERANCE * seconds
        ):
            return self._most_rows
        fewest = min(self._trial_rows, FEWEST_AFTER_A_STOP) if is_stopped else self._trial_rows
        counts = range(fewest, self._most_rows, 10 ** max(0, int(math.log10(fewest) - 1)))
        affordable = bisect_right(counts, seconds, key=lambda rows: self.seconds(trial_seconds, rows))
        rows, own = (
            counts[affordable - 1] if affordable else fewest,
            len(self.problem.dataset.split.folds[0][0]),
        )
        return own if is_saved and rows < WORTH_REFITTING * own else rows

    @property
    def _most_rows(self) -> int:
        rows = len(self.problem.dataset.split.train)
        return min(rows, self.problem.config.final_rows or rows)

    @property
    def _trial_rows(self) -> int:
        return min(self._most_rows, self.problem.dataset.split.trial_rows or self._most_rows)
