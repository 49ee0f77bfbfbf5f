"""Test whether one contestant is significantly better than all the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

from bayesoptuna.common.formatting import format_list, format_number
from bayesoptuna.space import Floats

ALPHA = 0.05
SMALLEST_P = 1e-100
# A lead of at most this share of its interval's width is only rounding.
TIE = 1e-6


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
    """Whether one contestant of a comparison is significantly better than all the others.

    Attributes
    ----------
    sentence : str
        The verdict in words, or the reason why there is none. `str(verdict)` gives this too.
    winner : str or None
        The leader's label if every corrected p-value is at most 0.05, and otherwise None.
    leader : str or None
        The contestant with the highest mean score on fresh folds, or None if there is no verdict.
    leads : sequence of Lead
        The leader's lead over each other contestant, smallest first. Each has the `rival`'s label, the
        `mean` lead, its 95% interval from `low` to `high`, and the corrected p-value `p`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, compare
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", engine="random", n_trials=2, cv=3)
    >>> verdict = compare(table, config, models=["BernoulliNB", "LogisticRegression"], repeats=2).verdict
    >>> [lead] = verdict.leads
    >>> sorted([verdict.leader, lead.rival])
    ['BernoulliNB', 'LogisticRegression']
    >>> verdict.winner == (verdict.leader if lead.p <= 0.05 else None)
    True
    """

    sentence: str
    winner: str | None = None
    leader: str | None = None
    leads: Sequence[Lead] = ()

    def __str__(self) -> str:
        return self.sentence


def judge(labels: Sequence[str], scores: Floats, overlap: float = 0.0) -> Verdict:
    """Test the leader against each other contestant with paired t-tests.

    `scores` has a row for each contestant and a column for each paired observation; higher is better.

    Observations that are folds of the same rows are not independent: `overlap` is then the ratio of scored
    to fitted rows, which Nadeau and Bengio's correction adds to the variance of the mean.
    """
    count = scores.shape[1]
    order = np.argsort(-scores.mean(axis=1), kind="stable")
    differences = scores[order[0]] - scores[order[1:]]
    variances = _variance(differences, scores) * (1 / count + overlap)
    return _t_tests(labels, order, differences.mean(axis=1), [variances], [count - 1])


def judge_over_folds(labels: Sequence[str], splits: Sequence[Floats], observations: int) -> Verdict:
    """Test the leader when the repeats score the same rows, and so are not independent observations.

    `splits` has each split's scores by contestant, repeat and fold. The variance of a lead is that between
    the folds, which count as `observations` however often they were scored, plus that between the repeats.
    """
    by_repeat = np.hstack([scores.mean(axis=2) for scores in splits])
    order = np.argsort(-by_repeat.mean(axis=1), kind="stable")
    by_fold = [scores.mean(axis=1) for scores in splits]
    between_folds = np.mean([_variance(each[order[0]] - each[order[1:]], each) for each in by_fold], axis=0)
    # 1 / (k - 1) is Nadeau and Bengio's term for k folds: the part that no number of rescorings removes.
    variances, freedom = [between_folds / (observations - 1)], [observations - 1]
    differences, repeats = by_repeat[order[0]] - by_repeat[order[1:]], by_repeat.shape[1]
    if repeats > 1:
        variances.append(_variance(differences, by_repeat) / repeats)
        freedom.append(repeats - 1)
    return _t_tests(labels, order, differences.mean(axis=1), variances, freedom)


def _variance(differences: Floats, scores: Floats) -> Floats:
    """Return the differences' variance, with a floor so that rounding errors are never significant."""
    floor = 1e-9 * np.abs(scores).max() + 1e-150
    variances: Floats = np.maximum(differences.var(axis=1, ddof=1), floor**2)
    return variances


def _t_tests(
    labels: Sequence[str], order: NDArray[np.intp], means: Floats, variances: list[Floats], freedom: list[int]
) -> Verdict:
    """Test each lead and return the verdict. `order` has the leader first, and `means` has its leads.

    A lead's variance is a sum of parts, each with its degrees of freedom. Cochran and Cox's critical value is
    the mean of theirs, weighted by variance. Satterthwaite's approximation gives 10% false winners with
    two repeats.
    """
    errors = np.sqrt(np.sum(variances, axis=0))
    weights = np.transpose(variances) / errors[:, None] ** 2
    reach = errors * (weights @ stats.t.isf(ALPHA / 2, freedom))
    p_values = [_p_value(t, own, freedom) for t, own in zip(means / errors, weights, strict=True)]
    corrected = _step_up(np.array(p_values))
    leads = [
        Lead(labels[rival], float(mean), float(mean - width), float(mean + width), float(p))
        for rival, mean, width, p in zip(order[1:], means, reach, corrected, strict=True)
    ]
    leader = labels[order[0]]
    is_clear = all(lead.p <= ALPHA for lead in leads)
    return Verdict(_sentence(leader, leads), leader if is_clear else None, leader, leads)


def _p_value(t: float, weights: Floats, freedom: list[int]) -> float:
    """Return the two-sided level at which `t` is the critical value. It lies between the parts' own p-values."""

    def excess(p: float) -> float:
        return float(weights @ -special.stdtrit(freedom, p / 2)) - t

    alone = np.maximum(2 * special.stdtr(freedom, -t), SMALLEST_P)
    low, high = float(alone.min()), float(alone.max())
    if excess(low) <= 0:
        return low
    return high if excess(high) >= 0 else float(optimize.brentq(excess, low, high, xtol=1e-9 * high))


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
    margin = f"{format_number(nearest.mean)} (95% interval {format_number(nearest.low)} to {format_number(nearest.high)})"
    if not close:
        return f"On this table, '{leader}' is the winner: on fresh folds it leads the next, '{nearest.rival}', by {margin}."
    sentence = (
        f"On this table there is no clear winner: on fresh folds '{leader}' leads '{nearest.rival}' by {margin}, "
        "which could be chance."
    )
    if abs(nearest.mean) <= TIE * (nearest.high - nearest.low):
        sentence = f"On this table there is no clear winner: on fresh folds '{leader}' and '{nearest.rival}' are tied."
    behind = [lead.rival for lead in leads if lead.p <= ALPHA]
    return f"{sentence} It is clearly ahead of {format_list(behind)}." if behind else sentence
