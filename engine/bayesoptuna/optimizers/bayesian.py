"""Bayesian optimisation: fit a surrogate, then try the candidate that it rates highest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import DEFAULT_TRIALS, SearchSettings
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.optimizers import acquisition
from bayesoptuna.optimizers.base import RANDOM_DRAWS, Observation, Optimizer
from bayesoptuna.optimizers.prior_weighting import LOG_FLOOR, PriorWeighting
from bayesoptuna.optimizers.surrogates import ForestSurrogate, SklearnGaussianProcess, Surrogate
from bayesoptuna.space import Floats, Params

CANDIDATES = 1024
OUTLIER_REACH = 3.0
TRIALS_TO_MODEL_A_PRIOR = 4
# Fitting a Gaussian process to n points costs O(n³).
MAX_FITTED_POINTS = 200

FIT_FAILED = Notice(
    "surrogate_failed",
    "The surrogate model could not be fitted at least once, so a random point was tried instead.",
    "Nothing is lost. If the search makes little progress, try another engine.",
)


@dataclass(frozen=True)
class Posterior:
    """The surrogate's prediction at some points, in the score's own units."""

    mean: Floats
    low: Floats
    high: Floats
    acquisition_value: Floats


class BayesianOptimizer(Optimizer):
    """Tries random points first, then those that maximise the acquisition, weighted by any priors."""

    own_settings: ClassVar[tuple[str, ...]] = ("acquisition", "xi", "kappa", "surrogate", "priors")

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        self.surrogate: Surrogate = (
            ForestSurrogate(settings.seed) if settings.surrogate == "forest" else SklearnGaussianProcess()
        )
        self.random_trials = min(10, max(3, (settings.n_trials or DEFAULT_TRIALS) // 3))
        self.points: list[Floats] = []
        self.weighting: PriorWeighting | None = None
        self.centres_tried: set[int] = set()
        self._is_restored = False

    def update(self, observation: Observation) -> None:
        super().update(observation)
        self.points.append(self.encoder.encode(self.learns_at(observation)))

    @classmethod
    def resolve_settings[Settings: SearchSettings](cls, settings: Settings) -> tuple[Settings, list[Notice]]:
        priors = [prior.checked(settings.space or []) for prior in settings.priors]
        return settings.replace(priors=priors), []

    def suggest(self, priors: Sequence[LivePrior] = ()) -> Suggestion | None:
        self.weighting = PriorWeighting(self.encoder, priors) if priors else None
        if self._is_restored:
            # An earlier optimizer of the study has tried the centres of the older priors.
            self.centres_tried = {live.number for live in priors if live.age}
        suggestion = super().suggest()
        if suggestion is None or self.weighting is None:
            return suggestion
        return replace(suggestion, prior=self.weighting.credited(self.encoder.encode(suggestion.params)))

    def restore(self, observations: Sequence[Observation], waiting: Sequence[Params], number: int) -> None:
        super().restore(observations, waiting, number)
        self._is_restored = True

    def propose(self) -> Params:
        if self.weighting and (centre := self._untried_centre(self.weighting)):
            return centre
        if self.weighting and self.rng.random() < self.weighting.share:
            if len(self.observations) < TRIALS_TO_MODEL_A_PRIOR:
                return self._first_new(self.weighting.draw(RANDOM_DRAWS, self.rng))
            return self._most_promising()
        return self.unmodelled_point() or self._most_promising()

    def unmodelled_point(self) -> Params | None:
        """The next point if it is chosen without the surrogate, as the first few are; otherwise None."""
        is_early = len(self.suggested) < self.random_trials or len(self.observations) < 2
        return self.random_point() if is_early else None

    def incumbent(self) -> Floats:
        """The best point so far, encoded, with inactive parameters at mid-range."""
        best = (
            self.points[int(np.argmax(self.raw_values()))]
            if self.points
            else np.full(self.encoder.dimensions, 0.5)
        )
        return np.nan_to_num(best, nan=0.5)

    def _untried_centre(self, weighting: PriorWeighting) -> Params | None:
        """The centre of a prior that has not had its first trial, with the other parameters at their best so far."""
        for number, density in weighting.densities.items():
            if number not in self.centres_tried:
                self.centres_tried.add(number)
                if self.is_new(centre := density.centre(self.incumbent())):
                    return centre
        return None

    def _most_promising(self) -> Params:
        try:
            candidates, acquisition_value = self.candidates(self.fit())
        except np.linalg.LinAlgError, ValueError:
            self.notify(FIT_FAILED)
            return self.random_point()
        return self._first_new(candidates[np.argsort(-acquisition_value, kind="stable")])

    def _first_new(self, points: Floats) -> Params:
        return next(filter(self.is_new, map(self.encoder.decode, points)), None) or self.random_point()

    def posterior(self, points: Floats) -> Posterior:
        """The surrogate's mean, a band of two standard deviations and the acquisition at `points`, for charts."""
        best, values = self.fit(), self.values()
        mean, deviation = self.surrogate.predict(self.encoder.features(self.encoder.snap(points)))
        middle, low, high = (
            self.in_score_units(values.mean() + values.std() * (mean + reach * deviation))
            for reach in (0, -2, 2)
        )
        return Posterior(middle, low, high, self.rate(points, best))

    def learns_at(self, observation: Observation) -> Params:
        """The point to which the surrogate attributes an observation."""
        return observation.params

    def values(self) -> Floats:
        """The values that the surrogate is fitted to."""
        return floored(self.raw_values())

    def in_score_units(self, warped: Floats) -> Floats:
        return warped

    def candidates(self, best: float) -> tuple[Floats, Floats]:
        """Encoded candidate points, and the acquisition value of each."""
        points = self.with_draws_from_priors(self.rng.random((CANDIDATES, self.encoder.dimensions)))
        return points, self.rate(points, best)

    def with_draws_from_priors(self, points: Floats) -> Floats:
        """Replace the priors' share of `points` with draws from the priors."""
        if self.weighting:
            count = round(self.weighting.share * len(points))
            points[self.rng.choice(len(points), count, replace=False)] = self.weighting.draw(count, self.rng)
        return points

    def rate(self, points: Floats, best: float) -> Floats:
        """The acquisition value of each point. With priors, it is the logarithm of that value times their weight."""
        snapped = self.encoder.snap(points)
        acquisition_value = self.acquisition_value(self.encoder.features(snapped), best)
        if self.weighting is None:
            return acquisition_value
        # The floor lets a prior decide even where the acquisition is zero.
        return np.asarray(
            np.logaddexp(self.log_acquisition_value(acquisition_value), LOG_FLOOR)
            + self.weighting.log_weight(snapped)
        )

    def log_acquisition_value(self, acquisition_value: Floats) -> Floats:
        """The acquisition on a log scale. UCB and Thompson values can be negative, so they are taken as logarithms."""
        if self.settings.acquisition in ("ucb", "thompson"):
            return acquisition_value
        return np.log(np.maximum(acquisition_value, 1e-300))

    def fit_surrogate(self, features: Floats, values: Floats, waiting: Floats) -> None:
        """Fit the surrogate.

        Points still `waiting` for a score count as average, which keeps the next away from them.
        """
        self.surrogate.fit(
            np.vstack([features, waiting]), np.append(values, np.zeros(len(waiting))), len(self.observations)
        )

    def fit(self) -> float:
        """Fit the surrogate to the standardised scores, and return the best of them."""
        values = self.values()
        values = (values - values.mean()) / (values.std() or 1.0)
        rows = rows_to_fit(values)
        features = self.encoder.features(np.array([self.points[row] for row in rows]))
        waiting = np.array([self.encoder.encode(params) for params in self.suggested[len(values) :]])
        self.fit_surrogate(
            features, values[rows], self.encoder.features(waiting.reshape(-1, self.encoder.dimensions))
        )
        return float(values.max())

    def acquisition_value(self, features: Floats, best: float) -> Floats:
        settings = self.settings
        if settings.acquisition == "thompson":
            return self.surrogate.draw(features, self.rng)
        mean, deviation = self.surrogate.predict(features)
        if settings.acquisition == "ucb":
            return acquisition.upper_confidence_bound(mean, deviation, settings.kappa)
        if settings.acquisition == "pi":
            return acquisition.probability_of_improvement(mean, deviation, best, settings.xi)
        return acquisition.expected_improvement(mean, deviation, best, settings.xi)


def floored(values: Floats) -> Floats:
    """The values with a floor, or one score of -1e9 would flatten the rest."""
    middle = np.median(values)
    reach = values.max() - middle
    return np.maximum(values, middle - OUTLIER_REACH * reach) if reach else values


def rows_to_fit(values: Floats) -> list[int]:
    """The indices of the observations to fit: all, or in a long search the best and an even spread of the rest."""
    if len(values) <= MAX_FITTED_POINTS:
        return list(range(len(values)))
    half = MAX_FITTED_POINTS // 2
    order = np.argsort(-values, kind="stable")
    return [*order[:half], *order[np.linspace(half, len(values) - 1, half).astype(int)]]
