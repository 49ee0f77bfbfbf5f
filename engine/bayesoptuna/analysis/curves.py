"""Series for charts."""

from collections.abc import Sequence

import numpy as np

from bayesoptuna.journal import better_of
from bayesoptuna.space import Floats
from bayesoptuna.trial import Trial


def best_so_far(trials: Sequence[Trial], sign: int) -> Floats:
    """One value a trial; NaN until one is complete."""
    best, curve = None, []
    for trial in trials:
        best = better_of(best, trial, sign)
        curve.append(best.score if best else np.nan)
    return np.array(curve, dtype=float)


def worst_worth_showing(scores: Sequence[float], sign: int) -> float:
    """Where a score axis ends, so that a few terrible trials do not flatten the rest."""
    signed = sign * np.asarray(scores)
    best, middle = signed.max(), np.quantile(signed, 0.5, method="higher")
    reach = max(best - middle, 0.05 * abs(best))
    return sign * float(signed[signed >= middle - 5 * reach].min())
