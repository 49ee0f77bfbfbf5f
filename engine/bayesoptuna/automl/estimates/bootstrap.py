"""How rows are drawn again for a bootstrap interval. Rows that belong together are drawn together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bayesoptuna.core.config import SplitRule
from bayesoptuna.data.dependence.groups import merge_groups
from bayesoptuna.data.levels import factorize_levels
from bayesoptuna.data.split import Rows

# A larger table is subsampled to this many rows, and the spread is scaled by the square root of the ratio.
MOST_ROWS_DRAWN = 4000
FEWEST_OF_A_CLASS = 100
FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Resampling:
    """A way to `draw` bootstrap samples.

    A 95% interval leaves out a `tail` of the draws at each end, and is then scaled by `shrink`.
    """

    draw: Callable[[], Rows]
    shrink: float
    tail: float = 0.025


def resampling_groups(rows: pd.DataFrame, rule: SplitRule, features: Sequence[str]) -> Rows | None:
    """A number for each row, shared by a group or by a stretch of time. None if each row stands alone."""
    if rule.time_column:
        moments: Rows = np.arange(len(rows))
        if rule.time_column in rows:
            moments = pd.factorize(rows[rule.time_column], sort=True, use_na_sentinel=False)[0]
        count = int(moments.max()) + 1
        return moments * min(count, math.ceil(math.sqrt(len(rows)))) // count
    groupings = [factorize_levels(rows[rule.group_column])[0]] if rule.group_column in rows else []
    if rule.group_repeats:
        groupings.append(rows.groupby(list(features), dropna=False, sort=False).ngroup().to_numpy())
    return merge_groups(*groupings) if groupings else None


def resampling(rows: int, rarest: int, groups: Rows | None) -> Resampling | None:
    """How to resample the rows, or None if they or their groups are too few to show how they vary.

    `rarest` is the size of the smallest class.
    """
    rng, drawn = np.random.default_rng(0), min(rows, max(MOST_ROWS_DRAWN, FEWEST_OF_A_CLASS * rows // rarest))
    if groups is not None:
        return _by_group(groups, drawn / rows, rng)
    if rows < FEWEST_GROUPS:
        return None
    return Resampling(lambda: rng.integers(rows, size=drawn), math.sqrt(drawn / rows))


def _by_group(groups: Rows, share: float, rng: np.random.Generator) -> Resampling | None:
    count, places = int(groups.max()) + 1, np.arange(len(groups))
    if count < FEWEST_GROUPS:
        return None
    drawn = min(count, max(30, math.ceil(share * count)))

    def draw() -> Rows:
        return np.repeat(places, np.bincount(rng.integers(count, size=drawn), minlength=count)[groups])

    # Hesterberg's expanded percentiles: the plain ones are too narrow for a few groups, as z is beside t.
    tail = stats.norm.cdf(math.sqrt(count / (count - 1)) * stats.t.ppf(0.025, count - 1))
    return Resampling(draw, math.sqrt(drawn / count), float(tail))
