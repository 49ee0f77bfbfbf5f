"""Scores as distances from the best on a log scale, so that small gains near the top count, and disasters little."""

import numpy as np

from bayesoptuna.space import Floats


class Warp:
    def __init__(self, values: Floats) -> None:
        gaps = values.max() - values
        softening = 2 * float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        self._ceiling = values.max() + softening
        self.warped: Floats = -np.log(gaps + softening)

    def scores(self, warped: Floats) -> Floats:
        return np.asarray(self._ceiling - np.exp(-warped))
