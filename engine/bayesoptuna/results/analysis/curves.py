"""Series for charts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesoptuna.core.goal import Goal
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.observation import Observer
from bayesoptuna.space import Floats


def best_so_far(trials: Sequence[Trial], goal: Goal) -> Floats:
    """The best score after each trial, which is NaN until one is complete."""
    best, curve = None, []
    for trial in trials:
        best = goal.better_of(best, trial)
        curve.append(best.score if best else np.nan)
    return np.array(curve, dtype=float)


def full_scores(history: History) -> list[tuple[Trial, float]]:
    """Each point's trial that has a score, with that score or, if it was pruned, an estimate of its full score."""
    observer, sign = Observer(history.plan.goal), history.plan.goal.sign
    values = ((trial, observer.observe(trial).value) for trial in history.point_trials())
    return [(trial, sign * value) for trial, value in values if value is not None]


def estimated_scores(history: History) -> dict[int, float]:
    """By number, the full score that each pruned trial is estimated to have. None is better than the best score."""
    sign, best = history.plan.goal.sign, history.best
    cap = np.inf if best is None or best.score is None else sign * best.score
    return {
        t.number: sign * min(sign * score, cap) for t, score in full_scores(history) if t.state == "pruned"
    }


def worst_worth_showing(scores: Sequence[float], sign: int) -> float:
    """Where a score axis ends, so that a few terrible trials do not flatten the rest."""
    signed = sign * np.asarray(scores)
    best, middle = signed.max(), np.quantile(signed, 0.5, method="higher")
    reach = max(best - middle, 0.05 * abs(best))
    return sign * float(signed[signed >= middle - 5 * reach].min())


def compute_seconds(trials: Sequence[Trial]) -> Floats:
    """The compute time that a search had been charged by the end of each trial."""
    return np.cumsum([trial.compute_seconds for trial in trials], dtype=float)


@dataclass(frozen=True)
class Band:
    """The median best-so-far over repeats, between its quartiles."""

    x: Floats
    low: Floats
    median: Floats
    high: Floats


def best_so_far_band(repeats: Sequence[Sequence[Trial]], goal: Goal, by_time: bool) -> Band:
    """The median and quartiles of the repeats' best score so far, by trial or by compute time.

    A repeat that has ended, or lags, keeps its last score; until it has one it counts as the worst.
    """
    sign = goal.sign
    steps = [
        (
            compute_seconds(trials) if by_time else np.arange(len(trials), dtype=float),
            sign * best_so_far(trials, goal),
        )
        for trials in repeats
        if trials
    ]
    if not steps:
        return Band(*[np.empty(0)] * 4)
    # Only where some repeat improves can the band change.
    moments = [x[np.flatnonzero(np.diff(np.nan_to_num(y, nan=-1e300), prepend=-1e300))] for x, y in steps]
    end = max(x[-1] for x, _ in steps)
    every = np.concatenate(moments)
    x = np.unique(np.append(every, end))
    scores = np.array([np.append(np.nan, y)[np.searchsorted(at, x, side="right")] for at, y in steps])
    ranked = np.sort(np.nan_to_num(scores, nan=-np.inf), axis=0)
    middle = (ranked[(len(steps) - 1) // 2] + ranked[len(steps) // 2]) / 2
    low, high = ranked[len(steps) // 4], ranked[-1 - len(steps) // 4]
    known = np.isfinite(middle)
    low = np.where(np.isfinite(low), low, middle)
    return Band(x[known], sign * low[known], sign * middle[known], sign * high[known])
