"""Whether one contestant is really better than all the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayesoptuna.space import Floats
from bayesoptuna.text import listed, number

ALPHA = 0.05


@dataclass(frozen=True)
class Lead:
    """The leader's mean lead over one rival, with its 95% interval. `p` is corrected for all the comparisons."""

    rival: str
    mean: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class Verdict:
    sentence: str
    winner: str | None = None
    leader: str | None = None
    leads: Sequence[Lead] = ()

    def __str__(self) -> str:
        return self.sentence


def judge(labels: Sequence[str], scores: Floats, overlap: float = 0.0) -> Verdict:
    """`scores` has a row for each contestant and a column for each paired observation; higher is better.

    Observations that are folds of the same rows are not independent: `overlap` is then the ratio of scored
    to fitted rows, which Nadeau and Bengio's correction adds to the variance of the mean.
    """
    count = scores.shape[1]
    order = np.argsort(-scores.mean(axis=1), kind="stable")
    differences = scores[order[0]] - scores[order[1:]]
    means = differences.mean(axis=1)
    # A floor, so that a difference in the last digits of every score is not called certain.
    deviations = np.maximum(differences.std(axis=1, ddof=1), 1e-9 * np.abs(scores).max() + 1e-300)
    errors = deviations * np.sqrt(1 / count + overlap)
    reach = errors * stats.t.ppf(1 - ALPHA / 2, count - 1)
    corrected = _step_up(2 * stats.t.sf(means / errors, count - 1))
    leads = [
        Lead(labels[rival], float(mean), float(mean - width), float(mean + width), float(p))
        for rival, mean, width, p in zip(order[1:], means, reach, corrected, strict=True)
    ]
    leader = labels[order[0]]
    is_clear = all(lead.p <= ALPHA for lead in leads)
    return Verdict(_sentence(leader, leads), leader if is_clear else None, leader, leads)


def _step_up(p_values: Floats) -> Floats:
    """Hochberg's correction, made stricter because the leader was picked from the same scores.

    The m-th largest p is multiplied by the number of pairs among m + 1 contestants, where Hochberg has m.
    """
    order = np.argsort(-p_values, kind="stable")
    rank = np.arange(1, len(order) + 1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum.accumulate(p_values[order] * rank * (rank + 1) / 2)
    return corrected


def _sentence(leader: str, leads: Sequence[Lead]) -> str:
    close = [lead for lead in leads if lead.p > ALPHA]
    nearest = (close or leads)[0]
    margin = f"{number(nearest.mean)} (95% interval {number(nearest.low)} to {number(nearest.high)})"
    if not close:
        return f"On this table, '{leader}' is the winner: on fresh folds it leads the next, '{nearest.rival}', by {margin}."
    sentence = (
        f"On this table there is no clear winner: on fresh folds '{leader}' leads '{nearest.rival}' by {margin}, "
        "which could be chance."
    )
    behind = [lead.rival for lead in leads if lead.p <= ALPHA]
    return f"{sentence} It is clearly ahead of {listed(behind)}." if behind else sentence
