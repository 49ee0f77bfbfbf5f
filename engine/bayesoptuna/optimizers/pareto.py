"""The `auto` engine for several objectives: a Gaussian process for each, and expected hypervolume improvement."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.optimizers.bayesian import floored, rows_to_fit
from bayesoptuna.optimizers.cost_aware import CostAwareOptimizer
from bayesoptuna.optimizers.hypervolume import expected_hypervolume_improvement, is_on_front
from bayesoptuna.space import Floats

# The reference point lies below the front by this share of its extent, and by at least this many standard deviations.
MARGIN_SHARE, LEAST_MARGIN = 0.1, 0.5


class ParetoOptimizer(CostAwareOptimizer):
    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        self._surrogates = [deepcopy(self.surrogate) for _ in range(hints.objectives)]

    def fit(self) -> float:
        """Fit the surrogates and find the front. Points that are still waiting count at their predicted values."""
        values = self._standardised()
        self._is_on_front = is_on_front(values)
        rows = rows_to_fit(self._is_on_front.astype(float))
        features = self.encoder.features(np.array([self.points[row] for row in rows]))
        for surrogate, column in zip(self._surrogates, values[rows].T, strict=True):
            surrogate.fit(features, column, len(values))
        front = values[self._is_on_front]
        self._reference = front.min(axis=0) - np.maximum(MARGIN_SHARE * np.ptp(front, axis=0), LEAST_MARGIN)
        if waiting := [self.encoder.encode(params) for params in self.suggested[len(values) :]]:
            believed = self._predicted(more := self.encoder.features(np.array(waiting)))[0]
            for surrogate, column in zip(
                self._surrogates, np.vstack([values[rows], believed]).T, strict=True
            ):
                surrogate.fit(np.vstack([features, more]), column, observed=0)
            front = np.vstack([front, believed])
        self._front = front[is_on_front(front)]
        return 0.0

    def best_rows(self) -> Sequence[int]:
        return list(self.rng.permutation(np.flatnonzero(self._is_on_front)))

    def acquisition_value(self, features: Floats, best: float) -> Floats:
        gain = expected_hypervolume_improvement(*self._predicted(features), self._front, self._reference)
        return np.log(np.maximum(gain, 1e-300))

    def _predicted(self, features: Floats) -> tuple[Floats, Floats]:
        means, deviations = zip(*(each.predict(features) for each in self._surrogates), strict=True)
        return np.column_stack(means), np.column_stack(deviations)

    def _standardised(self) -> Floats:
        """A row for each observation. One without values counts as the worst in every objective."""
        unknown = [np.nan] * len(self._surrogates)
        values = np.array([seen.values or unknown for seen in self.observations])
        worst = np.nan_to_num(np.fmin.reduce(values))
        values = np.apply_along_axis(floored, 0, np.where(np.isnan(values), worst, values))
        spread = values.std(axis=0)
        return np.asarray((values - values.mean(axis=0)) / np.where(spread > 0, spread, 1.0))
