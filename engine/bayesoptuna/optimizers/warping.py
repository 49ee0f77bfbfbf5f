"""Warps scores so that small gains near the best count for much, and very bad scores for little."""

import numpy as np

from bayesoptuna.space import Floats


class Warp:
    """Maps each score to -log(best - score + c), where c is twice the median gap to the best. `scores` inverts it."""

    def __init__(self, values: Floats) -> None:
        gaps = values.max() - values
        softening = 2 * float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        self._ceiling = values.max() + softening
        self.warped: Floats = -np.log(gaps + softening)

    def scores(self, warped: Floats) -> Floats:
        return np.asarray(self._ceiling - np.exp(-warped))
