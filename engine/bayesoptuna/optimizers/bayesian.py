"""Bayesian optimisation: fit a surrogate, then try the candidate that it rates highest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bayesoptuna.config import DEFAULT_TRIALS, SearchSettings
from bayesoptuna.guide import Guide
from bayesoptuna.notice import Notice
from bayesoptuna.optimizers import acquisition
from bayesoptuna.optimizers.base import Observation, Optimizer
from bayesoptuna.optimizers.surrogates import Forest, MaternProcess, Surrogate
from bayesoptuna.space import Floats, Params

CANDIDATES = 1024
OUTLIER_REACH = 3.0
# A Gaussian process costs the cube of its points.
MAX_FITTED_POINTS = 200

FIT_FAILED = Notice(
    "surrogate_failed",
    "The model of the scores could not be fitted at least once, so a random point was tried instead.",
    "Nothing is lost. If the search makes little progress, try another engine.",
)


@dataclass(frozen=True)
class Belief:
    """What the surrogate makes of some points, in the score's own units."""

    mean: Floats
    low: Floats
    high: Floats
    worth: Floats


class BayesianOptimizer(Optimizer):
    own_settings: ClassVar[tuple[str, ...]] = ("acquisition", "xi", "kappa", "surrogate")

    def __init__(self, settings: SearchSettings, notify: Callable[[Notice], None], guide: Guide) -> None:
        super().__init__(settings, notify, guide)
        self.surrogate: Surrogate = (
            Forest(settings.seed) if settings.surrogate == "forest" else MaternProcess()
        )
        self.random_trials = min(10, max(3, (settings.n_trials or DEFAULT_TRIALS) // 3))
        self.points: list[Floats] = []

    def update(self, observation: Observation) -> None:
        super().update(observation)
        self.points.append(self.cube.encode(self.learns_at(observation)))

    def propose(self) -> Params:
        if len(self.suggested) < self.random_trials or len(self.observations) < 2:
            return self.random_point()
        try:
            candidates, worth = self.candidates(self._fit())
        except (np.linalg.LinAlgError, ValueError):
            self.notify(FIT_FAILED)
            return self.random_point()
        ranked = (self.cube.decode(candidates[row]) for row in np.argsort(-worth, kind="stable"))
        return next(filter(self.is_new, ranked), None) or self.random_point()

    def belief(self, points: Floats) -> Belief:
        """For showing the surrogate to a person: its mean, a band of two deviations, and the acquisition."""
        best, values = self._fit(), self.values()
        mean, deviation = self.surrogate.predict(self.cube.features(self.cube.snap(points)))
        middle, low, high = (
            self.in_score_units(values.mean() + values.std() * (mean + reach * deviation))
            for reach in (0, -2, 2)
        )
        return Belief(middle, low, high, self.rate(points, best))

    def learns_at(self, observation: Observation) -> Params:
        return observation.params

    def values(self) -> Floats:
        """What the surrogate learns. One score of -1e9 would make the others look alike, so there is a floor."""
        values = self.raw_values()
        middle = np.median(values)
        reach = values.max() - middle
        return np.maximum(values, middle - OUTLIER_REACH * reach) if reach else values

    def in_score_units(self, warped: Floats) -> Floats:
        return warped

    def candidates(self, best: float) -> tuple[Floats, Floats]:
        """Points of the cube, and what each is worth."""
        points = self.rng.random((CANDIDATES, self.cube.dimensions))
        return points, self.rate(points, best)

    def rate(self, points: Floats, best: float) -> Floats:
        return self.worth(self.cube.features(self.cube.snap(points)), best)

    def fit_surrogate(self, features: Floats, values: Floats, waiting: Floats) -> None:
        """Points still being evaluated count as average, which keeps the next one away from them."""
        self.surrogate.fit(
            np.vstack([features, waiting]), np.append(values, np.zeros(len(waiting))), len(self.observations)
        )

    def _fit(self) -> float:
        """Fit the surrogate to the standardised scores, and return the best of them."""
        values = self.values()
        values = (values - values.mean()) / (values.std() or 1.0)
        rows = _rows_to_fit(values)
        features = self.cube.features(np.array([self.points[row] for row in rows]))
        waiting = np.array([self.cube.encode(params) for params in self.suggested[len(values) :]])
        self.fit_surrogate(
            features, values[rows], self.cube.features(waiting.reshape(-1, self.cube.dimensions))
        )
        return float(values.max())

    def worth(self, features: Floats, best: float) -> Floats:
        settings = self.settings
        if settings.acquisition == "thompson":
            return self.surrogate.draw(features, self.rng)
        mean, deviation = self.surrogate.predict(features)
        if settings.acquisition == "ucb":
            return acquisition.upper_confidence_bound(mean, deviation, settings.kappa)
        if settings.acquisition == "pi":
            return acquisition.probability_of_improvement(mean, deviation, best, settings.xi)
        return acquisition.expected_improvement(mean, deviation, best, settings.xi)


def _rows_to_fit(values: Floats) -> list[int]:
    """All rows, or in a long search the best ones and an even spread of the rest."""
    if len(values) <= MAX_FITTED_POINTS:
        return list(range(len(values)))
    half = MAX_FITTED_POINTS // 2
    order = np.argsort(-values, kind="stable")
    return [*order[:half], *order[np.linspace(half, len(values) - 1, half).astype(int)]]
