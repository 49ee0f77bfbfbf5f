"""The scales on which a search of all models may fit a numeric target. Predictions are always in the target's units."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

LEAST_SKEW = 1.0
# One outlying cell can make a linear model's exponential astronomical. So a prediction is at most this high, on the
# scale where the fitted rows' logarithms go from 0 to 1.
HIGHEST = 1.1


def suits_a_logarithm(target: NDArray[Any], train: NDArray[np.intp]) -> bool:
    """Whether the target is never negative, and its training rows have a long upper tail."""
    return bool(target.min() >= 0 and np.ptp(target[train]) and stats.skew(target[train]) >= LEAST_SKEW)


def target_transformer(name: str, must_scale: bool) -> Any:
    """The transformer for `TransformedTargetRegressor`, or None if the target is fitted as it is."""
    if name == "log":
        logarithm = FunctionTransformer(np.log1p, np.expm1, check_inverse=False)
        limit = FunctionTransformer(inverse_func=partial(np.minimum, HIGHEST), check_inverse=False)
        return make_pipeline(logarithm, MinMaxScaler(), limit, StandardScaler())
    if name != "plain":
        raise ValueError(f"The target can be 'plain' or 'log', not {name!r}.")
    return StandardScaler() if must_scale else None
