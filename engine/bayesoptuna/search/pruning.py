"""Pruning: abandons a trial once its first folds make a win unlikely."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import Trial

MARGIN_IN_STD_ERRORS = 0.7
COMPARED_TRIALS = 8
# A fold that takes no longer than proposing a point is not worth the risk of dropping the true best.
NEARLY_FREE_WORK = 2500


@dataclass(frozen=True)
class Pruner:
    """Decides whether to prune a trial by comparing its folds with the best trial's.

    `spread` is the typical standard deviation, across folds, of the difference between two good trials.
    """

    best_scores: Sequence[float]
    spread: float

    def lead(self, scores: Sequence[float]) -> float:
        """The mean of `scores` minus the best trial's mean on the same folds."""
        return (sum(scores) - sum(self.best_scores[: len(scores)])) / len(scores)

    def std_error(self, folds: int) -> float:
        """The standard error of `lead` after k of n folds, drawn without replacement: spread * √(1/k - 1/n)."""
        return self.spread * math.sqrt(1 / folds - 1 / len(self.best_scores))

    def should_stop(self, scores: Sequence[float]) -> bool:
        return self.lead(scores) + MARGIN_IN_STD_ERRORS * self.std_error(len(scores)) < 0


class TopTrials:
    """The best complete trials so far, from which the pruner is built."""

    def __init__(self) -> None:
        self._trials: list[Trial] = []

    def add(self, trial: Trial) -> None:
        if trial.state == "complete":
            self._trials = heapq.nlargest(COMPARED_TRIALS + 1, [*self._trials, trial], Goal().reward)

    @property
    def best(self) -> Trial | None:
        return self._trials[0] if self._trials else None

    def __contains__(self, number: int) -> bool:
        return any(trial.number == number for trial in self._trials)

    def pruner(self) -> Pruner | None:
        if not self._trials or len(self._trials[0].fold_scores) == 1:
            return None
        best, *others = (np.array(trial.ranking_scores) for trial in self._trials)
        # Until there is a second trial to go by, half of the first one's own spread is a fair guess.
        spread = (
            np.median(np.std(np.array(others) - best, axis=1, ddof=1)) if others else best.std(ddof=1) / 2
        )
        return Pruner(best.tolist(), float(spread))

    def are_nearly_free(self) -> bool:
        return all(trial.work < NEARLY_FREE_WORK * len(trial.fold_scores) for trial in self._trials)
