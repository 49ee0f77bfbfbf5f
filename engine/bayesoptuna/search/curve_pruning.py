"""Pruning by learning curves: abandons a trial that would not win even if it went on improving as it has."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import Curve, Trial

MOST_POINTS = 200
# A trial is judged between these shares of its steps. Earlier values say little, and near its end it may as well finish.
FIRST_SHARE, LAST_SHARE = 1 / 8, 0.8


def thinned(curve: Curve, most: int = MOST_POINTS) -> Curve:
    """At most so many evenly spread points, with the first and the last."""
    if len(curve) <= most:
        return curve
    return [curve[round(place * (len(curve) - 1) / (most - 1))] for place in range(most)]


@dataclass(frozen=True)
class CurvePruner:
    """A training goes from the step `start` over so many `steps`. The best trial's curve ended at `to_beat`.

    Values are multiplied by `sign`, so that higher is better.
    """

    sign: int
    start: float
    steps: float
    to_beat: float

    def should_stop(self, bests: Sequence[tuple[float, float]]) -> bool:
        """Whether to prune a trial, given its best value so far at each step.

        What it gained in the second half of its steps is taken to come again with each further doubling of them.
        """
        step, best = bests[-1]
        share = (step - self.start) / self.steps
        halfway = bisect_right(bests, ((self.start + step) / 2, math.inf)) - 1
        if halfway < 0 or not FIRST_SHARE <= share < LAST_SHARE:
            return False
        return best - (best - bests[halfway][1]) * math.log2(share) < self.to_beat


class Curves:
    """The best trial with a curve, and the longest complete curve, from which the pruner is built."""

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._best: Trial | None = None
        self._longest: Curve = []

    def add(self, trial: Trial) -> None:
        if trial.curve and trial.state == "complete":
            self._best = self._goal.better_of(self._best, trial)
            self._longest = max(trial.curve, self._longest or trial.curve, key=lambda curve: curve[-1][0])

    def pruner(self) -> CurvePruner | None:
        if self._best is None or len(self._longest) < 2 or self._goal.has_several:
            return None
        # The first report comes after one step, whether that is called 0, 1 or 100.
        (first, _), (last, _), sign = self._longest[0], self._longest[-1], self._goal.sign
        start = first - min(max(first, 1), self._longest[1][0] - first)
        return CurvePruner(sign, start, last - start, sign * self._best.curve[-1][1])

    def estimate(self, trial: Trial) -> float:
        """A pruned trial's full reward: the best trial's, less the gap between them at its last step."""
        if self._best is None:
            return self._goal.reward(trial)
        steps, values = np.transpose(self._best.curve)
        level = np.interp(trial.curve[-1][0], steps, np.maximum.accumulate(self._goal.sign * values))
        return self._goal.reward(self._best) - max(0.0, float(level) - self._goal.reward(trial))
