"""The scales on which a search of all models may fit a numeric target. Predictions are always in the target's units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

LEAST_SKEW = 1.0


def suits_a_logarithm(target: NDArray[Any], train: NDArray[np.intp]) -> bool:
    """Whether the target is never negative, and its training rows have a long upper tail."""
    return bool(target.min() >= 0 and np.ptp(target[train]) and stats.skew(target[train]) >= LEAST_SKEW)


def target_transformer(name: str, must_scale: bool) -> Any:
    """The transformer for `TransformedTargetRegressor`, or None if the target is fitted as it is."""
    if name == "log":
        return make_pipeline(FunctionTransformer(np.log1p, np.expm1, check_inverse=False), StandardScaler())
    if name != "plain":
        raise ValueError(f"The target can be 'plain' or 'log', not {name!r}.")
    return StandardScaler() if must_scale else None
