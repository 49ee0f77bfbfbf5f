"""The `auto` engine: Bayesian optimisation tuned for the shortest time to a good score."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.optimizers.acquisition import log_expected_improvement
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.optimizers.bayesian import BayesianOptimizer, Posterior
from bayesoptuna.optimizers.gaussian_process import ArdGaussianProcess
from bayesoptuna.optimizers.sweeps import SweepPlanner
from bayesoptuna.optimizers.warping import Warp
from bayesoptuna.space import Floats, Params, ParamSpec

GLOBAL_CANDIDATES = 96
LOCAL_CANDIDATES = 224
REFINED_CANDIDATES = 96
LOCAL_CENTRES = 3
# The acquisition is EI / work ** COST_EXPONENT.
COST_EXPONENT = 0.5
# Every so many trials, a pruned one is finished if it trails the best by at most this many standard errors.
REVISIT_EVERY = 5
REVISIT_STD_ERRORS = 2.0


class CostAwareOptimizer(BayesianOptimizer):
    """Starts from settings known to do well, favours cheap points, sweeps free values and revisits pruned trials."""

    own_settings = ("acquisition", "kappa", "surrogate", "priors")
    spares_cheap_trials = True

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        if settings.surrogate == "gp":
            self.surrogate = ArdGaussianProcess(
                self.encoder.features(np.zeros((1, self.encoder.dimensions))).shape[1]
            )
        self._starts = [self._nearest(start) for start in hints.starts] or self._latin_hypercube()
        self.random_trials = 0
        self._sweeps = SweepPlanner(self.encoder, hints)
        # The best score of other pipelines, which a pruned trial must come near as well.
        self.best_elsewhere = -np.inf
        self._unfinished: dict[int, Observation] = {}

    def suggest(self, priors: Sequence[LivePrior] = ()) -> Suggestion | None:
        if self.must_wait():
            return None
        may_revisit = len(self.suggested) % REVISIT_EVERY == 0 and all(live.age for live in priors)
        if may_revisit and (revisit := self._revisit(REVISIT_STD_ERRORS)):
            return revisit
        suggestion = super().suggest(priors)
        if suggestion is None:
            return self._revisit(np.inf)
        return self._sweeps.plan(suggestion, len(self.suggested) - 1)

    def must_wait(self) -> bool:
        """Whether nothing may be suggested until more results are in."""
        return self._sweeps.must_wait(len(self.observations))

    def suggest_near(self, start: Params) -> Suggestion | None:
        """Suggest the point of the space that is nearest to `start`, never to be pruned. None if it is not new."""
        if not self.is_new(point := self._nearest(start)):
            return None
        suggestion = Suggestion(self._add_suggested(point), in_full=True)
        return self._sweeps.plan(suggestion, len(self.suggested) - 1)

    def adopt(self, params: Params) -> Suggestion:
        self._unfinished = {n: seen for n, seen in self._unfinished.items() if seen.params != params}
        self._sweeps.pass_over(params)
        return super().adopt(params)

    def restore(self, observations: Sequence[Observation], waiting: Sequence[Params], number: int) -> None:
        super().restore(observations, waiting, number)
        del self._starts[:number]

    def update(self, observation: Observation) -> None:
        number = len(self.observations)
        super().update(observation)
        self._sweeps.note(observation.params)
        if self.hints.free and observation.params != self.suggested[number]:
            # The sweep's best point was recorded instead, so the proposed one (a prior's centre, say) can be tried
            # again.
            self._number_of[self.encoder.key(observation.params)] = number
            self._number_of.pop(self.encoder.key(self.suggested[number]), None)
            self.centres_tried.clear()
        if observation.std_error is not None:
            self._unfinished[number] = observation

    def is_new(self, params: Params) -> bool:
        return super().is_new(params) and self._sweeps.is_new(params)

    def is_exhausted(self) -> bool:
        return super().is_exhausted() or self._sweeps.leave_nothing(self.is_new)

    def unmodelled_point(self) -> Params | None:
        # Growing the best ensemble is cheap, as it reuses the trees so far. It alternates with the starting points.
        if len(self.observations) >= 2 and (not self._starts or len(self.suggested) % 2):
            best = self.observations[int(np.argmax(self.raw_values()))]
            if best.value is not None and (longer := self._sweeps.longer(best.params)):
                return longer
        while self._starts:
            if self.is_new(start := self._starts.pop(0)):
                return start
        return super().unmodelled_point()

    def incumbent(self) -> Floats:
        if self.points or not self.hints.starts:
            return super().incumbent()
        return np.nan_to_num(self.encoder.encode(self._nearest(self.hints.starts[0])), nan=0.5)

    def learns_at(self, observation: Observation) -> Params:
        # A prefix sweep's best score is attributed to the proposed size, since that is what was paid for.
        return self.suggested[len(self.observations) - 1] if self.hints.prefix else observation.params

    def values(self) -> Floats:
        return Warp(self.raw_values()).warped

    def posterior(self, points: Floats) -> Posterior:
        posterior = super().posterior(points)
        return (
            replace(posterior, acquisition_value=np.exp(posterior.acquisition_value))
            if self.settings.acquisition == "ei"
            else posterior
        )

    def in_score_units(self, warped: Floats) -> Floats:
        return Warp(self.raw_values()).scores(warped)

    def fit_surrogate(self, features: Floats, values: Floats, waiting: Floats) -> None:
        """Fit the surrogate.

        Points still `waiting` count at their predicted value, which removes only their uncertainty.
        """
        self.surrogate.fit(features, values, len(self.observations))
        if len(waiting):
            believed = np.minimum(self.surrogate.predict(waiting)[0], values.max())
            self.surrogate.fit(np.vstack([features, waiting]), np.append(values, believed), observed=0)

    def candidates(self, best: float) -> tuple[Floats, Floats]:
        """Candidates drawn uniformly, around the best points so far, and then closely around the best of those."""
        centres = np.array([self.points[row] for row in self.best_rows()[:LOCAL_CENTRES]])
        anywhere = self.rng.random((GLOBAL_CANDIDATES, self.encoder.dimensions))
        points = np.vstack([anywhere, self._around(centres, LOCAL_CANDIDATES, 0.01, 0.4)])
        points = self.with_draws_from_priors(points)
        acquisition_value = self.rate(points, best)
        if self.settings.acquisition == "thompson":
            # A second draw could not be compared with the first.
            return points, acquisition_value
        refined = self._around(points[np.argsort(-acquisition_value)[:2]], REFINED_CANDIDATES, 0.005, 0.1)
        return np.vstack([points, refined]), np.concatenate([acquisition_value, self.rate(refined, best)])

    def best_rows(self) -> Sequence[int]:
        """The observations to search around, the most promising first."""
        return list(np.argsort(-self.raw_values(), kind="stable"))

    def acquisition_value(self, features: Floats, best: float) -> Floats:
        if self.settings.acquisition != "ei":
            return super().acquisition_value(features, best)
        return log_expected_improvement(
            *self.surrogate.predict(features), best
        ) - COST_EXPONENT * self._log_work(features)

    def log_acquisition_value(self, acquisition_value: Floats) -> Floats:
        return (
            acquisition_value
            if self.settings.acquisition == "ei"
            else super().log_acquisition_value(acquisition_value)
        )

    def _log_work(self, features: Floats) -> Floats:
        """The predicted log work of a fold at each point, from a ridge regression on the latest trials."""
        counted = [row for row, seen in enumerate(self.observations) if seen.work][-100:]
        if not counted:
            return np.zeros(len(features))
        known = self.encoder.features(np.array([self.points[row] for row in counted]))
        logs, centre = np.log([self.observations[row].work for row in counted]), known.mean(axis=0)
        known = known - centre
        slopes = np.linalg.solve(known.T @ known + 0.03 * np.eye(len(centre)), known.T @ (logs - logs.mean()))
        return np.asarray((features - centre) @ slopes)

    def _around(self, centres: Floats, count: int, nearest: float, farthest: float) -> Floats:
        """Random perturbations of `centres`, favouring the first, with step sizes between `nearest` and `farthest`."""
        shape = (count, self.encoder.dimensions)
        points = centres[np.minimum(self.rng.geometric(0.5, count), len(centres)) - 1]
        points = np.where(np.isnan(points), self.rng.random(shape), points)
        reach = np.exp(self.rng.uniform(np.log(nearest), np.log(farthest), (count, 1)))
        moves = self.rng.random(shape) < self.rng.uniform(0.3, 1.2, (count, 1))
        return np.clip(points + moves * reach * self.rng.standard_normal(shape), 0, 1)

    def _revisit(self, max_std_errors: float) -> Suggestion | None:
        """A suggestion to finish the most promising pruned trial, if it trails by at most `max_std_errors` standard
        errors.

        Aggressive pruning sometimes drops the true best after one unlucky fold.
        """
        best = max(self.best_elsewhere, self.raw_values().max()) if self._unfinished else 0.0
        behind = {
            number: (best - (seen.value or 0.0)) / (seen.std_error or 1e-300)
            for number, seen in self._unfinished.items()
        }
        number = min(behind, key=behind.__getitem__, default=None)
        if number is None or behind[number] > max_std_errors:
            return None
        self.suggested.append(self.suggested[number])
        return Suggestion(self._unfinished.pop(number).params, in_full=True)

    def _nearest(self, start: Params) -> Params:
        """The point of the space that is most like `start`."""
        params: Params = {}
        for spec in self.encoder.specs:
            if spec.is_active(params):
                params[spec.name] = _nearest_value(spec, start.get(spec.name, ...))
        return params

    def _latin_hypercube(self) -> list[Params]:
        """Starting points from a Latin hypercube, for an objective that suggests none."""
        count, dimensions = min(self.encoder.dimensions + 4, 12), self.encoder.dimensions
        strata = self.rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
        return [
            self.encoder.decode(point) for point in (strata + self.rng.random((count, dimensions))) / count
        ]


def _nearest_value(spec: ParamSpec, wanted: Any) -> Any:
    if spec.contains(wanted):
        return spec.own(wanted)
    if spec.kind == "categorical" or not isinstance(wanted, int | float):
        return spec.decode(0.5)
    return spec.nearest(wanted)
