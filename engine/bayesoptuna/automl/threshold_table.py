"""What a model of two classes gets right and wrong at each threshold."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.core.config import MISTAKES
from bayesoptuna.space import Floats

# Steps of 0.01, and finer ones at the ends, where a rare class has its threshold.
THRESHOLDS = np.array([*range(1, 20), *range(20, 990, 10), *range(990, 1000)]) / 1000


def threshold_table(
    is_positive: NDArray[np.bool_],
    chances: Floats,
    weights: Floats | None,
    costs: dict[str, float] | None,
    current: float,
) -> pd.DataFrame:
    """A row for each threshold, the `current` one among them. Without `costs`, each mistake costs 1."""
    thresholds = np.union1d(THRESHOLDS, [current])
    # A row is predicted positive at this many of the thresholds, from the lowest up.
    reach = thresholds.searchsorted(chances, "right")
    missed, rejected = (
        np.bincount(reach[rows], None if weights is None else weights[rows], len(thresholds) + 1).cumsum()
        for rows in (is_positive, ~is_positive)
    )
    table = pd.DataFrame(
        {
            "threshold": thresholds,
            "true_positive": missed[-1] - missed[:-1],
            "false_positive": rejected[-1] - rejected[:-1],
            "false_negative": missed[:-1],
            "true_negative": rejected[:-1],
        }
    )
    total_cost = sum((costs or {}).get(mistake, 1.0) * table[mistake] for mistake in MISTAKES)
    return table.assign(
        precision=table["true_positive"] / (table["true_positive"] + table["false_positive"]),
        recall=table["true_positive"] / missed[-1],
        cost=total_cost / (missed[-1] + rejected[-1]),
    )
